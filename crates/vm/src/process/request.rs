//! Work done on a process at rest, and BIFs that wait for work done elsewhere.

use purlin_term::{OwnedTerm, Pid};

use super::{Priority, Signal, send_signal, table};
use crate::{BifResult, Context, Raise, bif};

pub type Request = Box<dyn FnOnce(Option<&mut Context>) + Send>;
pub type Answer = Box<dyn for<'a> FnOnce(&'a Context) -> BifResult<'a> + Send>;

/// Runs `work` on the process at rest, after the signals that this sender has already sent it. If the
/// process is dead by then, `work` gets `None`, possibly at once and on this thread.
pub fn request(pid: Pid, work: impl FnOnce(Option<&mut Context>) + Send + 'static) {
    if let Err(Signal::Request(work)) = table::deliver(pid, Signal::Request(Box::new(work))) {
        work(None);
    }
}

/// Like [`request`], but the work gives way to that of a higher priority, and to processes that have one.
pub fn request_with_priority(
    pid: Pid,
    priority: Priority,
    work: impl FnOnce(Option<&mut Context>) + Send + 'static,
) {
    request(pid, move |target| match target {
        Some(cx) => cx
            .process()
            .pending
            .borrow_mut()
            .get_or_insert_default()
            .tasks
            .of(priority)
            .push_back(Box::new(work)),
        None => work(None),
    });
}

/// The means to end one [`Context::wait_for_answer`], from any thread.
#[must_use]
pub struct Responder(Pid);

impl Responder {
    /// `finish` runs on the waiting process, if it is still alive, and gives the BIF's result.
    pub fn respond(self, finish: impl for<'a> FnOnce(&'a Context) -> BifResult<'a> + Send + 'static) {
        send_signal(self.0, Signal::Answer(Box::new(finish)));
    }
}

impl Context {
    /// Makes the BIF wait until the responder is used. Signals are handled meanwhile.
    pub fn wait_for_answer(&self, start: impl FnOnce(Responder)) -> Raise<'_> {
        start(Responder(self.process().pid));
        self.wait_then(&TAKE_ANSWER, &[])
    }

    /// Makes a [`request`], even of this process, and ends the BIF with what `finish` makes of its result.
    pub fn ask<T: Send + 'static>(
        &self,
        pid: Pid,
        work: impl FnOnce(Option<&mut Context>) -> T + Send + 'static,
        finish: impl for<'a> FnOnce(&'a Context, T) -> BifResult<'a> + Send + 'static,
    ) -> Raise<'_> {
        self.wait_for_answer(|responder| {
            request(pid, move |target| {
                let result = work(target);
                responder.respond(move |cx| finish(cx, result));
            });
        })
    }

    /// Serves the requests that wait for the process to be at rest, or gives the reason why it must exit.
    pub(crate) fn serve_requests(&mut self) -> Option<OwnedTerm> {
        loop {
            let process = self.process();
            let mut slot = process.pending.borrow_mut();
            let pending = slot.as_mut()?;
            let work = match (&pending.exit_reason, pending.tasks.highest()) {
                (Some(reason), _) => return Some(reason.clone()),
                _ if !pending.requests.is_empty() => std::mem::take(&mut pending.requests),
                (_, None) => break,
                (_, highest) if highest < process.held_back_by.get() => return None,
                _ => Vec::from_iter(pending.tasks.pop()),
            };
            drop(slot);
            work.into_iter().for_each(|request| request(Some(self)));
        }
        self.process().pending.take();
        None
    }
}

#[bif]
fn take_answer(cx: &Context) -> BifResult<'_> {
    match cx.process().answer.take() {
        Some(finish) => finish(cx),
        None => Err(cx.wait_then(&TAKE_ANSWER, &[])),
    }
}
