//! Deciding when a function is compiled, and putting the result to use.

use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};
use std::thread::Thread;

use parking_lot::Mutex;
use purlin_term::Callable;
use purlin_term::callable::CallableName;

use super::Artifact;
use crate::code::{self, Function, Module};
use crate::{Context, scheduler};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JitMode {
    /// Compile hot functions, off the schedulers.
    Auto,
    /// Compile each function before its first call.
    Eager,
    /// Compile early, and discard code at random.
    Stress,
}

/// Why native code gave control back.
#[repr(u32)]
pub enum Left {
    /// To an interpreted frame or a barrier, whose return address is on top.
    Returning,
    CallingCallable,
    CallingFunction,
    BifStopped,
    /// The return address on top is that of an exit's site.
    AtExit,
}

/// The code through which the runtime and native code reach each other.
pub struct Stubs {
    /// Switches to the process's stack, and calls the entry or, given 0, returns to the top frame.
    pub enter: unsafe extern "C" fn(*mut Context, usize) -> Left,
    /// The return address of every interpreted frame.
    pub return_to_interpreter: usize,
    pub barrier: usize,
    /// The entries of functions and callables that have no native code.
    pub interpret_function: usize,
    pub interpret_callable: usize,
}

#[derive(Clone, Copy)]
pub struct Effort {
    /// How many times the function has been compiled before.
    pub generation: u32,
    /// Whether the code may leave on a wrong guess.
    pub speculate: bool,
    /// A branch that has not been taken in this many runs is left out.
    pub trust: u32,
}

pub struct Backend {
    pub stubs: Stubs,
    /// The addresses that `Symbol::Stub` numbers.
    pub stub_addresses: Vec<usize>,
    /// The function's module is held during the call. `None` leaves the function interpreted.
    pub compile: fn(&'static Function, Effort) -> Option<Artifact>,
}

/// Compiling a function takes about as long as interpreting it a few thousand times.
const CALLS_BEFORE_COMPILING: u32 = 1000;
const WRONG_GUESSES_BEFORE_RECOMPILING: u32 = 16;
/// After this many tries a function is compiled with no guesses, which ends the recompiling.
const SPECULATIVE_GENERATIONS: u32 = 8;
const PRUNING_GENERATIONS: u32 = 3;

struct Installed {
    mode: JitMode,
    stub_addresses: Vec<usize>,
    compile: fn(&'static Function, Effort) -> Option<Artifact>,
    /// Names the code for Linux `perf`.
    perf_map: Option<Mutex<std::fs::File>>,
}

extern "C" fn no_native_code(_: *mut Context, _: usize) -> Left {
    unreachable!("without a back end, no entry or return address is native")
}

/// Without a back end, these only have to differ from each other.
static mut STUBS: Stubs = Stubs {
    enter: no_native_code,
    return_to_interpreter: 1,
    barrier: 2,
    interpret_function: 3,
    interpret_callable: 4,
};
static INSTALLED: OnceLock<Installed> = OnceLock::new();
static THRESHOLD: AtomicU32 = AtomicU32::new(u32::MAX);

/// Turns native code on. With `perf_map`, its names are written where Linux `perf` looks for them.
///
/// # Safety
/// The back end follows the conventions of this module, and no module has been prepared, nor any
/// callable made, nor any scheduler started.
pub unsafe fn install(backend: Backend, mode: JitMode, perf_map: bool) {
    let Backend { stubs, stub_addresses, compile } = backend;
    purlin_term::callable::set_default_entry(stubs.interpret_callable);
    // SAFETY: nothing reads the stubs yet.
    unsafe { STUBS = stubs };
    let perf_map = perf_map
        .then(|| std::fs::File::create(format!("/tmp/perf-{}.map", std::process::id())).ok())
        .flatten();
    INSTALLED.get_or_init(|| Installed { mode, stub_addresses, compile, perf_map: perf_map.map(Mutex::new) });
    let threshold = match mode {
        JitMode::Auto => CALLS_BEFORE_COMPILING,
        JitMode::Eager => 0,
        JitMode::Stress => 2,
    };
    THRESHOLD.store(threshold, Relaxed);
}

#[inline(always)]
pub(crate) fn stubs() -> &'static Stubs {
    let stubs = &raw const STUBS;
    // SAFETY: they are written only by `install`, before anything reads them.
    unsafe { &*stubs }
}

#[inline(always)]
pub(crate) fn is_enabled() -> bool {
    THRESHOLD.load(Relaxed) != u32::MAX
}

/// One function's way through the tiers. The counters race, and need not be exact.
#[derive(Default)]
pub(crate) struct Tiering {
    calls: AtomicU32,
    wrong_guesses: AtomicU32,
    generation: AtomicU32,
    frame_words: AtomicU32,
    fun_entry: AtomicUsize,
    /// Set while a compilation is pending, and for good once one has failed.
    is_claimed: AtomicBool,
}

impl Tiering {
    /// The native entry that `callable` should have, if it leads to `function`.
    pub fn entry_for(&self, function: &Function, callable: &Callable) -> Option<usize> {
        let entry = Some(function.native.load(Ordering::Acquire))
            .filter(|&entry| entry != stubs().interpret_function)?;
        match callable.name {
            CallableName::Export(_) => Some(entry),
            CallableName::Lambda(lambda) => {
                (function.captured == Some(lambda.captured)).then(|| self.fun_entry.load(Relaxed))
            }
        }
    }

