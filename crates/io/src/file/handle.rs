//! Open files. One closes when it is asked to, when the process that opened it exits, or when no term
//! refers to it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Once, Weak};

use parking_lot::Mutex;
use purlin_term::iodata::IoData;
use purlin_term::{Atom, FromTerm, Heap, IntoTerm, List, Pid, Resource, Term, atom};
use purlin_vm::scheduler::DIRTY_IO;
use purlin_vm::{BifResult, Context, Raise, bif, process};
use rustix::fs::{Advice, FallocateFlags, Mode, OFlags};

use super::info::FileInfo;
use super::{NativePath, cached};
use crate::descriptor;
use crate::reply::{Bytes, blocking, errno, ok, reply};

struct OpenFile {
    owner: Pid,
    /// It is a regular file that has nothing to write out.
    closes_at_once: bool,
    /// Each call under way holds a share, so closing never waits for one.
    file: Mutex<Option<Arc<File>>>,
}

/// By owner and address.
static OPEN_FILES: Mutex<BTreeMap<(Pid, usize), Weak<OpenFile>>> = Mutex::new(BTreeMap::new());

impl Drop for OpenFile {
    fn drop(&mut self) {
        OPEN_FILES.lock().remove(&(self.owner, std::ptr::from_ref(self).addr()));
    }
}

fn close_files_of(cx: &Context, _reason: Term<'_>) {
    let pid = cx.process().pid;
    let files: Vec<_> =
        OPEN_FILES.lock().range((pid, 0)..=(pid, usize::MAX)).map(|entry| entry.1.clone()).collect();
    for file in files.iter().filter_map(|open| open.upgrade()?.file.lock().take()) {
        DIRTY_IO.submit(|| drop(file));
    }
}

#[derive(Clone)]
pub struct Handle(Arc<OpenFile>);

impl FromTerm<'_> for Handle {
    fn from_term(term: Term<'_>) -> Option<Handle> {
        term.as_resource()?.get().cloned()
    }
}

impl Handle {
    fn open(cx: &Context, open: impl FnOnce() -> io::Result<File> + Send + 'static) -> BifResult<'_> {
        Err(cx.run_dirty(&DIRTY_IO, open, |cx, file| Ok(Handle::adopt(cx, file, false))))
    }

    fn adopt(cx: &Context, file: io::Result<File>, closes_at_once: bool) -> Term<'_> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| process::add_exit_hook(close_files_of));
        let owner = cx.process().pid;
        let adopt = |file| {
            let open = Arc::new(OpenFile { owner, closes_at_once, file: Mutex::new(Some(Arc::new(file))) });
            process::table::watch_exit(owner);
            OPEN_FILES.lock().insert((owner, Arc::as_ptr(&open).addr()), Arc::downgrade(&open));
            (atom::OK, cx.resource(Resource::new(Handle(open), 0)))
        };
        reply(cx, file.map(adopt))
    }

    /// Reads at the offset, or else at the file's position.
    fn read(self, cx: &Context, offset: Option<Integer>, count: Integer) -> BifResult<'_> {
        let checked = || Ok((self.file()?, offset.map(unsigned).transpose()?, unsigned(count)?));
        let (file, offset, count) = match checked() {
            Ok(checked) => checked,
            Err(error) => return Ok(reply(cx, Err::<Atom, _>(error))),
        };
        cached::read(&file.clone(), offset, count, |first, is_all| {
            cx.charge(cached::REDUCTIONS + first.len() / 256);
            if is_all {
                return Ok(cx.make(Data((count == 0 || !first.is_empty()).then(|| cx.binary(first)))));
            }
            let first = io::Cursor::new(first.to_vec());
            blocking(cx, move || match offset {
                Some(offset) => read_up_to(At(&file, offset), count),
                None => read_up_to(first.chain(&*file), count),
            })
        })
    }

    pub fn file(&self) -> io::Result<Arc<File>> {
        self.0.file.lock().clone().ok_or_else(invalid)
    }

    fn run<T: for<'h> IntoTerm<'h>>(
        self,
        cx: &Context,
        work: impl FnOnce(&File) -> io::Result<T> + Send + 'static,
    ) -> BifResult<'_> {
        blocking(cx, move || work(&*self.file()?))
    }
}

fn invalid() -> io::Error {
    errno(libc::EINVAL)
}

