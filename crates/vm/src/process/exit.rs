//! The end of a process.

use std::sync::OnceLock;

use parking_lot::RwLock;
use purlin_term::{OwnedTerm, Term, atom};

use super::relations::Watched;
use super::{ExitKind, Signal, registry, report};
use crate::observer::{self, Event, kinds};
use crate::{Class, Context, scheduler, timer};

type ExitHook = fn(&Context, Term<'_>);

static WIND_DOWN: OnceLock<fn(&Context) -> bool> = OnceLock::new();
static HOOKS: RwLock<Vec<ExitHook>> = RwLock::new(Vec::new());

/// Adds what is called, with the reason, on each exiting process that was given to
/// [`table::watch_exit`](super::table::watch_exit). Nobody has been told of the exit by then.
pub fn add_exit_hook(hook: ExitHook) {
    HOOKS.write().push(hook);
}

/// Sets what such a process does before the hooks, in as many turns as that takes. It says whether it is done.
pub fn set_wind_down(step: fn(&Context) -> bool) {
    WIND_DOWN.get_or_init(|| step);
}

/// The exit reason for an exception that had no handler. An error is also reported.
pub(crate) fn uncaught_reason(cx: &Context, class: Class, reason: OwnedTerm, trace: &OwnedTerm) -> OwnedTerm {
    let reason = match class {
        Class::Exit => return reason,
        Class::Error => reason.move_to(cx),
        Class::Throw => cx.make((atom!("nocatch"), reason.move_to(cx))),
    };
    let reason = OwnedTerm::new(cx.make((reason, trace.copy_to(cx))));
    report::uncaught_error(cx.process(), reason.get());
    reason
}

/// Ends the process that `cx` has entered, tells those concerned, and frees it. If it has much to give up,
/// it is only queued for another turn.
pub(crate) fn finish(cx: &mut Context, reason: &OwnedTerm) {
    let pid = cx.process().pid;
    if cx.process().is_system {
        scheduler::crash(&format!("System process {} terminated: {}", pid.term(), reason.get()));
    }
    let attachments = cx.process().slot.begin_exit();
    if attachments.was_exiting {
        cx.observe(kinds::RELATIONS, || Event::WindingDown { is_in: true });
    }
    if attachments.is_watched && WIND_DOWN.get().is_some_and(|step| !step(cx)) {
        cx.doom(reason.clone());
        cx.observe(kinds::RELATIONS, || Event::WindingDown { is_in: false });
        return scheduler::make_runnable(cx.leave());
    }
    let mut departure = if cx.is_observed(kinds::RELATIONS) {
        observer::active().and_then(|it| it.exit(cx, reason.get()))
    } else {
        None
    };
    if attachments.is_watched {
        HOOKS.read_recursive().iter().for_each(|hook| hook(cx, reason.get()));
    }
    // Whoever sees that the name is free may count on its tables being gone.
    if attachments.is_named {
        registry::unregister_address(pid.into());
    }
    if attachments.has_timers {
        timer::cancel_all(pid);
    }
    // Links and monitors that arrived in time get the true reason.
    for signal in cx.process().slot.vacate(pid) {
        cx.handle_signal(signal);
    }
    if let Some(relations) = cx.process().relations.take() {
        for (&id, monitor) in &relations.monitors {
            if let Watched::Local { target, .. } = monitor.watched {
                target.signal(pid, Signal::Demonitor { id });
            }
        }
        let exit = || Signal::Exit { from: pid.into(), kind: ExitKind::Link, reason: reason.clone() };
        // Ports close at once, and whoever hears of the exit may count on that.
        for port in relations.linked().filter(|other| other.as_port().is_some()) {
            port.signal(pid, exit());
        }
        for other in relations.linked().filter(|other| other.as_pid().is_some()) {
            let token =
                departure.as_mut().and_then(|departure| departure.stamp(cx, other.term(), reason.get()));
            other.signal(pid, exit().carrying(token));
        }
        for (&id, watcher) in &relations.watchers {
            watcher.signal(pid, Signal::Down { id, reason: reason.clone() });
        }
        if let Some(remote) = relations.remote {
            remote.owner_exited(cx, reason, &mut departure);
        }
    }
    if let Some(departure) = departure {
        departure.end(cx);
    }
    if let Some(mut pending) = cx.leave().pending.take() {
        let tasks = std::iter::from_fn(|| pending.tasks.pop());
        pending.requests.into_iter().chain(tasks).for_each(|request| request(None));
    }
}
