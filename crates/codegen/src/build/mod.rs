//! Core Erlang to SSA.
//!
//! An expression is built for a [`Dest`], so a test branches without making a boolean and a last call is
//! followed by its return. Code that nothing reaches goes into blocks that nothing leads to.

mod bit_patterns;
mod calls;
mod constructors;
mod control;
mod funs;
mod inline;
mod patterns;

use foldhash::{HashMap, HashSet};
use purlin_core::{Arena, At, Builtin, BuiltinKind, Expr, FunctionName, Kind, Module, Var};
use purlin_ssa::{Block, Value, Values};
use purlin_term::Term;

use crate::Error;
use crate::ir::{self, Code, Exception, Literal, Op, Routine, RoutineId, Test};

/// Where the values of an expression go.
#[derive(Clone, Copy)]
enum Dest {
    Return,
    /// It gets as many as it has parameters.
    Block(Block),
    /// For `true`, `false` and anything else. Only `other` may have a parameter.
    Branch {
        yes: Block,
        no: Block,
        other: Block,
    },
}

#[derive(Clone, Copy)]
enum Binding {
    Unbound,
    Value(Value),
    Label(Block),
    Lifted(RoutineId),
}

/// The routine that is being built.
struct Body<'a> {
    code: Code<'a>,
    places: Vec<At>,
    reached: Vec<bool>,
    block: Block,
    /// In a guard, where a failure goes.
    fail: Option<Block>,
    /// How many `try` and `catch` expressions are open.
    protection: u32,
    captured: u32,
    is_nif: bool,
    /// The functions whose bodies are being built in place of calls.
    inlining: Vec<FunctionName>,
}

struct Builder<'a, 'm> {
    arena: &'a Arena,
    module: &'m Module<'a>,
    by_name: HashMap<FunctionName, RoutineId>,
    inlined: HashSet<FunctionName>,
    routines: Vec<Routine<'a>>,
    /// By routine, the variables that it gets after its arguments.
    captures: Vec<Vec<Var>>,
    env: Vec<Binding>,
    body: Body<'a>,
    /// The function of the module that is being built, and how many names it has given to lifted ones.
    owner: (FunctionName, u32),
    error: Option<Error>,
}

/// The module's functions come first, in order.
pub fn routines<'a>(arena: &'a Arena, module: &Module<'a>) -> Result<Vec<Routine<'a>>, Error> {
    let mut builder = Builder {
        arena,
        module,
        by_name: module.functions.iter().enumerate().map(|(id, &(name, _))| (name, id)).collect(),
        inlined: inline::chosen(module),
        routines: Vec::new(),
        captures: Vec::new(),
        env: vec![Binding::Unbound; module.names.count()],
        body: Body::new(0),
        owner: (FunctionName { name: module.name, arity: 0 }, 0),
        error: None,
    };
    for &(name, fun) in &module.functions {
        builder.declare(name.name, fun.at, fun.params.len(), Vec::new());
    }
    for (id, &(name, fun)) in module.functions.iter().enumerate() {
        builder.owner = (name, 0);
        builder.define(id, fun, &[]);
    }
    builder.error.map_or(Ok(builder.routines), Err)
}

impl Body<'_> {
    fn new(captured: u32) -> Self {
        let mut code = Code::empty();
        let block = code.new_block(false);
        Body {
            code,
            places: Vec::new(),
            reached: vec![true],
            block,
            fail: None,
            protection: 0,
            captured,
            is_nif: false,
            inlining: Vec::new(),
        }
    }
}

