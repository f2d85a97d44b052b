//! The `send` and `receive` events.

use std::cell::Cell;

use purlin_term::identifier::this_node;
use purlin_term::{Atom, OwnedTerm, Pid, Term, atom};
use purlin_vm::Context;
use purlin_vm::observer::{self, kinds};
use purlin_vm::process::{Address, Signal, registry, send_signal, table};

use crate::flags;
use crate::match_spec::Filter;
use crate::sequential;
use crate::session::Settings;
use crate::tracee::{self, Attachment};
use crate::tracer::Report;

thread_local! {
    /// The sender of the message that is arriving. Ordinary signals do not carry it.
    static SENDER: Cell<Option<Pid>> = const { Cell::new(None) };
}

fn report_if_matched(
    cx: &Context,
    own: &Attachment,
    filter: fn(&Settings) -> &Option<Filter>,
    arguments: &[Term<'_>],
    report: Report<'_>,
) {
    let filter = filter(&own.session.settings.read()).clone();
    let verdict = filter.and_then(|filter| filter.run(cx, &own.session, arguments));
    let Some(verdict) = verdict.filter(|verdict| !verdict.is_muted()) else { return };
    // The specification may have changed the flags.
    let now = tracee::current(cx);
    let own = now.as_ref().and_then(|now| now.of(&own.session)).unwrap_or(own);
    if own.flags & flags::SILENT == 0 {
        own.report(cx, Report { spec_result: verdict.message(), ..report });
    }
}

/// Who on this node gets what is sent to `to`, which may be nobody. None if it is for another node, or bad.
fn local_receiver(to: Term<'_>) -> Option<Option<Address>> {
    match (to.as_reference(), to.decode::<(Atom, Atom)>()) {
        (Some(alias), _) => Some(alias.owner.map(Address::from)),
        (_, Some((name, node))) => (node == this_node().0).then(|| registry::whereis(name)),
        _ => to.decode().or_else(|| registry::whereis(to.as_atom()?)).map(Some),
    }
}

/// True if it has delivered the message, along with what the receiver must know about it.
pub fn send<'a>(cx: &'a Context, to: Term<'a>, message: Term<'a>, priority: bool) -> bool {
    let (sender, receiver) = (cx.process().pid, local_receiver(to));
    let is_remote = to.as_external().is_some() || to.decode::<(Atom, Atom)>().is_some();
    let mut token = None;
    if let Some(tracee) = tracee::current(cx).filter(|_| receiver.is_some() || is_remote || to.is_atom()) {
        let is_lost = receiver.is_some_and(|receiver| !receiver.is_some_and(Address::exists));
        let tag = if is_lost { atom!("send_to_non_existing_process") } else { atom!("send") };
        let report = Report::new(cx, "send", tag, message).with(to);
        tracee
            .with(flags::SEND)
            .for_each(|own| report_if_matched(cx, own, |all| &all.send, &[to, message], report));
        token = sequential::stamp(
            cx,
            &tracee,
            receiver.flatten().filter(|_| !to.is_reference()).map_or(to, Address::term),
            message,
        );
    }
    let Some(pid) = receiver.flatten().and_then(Address::as_pid) else { return false };
    // A plain message would go straight into the mailbox of a waiting process, unseen by the system monitor.
    if token.is_none()
        && table::observed_kinds(pid) & kinds::ARRIVALS == 0
        && !observer::is_anything_observed_in_all()
    {
        return false;
    }
    let message = OwnedTerm::new(message);
    cx.charge(4 + message.words() / 16);
    let signal = match to.as_reference() {
        Some(alias) => Signal::AliasMessage { alias: alias.id, priority, message },
        None => Signal::Message(message),
    };
    let arrive = move |cx: &Context| {
        let serial = cx.process().last_message_serial();
        SENDER.set(Some(sender));
        cx.handle_signal(signal);
        SENDER.take();
        if let Some(token) = token.filter(|_| cx.process().last_message_serial() != serial) {
            sequential::keep(cx, serial + 1, token);
        }
    };
    if pid == sender {
        cx.handle_signals();
        arrive(cx);
    } else {
        send_signal(pid, Signal::Remote { is_exit: false, act: Box::new(arrive) });
    }
    true
}

pub fn arrived(cx: &Context, tracee: &tracee::Tracee, other_node: Option<Atom>, message: Term<'_>) {
    let sender = SENDER.take().map_or(atom::UNDEFINED.term(), Pid::term);
    let node = other_node.unwrap_or_else(|| this_node().0);
    let report = Report::new(cx, "receive", atom!("receive"), message);
    for own in tracee.with(flags::RECEIVE) {
        report_if_matched(cx, own, |all| &all.receive, &[node.term(), sender, message], report);
    }
}
