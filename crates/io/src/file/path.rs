//! Operations on files and directories by name.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::{env, fs, io};

use purlin_term::{Atom, atom};
use purlin_vm::{BifResult, Context, bif};

use super::NativePath;
use crate::reply::{Bytes, blocking, errno, ok};

fn raw_name(name: impl Into<OsString>) -> Bytes {
    Bytes(name.into().into_vec())
}

/// `file` documents one error where systems differ.
fn translated(result: io::Result<()>, from: i32, to: i32) -> io::Result<()> {
    result.map_err(|error| if error.raw_os_error() == Some(from) { errno(to) } else { error })
}

#[bif("prim_file:read_file_nif/1")]
fn read_file(cx: &Context, path: NativePath) -> BifResult<'_> {
    let whole = |(file, size)| Some((atom::OK, super::cached::read_whole(cx, &file, size)?));
    if let Some(result) = super::cached::open(&path.0).and_then(|file| file.map(whole).transpose()) {
        cx.charge(10 * super::cached::REDUCTIONS);
        return Ok(crate::reply::reply(cx, result));
    }
    blocking(cx, || Ok((atom::OK, Bytes(fs::read(path.0)?))))
}

#[bif("prim_file:list_dir_nif/1")]
fn list_dir(cx: &Context, path: NativePath) -> BifResult<'_> {
    blocking(cx, || {
        let names = fs::read_dir(path.0)?.map(|entry| Ok(raw_name(entry?.file_name())));
        Ok((atom::OK, names.collect::<io::Result<Vec<_>>>()?))
    })
}

#[bif("prim_file:read_link_nif/1")]
fn read_link(cx: &Context, path: NativePath) -> BifResult<'_> {
    blocking(cx, || Ok((atom::OK, raw_name(fs::read_link(path.0)?))))
}

#[bif("prim_file:make_hard_link_nif/2")]
fn make_hard_link(cx: &Context, existing: NativePath, new: NativePath) -> BifResult<'_> {
    blocking(cx, || ok(fs::hard_link(existing.0, new.0)))
}

#[bif("prim_file:make_soft_link_nif/2")]
fn make_soft_link(cx: &Context, existing: NativePath, new: NativePath) -> BifResult<'_> {
    blocking(cx, || ok(std::os::unix::fs::symlink(existing.0, new.0)))
}

#[bif("prim_file:rename_nif/2")]
fn rename(cx: &Context, from: NativePath, to: NativePath) -> BifResult<'_> {
    blocking(cx, || match from.0.as_os_str() == "/" {
        true => Err(errno(libc::EINVAL)),
        false => ok(translated(fs::rename(from.0, to.0), libc::ENOTEMPTY, libc::EEXIST)),
    })
}

#[bif("prim_file:make_dir_nif/1")]
fn make_dir(cx: &Context, path: NativePath) -> BifResult<'_> {
    blocking(cx, || ok(fs::create_dir(path.0)))
}

#[bif("prim_file:del_file_nif/1")]
fn delete_file(cx: &Context, path: NativePath) -> BifResult<'_> {
    blocking(cx, || ok(translated(fs::remove_file(path.0), libc::EISDIR, libc::EPERM)))
}

#[bif("prim_file:del_dir_nif/1")]
fn delete_dir(cx: &Context, path: NativePath) -> BifResult<'_> {
    blocking(cx, move || {
        let is_current =
            || fs::canonicalize(&path.0).is_ok_and(|path| env::current_dir().is_ok_and(|it| it == path));
        let refusal = if is_current() { libc::EINVAL } else { libc::EEXIST };
        ok(translated(fs::remove_dir(&path.0), libc::ENOTEMPTY, refusal))
    })
}

#[bif("prim_file:get_cwd_nif/0")]
fn get_cwd(cx: &Context) -> BifResult<'_> {
    blocking(cx, || Ok((atom::OK, raw_name(env::current_dir()?))))
}

#[bif("prim_file:set_cwd_nif/1")]
fn set_cwd(cx: &Context, path: NativePath) -> BifResult<'_> {
    blocking(cx, || ok(env::set_current_dir(path.0)))
}

#[bif("prim_file:get_device_cwd_nif/1", "prim_file:altname_nif/1", reads)]
fn windows_only(_argument: purlin_term::Term<'_>) -> (Atom, Atom) {
    (atom::ERROR, atom!("enotsup"))
}
