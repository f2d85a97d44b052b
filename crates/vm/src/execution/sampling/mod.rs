//! Samples of what the schedulers are running, for `purlin profile`.
//!
//! A timer on each scheduler's processor time raises a signal. In native code, and in a BIF that native code
//! has called, the stack is in order, so the handler notes its frames. They are reported when the time slice
//! ends, which is before any code can be freed. The interpreter and the collector may be changing the stack,
//! so there the handler only leaves a *tick*, which they report at their next call, return or end.

mod handler;
mod timer;
mod unwind;

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use arrayvec::ArrayVec;
use parking_lot::RwLock;
use purlin_term::Pid;

use super::Context;
use super::stack::{FrameKind, Frames};
use crate::code::Function;
use crate::code::bytecode::Position;
use crate::native::{self, Layout};
use crate::{Bif, scheduler};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tier {
    Interpreted,
    Quick,
    Optimized,
    Inlined,
}

/// The function may be used only while the sample is being reported.
#[derive(Clone, Copy)]
pub struct Activation {
    pub function: &'static Function,
    pub position: Position,
    pub tier: Tier,
}

/// What ran on top of the Erlang functions.
#[derive(Clone, Copy)]
pub enum Work {
    Erlang,
    Bif(&'static Bif),
    Collection,
    /// Scheduling, signals, exceptions and changes of tier.
    Runtime,
}

pub struct Sample {
    pub nanoseconds: u64,
    pub pid: Option<Pid>,
    pub work: Work,
    /// The innermost first. A recursion shows once.
    pub stack: ArrayVec<Activation, 128>,
    /// Whether the outermost frames are missing.
    pub is_cut: bool,
}

/// A deep recursion is not walked to its end.
const MOST_FRAMES: usize = 1024;

static REPORT: RwLock<Option<fn(&Sample)>> = RwLock::new(None);

thread_local! {
    /// The context of a thread that runs processes, which lives as long as the thread.
    static CONTEXT: Cell<*const Context> = const { Cell::new(std::ptr::null()) };
    /// The nanoseconds of the tick that is waiting for a stack, or 0.
    static TICK: AtomicU64 = const { AtomicU64::new(0) };
}

/// Has the schedulers call `report` with their samples. False if they are being sampled already.
pub fn start(report: fn(&Sample)) -> bool {
    let mut current = REPORT.write();
    if current.is_some() {
        return false;
    }
    *current = Some(report);
    drop(current);
    unwind::prepare();
    scheduler::on_each_thread(follow);
    true
}

pub fn stop() {
    REPORT.write().take();
    scheduler::on_each_thread(follow);
}

/// A thread that runs processes calls this once.
pub(crate) fn enlist(cx: &Context) {
    CONTEXT.set(cx);
    follow();
}

/// Starts or stops this thread's timer.
fn follow() {
    timer::set(REPORT.read().is_some());
}

fn report(sample: &Sample) {
    let current = *REPORT.read();
    current.inspect(|report| report(sample));
}

/// Reports what this thread has noted. Call it between time slices.
pub(crate) fn flush() {
    handler::drain(report);
    if let Some(sample) = handler::take_tick(None) {
        report(&sample);
    }
}

#[inline(always)]
pub(super) fn has_tick() -> bool {
    TICK.with(|tick| tick.load(Relaxed) != 0)
}

impl Context {
    /// Gives the waiting tick its stack. The top frame is suspended, or else is `running` with that many slots.
    #[cold]
    pub(super) fn report_tick(&self, running: Option<(&'static Function, Position, usize)>) {
        let Some(mut sample) = handler::take_tick(Some(self.process().pid)) else { return };
        if let Some((function, position, _)) = running {
            sample.push(function, position.saturating_sub(1), Tier::Interpreted);
        }
        let start = self.stack.pointer().wrapping_add(running.map_or(0, |running| running.2));
        // SAFETY: suspended frames follow those slots.
        sample.push_frames(unsafe { self.stack.frames_from(start.cast()) });
        report(&sample);
    }
}

impl Sample {
    fn new(nanoseconds: u64, pid: Option<Pid>, work: Work) -> Sample {
        Sample { nanoseconds, pid, work, stack: ArrayVec::new(), is_cut: false }
    }

    fn push(&mut self, function: &'static Function, position: Position, tier: Tier) {
        let repeats = self.stack.last().is_some_and(|inner| std::ptr::eq(inner.function, function));
        if !repeats && !function.is_hidden() {
            self.is_cut |= self.stack.try_push(Activation { function, position, tier }).is_err();
        }
    }

    fn push_native(&mut self, layout: &Layout, function: &'static Function, position: Position) {
        let tier = match layout.source.places.first() {
            Some(root) if !std::ptr::eq(root.function, function) => Tier::Inlined,
            _ if layout.is_optimized => Tier::Optimized,
            _ => Tier::Quick,
        };
        self.push(function, position, tier);
    }

    fn push_frames(&mut self, mut frames: Frames<'_>) {
        for frame in frames.by_ref().take(MOST_FRAMES) {
            let is_native = matches!(frame.kind, FrameKind::Native(_));
            // SAFETY: the code is on a stack.
            let layout = is_native.then(|| unsafe { native::layout_at(frame.return_address) }).flatten();
            for (function, position) in frame.activations() {
                match layout {
                    Some(layout) => self.push_native(layout, function, position.saturating_sub(1)),
                    None => self.push(function, position.saturating_sub(1), Tier::Interpreted),
                }
            }
            if self.is_cut {
                return;
            }
        }
        self.is_cut = frames.next().is_some();
    }
}
