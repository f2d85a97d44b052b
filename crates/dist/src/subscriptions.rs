//! The `nodeup` and `nodedown` messages of `net_kernel:monitor_nodes`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use parking_lot::Mutex;
use purlin_term::{Atom, Heap, OwnedTerm, Pid, Term, atom};
use purlin_vm::process::{self, add_exit_hook, table};
use purlin_vm::{BifResult, Raise};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Subscription {
    /// `visible`, `hidden` or `all`. With none, it is for visible nodes and does not say so.
    node_type: Option<Atom>,
    wants_reason: bool,
    wants_id: bool,
    wants_map: bool,
}

static SUBSCRIPTIONS: LazyLock<Mutex<BTreeMap<Pid, Vec<Subscription>>>> = LazyLock::new(|| {
    add_exit_hook(|cx, _| drop(SUBSCRIPTIONS.lock().remove(&cx.process().pid)));
    Mutex::default()
});

pub fn prepare() {
    LazyLock::force(&SUBSCRIPTIONS);
}

impl Subscription {
    fn parse(options: Term<'_>) -> Option<Subscription> {
        let mut subscription = Subscription { wants_map: true, ..Subscription::default() };
        for (key, value) in options.as_map()?.iter() {
            match (key.as_atom()?.text(), value.as_atom()?.text()) {
                ("list", "true") => subscription.wants_map = false,
                ("node_type", "visible" | "hidden" | "all") => subscription.node_type = value.as_atom(),
                ("nodedown_reason", _) => subscription.wants_reason = value.as_bool()?,
                ("connection_id", _) => subscription.wants_id = value.as_bool()?,
                _ => return None,
            }
        }
        Some(subscription)
    }

    fn covers(self, kind: Atom) -> bool {
        [kind, atom!("all")].contains(&self.node_type.unwrap_or(atom!("visible")))
    }

    fn message<'a>(
        self,
        heap: &'a Heap,
        node: Atom,
        kind: Atom,
        id: Option<u32>,
        reason: Option<Term<'a>>,
    ) -> Term<'a> {
        let event = if reason.is_some() { atom!("nodedown") } else { atom!("nodeup") };
        let id = id.map_or(atom::UNDEFINED.term(), |id| heap.make(id));
        let details = [
            (atom!("nodedown_reason"), reason.filter(|_| self.wants_reason)),
            (atom!("node_type"), self.node_type.map(|_| kind.term())),
            (atom!("connection_id"), self.wants_id.then_some(id)),
        ];
        let details = details.into_iter().filter_map(|(key, value)| Some((key.term(), value?)));
        match self.wants_map {
            true => heap.make((event, node, heap.map_from(details))),
            false if self == Subscription::default() => heap.make((event, node)),
            false => heap.make((event, node, heap.list(details))),
        }
    }
}

/// Adds a subscription or ends all that are like it, and returns how many of those there were.
pub fn subscribe(pid: Pid, options: Option<Term<'_>>, enable: Term<'_>) -> BifResult<'static> {
    let subscription = options.map_or(Some(Subscription::default()), Subscription::parse);
    let (subscription, enable) = subscription.zip(enable.as_bool()).ok_or(Raise::BADARG)?;
    let mut subscriptions = SUBSCRIPTIONS.lock();
    let own = subscriptions.entry(pid).or_default();
    let former = own.iter().filter(|&&known| known == subscription).count();
    table::watch_exit(pid);
    if enable {
        own.push(subscription);
    } else {
        own.retain(|&known| known != subscription);
    }
    Ok(Term::size(former))
}

/// Tells of a `visible` or `hidden` node, which is down if there is a reason and otherwise up.
pub fn announce(node: Atom, kind: Atom, id: Option<u32>, reason: Option<Term<'_>>) {
    let heap = Heap::new();
    for (&pid, subscriptions) in SUBSCRIPTIONS.lock().iter() {
        for subscription in subscriptions.iter().filter(|subscription| subscription.covers(kind)) {
            process::send(pid, OwnedTerm::new(subscription.message(&heap, node, kind, id, reason)));
        }
    }
}
