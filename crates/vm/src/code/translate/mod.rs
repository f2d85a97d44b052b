//! From BEAM instructions to bytecode, one function at a time.

mod bits;
mod branches;
mod calls;
mod data;

use purlin_beamfile::{Instruction as Beam, Opcode, Operand as Raw};
use purlin_term::{Atom, Heap, LiteralArea, Term, atom};

use super::bytecode::*;
use super::{Function, Module};
use crate::Bif;
use crate::instructions::errors;
use crate::process::receive;

struct Translator<'a> {
    module: &'a Module,
    /// Holds new constants until they are made literals.
    heap: &'a Heap,
    code: Code,
    constants: Vec<Term<'a>>,
    /// Until the end, jumps name labels by their index here.
    labels: Vec<Position>,
    first_label: u32,
    /// A register that the function does not use.
    scratch: Operand,
    /// The frame's size, if all that follows the current instruction is a return.
    frame_before_return: Option<u32>,
    /// For each `catch`: its handler's label, and the label that the handler continues at.
    catches: Vec<(Position, Position)>,
}

pub(super) fn function(function: &Function) -> Code {
    let (module, heap) = (function.module(), Heap::new());
    let info = &module.file.functions[function.index as usize];
    let beam = module.file.decode(info);
    let highest_x = beam.iter().map(|instruction| highest_x(&instruction.operands)).max().unwrap_or(0);
    let mut translator = Translator {
        module,
        heap: &heap,
        code: Code { instructions: Vec::with_capacity(beam.len()), ..Code::default() },
        constants: Vec::new(),
        labels: vec![0; info.labels.len()],
        first_label: info.labels.start,
        scratch: Operand::x(highest_x.max(function.arity) as usize + 1),
        frame_before_return: None,
        catches: Vec::new(),
    };
    if let Some(bif) = Bif::find(module.name, function.name, function.arity as usize) {
        translator.emit(Op::TailCall { callee: Callee::Bif(bif), arity: function.arity });
        return translator.finish();
    }
    translator.divert_to_nif(function);
    // What precedes the entry raises `function_clause`. It goes last, so that the entry is position 0.
    let head_length = beam
        .iter()
        .position(|instruction| instruction.opcode == Opcode::FuncInfo)
        .map_or(0, |index| index + 1);
    let (head, body) = beam.split_at(head_length);
    let lines =
        head.iter().filter(|instruction| instruction.opcode == Opcode::Line).map(std::slice::from_ref);
    // With several such calls, stack traces would show how they alternate.
    let mut list_sites =
        (0..body.len()).filter_map(|index| calls::list_recursion(&body[index..], info.entry_label));
    let list_site = list_sites.next().filter(|_| list_sites.next().is_none());
    let rests = [body, head].into_iter().flat_map(|part| (0..part.len()).map(move |index| &part[index..]));
    for rest in lines.chain(rests) {
        translator.frame_before_return = calls::frame_before_return(&rest[1..]);
        if translator.instruction(&rest[0]).is_none() {
            translator.fail_with(atom!("bad_instruction"), Atom::named(rest[0].opcode.name()).term());
        }
        if let Some((_, head, frame)) = list_site.filter(|site| std::ptr::eq(site.0, &rest[0])) {
            let head = translator.operand(head);
            translator.emit(Op::FinishList { head, slots: frame + 2 });
        }
    }
    translator.finish()
}

fn highest_x(operands: &[Raw]) -> u32 {
    let each = operands.iter().map(|operand| match operand {
        Raw::X(index, _) => *index,
        Raw::List(elements) => highest_x(elements),
        _ => 0,
    });
    each.max().unwrap_or(0)
}

fn number(operand: &Raw) -> u32 {
    match *operand {
        Raw::Unsigned(value) => u32::try_from(value).unwrap_or(u32::MAX),
        Raw::Integer(value) => u32::try_from(value).unwrap_or(u32::MAX),
        Raw::FloatRegister(index) | Raw::Label(index) => index,
        _ => 0,
    }
}

