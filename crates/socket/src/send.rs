//! Sending.

use std::io::{self, IoSlice};
use std::sync::Arc;

use purlin_io::net::{self, message};
use purlin_term::{Atom, Binary, Map, OwnedTerm, Term, atom};
use purlin_vm::scheduler::DIRTY_IO;
use purlin_vm::{BifResult, Context, Raise, bif};
use socket2::SockAddr;

use crate::connection::decode_address;
use crate::queue::{Operation, Turn};
use crate::socket::Handle;
use crate::terms::{Failure, Outcome, field, finish};
use crate::{address, control};

/// The most pieces that one system call takes.
pub const IOV_MAX: usize = libc::UIO_MAXIOV as usize;
const BYTES_PER_REDUCTION: usize = 256;

#[derive(Default)]
struct Message<'a> {
    to: Option<SockAddr>,
    control: Vec<u8>,
    pieces: Vec<Binary<'a>>,
    /// Some pieces did not fit.
    is_cut: bool,
}

impl<'a> Message<'a> {
    fn new(fields: Option<Map<'a>>, pieces: Term<'a>) -> Outcome<'a, Self> {
        let part = |key| field::<Term<'a>>(fields?, key);
        let invalid = |key| Failure::Invalid(Atom::named(key));
        let to = part("addr").map(|to| address::decode(to).ok_or_else(|| invalid("addr"))).transpose()?;
        let control =
            part("ctrl").map_or(Some(Vec::new()), control::decode).ok_or_else(|| invalid("ctrl"))?;
        let mut cells = pieces.cells();
        let pieces: Option<Vec<_>> = cells.by_ref().take(IOV_MAX).map(Term::as_binary).collect();
        let pieces = pieces.filter(|_| cells.rest().is_list()).ok_or_else(|| invalid("iov"))?;
        Ok(Message { to, control, pieces, is_cut: !cells.rest().is_nil() })
    }

    fn size(&self) -> usize {
        self.pieces.iter().map(|piece| piece.len()).sum()
    }

    fn send(&self, descriptor: &socket2::Socket, flags: i32) -> io::Result<usize> {
        let slices: Vec<_> = self.pieces.iter().map(|piece| IoSlice::new(piece)).collect();
        message::send(descriptor, self.to.as_ref(), &slices, &self.control, flags)
    }
}

fn transmit<'a>(
    cx: &'a Context,
    socket: Handle<'a>,
    handle: Term<'a>,
    message: Message<'a>,
    flags: i32,
) -> Outcome<'a> {
    let (turn, (mut state, descriptor)) =
        (Turn { cx, socket, operation: Operation::Write, handle }, socket.open()?);
    if message.is_cut && !state.kind.is_stream() {
        return Err(Failure::Invalid(atom!("iov")));
    }
    let Some(sent) = turn.attempt(&mut state, || message.send(&descriptor, flags))? else {
        return turn.wait(&mut state);
    };
    cx.charge(sent / BYTES_PER_REDUCTION);
    let is_partial = sent < message.size();
    if (is_partial || message.is_cut) && state.kind.is_stream() {
        state.writes.bytes += sent as u64;
        if is_partial {
            return Ok(cx.make((turn.wait(&mut state)?, sent)));
        }
        turn.hold(&mut state);
        return Ok(cx.make((atom!("iov"), sent)));
    }
    state.writes.add_packet(sent);
    turn.end(&mut state);
    Ok(if is_partial { cx.make((atom::OK, sent)) } else { atom::OK.term() })
}

#[bif("prim_socket:nif_send/4")]
fn send<'a>(
    cx: &'a Context,
    socket: Handle<'a>,
    data: Binary<'a>,
    flags: i32,
    handle: Term<'a>,
) -> BifResult<'a> {
    finish(cx, || transmit(cx, socket, handle, Message { pieces: vec![data], ..Message::default() }, flags))
}

#[bif("prim_socket:nif_sendto/5")]
fn send_to<'a>(
    cx: &'a Context,
    socket: Handle<'a>,
    data: Binary<'a>,
    to: Term<'a>,
    flags: i32,
    handle: Term<'a>,
) -> BifResult<'a> {
    finish(cx, || {
        let message = Message { to: Some(decode_address(to)?), pieces: vec![data], ..Message::default() };
        transmit(cx, socket, handle, message, flags)
    })
}

#[bif("prim_socket:nif_sendv/3")]
fn send_pieces<'a>(cx: &'a Context, socket: Handle<'a>, pieces: Term<'a>, handle: Term<'a>) -> BifResult<'a> {
    finish(cx, || transmit(cx, socket, handle, Message::new(None, pieces)?, 0))
}

