//! Addresses of sockets, and how connections begin and end.

use std::io;
use std::net::Shutdown;

use purlin_io::reply::errno;
use purlin_term::{Atom, Term, atom};
use purlin_vm::{BifResult, Context, bif};
use socket2::SockAddr;

use crate::queue::{Operation, Turn};
use crate::socket::{Handle, Origin, Settings, Socket};
use crate::terms::{Failure, Outcome, finish};
use crate::{address, lifecycle};

pub fn decode_address(term: Term<'_>) -> Outcome<'_, SockAddr> {
    address::decode(term).ok_or(Failure::Invalid(atom!("sockaddr")))
}

#[bif("prim_socket:nif_bind/2")]
fn bind<'a>(cx: &'a Context, socket: Handle<'a>, address: Term<'a>) -> BifResult<'a> {
    finish(cx, || {
        let (mut state, descriptor) = socket.open()?;
        descriptor.bind(&decode_address(address)?)?;
        state.is_bound = true;
        Ok(atom::OK.term())
    })
}

#[bif("prim_socket:nif_listen/2")]
fn listen<'a>(cx: &'a Context, socket: Handle<'a>, backlog: i32) -> BifResult<'a> {
    finish(cx, || {
        let (mut state, descriptor) = socket.open()?;
        descriptor.listen(backlog)?;
        state.is_listening = true;
        Ok(atom::OK.term())
    })
}

#[bif("prim_socket:nif_accept/2")]
fn accept<'a>(cx: &'a Context, socket: Handle<'a>, handle: Term<'a>) -> BifResult<'a> {
    finish(cx, || {
        let (turn, (mut state, listener)) =
            (Turn { cx, socket, operation: Operation::Accept, handle }, socket.open()?);
        let Some((descriptor, _)) = turn.attempt(&mut state, || listener.accept())? else {
            return turn.wait(&mut state);
        };
        turn.end(&mut state);
        state.accepts.packets += 1;
        let settings = Settings { meta: None, selects_after_read: false, ..state.settings.clone() };
        let mut accepted = Socket::new(state.kind, Origin::Made, settings);
        accepted.is_connected = true;
        drop(state);
        lifecycle::adopt(cx, descriptor, accepted)
    })
}

#[bif("prim_socket:nif_connect/3")]
fn connect<'a>(cx: &'a Context, socket: Handle<'a>, handle: Term<'a>, address: Term<'a>) -> BifResult<'a> {
    finish(cx, || {
        let (turn, (mut state, descriptor)) =
            (Turn { cx, socket, operation: Operation::Connect, handle }, socket.open()?);
        if !turn.is_due(&mut state) {
            return Err(if state.is_connecting { Failure::Error(atom!("already")) } else { Failure::State });
        }
        // Several addresses are for SCTP.
        let address = if address.is_list() { Err(errno(libc::ENOTSUP))? } else { decode_address(address)? };
        match descriptor.connect(&address) {
            Err(error) if matches!(error.raw_os_error(), Some(libc::EINPROGRESS | libc::EALREADY)) => {
                state.is_connecting = true;
                turn.wait(&mut state)
            }
            outcome => connected(turn, &mut state, outcome),
        }
    })
}

#[bif("prim_socket:nif_connect/1")]
fn finish_connecting<'a>(cx: &'a Context, socket: Handle<'a>) -> BifResult<'a> {
    finish(cx, || {
        let turn = Turn { cx, socket, operation: Operation::Connect, handle: Term::NIL };
        let (mut state, descriptor) = socket.open()?;
        if !state.is_connecting || !turn.is_due(&mut state) {
            return Err(Failure::State);
        }
        connected(turn, &mut state, descriptor.take_error().and_then(|error| error.map_or(Ok(()), Err)))
    })
}

fn connected<'a>(turn: Turn<'a>, state: &mut Socket, outcome: io::Result<()>) -> Outcome<'a> {
    turn.end(state);
    state.is_connecting = false;
    outcome?;
    state.is_connected = true;
    Ok(atom::OK.term())
}

#[bif("prim_socket:nif_shutdown/2")]
fn shutdown<'a>(cx: &'a Context, socket: Handle<'a>, way: Term<'a>) -> BifResult<'a> {
    finish(cx, || {
        let way = match way.as_atom().map(Atom::text) {
            Some("read") => Shutdown::Read,
            Some("write") => Shutdown::Write,
            Some("read_write") => Shutdown::Both,
            _ => return Ok(cx.make((atom::ERROR, (atom!("invalid"), (atom!("how"), way))))),
        };
        socket.open()?.1.shutdown(way)?;
        Ok(atom::OK.term())
    })
}

#[bif("prim_socket:nif_sockname/1")]
fn own_address<'a>(cx: &'a Context, socket: Handle<'a>) -> BifResult<'a> {
    finish(cx, || Ok(cx.make((atom::OK, address::encode(cx, &socket.open()?.1.local_addr()?)))))
}

#[bif("prim_socket:nif_peername/1")]
fn peer_address<'a>(cx: &'a Context, socket: Handle<'a>) -> BifResult<'a> {
    finish(cx, || Ok(cx.make((atom::OK, address::encode(cx, &socket.open()?.1.peer_addr()?)))))
}
