//! Chooses the instructions for operations on terms.

use std::ops::ControlFlow;

use purlin_beamfile::{Kinds, Opcode};
use purlin_core::{Builtin, BuiltinKind, RecordName};
use purlin_ssa::Value;
use purlin_term::{Term, atom, number};

use super::registers::Cell;
use super::{Emitter, LATER, emit};
use crate::asm::{Arg, Register};
use crate::ir::{Op, Test, as_constant};

/// More floats than this are not kept in registers at once.
const MAX_FLOATS: usize = 1000;

impl<'a> Emitter<'a, '_> {
    /// Breaks if the rest of the block has been dealt with too.
    pub(super) fn instruction(&mut self, value: Value) -> ControlFlow<()> {
        let code = self.code;
        let (op, args, successors) = (code[value].op, &code[value].args[..], &code[self.block].successors);
        if self.now == 1 {
            self.start_handler();
        }
        if op.is_constructor() {
            self.reserve();
        }
        match op {
            Op::Parameter | Op::Constant(_) => {}
            Op::Element(_) | Op::Head | Op::Tail => self.load(value, op, args[0]),
            Op::Cons => emit!(self, PutList, self.source(args[0]), self.source(args[1]), self.define(value)),
            Op::Tuple => {
                let elements = self.sources(args);
                emit!(self, PutTuple2, self.define(value), elements);
            }
            Op::MakeFun(id) => {
                let captured = self.sources(args);
                emit!(self, MakeFun3, Arg::Lambda(id), self.define(value), captured);
            }
            Op::UpdateRecord(arity) => self.update_record(value, arity, args),
            Op::Bif { bif, .. } => self.bif(value, bif, args),
            Op::Float(bif) => self.float(value, bif, args),
            Op::PutMap { exact } => {
                let (live, map, pairs) = (self.live(), self.source(args[0]), self.sources(&args[1..]));
                let opcode = if exact { Opcode::PutMapExact } else { Opcode::PutMapAssoc };
                self.fallible(value, opcode, None, |fail, result| vec![fail, map, result, live, pairs]);
            }
            Op::PutRecord(name) => {
                let (name, live) = (self.record_name(name), self.live());
                let (base, fields) = (self.source(args[0]), self.sources(&args[1..]));
                self.fallible(value, Opcode::PutRecord, None, |fail, result| {
                    vec![fail, name, base, result, live, fields]
                });
            }
            Op::RecordField(name) => {
                let (record, name, field) =
                    (self.in_register(args[0]).into(), self.record_name(name), self.source(args[1]));
                self.fallible(value, Opcode::GetRecordField, None, |fail, result| {
                    vec![fail, record, name, field, result]
                });
            }
            Op::MapGet if !self.survives(value) => {
                let (map, key) = (self.in_register(args[0]), self.sources(&args[1..]));
                self.branch(Opcode::HasMapFields, vec![map.into(), key]);
            }
            Op::MapGet | Op::RecordGet => {
                let (source, key) = (self.in_register(args[0]).into(), self.source(args[1]));
                let opcode =
                    if op == Op::MapGet { Opcode::GetMapElements } else { Opcode::GetRecordElements };
                self.fallible(value, opcode, Some(args[0]), |fail, result| {
                    vec![fail, source, Arg::List(vec![key, result])]
                });
            }
            Op::Binary { segments, appends_in_place } => self.binary(value, segments, appends_in_place, args),
            Op::StartMatch => {
                let (subject, live) = (self.in_register(args[0]).into(), self.live());
                self.fallible(value, Opcode::BsStartMatch3, None, |fail, result| {
                    vec![fail, subject, live, result]
                });
            }
            Op::Position => self.set_cursor(args[0], Some(value)),
            Op::Read { format, bits } => self.read(value, format, bits, args),
            Op::Expect(bytes) => self.expect(bytes, args),
            Op::Remaining(unit) => self.remaining(unit, args),
            Op::Rest { shared } => self.rest(value, shared, args),
            Op::Call(callee) => return self.call(value, callee, args),
            Op::Try => self.protect(Opcode::Try),
            Op::Catch => self.protect(Opcode::Catch),
            Op::Caught(number) => self.write(Register::X(number), Cell::Holds(value)),
            Op::TryEnd => self.close_protection(Opcode::TryEnd),
            Op::RemoveMessage => emit!(self, RemoveMessage),
            Op::Peek | Op::NextMessage | Op::WaitForever | Op::Wait | Op::Timeout => {
                self.mailbox(value, op, args)
            }
            Op::Marker(op) => self.marker(value, op, args),
            Op::Coverage(index) => {
                emit!(self, ExecutableLine, Arg::Line(self.routine.places[value.index()]), Arg::count(index))
            }
            Op::Test(test) => self.test(value, test, args),
            Op::Switch(cases) => {
                self.switch(value, Opcode::SelectVal, cases.iter().map(|case| Arg::Term(case.0)))
            }
            Op::SwitchArity(cases) => {
                self.switch(value, Opcode::SelectTupleArity, cases.iter().map(|&case| Arg::count(case)))
            }
            Op::Jump => self.jump_to(successors[0], args),
            Op::Return => self.leave(args[0]),
            Op::Raise(exception) => self.raise(value, exception, args),
        }
        ControlFlow::Continue(())
    }

    /// An instruction with a result, which raises an exception or, at the end of a block, branches.
    pub(super) fn fallible(
        &mut self,
        value: Value,
        opcode: Opcode,
        spared: Option<Value>,
        operands: impl FnOnce(Arg<'a>, Arg<'a>) -> Vec<Arg<'a>>,
    ) {
        self.settle_frame();
        if !self.upcoming().is_empty() {
            if !self.code[value].op.is_removable() {
                self.line(value);
            }
            let result = self.define(value).into();
            return self.push(opcode, operands(Arg::Label(0), result));
        }
        let successors = &self.code[self.block].successors;
        let (fail, result) = (self.branch_to(successors[1]), self.choose_x(value, spared));
        self.write(result, Cell::Holds(value));
        self.push(opcode, operands(fail, result.into()));
        self.jump_to(successors[0], &[]);
    }

    /// A test, whose first operand is where it goes if it fails.
    pub(super) fn branch(&mut self, opcode: Opcode, mut operands: Vec<Arg<'a>>) {
        let successors = &self.code[self.block].successors;
        operands.insert(0, self.branch_to(successors[1]));
        self.push(opcode, operands);
        self.jump_to(successors[0], &[]);
    }

    fn record_name(&self, name: RecordName) -> Arg<'a> {
        if name == RecordName::Any { Arg::atom(atom!("_")) } else { Arg::Term(name.term(self.heap)) }
    }

    fn load(&mut self, value: Value, op: Op<'a>, source: Value) {
        if self.reserved_until < self.now && self.belongs_in_frame(value) {
            self.ensure_frame();
        }
        let (source, result) = (self.in_register(source), self.define(value));
        match op {
            Op::Element(index) => emit!(self, GetTupleElement, source, Arg::count(index), result),
            _ => emit!(self, if op == Op::Head { GetHd } else { GetTl }, source, result),
        }
    }

    /// Makes room for all that is built from here to the next instruction that may collect garbage.
    fn reserve(&mut self) {
        if self.reserved_until >= self.now {
            return;
        }
        let (mut words, mut floats, mut funs) = (0, 0, 0);
        let from_here = self.code[self.block].insts.iter().zip(1..).skip(self.now as usize - 1);
        for (&value, place) in from_here.take_while(|&(&value, _)| self.code[value].op.keeps_heap()) {
            let count = self.code[value].args.len() as u32;
            match self.code[value].op {
                Op::Cons => words += 2,
                Op::Tuple => words += 1 + count,
                Op::UpdateRecord(arity) => words += 1 + arity,
                Op::MakeFun(_) => (words, funs) = (words + count, funs + 1),
                Op::Float(_) if self.needs_box(value, place) => floats += 1,
                _ => continue,
            }
            self.reserved_until = place;
        }
        emit!(self, TestHeap, Arg::Alloc { words, floats, funs }, self.live());
    }

    fn update_record(&mut self, value: Value, arity: u32, args: &[Value]) {
        self.settle_frame();
        let is_new = |op: Op<'_>| {
            op.is_constructor() || matches!(op, Op::Bif { .. } | Op::Float(_) | Op::Binary { .. })
        };
        let may_be_same = args.len() == 3 && !is_new(self.code[args[2]].op);
        let position =
            |index| Arg::count(as_constant(self.code, index).and_then(Term::as_small).unwrap_or(0));
        let changes =
            args[1..].chunks(2).flat_map(|change| [position(change[0]), self.source(change[1])]).collect();
        let hint = Arg::atom(if may_be_same { atom!("reuse") } else { atom!("copy") });
        emit!(
            self,
            UpdateRecord,
            hint,
            Arg::count(arity),
            self.source(args[0]),
            self.define(value),
            Arg::List(changes)
        );
    }

    fn bif(&mut self, value: Value, bif: Builtin, args: &[Value]) {
        use Opcode::*;
        let import = Arg::Import(atom!("erlang"), bif.name(), args.len() as u32);
        if args.is_empty() {
            return emit!(self, Bif0, import, self.define(value));
        }
        let collects = bif.kind() == BuiltinKind::Collecting;
        let mut operands = vec![Arg::Label(0)];
        if collects {
            operands.push(self.live());
        }
        operands.push(import);
        operands.extend((0..args.len()).map(|index| self.typed(value, index)));
        let opcodes = if collects { [GcBif1, GcBif2, GcBif3] } else { [Bif1, Bif2, Bif3] };
        self.fallible(value, opcodes[args.len() - 1], None, |fail, result| {
            operands[0] = fail;
            operands.push(result);
            operands
        });
    }

    /// Whether a float is wanted as a term, rather than only by nearby float instructions.
    fn needs_box(&self, value: Value, place: u32) -> bool {
        let last = self.last_use[value.index()];
        last == LATER
            || last - place > 64
            || self.code[self.block].insts[place as usize..last as usize].iter().any(|&user| {
                match self.code[user].op {
                    Op::Float(_) => false,
                    op => op.destroys_registers() || self.code[user].args.contains(&value),
                }
            })
    }

    fn float_register(&mut self, value: Value, spared_from: u32) -> u32 {
        let is_stale = |held: &Value| self.last_use[held.index()] < spared_from;
        let is_full = self.floats.len() >= MAX_FLOATS;
        let number = self.floats.iter().position(is_stale).unwrap_or(self.floats.len());
        self.is_too_large |= is_full && number == self.floats.len();
        if number == self.floats.len() {
            self.floats.push(value)
        } else {
            self.floats[number] = value
        }
        number as u32
    }

    fn float(&mut self, value: Value, bif: Builtin, args: &[Value]) {
        self.settle_frame();
        self.line(value);
        let mut operands = vec![Arg::Label(0)];
        for (index, &arg) in args.iter().enumerate() {
            let number =
                self.floats.iter().position(|&held| held == arg).map(|number| number as u32).unwrap_or_else(
                    || {
                        let (source, number) = (self.typed(value, index), self.float_register(arg, self.now));
                        match source {
                            Arg::Term(term) if let Some(float) = number::to_float(term) => {
                                emit!(self, Fmove, Arg::Term(self.heap.float(float)), Arg::Float(number));
                            }
                            Arg::Typed(register, known) if known.kinds == Kinds::FLOAT => {
                                emit!(self, Fmove, register, Arg::Float(number))
                            }
                            _ => emit!(self, Fconv, source, Arg::Float(number)),
                        }
                        number
                    },
                );
            operands.push(Arg::Float(number));
        }
        let result = Arg::Float(self.float_register(value, self.now + 1));
        operands.push(result.clone());
        let opcode = match bif {
            Builtin::Add => Opcode::Fadd,
            Builtin::Subtract => Opcode::Fsub,
            Builtin::Multiply => Opcode::Fmul,
            Builtin::Divide => Opcode::Fdiv,
            _ => Opcode::Fnegate,
        };
        self.push(opcode, operands);
        if self.needs_box(value, self.now) {
            self.reserve();
            emit!(self, Fmove, result, self.define(value));
        }
    }

    fn test(&mut self, value: Value, test: Test, args: &[Value]) {
        use Builtin::*;
        let (opcode, details) = match test {
            Test::Is(bif) if args.len() == 2 => return self.compare(value, bif, args),
            Test::Is(bif) => {
                let opcode = match bif {
                    IsAtom => Opcode::IsAtom,
                    IsBinary => Opcode::IsBinary,
                    IsBitstring => Opcode::IsBitstr,
                    IsBoolean => Opcode::IsBoolean,
                    IsFloat => Opcode::IsFloat,
                    IsFunction => Opcode::IsFunction,
                    IsInteger => Opcode::IsInteger,
                    IsList => Opcode::IsList,
                    IsMap => Opcode::IsMap,
                    IsNumber => Opcode::IsNumber,
                    IsPid => Opcode::IsPid,
                    IsPort => Opcode::IsPort,
                    IsReference => Opcode::IsReference,
                    IsTuple => Opcode::IsTuple,
                    _ => Opcode::IsAnyNativeRecord,
                };
                (opcode, vec![])
            }
            Test::Cons => (Opcode::IsNonemptyList, vec![]),
            Test::Arity(0) => {
                let tuple = self.in_register(args[0]).into();
                return self.branch(Opcode::IsEqExact, vec![tuple, Arg::Term(self.heap.tuple(&[]))]);
            }
            Test::Arity(arity) => (Opcode::TestArity, vec![Arg::count(arity)]),
            Test::Tagged(arity, tag) => (Opcode::IsTaggedTuple, vec![Arg::count(arity), Arg::atom(tag)]),
            Test::Function(arity) => (Opcode::IsFunction2, vec![Arg::Term(Term::int(arity.into()))]),
            Test::Named(module, name) => (Opcode::IsNativeRecord, vec![Arg::atom(module), Arg::atom(name)]),
            Test::Accessible(scope) => (Opcode::IsRecordAccessible, vec![Arg::atom(scope)]),
        };
        let subject = self.subject(value);
        self.branch(opcode, [subject].into_iter().chain(details).collect());
    }

    /// The first argument, in a register.
    fn subject(&mut self, user: Value) -> Arg<'a> {
        match self.typed(user, 0) {
            Arg::Term(_) => self.in_register(self.code[user].args[0]).into(),
            register => register,
        }
    }

    fn compare(&mut self, value: Value, bif: Builtin, args: &[Value]) {
        let is_constant = as_constant(self.code, args[0]).is_some();
        let (opcode, swaps) = match bif {
            Builtin::Exact => (Opcode::IsEqExact, is_constant),
            Builtin::NotExact => (Opcode::IsNeExact, is_constant),
            Builtin::Equal => (Opcode::IsEq, is_constant),
            Builtin::NotEqual => (Opcode::IsNe, is_constant),
            Builtin::Less | Builtin::Greater => (Opcode::IsLt, bif == Builtin::Greater),
            _ => (Opcode::IsGe, bif == Builtin::AtMost),
        };
        match [swaps, !swaps].map(|second| self.typed(value, second.into())) {
            [list, Arg::Term(nil)] if nil.is_nil() && opcode == Opcode::IsEqExact => {
                self.branch(Opcode::IsNil, vec![list])
            }
            operands => self.branch(opcode, operands.into()),
        }
    }

    fn switch(&mut self, value: Value, opcode: Opcode, cases: impl Iterator<Item = Arg<'a>>) {
        let (subject, successors) = (self.subject(value), &self.code[self.block].successors);
        let targets =
            cases.zip(successors).flat_map(|(case, &target)| [case, self.branch_to(target)]).collect();
        emit!(self, opcode, subject, self.branch_to(successors[successors.len() - 1]), Arg::List(targets));
    }
}
