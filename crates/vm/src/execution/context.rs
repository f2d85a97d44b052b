//! What a scheduler holds while it runs a process.

use std::cell::{Cell, UnsafeCell};
use std::marker::PhantomPinned;
use std::mem::{self, MaybeUninit};
use std::ops::Deref;

use purlin_term::callable::CallableName;
use purlin_term::{Atom, Callable, Heap, Term};
use smallvec::SmallVec;

use super::collect::Generations;
use super::dispatch::Next;
use super::stack::Stack;
use crate::bif::{Schedule, Stop, Target};
use crate::process::Process;
use crate::{Bif, Raise, scheduler};

/// The reductions that a process gets each time it is scheduled.
pub const TIME_SLICE: i64 = 16_000;
/// The 1024 of BEAM, and those that translation adds.
const X_REGISTERS: usize = 1024 + 8;
const FLOAT_REGISTERS: usize = 1024;
pub(crate) const MAX_HELPER_ARGUMENTS: usize = 1 << 18;
const EXPORT_CACHE: usize = 256;

/// The stack, heaps and saved registers of a process. Dropping it frees them.
pub struct Execution {
    /// This and the stack are in the context while the process is entered.
    heap: Heap,
    stack: Stack,
    saved_registers: SmallVec<[Term<'static>; 2]>,
    pub(super) generations: Generations,
    pub(super) next: Next,
    /// The call that a continuation belongs to: its BIF and the list of its arguments.
    pub(super) origin: Option<(&'static Bif, Term<'static>)>,
    reductions: u64,
    /// The round of watching that its native frames belong to.
    pub(super) watch_round: u32,
}

impl Execution {
    /// A process waits in this state only for the end of a purge.
    pub fn is_calling_fun(&self) -> bool {
        matches!(self.next, Next::Callable(callable) if matches!(callable.name, CallableName::Lambda(_)))
    }

    /// Only while the process has not been entered.
    #[inline]
    pub(crate) fn heap_at_rest(&self) -> &Heap {
        &self.heap
    }

    /// A process that will call `callable` with copies of `arguments`.
    pub fn new(callable: &'static Callable, arguments: &[Term<'_>]) -> Execution {
        const SPARE_WORDS: usize = 16;
        let words =
            arguments.iter().map(|&argument| purlin_term::memory::copied_size(argument)).sum::<usize>();
        let heap = Heap::with_capacity(words + SPARE_WORDS);
        // SAFETY: the saved registers are roots of this heap.
        let saved_registers =
            arguments.iter().map(|&argument| unsafe { heap.copy(argument).extend() }).collect();
        let (generations, next) = (Generations::default(), Next::Callable(callable));
        Execution {
            heap,
            stack: Stack::new(),
            saved_registers,
            generations,
            next,
            origin: None,
            reductions: 0,
            watch_round: 0,
        }
    }

    /// Sets `min_heap_size`.
    pub fn set_min_heap_words(&self, words: usize) {
        self.generations.min_nursery_words.set(words.min(1 << 24) as u32);
    }
}

