//! The `send` and `receive` events.

use std::cell::Cell;

use purlin_term::identifier::this_node;
use purlin_term::{Atom, OwnedTerm, Pid, Term, atom};
use purlin_vm::Context;
use purlin_vm::observer::{self, kinds};
use purlin_vm::process::{Address, Signal, registry, send_signal, table};

use crate::match_spec::Filter;
use crate::sequential::{self, Token};
use crate::session::Settings;
use crate::tracee::{self, Attachment, Tracee};
use crate::tracer::Report;
use crate::{flags, system_profile};

thread_local! {
    /// The sender and the token of the message that is arriving. Ordinary signals carry neither.
    static ENVELOPE: Cell<(Option<Pid>, Option<Token>)> = const { Cell::new((None, None)) };
}

pub fn report_if_matched(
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
    let now = tracee::current(cx).filter(|_| report.tracee.is_pid());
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

pub fn send_tag(is_lost: bool) -> Atom {
    if is_lost { atom!("send_to_non_existing_process") } else { atom!("send") }
}

pub fn report_send<'a>(cx: &Context, tracee: &Tracee, to: Term<'a>, message: Term<'a>, is_lost: bool) {
    let report = Report::new(cx, "send", send_tag(is_lost), message).with(to);
    tracee
        .with(flags::SEND)
        .for_each(|own| report_if_matched(cx, own, |all| &all.send, &[to, message], report));
}

/// True if it has delivered the message, along with what the receiver must know about it.
pub fn send<'a>(cx: &'a Context, to: Term<'a>, message: Term<'a>, priority: bool) -> bool {
    let (sender, receiver) = (cx.process().pid, local_receiver(to));
    let is_remote = to.as_external().is_some() || to.decode::<(Atom, Atom)>().is_some();
    let mut token = None;
    if let Some(tracee) = tracee::current(cx).filter(|_| receiver.is_some() || is_remote || to.is_atom()) {
        let is_lost = receiver.is_some_and(|receiver| !receiver.is_some_and(Address::exists));
        report_send(cx, &tracee, to, message, is_lost);
        // What goes to another node gets its token on the way.
        let shown =
            receiver.map(|receiver| receiver.filter(|_| !to.is_reference()).map_or(to, Address::term));
        token = shown.and_then(|shown| sequential::stamp(cx, &tracee, shown, message));
    }
    let Some(pid) = receiver.flatten().and_then(Address::as_pid) else { return false };
    token.is_some().then(|| sequential::expect_token(pid));
    observer::is_anything_observed_in_all().then(|| system_profile::waking(pid));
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
    let arrive = move |cx: &Context| accept(cx, Some(sender), token, signal);
    if pid == sender {
        cx.handle_signals();
        arrive(cx);
    } else {
        send_signal(pid, Signal::Remote { is_exit: false, act: Box::new(arrive) });
    }
    true
}

/// Handles a signal, whose message, if it makes one, has this sender and token.
pub fn accept(cx: &Context, sender: Option<Pid>, token: Option<Token>, signal: Signal) {
    token.is_some().then(|| sequential::follow_messages(cx));
    ENVELOPE.set((sender, token));
    cx.handle_signal(signal);
    ENVELOPE.take();
}

pub fn arrived(cx: &Context, tracee: &Tracee, other_node: Option<Atom>, message: Term<'_>, priority: bool) {
    let (sender, token) = ENVELOPE.take();
    if tracee.has_tokens && (sender.is_some() || other_node.is_some() || token.is_some()) {
        sequential::arrived(cx, tracee, token, priority.then_some(message));
    }
    report_receive(cx, tracee, other_node.unwrap_or_else(|| this_node().0), sender, message);
}

pub fn timed_out(cx: &Context, tracee: &Tracee) {
    report_receive(cx, tracee, atom!("clock_service"), None, atom!("timeout").term());
}

fn report_receive(cx: &Context, tracee: &Tracee, node: Atom, sender: Option<Pid>, message: Term<'_>) {
    let sender = sender.map_or(atom::UNDEFINED.term(), Pid::term);
    let report = Report::new(cx, "receive", atom!("receive"), message);
    for own in tracee.with(flags::RECEIVE) {
        report_if_matched(cx, own, |all| &all.receive, &[node.term(), sender, message], report);
    }
}
