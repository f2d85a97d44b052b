//! `prim_tty`: standard input and output. OTP does the line editing.

mod capabilities;
pub mod mode;
mod template;
mod width;

use std::os::fd::BorrowedFd;
use std::sync::{LazyLock, mpsc};

use parking_lot::RwLock;
use purlin_term::iodata::IoData;
use purlin_term::{Atom, FromTerm, Map, OwnedTerm, Pid, Resource, Term, atom};
use purlin_vm::{BifResult, Context, bif, process, scheduler};
use rustix::event::PollFlags;
use rustix::io::Errno;
use rustix::{stdio, termios};

use crate::descriptor::{ATOMIC_WRITE, is_ready, wait_until_ready, write_all};
use crate::environment::VARIABLES;
use crate::reply::{blocking, ok, reply};

const LARGEST_READ: usize = 1 << 16;

/// Using a standard stream takes a share of this.
static STREAMS: RwLock<()> = RwLock::new(());

/// Runs `work` with the terminal as it was found, while Erlang code waits to read and write.
pub(crate) fn take_over(work: impl FnOnce()) {
    let _streams = STREAMS.write();
    mode::with_original(work);
}

/// Adds to the input of the node's terminal, as if it were typed.
pub(crate) fn put_back(bytes: &[u8]) -> std::io::Result<()> {
    // SAFETY: the request reads one byte.
    let failed =
        bytes.iter().any(|byte| unsafe { libc::ioctl(0, libc::TIOCSTI, std::ptr::from_ref(byte)) } < 0);
    if failed { Err(std::io::Error::last_os_error()) } else { Ok(()) }
}

/// A standard stream, given by its name or by what `tty_create` made of that.
#[derive(Clone, Copy)]
struct Stream(BorrowedFd<'static>);

impl FromTerm<'_> for Stream {
    fn from_term(term: Term<'_>) -> Option<Stream> {
        match term.as_atom().map(Atom::text) {
            Some("stdin") => Some(Stream(stdio::stdin())),
            Some("stdout") => Some(Stream(stdio::stdout())),
            Some("stderr") => Some(Stream(stdio::stderr())),
            _ => term.as_resource()?.get().copied(),
        }
    }
}

/// Takes messages to send when there is input.
static INPUT_WATCHER: LazyLock<mpsc::Sender<(Pid, OwnedTerm)>> = LazyLock::new(|| {
    let (sender, requests) = mpsc::channel();
    scheduler::spawn_thread("stdin", || {
        for (reader, message) in requests {
            wait_until_ready(stdio::stdin(), PollFlags::IN);
            drop(STREAMS.read());
            process::send(reader, message);
        }
    });
    sender
});

fn unsupported() -> (Atom, Atom) {
    (atom::ERROR, atom!("enotsup"))
}

#[bif("prim_tty:isatty/1", reads)]
fn isatty(stream: Stream) -> bool {
    termios::isatty(stream.0)
}

#[bif("prim_tty:tty_create/1", writes)]
fn create(cx: &Context, output: Stream) -> (Atom, Term<'_>) {
    (atom::OK, cx.resource(Resource::new(output, 0)))
}

#[bif("prim_tty:tty_init/2", writes)]
fn init<'a>(cx: &'a Context, tty: Stream, options: Map<'a>) -> Term<'a> {
    let input = options.get(atom!("input").term()).and_then(Term::as_atom);
    let outcome = match input.map_or("", Atom::text) {
        "raw" if !termios::isatty(stdio::stdin()) || !isatty(tty) => return cx.make(unsupported()),
        "raw" => mode::set_raw(true),
        "cooked" => mode::set_raw(false),
        _ => Ok(()),
    };
    outcome.map_or_else(|_| cx.make(unsupported()), |()| atom::OK.term())
}

/// A terminal that has hung up is not open.
#[bif("prim_tty:tty_is_open/2", reads)]
fn is_open(_tty: Stream, stream: Stream) -> bool {
    !is_ready(stream.0, PollFlags::empty())
}

/// Says whether the locale is a UTF-8 one.
#[bif("prim_tty:setlocale/1", reads)]
fn setlocale(_tty: Stream) -> bool {
    let variables = VARIABLES.read();
    let settings = ["LC_ALL", "LC_CTYPE", "LANG"].map(|name| variables.get(std::ffi::OsStr::new(name)));
    let locale = settings.into_iter().flatten().find(|locale| !locale.is_empty());
    locale.is_some_and(|locale| locale.to_string_lossy().to_lowercase().replace('-', "").contains("utf8"))
}

#[bif("prim_tty:tty_encoding/1", reads)]
fn encoding(_tty: Stream) -> Atom {
    atom!("utf8")
}

#[bif("prim_tty:tty_window_size/1", reads)]
fn window_size(cx: &Context, tty: Stream) -> Term<'_> {
    match termios::tcgetwinsize(tty.0) {
        Ok(size) if size.ws_col > 0 => cx.make((atom::OK, (size.ws_col, size.ws_row))),
        _ => cx.make(unsupported()),
    }
}

#[bif("prim_tty:tty_select/2", writes)]
fn select<'a>(cx: &'a Context, tty: Term<'a>, tag: Term<'a>) -> Atom {
    let (reader, message) = (cx.process().pid, cx.make((atom!("select"), tty, tag, atom!("ready_input"))));
    _ = INPUT_WATCHER.send((reader, OwnedTerm::new(message)));
    atom::OK
}

#[bif("prim_tty:read_nif/3", writes)]
fn read<'a>(cx: &'a Context, tty: Term<'a>, tag: Term<'a>, count: usize) -> (Atom, Term<'a>) {
    let mut bytes = vec![0; count.clamp(1, LARGEST_READ)];
    let share = STREAMS.try_read();
    let has_input = share.is_some() && is_ready(stdio::stdin(), PollFlags::IN);
    let count = match if has_input { rustix::io::read(stdio::stdin(), &mut bytes) } else { Err(Errno::AGAIN) }
    {
        Err(Errno::AGAIN | Errno::INTR) => 0,
        Ok(0) | Err(_) => return (atom::ERROR, atom!("closed").term()),
        Ok(count) => count,
    };
    select(cx, tty, tag);
    (atom::OK, cx.binary(&bytes[..count]))
}

#[bif("prim_tty:write_nif/2")]
fn write<'a>(cx: &'a Context, tty: Stream, data: IoData<'a>) -> BifResult<'a> {
    if let Some(_share) = STREAMS.try_read()
        && data.len() <= ATOMIC_WRITE
        && is_ready(tty.0, PollFlags::OUT)
    {
        return Ok(reply(cx, ok(write_all(tty.0, &data))));
    }
    let data = data.0.into_owned();
    blocking(cx, move || {
        // A write that the terminal holds up must not keep the menu from opening.
        drop(STREAMS.read());
        ok(write_all(tty.0, &data))
    })
}
