//! The loop that passes control among the interpreter, native code and BIFs.

use std::sync::atomic::Ordering;

use purlin_term::callable::CallableName;
use purlin_term::{Callable, Term, atom};

use super::collect::is_stressed;
use super::stack::{Caller, Stack};
use super::{Collection, Context};
use crate::bif::{Arguments, Schedule, Stop, Target};
use crate::code::{self, Function};
use crate::instructions::errors::tagged;
use crate::native::{self, Left};
use crate::{Bif, Class};

/// Why [`Context::run`] returned.
pub enum Pause<'a> {
    /// The process can run on.
    Yield,
    /// A BIF asked to wait. Running the process again calls that BIF's continuation.
    Wait,
    /// The first function returned (`normal`), or `Raise::terminate` was used.
    Exit { reason: Term<'a> },
    /// An exception had no handler. `reason` is as raised, and `trace` is its stack trace.
    Uncaught { class: Class, reason: Term<'a>, trace: Term<'a> },
}

/// What a process does next. The top frame is suspended, and arguments are in the X registers.
#[derive(Clone, Copy)]
pub(super) enum Next {
    /// Resume the top frame.
    Return,
    /// If it is the code of a fun, the fun follows the arguments.
    Callable(&'static Callable),
    Function(&'static Function),
    Bif(&'static Bif),
    /// The process has ended.
    Nothing,
}

pub(super) type Step = Result<Next, Pause<'static>>;

impl Next {
    #[inline]
    pub fn live_registers(self) -> usize {
        match self {
            Next::Return => 1,
            Next::Callable(callable) => {
                callable.arity as usize + usize::from(matches!(callable.name, CallableName::Lambda(_)))
            }
            Next::Function(function) => function.arity as usize,
            Next::Bif(bif) => bif.arity,
            Next::Nothing => 0,
        }
    }
}

impl Context {
    /// Runs the process until it pauses.
    pub fn run(&mut self) -> Pause<'_> {
        let mut next = std::mem::replace(&mut self.execution().next, Next::Return);
        let mut step = Ok(next);
        let pause = loop {
            next = match step {
                Ok(next) => next,
                Err(pause) => break pause,
            };
            step = match next {
                Next::Return => self.resume(),
                Next::Callable(callable) => self.call_callable(callable),
                Next::Function(function) => self.call_function(function),
                Next::Bif(bif) => self.call_bif(bif),
                Next::Nothing => Err(Pause::Exit { reason: atom!("normal").term() }),
            };
        };
        if !matches!(pause, Pause::Yield | Pause::Wait) {
            self.execution().next = Next::Nothing;
        }
        pause
    }

    #[inline(always)]
    pub(super) fn registers(&self) -> *mut Term<'static> {
        self.x.get().cast()
    }

    pub(super) fn yield_before(&mut self, next: Next) -> Step {
        self.execution().next = next;
        Err(Pause::Yield)
    }

    /// Collects if that is due.
    #[inline(always)]
    pub(super) fn safepoint(&mut self, live: usize) {
        if !self.heap.has_room(0) || is_stressed() {
            self.collect_with(Collection::Minor, live, 0);
        }
    }

    #[inline(always)]
    fn resume(&mut self) -> Step {
        match self.stack.resume() {
            Caller::Interpreted { function, position, slots } => self.interpret(function, position, slots),
            Caller::Native => self.run_native(None),
            Caller::Nobody => Ok(Next::Nothing),
        }
    }

    /// The function that a callable leads to, with the values that a fun captured moved into place.
    #[inline(always)]
    pub(super) fn unpack(&mut self, callable: &'static Callable) -> Option<&'static Function> {
        let function = Function::bound_to(callable)?;
        if function.arity != callable.arity {
            let (x, arity) = (self.x.get_mut(), callable.arity as usize);
            let captured = x[arity].as_fun().map_or(&[][..], |fun| fun.captured);
            x[arity..].iter_mut().zip(captured).for_each(|(register, value)| *register = *value);
        }
        Some(function)
    }

    fn call_callable(&mut self, callable: &'static Callable) -> Step {
        if let Some(function) = self.unpack(callable) {
            if self.observes_call(function) && matches!(callable.name, CallableName::Export(_)) {
                return self.call_observed(function, Some(callable));
            }
            return self.call_function(function);
        }
        let (module, arity) = (callable.module, callable.arity as usize);
        let (handler_function, callee) = match callable.name {
            CallableName::Export(name) => match Bif::find(module, name, arity) {
                Some(bif) => return Ok(Next::Bif(bif)),
                None => (atom!("undefined_function"), name.term()),
            },
            CallableName::Lambda(_) if code::await_purge(module, self.process().pid) => {
                self.execution().next = Next::Callable(callable);
                return Err(Pause::Wait);
            }
            CallableName::Lambda(_) => match (code::versions(module), self.x.get_mut()[arity]) {
                (versions, _) if versions.purging.is_some() || Function::bound_to(callable).is_some() => {
                    return self.yield_before(Next::Callable(callable));
                }
                (versions, fun) if versions.current.is_some() => {
                    let raise = tagged(self.unborrowed(), atom!("badfun"), fun);
                    return self.throw(raise.0, None);
                }
                (_, fun) => (atom!("undefined_lambda"), fun),
            },
        };
        let cx = self.unborrowed();
        let call = [module.term(), callee, cx.list(self.x.get_mut()[..arity].iter().copied())];
        let handler = Callable::export(self.process().error_handler(), handler_function, 3);
        if Function::bound_to(handler).is_none() {
            let entry = cx.tuple(&[call[0], call[1], call[2], Term::NIL]);
            return self.throw(Stop::FailAs { reason: atom!("undef").term(), entry }, None);
        }
        self.x.get_mut()[..3].copy_from_slice(&call);
        Ok(Next::Callable(handler))
    }

    /// The context, for building terms that go straight into registers or an exception.
    #[inline(always)]
    pub(super) fn unborrowed(&self) -> &'static Context {
        // SAFETY: this module stores what it builds in a root before it collects.
        unsafe { &*std::ptr::from_ref(self) }
    }

    #[inline(always)]
    fn call_function(&mut self, function: &'static Function) -> Step {
        if self.observes_call(function) {
            return self.call_observed(function, None);
        }
        // Native code needs one reduction to get past its entry.
        if self.reductions_left() <= 1 {
            return self.yield_before(Next::Function(function));
        }
        self.safepoint(function.arity as usize);
        function.tiering.end_provisional_code(function);
        if function.native.load(Ordering::Relaxed) == native::stubs().interpret_function {
            function.tiering.count_call(function);
        }
        let entry = function.native.load(Ordering::Acquire);
        if entry == native::stubs().interpret_function || self.saves_calls() {
            self.charge(1);
            return self.interpret(function, 0, 0);
        }
        self.reserve_stack(function.tiering.frame_words());
        self.run_native(Some(entry))
    }

    #[inline(always)]
    pub(super) fn reserve_stack(&mut self, words: usize) {
        // A collection is where `max_heap_size` is checked, and a runaway recursion may never need one.
        if self.stack.reserve(words) && self.stack.capacity() > 4096 {
            self.heap.request_collection();
        }
    }

    /// Calls `entry`, or with none returns to the native frame on top.
    #[inline(always)]
    fn run_native(&mut self, entry: Option<usize>) -> Step {
        // SAFETY: the registers and the stack are as that code expects, and what it says it was
        // calling is of the type that it says.
        unsafe {
            match (native::stubs().enter)(self, entry.unwrap_or(0)) {
                Left::Returning => Ok(Next::Return),
                Left::CallingCallable => Ok(Next::Callable(&*(self.callee as *const Callable))),
                Left::CallingFunction => Ok(Next::Function(&*(self.callee as *const Function))),
                Left::BifStopped => self.bif_stopped(&*(self.callee as *const Bif)),
                Left::AtExit => Ok(self.exit_native()),
            }
        }
    }

    #[inline(always)]
    fn call_bif(&mut self, bif: &'static Bif) -> Step {
        if self.reductions_left() <= 0 {
            return self.yield_before(Next::Bif(bif));
        }
        self.safepoint(bif.arity);
        self.charge(1);
        // SAFETY: the arguments are in the X registers.
        let Some(result) = (bif.entry)(self.unborrowed(), unsafe { Arguments::new(self.registers()) }) else {
            return self.bif_stopped(bif);
        };
        self.x.get_mut()[0] = result;
        self.execution().origin = None;
        self.safepoint(1);
        Ok(Next::Return)
    }

    /// Carries out the `Raise` of a BIF whose arguments are still in the X registers.
    #[inline(always)]
    fn bif_stopped(&mut self, bif: &'static Bif) -> Step {
        if !matches!(self.raise.get_mut(), Stop::AwaitMessage) {
            return self.carry_out(bif);
        }
        self.raise.set(crate::Raise::BADARG.0);
        self.x.get_mut()[0] = Term::bool(false);
        self.execution().next = Next::Return;
        self.before_waiting();
        Err(Pause::Wait)
    }

    fn carry_out(&mut self, bif: &'static Bif) -> Step {
        let (stop, cx) = (self.take_raise().0, self.unborrowed());
        let needs_call = matches!(stop, Stop::Fail { .. } | Stop::Transfer { target: Target::Bif(_), .. });
        let mut call = self.execution().origin.take();
        if needs_call && !bif.is_internal() {
            call = Some((bif, cx.list(self.x.get_mut()[..bif.arity].iter().copied())));
        }
        let Stop::Transfer { target, schedule } = stop else { return self.throw(stop, call) };

        let arguments = self.transferred.get_mut();
        self.x.get_mut().iter_mut().zip(arguments).for_each(|(register, argument)| *register = *argument);
        let next = match target {
            Target::Callable(callable) => Next::Callable(callable),
            Target::Function(function) => Next::Function(function),
            Target::Bif(bif) => Next::Bif(bif),
        };
        let execution = self.execution();
        execution.origin = call.filter(|_| needs_call);
        if schedule == Schedule::Continue {
            return Ok(next);
        }
        execution.next = next;
        match schedule {
            Schedule::Hibernate => {
                execution.origin = None;
                self.stack = Stack::new();
                self.collect(Collection::Shrink);
            }
            Schedule::Wait => self.before_waiting(),
            _ => return Err(Pause::Yield),
        }
        Err(Pause::Wait)
    }
}
