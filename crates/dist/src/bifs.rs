//! The BIFs by which `net_kernel` and the controllers of connections run them.

use std::sync::Arc;

use purlin_term::identifier::this_node;
use purlin_term::{Atom, OwnedTerm, Pid, Term, atom, iodata};
use purlin_vm::process::{self, Address, ports, registry, table};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::connection::Carrier;
use crate::wire::Flags;
use crate::{Connection, node};

#[bif("erts_internal:get_dflags/0", pure)]
fn get_flags() -> (Atom, u64, u64, u64, u64, u64) {
    let (default, addable) = (Flags::DEFAULT.0, Flags::DEFAULT.0);
    (atom!("erts_dflags"), default, Flags::MANDATORY.0, addable, Flags::REJECTABLE.0, Flags::STRICT_ORDER.0)
}

#[bif("erts_internal:get_creation/0", reads)]
fn get_creation(cx: &Context) -> Term<'_> {
    Some(this_node().1)
        .filter(|&creation| creation != 0)
        .map_or(atom::UNDEFINED.term(), |creation| cx.make(creation))
}

#[bif("erts_internal:dynamic_node_name/0", reads)]
fn has_dynamic_name() -> bool {
    node::is_dynamic()
}

#[bif("erts_internal:dynamic_node_name/1")]
fn set_dynamic_name(is_dynamic: bool) -> Atom {
    node::set_dynamic(is_dynamic);
    atom::OK
}

#[bif("erts_internal:new_connection/1")]
fn new_connection(cx: &Context, name: Atom) -> BifResult<'_> {
    Ok(node::find_or_add(name, |_, _| ()).ok_or(Raise::BADARG)?.handle(cx))
}

/// False if the connection is up.
#[bif("erts_internal:abort_pending_connection/2")]
fn abort_pending_connection(name: Atom, handle: Term<'_>) -> bool {
    let connection = Connection::from_handle(handle);
    let current = node::find(name).filter(|current| connection.is_some_and(|given| given.id == current.id));
    current.is_none_or(|connection| connection.abort())
}

/// Its caller turns the atom `badarg` into an error.
#[bif("erts_internal:create_dist_channel/3")]
fn create_channel<'a>(cx: &'a Context, name: Term<'a>, controller: Term<'a>, options: Term<'a>) -> Term<'a> {
    let create = || {
        let (name, controller) = (name.as_atom()?, controller.decode::<Address>()?);
        let flags = Flags(options.decode::<(u64, u32)>()?.0);
        let kernel = registry::whereis(atom!("net_kernel"))?.as_pid()?;
        let connection = node::find(name).filter(|connection| connection.carrier().is_none())?;
        let is_free = node::controllers().iter().all(|&(_, known)| known != controller);
        (is_free && flags.has(Flags::MANDATORY)).then_some(())?;
        let transmitter = match (controller.as_port(), controller.as_pid()) {
            (Some(port), _) => Some(ports::carry(port, connection.clone())?),
            (_, pid) => table::watch_exit(pid?).then_some(None)?,
        };
        let notice = OwnedTerm::new(cx.make((atom!("dist_ctrlr"), controller, name, cx.process().pid)));
        connection.establish(Carrier { controller, flags, transmitter }).then_some(())?;
        process::send(kernel, notice);
        // Its exit hook may have run too early to find the connection.
        if controller.as_pid().is_some_and(|pid| !table::watch_exit(pid)) {
            connection.close(atom!("noproc").term());
        }
        Some(cx.make((atom::OK, connection.handle(cx))))
    };
    create().unwrap_or(atom::BADARG.term())
}

fn not_supported() -> Raise<'static> {
    Raise::error(atom!("notsup").term())
}

/// The connection of a handle, which the caller must control.
fn controlled(cx: &Context, handle: Term<'_>) -> BifResult<'static, Arc<Connection>> {
    let me = cx.process().pid;
    Connection::from_handle(handle).filter(|connection| connection.is_served_by(me)).ok_or_else(|| {
        let controls_another = node::controllers().iter().any(|&(_, controller)| controller == me.into());
        if controls_another { Raise::BADARG } else { not_supported() }
    })
}

#[bif("erlang:dist_ctrl_input_handler/2")]
fn set_input_handler(cx: &Context, handle: Term<'_>, handler: Pid) -> BifResult<'static, Atom> {
    controlled(cx, handle)?.set_input_handler(handler);
    Ok(atom::OK)
}

#[bif("erlang:dist_ctrl_put_data/2", writes)]
fn put_data(cx: &Context, handle: Term<'_>, data: Term<'_>) -> BifResult<'static, Atom> {
    let (connection, packet) =
        Connection::from_handle(handle).zip(iodata::to_bytes(data)).ok_or(Raise::BADARG)?;
    if connection.input_handler() != Some(cx.process().pid) {
        return Err(not_supported());
    }
    cx.charge(8 + packet.len() / 64);
    connection.take_packet(&packet);
    Ok(atom::OK)
}

#[bif("erlang:dist_ctrl_get_data/1", writes)]
fn get_data<'a>(cx: &'a Context, handle: Term<'a>) -> BifResult<'a> {
    let connection = controlled(cx, handle)?;
    let wants_size = connection.wants_size(None);
    let packet = connection.pop_packet(|[head, tail]| {
        let size = head.len() + tail.len();
        cx.charge(4 + size / 256);
        let data = cx.list([cx.bitstring_with(8 * size, |bytes| {
            bytes[..head.len()].copy_from_slice(head);
            bytes[head.len()..size].copy_from_slice(tail);
        })]);
        if wants_size { cx.make((size, data)) } else { data }
    });
    Ok(packet.unwrap_or(atom!("none").term()))
}

#[bif("erlang:dist_ctrl_get_data_notification/1", writes)]
fn ask_for_notice(cx: &Context, handle: Term<'_>) -> BifResult<'static, Atom> {
    controlled(cx, handle)?.ask_for_notice();
    Ok(atom::OK)
}

#[bif("erlang:dist_ctrl_get_opt/2", "erlang:dist_ctrl_set_opt/3")]
fn option(cx: &Context, handle: Term<'_>, name: Atom, value: Option<bool>) -> BifResult<'static, bool> {
    let connection = controlled(cx, handle)?;
    (name == atom!("get_size")).then(|| connection.wants_size(value)).ok_or(Raise::BADARG)
}

#[bif("erlang:dist_get_stat/1")]
fn statistics(handle: Term<'_>) -> BifResult<'static, (Atom, u64, u64, usize)> {
    let (received, sent, queued) = Connection::from_handle(handle).ok_or(Raise::BADARG)?.statistics();
    Ok((atom::OK, received, sent, queued))
}
