//! `sendmsg` and `recvmsg`, and the control messages that travel with the data.

use std::ffi::c_int;
use std::io::{self, IoSlice};
use std::os::fd::AsRawFd;

use socket2::{MsgHdr, SockAddr, Socket};

use super::OptionName;

const WORD: usize = size_of::<usize>();
const HEADER: usize = size_of::<libc::cmsghdr>();

pub struct Received {
    pub data: Vec<u8>,
    /// Its length is 0 if the socket has no senders' addresses.
    pub sender: SockAddr,
    pub control: Vec<u8>,
    pub flags: c_int,
}

pub fn send(
    socket: &Socket,
    to: Option<&SockAddr>,
    data: &[IoSlice<'_>],
    control: &[u8],
    flags: c_int,
) -> io::Result<usize> {
    let header = MsgHdr::new().with_buffers(data).with_control(control);
    socket.sendmsg(&if let Some(to) = to { header.with_addr(to) } else { header }, flags | libc::MSG_NOSIGNAL)
}

pub fn receive(socket: &Socket, size: usize, control_size: usize, flags: c_int) -> io::Result<Received> {
    let (mut data, mut control, mut name) =
        (Vec::new(), Vec::<u8>::new(), [0u8; size_of::<libc::sockaddr_storage>()]);
    data.try_reserve_exact(size)?;
    control.try_reserve_exact(control_size)?;
    control.resize(control_size, 0);
    let mut room = libc::iovec { iov_base: data.spare_capacity_mut().as_mut_ptr().cast(), iov_len: size };
    // SAFETY: all zeros is an empty header. The kernel stays within the three buffers, and fills the data
    // up to the length that it returns, which is larger than the buffer only for a datagram that it cut.
    unsafe {
        let mut header: libc::msghdr = std::mem::zeroed();
        (header.msg_name, header.msg_namelen) = (name.as_mut_ptr().cast(), name.len() as u32);
        (header.msg_iov, header.msg_iovlen) = (&mut room, 1);
        (header.msg_control, header.msg_controllen) = (control.as_mut_ptr().cast(), control_size as _);
        // With this flag, TCP counts bytes that it does not copy.
        if flags & libc::MSG_TRUNC != 0 {
            data.spare_capacity_mut().fill(std::mem::MaybeUninit::new(0));
        }
        data.set_len(size.min(super::check(libc::recvmsg(socket.as_raw_fd(), &mut header, flags))?));
        control.truncate(header.msg_controllen as _);
        let sender = super::address_from(&name[..name.len().min(header.msg_namelen as usize)]);
        Ok(Received {
            data,
            sender: sender.ok_or(io::ErrorKind::InvalidData)?,
            control,
            flags: header.msg_flags,
        })
    }
}

pub fn push_control(control: &mut Vec<u8>, (level, kind): OptionName, data: &[u8]) {
    control.extend((HEADER + data.len()).to_ne_bytes());
    control.extend(level.to_ne_bytes().iter().chain(&kind.to_ne_bytes()).chain(data));
    control.resize(control.len().next_multiple_of(WORD), 0);
}

pub fn controls(mut control: &[u8]) -> impl Iterator<Item = (OptionName, &[u8])> {
    std::iter::from_fn(move || {
        let length = usize::from_ne_bytes(*control.first_chunk()?).min(control.len());
        let data = control.get(HEADER..length)?;
        let name = (super::integer(&control[WORD..]), super::integer(&control[WORD + 4..]));
        control = control.get(length.next_multiple_of(WORD)..).unwrap_or_default();
        Some((name, data))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_messages_are_read_back() {
        let mut control = Vec::new();
        push_control(&mut control, (1, 2), b"abc");
        push_control(&mut control, (3, 4), b"");
        assert_eq!(controls(&control).collect::<Vec<_>>(), [((1, 2), &b"abc"[..]), ((3, 4), b"")]);
        assert_eq!(controls(&control[..HEADER - 1]).count(), 0);
    }
}