/// The registers of one scheduler, with the process that it has entered. It dereferences to that
/// process's heap.
#[repr(C)]
pub struct Context {
    pub(super) heap: Heap,
    pub(super) reductions: Cell<i64>,
    pub(super) stack: Stack,
    /// The scheduler's own stack pointer, while native code runs.
    host_stack: usize,
    /// What native code was calling when it left.
    pub(super) callee: usize,
    /// The general registers and then the float registers of the processor, at an exit.
    pub(super) machine_registers: [u64; 32],
    /// What `reductions` started from.
    granted: Cell<i64>,
    pub(super) process: Option<Box<Process>>,
    pub(super) raise: Cell<Stop<'static>>,
    /// The arguments of a pending `Stop::Transfer`.
    pub(super) transferred: Cell<Vec<Term<'static>>>,
    pub scheduler: scheduler::Local,
    exports: [Cell<Option<&'static Callable>>; EXPORT_CACHE],
    pub(super) x: UnsafeCell<[Term<'static>; X_REGISTERS]>,
    pub(super) floats: [f64; FLOAT_REGISTERS],
    pub(super) helper_arguments: UnsafeCell<MaybeUninit<[Term<'static>; MAX_HELPER_ARGUMENTS + 1]>>,
    /// The interpreter and native code keep pointers to the registers across exclusive borrows.
    _aliased: PhantomPinned,
}

/// Where native code finds the parts of a context.
pub mod offsets {
    use std::mem::offset_of;

    use super::{Context, Heap, Stack};

    pub const HEAP_TOP: i32 = (offset_of!(Context, heap) + Heap::TOP_OFFSET) as i32;
    pub const HEAP_LIMIT: i32 = (offset_of!(Context, heap) + Heap::LIMIT_OFFSET) as i32;
    pub const NURSERY_START: i32 = (offset_of!(Context, heap) + Heap::NURSERY_RANGE_OFFSET) as i32;
    pub const NURSERY_BYTES: i32 = NURSERY_START + 8;
    pub const REDUCTIONS: i32 = offset_of!(Context, reductions) as i32;
    pub const STACK_POINTER: i32 = (offset_of!(Context, stack) + Stack::POINTER_OFFSET) as i32;
    pub const STACK_LIMIT: i32 = (offset_of!(Context, stack) + Stack::LIMIT_OFFSET) as i32;
    pub const HOST_STACK: i32 = offset_of!(Context, host_stack) as i32;
    pub const CALLEE: i32 = offset_of!(Context, callee) as i32;
    pub const MACHINE_REGISTERS: i32 = offset_of!(Context, machine_registers) as i32;
    pub const X: i32 = offset_of!(Context, x) as i32;
    pub const HELPER_ARGUMENTS: i32 = offset_of!(Context, helper_arguments) as i32;
}

impl Deref for Context {
    type Target = Heap;

    #[inline(always)]
    fn deref(&self) -> &Heap {
        &self.heap
    }
}

impl Context {
    pub fn new(scheduler: scheduler::Local) -> Box<Context> {
        let mut context = Box::<Context>::new_uninit();
        let fields = context.as_mut_ptr();
        // SAFETY: every field that needs a value gets one. It is built in place so that the pages of
        // the helper arguments stay untouched.
        unsafe {
            (&raw mut (*fields).heap).write(Heap::new());
            (&raw mut (*fields).reductions).write(Cell::new(0));
            (&raw mut (*fields).stack).write(Stack::default());
            (&raw mut (*fields).host_stack).write(0);
            (&raw mut (*fields).callee).write(0);
            (&raw mut (*fields).machine_registers).write([0; 32]);
            (&raw mut (*fields).granted).write(Cell::new(0));
            (&raw mut (*fields).process).write(None);
            (&raw mut (*fields).raise).write(Cell::new(Raise::BADARG.0));
            (&raw mut (*fields).transferred).write(Cell::default());
            (&raw mut (*fields).scheduler).write(scheduler);
            (&raw mut (*fields).exports).write([const { Cell::new(None) }; EXPORT_CACHE]);
            (&raw mut (*fields).x).write(UnsafeCell::new([Term::NIL; X_REGISTERS]));
            (&raw mut (*fields).floats).write([0.0; FLOAT_REGISTERS]);
            context.assume_init()
        }
    }

    /// Takes over a process, and gives it a full time slice.
    #[inline]
    pub fn enter(&mut self, mut process: Box<Process>) {
        let execution = &mut process.execution;
        mem::swap(&mut self.heap, &mut execution.heap);
        mem::swap(&mut self.stack, &mut execution.stack);
        self.x
            .get_mut()
            .iter_mut()
            .zip(&execution.saved_registers)
            .for_each(|(register, saved)| *register = *saved);
        self.process = Some(process);
        self.granted.set(TIME_SLICE);
        self.reductions.set(TIME_SLICE);
    }

    #[inline]
    pub fn leave(&mut self) -> Box<Process> {
        let reductions = self.reductions_used();
        let mut process = self.process.take().expect("a process has been entered");
        let execution = &mut process.execution;
        mem::swap(&mut self.heap, &mut execution.heap);
        mem::swap(&mut self.stack, &mut execution.stack);
        execution.saved_registers.clear();
        self.x.get_mut()[..execution.next.live_registers()]
            .iter()
            .for_each(|&live| execution.saved_registers.push(live));
        execution.reductions = reductions;
        process
    }

    /// Gives the process another time slice, as leaving and entering it would.
    pub fn renew_time_slice(&mut self) {
        self.execution().reductions = self.reductions_used();
        self.granted.set(TIME_SLICE);
        self.reductions.set(TIME_SLICE);
    }

    #[inline(always)]
    pub fn process(&self) -> &Process {
        self.process.as_deref().expect("a process has been entered")
    }

    #[inline(always)]
    pub(super) fn execution(&mut self) -> &mut Execution {
        &mut self.process.as_deref_mut().expect("a process has been entered").execution
    }

    /// Counts work against the time slice. One reduction is about one function call.
    #[inline(always)]
    pub fn charge(&self, reductions: usize) {
        self.reductions.set(self.reductions.get() - reductions.min(1 << 40) as i64);
    }

    /// What is left of the time slice. At 0 or below, the process yields at its next call.
    #[inline(always)]
    pub fn reductions_left(&self) -> i64 {
        self.reductions.get()
    }

    /// Ends the time slice, without counting what was left as used.
    pub fn end_time_slice(&self) {
        self.granted.set(self.granted.get() - self.reductions.replace(0));
    }

    /// All the reductions that the process has used.
    #[inline]
    pub fn reductions_used(&self) -> u64 {
        self.process().execution.reductions.wrapping_add_signed(self.granted.get() - self.reductions.get())
    }

    /// `Callable::export`, without its lock for the exports that this scheduler calls most.
    #[inline]
    pub fn export(&self, module: Atom, function: Atom, arity: u32) -> &'static Callable {
        let key = (module.term().word() >> 8) * 31 + (function.term().word() >> 8) * 5 + u64::from(arity);
        let cached = &self.exports[key as usize % EXPORT_CACHE];
        let fits = |known: &&Callable| {
            known.module == module && known.arity == arity && known.name == CallableName::Export(function)
        };
        cached.get().filter(fits).unwrap_or_else(|| {
            let callable = Callable::export(module, function, arity);
            cached.set(Some(callable));
            callable
        })
    }

    pub(crate) fn transfer<'a>(
        &'a self,
        target: Target,
        arguments: &[Term<'a>],
        schedule: Schedule,
    ) -> Raise<'a> {
        let mut transferred = self.transferred.take();
        transferred.clear();
        // SAFETY: they move to the X registers as soon as the BIF returns, before any collection.
        transferred.extend(arguments.iter().map(|argument| unsafe { argument.extend() }));
        self.transferred.set(transferred);
        Raise(Stop::Transfer { target, schedule })
    }

    #[inline]
    pub(crate) fn put_raise<'a>(&'a self, raise: Raise<'a>) {
        // SAFETY: it is taken as soon as the BIF returns, before any collection, or never.
        self.raise.set(unsafe { mem::transmute::<Stop<'a>, Stop<'static>>(raise.0) });
    }

    #[inline]
    pub(crate) fn take_raise(&self) -> Raise<'static> {
        Raise(self.raise.replace(Raise::BADARG.0))
    }
}
