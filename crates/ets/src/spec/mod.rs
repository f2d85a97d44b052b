//! Match specifications, compiled to trees that are run on each object.

mod expression;
mod pattern;

use purlin_term::order::equal_exact;
use purlin_term::{Heap, OwnedTerm, Term, atom};
use purlin_vm::Context;
use smallvec::SmallVec;

use self::expression::{Expression, Scope};
use self::pattern::{Pattern, Variables, is_ground};
use crate::store::Prefix;

/// How deeply the parts with variables or calls may nest, since they are compiled and run by recursion.
const MAX_DEPTH: usize = 2000;

#[derive(Debug, PartialEq, Eq)]
pub enum SpecError {
    Invalid(String),
    TooDeep,
}

fn invalid<T>(problem: impl Into<String>) -> Result<T, SpecError> {
    Err(SpecError::Invalid(problem.into()))
}

struct Clause {
    head: Pattern,
    guards: Vec<Expression>,
    effects: Vec<Expression>,
    result: Expression,
    /// What an ordered table may skip to.
    source_head: OwnedTerm,
}

pub type Dialect = fn(&str, usize, bool) -> bool;
type Knows<'k> = &'k dyn Fn(&str, usize) -> bool;

/// Carries out the functions of the trace dialect.
pub trait Actions {
    /// None if the call fails.
    fn perform<'t>(&self, cx: &'t Context, name: &str, arguments: &[Term<'t>]) -> Option<Term<'t>>;
}

pub struct Spec(Vec<Clause>);

/// Where in a table a specification can match.
pub(crate) enum Reach<'s> {
    Keys(SmallVec<[Term<'s>; 2]>),
    Prefix(Prefix<'s>),
    Everywhere,
}

impl Spec {
    pub fn compile(source: Term<'_>) -> Result<Spec, SpecError> {
        Spec::compile_in(source, None)
    }

    /// A specification in the trace dialect, whose heads match lists of arguments. It may also call the
    /// functions that `knows` accepts by name, by arity and by whether the call is in a body.
    pub fn compile_for_tracing(source: Term<'_>, knows: Dialect) -> Result<Spec, SpecError> {
        Spec::compile_in(source, Some(knows))
    }

    fn compile_in(source: Term<'_>, dialect: Option<Dialect>) -> Result<Spec, SpecError> {
        let Some(clauses) = source.decode::<Vec<(Term<'_>, Vec<Term<'_>>, Vec<Term<'_>>)>>() else {
            return invalid(
                "A match specification is a list of {Head, Guards, Body}, with lists as the last two.",
            );
        };
        let compile = |(head, guards, body): (Term<'_>, Vec<Term<'_>>, Vec<Term<'_>>)| {
            let (mut variables, heap) = (Variables::default(), Heap::new());
            let head = match (dialect, head.as_tuple()) {
                (None, _) => head,
                (_, Some(arguments)) => heap.list(arguments.iter().copied()),
                _ if head.is_list() || head.is_atom() && !is_ground(head) => head,
                _ => return invalid("The head of a clause is neither a list nor a variable."),
            };
            let pattern = Pattern::compile(head, &mut variables)?;
            let compile_all = |terms, in_body| {
                let knows = |name: &str, arity| dialect.is_some_and(|knows| knows(name, arity, in_body));
                Expression::compile_all(terms, &variables, &knows, 0)
            };
            let (guards, mut effects) = (compile_all(&guards, false)?, compile_all(&body, true)?);
            let result = match dialect {
                Some(_) => Some(Expression::Constant(OwnedTerm::new(Term::bool(true)))),
                // In a table nothing has side effects, so only the last expression counts.
                None => std::mem::take(&mut effects).pop(),
            };
            let Some(result) = result else { return invalid("The body of a clause is empty.") };
            Ok(Clause { head: pattern, guards, effects, result, source_head: OwnedTerm::new(head) })
        };
        clauses.into_iter().map(compile).collect::<Result<_, _>>().map(Spec)
    }

    /// The source of the specification that gives `result` for whatever matches `pattern`.
    pub fn source_for<'a>(heap: &'a Heap, pattern: Term<'a>, result: Term<'a>) -> Term<'a> {
        heap.list([(pattern, Term::NIL, heap.list([result]))])
    }

    /// The result may share parts with the object and with this specification.
    #[inline]
    pub fn run<'t>(&'t self, cx: &'t Context, object: Term<'t>) -> Option<Term<'t>> {
        self.run_with(cx, object, None)
    }

    #[inline]
    pub fn run_with<'t>(
        &'t self,
        cx: &'t Context,
        object: Term<'t>,
        actions: Option<&'t dyn Actions>,
    ) -> Option<Term<'t>> {
        let mut scope = Scope { cx, object, bindings: SmallVec::new(), in_body: false, actions };
        for clause in &self.0 {
            scope.bindings.clear();
            if clause.head.matches(object, &mut scope.bindings)
                && clause
                    .guards
                    .iter()
                    .all(|guard| guard.evaluate(&scope).is_some_and(|value| value == atom::TRUE))
            {
                scope.in_body = true;
                clause.effects.iter().for_each(|effect| _ = effect.evaluate(&scope));
                return clause.result.evaluate(&scope);
            }
        }
        None
    }

    pub(crate) fn reach(&self, key_index: usize) -> Reach<'_> {
        let keys = self.0.iter().map(|clause| clause.source_head.get().as_tuple()?.get(key_index).copied());
        let Some(keys) = keys.collect::<Option<SmallVec<[_; 2]>>>() else { return Reach::Everywhere };
        if keys.iter().all(|&key| is_ground(key)) {
            return Reach::Keys(keys);
        }
        match (&keys[..], keys[0].as_tuple()) {
            (&[pattern], Some(elements)) => Reach::Prefix(Prefix {
                pattern,
                length: elements.iter().take_while(|&&part| is_ground(part)).count(),
            }),
            _ => Reach::Everywhere,
        }
    }

    /// Whether every result is sure to have the key of the object that it is made from.
    pub fn keeps_key(&self, key_index: usize) -> bool {
        self.0.iter().all(|Clause { head, result, .. }| match result {
            Expression::Object => true,
            Expression::Tuple(elements) => elements.get(key_index).is_some_and(|key| {
                key.is_element_of_object(key_index)
                    || match head {
                        Pattern::Tuple(patterns) => {
                            patterns.get(key_index).is_some_and(|pattern| key.rebuilds(pattern))
                        }
                        Pattern::Constant(object) => {
                            element(object, key_index).is_some_and(|part| key.builds(part))
                        }
                        _ => false,
                    }
            }),
            Expression::Constant(object) => element(object, key_index).is_some_and(|key| {
                let old = match head {
                    Pattern::Constant(old) => element(old, key_index),
                    Pattern::Tuple(patterns) => patterns.get(key_index).and_then(Pattern::as_constant),
                    _ => None,
                };
                old.is_some_and(|old| equal_exact(old, key))
            }),
            _ => false,
        })
    }
}

