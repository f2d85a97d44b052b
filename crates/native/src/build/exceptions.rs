//! Raising, and handlers that have been seen to run. Any other handler is left to the interpreter.

use purlin_ssa::{Block, Op, Reason, Test, Value};
use purlin_vm::Bif;
use purlin_vm::code::bytecode::{Operand, Position, Span};
use purlin_vm::native::{CAUGHT, Handler, Symbol};

use super::control::Rare;
use super::state::Suspended;
use super::{Builder, pruning};

/// A block in which an exception has been caught.
pub struct Catch {
    block: Block,
    handler: Position,
    /// The class, the reason and the raw trace.
    values: [Value; 3],
}

impl Builder {
    /// The innermost handler, and the index of its frame. That of `top` follows the callers'.
    pub(super) fn innermost_handler(&self, top: Option<&Suspended>) -> (Handler, usize, Position) {
        let frames = self.callers.iter().chain(top).enumerate();
        let found = frames.filter_map(|(index, suspended)| {
            let handler = suspended.values.iter().rev().find_map(|&value| self.handler_in(Some(value)))?;
            let has_run = pruning::arrivals(suspended.frame.function.code(), handler) > 0;
            Some((
                if (has_run || !self.effort.speculate) && super::is_on("handlers") {
                    Handler::Native
                } else {
                    Handler::Interpreted
                },
                index,
                handler,
            ))
        });
        found.last().unwrap_or((Handler::None, 0, 0))
    }

    /// Goes on where the call has returned, and sends an exception to the handler in the frame of that index.
    pub(super) fn catch_after(&mut self, result: Value, frame: usize, handler: Position, always: bool) {
        let marker = self.ssa.constant(CAUGHT);
        let raised = if always {
            self.leave_block()
        } else {
            self.fork(false, Test::Same, &[result, marker], Rare::Other)
        };
        let Some(block) = raised else { return };
        let catch = Catch {
            block,
            handler,
            values: [0, 1, 2].map(|index| self.ssa.append(block, Op::Caught { index }, &[])),
        };
        match self.callers.get_mut(frame) {
            Some(caller) => caller.catches.push(catch),
            None => self.enter_handler(catch),
        }
    }

    pub(super) fn enter_handler(&mut self, Catch { block, handler, values }: Catch) {
        self.aside(block, |builder| {
            builder.now.registers.after_call(values[0]);
            (1..3).for_each(|index| builder.now.registers.set(Operand::x(index), values[index]));
            builder.goto(handler);
        });
    }

    pub(super) fn raise(&mut self, bif: &'static Bif, arguments: Span) {
        if pruning::only_raises(self.instruction()) {
            return self.exit(if bif.is_internal() || !self.effort.speculate {
                Reason::Error
            } else {
                Reason::Guess
            });
        }
        let (args, symbol) = (self.get_all(arguments), self.symbol(Symbol::Bif(bif)));
        // Nothing follows, so only what the handlers need is live.
        let top = self.frame_raising();
        let result = self.call_from(Some(top), purlin_ssa::Callee::Bif { symbol }, &args, true);
        self.terminate(Op::Return, &[result], &[]);
    }
}
