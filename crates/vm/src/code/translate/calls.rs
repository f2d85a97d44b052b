//! Calls of functions, funs and BIFs.

use purlin_beamfile::{Instruction as Beam, Opcode, Operand as Raw};
use purlin_term::{Atom, Callable, Term, atom};

use super::{Translator, elements, number};
use crate::Bif;
use crate::bif::Effects;
use crate::code::bytecode::*;
use crate::code::{Function, nif};
use crate::instructions::apply;

impl Translator<'_> {
    pub(super) fn call(&mut self, beam: &Beam) -> Option<()> {
        use Opcode::*;
        match (beam.opcode, &beam.operands[..]) {
            (Return, []) => self.emit(Op::Return),
            (Call, [arity, label]) => self.invoke(self.local(label)?, number(arity), None),
            (CallOnly, [arity, label]) => self.invoke(self.local(label)?, number(arity), Some(0)),
            (CallLast, [arity, label, frame]) => {
                self.invoke(self.local(label)?, number(arity), Some(number(frame)))
            }
            (CallExt, [arity, import]) => self.call_import(import, number(arity), None),
            (CallExtOnly, [arity, import]) => self.call_import(import, number(arity), Some(0)),
            (CallExtLast, [arity, import, frame]) => {
                self.call_import(import, number(arity), Some(number(frame)))
            }
            (Send, []) => self.invoke(Callee::Bif(Bif::find(atom!("erlang"), atom!("send"), 2)?), 2, None),
            (CallFun, [arity]) => self.invoke(Callee::Fun, number(arity), self.frame_before_return),
            (CallFun2, [_, arity, fun]) => {
                let fun = self.operand(fun);
                self.copy(fun, Operand::x(number(arity) as usize));
                self.invoke(Callee::Fun, number(arity), self.frame_before_return);
            }
            (Apply | ApplyLast, [arity, frame @ ..]) => {
                let count = number(arity) as usize;
                let arguments: Vec<_> = (0..count + 2).map(Operand::x).collect();
                self.helper(&apply::FUN_TO_APPLY, &arguments, Operand::x(count), RAISE);
                self.invoke(Callee::Fun, number(arity), frame.first().map(number));
            }
            (MakeFun3, [lambda, dst, captured]) => {
                let (callable, dst) = (self.module.lambdas[number(lambda) as usize].0, self.operand(dst));
                let captured =
                    Some(self.operands(elements(captured))).filter(|all| all.len() == callable.captured())?;
                if captured.is_empty() {
                    self.set(dst, self.heap.fun(callable, [Term::NIL; 0]));
                } else {
                    let captured = self.span(&captured);
                    self.emit(Op::MakeFun { callable, captured, dst });
                }
            }
            (Bif0, [import, dst]) => self.guard_bif(import, &[], dst, RAISE)?,
            (Bif1 | Bif2 | Bif3, [fail, import, arguments @ .., dst])
            | (GcBif1 | GcBif2 | GcBif3, [fail, _, import, arguments @ .., dst]) => {
                self.guard_bif(import, arguments, dst, self.label(fail))?;
            }
            _ => return None,
        }
        Some(())
    }

    /// Calls the NIF that has replaced the function, if there is one by then.
    pub(super) fn divert_to_nif(&mut self, function: &Function) {
        let Some(slot) = self.module.nifs.slot(function.index) else { return };
        let (slot, body) = (self.constant(self.heap.resource(slot.clone())), self.new_label());
        let call: Vec<_> = [slot].into_iter().chain((0..function.arity as usize).map(Operand::x)).collect();
        self.helper(&nif::PREPARE_NIF_CALL, &call, Operand::x(0), body);
        self.emit(Op::TailCall { callee: Callee::Bif(&nif::CALL_NIF), arity: 1 });
        self.place(body);
    }

    fn local(&self, label: &Raw) -> Option<Callee> {
        Some(Callee::Local(self.module.file.function_of_label(number(label))? as u32))
    }

    fn import(&self, index: &Raw) -> (Atom, Atom, u32) {
        let import = self.module.file.imports[number(index) as usize];
        (self.module.atoms[import.module as usize], self.module.atoms[import.function as usize], import.arity)
    }

    fn call_import(&mut self, index: &Raw, arity: u32, frame: Option<u32>) {
        let (module, function, declared) = self.import(index);
        let callable = Callable::export(module, function, declared);
        let bif = Bif::find(module, function, declared as usize);
        if bif.is_some_and(|bif| !runs_erlang(bif)) {
            self.code.bif_calls.push((self.position(), callable));
        }
        self.invoke(bif.map_or(Callee::Export(callable), Callee::Bif), arity, frame);
    }

    fn guard_bif(&mut self, import: &Raw, arguments: &[Raw], dst: &Raw, fail: Position) -> Option<()> {
        let (module, function, arity) = self.import(import);
        let bif = Bif::find(module, function, arity as usize)?;
        (bif.arity == arguments.len()).then(|| self.helper_on(bif, arguments, Some(dst), fail))
    }

    /// A call, or with `frame` a tail call from a frame of that size.
    fn invoke(&mut self, callee: Callee, arity: u32, frame: Option<u32>) {
        let registers = || (0..arity as usize).map(Operand::x).collect::<Vec<_>>();
        match (callee, frame) {
            (Callee::Bif(bif), _) if never_returns(bif) => return self.fail(bif, &registers()),
            (Callee::Bif(bif), _) if bif.effects != Effects::Any => {
                self.helper(bif, &registers(), Operand::x(0), RAISE)
            }
            // A BIF's caller stays in the stack trace, unless the BIF goes on to run Erlang code.
            (Callee::Bif(bif), _) if !runs_erlang(bif) => self.emit(Op::Call { callee, arity }),
            (_, None) => self.emit(Op::Call { callee, arity }),
            (_, Some(frame)) => {
                if matches!(callee, Callee::Bif(bif) if (bif.name, bif.arity) == ("apply", 3)) {
                    self.helper(&apply::CHECK_APPLIED, &registers(), DISCARD, RAISE);
                }
                self.deallocate(frame);
                return self.emit(Op::TailCall { callee, arity });
            }
        }
        if let Some(frame) = frame {
            self.deallocate(frame);
            self.emit(Op::Return);
        }
    }
}

fn runs_erlang(bif: &Bif) -> bool {
    matches!(bif.name, "apply" | "hibernate")
}

fn never_returns(bif: &Bif) -> bool {
    bif.module == "erlang"
        && matches!((bif.name, bif.arity), ("error" | "throw" | "nif_error", _) | ("exit", 1))
}

/// BEAM has no tail call of a fun, only a call that this finds a return after.
pub(super) fn frame_before_return(rest: &[Beam]) -> Option<u32> {
    match rest {
        [first, second, ..] if first.opcode == Opcode::Deallocate && second.opcode == Opcode::Return => {
            first.operands.first().map(number)
        }
        _ => None,
    }
}

/// If `rest` starts with `[Head | recursion(...)]` as a function's result: the call, the head and the frame's size.
pub(super) fn list_recursion(rest: &[Beam], own_entry: u32) -> Option<(&Beam, &Raw, u32)> {
    let [call, room, cons, after @ ..] = rest else { return None };
    match (call.opcode, &call.operands[..], room.opcode, cons.opcode, &cons.operands[..]) {
        (
            Opcode::Call,
            [_, callee],
            Opcode::TestHeap,
            Opcode::PutList,
            [head, Raw::X(0, _), Raw::X(0, _)],
        ) if number(callee) == own_entry && !matches!(head, Raw::X(..)) => {
            Some((call, head, frame_before_return(after)?))
        }
        _ => None,
    }
}
