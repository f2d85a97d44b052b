//! The events of ports. They happen on any thread, so a stand-in reports them.

use purlin_term::identifier::this_node;
use purlin_term::{Atom, OwnedTerm, Port, atom};
use purlin_vm::observer::{self, PortEvent};
use purlin_vm::process::Address;

use crate::tracer::Report;
use crate::{flags, messages, session, tracee};

/// The longest name that an atom can have.
const MAX_DRIVER_NAME: usize = 255;

pub fn notify(port: Port, event: PortEvent<'_>) {
    if let PortEvent::Open { .. } = event {
        let sessions = session::all();
        let defaults = sessions.iter().filter_map(|session| session.settings.read().new_ports.clone());
        defaults.for_each(|default| _ = tracee::attach(port.into(), default));
    }
    let Some(tracee) = tracee::get(port.into()) else { return };
    let life = |tag, subject, extra| (flags::PORTS, "ports", tag, subject, extra);
    let (flag, family, tag, subject, extra) = match event {
        PortEvent::Open { owner, driver } => {
            let name: String = String::from_utf8_lossy(driver).chars().take(MAX_DRIVER_NAME).collect();
            life(atom!("open"), owner.term(), Some(Atom::named(&name).term()))
        }
        PortEvent::Closed(reason) => {
            tracee::forget(port.into());
            life(atom!("closed"), reason, None)
        }
        PortEvent::GettingLinked(other) => life(atom!("getting_linked"), other.term(), None),
        PortEvent::GettingUnlinked(other) => life(atom!("getting_unlinked"), other.term(), None),
        PortEvent::Receive(message) => (flags::RECEIVE, "receive", atom!("receive"), message, None),
        PortEvent::Send { to, message } => {
            (flags::SEND, "send", messages::send_tag(!Address::from(to).exists()), message, Some(to.term()))
        }
        PortEvent::Run { command, is_start, .. } => {
            let tag = if is_start { atom!("in") } else { atom!("out") };
            (flags::RUNNING_PORTS, "running_ports", tag, command.term(), None)
        }
    };
    if tracee.flags() & flag == 0 {
        return;
    }
    let (subject, extra) = (OwnedTerm::new(subject), extra.map(OwnedTerm::new));
    observer::with_stand_in(move |cx| {
        let (subject, extra) = (subject.get(), extra.as_ref().map(OwnedTerm::get));
        let report = Report { tracee: port.term(), extra, ..Report::new(cx, family, tag, subject) };
        for own in tracee.with(flag) {
            match (flag, extra) {
                (flags::SEND, Some(to)) => {
                    messages::report_if_matched(cx, own, |all| &all.send, &[to, subject], report)
                }
                (flags::RECEIVE, _) => {
                    let arguments = [this_node().0.term(), atom::UNDEFINED.term(), subject];
                    messages::report_if_matched(cx, own, |all| &all.receive, &arguments, report)
                }
                _ => own.report(cx, report),
            }
        }
    });
}
