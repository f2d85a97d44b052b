//! This node's name, and the nodes that it knows.

use purlin_term::identifier::this_node;
use purlin_term::{Atom, Map, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::options::{bad_option, name_of, switches};
use crate::spawn;

#[bif("erlang:node/0,1", reads)]
fn node(of: Option<Term<'_>>) -> BifResult<'static, Atom> {
    if of.is_some_and(|of| !of.is_pid() && !of.is_port() && !of.is_reference()) {
        return Err(Raise::BADARG);
    }
    Ok(of.and_then(Term::as_external).map_or_else(|| this_node().0, |external| external.node))
}

#[bif("erlang:setnode/2")]
fn set_node(name: Atom, creation: u32) -> BifResult<'static, bool> {
    purlin_dist::start(name, creation, spawn::create_for_other_node).then_some(true).ok_or(Raise::BADARG)
}

#[bif("erlang:monitor_node/2,3")]
fn monitor_node<'a>(
    cx: &'a Context,
    node: Atom,
    enable: bool,
    options: Option<Term<'a>>,
) -> BifResult<'a, bool> {
    let [is_passive] = switches(options, ["allow_passive_connect"]).ok_or_else(bad_option)?;
    if node == this_node().0 {
        return Ok(true);
    } else if !purlin_dist::is_alive() {
        return Err(Raise::error(atom!("notalive").term()));
    } else if !purlin_dist::is_node_name(node) {
        return Err(Raise::BADARG);
    }
    if !enable {
        purlin_dist::demonitor_node(cx, node);
    } else if is_passive && !purlin_dist::is_connected(node) {
        let arguments = [node.term(), Term::bool(true), options.unwrap_or(Term::NIL)];
        return Err(cx.tail_call(atom!("erlang"), atom!("dmonitor_node"), &arguments));
    } else {
        purlin_dist::monitor_node(cx, node);
    }
    Ok(true)
}

#[bif("erlang:nodes/0,1,2", reads)]
fn nodes<'a>(cx: &'a Context, kinds: Option<Term<'a>>, details: Option<Map<'a>>) -> BifResult<'a> {
    let kinds = kinds.unwrap_or(atom!("visible").term());
    let kinds = if kinds.is_atom() { cx.list([kinds]) } else { kinds };
    let [this, known, visible, hidden, connected] =
        switches(Some(kinds), ["this", "known", "visible", "hidden", "connected"]).ok_or(Raise::BADARG)?;
    let mut keys = Vec::new();
    for (key, wanted) in details.iter().flat_map(|details| details.iter()) {
        let wanted = wanted.as_bool().filter(|_| matches!(name_of(key), Some("node_type" | "connection_id")));
        keys.extend(wanted.ok_or(Raise::BADARG)?.then_some(key));
    }
    let chosen = purlin_dist::known_nodes().into_iter().filter(|node| match node.kind.text() {
        "this" => known || this,
        "visible" => known || connected || visible,
        "hidden" => known || connected || hidden,
        _ => known,
    });
    Ok(cx.list(chosen.map(|node| {
        let id = node.connection_id.map_or(atom::UNDEFINED.term(), |id| cx.make(id));
        let detail = |&key: &Term<'a>| (key, if key == atom!("node_type") { node.kind.term() } else { id });
        details.map_or(node.name.term(), |_| cx.make((node.name, cx.map_from(keys.iter().map(detail)))))
    })))
}