#[bif("prim_socket:nif_sendmsg/5")]
fn send_message<'a>(
    cx: &'a Context,
    socket: Handle<'a>,
    fields: Map<'a>,
    flags: i32,
    handle: Term<'a>,
    pieces: Term<'a>,
) -> BifResult<'a> {
    finish(cx, || transmit(cx, socket, handle, Message::new(Some(fields), pieces)?, flags))
}

/// Unless all went, the reply gives the index of each message that did not, and how much of it did.
#[bif("prim_socket:nif_sendmmsg/4")]
fn send_messages<'a>(
    cx: &'a Context,
    socket: Handle<'a>,
    messages: Vec<Map<'a>>,
    flags: i32,
    handle: Term<'a>,
) -> BifResult<'a> {
    let decode = |&fields| Message::new(Some(fields), field(fields, "iov")?).ok().filter(|it| !it.is_cut);
    let messages: Vec<_> = messages.iter().map(decode).collect::<Option<_>>().ok_or(Raise::BADARG)?;
    finish(cx, || {
        let (turn, (mut state, descriptor)) =
            (Turn { cx, socket, operation: Operation::Write, handle }, socket.open()?);
        let Some(first) = messages.first() else { return Ok(atom::OK.term()) };
        let Some(mut sent) = turn.attempt(&mut state, || first.send(&descriptor, flags))? else {
            return turn.wait(&mut state).map(|_| cx.make((atom!("select_write"), 0)));
        };
        turn.end(&mut state);
        let mut unsent = Vec::new();
        for (index, message) in messages.iter().enumerate() {
            if index > 0 {
                let outcome = unsent.is_empty().then(|| message.send(&descriptor, flags));
                let Some(Ok(more)) = outcome else {
                    unsent.push((index, 0));
                    continue;
                };
                sent = more;
            }
            state.writes.add_packet(sent);
            unsent.extend((sent < message.size()).then_some((index, sent)));
        }
        cx.charge(messages.len());
        Ok(if unsent.is_empty() { atom::OK.term() } else { cx.make((atom::OK, unsent)) })
    })
}

/// With no file, it goes on with the one that it last stopped in. A count of 0 is the whole file.
#[bif("prim_socket:nif_sendfile/4,5")]
fn send_file<'a>(
    cx: &'a Context,
    socket: Handle<'a>,
    handle: Term<'a>,
    offset: u64,
    count: u64,
    file: Option<purlin_io::file::Handle>,
) -> BifResult<'a> {
    let mut transfer = None;
    let reply = finish(cx, || {
        let (turn, (mut state, descriptor)) =
            (Turn { cx, socket, operation: Operation::SendFile, handle }, socket.open()?);
        if !turn.is_due(&mut state) {
            return turn.wait(&mut state);
        }
        let file = file.map(|file| file.file()).transpose()?.or(state.file_in_transit.take());
        transfer = Some((descriptor, file.ok_or(Failure::State)?));
        turn.hold(&mut state);
        Ok(Term::NIL)
    });
    let Some((descriptor, file)) = transfer else { return reply };
    let (resource, handle) = (socket.resource.share(), OwnedTerm::new(handle));
    let work =
        move || (net::send_file(&descriptor, &file, offset, if count == 0 { u64::MAX } else { count }), file);
    Err(cx.run_dirty(&DIRTY_IO, work, |cx, ((sent, outcome), file)| {
        let socket = cx.resource(resource).decode().ok_or(Raise::BADARG)?;
        let turn = Turn { cx, socket, operation: Operation::SendFile, handle: handle.move_to(cx) };
        finish(cx, || file_sent(turn, file, sent, outcome))
    }))
}

fn file_sent(turn: Turn<'_>, file: Arc<std::fs::File>, sent: u64, outcome: io::Result<()>) -> Outcome<'_> {
    // A close meanwhile has sent an `abort` message, which the caller takes while it waits.
    let Ok((mut state, _)) = turn.socket.open() else { return Ok(turn.cx.make((atom!("select"), sent))) };
    state.file_sends.add_packet(sent as usize);
    if turn.attempt(&mut state, || outcome)?.is_none() {
        state.file_in_transit = Some(file);
        return Ok(turn.cx.make((turn.wait(&mut state)?, sent)));
    }
    turn.end(&mut state);
    Ok(turn.cx.make((atom::OK, sent)))
}