    pub fn calls(&self) -> u32 {
        self.calls.load(Relaxed)
    }

    /// The most stack that any of its native code takes.
    #[inline(always)]
    pub fn frame_words(&self) -> usize {
        self.frame_words.load(Relaxed) as usize
    }

    /// Whether the next call that is counted asks for a compilation.
    #[inline(always)]
    pub fn is_due(&self) -> bool {
        self.calls.load(Relaxed) >= THRESHOLD.load(Relaxed) && !self.is_claimed.load(Relaxed)
    }

    #[inline(always)]
    pub fn count_call(&self, function: &'static Function) {
        if !is_enabled() {
            return;
        }
        if self.is_due() {
            self.request(function);
        }
        self.calls.store(self.calls.load(Relaxed).saturating_add(1), Relaxed);
    }

    pub fn count_wrong_guess(&self, function: &'static Function, generation: u32) {
        if generation + 1 == self.generation.load(Relaxed)
            && generation < SPECULATIVE_GENERATIONS
            && self.wrong_guesses.fetch_add(1, Relaxed) >= WRONG_GUESSES_BEFORE_RECOMPILING << generation
        {
            self.request(function);
        }
    }

    /// Under stress, now and then sends a function that has yielded back to the interpreter.
    pub fn disturb(&self, function: &'static Function) {
        if INSTALLED.get().is_some_and(|installed| installed.mode == JitMode::Stress)
            && self.generation.load(Relaxed) < 2 * SPECULATIVE_GENERATIONS
            && purlin_term::identifier::next_reference_id().is_multiple_of(3)
        {
            self.calls.store(0, Relaxed);
            function.native.store(stubs().interpret_function, Ordering::Release);
            code::rebind(function);
        }
    }

    #[cold]
    fn request(&self, function: &'static Function) {
        if self.is_claimed.swap(true, Ordering::Acquire) {
            return;
        }
        match INSTALLED.get().map(|installed| installed.mode) {
            Some(JitMode::Auto) => enqueue(function),
            _ => compile(function),
        }
    }
}

/// The functions that wait for the compiler's thread, each with what keeps it in memory.
static WAITING: Mutex<Vec<(&'static Function, Arc<Module>)>> = Mutex::new(Vec::new());

fn enqueue(function: &'static Function) {
    static COMPILER: LazyLock<Thread> =
        LazyLock::new(|| scheduler::spawn_thread("compiler", compile_waiting));
    WAITING.lock().push((function, function.hold()));
    COMPILER.unpark();
}

/// Takes first whichever has cost the most in the interpreter so far.
fn compile_waiting() {
    const CALLS_PER_EXIT: u64 = 8;
    let urgency = |tiering: &Tiering| {
        u64::from(tiering.calls()) + CALLS_PER_EXIT * u64::from(tiering.wrong_guesses.load(Relaxed))
    };
    loop {
        let mut waiting = WAITING.lock();
        let most_urgent = (0..waiting.len()).max_by_key(|&index| urgency(&waiting[index].0.tiering));
        let next = most_urgent.map(|index| waiting.swap_remove(index));
        drop(waiting);
        next.map_or_else(std::thread::park, |(function, _held)| compile(function));
    }
}

fn compile(function: &'static Function) {
    let (Some(installed), tiering) = (INSTALLED.get(), &function.tiering) else { return };
    let generation = tiering.generation.load(Relaxed);
    let trust = match installed.mode {
        _ if generation >= PRUNING_GENERATIONS => u32::MAX,
        JitMode::Stress => 1,
        _ => 64,
    };
    let effort = Effort { generation, speculate: generation < SPECULATIVE_GENERATIONS, trust };
    let Some(artifact) = (installed.compile)(function, effort) else { return };
    let bytes = artifact.bytes.len() - artifact.fun_entry;
    let Some(code) = artifact.link(&installed.stub_addresses) else { return };
    if let Some(perf_map) = &installed.perf_map {
        _ = writeln!(perf_map.lock(), "{:x} {bytes:x} {function}", code.fun_entry);
    }
    let mut kept = function.module().native.lock();
    let Some(all) = kept.as_mut() else { return };
    tiering.frame_words.fetch_max(code.frame_words as u32, Relaxed);
    tiering.fun_entry.store(code.fun_entry, Relaxed);
    tiering.generation.store(generation + 1, Relaxed);
    tiering.wrong_guesses.store(0, Relaxed);
    function.native.store(code.entry, Ordering::Release);
    all.push(code);
    drop(kept);
    code::rebind(function);
    tiering.is_claimed.store(false, Ordering::Release);
}
