//! This host's name, and its names of services.

use std::ffi::{CStr, CString};
use std::io;

use parking_lot::Mutex;
use purlin_term::{Term, atom};
use purlin_vm::{Context, bif};

use crate::reply::errno;

/// The C library answers in memory that the next call overwrites.
static SERVICES: Mutex<()> = Mutex::new(());

pub fn service_port(name: &[u8], protocol: &[u8]) -> io::Result<Vec<u8>> {
    let (name, protocol, _lock) = (CString::new(name)?, CString::new(protocol)?, SERVICES.lock());
    // SAFETY: the strings are terminated, and the entry is read under the lock.
    let entry = unsafe { libc::getservbyname(name.as_ptr(), protocol.as_ptr()).as_ref() };
    entry.map(|entry| (entry.s_port as u16).to_ne_bytes().into()).ok_or(errno(libc::EINVAL))
}

pub fn service_name(port: u16, protocol: &[u8]) -> io::Result<Vec<u8>> {
    let (protocol, _lock) = (CString::new(protocol)?, SERVICES.lock());
    // SAFETY: the string is terminated, and the entry is read under the lock.
    unsafe {
        let entry = libc::getservbyport(port.to_be().into(), protocol.as_ptr()).as_ref();
        entry.map(|entry| CStr::from_ptr(entry.s_name).to_bytes().into()).ok_or(errno(libc::EINVAL))
    }
}

pub fn name() -> Vec<u8> {
    rustix::system::uname().nodename().to_bytes().into()
}

#[bif("prim_net:nif_gethostname/0", reads)]
fn gethostname(cx: &Context) -> Term<'_> {
    cx.make((atom::OK, name()))
}