/// An offset or a size. One that is out of range becomes a value that gives `einval` too.
#[derive(Clone, Copy)]
struct Integer(i64);

impl FromTerm<'_> for Integer {
    fn from_term(term: Term<'_>) -> Option<Integer> {
        term.is_integer().then(|| Integer(term.decode().unwrap_or(i64::MIN)))
    }
}

fn unsigned(number: Integer) -> io::Result<u64> {
    number.0.try_into().map_err(|_| invalid())
}

/// `{ok, Data}`, or `eof`.
struct Data<T>(Option<T>);

impl<'a, T: IntoTerm<'a>> IntoTerm<'a> for Data<T> {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        self.0.map_or(atom!("eof").term(), |data| heap.make((atom::OK, data)))
    }
}

/// Reads from an offset without moving the file's position.
struct At<'f>(&'f File, u64);

impl Read for At<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read_at(out, self.1).inspect(|&count| self.1 += count as u64)
    }
}

/// Reads `count` bytes, or fewer at the end of the file.
fn read_up_to(source: impl Read, count: u64) -> io::Result<Data<Bytes>> {
    const LARGEST_GUESS: u64 = 1 << 20;
    let mut bytes = Vec::with_capacity(count.min(LARGEST_GUESS) as usize);
    source.take(count).read_to_end(&mut bytes)?;
    Ok(Data((count == 0 || !bytes.is_empty()).then_some(Bytes(bytes))))
}

#[bif("prim_file:open_nif/2")]
fn open<'a>(cx: &'a Context, path: NativePath, modes: List<'a>) -> BifResult<'a> {
    let has = |name: &str| { modes }.any(|mode| mode.as_atom().is_some_and(|mode| mode.text() == name));
    let writes = has("write") || has("append") || has("exclusive");
    let mut flags = match (has("read"), writes) {
        (_, false) => OFlags::RDONLY,
        (true, true) => OFlags::RDWR | OFlags::CREATE,
        (false, true) if has("append") => OFlags::WRONLY | OFlags::CREATE,
        (false, true) => OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC,
    };
    flags.set(OFlags::APPEND, has("append"));
    flags.set(OFlags::EXCL, has("exclusive"));
    flags.set(OFlags::SYNC, has("sync"));
    flags.set(OFlags::DIRECTORY, has("directory"));
    let allows_directory = has("directory") || has("skip_type_check");
    if let Some(file) = (flags == OFlags::RDONLY).then(|| cached::open(&path.0)).flatten() {
        return Ok(Handle::adopt(cx, file.map(|(file, _)| file), true));
    }
    Handle::open(cx, move || {
        let file = File::from(rustix::fs::open(path.0, flags | OFlags::CLOEXEC, Mode::from_raw_mode(0o666))?);
        if !writes && !allows_directory && file.metadata()?.is_dir() {
            return Err(errno(libc::EISDIR));
        }
        Ok(file)
    })
}

#[bif("prim_file:file_desc_to_ref_nif/1")]
fn open_descriptor(cx: &Context, fd: i32) -> BifResult<'_> {
    Handle::open(cx, move || descriptor::duplicate(fd).map(File::from))
}

#[bif("prim_file:close_nif/1", "prim_file:delayed_close_nif/1")]
fn close(cx: &Context, handle: Handle) -> BifResult<'_> {
    let file = handle.0.file.lock().take();
    if handle.0.closes_at_once && file.is_some() {
        return Ok(atom::OK.term());
    }
    blocking(cx, || {
        // Some file systems report a failed write only now, which dropping the file would hide.
        let last_share = Arc::into_inner(file.ok_or_else(invalid)?);
        // SAFETY: the descriptor is ours alone, and is not used again.
        match last_share.map(|file| unsafe { libc::close(file.into_raw_fd()) }) {
            Some(-1) => Err(io::Error::last_os_error()),
            _ => Ok(atom::OK),
        }
    })
}

#[bif("prim_file:read_nif/2")]
fn read(cx: &Context, handle: Handle, count: Integer) -> BifResult<'_> {
    handle.read(cx, None, count)
}

#[bif("prim_file:pread_nif/3")]
fn pread(cx: &Context, handle: Handle, offset: Integer, count: Integer) -> BifResult<'_> {
    handle.read(cx, Some(offset), count)
}

