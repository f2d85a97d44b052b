//! The NIFs behind the `zlib` module, which queues input and then takes output a chunk at a time.

mod stream;

use std::collections::VecDeque;

use libz_rs_sys::{Z_BUF_ERROR, Z_DATA_ERROR, Z_MEM_ERROR, Z_NEED_DICT, Z_NO_FLUSH, Z_STREAM_END};
use parking_lot::{Mutex, MutexGuard};
use purlin_term::iodata::IoData;
use purlin_term::{Atom, Binary, OwnedTerm, Pid, Resource, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};
use stream::Direction::{self, Deflate, Inflate};
use stream::Stream;

use crate::support::{Handle, OrBadarg, charge_cells, require};

/// About what an open stream holds.
const STREAM_BYTES: usize = 1 << 17;
const MAX_CHUNK: usize = 1 << 20;
/// What `inflate` does with input after the end of the stream, besides dropping it.
const AFTER_END_ERROR: u8 = 0;
const AFTER_END_RESET: u8 = 1;

#[derive(Default)]
struct Session {
    /// None once it is closed.
    controller: Option<Pid>,
    stream: Option<Stream>,
    input: VecDeque<u8>,
    ended: bool,
    after_end: u8,
    stash: Option<OwnedTerm>,
}

type Z<'a> = Handle<'a, Mutex<Session>>;
type Done<'a> = BifResult<'a, Atom>;

fn fail<'a>(reason: &str) -> Raise<'a> {
    Raise::error(Atom::named(reason).term())
}

fn status_error<'a>(status: i32) -> Raise<'a> {
    fail(match status {
        Z_DATA_ERROR => "data_error",
        Z_MEM_ERROR => "mem_error",
        Z_BUF_ERROR => "buf_error",
        _ => "stream_error",
    })
}

fn check<'a>(status: i32) -> Done<'a> {
    if status < 0 { Err(status_error(status)) } else { Ok(atom::OK) }
}

fn lock<'a>(cx: &Context, Handle(session): Z<'a>) -> BifResult<'a, MutexGuard<'a, Session>> {
    let session = session.lock();
    match session.controller {
        Some(pid) if pid == cx.process().pid => Ok(session),
        Some(_) => Err(fail("not_on_controlling_process")),
        None => Err(fail("not_initialized")),
    }
}

fn started<'a>(stream: &mut Option<Stream>, direction: Direction) -> BifResult<'a, &mut Stream> {
    stream.as_mut().filter(|stream| stream.direction == direction).ok_or_else(|| fail("not_initialized"))
}

impl Session {
    fn start<'a>(&mut self, stream: Result<Stream, i32>) -> Done<'a> {
        if self.stream.is_some() {
            return Err(fail("already_initialized"));
        }
        (self.stream, self.ended) = (Some(stream.map_err(status_error)?), false);
        Ok(atom::OK)
    }

    fn reset<'a>(&mut self, direction: Direction) -> Done<'a> {
        let status = started(&mut self.stream, direction)?.reset();
        (self.input, self.ended) = (VecDeque::new(), false);
        check(status)
    }

    fn end<'a>(&mut self, direction: Direction) -> Done<'a> {
        let status = started(&mut self.stream, direction)?.end();
        let unfinished = !self.input.is_empty() || (direction == Inflate && !self.ended);
        *self = Session { controller: self.controller, ..Session::default() };
        check(if unfinished { Z_DATA_ERROR } else { status })
    }

    /// Reads and writes at most the given numbers of bytes.
    fn chunk<'a>(
        &mut self,
        cx: &'a Context,
        direction: Direction,
        sizes: (usize, usize),
        flush: i32,
    ) -> BifResult<'a> {
        let stream = started(&mut self.stream, direction)?;
        require(sizes.0 > 0 && (1..=MAX_CHUNK).contains(&sizes.1))?;
        let mut output = vec![0; sizes.1];
        let input = self.input.as_slices().0;
        let input = &input[..input.len().min(sizes.0)];
        let (status, read, written) =
            stream.run(input, &mut output, if input.len() == self.input.len() { flush } else { Z_NO_FLUSH });
        self.input.drain(..read);
        charge_cells(cx, 2 * (read + written));
        if status != Z_BUF_ERROR {
            check(status)?;
        }
        self.ended |= status == Z_STREAM_END;
        let chunks = cx.list((written > 0).then(|| cx.binary(&output[..written])));
        if status == Z_NEED_DICT {
            return Ok(cx.make((atom!("need_dictionary"), stream.adler(), chunks)));
        }
        let stuck = direction == Deflate && read + written == 0;
        let more = !stuck && (!self.input.is_empty() || (written == output.len() && status != Z_STREAM_END));
        Ok(cx.make((if more { atom!("continue") } else { atom!("finished") }, chunks)))
    }
}

#[bif("zlib:open_nif/0", writes)]
fn open(cx: &Context) -> Term<'_> {
    let session = Session { controller: Some(cx.process().pid), ..Session::default() };
    cx.resource(Resource::new(Mutex::new(session), STREAM_BYTES))
}

#[bif("zlib:close_nif/1")]
fn close<'a>(cx: &'a Context, z: Z<'a>) -> Done<'a> {
    *lock(cx, z)? = Session::default();
    Ok(atom::OK)
}

