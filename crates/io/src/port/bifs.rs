//! The BIFs on open ports. Those in `erts_internal` return the reason of an error, which `erlang` raises.

use std::sync::Arc;

use purlin_term::{Atom, OwnedTerm, Port, Term, atom, iodata};
use purlin_vm::observer::{self, Event};
use purlin_vm::process::{self, Signal, registry};
use purlin_vm::{BifResult, Context, Raise, bif};

use super::{OpenPort, State, TABLE, find};
use crate::names;

const BADARG: Term<'static> = atom::BADARG.term();

/// A port may be given by its registered name.
fn lookup(port: Term<'_>) -> Option<Arc<OpenPort>> {
    find(port.as_port().or_else(|| registry::whereis(port.as_atom()?)?.as_port())?)
}

#[bif("erlang:ports/0", reads)]
fn ports() -> Vec<Port> {
    TABLE.read().keys().copied().collect()
}

#[bif("erts_internal:port_command/3")]
fn port_command<'a>(cx: &'a Context, port: Term<'a>, data: Term<'a>, options: Term<'a>) -> BifResult<'a> {
    let is_option = |option: &Atom| matches!(option.text(), "force" | "nosuspend");
    let Some(options) = options.decode::<Vec<Atom>>().filter(|options| options.iter().all(is_option)) else {
        return Ok(atom!("badopt").term());
    };
    let (caller, given) = (cx.process().pid, data);
    let (Some(port), Some(data)) = (lookup(port), iodata::to_bytes(data)) else { return Ok(BADARG) };
    let is_forced = options.contains(&atom!("force"));
    if is_forced && !port.driver.can_be_forced() {
        Ok(atom!("notsup").term())
    } else if is_forced || !port.driver.is_busy() {
        port.serve(caller, atom!("command"), Some(given), || port.command(caller, &data));
        cx.handle_signals();
        Ok(Term::bool(true))
    } else if options.contains(&atom!("nosuspend")) {
        Ok(Term::bool(false))
    } else {
        cx.announce(|| Event::Busy { port: port.id.into(), is_connection: false });
        let (id, data) = (port.id, data.into_owned());
        let if_closed = if port.driver.is_monitored_by_senders() { Term::bool(true) } else { BADARG };
        Err(cx.wait_for_answer(|responder| {
            port.driver.when_ready(Box::new(move || {
                responder.respond(move |cx| {
                    Ok(find(id)
                        .inspect(|port| port.command(cx.process().pid, &data))
                        .map_or(if_closed, |_| Term::bool(true)))
                });
            }));
        }))
    }
}

#[bif("erts_internal:port_close/1")]
fn port_close<'a>(cx: &'a Context, port: Term<'a>) -> Term<'a> {
    let close = |port: Arc<OpenPort>| {
        port.serve(cx.process().pid, atom!("close"), None, || port.close(atom!("normal").term()))
    };
    let was_open = lookup(port).is_some_and(close);
    cx.handle_signals();
    if was_open { Term::bool(true) } else { BADARG }
}

#[bif("erts_internal:port_connect/2")]
fn port_connect<'a>(cx: &'a Context, port: Term<'a>, owner: Term<'a>) -> Term<'a> {
    let connect = || {
        let (port, owner) = (lookup(port)?, owner.as_pid()?);
        let connect = |state: &mut State| {
            process::send_signal(owner, Signal::Link { from: port.id.into() }).then(|| {
                state.owner = owner;
                state.links.insert(owner.into());
            })
        };
        port.serve(cx.process().pid, atom!("connect"), Some(owner.term()), || port.with_state(connect))?
    };
    let connected = connect();
    cx.handle_signals();
    connected.map_or(BADARG, |()| Term::bool(true))
}

#[bif("erts_internal:port_control/3")]
fn port_control<'a>(cx: &'a Context, port: Term<'a>, operation: Term<'a>, data: Term<'a>) -> Term<'a> {
    let control = || {
        let port = lookup(port)?;
        let (caller, number, bytes) = (cx.process().pid, operation.decode()?, iodata::to_bytes(data)?);
        let argument = observer::active().map(|_| cx.make((operation, data)));
        let reply =
            port.serve(caller, atom!("control"), argument, || port.driver.control(caller, number, &bytes))?;
        Some(if port.driver.controls_with_binaries() { cx.binary(&reply) } else { cx.list(reply) })
    };
    control().unwrap_or(BADARG)
}

/// None of the drivers takes calls.
#[bif("erts_internal:port_call/3")]
fn port_call(_port: Term<'_>, _operation: Term<'_>, _data: Term<'_>) -> Atom {
    atom::BADARG
}

#[bif("erlang:port_set_data/2", writes)]
fn port_set_data(port: Term<'_>, data: Term<'_>) -> BifResult<'static, bool> {
    let data = OwnedTerm::new(data);
    lookup(port).and_then(|port| port.with_state(|state| state.data = data)).ok_or(Raise::BADARG)?;
    Ok(true)
}

#[bif("erlang:port_get_data/1", reads)]
fn port_get_data<'a>(cx: &'a Context, port: Term<'a>) -> BifResult<'a> {
    lookup(port).and_then(|port| port.with_state(|state| state.data.copy_to(cx))).ok_or(Raise::BADARG)
}

#[bif("erts_internal:port_info/1,2")]
fn port_info<'a>(cx: &'a Context, port: Term<'a>, item: Option<Term<'a>>) -> Term<'a> {
    let is_remote =
        port.as_external().is_some_and(|port| port.node != purlin_term::identifier::this_node().0);
    if is_remote || !port.is_port() && !port.is_atom() {
        return if item.is_some() { atom!("badtype").term() } else { BADARG };
    }
    let describe = |port: Arc<OpenPort>| {
        let name = registry::name_of(port.id.into());
        port.with_state(|state| {
            let describe = |item: &str| {
                let value = match item {
                    "registered_name" => {
                        return Some(
                            name.map_or(Term::NIL, |name| cx.make((atom!("registered_name"), name))),
                        );
                    }
                    "name" => names::decode(cx, &port.name),
                    "links" => cx.list(state.links.iter().copied()),
                    "id" => cx.make(port.id.0),
                    "connected" => state.owner.term(),
                    "input" => cx.make(state.bytes_in),
                    "output" => cx.make(state.bytes_out),
                    "os_pid" => port.driver.os_pid().map_or(atom::UNDEFINED.term(), |pid| cx.make(pid)),
                    "monitors" => Term::NIL,
                    "monitored_by" => cx.list(state.watchers.values().copied()),
                    "queue_size" => cx.make(port.driver.queue_size()),
                    "memory" => cx.make(size_of::<OpenPort>() + port.driver.queue_size()),
                    "locking" => atom!("port_level").term(),
                    "parallelism" => Term::bool(false),
                    _ => return None,
                };
                Some(cx.make((Atom::named(item), value)))
            };
            let summary =
                ["registered_name", "name", "links", "id", "connected", "input", "output", "os_pid"];
            match item {
                Some(item) => item.as_atom().and_then(|item| describe(item.text())).unwrap_or(BADARG),
                None => cx.list(summary.into_iter().filter_map(describe).filter(|item| !item.is_nil())),
            }
        })
    };
    lookup(port).and_then(describe).unwrap_or(atom::UNDEFINED.term())
}