impl<'a> Builder<'a, '_> {
    /// Records that the Core is not well formed, and gives a value to go on with.
    fn malformed(&mut self, what: &'static str) -> Value {
        self.error.get_or_insert(Error::Malformed(self.owner.0, what));
        self.constant(Term::NIL)
    }

    fn constant(&mut self, term: Term<'a>) -> Value {
        ir::constant(&mut self.body.code, term)
    }

    fn as_constant(&self, value: Value) -> Option<Term<'a>> {
        ir::as_constant(&self.body.code, value)
    }

    fn block(&mut self, params: usize) -> Block {
        let block = self.body.code.new_block(false);
        self.body.reached.push(false);
        for _ in 0..params {
            self.body.code.add_param(block, purlin_ssa::Repr::Term);
        }
        block
    }

    /// Continues in `block`, and tells whether anything leads there.
    fn enter(&mut self, block: Block) -> bool {
        self.body.block = block;
        self.body.reached[block.index()]
    }

    fn params(&self, block: Block) -> Values {
        Values::from_slice(&self.body.code[block].params)
    }

    fn bind(&mut self, vars: &[Var], values: &[Value]) {
        vars.iter().zip(values).for_each(|(var, &value)| self.env[var.index()] = Binding::Value(value));
    }

    fn add(&mut self, op: Op<'a>, args: &[Value]) -> Value {
        self.body.code.append(self.body.block, op, args)
    }

    fn add_at(&mut self, at: At, op: Op<'a>, args: &[Value]) -> Value {
        let value = self.add(op, args);
        self.body.places.resize(value.index(), At::NOWHERE);
        self.body.places.push(at);
        value
    }

    fn end(&mut self, at: At, op: Op<'a>, args: &[Value], successors: &[Block]) -> Value {
        let (value, block) = (self.add_at(at, op, args), self.body.block);
        self.body.code[block].successors = successors.into();
        if self.body.reached[block.index()] {
            successors.iter().for_each(|next| self.body.reached[next.index()] = true);
        }
        value
    }

    /// Continues where nothing leads, after the block has ended.
    fn dead_end(&mut self) -> Value {
        self.body.block = self.block(0);
        self.constant(Term::NIL)
    }

    fn jump(&mut self, target: Block, values: &[Value]) {
        let mut args = Values::from_slice(values);
        let wanted = self.body.code[target].params.len();
        if args.len() != wanted {
            args.resize(wanted, self.constant(Term::NIL));
        }
        self.end(At::NOWHERE, Op::Jump, &args, &[target]);
    }

    /// Goes on if the operation succeeds.
    fn require(&mut self, at: At, op: Op<'a>, args: &[Value], fail: Block) -> Value {
        let next = self.block(0);
        let value = self.end(at, op, args, &[next, fail]);
        self.enter(next);
        value
    }

    fn test(&mut self, test: Test, args: &[Value], fail: Block) {
        self.require(At::NOWHERE, Op::Test(test), args, fail);
    }

    /// An operation that raises an exception, or fails the guard that it is in.
    fn fallible(&mut self, at: At, op: Op<'a>, args: &[Value]) -> Value {
        match self.body.fail {
            Some(fail) => self.require(at, op, args, fail),
            None => self.add_at(at, op, args),
        }
    }

    fn raise(&mut self, at: At, exception: Exception, args: &[Value]) -> Value {
        match self.body.fail {
            Some(fail) => self.jump(fail, &[]),
            None => _ = self.end(at, Op::Raise(exception), args, &[]),
        }
        self.dead_end()
    }

    /// Ends the block.
    fn give(&mut self, values: &[Value], dest: Dest) {
        match (dest, values) {
            (Dest::Block(target), _) => self.jump(target, values),
            (Dest::Return, &[value]) => _ = self.end(At::NOWHERE, Op::Return, &[value], &[]),
            (Dest::Branch { yes, no, other }, &[value]) => self.branch(value, yes, no, other),
            _ => {
                let value = self.malformed("a value list is used as one value");
                self.give(&[value], dest);
            }
        }
    }

    /// Whether the way that a value is made shows it to be a boolean.
    fn is_boolean(&self, value: Value) -> bool {
        use Builtin::*;
        match self.body.code[value].op {
            Op::Constant(Literal(term)) => term.as_bool().is_some(),
            Op::Bif { bif: And | Or | Xor | Not | IsMapKey | IsFunctionOf | IsIntegerIn, .. } => true,
            Op::Bif { bif, .. } => bif.kind() == BuiltinKind::Predicate,
            _ => false,
        }
    }

    /// A test takes the place of the operation that made a boolean, which is then usually dead.
    fn branch(&mut self, value: Value, yes: Block, no: Block, other: Block) {
        let (op, args) = (self.body.code[value].op, self.body.code[value].args.clone());
        let last = |builder: &mut Self, test, args: &[Value]| {
            _ = builder.end(At::NOWHERE, Op::Test(test), args, &[yes, no])
        };
        match op {
            Op::Constant(Literal(term)) => {
                self.jump(term.as_bool().map_or(other, |holds| if holds { yes } else { no }), &[value]);
            }
            Op::Bif { bif, .. } if bif.kind() == BuiltinKind::Predicate => last(self, Test::Is(bif), &args),
            Op::Bif { bif: Builtin::Not, can_fail: false } => self.branch(args[0], no, yes, other),
            Op::Bif { bif: bif @ (Builtin::And | Builtin::Or), can_fail: false }
                if self.is_shallow(value, 6) =>
            {
                let second = self.block(0);
                let (first_yes, first_no) = if bif == Builtin::And { (second, no) } else { (yes, second) };
                self.branch(args[0], first_yes, first_no, other);
                self.enter(second);
                self.branch(args[1], yes, no, other);
            }
            Op::Bif { bif: Builtin::IsFunctionOf, can_fail: false }
                if let Some(arity) = self.as_constant(args[1]).and_then(Term::decode) =>
            {
                last(self, Test::Function(arity), &args[..1]);
            }
            Op::Bif { bif: Builtin::IsIntegerIn, can_fail: false } => {
                self.test(Test::Is(Builtin::IsInteger), &args[..1], no);
                self.test(Test::Is(Builtin::AtLeast), &args[..2], no);
                last(self, Test::Is(Builtin::AtMost), &[args[0], args[2]]);
            }
            _ if no == other || self.is_boolean(value) => {
                let truth = self.constant(Term::bool(true));
                last(self, Test::Is(Builtin::Exact), &[value, truth]);
            }
            _ => {
                let neither = self.block(0);
                let cases = self.arena.many(&[true, false].map(|it| Literal(Term::bool(it))));
                self.end(At::NOWHERE, Op::Switch(cases), &[value], &[yes, no, neither]);
                self.enter(neither);
                self.jump(other, &[value]);
            }
        }
    }

    /// Logic that shares its operands could otherwise unfold into exponentially many tests.
    fn is_shallow(&self, value: Value, depth: u32) -> bool {
        let inst = &self.body.code[value];
        !matches!(inst.op, Op::Bif { bif: Builtin::And | Builtin::Or | Builtin::Not, .. })
            || depth > 0 && inst.args.iter().all(|&arg| self.is_shallow(arg, depth - 1))
    }

    fn each_value(&mut self, exprs: &[Expr<'a>]) -> Values {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn value(&mut self, expr: &Expr<'a>) -> Value {
        let at = expr.at;
        match expr.kind {
            Kind::Var(var) => self.variable(var),
            Kind::Literal(term) => self.constant(term),
            Kind::Function(name) => match self.by_name.get(&name) {
                Some(&id) => self.make_fun(id),
                None => self.malformed("a function is not defined"),
            },
            Kind::List(elements, tail) => self.list(elements, tail),
            Kind::Tuple(elements) => {
                let elements = self.each_value(elements);
                self.add(Op::Tuple, &elements)
            }
            Kind::Map(base, pairs) => self.map(at, base, pairs),
            Kind::Record(record) => self.record(at, record),
            Kind::Binary { segments, appends_in_place } => self.binary(at, segments, appends_in_place),
            Kind::Fun(fun) => self.closure(fun),
            Kind::Apply(fun, args) if self.inlined_callee(expr).is_none() => self.apply(at, fun, args),
            Kind::Call(callee, args) if !calls::only_branches(expr) => self.call(at, callee, args),
            Kind::Primop(primop, args) if !calls::only_branches(expr) => self.primop(at, primop, args),
            _ => self.values(expr, 1)[0],
        }
    }

    /// Exactly `count` values, where 0 ignores the result.
    fn values(&mut self, expr: &Expr<'a>, count: usize) -> Values {
        let expr = self.after_bindings(expr);
        let mut values = match expr.kind {
            Kind::Values(exprs) => self.each_value(exprs),
            _ if control::branches(expr) || self.inlined_callee(expr).is_some() => {
                let join = self.block(count);
                self.deliver(expr, Dest::Block(join));
                self.enter(join);
                self.params(join)
            }
            _ => Values::from_slice(&[self.value(expr)]),
        };
        if values.len() != count {
            values.resize(count, self.constant(Term::NIL));
        }
        values
    }
}