#[bif("zlib:set_controller_nif/2")]
fn set_controller<'a>(cx: &'a Context, z: Z<'a>, pid: Pid) -> Done<'a> {
    lock(cx, z)?.controller = Some(pid);
    Ok(atom::OK)
}

#[bif("zlib:enqueue_nif/2")]
fn enqueue<'a>(cx: &'a Context, z: Z<'a>, binaries: Vec<Binary<'a>>) -> Done<'a> {
    let mut session = lock(cx, z)?;
    session.stream.as_ref().ok_or_else(|| fail("not_initialized"))?;
    binaries.iter().for_each(|binary| session.input.extend(&binary[..]));
    Ok(atom::OK)
}

#[bif("zlib:getStash_nif/1")]
fn get_stash<'a>(cx: &'a Context, z: Z<'a>) -> BifResult<'a> {
    Ok(lock(cx, z)?
        .stash
        .as_ref()
        .map_or(atom!("empty").term(), |stash| cx.make((atom::OK, stash.copy_to(cx)))))
}

#[bif("zlib:setStash_nif/2")]
fn set_stash<'a>(cx: &'a Context, z: Z<'a>, term: Term<'a>) -> Done<'a> {
    lock(cx, z)?.stash = Some(OwnedTerm::new(term));
    Ok(atom::OK)
}

#[bif("zlib:clearStash_nif/1")]
fn clear_stash<'a>(cx: &'a Context, z: Z<'a>) -> Done<'a> {
    lock(cx, z)?.stash.take().map(|_| atom::OK).or_badarg()
}

#[bif("zlib:deflateInit_nif/6")]
fn deflate_init<'a>(
    cx: &'a Context,
    z: Z<'a>,
    level: i32,
    method: i32,
    window: i32,
    memory: i32,
    strategy: i32,
) -> Done<'a> {
    lock(cx, z)?.start(Stream::deflater(level, method, window, memory, strategy))
}

#[bif("zlib:deflateSetDictionary_nif/2")]
fn deflate_set_dictionary<'a>(cx: &'a Context, z: Z<'a>, dictionary: IoData<'a>) -> BifResult<'a, u32> {
    let mut session = lock(cx, z)?;
    let stream = started(&mut session.stream, Deflate)?;
    check(stream.set_dictionary(&dictionary)).map(|_| stream.adler())
}

#[bif("zlib:deflateParams_nif/3")]
fn deflate_params<'a>(cx: &'a Context, z: Z<'a>, level: i32, strategy: i32) -> Done<'a> {
    check(started(&mut lock(cx, z)?.stream, Deflate)?.set_parameters(level, strategy))
}

#[bif("zlib:deflateReset_nif/1")]
fn deflate_reset<'a>(cx: &'a Context, z: Z<'a>) -> Done<'a> {
    lock(cx, z)?.reset(Deflate)
}

#[bif("zlib:deflateEnd_nif/1")]
fn deflate_end<'a>(cx: &'a Context, z: Z<'a>) -> Done<'a> {
    lock(cx, z)?.end(Deflate)
}

#[bif("zlib:deflate_nif/4")]
fn deflate<'a>(cx: &'a Context, z: Z<'a>, input: usize, output: usize, flush: i32) -> BifResult<'a> {
    lock(cx, z)?.chunk(cx, Deflate, (input, output), flush)
}

#[bif("zlib:inflateInit_nif/3")]
fn inflate_init<'a>(cx: &'a Context, z: Z<'a>, window: i32, after_end: u8) -> Done<'a> {
    let mut session = lock(cx, z)?;
    session.start(Stream::inflater(window)).inspect(|_| session.after_end = after_end)
}

#[bif("zlib:inflateSetDictionary_nif/2")]
fn inflate_set_dictionary<'a>(cx: &'a Context, z: Z<'a>, dictionary: IoData<'a>) -> Done<'a> {
    check(started(&mut lock(cx, z)?.stream, Inflate)?.set_dictionary(&dictionary))
}

#[bif("zlib:inflateGetDictionary_nif/1")]
fn inflate_get_dictionary<'a>(cx: &'a Context, z: Z<'a>) -> BifResult<'a> {
    Ok(cx.binary(&started(&mut lock(cx, z)?.stream, Inflate)?.dictionary()))
}

#[bif("zlib:inflateReset_nif/1")]
fn inflate_reset<'a>(cx: &'a Context, z: Z<'a>) -> Done<'a> {
    lock(cx, z)?.reset(Inflate)
}

#[bif("zlib:inflateEnd_nif/1")]
fn inflate_end<'a>(cx: &'a Context, z: Z<'a>) -> Done<'a> {
    lock(cx, z)?.end(Inflate)
}

#[bif("zlib:inflate_nif/4")]
fn inflate<'a>(cx: &'a Context, z: Z<'a>, input: usize, output: usize, flush: i32) -> BifResult<'a> {
    let session = &mut *lock(cx, z)?;
    let stream = started(&mut session.stream, Inflate)?;
    if session.ended && !session.input.is_empty() {
        match session.after_end {
            AFTER_END_ERROR => return Err(status_error(Z_DATA_ERROR)),
            AFTER_END_RESET => session.ended = check(stream.reset()).map(|_| false)?,
            _ => session.input.clear(),
        }
    }
    session.chunk(cx, Inflate, (input, output), flush)
}
