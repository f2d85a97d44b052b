//! The `file_info` record, and the calls that change what it shows.

use std::fs::{self, Metadata, Permissions};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::Path;

use purlin_term::{Atom, Heap, IntoTerm, Term, atom};
use purlin_vm::{BifResult, Context, bif};
use rustix::fs::{Access, AtFlags, CWD, Timespec, Timestamps};

use super::{NativePath, cached};
use crate::reply::{blocking, ok, reply};

pub struct FileInfo {
    metadata: Metadata,
    readable: bool,
    writable: bool,
}

impl FileInfo {
    fn of_path(metadata: Metadata, path: &Path) -> FileInfo {
        let allows = |access| rustix::fs::access(path, access).is_ok();
        let both = allows(Access::READ_OK | Access::WRITE_OK);
        let readable = both || allows(Access::READ_OK);
        FileInfo { metadata, readable, writable: both || !readable && allows(Access::WRITE_OK) }
    }

    /// An open file has no path to ask about, so its owner's permissions stand in.
    pub fn of_handle(metadata: Metadata) -> FileInfo {
        FileInfo { readable: metadata.mode() & 0o400 != 0, writable: metadata.mode() & 0o200 != 0, metadata }
    }
}

impl<'a> IntoTerm<'a> for FileInfo {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        let file = self.metadata;
        let kind: Atom = match file.file_type() {
            kind if kind.is_file() => atom!("regular"),
            kind if kind.is_dir() => atom!("directory"),
            kind if kind.is_symlink() => atom!("symlink"),
            kind if kind.is_block_device() || kind.is_char_device() => atom!("device"),
            _ => atom!("other"),
        };
        let access = match (self.readable, self.writable) {
            (true, true) => atom!("read_write"),
            (true, false) => atom!("read"),
            (false, true) => atom!("write"),
            (false, false) => atom!("none"),
        };
        let head = [atom!("file_info").term(), heap.make(file.size()), kind.term(), access.term()];
        let times = [file.atime(), file.mtime(), file.ctime()].map(|time| heap.make(time));
        let (mode, user, group) = (file.mode().into(), file.uid().into(), file.gid().into());
        let numbers = [mode, file.nlink(), file.dev(), file.rdev(), file.ino(), user, group];
        heap.tuple(&[&head[..], &times, &numbers.map(|number| heap.make(number))].concat())
    }
}

#[bif("prim_file:read_info_nif/2")]
fn read_info(cx: &Context, path: NativePath, follow_links: u8) -> BifResult<'_> {
    if let Some(metadata) = cached::metadata(&path.0, follow_links != 0) {
        cx.charge(2 * cached::REDUCTIONS);
        return Ok(reply(cx, metadata.map(|metadata| FileInfo::of_path(metadata, &path.0))));
    }
    blocking(cx, move || {
        let metadata = if follow_links != 0 { fs::metadata(&path.0) } else { fs::symlink_metadata(&path.0) };
        Ok(FileInfo::of_path(metadata?, &path.0))
    })
}

#[bif("prim_file:set_permissions_nif/2")]
fn set_permissions(cx: &Context, path: NativePath, mode: u32) -> BifResult<'_> {
    blocking(cx, move || ok(fs::set_permissions(path.0, Permissions::from_mode(mode & 0o7777))))
}

/// An identifier of -1 is left as it is.
#[bif("prim_file:set_owner_nif/3")]
fn set_owner(cx: &Context, path: NativePath, user: i64, group: i64) -> BifResult<'_> {
    blocking(cx, move || ok(std::os::unix::fs::chown(path.0, user.try_into().ok(), group.try_into().ok())))
}

#[bif("prim_file:set_time_nif/4")]
fn set_time(cx: &Context, path: NativePath, accessed: i64, modified: i64, _changed: i64) -> BifResult<'_> {
    let [last_access, last_modification] = [accessed, modified].map(|tv_sec| Timespec { tv_sec, tv_nsec: 0 });
    let times = Timestamps { last_access, last_modification };
    blocking(cx, move || ok(rustix::fs::utimensat(CWD, path.0, &times, AtFlags::empty())))
}