fn elements(operand: &Raw) -> &[Raw] {
    if let Raw::List(elements) = operand { elements } else { &[] }
}

impl<'a> Translator<'a> {
    fn position(&self) -> Position {
        self.code.instructions.len() as Position
    }

    fn emit(&mut self, op: Op) {
        self.code.instructions.push(Instruction { op, profile: Default::default() });
    }

    fn label(&self, operand: &Raw) -> Position {
        match number(operand) {
            0 => RAISE,
            label => label - self.first_label,
        }
    }

    fn new_label(&mut self) -> Position {
        self.labels.push(0);
        self.labels.len() as Position - 1
    }

    fn place(&mut self, label: Position) {
        self.labels[label as usize] = self.position();
    }

    fn value(&self, operand: &Raw) -> Term<'a> {
        self.module.constant(self.heap, operand)
    }

    fn constant(&mut self, value: Term<'a>) -> Operand {
        // Looking only at the latest keeps huge functions linear.
        let recent = self.constants.len().saturating_sub(16);
        let known = self.constants[recent..].iter().position(|constant| constant.is(value));
        let index = known.map(|index| recent + index).unwrap_or_else(|| {
            self.constants.push(value);
            self.constants.len() - 1
        });
        Operand::new(Bank::Constant, index)
    }

    fn size(&mut self, value: usize) -> Operand {
        self.constant(Term::size(value))
    }

    fn operand(&mut self, raw: &Raw) -> Operand {
        let (operand, type_index) = match *raw {
            Raw::X(index, type_index) => (Operand::x(index as usize), type_index),
            Raw::Y(index, type_index) => (Operand::new(Bank::Y, index as usize), type_index),
            _ => return self.constant(self.value(raw)),
        };
        let position = self.position();
        self.code.type_notes.extend(type_index.map(|type_index| TypeNote { position, operand, type_index }));
        operand
    }

    fn operands(&mut self, raw: &[Raw]) -> Vec<Operand> {
        raw.iter().map(|raw| self.operand(raw)).collect()
    }

    fn span(&mut self, operands: &[Operand]) -> Span {
        let start = self.code.operands.len() as u32;
        self.code.operands.extend_from_slice(operands);
        Span { start, len: operands.len() as u32 }
    }

    fn arguments(&mut self, bif: &Bif, arguments: &[Operand]) -> Span {
        if !bif.variadic {
            return self.span(arguments);
        }
        let count = self.size(arguments.len());
        self.span(&[&[count], arguments].concat())
    }

    fn helper(&mut self, bif: &'static Bif, arguments: &[Operand], dst: Operand, fail: Position) {
        if arguments.len() >= crate::execution::MAX_HELPER_ARGUMENTS {
            let reason = self.constant(atom::SYSTEM_LIMIT.term());
            return self.fail(&errors::FAIL, &[reason]);
        }
        let arguments = self.arguments(bif, arguments);
        self.emit(Op::Helper { bif, arguments, dst, fail });
    }

    fn helper_on(&mut self, bif: &'static Bif, arguments: &[Raw], dst: Option<&Raw>, fail: Position) {
        let (arguments, dst) = (self.operands(arguments), dst.map_or(DISCARD, |dst| self.operand(dst)));
        self.helper(bif, &arguments, dst, fail);
    }

    fn fail(&mut self, bif: &'static Bif, arguments: &[Operand]) {
        let arguments = self.arguments(bif, arguments);
        self.emit(Op::Fail { bif, arguments });
    }

    fn fail_with(&mut self, tag: Atom, value: Term<'a>) {
        let arguments = [self.constant(tag.term()), self.constant(value)];
        self.fail(&errors::FAIL_WITH, &arguments);
    }

    fn fail_on(&mut self, tag: Atom, value: &Raw) {
        let arguments = [self.constant(tag.term()), self.operand(value)];
        self.fail(&errors::FAIL_WITH, &arguments);
    }

    fn copy(&mut self, src: Operand, dst: Operand) {
        if src != dst {
            self.emit(Op::Move { src, dst });
        }
    }

    fn set(&mut self, dst: Operand, value: Term<'a>) {
        let src = self.constant(value);
        self.copy(src, dst);
    }

    /// `src`, or a copy of it if one of `written` would overwrite it while it is still needed.
    fn protected<'r>(&mut self, src: Operand, mut written: impl Iterator<Item = &'r Raw>) -> Operand {
        let overwrites = |raw: &Raw| match *raw {
            Raw::X(index, _) => src == Operand::x(index as usize),
            Raw::Y(index, _) => src == Operand::new(Bank::Y, index as usize),
            _ => false,
        };
        let safe = if written.any(overwrites) { self.scratch } else { src };
        self.copy(src, safe);
        safe
    }

    /// `None` if the operands make no sense.
    fn instruction(&mut self, beam: &Beam) -> Option<()> {
        use Opcode::*;
        match (beam.opcode, &beam.operands[..]) {
            (Label, [label]) => self.place(self.label(label)),
            (Line, [index]) | (ExecutableLine, [index, _]) | (DebugLine, [_, index, ..]) => {
                self.code.lines.push((self.position(), number(index)));
            }
            (IntCodeEnd | OnLoad | NifStart, _) => (),
            (FuncInfo, [_, _, arity]) => {
                self.fail(
                    &errors::FUNCTION_CLAUSE,
                    &(0..number(arity) as usize).map(Operand::x).collect::<Vec<_>>(),
                );
            }
            (Jump, [to]) => self.emit(Op::Jump { to: self.label(to) }),
            (Allocate, [slots, _]) => self.emit(Op::Allocate { slots: number(slots) }),
            (AllocateHeap, [slots, need, live]) => {
                self.test_heap(need, live);
                self.emit(Op::Allocate { slots: number(slots) });
            }
            (TestHeap, [need, live]) => self.test_heap(need, live),
            (Deallocate, [slots]) | (Trim, [slots, _]) => self.deallocate(number(slots)),
            (InitYregs, [slots]) => {
                self.operands(elements(slots)).into_iter().for_each(|slot| self.set(slot, Term::NIL))
            }

            (Try, [slot, handler]) => {
                let slot = self.operand(slot);
                self.emit(Op::Try { slot, handler: self.label(handler) });
            }
            (Catch, [slot, end]) => {
                let (slot, handler) = (self.operand(slot), self.new_label());
                self.catches.push((handler, self.label(end)));
                self.emit(Op::Try { slot, handler });
            }
            (TryEnd | TryCase | CatchEnd, [slot]) => {
                let slot = self.operand(slot);
                self.set(slot, Term::NIL);
            }
            (Badmatch, [value]) => self.fail_on(atom!("badmatch"), value),
            (CaseEnd, [value]) => self.fail_on(atom!("case_clause"), value),
            (TryCaseEnd, [value]) => self.fail_on(atom!("try_clause"), value),
            (Badrecord, [value]) => self.fail_on(atom!("badrecord"), value),
            (IfEnd, []) => {
                let reason = self.constant(atom!("if_clause").term());
                self.fail(&errors::FAIL, &[reason]);
            }
            (Raise, trace_and_reason) => {
                let arguments = self.operands(trace_and_reason);
                self.fail(&errors::RAISE_AGAIN, &arguments);
            }
            (RawRaise, []) => self.emit(Op::Call { callee: Callee::Bif(&errors::RAISE_RAW), arity: 3 }),
            (BuildStacktrace, []) => {
                self.helper(&errors::BUILD_STACKTRACE, &[Operand::x(0)], Operand::x(0), RAISE)
            }

            (LoopRec, [empty, dst]) => {
                self.helper_on(&receive::PEEK_MESSAGE, &[], Some(dst), self.label(empty))
            }
            (LoopRecEnd, [again]) => {
                self.helper_on(&receive::SKIP_MESSAGE, &[], None, RAISE);
                self.emit(Op::Jump { to: self.label(again) });
            }
            (RemoveMessage, []) => self.helper_on(&receive::REMOVE_MESSAGE, &[], None, RAISE),
            (Wait, [again]) => {
                let timeout = self.constant(atom!("infinity").term());
                self.wait(timeout, self.label(again));
                self.emit(Op::Jump { to: self.label(again) });
            }
            (WaitTimeout, [again, timeout]) => {
                let timeout = self.operand(timeout);
                self.wait(timeout, self.label(again));
            }
            (Timeout, []) => self.helper_on(&receive::END_TIMED_OUT_RECEIVE, &[], None, RAISE),
            (RecvMarkerReserve, [dst]) => self.helper_on(&receive::RESERVE_MARKER, &[], Some(dst), RAISE),
            (RecvMarkerBind, arguments) => self.helper_on(&receive::BIND_MARKER, arguments, None, RAISE),
            (RecvMarkerUse, arguments) => self.helper_on(&receive::USE_MARKER, arguments, None, RAISE),
            (RecvMarkerClear, arguments) => self.helper_on(&receive::CLEAR_MARKER, arguments, None, RAISE),

            _ => {
                return self
                    .data(beam)
                    .or_else(|| self.call(beam))
                    .or_else(|| self.test(beam))
                    .or_else(|| self.bit_syntax(beam));
            }
        }
        Some(())
    }

    /// Goes on when the time is up, and to `again` when there may be a new message.
    fn wait(&mut self, timeout: Operand, again: Position) {
        let has_clauses = self.labels.get(again as usize) != Some(&self.position());
        let bif = if has_clauses { &receive::WAIT_FOR_MESSAGE } else { &receive::SLEEP };
        self.copy(timeout, Operand::x(0));
        self.emit(Op::Call { callee: Callee::Bif(bif), arity: 1 });
        if has_clauses {
            let (left, right) = (Operand::x(0), self.constant(Term::bool(true)));
            self.emit(Op::Compare { comparison: Comparison::Same, left, right, fail: again });
        }
    }

    fn test_heap(&mut self, need: &Raw, live: &Raw) {
        let words = match *need {
            Raw::Alloc { words, floats, funs } => {
                words.saturating_add(floats.saturating_add(funs).saturating_mul(2))
            }
            _ => number(need),
        };
        // The heap overflows rather than fails, so a huge need only has to start a collection.
        self.emit(Op::TestHeap { words: words.min(1 << 16), live: number(live) });
    }

    fn deallocate(&mut self, slots: u32) {
        if slots > 0 {
            self.emit(Op::Deallocate { slots });
        }
    }

    fn finish(mut self) -> Code {
        for (handler, end) in std::mem::take(&mut self.catches) {
            self.place(handler);
            self.helper(&errors::CAUGHT_VALUE, &[0, 1, 2].map(Operand::x), Operand::x(0), RAISE);
            self.emit(Op::Jump { to: end });
        }
        let Translator { mut code, mut constants, labels, heap, .. } = self;
        code.instructions.shrink_to_fit();
        let jumps = code.instructions.iter_mut().filter_map(|instruction| instruction.op.target_mut());
        jumps
            .chain(code.cases.iter_mut().map(|case| &mut case.1))
            .for_each(|target| *target = labels[*target as usize]);

        let is_new = |constant: &Term<'_>| {
            !constant.is_immediate() && !purlin_term::memory::literal::is_literal(*constant)
        };
        let new: Vec<_> = constants.iter().copied().filter(is_new).collect();
        if !new.is_empty() {
            let area =
                code.own_literals.insert(LiteralArea::new(heap.tuple(&new)).expect("room for literals"));
            let frozen = area.get().as_tuple().unwrap_or_default();
            constants
                .iter_mut()
                .filter(|constant| is_new(constant))
                .zip(frozen)
                .for_each(|(slot, literal)| *slot = *literal);
        }
        // SAFETY: every constant is now an immediate, or a literal that the module or this code holds.
        code.constants = constants.into_iter().map(|constant| unsafe { constant.extend() }).collect();
        code.instructions.shrink_to_fit();
        code
    }
}
