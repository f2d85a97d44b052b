//! Deciding when a function is compiled, and putting the result to use.

use std::io::Write;
use std::mem::offset_of;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, AtomicUsize, Ordering, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::Mutex;
use purlin_term::Callable;
use purlin_term::callable::CallableName;

use super::backend::{Installed, installed};
use super::{Artifact, Effort, JitMode, Restored, archive, compiler_thread, is_kept_quick, stubs};
use crate::code::{self, Function, watch};

/// By then its profile has settled.
const CALLS_BEFORE_COMPILING: u32 = 1000;
/// Restoring it takes far less. That is tried again each time the count doubles, since it needs
/// whatever it has inlined to be loaded.
const CALLS_BEFORE_RESTORING: u32 = 32;
const WRONG_GUESSES_BEFORE_RECOMPILING: u32 = 16;
/// After this many tries, branches that have not been taken are compiled too.
const PRUNING_GENERATIONS: u32 = 3;
/// After this many tries a function is compiled with no guesses, which ends the recompiling.
const SPECULATIVE_GENERATIONS: u32 = 8;

/// A draft is provisional code that counts down from here, and so never ends by itself.
const CALLS_OF_A_DRAFT: i64 = 1 << 62;

/// Where in a function provisional code counts down. Below 0, it has the runtime make the call.
pub const PROVISIONAL_CALLS_LEFT: i32 = offset_of!(Function, tiering.provisional_calls_left) as i32;

static THRESHOLD: AtomicU32 = AtomicU32::new(u32::MAX);

#[derive(Clone, Copy)]
pub(super) struct Totals {
    pub compiled: usize,
    pub restored: usize,
    /// The rest are of what was compiled.
    pub microseconds: usize,
    pub native_bytes: usize,
    pub beam_bytes: usize,
}

pub(super) static TOTALS: Mutex<Totals> =
    Mutex::new(Totals { compiled: 0, restored: 0, microseconds: 0, native_bytes: 0, beam_bytes: 0 });

fn compile_counted(installed: &Installed, function: &'static Function, effort: Effort) -> Option<Artifact> {
    let start = Instant::now();
    let artifact = (installed.compile)(function, effort)?;
    let mut totals = TOTALS.lock();
    totals.compiled += 1;
    totals.microseconds += start.elapsed().as_micros() as usize;
    totals.native_bytes += artifact.bytes.len();
    totals.beam_bytes += function.module().file.functions[function.index as usize].code.len();
    Some(artifact)
}

fn full_effort(generation: u32) -> Effort {
    let is_stressed = installed().is_some_and(|installed| installed.settings.mode == JitMode::Stress);
    let trust = match generation {
        PRUNING_GENERATIONS.. => u32::MAX,
        _ if is_stressed => 1,
        _ => 64,
    };
    Effort { generation, speculate: generation < SPECULATIVE_GENERATIONS, trust, ..Effort::QUICK }
}