/// Reads a size and a pointer, then the data that they describe.
#[bif("prim_file:ipread_s32bu_p32bu_nif/3")]
fn indirect_read(cx: &Context, handle: Handle, offset: Integer, max_size: Integer) -> BifResult<'_> {
    handle.run(cx, move |file| {
        let header =
            read_up_to(At(file, unsigned(offset)?), 8)?.0.and_then(|header| header.0.try_into().ok());
        let Some(header) = header.map(u64::from_be_bytes) else { return Ok(Data(None)) };
        let (size, pointer) = (header >> 32, header & 0xffff_ffff);
        if size > unsigned(max_size)? {
            return Ok(Data(None));
        }
        Ok(Data(Some((
            size,
            pointer,
            BytesOrEof(read_up_to(At(file, pointer), size)?.0.filter(|_| size > 0)),
        ))))
    })
}

struct BytesOrEof(Option<Bytes>);

impl<'a> IntoTerm<'a> for BytesOrEof {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        self.0.map_or(atom!("eof").term(), |bytes| heap.make(bytes))
    }
}

#[bif("prim_file:write_nif/2")]
fn write<'a>(cx: &'a Context, handle: Handle, data: IoData<'a>) -> BifResult<'a> {
    let data = data.0.into_owned();
    handle.run(cx, move |mut file| ok(file.write_all(&data)))
}

#[bif("prim_file:pwrite_nif/3")]
fn pwrite<'a>(cx: &'a Context, handle: Handle, offset: Integer, data: IoData<'a>) -> BifResult<'a> {
    let data = data.0.into_owned();
    handle.run(cx, move |file| ok(file.write_all_at(&data, unsigned(offset)?)))
}

#[bif("prim_file:seek_nif/3")]
fn seek(cx: &Context, handle: Handle, mark: Atom, offset: Integer) -> BifResult<'_> {
    let target = match mark.text() {
        "bof" => unsigned(offset).map(SeekFrom::Start),
        "cur" => Ok(SeekFrom::Current(offset.0)),
        "eof" => Ok(SeekFrom::End(offset.0)),
        _ => return Err(Raise::BADARG),
    };
    handle.run(cx, |mut file| Ok((atom::OK, file.seek(target?)?)))
}

#[bif("prim_file:sync_nif/2")]
fn sync(cx: &Context, handle: Handle, data_only: u8) -> BifResult<'_> {
    handle.run(cx, move |file| ok(if data_only != 0 { file.sync_data() } else { file.sync_all() }))
}

#[bif("prim_file:truncate_nif/1")]
fn truncate(cx: &Context, handle: Handle) -> BifResult<'_> {
    handle.run(cx, |mut file| {
        let position = file.stream_position()?;
        ok(file.set_len(position))
    })
}

#[bif("prim_file:allocate_nif/3")]
fn allocate(cx: &Context, handle: Handle, offset: Integer, length: Integer) -> BifResult<'_> {
    handle.run(cx, move |file| {
        ok(rustix::fs::fallocate(file, FallocateFlags::empty(), unsigned(offset)?, unsigned(length)?))
    })
}

#[bif("prim_file:advise_nif/4")]
fn advise(cx: &Context, handle: Handle, offset: Integer, length: Integer, advice: Atom) -> BifResult<'_> {
    handle.run(cx, move |file| {
        let advice = match advice.text() {
            "normal" => Advice::Normal,
            "random" => Advice::Random,
            "sequential" => Advice::Sequential,
            "will_need" => Advice::WillNeed,
            "dont_need" => Advice::DontNeed,
            "no_reuse" => Advice::NoReuse,
            _ => return Err(invalid()),
        };
        ok(rustix::fs::fadvise(file, unsigned(offset)?, unsigned(length)?.try_into().ok(), advice))
    })
}

#[bif("prim_file:read_handle_info_nif/1")]
fn read_info(cx: &Context, handle: Handle) -> BifResult<'_> {
    handle.run(cx, |file| file.metadata().map(FileInfo::of_handle))
}

#[bif("prim_file:get_handle_nif/1", reads)]
fn get_handle(cx: &Context, handle: Handle) -> Term<'_> {
    reply(cx, handle.file().map(|file| cx.binary(&file.as_raw_fd().to_ne_bytes())))
}
