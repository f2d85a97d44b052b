//! This host's name, and its names of services. An empty protocol stands for any.

use std::ffi::{CStr, CString, c_char};
use std::io;

use parking_lot::Mutex;

use crate::reply::errno;

/// Gives the name and port of the entry that `find` finds.
fn service(
    protocol: &[u8],
    find: impl FnOnce(*const c_char) -> *mut libc::servent,
) -> io::Result<(Vec<u8>, u16)> {
    /// The C library answers in memory that the next call overwrites.
    static ANSWER: Mutex<()> = Mutex::new(());
    let (protocol, _lock) = (CString::new(protocol)?, ANSWER.lock());
    let entry = find(if protocol.is_empty() { std::ptr::null() } else { protocol.as_ptr() });
    // SAFETY: the entry is the C library's, and is read under the lock.
    unsafe {
        let entry = entry.as_ref().ok_or(errno(libc::EINVAL))?;
        Ok((CStr::from_ptr(entry.s_name).to_bytes().into(), u16::from_be(entry.s_port as u16)))
    }
}

pub fn service_port(name: &[u8], protocol: &[u8]) -> io::Result<u16> {
    let name = CString::new(name)?;
    // SAFETY: the strings are terminated.
    Ok(service(protocol, |protocol| unsafe { libc::getservbyname(name.as_ptr(), protocol) })?.1)
}

pub fn service_name(port: u16, protocol: &[u8]) -> io::Result<Vec<u8>> {
    // SAFETY: the string is terminated.
    Ok(service(protocol, |protocol| unsafe { libc::getservbyport(port.to_be().into(), protocol) })?.0)
}

pub fn name() -> Vec<u8> {
    rustix::system::uname().nodename().to_bytes().into()
}
