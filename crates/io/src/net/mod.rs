//! What the `inet` drivers and the `socket` module both need of the system's networking.

pub mod host;
pub mod interfaces;
pub mod message;

use std::ffi::{OsStr, c_int};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::ffi::OsStrExt;

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use socket2::{SockAddr, SockAddrStorage, Socket};

/// A level and a number.
pub type OptionName = (c_int, c_int);

fn check<T: TryInto<usize>>(status: T) -> io::Result<usize> {
    status.try_into().map_err(|_| io::Error::last_os_error())
}

pub fn would_block(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::WouldBlock
}

pub fn set_option(socket: &Socket, (level, name): OptionName, value: &[u8]) -> io::Result<()> {
    let set = |level, name, value: &[u8]| {
        // SAFETY: the kernel reads no more than the given length.
        check(unsafe {
            libc::setsockopt(socket.as_raw_fd(), level, name, value.as_ptr().cast(), value.len() as u32)
        })
    };
    // Linux resets the priority along with the type of service.
    let resets_priority = (level, name) == (libc::IPPROTO_IP, libc::IP_TOS);
    let priority = resets_priority.then(|| get_integer(socket, (libc::SOL_SOCKET, libc::SO_PRIORITY)));
    set(level, name, value)?;
    if let Some(Ok(priority)) = priority {
        _ = set(libc::SOL_SOCKET, libc::SO_PRIORITY, &priority.to_ne_bytes());
    }
    Ok(())
}

/// `value` gives the room, and what the option reads from it.
pub fn get_option(socket: &Socket, (level, name): OptionName, mut value: Vec<u8>) -> io::Result<Vec<u8>> {
    let mut length = value.len() as u32;
    // SAFETY: the kernel writes no more than the given length.
    check(unsafe {
        libc::getsockopt(socket.as_raw_fd(), level, name, value.as_mut_ptr().cast(), &mut length)
    })?;
    value.truncate(length as usize);
    Ok(value)
}

pub fn get_integer(socket: &Socket, name: OptionName) -> io::Result<c_int> {
    get_option(socket, name, vec![0; 4]).map(|bytes| integer(&bytes))
}

/// The value of an option or a control message, which takes one byte or four.
pub fn integer(bytes: &[u8]) -> c_int {
    bytes
        .first_chunk()
        .map_or(bytes.first().map_or(0, |&byte| byte.into()), |&four| c_int::from_ne_bytes(four))
}

/// The bytes of the C structure.
pub fn address_bytes(address: &SockAddr) -> &[u8] {
    let length = (address.len() as usize).min(size_of::<SockAddrStorage>());
    // SAFETY: the storage is zeroed when it is made, and is at least so long.
    unsafe { std::slice::from_raw_parts(address.as_ptr().cast(), length) }
}

pub fn address_from(bytes: &[u8]) -> Option<SockAddr> {
    let mut storage = SockAddrStorage::zeroed();
    // SAFETY: any bytes are valid in the storage, and the length is that of the bytes copied.
    unsafe {
        let room = storage.view_as::<[u8; size_of::<SockAddrStorage>()]>();
        room.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(SockAddr::new(storage, bytes.len() as u32))
    }
}

/// Runs `work` in the network namespace at `path`, or here if the path is empty.
pub fn in_namespace<T: Send>(path: &[u8], work: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
    if path.is_empty() {
        return work();
    }
    let namespace = File::open(OsStr::from_bytes(path))?;
    // A thread of its own never has to find its way back.
    std::thread::scope(|scope| {
        let visitor = std::thread::Builder::new().spawn_scoped(scope, || {
            move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network))?;
            work()
        });
        visitor?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Sends from a file until the socket is full, the file ends or `count` bytes have gone. It may wait for
/// the disk. Gives the number of bytes sent, and what stopped it early.
pub fn send_file(socket: &Socket, file: &File, mut offset: u64, count: u64) -> (u64, io::Result<()>) {
    const LARGEST_CALL: u64 = 1 << 30;
    let mut sent = 0;
    while sent < count {
        let wanted = (count - sent).min(LARGEST_CALL) as usize;
        match rustix::io::retry_on_intr(|| rustix::fs::sendfile(socket, file, Some(&mut offset), wanted)) {
            Ok(0) => break,
            Ok(more) => sent += more as u64,
            Err(error) => return (sent, Err(error.into())),
        }
    }
    (sent, Ok(()))
}
