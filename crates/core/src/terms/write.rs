//! A tree to `cerl` records. A variable keeps its name unless that would hide another.

use foldhash::{HashMap, HashSet};
use purlin_term::{Atom, Heap, Term, atom};

use super::strict::Strict;
use crate::*;

struct Writer<'a, 'm> {
    heap: &'a Heap,
    module: &'m Module<'a>,
    strict: Strict<'a>,
    files: Vec<Term<'a>>,
    names: HashMap<Var, Term<'a>>,
    in_scope: HashSet<Key<'a>>,
    trail: Vec<Key<'a>>,
    /// `{function, {Name, Arity}}`, while no fun is in between.
    function: Option<Term<'a>>,
}

pub fn module_to_term<'a>(arena: &'a Arena, module: &Module<'a>) -> Term<'a> {
    let heap = &arena.heap;
    let name = |function: FunctionName| heap.make((function.name, function.arity));
    let mut it = Writer {
        heap,
        module,
        strict: Strict { arena, next_var: module.names.count() as u32 },
        files: module.files.iter().map(|file| heap.make((atom!("file"), heap.string(file)))).collect(),
        names: HashMap::default(),
        in_scope: module.functions.iter().map(|&(function, _)| Key(name(function))).collect(),
        trail: Vec::new(),
        function: None,
    };
    let var = |function| heap.tuple(&[atom!("c_var").term(), Term::NIL, name(function)]);
    let attributes = module.attributes.iter().map(|attribute| {
        let place = heap.list([location(heap, attribute.at)]);
        [attribute.name.term(), attribute.value]
            .map(|value| heap.tuple(&[atom!("c_literal").term(), place, value]))
    });
    let attributes: Vec<_> = attributes.map(|pair| heap.tuple(&pair)).collect();
    let functions = module.functions.iter().map(|&(function, fun)| {
        heap.tuple(&[var(function), it.fun(fun, Some(heap.make((atom!("function"), name(function)))))])
    });
    let (functions, exports): (Vec<_>, Vec<_>) =
        (functions.collect(), module.exports.iter().copied().map(var).collect());
    let fields =
        [it.literal(module.name.term()), heap.make(exports), heap.make(attributes), heap.make(functions)];
    it.node(atom!("c_module"), Term::NIL, &fields)
}

fn location(heap: &Heap, at: At) -> Term<'_> {
    if at.column == 0 { heap.make(at.line) } else { heap.make((at.line, at.column)) }
}

