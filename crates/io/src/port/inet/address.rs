//! Socket addresses, as `prim_inet` writes and reads them.

use std::ffi::OsStr;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6};
use std::os::unix::ffi::OsStrExt;

use purlin_term::{Heap, Term, atom};
use socket2::SockAddr;

use super::Reader;
use crate::reply::errno;

pub const INET: u8 = 1;
pub const INET6: u8 = 2;
const ANY: u8 = 3;
const LOOPBACK: u8 = 4;
pub const LOCAL: u8 = 5;

pub fn read(request: &mut Reader<'_>, family: u8) -> io::Result<SockAddr> {
    let tag = request.byte()?;
    if (tag, family) == (LOCAL, LOCAL) {
        return SockAddr::unix(OsStr::from_bytes(request.name()?));
    }
    let port = request.short()?;
    let ip = match (tag, family) {
        (ANY, LOCAL) => return SockAddr::unix(""),
        _ => read_ip(tag, request, family)?,
    };
    Ok(match ip {
        IpAddr::V6(ip) if tag == INET6 => {
            SocketAddrV6::new(ip, port, request.int()? as u32, request.int()? as u32).into()
        }
        _ => SocketAddr::new(ip, port).into(),
    })
}

pub fn read_ip(tag: u8, request: &mut Reader<'_>, family: u8) -> io::Result<IpAddr> {
    Ok(match (tag, family) {
        (INET, INET) => request.array::<4>()?.into(),
        (INET6, INET6) => request.array::<16>()?.into(),
        (ANY, INET) => Ipv4Addr::UNSPECIFIED.into(),
        (ANY, INET6) => Ipv6Addr::UNSPECIFIED.into(),
        (LOOPBACK, INET) => Ipv4Addr::LOCALHOST.into(),
        (LOOPBACK, INET6) => Ipv6Addr::LOCALHOST.into(),
        _ => return Err(errno(libc::EAFNOSUPPORT)),
    })
}

fn path(address: &SockAddr) -> Vec<u8> {
    let named = || address.as_pathname().map(|path| path.as_os_str().as_bytes().to_vec());
    address.as_abstract_namespace().map(|name| [&[0], name].concat()).or_else(named).unwrap_or_default()
}

pub fn encode(address: &SockAddr) -> Vec<u8> {
    match address.as_socket() {
        Some(SocketAddr::V4(at)) => [&[INET], &at.port().to_be_bytes()[..], &at.ip().octets()].concat(),
        Some(SocketAddr::V6(at)) => [&[INET6], &at.port().to_be_bytes()[..], &at.ip().octets()].concat(),
        None => {
            let path = path(address);
            [&[LOCAL, path.len() as u8], &path[..]].concat()
        }
    }
}

/// The address and the port, for a message.
pub fn terms<'a>(heap: &'a Heap, address: &SockAddr) -> (Term<'a>, u16) {
    match address.as_socket() {
        Some(SocketAddr::V4(at)) => (heap.tuple(&at.ip().octets().map(|part| heap.make(part))), at.port()),
        Some(SocketAddr::V6(at)) => (heap.tuple(&at.ip().segments().map(|part| heap.make(part))), at.port()),
        None => (heap.make((atom!("local"), heap.binary(&path(address)))), 0),
    }
}
