//! The nodes that this one knows, which without distribution is only itself.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use parking_lot::Mutex;
use purlin_term::identifier::this_node;
use purlin_term::{Atom, Map, OwnedTerm, Pid, Term, atom, order};
use purlin_vm::process::{add_exit_hook, table};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::options::{bad_option, switches};

/// For each process, the options of every call that it has made to `net_kernel:monitor_nodes`.
pub static SUBSCRIPTIONS: LazyLock<Mutex<BTreeMap<Pid, Vec<OwnedTerm>>>> = LazyLock::new(|| {
    add_exit_hook(|cx, _| drop(SUBSCRIPTIONS.lock().remove(&cx.process().pid)));
    Mutex::default()
});

/// Turns `nodeup` and `nodedown` messages on or off, and returns how many such subscriptions there were.
pub(crate) fn subscribe(pid: Pid, options: Term<'_>, enable: Term<'_>) -> BifResult<'static> {
    let enable =
        enable.as_bool().filter(|_| options.is_map() || options.as_list().is_some()).ok_or(Raise::BADARG)?;
    let is_same = |known: &OwnedTerm| order::equal_exact(known.get(), options);
    let mut subscriptions = SUBSCRIPTIONS.lock();
    let own = subscriptions.entry(pid).or_default();
    let former = own.iter().filter(|known| is_same(known)).count();
    table::watch_exit(pid);
    if enable {
        own.push(OwnedTerm::new(options));
    } else {
        own.retain(|known| !is_same(known));
    }
    Ok(Term::size(former))
}

#[bif("erlang:node/0,1", reads)]
fn node(of: Option<Term<'_>>) -> BifResult<'static, Atom> {
    if of.is_some_and(|of| !of.is_pid() && !of.is_port() && !of.is_reference()) {
        return Err(Raise::BADARG);
    }
    Ok(of.and_then(Term::as_external).map_or_else(|| this_node().0, |external| external.node))
}

/// This node never goes down while it can tell, and it can reach no other.
#[bif("erlang:monitor_node/2,3")]
fn monitor_node(node: Atom, _enable: bool, options: Option<Term<'_>>) -> BifResult<'static, bool> {
    switches(options, ["allow_passive_connect"]).ok_or_else(bad_option)?;
    (node == this_node().0).then_some(true).ok_or(Raise::error(atom!("notalive").term()))
}

#[bif("erlang:nodes/0,1,2", reads)]
fn nodes<'a>(cx: &'a Context, kinds: Option<Term<'a>>, details: Option<Map<'a>>) -> BifResult<'a> {
    let kinds = kinds.map(|kinds| if kinds.is_atom() { cx.list([kinds]) } else { kinds });
    let [this, known, ..] =
        switches(kinds, ["this", "known", "visible", "hidden", "connected"]).ok_or(Raise::BADARG)?;
    let mut entry = this_node().0.term();
    if let Some(details) = details {
        let mut shown = Vec::new();
        for (key, wanted) in details.iter() {
            let value = match key.as_atom().map(Atom::text) {
                Some("node_type") => atom!("this"),
                Some("connection_id") => atom::UNDEFINED,
                _ => return Err(Raise::BADARG),
            };
            shown.extend(wanted.as_bool().ok_or(Raise::BADARG)?.then_some((key, value.term())));
        }
        entry = cx.make((entry, cx.map_from(shown)));
    }
    Ok(cx.list((this || known).then_some(entry)))
}