impl<'a> Writer<'a, '_> {
    fn node(&self, tag: Atom, annotations: Term<'a>, fields: &[Term<'a>]) -> Term<'a> {
        self.heap
            .tuple_from(2 + fields.len(), [tag.term(), annotations].into_iter().chain(fields.iter().copied()))
    }

    fn literal(&self, value: Term<'a>) -> Term<'a> {
        self.node(atom!("c_literal"), Term::NIL, &[value])
    }

    fn annotations(&self, at: At, more: impl IntoIterator<Item = Term<'a>>) -> Term<'a> {
        let place = self
            .files
            .get(usize::from(at.file))
            .filter(|_| at.line > 0)
            .map(|&file| [location(self.heap, at), file]);
        let generated = at.generated.then(|| atom!("compiler_generated").term());
        self.heap
            .make(more.into_iter().chain(generated).chain(place.into_iter().flatten()).collect::<Vec<_>>())
    }

    fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T) -> Term<'a>) -> Term<'a> {
        self.heap.make(items.iter().map(|item| write(self, item)).collect::<Vec<_>>())
    }

    /// A function of a `letrec` has an arity.
    fn bind(&mut self, var: Var, arity: Option<usize>) -> Term<'a> {
        let spell = |name: Atom| arity.map_or(name.term(), |arity| self.heap.make((name, arity)));
        // Text writes the variable 1 as `_1`.
        let is_numeric =
            |name: &Atom| name.text().trim_start_matches('_').bytes().all(|byte| byte.is_ascii_digit());
        let written = self.module.names.get(var).filter(|name| !is_numeric(name));
        let name = match written.map(spell).filter(|&name| self.in_scope.insert(Key(name))) {
            Some(name) => {
                self.trail.push(Key(name));
                name
            }
            None if arity.is_some() => {
                spell(generated_name(written.map_or("label", Atom::text), &format!("^{}", var.0)))
            }
            None => Term::size(var.index()),
        };
        self.names.insert(var, name);
        self.node(atom!("c_var"), Term::NIL, &[name])
    }

    fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.trail.len();
        let result = write(self);
        self.trail.drain(mark..).for_each(|name| _ = self.in_scope.remove(&name));
        result
    }

    fn under(&mut self, vars: &[Var], body: &Expr<'a>) -> [Term<'a>; 2] {
        self.scoped(|it| [it.list(vars, |it, &var| it.bind(var, None)), it.expr(body)])
    }

    fn fun(&mut self, fun: &Fun<'a>, function: Option<Term<'a>>) -> Term<'a> {
        let id = fun
            .id
            .and_then(|id| self.module.names.get(id))
            .map(|name| self.heap.make((atom!("id"), (0, 0, name))));
        let outer = std::mem::replace(&mut self.function, function);
        let fields = self.under(fun.params, &fun.body);
        self.function = outer;
        self.node(
            atom!("c_fun"),
            self.annotations(fun.at, id.or(function.filter(|_| !fun.at.generated))),
            &fields,
        )
    }

    fn exprs(&mut self, exprs: &[Expr<'a>]) -> Term<'a> {
        self.list(exprs, Self::expr)
    }

    fn expr(&mut self, expr: &Expr<'a>) -> Term<'a> {
        let mut more = None;
        let (tag, fields) = match expr.kind {
            Kind::Var(var) => {
                (atom!("c_var"), vec![self.names.get(&var).copied().unwrap_or(Term::size(var.index()))])
            }
            Kind::Literal(value) => (atom!("c_literal"), vec![value]),
            Kind::Function(function) => {
                (atom!("c_var"), vec![self.heap.make((function.name, function.arity))])
            }
            Kind::Values(values) => (atom!("c_values"), vec![self.exprs(values)]),
            Kind::Tuple(elements) => (atom!("c_tuple"), vec![self.exprs(elements)]),
            Kind::List(elements, tail) => {
                let (annotations, tail) = (self.annotations(expr.at, None), self.expr(tail));
                return elements.iter().rfold(tail, |tail, head| {
                    let head = self.expr(head);
                    self.node(atom!("c_cons"), annotations, &[head, tail])
                });
            }
            Kind::Map(base, pairs) => {
                let pairs = self.list(pairs, |it, pair| {
                    let value = it.expr(&pair.value);
                    it.map_pair(pair.at, pair.exact, &pair.key, value)
                });
                (atom!("c_map"), vec![self.expr(base), pairs, Term::bool(false)])
            }
            Kind::Record(record) => {
                let base = self.expr(&record.base.unwrap_or(Expr::atom(At::default(), atom!("empty"))));
                (atom!("c_record"), self.record(base, record.name, record.fields, Self::expr).into())
            }
            Kind::Binary { segments, appends_in_place } => {
                more = appends_in_place.then(|| atom!("single_use").term());
                (atom!("c_binary"), vec![self.list(segments, |it, segment| it.segment(segment, Self::expr))])
            }
            Kind::Fun(fun) => return self.fun(fun, None),
            Kind::Let([], [first, second]) if !matches!(first.kind, Kind::Values(_)) => {
                (atom!("c_seq"), vec![self.expr(first), self.expr(second)])
            }
            Kind::Let(vars, [value, body]) => {
                let (value, [vars, body]) = (self.expr(value), self.under(vars, body));
                (atom!("c_let"), vec![vars, value, body])
            }
            Kind::LetRec(group) => self.scoped(|it| {
                more = group.is_goto.then(|| atom!("letrec_goto").term());
                let names: Vec<_> = group
                    .functions
                    .iter()
                    .map(|&(name, fun)| (it.bind(name, Some(fun.params.len())), fun))
                    .collect();
                let function = it.function.filter(|_| group.is_goto);
                let definitions = it.list(&names, |it, &(name, fun)| {
                    let at = At { generated: fun.at.generated || group.is_goto, ..fun.at };
                    it.heap.tuple(&[name, it.fun(&Fun { at, ..*fun }, function)])
                });
                (atom!("c_letrec"), vec![definitions, it.expr(&group.body)])
            }),
            Kind::Case(subject, clauses) => match self.strict.case(expr.at, *subject, clauses) {
                Some(strict) => return self.expr(&strict),
                None => (atom!("c_case"), vec![self.expr(subject), self.list(clauses, Self::clause)]),
            },
            Kind::Apply(fun, args) => (atom!("c_apply"), vec![self.expr(fun), self.exprs(args)]),
            Kind::Call([module, name], args) => {
                (atom!("c_call"), vec![self.expr(module), self.expr(name), self.exprs(args)])
            }
            Kind::Primop(primop, args) => {
                more = self.function.filter(|_| primop == Primop::MatchFail);
                (atom!("c_primop"), vec![self.literal(primop.atom().term()), self.exprs(args)])
            }
            Kind::Try(it) => {
                let parts = [
                    &[self.expr(&it.protected)][..],
                    &self.under(it.results, &it.body),
                    &self.under(it.caught, &it.handler),
                ];
                (atom!("c_try"), parts.concat())
            }
            Kind::Catch(body) => (atom!("c_catch"), vec![self.expr(body)]),
        };
        self.node(tag, self.annotations(expr.at, more), &fields)
    }

    fn map_pair(&mut self, at: At, exact: bool, key: &Expr<'a>, value: Term<'a>) -> Term<'a> {
        let fields =
            [self.literal(if exact { atom!("exact") } else { atom!("assoc") }.term()), self.expr(key), value];
        self.node(atom!("c_map_pair"), self.annotations(at, None), &fields)
    }

    fn record<T>(
        &mut self,
        base: Term<'a>,
        name: RecordName,
        fields: &[(Atom, T)],
        write: fn(&mut Self, &T) -> Term<'a>,
    ) -> [Term<'a>; 3] {
        let fields = self.list(fields, |it, (field, value)| {
            let fields = [it.literal(field.term()), write(it, value)];
            it.node(atom!("c_record_pair"), Term::NIL, &fields)
        });
        [base, self.literal(name.term(self.heap)), fields]
    }

    fn segment<V>(&mut self, segment: &Segment<'a, V>, write: fn(&mut Self, &V) -> Term<'a>) -> Term<'a> {
        let Format { kind, unit, signed, endian } = segment.format;
        let size = match segment.size {
            Some(size) if size.as_atom().is_none() => self.expr(size),
            Some(_) => self.literal(atom!("bad_size").term()),
            None => self.literal(if kind.is_character() { atom::UNDEFINED } else { atom!("all") }.term()),
        };
        let unit = if kind.is_character() { atom::UNDEFINED.term() } else { Term::int(unit.into()) };
        let flags = self.heap.list([if signed { atom!("signed") } else { atom!("unsigned") }, endian.atom()]);
        let fields = [
            write(self, &segment.value),
            size,
            self.literal(unit),
            self.literal(kind.atom().term()),
            self.literal(flags),
        ];
        let number = (segment.number > 0).then(|| self.heap.make((atom!("segment"), segment.number)));
        self.node(atom!("c_bitstr"), self.annotations(segment.at, number), &fields)
    }

    fn clause(&mut self, clause: &Clause<'a>) -> Term<'a> {
        let guard = clause.guard.copied().unwrap_or(Expr::atom(At::default(), atom::TRUE));
        let fields = self
            .scoped(|it| [it.list(clause.patterns, Self::pattern), it.expr(&guard), it.expr(&clause.body)]);
        self.node(atom!("c_clause"), self.annotations(clause.at, None), &fields)
    }

    fn pattern(&mut self, pattern: &Pattern<'a>) -> Term<'a> {
        let (tag, fields) = match *pattern {
            Pattern::Any => (atom!("c_var"), vec![Term::size(self.strict.fresh().index())]),
            Pattern::Var(var) => return self.bind(var, None),
            Pattern::Literal(value) => return self.literal(value),
            Pattern::Cons([head, tail]) => (atom!("c_cons"), vec![self.pattern(head), self.pattern(tail)]),
            Pattern::Both([var, inner]) => (atom!("c_alias"), vec![self.pattern(var), self.pattern(inner)]),
            Pattern::Tuple(elements) => (atom!("c_tuple"), vec![self.list(elements, Self::pattern)]),
            Pattern::Map(pairs) => {
                let pairs = self.list(pairs, |it, (key, value)| {
                    let value = it.pattern(value);
                    it.map_pair(key.at, true, key, value)
                });
                (atom!("c_map"), vec![self.literal(self.heap.map_from([])), pairs, Term::bool(true)])
            }
            Pattern::Record(&(name, fields)) => (
                atom!("c_record"),
                self.record(self.literal(atom::OK.term()), name, fields, Self::pattern).into(),
            ),
            Pattern::Binary(segments) => (
                atom!("c_binary"),
                vec![self.list(segments, |it, segment| it.segment(segment, Self::pattern))],
            ),
        };
        self.node(tag, Term::NIL, &fields)
    }
}
