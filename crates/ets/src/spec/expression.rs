//! The guards and bodies of clauses.

use purlin_term::order::equal_exact;
use purlin_term::{Atom, OwnedTerm, Term, atom};
use purlin_vm::{Bif, Context};
use smallvec::SmallVec;

use super::pattern::{Bindings, Pattern, Variables, list_parts, variable};
use super::{Actions, Knows, MAX_DEPTH, SpecError, invalid};

/// The functions of `erlang` that a specification may call.
const GUARD_BIFS: &str = "is_atom is_binary is_bitstring is_boolean is_float is_function is_integer is_list \
    is_map is_map_key is_number is_pid is_port is_record is_reference is_tuple abs binary_part bit_size \
    byte_size ceil element float floor hd length map_get map_size max min node round size tl trunc tuple_size \
    not xor + - * / div rem band bor bxor bnot bsl bsr > >= < =< =:= == =/= /=";

pub enum Expression {
    Constant(OwnedTerm),
    Variable(usize),
    /// `'$_'`.
    Object,
    Caller,
    Tuple(Vec<Expression>),
    /// The elements, then the tail.
    List(Vec<Expression>),
    /// Keys and values in turn.
    Map(Vec<Expression>),
    Call(&'static Bif, Vec<Expression>),
    /// A function of the trace dialect.
    Action(&'static str, Vec<Expression>),
    /// `and`, `or`, `andalso` and `orelse`, which take any number of operands.
    Logic {
        decisive: bool,
        is_lazy: bool,
        operands: Vec<Expression>,
    },
}

pub struct Scope<'t> {
    pub cx: &'t Context,
    pub object: Term<'t>,
    pub bindings: Bindings<'t>,
    /// There, a call that fails gives `'EXIT'`.
    pub in_body: bool,
    pub actions: Option<&'t dyn Actions>,
}

impl Expression {
    pub fn compile_all(
        terms: &[Term<'_>],
        variables: &Variables,
        knows: Knows<'_>,
        depth: usize,
    ) -> Result<Vec<Self>, SpecError> {
        if depth > MAX_DEPTH {
            return Err(SpecError::TooDeep);
        }
        terms.iter().map(|&term| Expression::compile(term, variables, knows, depth)).collect()
    }

    fn compile(
        term: Term<'_>,
        variables: &Variables,
        knows: Knows<'_>,
        depth: usize,
    ) -> Result<Self, SpecError> {
        let all = |terms: &[Term<'_>]| Expression::compile_all(terms, variables, knows, depth + 1);
        if let Some(number) = variable(term) {
            let place = variables.get(&number).map(|&place| Expression::Variable(place));
            return place.map_or_else(|| invalid(format!("Variable ${number} is unbound.")), Ok);
        }
        Ok(match term.as_tuple() {
            Some([tuple]) if let Some(elements) = tuple.as_tuple() => Expression::Tuple(all(elements)?),
            Some(&[name, value]) if name == atom!("const") => Expression::Constant(OwnedTerm::new(value)),
            Some([name, operands @ ..]) if let Some(name) = name.as_atom() => {
                Expression::call(name, all(operands)?, knows)?
            }
            Some(_) => return invalid("A tuple is neither a call, {const, Term} nor {Tuple}."),
            None if term == atom!("$_") => Expression::Object,
            None if term == atom!("$$") => {
                let values = variables.values().map(|&place| Expression::Variable(place));
                Expression::List(values.chain([Expression::Constant(OwnedTerm::new(Term::NIL))]).collect())
            }
            None if term.is_cons() => Expression::List(all(&list_parts(term))?),
            None if let Some(map) = term.as_map() => {
                Expression::Map(all(&map.iter().flat_map(|(key, value)| [key, value]).collect::<Vec<_>>())?)
            }
            None => Expression::Constant(OwnedTerm::new(term)),
        })
    }

    fn call(name: Atom, operands: Vec<Expression>, knows: Knows<'_>) -> Result<Self, SpecError> {
        let (text, arity) = (name.text(), operands.len());
        match text {
            "self" if arity == 0 => Ok(Expression::Caller),
            "and" | "or" | "andalso" | "orelse" if arity > 0 => {
                Ok(Expression::Logic { decisive: text.starts_with("or"), is_lazy: text.len() > 3, operands })
            }
            _ if knows(text, arity) => Ok(Expression::Action(text, operands)),
            _ => match Bif::find(atom!("erlang"), name, arity) {
                Some(bif) if GUARD_BIFS.split(' ').any(|allowed| allowed == text) => {
                    Ok(Expression::Call(bif, operands))
                }
                _ => invalid(format!(
                    "Function {text}/{arity} does not exist in this part of a match specification."
                )),
            },
        }
    }

    #[inline]
    pub fn evaluate<'t>(&'t self, scope: &Scope<'t>) -> Option<Term<'t>> {
        match self {
            Expression::Constant(constant) => Some(constant.get()),
            Expression::Variable(place) => Some(scope.bindings[*place]),
            Expression::Object => Some(scope.object),
            _ => self.compute(scope).or_else(|| scope.in_body.then(|| atom!("EXIT").term())),
        }
    }

    fn compute<'t>(&'t self, scope: &Scope<'t>) -> Option<Term<'t>> {
        let cx = scope.cx;
        let all = |parts: &'t [Expression]| {
            let mut values = SmallVec::<[_; 8]>::new();
            parts
                .iter()
                .try_for_each(|part| part.evaluate(scope).map(|value| values.push(value)))
                .map(|()| values)
        };
        match self {
            Expression::Caller => Some(cx.process().pid.term()),
            Expression::Tuple(elements) => Some(cx.tuple(&all(elements)?)),
            Expression::List(parts) => all(parts)?.into_iter().rev().reduce(|tail, head| cx.cons(head, tail)),
            Expression::Map(items) => Some(cx.map_from(all(items)?.chunks(2).map(|pair| (pair[0], pair[1])))),
            Expression::Call(bif, arguments) => bif.call(cx, &all(arguments)?).ok(),
            Expression::Action(name, arguments) => scope.actions?.perform(cx, name, &all(arguments)?),
            Expression::Logic { decisive, is_lazy, operands } => {
                let mut is_decided = false;
                for operand in operands {
                    is_decided |= operand.evaluate(scope)?.as_bool()? == *decisive;
                    if is_decided && *is_lazy {
                        break;
                    }
                }
                Some(Term::bool(is_decided == *decisive))
            }
            Expression::Constant(_) | Expression::Variable(_) | Expression::Object => self.evaluate(scope),
        }
    }

    /// Whether this is `{element, Index + 1, '$_'}`.
    pub fn is_element_of_object(&self, index: usize) -> bool {
        matches!(self, Expression::Call(bif, arguments) if bif.name == "element"
            && matches!(&arguments[..], [position, Expression::Object] if position.builds(Term::size(index + 1))))
    }

    /// Whether the value is always what `pattern` matched.
    pub fn rebuilds(&self, pattern: &Pattern) -> bool {
        match (self, pattern) {
            (_, Pattern::Constant(constant)) => self.builds(constant.get()),
            (Expression::Variable(place), Pattern::Bind(other) | Pattern::Bound(other)) => place == other,
            (Expression::Tuple(parts), Pattern::Tuple(patterns))
            | (Expression::List(parts), Pattern::List(patterns)) => {
                parts.len() == patterns.len()
                    && parts.iter().zip(patterns).all(|(part, pattern)| part.rebuilds(pattern))
            }
            _ => false,
        }
    }

    /// Whether the value is always `term`.
    pub fn builds(&self, term: Term<'_>) -> bool {
        let build = |parts: &[Expression], terms: &[Term<'_>]| {
            parts.len() == terms.len() && parts.iter().zip(terms).all(|(part, &term)| part.builds(term))
        };
        match self {
            Expression::Constant(constant) => equal_exact(constant.get(), term),
            Expression::Tuple(parts) => term.as_tuple().is_some_and(|elements| build(parts, elements)),
            Expression::List(parts) => build(parts, &list_parts(term)),
            _ => false,
        }
    }
}