pub(super) fn start(mode: JitMode) {
    let threshold = match mode {
        JitMode::Auto => CALLS_BEFORE_COMPILING,
        JitMode::Eager => 0,
        JitMode::Stress => 2,
    };
    THRESHOLD.store(threshold, Relaxed);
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
    provisional_calls_left: AtomicI64,
    fun_entry: AtomicUsize,
    /// Set while its code is being changed, and for good once a compilation has failed.
    is_claimed: AtomicBool,
    /// Whether its code is from an earlier run.
    is_restored: AtomicBool,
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

    pub fn latest_effort(&self, function: &Function) -> Effort {
        match is_kept_quick(function.module().name) {
            true => Effort::QUICK,
            false => full_effort(self.generation.load(Relaxed).saturating_sub(1)),
        }
    }

    /// What it has cost in the interpreter so far.
    pub(super) fn urgency(&self) -> u64 {
        const CALLS_PER_EXIT: u64 = 8;
        u64::from(self.calls()) + CALLS_PER_EXIT * u64::from(self.wrong_guesses.load(Relaxed))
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
        let calls = self.calls();
        if self.is_due() {
            self.request(function);
        } else if calls >= CALLS_BEFORE_RESTORING && calls.is_power_of_two() {
            self.restore_if_at_hand(function);
        }
        self.calls.store(self.calls().saturating_add(1), Relaxed);
    }

    pub fn count_wrong_guess(&self, function: &'static Function, generation: u32) {
        let is_enough = generation + 1 == self.generation.load(Relaxed)
            && generation < SPECULATIVE_GENERATIONS
            && function.native.load(Relaxed) != stubs().interpret_function
            && self.wrong_guesses.fetch_add(1, Relaxed) >= WRONG_GUESSES_BEFORE_RECOMPILING << generation;
        if !is_enough {
            return;
        }
        if !self.is_restored.swap(false, Relaxed) {
            return self.request(function);
        }
        // It was made for another program. Adding to that profile would give code that suits neither.
        function.code().instructions.iter().for_each(|instruction| instruction.forget_profile());
        self.generation.store(0, Relaxed);
        self.interpret_again(function);
    }

    #[inline(always)]
    pub fn end_provisional_code(&self, function: &'static Function) {
        if self.provisional_calls_left.load(Relaxed) < 0 {
            self.provisional_calls_left.store(0, Relaxed);
            // Older provisional code may still be calling itself.
            if self.generation.load(Relaxed) == 0 {
                self.interpret_again(function);
            }
        }
    }

    /// A loop has used up a time slice. Under stress, this now and then sends it back to the interpreter.
    pub fn count_yield(&self, function: &'static Function) {
        // The rounds of a loop are not counted one by one.
        const ROUNDS: i64 = 10_000;
        let left = self.provisional_calls_left.load(Relaxed);
        if left > ROUNDS {
            self.provisional_calls_left.store(left - ROUNDS, Relaxed);
        }
        if installed().is_some_and(|installed| installed.settings.mode == JitMode::Stress)
            && self.generation.load(Relaxed) < 2 * SPECULATIVE_GENERATIONS
            && purlin_term::identifier::next_reference_id().is_multiple_of(3)
        {
            self.interpret_again(function);
        }
    }

    #[cold]
    pub fn interpret_again(&self, function: &Function) {
        if function.native.swap(stubs().interpret_function, Ordering::AcqRel) != stubs().interpret_function {
            self.calls.store(0, Relaxed);
            code::rebind(function);
        }
    }

    fn claim(&self) -> bool {
        !self.is_claimed.swap(true, Ordering::Acquire)
    }

    #[cold]
    fn request(&self, function: &'static Function) {
        match installed() {
            _ if function.must_be_interpreted() => self.calls.store(0, Relaxed),
            _ if !self.claim() => (),
            Some(installed) if installed.settings.mode != JitMode::Auto => _ = self.compile(function, false),
            _ => compiler_thread::compile(function),
        }
    }

    #[cold]
    fn restore_if_at_hand(&self, function: &'static Function) {
        if let Some(installed) = installed()
            && archive::is_at_hand(function)
            && self.claim()
            && !self.restore(installed, function, true)
        {
            self.is_claimed.store(false, Ordering::Release);
        }
    }

    fn restore(&self, installed: &Installed, function: &'static Function, may_be_provisional: bool) -> bool {
        let round = watch::round();
        // Stored code does not say which functions it has inlined.
        let stored = (!watch::is_anything_watched()).then(|| archive::take(function));
        let Some(Restored { artifact, calls }) = stored.flatten() else { return false };
        let is_provisional = artifact.effort.is_provisional;
        if is_provisional && !may_be_provisional {
            return false;
        }
        TOTALS.lock().restored += 1;
        self.calls.fetch_add(calls, Relaxed);
        self.is_restored.store(!is_provisional, Relaxed);
        self.adopt(installed, function, artifact, round, CALLS_BEFORE_COMPILING.into());
        true
    }

    /// Does nothing if the function is being compiled already.
    pub(super) fn compile_now(&self, function: &'static Function) {
        let is_interpreted = function.native.load(Relaxed) == stubs().interpret_function;
        let Some(installed) = installed().filter(|_| is_interpreted && self.claim()) else { return };
        let round = watch::round();
        if self.calls() >= CALLS_BEFORE_RESTORING.min(THRESHOLD.load(Relaxed))
            || is_kept_quick(function.module().name)
        {
            self.compile(function, false);
        } else if let Some(artifact) = compile_counted(installed, function, Effort::PROVISIONAL) {
            self.adopt(installed, function, artifact, round, CALLS_BEFORE_COMPILING.into());
        }
    }

    #[inline]
    pub(super) fn calls_of_draft(&self) -> u64 {
        (CALLS_OF_A_DRAFT - self.provisional_calls_left.load(Relaxed)) as u64
    }

    pub(super) fn optimize_draft(&self, function: &'static Function) {
        let is_draft =
            self.generation.load(Relaxed) == 0 && function.native.load(Relaxed) != stubs().interpret_function;
        if is_draft && function.module().native.lock().is_some() && self.claim() {
            self.compile(function, false);
        }
    }

    /// The function has been claimed. Says whether it got a draft.
    pub(super) fn compile(&self, function: &'static Function, is_in_a_hurry: bool) -> bool {
        let Some(installed) = installed() else { return false };
        let (generation, round) = (self.generation.load(Relaxed), watch::round());
        let effort = match generation {
            _ if is_kept_quick(function.module().name) => Effort::QUICK,
            0 if self.restore(installed, function, false) => return false,
            0 if is_in_a_hurry => Effort::PROVISIONAL,
            _ => full_effort(generation),
        };
        if let Some(artifact) = compile_counted(installed, function, Effort { generation, ..effort }) {
            if !watch::is_anything_watched() {
                archive::keep(function, &artifact);
            }
            self.adopt(installed, function, artifact, round, CALLS_OF_A_DRAFT);
        }
        effort.is_provisional
    }

    /// Makes the code the function's, unless it may hide a call that is now watched, and ends the claim.
    /// Provisional code lasts for `calls`.
    fn adopt(
        &self,
        installed: &Installed,
        function: &'static Function,
        artifact: Artifact,
        round: u32,
        calls: i64,
    ) {
        let _changing = watch::CHANGING.lock();
        if round != watch::round() || function.must_be_interpreted() {
            return self.is_claimed.store(false, Ordering::Release);
        }
        let (bytes, effort) = (artifact.bytes.len() - artifact.fun_entry, artifact.effort);
        let Some(code) = artifact.link(&installed.stub_addresses) else { return };
        if let Some(perf_map) = &installed.perf_map {
            _ = writeln!(perf_map.lock(), "{:x} {bytes:x} {function}", code.fun_entry);
        }
        let mut kept = function.module().native.lock();
        let Some(all) = kept.as_mut() else { return };
        self.frame_words.fetch_max(code.frame_words as u32, Relaxed);
        self.fun_entry.store(code.fun_entry, Relaxed);
        self.generation.store(if effort.is_provisional { 0 } else { effort.generation + 1 }, Relaxed);
        self.provisional_calls_left.store(if effort.is_provisional { calls } else { 0 }, Relaxed);
        self.wrong_guesses.store(0, Relaxed);
        function.native.store(code.entry, Ordering::Release);
        all.push(code);
        drop(kept);
        code::rebind(function);
        self.is_claimed.store(false, Ordering::Release);
    }
}
