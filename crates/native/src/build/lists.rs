//! Tail recursion modulo cons: `[Head | recursion(...)]` as a loop that builds the list forward.
//!
//! The recursion's frames are all at one place and show as one in a stack trace, so one frame that
//! holds the first and last cells can stand for them. See `bytecode::Op::FinishList`.

use purlin_ssa::{Op, Test, Value};
use purlin_term::Term;
use purlin_vm::code::bytecode;
use purlin_vm::instructions::lists::SET_OLD_TAIL;
use purlin_vm::native::FrameState;

use super::Builder;
use super::control::Rare;
use super::state::Suspended;

impl Builder {
    /// Translates the current call as a round of such a loop if it can be one, and says whether it did.
    pub(super) fn list_recursion(&mut self, args: &[Value]) -> bool {
        let (function, position) = (self.now.function, self.now.position + 1);
        let bytecode::Op::FinishList { head, slots } = self.now.code.instructions[position as usize].op
        else {
            return false;
        };
        let own =
            self.loops.iter().rfind(|active| active.builds_list && std::ptr::eq(active.function, function));
        // Only this frame's own list can be extended, and a loop inside itself would never end.
        let header = own
            .filter(|own| own.callers == self.callers.len() && own.accepts(args))
            .and_then(|own| own.header);
        if own.is_some() && header.is_none() || self.ssa.values.len() > 4000 || !super::is_on("list_building")
        {
            return false;
        }
        let head = self.get(head);
        let cell = self.emit(Op::OpenCell, &[head]);
        let args = [args, &[cell]].concat();
        if let Some(header) = header {
            self.set_last_tail(cell);
            self.terminate(Op::Jump, &args, &[header]);
            return true;
        }

        let mut values = vec![self.ssa.constant(Term::NIL); slots as usize - 2];
        values.extend([cell, cell]);
        let frame = FrameState { function, position, y: slots, x: 0, floats: 0 };
        // The blocks that end the list return it once this frame is gone, so it needs no checkpoint there.
        self.callers.push(Suspended {
            frame,
            values,
            returns: Vec::new(),
            catches: Vec::new(),
            is_list: true,
        });
        self.body(function, &args);
        for (block, list) in self.callers.pop().map(|caller| caller.returns).unwrap_or_default() {
            self.aside(block, |builder| {
                builder.is_committed = true;
                builder.return_value(list);
            });
        }
        true
    }

    /// The last cell of the list that the innermost waiting frame stands for.
    pub(super) fn last_cell(&mut self) -> &mut Value {
        self.callers
            .last_mut()
            .and_then(|caller| caller.values.iter_mut().nth_back(1))
            .expect("a list is being built")
    }

    /// If a list is waiting for its end, gives it that, and returns the whole.
    pub(super) fn close_list(&mut self, end: Value) -> Option<Value> {
        let first = *self.callers.last().filter(|caller| caller.is_list)?.values.last()?;
        if !self.ssa.as_constant(end).is_some_and(Term::is_nil) {
            self.set_last_tail(end);
        }
        Some(first)
    }

    fn set_last_tail(&mut self, tail: Value) {
        let last = *self.last_cell();
        let old = self.fork(true, Test::Young, &[last], Rare::Other);
        self.is_committed = true;
        self.emit(Op::SetTail, &[last, tail]);
        let young = self.leave_block();
        self.rejoin(old);
        self.call_helper(&SET_OLD_TAIL, &[last, tail]);
        self.rejoin(young);
    }
}
