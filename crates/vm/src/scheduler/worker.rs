//! The loop of a scheduler thread.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use purlin_term::OwnedTerm;

use super::activity::{self, Activity, ThreadKind};
use super::{Local, Shared, all, balance, batch, events, make_runnable, online};
use crate::Context;
use crate::execution::{Pause, sampling};
use crate::observer::{self, Event, kinds};
use crate::process::{self, Process, table};

/// How many time slices pass between looks at the other schedulers' queues.
const BALANCE_INTERVAL: u64 = 256;
/// How many short turns pass between polls for the events of sockets.
const POLL_INTERVAL: u32 = 256;

pub(super) fn run(index: usize) {
    let me = &all()[index];
    balance::become_scheduler(me);
    activity::open_account(ThreadKind::Scheduler, index, Activity::Emulator);
    batch::allow();
    me.epoch.resume();
    let (mut cx, mut work_since_poll) = (Context::new(Local { index }), 0);
    sampling::enlist(&cx);
    loop {
        if me.counters.context_switches.load(Relaxed).is_multiple_of(BALANCE_INTERVAL) {
            me.even_out();
        }
        work_since_poll += if cx.reductions_left() > 1 { 1 } else { POLL_INTERVAL / 4 };
        if work_since_poll >= POLL_INTERVAL {
            work_since_poll = 0;
            events::poll();
        }
        // After a whole time slice, more like it are likely, and the wait would be long.
        batch::flush_when_due(|| {
            cx.reductions_left() > 1 && index < online() && (!me.next.is_empty() || me.queue.len() > 0)
        });
        let next = if index < online() { me.next_process() } else { None };
        if batch::is_pending() && next.is_none() {
            // Another scheduler took the processes that the work was waiting for.
            batch::flush_when_due(|| false);
            continue;
        }
        take_turn(me, &mut cx, next.unwrap_or_else(|| me.wait_for_process(index)));
    }
}

/// Runs the process for one time slice.
#[inline]
pub(super) fn take_turn(me: &Shared, cx: &mut Context, process: Box<Process>) {
    add(&me.counters.context_switches, 1);
    cx.enter(process);
    let mut exit_reason = None;
    run_time_slice(me, cx, &mut exit_reason);
    match &exit_reason {
        Some(reason) => process::finish(cx, reason),
        None => set_aside(cx),
    }
    // Passing an epoch drops garbage, which may leave more chores.
    loop {
        if me.chores.are_due() {
            me.chores.do_all();
        }
        me.epoch.pass();
        if !me.chores.are_due() {
            return;
        }
    }
}

/// Adds to a counter that no other thread writes.
#[inline]
fn add(counter: &AtomicU64, amount: u64) {
    counter.store(counter.load(Relaxed) + amount, Relaxed);
}

/// Leaves the exit reason in `reason` if the process has ended. Returning it would cost every turn a copy.
#[inline(always)]
fn run_time_slice(me: &Shared, cx: &mut Context, reason: &mut Option<OwnedTerm>) {
    cx.handle_signals();
    if cx.process().has_work_at_rest() {
        *reason = cx.serve_requests();
        if reason.is_some() {
            return;
        }
        // A request ends the time slice, and a stream of them must not starve the process.
        cx.renew_time_slice();
    }
    if cx.process().held_back_by.take().is_some() || !cx.process().can_run() {
        return;
    }
    if observer::active().is_some() {
        cx.leave_withdrawn_code();
        cx.observe(kinds::SCHEDULING, || Event::In);
    }
    let before = cx.reductions_used();
    match cx.run() {
        Pause::Yield => {}
        Pause::Wait => cx.process().waiting.set(true),
        Pause::Exit { reason: term } => *reason = Some(OwnedTerm::new(term)),
        Pause::Uncaught { class, reason: term, trace } => {
            let (term, trace) = (OwnedTerm::new(term), OwnedTerm::new(trace));
            *reason = Some(process::uncaught_reason(cx, class, term, &trace));
        }
    }
    add(&me.counters.reductions, cx.reductions_used().saturating_sub(before));
    if reason.is_none() {
        cx.observe(kinds::SCHEDULING, || Event::Out);
    } else if cx.reductions_left() < 0 {
        // Had its last, long call been preempted, the process would have seen these.
        cx.handle_signals();
    }
    // An exit signal that was handled during the time slice came first.
    if cx.process().is_doomed() {
        *reason = cx.serve_requests();
    }
}

#[inline]
fn set_aside(cx: &mut Context) {
    let process = cx.leave();
    let has_work = process.can_run() || process.has_work_at_rest();
    if let Some(process) = if has_work { Some(process) } else { table::park(process) } {
        make_runnable(process);
    }
}
