//! File descriptors that other programs share with us, whose blocking mode is not ours to choose.

use std::io;
use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd, RawFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

/// So many bytes fit in a pipe that polls as writable.
pub const ATOMIC_WRITE: usize = libc::PIPE_BUF;

pub fn is_ready(fd: BorrowedFd<'_>, event: PollFlags) -> bool {
    poll(&mut [PollFd::new(&fd, event)], Some(&Timespec::default())) == Ok(1)
}

pub fn wait_until_ready(fd: BorrowedFd<'_>, event: PollFlags) {
    while poll(&mut [PollFd::new(&fd, event)], None) == Err(Errno::INTR) {}
}

pub fn write_all(fd: BorrowedFd<'_>, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(fd, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::AGAIN | Errno::INTR) => wait_until_ready(fd, PollFlags::OUT),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// Our own copy of a descriptor that a program names by number. It is above those that children are given.
pub fn duplicate(fd: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: the call only reads its arguments, and nothing else owns a descriptor that it returns.
    unsafe {
        match libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, 5) {
            -1 => Err(io::Error::last_os_error()),
            copy => Ok(OwnedFd::from_raw_fd(copy)),
        }
    }
}
