//! This host's network interfaces and names of services.

use std::ffi::{CStr, CString};
use std::io;

use parking_lot::Mutex;

use super::address::{INET, INET6};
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

/// For each address, the terminated name of its interface, and with `details` a terminated list of properties.
pub fn interfaces(details: bool) -> io::Result<Vec<u8>> {
    let (mut first, mut entries) = (std::ptr::null_mut(), Vec::new());
    // SAFETY: the list is read only between its making and its freeing.
    unsafe {
        if libc::getifaddrs(&mut first) != 0 {
            return Err(io::Error::last_os_error());
        }
        for entry in std::iter::successors(first.as_ref(), |entry| entry.ifa_next.as_ref()) {
            let name = CStr::from_ptr(entry.ifa_name).to_bytes_with_nul();
            let described = [name, &if details { properties(entry) } else { Vec::new() }].concat();
            if !entries.contains(&described) {
                entries.push(described);
            }
        }
        libc::freeifaddrs(first);
    }
    Ok(entries.concat())
}

/// # Safety
/// The entry comes from `getifaddrs`.
unsafe fn properties(entry: &libc::ifaddrs) -> Vec<u8> {
    const ADDRESS: u8 = 1;
    const BROADCAST_ADDRESS: u8 = 2;
    const DESTINATION: u8 = 3;
    const NETMASK: u8 = 5;
    const FLAGS: u8 = 6;
    const HARDWARE_ADDRESS: u8 = 7;
    let has = |flag: i32| entry.ifa_flags as i32 & flag != 0;
    let flags = [
        libc::IFF_UP,
        libc::IFF_BROADCAST,
        libc::IFF_LOOPBACK,
        libc::IFF_POINTOPOINT,
        libc::IFF_RUNNING,
        libc::IFF_MULTICAST,
    ];
    let mut out = vec![FLAGS, 0, 0, 0, flags.iter().rfold(0, |bits, &flag| bits << 1 | u8::from(has(flag)))];
    let other = if has(libc::IFF_POINTOPOINT) { DESTINATION } else { BROADCAST_ADDRESS };
    for (tag, address) in [(ADDRESS, entry.ifa_addr), (NETMASK, entry.ifa_netmask), (other, entry.ifa_ifu)] {
        if address.is_null() || tag == BROADCAST_ADDRESS && !has(libc::IFF_BROADCAST) {
            continue;
        }
        // SAFETY: an address is of the type that its family says.
        unsafe {
            match (*address).sa_family.into() {
                libc::AF_INET => {
                    out.extend([tag, INET]);
                    out.extend((*address.cast::<libc::sockaddr_in>()).sin_addr.s_addr.to_ne_bytes());
                }
                libc::AF_INET6 => {
                    out.extend([tag, INET6]);
                    out.extend((*address.cast::<libc::sockaddr_in6>()).sin6_addr.s6_addr);
                }
                libc::AF_PACKET if tag == ADDRESS => {
                    let link = &*address.cast::<libc::sockaddr_ll>();
                    let length = link.sll_halen.min(8);
                    out.extend([HARDWARE_ADDRESS, 0, length]);
                    out.extend(&link.sll_addr[..length.into()]);
                }
                _ => {}
            }
        }
    }
    out.push(0);
    out
}