fn element(tuple: &OwnedTerm, index: usize) -> Option<Term<'_>> {
    tuple.get().as_tuple()?.get(index).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_key_is_looked_up_and_must_be_kept() {
        let (heap, first, second) = (Heap::new(), atom!("$1"), atom!("$2"));
        let compile = |head, result| Spec::compile(Spec::source_for(&heap, head, result));
        let bound = compile(heap.make((7, first)), heap.make(((7, second),)));
        assert!(matches!(bound, Err(SpecError::Invalid(problem)) if problem.contains("$2")));
        let bound = compile(heap.make((7, first)), heap.make(((7, first),))).unwrap();
        assert!(matches!(bound.reach(0), Reach::Keys(keys) if keys.len() == 1));
        assert!(matches!(bound.reach(1), Reach::Everywhere));
        assert!(bound.keeps_key(0) && bound.keeps_key(1));
        assert!(!compile(heap.make((first, second)), heap.make(((second, first),))).unwrap().keeps_key(0));
    }

    #[test]
    fn only_nesting_with_variables_is_limited() {
        let check = || {
            let heap = Heap::new();
            let compile = |core| {
                let head = (0..100_000).fold(core, |inner, _| heap.tuple(&[inner]));
                Spec::compile(Spec::source_for(&heap, head, Term::NIL)).err()
            };
            assert_eq!(compile(Term::NIL), None);
            assert_eq!(compile(atom!("$1").term()), Some(SpecError::TooDeep));
        };
        std::thread::Builder::new().stack_size(8 << 20).spawn(check).unwrap().join().unwrap();
    }
}
