//! Receiving. A size of 0 stands for that of the socket's buffer.

use purlin_io::net::message::{self, Received};
use purlin_term::{Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::names::MESSAGE_FLAGS;
use crate::queue::{Operation, Turn};
use crate::socket::{Handle, Socket};
use crate::terms::{Failure, Outcome, finish, map};
use crate::{address, control};

/// More than a kernel buffers. A longer receive takes several calls.
const LARGEST_READ: usize = 32 << 20;
const LARGEST_CONTROL: usize = 1 << 20;
const MOST_MESSAGES: usize = 1024;
const BYTES_PER_REDUCTION: usize = 256;

#[derive(Clone, Copy)]
struct Request<'a> {
    turn: Turn<'a>,
    size: usize,
    /// None if control messages are not wanted.
    control_size: Option<usize>,
    flags: i32,
}

impl<'a> Request<'a> {
    fn new(cx: &'a Context, socket: Handle<'a>, size: usize, flags: i32, handle: Term<'a>) -> Self {
        Request {
            turn: Turn { cx, socket, operation: Operation::Read, handle },
            size,
            control_size: None,
            flags,
        }
    }

    fn sizes(self, state: &Socket) -> (usize, usize) {
        let or = |size, default| if size == 0 { default } else { size };
        let control_size = self.control_size.map_or(0, |size| or(size, state.settings.control_buffer));
        (or(self.size, state.settings.buffer).min(LARGEST_READ), control_size.min(LARGEST_CONTROL))
    }

    /// Receives once, and replies with what `reply` makes of that.
    fn run(self, reply: impl FnOnce(&mut Socket, Received) -> Outcome<'a>) -> BifResult<'a> {
        let turn = self.turn;
        finish(turn.cx, || {
            let (mut state, descriptor) = turn.socket.open()?;
            let (size, control_size) = self.sizes(&state);
            let receive = || message::receive(&descriptor, size, control_size, self.flags);
            let Some(received) = turn.attempt(&mut state, receive)? else {
                state.full_reads = 0;
                return turn.wait(&mut state);
            };
            if received.data.is_empty() && state.kind.is_stream() && received.flags & libc::MSG_ERRQUEUE == 0
            {
                return Err(turn.fail(&mut state, Failure::Error(atom!("closed"))));
            }
            turn.cx.charge(received.data.len() / BYTES_PER_REDUCTION);
            reply(&mut state, received)
        })
    }

    fn done(self, state: &mut Socket, size: usize, value: Term<'a>) -> Outcome<'a> {
        state.reads.add_packet(size);
        state.full_reads = 0;
        if state.settings.selects_after_read && self.turn.will_wait() {
            return self.turn.wait(state).map(|_| self.turn.cx.make((atom!("select_read"), value)));
        }
        self.turn.end(state);
        Ok(self.turn.cx.make((atom::OK, value)))
    }
}

#[bif("prim_socket:nif_recv/4")]
fn receive<'a>(
    cx: &'a Context,
    socket: Handle<'a>,
    size: usize,
    flags: i32,
    handle: Term<'a>,
) -> BifResult<'a> {
    let request = Request::new(cx, socket, size, flags, handle);
    request.run(|state, received| {
        let (length, data) = (received.data.len(), cx.binary(&received.data));
        if state.kind.is_stream() && length < size {
            state.reads.bytes += length as u64;
            return Ok(cx.make((request.turn.wait(state)?, data)));
        }
        state.full_reads += 1;
        let may_have_more = state.kind.is_stream() && size == 0 && length == state.settings.buffer;
        if may_have_more && state.full_reads != state.settings.reads_at_a_time && flags & libc::MSG_PEEK == 0
        {
            state.reads.bytes += length as u64;
            return Ok(cx.make((atom!("more"), data)));
        }
        request.done(state, length, data)
    })
}

#[bif("prim_socket:nif_recvfrom/4")]
fn receive_from<'a>(
    cx: &'a Context,
    socket: Handle<'a>,
    size: usize,
    flags: i32,
    handle: Term<'a>,
) -> BifResult<'a> {
    let request = Request::new(cx, socket, size, flags, handle);
    request.run(|state, Received { data, sender, .. }| {
        request.done(state, data.len(), cx.make((address::encode(cx, &sender), cx.binary(&data))))
    })
}

fn describe<'a>(cx: &'a Context, received: &Received) -> Term<'a> {
    let fields = [
        ("iov", cx.list([cx.binary(&received.data)])),
        ("ctrl", control::encode(cx, &received.control)),
        ("flags", MESSAGE_FLAGS.flags(cx, received.flags)),
    ];
    let sender = (received.sender.len() > 0).then(|| ("addr", address::encode(cx, &received.sender)));
    map(cx, fields.into_iter().chain(sender))
}

#[bif("prim_socket:nif_recvmsg/5")]
fn receive_message<'a>(
    cx: &'a Context,
    socket: Handle<'a>,
    size: usize,
    control_size: usize,
    flags: i32,
    handle: Term<'a>,
) -> BifResult<'a> {
    let request =
        Request { control_size: Some(control_size), ..Request::new(cx, socket, size, flags, handle) };
    request.run(|state, received| request.done(state, received.data.len(), describe(cx, &received)))
}

#[bif("prim_socket:nif_recvmmsg/6")]
fn receive_messages<'a>(
    cx: &'a Context,
    socket: Handle<'a>,
    count: usize,
    size: usize,
    control_size: usize,
    flags: i32,
    handle: Term<'a>,
) -> BifResult<'a> {
    let others = count.min(MOST_MESSAGES).checked_sub(1).ok_or(Raise::BADARG)?;
    let request =
        Request { control_size: Some(control_size), ..Request::new(cx, socket, size, flags, handle) };
    request.run(|state, first| {
        let ((size, control_size), mut messages) = (request.sizes(state), vec![describe(cx, &first)]);
        while messages.len() <= others
            && let Some(descriptor) = &state.descriptor
            && let Ok(next) = message::receive(descriptor, size, control_size, flags)
            && !(next.data.is_empty() && state.kind.is_stream())
        {
            state.reads.add_packet(next.data.len());
            messages.push(describe(cx, &next));
        }
        cx.charge(messages.len());
        request.done(state, first.data.len(), cx.list(messages))
    })
}
