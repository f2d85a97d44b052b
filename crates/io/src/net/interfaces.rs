//! This host's network interfaces.

use std::ffi::{CStr, c_int, c_ulong};
use std::io;
use std::os::fd::AsRawFd;

use socket2::{SockAddr, Socket};

use super::{address_from, check};
use crate::reply::errno;

/// One address of one interface.
pub struct Entry {
    pub name: Vec<u8>,
    pub flags: c_int,
    /// By their keys in `net:getifaddrs/0`.
    pub addresses: Vec<(&'static str, SockAddr)>,
}

pub fn entries() -> io::Result<Vec<Entry>> {
    let mut first = std::ptr::null_mut();
    // SAFETY: the list is read only between its making and its freeing.
    unsafe {
        check(libc::getifaddrs(&mut first))?;
        let entries = std::iter::successors(first.as_ref(), |entry| entry.ifa_next.as_ref()).map(|entry| {
            let flags = entry.ifa_flags as c_int;
            let mut addresses = vec![("addr", entry.ifa_addr), ("netmask", entry.ifa_netmask)];
            if flags & libc::IFF_POINTOPOINT != 0 {
                addresses.push(("dstaddr", entry.ifa_ifu));
            } else if flags & libc::IFF_BROADCAST != 0 {
                addresses.push(("broadaddr", entry.ifa_ifu));
            }
            let addresses = addresses.into_iter().filter_map(|(key, at)| Some((key, read(at)?))).collect();
            Entry { name: CStr::from_ptr(entry.ifa_name).to_bytes().into(), flags, addresses }
        });
        let entries = entries.collect();
        libc::freeifaddrs(first);
        Ok(entries)
    }
}

/// # Safety
/// The address is null, or of the type that its family says.
unsafe fn read(address: *const libc::sockaddr) -> Option<SockAddr> {
    // SAFETY: the caller's promise.
    unsafe {
        let size = match address.as_ref()?.sa_family.into() {
            libc::AF_INET => size_of::<libc::sockaddr_in>(),
            libc::AF_INET6 => size_of::<libc::sockaddr_in6>(),
            libc::AF_PACKET => size_of::<libc::sockaddr_ll>(),
            _ => return None,
        };
        address_from(std::slice::from_raw_parts(address.cast(), size))
    }
}

/// The hardware address in the bytes of a `sockaddr_ll`.
pub fn hardware_address(link: &[u8]) -> &[u8] {
    let [length, bytes @ ..] = link.get(11..).unwrap_or_default() else { return &[] };
    &bytes[..bytes.len().min((*length).into())]
}

/// The requests whose argument is an `ifreq` that holds no pointer.
#[derive(Clone, Copy)]
pub enum Request {
    GetName = libc::SIOCGIFNAME as isize,
    GetIndex = libc::SIOCGIFINDEX as isize,
    GetFlags = libc::SIOCGIFFLAGS as isize,
    SetFlags = libc::SIOCSIFFLAGS as isize,
    GetAddress = libc::SIOCGIFADDR as isize,
    SetAddress = libc::SIOCSIFADDR as isize,
    GetDestination = libc::SIOCGIFDSTADDR as isize,
    SetDestination = libc::SIOCSIFDSTADDR as isize,
    GetBroadcast = libc::SIOCGIFBRDADDR as isize,
    SetBroadcast = libc::SIOCSIFBRDADDR as isize,
    GetNetmask = libc::SIOCGIFNETMASK as isize,
    SetNetmask = libc::SIOCSIFNETMASK as isize,
    GetMtu = libc::SIOCGIFMTU as isize,
    SetMtu = libc::SIOCSIFMTU as isize,
    GetHardware = libc::SIOCGIFHWADDR as isize,
    SetHardware = libc::SIOCSIFHWADDR as isize,
    GetQueueLength = libc::SIOCGIFTXQLEN as isize,
    SetQueueLength = libc::SIOCSIFTXQLEN as isize,
    GetMap = libc::SIOCGIFMAP as isize,
}

/// The two halves of an `ifreq`.
#[derive(Default)]
#[repr(C)]
pub struct Property {
    name: [u8; libc::IFNAMSIZ],
    pub value: [u8; size_of::<libc::ifreq>() - libc::IFNAMSIZ],
}

impl Property {
    pub fn name(&self) -> &[u8] {
        CStr::from_bytes_until_nul(&self.name).map_or(&self.name, CStr::to_bytes)
    }

    pub fn flags(&self) -> c_int {
        u16::from_ne_bytes([self.value[0], self.value[1]]).into()
    }
}

impl Request {
    pub fn make(self, socket: &Socket, name: &[u8], value: &[u8]) -> io::Result<Property> {
        let mut property = Property::default();
        property.name[..libc::IFNAMSIZ - 1]
            .get_mut(..name.len())
            .ok_or(errno(libc::ENODEV))?
            .copy_from_slice(name);
        property.value.get_mut(..value.len()).ok_or(errno(libc::EINVAL))?.copy_from_slice(value);
        // SAFETY: each of the requests reads and writes one `ifreq`, and nothing else.
        check(unsafe { libc::ioctl(socket.as_raw_fd(), self as c_ulong as _, &raw mut property) })?;
        Ok(property)
    }
}

pub fn change_flags(socket: &Socket, name: &[u8], on: c_int, off: c_int) -> io::Result<()> {
    let flags = Request::GetFlags.make(socket, name, &[])?.flags() & !off | on;
    Request::SetFlags.make(socket, name, &(flags as u16).to_ne_bytes()).map(drop)
}

/// The IPv4 addresses in the socket's network namespace.
pub fn configured(socket: &Socket) -> io::Result<Vec<Property>> {
    let ask = |room: &mut [Property]| {
        // With no room, the kernel says how much it needs.
        let ifcu_buf = if room.is_empty() { std::ptr::null_mut() } else { room.as_mut_ptr().cast() };
        let mut list = libc::ifconf {
            ifc_len: size_of_val(room) as c_int,
            ifc_ifcu: libc::__c_anonymous_ifc_ifcu { ifcu_buf },
        };
        // SAFETY: the kernel writes no more than the given length.
        check(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCGIFCONF as _, &raw mut list) })?;
        io::Result::Ok(list.ifc_len as usize / size_of::<Property>())
    };
    let mut all: Vec<_> = std::iter::repeat_with(Property::default).take(ask(&mut [])?).collect();
    let count = ask(&mut all)?;
    all.truncate(count);
    Ok(all)
}
