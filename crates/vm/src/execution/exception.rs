//! Finding the handler of an exception.

use purlin_term::{Atom, Term, atom};

use super::dispatch::{Next, Pause, Step};
use super::stack::{Frame, FrameKind};
use super::{Context, trace};
use crate::bif::Stop;
use crate::native::{CAUGHT, Handler};
use crate::{Bif, Class, Raise};

impl Context {
    /// An error that a stack trace blames on a call of this native function.
    pub fn failure_of<'a>(
        &'a self,
        module: Atom,
        name: Atom,
        arguments: &[Term<'a>],
        reason: Term<'a>,
    ) -> Raise<'a> {
        let entry = trace::native_entry(self, module, name, self.list(arguments.iter().copied()), None);
        Raise(Stop::FailAs { reason, entry })
    }

    /// How many handlers are active. Those of one native frame count as one.
    pub fn catch_level(&self) -> usize {
        let count = |frame: Frame| match frame.kind {
            FrameKind::Native(site) => usize::from(site.handler != Handler::None),
            FrameKind::Interpreted { .. } => handlers(&frame).count(),
        };
        self.stack.frames().map(count).sum()
    }

    /// Raises from the suspended frame on top. `call` is the BIF that failed, with its arguments.
    pub(super) fn throw(&mut self, stop: Stop<'static>, call: Option<(&'static Bif, Term<'static>)>) -> Step {
        let cx = self.unborrowed();
        let mut repeats = trace::Repeats::new();
        let mut capture = |class, entry, details| trace::capture(cx, class, entry, details, &mut repeats);
        let (class, reason, raw) = match stop {
            Stop::Fail { reason, cause } => {
                let entry = call.filter(|call| !call.0.is_internal()).map(|(bif, arguments)| {
                    trace::native_entry(cx, Atom::named(bif.module), Atom::named(bif.name), arguments, cause)
                });
                (Class::Error, reason, capture(Class::Error, entry, None))
            }
            Stop::FailAs { reason, entry } => {
                (Class::Error, reason, capture(Class::Error, Some(entry), None))
            }
            Stop::Exception { class, reason, details } => (class, reason, capture(class, None, details)),
            Stop::Again { class, reason, trace } => (class, reason, trace::reuse(cx, class, trace)),
            Stop::Terminate { reason } => return Err(Pause::Exit { reason }),
            Stop::Transfer { .. } | Stop::AwaitMessage => {
                let reason = atom!("bad_instruction").term();
                (Class::Error, reason, capture(Class::Error, None, None))
            }
        };
        // Or each exception inside a deep recursion would cost as much as the recursion is deep.
        repeats.iter().for_each(|&(from, until)| self.stack.mark_repeats(from, until));
        if crate::observer::active().is_some() {
            self.observe_unwinding(class, reason);
        }
        loop {
            let Some(frame) = self.stack.frames().find(has_handler) else {
                return Err(Pause::Uncaught { class, reason, trace: trace::build(cx, raw) });
            };
            self.stack.unwind_to(&frame);
            match frame.kind {
                FrameKind::Native(site) if site.handler == Handler::Native => {
                    self.stack.push(frame.return_address as u64);
                    self.x.get_mut()[..4].copy_from_slice(&[CAUGHT, class.atom().term(), reason, raw]);
                    return Ok(Next::Return);
                }
                // The frame becomes interpreted ones, and is searched again.
                FrameKind::Native(site) => {
                    site.owner.tiering.count_wrong_guess(site.owner, site.generation);
                    self.rebuild_frames(site)
                }
                FrameKind::Interpreted { function, .. } => {
                    let handler = handlers(&frame).next().unwrap_or_default();
                    function.code().instructions[handler as usize].profile.count_arrival();
                    self.stack.suspend(function, handler, frame.len);
                    self.x.get_mut()[..3].copy_from_slice(&[class.atom().term(), reason, raw]);
                    return Ok(Next::Return);
                }
            }
        }
    }
}

pub(super) fn has_handler(frame: &Frame) -> bool {
    match frame.kind {
        FrameKind::Native(site) => site.handler != Handler::None,
        FrameKind::Interpreted { .. } => handlers(frame).next().is_some(),
    }
}

/// The handlers of an interpreted frame, from the innermost, which the compiler gives the lowest register.
fn handlers(frame: &Frame) -> impl Iterator<Item = u32> {
    // SAFETY: all its slots are terms.
    (0..frame.len).filter_map(|slot| unsafe { *frame.slots.add(slot) }.as_catch())
}
