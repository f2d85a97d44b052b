//! Monitors.

use purlin_term::identifier::{next_reference_id, this_node};
use purlin_term::{Atom, OwnedTerm, Pid, Port, Reference, Term, atom};
use purlin_vm::process::relations::{AliasEnd, Monitor, Watched};
use purlin_vm::process::{Address, Signal, registry};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::options::{bad_option, name_of, switches};

#[derive(Clone, Copy, Default)]
pub struct MonitorOptions<'a> {
    tag: Option<Term<'a>>,
    alias: Option<AliasEnd>,
    priority: bool,
}

impl<'a> MonitorOptions<'a> {
    pub fn parse(list: Term<'a>) -> Option<Self> {
        let mut options = MonitorOptions::default();
        for option in list.as_list()? {
            match option.decode::<(Atom, Term<'a>)>() {
                Some((key, tag)) if key == atom!("tag") => options.tag = Some(tag),
                Some((key, end)) if key == atom!("alias") => {
                    options.alias = Some(match name_of(end)? {
                        "demonitor" => AliasEnd::Demonitor,
                        "reply_demonitor" => AliasEnd::Reply,
                        "explicit_unalias" => AliasEnd::Nothing,
                        _ => return None,
                    });
                }
                None if option == atom!("priority") => options.priority = true,
                _ => return None,
            }
        }
        Some(options)
    }

    pub fn monitor(self, watched: Watched) -> Monitor {
        Monitor { watched, tag: self.tag.map(OwnedTerm::new), alias: self.alias, priority: self.priority }
    }

    pub fn reference(self, cx: &'a Context, id: u64) -> Term<'a> {
        cx.reference(id, self.alias.map(|_| cx.process().pid))
    }

    /// Records the watcher's side of a monitor, and returns its reference.
    pub fn install(self, cx: &'a Context, id: u64, watched: Watched) -> Term<'a> {
        cx.process().relations().add_monitor(id, self.monitor(watched));
        self.reference(cx, id)
    }
}

#[bif("erlang:monitor/2,3", writes)]
fn monitor<'a>(cx: &'a Context, kind: Term<'a>, item: Term<'a>, options: Option<Term<'a>>) -> BifResult<'a> {
    let options = MonitorOptions::parse(options.unwrap_or(Term::NIL)).ok_or_else(bad_option)?;
    let (id, me) = (next_reference_id(), cx.process().pid);
    let is_port = match name_of(kind) {
        Some("process") => false,
        Some("port") => true,
        Some("time_offset") if item == atom!("clock_service") => {
            crate::time_warp::watch(me);
            return Ok(options.install(cx, id, Watched::TimeOffset));
        }
        Some("time_offset") => return Err(Raise::BADARG),
        _ => return Err(Raise::BADARG.because(atom!("badtype").term())),
    };
    if let Some((node, target)) = remote_process(item).filter(|_| !is_port)
        && (target.is_pid() || purlin_dist::is_alive())
    {
        let Some(connection) = purlin_dist::connect(node) else {
            return Ok(monitor_unreachable(cx, id, item, node, options));
        };
        let reference = options.install(cx, id, connection.watched());
        purlin_dist::monitor(cx, &connection, target, reference, id);
        return Ok(reference);
    }
    let fits = |address: &Address| address.as_port().is_some() == is_port;
    let is_earlier = |node| node == this_node().0 && if is_port { item.is_port() } else { item.is_pid() };
    let (target, name) = match (item.decode::<Address>(), item.as_external()) {
        (Some(address), _) if fits(&address) => (Some(address), None),
        (_, Some(external)) if is_earlier(external.node) => {
            return Ok(monitor_unreachable(cx, id, item, external.node, options));
        }
        _ => {
            let name = local_name(item).ok_or(Raise::BADARG)?;
            (registry::whereis(name).filter(fits), Some(name))
        }
    };
    // With a name, only the kind of the target shows in the message.
    let shown = target.unwrap_or(if is_port { Port(0).into() } else { Pid(0).into() });
    let reference = options.install(cx, id, Watched::Local { target: shown, name });
    if !target.is_some_and(|target| target.signal(me, Signal::Monitor { watcher: me.into(), id })) {
        // What the target sent before it ended comes first.
        cx.handle_signals();
        cx.handle_signal(Signal::Down { id, reason: OwnedTerm::new(atom!("noproc").term()) });
    }
    Ok(reference)
}

/// The node, and the pid or name there.
fn remote_process(item: Term<'_>) -> Option<(Atom, Term<'_>)> {
    match item.decode::<(Atom, Atom)>() {
        Some((name, node)) => (node != this_node().0).then_some((node, name.term())),
        None => Some((purlin_dist::other_node(item).filter(|_| item.is_pid())?, item)),
    }
}

fn local_name(item: Term<'_>) -> Option<Atom> {
    item.as_atom().or_else(|| {
        item.decode::<(Atom, Atom)>().filter(|&(_, node)| node == this_node().0).map(|(name, _)| name)
    })
}

/// Monitors a process of a node that cannot be reached, or a process or port of an earlier life of this one.
fn monitor_unreachable<'a>(
    cx: &'a Context,
    id: u64,
    target: Term<'a>,
    node: Atom,
    options: MonitorOptions<'a>,
) -> Term<'a> {
    let reference = options.install(cx, id, Watched::TimeOffset);
    cx.process().relations().monitors.remove(&id);
    let reason = if node == this_node().0 { atom!("noproc") } else { atom!("noconnection") };
    let tag = options.tag.unwrap_or(atom!("DOWN").term());
    let kind = if target.is_port() { atom!("port") } else { atom!("process") };
    cx.post(cx.make((tag, reference, kind, target, reason)), options.priority);
    reference
}

#[bif("erlang:demonitor/1,2", writes)]
fn demonitor<'a>(cx: &'a Context, monitor: Reference<'a>, options: Option<Term<'a>>) -> BifResult<'a, bool> {
    let [flush, info] = switches(options, ["flush", "info"]).ok_or(Raise::BADARG)?;
    let process = cx.process();
    cx.handle_signals();
    // This kind stays active after it has sent a message.
    let repeats = flush
        && process.relations().monitors.get(&monitor.id).is_some_and(|it| it.watched == Watched::TimeOffset);
    let was_active = process.relations().demonitor(process.pid, monitor.id);
    if flush && (repeats || !was_active) {
        cx.flush_message(|message| match message.as_tuple() {
            Some([_, reference, _, _, _]) => {
                reference.as_reference().is_some_and(|found| found.id == monitor.id)
            }
            _ => false,
        });
    }
    Ok(was_active || !info)
}
