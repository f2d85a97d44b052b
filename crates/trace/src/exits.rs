//! The events of a traced process's exit.

use std::sync::Arc;

use purlin_term::{Atom, Heap, OwnedTerm, Pid, Term, atom};
use purlin_vm::Context;
use purlin_vm::observer::{self, Departure};
use purlin_vm::process::registry;

use crate::tracee::{self, Tracee};
use crate::tracer::Report;
use crate::{flags, sequential};

struct Exit {
    pid: Pid,
    tracee: Arc<Tracee>,
    wait: Option<Arc<Wait>>,
}

/// An exit that waits for connections. It ends when this is dropped.
struct Wait(Pid, Arc<Tracee>);

pub fn begin(cx: &Context, tracee: Arc<Tracee>, reason: Term<'_>) -> Box<dyn Departure> {
    let pid = cx.process().pid;
    tracee.private.meter.lock().stop(cx);
    tracee.report(cx, flags::PROCS, Report::new(cx, "procs", atom!("exit"), reason));
    if let Some(name) = registry::name_of(pid.into()) {
        tracee.report(cx, flags::PROCS, Report::new(cx, "procs", atom!("unregister"), name.term()));
    }
    tracee::forget(pid.into());
    Box::new(Exit { pid, tracee, wait: None })
}

pub fn report_scheduling(cx: &Context, pid: Pid, tracee: &Tracee, tag: Atom) {
    let report = Report::new(cx, "running_procs", tag, Term::int(0));
    tracee.report(cx, flags::EXITING, Report { tracee: pid.term(), ..report });
}

impl Departure for Exit {
    fn stamp(&mut self, cx: &Context, to: Term<'_>, reason: Term<'_>) -> Option<OwnedTerm> {
        let heap = self.tracee.has_tokens.then(Heap::new)?;
        let message = heap.make((atom!("EXIT"), self.pid, reason));
        sequential::stamp_signal(cx, &self.tracee, to, message)
    }

    fn prolong(&mut self) -> Box<dyn Send> {
        Box::new(self.wait.get_or_insert_with(|| Arc::new(Wait(self.pid, self.tracee.clone()))).clone())
    }

    fn end(self: Box<Self>, cx: &Context) {
        let tag = if self.wait.is_some() { atom!("out_exiting") } else { atom!("out_exited") };
        report_scheduling(cx, self.pid, &self.tracee, tag);
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        let (pid, tracee) = (self.0, self.1.clone());
        observer::with_stand_in(move |cx| {
            report_scheduling(cx, pid, &tracee, atom!("in_exiting"));
            report_scheduling(cx, pid, &tracee, atom!("out_exited"));
        });
    }
}
