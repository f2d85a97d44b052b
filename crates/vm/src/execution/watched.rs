//! Calls that are observed. One whose end is wanted gets a *note frame* below it, which stack traces skip.

use std::sync::LazyLock;

use purlin_term::{Callable, Term, atom};

use super::Context;
use super::dispatch::{Next, Step};
use super::exception::has_handler;
use super::stack::{Frame, FrameKind};
use crate::code::bytecode::{Bank, Callee, Code, Instruction, Op, Operand, Position};
use crate::code::{self, Function, watch};
use crate::instructions::apply;
use crate::observer::{self, Call, Event, kinds};
use crate::{Bif, Class, bif};

/// The function of a note frame, whose one register holds the note.
static NOTE_TAKER: LazyLock<Function> = LazyLock::new(|| {
    let ops = [
        Op::Move { src: Operand::new(Bank::Y, 0), dst: Operand::x(1) },
        Op::Deallocate { slots: 1 },
        Op::TailCall { callee: Callee::Bif(&RETURNED), arity: 2 },
    ];
    let mut code = Code::default();
    code.instructions.extend(ops.map(|op| Instruction { op, profile: Default::default() }));
    Function::outside_module(code::current(atom!("erlang")).expect("it is preloaded"), code)
});

#[bif]
fn returned<'a>(cx: &'a Context, value: Term<'a>, note: Term<'a>) -> Term<'a> {
    cx.announce(|| Event::Return { note, value });
    value
}

impl Frame {
    fn note(&self) -> Option<Term<'static>> {
        let is_note = matches!(self.kind, FrameKind::Interpreted { function, .. } if function.is_hidden());
        // SAFETY: a note frame has one register.
        is_note.then(|| unsafe { *self.slots })
    }
}

impl Context {
    #[inline(always)]
    pub(crate) fn observes_call(&self, function: &Function) -> bool {
        function.is_watched() && (function.is_watched_in_everybody() || self.is_observed(kinds::CALLS))
    }

    /// Comes before a call or a helper. Gives what to call in place of a BIF, if that call is observed.
    #[cold]
    pub(super) fn observe_instruction(&self, function: &Function, position: Position) -> Option<Next> {
        if self.saves_calls() {
            self.save_call(function, position);
        }
        match function.watched_bif_at(position) {
            Some((callable, stub)) => self.observes_call(stub).then_some(Next::Callable(callable)),
            None => self.observed_raise(&function.code().instructions[position as usize].op),
        }
    }

    /// The helper before an applied call would raise in place of `error`, `exit` or `throw`, which nobody would see.
    fn observed_raise(&self, op: &Op) -> Option<Next> {
        let &Op::Helper { bif, arguments, .. } = op else { return None };
        let is_spread = std::ptr::eq(bif, &apply::FUN_TO_APPLY);
        (is_spread || std::ptr::eq(bif, &apply::CHECK_APPLIED)).then_some(())?;
        // SAFETY: the arguments of these two are the first X registers.
        let (module, name, arity) =
            match *unsafe { std::slice::from_raw_parts(self.registers(), arguments.len as usize) } {
                [ref spread @ .., module, name] if is_spread => (module, name.as_atom()?, spread.len()),
                [module, name, list] => (module, name.as_atom()?, list.list_length()?),
                _ => return None,
            };
        (module == atom!("erlang") && apply::only_raises(name, arity)).then_some(())?;
        let callable = self.export(atom!("erlang"), name, u8::try_from(arity).ok()?.into());
        self.observes_call(Function::bound_to(callable)?).then_some(())?;
        Some(if is_spread {
            Next::Callable(callable)
        } else {
            Next::Bif(Bif::find(atom!("erlang"), atom!("apply"), 3)?)
        })
    }

    #[cold]
    pub(super) fn call_observed(
        &mut self,
        function: &'static Function,
        export: Option<&'static Callable>,
    ) -> Step {
        if self.reductions_left() <= 1 {
            return self.yield_before(export.map_or(Next::Function(function), Next::Callable));
        }
        self.safepoint(function.arity as usize);
        let call = Call {
            function,
            // SAFETY: the arguments are in the X registers, which the observer does not touch.
            arguments: unsafe { std::slice::from_raw_parts(self.registers(), function.arity as usize) },
            is_external: export.is_some(),
            continues: self.stack.frames().next().and_then(|frame| frame.note()),
        };
        if let Some(note) = observer::active().and_then(|observer| observer.call(self.unborrowed(), call)) {
            self.reserve_stack(1);
            self.stack.push(note.word());
            self.stack.suspend(&NOTE_TAKER, 0, 1);
        }
        self.charge(1);
        self.interpret(function, 0, 0)
    }

    /// Reports the note frames that an exception is about to discard.
    #[cold]
    pub(super) fn observe_unwinding(&mut self, class: Class, reason: Term<'static>) {
        let passed = self.stack.frames().take_while(|frame| !has_handler(frame));
        let notes: Vec<_> = passed.filter_map(|frame| frame.note()).collect();
        if notes.is_empty() {
            return;
        }
        // A native frame does not say which of its functions has the handler.
        if self.stack.frames().find(has_handler).is_some_and(|frame| frame.code_owner().is_some()) {
            self.leave_native_frames(|_| true);
        }
        let catcher = self.stack.frames().find(has_handler).and_then(|frame| frame.activations().next());
        let catcher = catcher.map(|activation| activation.0);
        self.announce(|| Event::Unwind { notes: &notes, class, reason, catcher });
    }

    /// Leaves the native frames that may have inlined a function which has since become watched.
    #[cold]
    pub(crate) fn leave_withdrawn_code(&mut self) {
        let round = watch::round();
        if std::mem::replace(&mut self.execution().watch_round, round) != round
            && self.stack.frames().any(|frame| frame.code_owner().is_some())
        {
            self.leave_native_frames(|_| true);
        }
    }
}
