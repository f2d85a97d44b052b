//! Where trees live, and shorthands for making their nodes.

use bumpalo::Bump;
use purlin_term::{Atom, Heap, Term, atom};

use crate::{At, Clause, Expr, Fun, Kind, LetRec, Pattern, Primop, Var};

/// The memory of one compilation.
pub struct Arena {
    pub heap: Heap,
    nodes: Bump,
}

/// What each variable of a module is called, if it has a name.
#[derive(Default)]
pub struct Names(Vec<Option<Atom>>);

impl Names {
    pub fn fresh(&mut self) -> Var {
        self.0.push(None);
        Var(self.0.len() as u32 - 1)
    }

    pub fn named(&mut self, name: Atom) -> Var {
        let var = self.fresh();
        self.rename(var, name);
        var
    }

    pub fn rename(&mut self, var: Var, name: Atom) {
        self.0[var.index()] = Some(name);
    }

    pub fn get(&self, var: Var) -> Option<Atom> {
        *self.0.get(var.index())?
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

/// An atom made of both parts. If that would be too long, `start` is cut short and gets a hash of all of it.
pub fn generated_name(start: &str, end: &str) -> Atom {
    let whole = format!("{start}{end}");
    if whole.chars().count() <= atom::MAX_LENGTH {
        return Atom::named(&whole);
    }
    let hash = whole.bytes().fold(0u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3));
    let (start, end) = (&start[..start.floor_char_boundary(150)], &end[..end.floor_char_boundary(80)]);
    Atom::named(&format!("{start}~{hash:016x}{end}"))
}

impl Default for Arena {
    fn default() -> Arena {
        Arena { heap: Heap::with_capacity(1 << 12), nodes: Bump::new() }
    }
}

impl Arena {
    pub fn one<T: Copy>(&self, node: T) -> &T {
        self.nodes.alloc(node)
    }

    pub fn many<T: Copy>(&self, nodes: &[T]) -> &[T] {
        self.nodes.alloc_slice_copy(nodes)
    }

    pub fn collect<T: Copy>(&self, nodes: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> &[T] {
        self.nodes.alloc_slice_fill_iter(nodes)
    }

    /// A literal if all its elements are.
    pub fn tuple<'a>(&'a self, at: At, elements: &[Expr<'a>]) -> Expr<'a> {
        if elements.iter().all(|element| element.as_literal().is_some()) {
            return Expr::literal(
                at,
                self.heap.tuple_from(elements.len(), elements.iter().filter_map(Expr::as_literal)),
            );
        }
        Expr::new(at, Kind::Tuple(self.many(elements)))
    }

    /// As much of its end as possible is a literal.
    pub fn list<'a>(&'a self, at: At, mut elements: &[Expr<'a>], mut tail: Expr<'a>) -> Expr<'a> {
        while let Some((last, others)) = elements.split_last()
            && let Some((head, rest)) = last.as_literal().zip(tail.as_literal())
        {
            (elements, tail) = (others, Expr::literal(at, self.heap.cons(head, rest)));
        }
        if elements.is_empty() {
            tail
        } else {
            Expr::new(at, Kind::List(self.many(elements), self.one(tail)))
        }
    }

    pub fn values<'a>(&'a self, at: At, values: &[Expr<'a>]) -> Expr<'a> {
        if let [only] = values { *only } else { Expr::new(at, Kind::Values(self.many(values))) }
    }

    pub fn call<'a>(&'a self, at: At, module: Atom, name: Atom, args: &[Expr<'a>]) -> Expr<'a> {
        Expr::new(at, Kind::Call(self.one([Expr::atom(at, module), Expr::atom(at, name)]), self.many(args)))
    }

    pub fn erlang<'a>(&'a self, at: At, name: Atom, args: &[Expr<'a>]) -> Expr<'a> {
        self.call(at, atom!("erlang"), name, args)
    }

    pub fn apply<'a>(&'a self, at: At, fun: Expr<'a>, args: &[Expr<'a>]) -> Expr<'a> {
        Expr::new(at, Kind::Apply(self.one(fun), self.many(args)))
    }

    pub fn primop<'a>(&'a self, at: At, primop: Primop, args: &[Expr<'a>]) -> Expr<'a> {
        Expr::new(at, Kind::Primop(primop, self.many(args)))
    }

    pub fn bind<'a>(&'a self, vars: &[Var], value: Expr<'a>, body: Expr<'a>) -> Expr<'a> {
        Expr::new(value.at, Kind::Let(self.many(vars), self.one([value, body])))
    }

    pub fn case<'a>(&'a self, at: At, subject: Expr<'a>, clauses: &[Clause<'a>]) -> Expr<'a> {
        Expr::new(at, Kind::Case(self.one(subject), self.many(clauses)))
    }

    pub fn clause<'a>(&'a self, at: At, patterns: &[Pattern<'a>], body: Expr<'a>) -> Clause<'a> {
        Clause { at, patterns: self.many(patterns), guard: None, body }
    }

    pub fn fun<'a>(&'a self, at: At, params: &[Var], body: Expr<'a>) -> &'a Fun<'a> {
        self.one(Fun { at, id: None, params: self.many(params), body })
    }

    pub fn letrec<'a>(&'a self, name: Var, fun: &'a Fun<'a>, body: Expr<'a>, is_goto: bool) -> Expr<'a> {
        Expr::new(
            fun.at,
            Kind::LetRec(self.one(LetRec { functions: self.many(&[(name, fun)]), body, is_goto })),
        )
    }

    /// Chooses by a value that is a boolean.
    pub fn either<'a>(&'a self, subject: Expr<'a>, if_true: Expr<'a>, if_false: Expr<'a>) -> Expr<'a> {
        let at = subject.at.generated();
        let clause = |value, body| self.clause(at, &[Pattern::Literal(Term::bool(value))], body);
        self.case(at, subject, &[clause(true, if_true), clause(false, if_false)])
    }
}
