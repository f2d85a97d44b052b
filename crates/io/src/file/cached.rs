//! File calls that the kernel can answer from its caches. They cannot block, so they need no dirty thread.
//! Each gives `None`, or less than was asked for, where it would have had to wait.

use std::cell::RefCell;
use std::fs::{File, Metadata};
use std::io::{self, IoSliceMut};
use std::path::Path;

use purlin_term::{Heap, Term};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::io::{Errno, ReadWriteFlags, preadv2};

/// What a call is charged, so that a loop of them yields about as often as other work.
pub const REDUCTIONS: usize = 400;
/// Copying more would hold up the scheduler.
const LARGEST_FILE: u64 = 2 << 20;
const LARGEST_READ: usize = 256 << 10;
const AT_THE_POSITION: u64 = u64::MAX;

pub fn metadata(path: &Path, follows_links: bool) -> Option<io::Result<Metadata>> {
    let links = if follows_links { OFlags::empty() } else { OFlags::NOFOLLOW };
    match openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC | links, Mode::empty(), ResolveFlags::CACHED) {
        Ok(found) => Some(File::from(found).metadata()),
        Err(error @ (Errno::NOENT | Errno::NOTDIR)) => Some(Err(error.into())),
        Err(_) => None,
    }
}

/// Opens a regular file for reading, and gives its size.
pub fn open(path: &Path) -> Option<io::Result<(File, u64)>> {
    match metadata(path, true)? {
        Ok(found) => found.is_file().then(|| Ok((File::open(path)?, found.len()))),
        Err(error) => Some(Err(error)),
    }
}

/// Fills `out` as far as it can. Says how far that was, and whether that is all there is to give.
fn fill(file: &File, offset: Option<u64>, out: &mut [u8]) -> (usize, bool) {
    let mut done = 0;
    while done < out.len() {
        let at = offset.map_or(AT_THE_POSITION, |offset| offset + done as u64);
        match preadv2(file, &mut [IoSliceMut::new(&mut out[done..])], at, ReadWriteFlags::NOWAIT) {
            Ok(0) => break,
            Ok(count) => done += count,
            Err(_) => return (done, false),
        }
    }
    (done, true)
}

/// Gives `consume` the first of `count` bytes, and whether there are no more to wait for.
pub fn read<R>(file: &File, offset: Option<u64>, count: u64, consume: impl FnOnce(&[u8], bool) -> R) -> R {
    thread_local!(static SCRATCH: RefCell<Vec<u8>> = RefCell::new(vec![0; LARGEST_READ]));
    SCRATCH.with_borrow_mut(|scratch| {
        let (done, is_all) =
            scratch.get_mut(..count as usize).map_or((0, false), |out| fill(file, offset, out));
        consume(&scratch[..done], is_all)
    })
}

/// The files of `/proc` and `/sys` have other sizes than they say, and so give `None`.
pub fn read_whole<'a>(heap: &'a Heap, file: &File, size: u64) -> Option<Term<'a>> {
    let mut is_whole = false;
    let binary = (1..=LARGEST_FILE).contains(&size).then(|| {
        heap.bitstring_with(8 * size as usize, |out| is_whole = fill(file, Some(0), out) == (out.len(), true))
    });
    binary.filter(|_| is_whole && fill(file, Some(size), &mut [0]) == (0, true))
}
