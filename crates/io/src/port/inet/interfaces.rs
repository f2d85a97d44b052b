//! This host's network interfaces, for `inet:getifaddrs/0` and `net:getifaddrs/0`.

use std::ffi::CStr;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};

use purlin_term::{Atom, Heap, Term, atom};
use purlin_vm::{Context, bif};

use super::address::{INET, INET6};
use crate::names;
use crate::reply::reply;

enum Address {
    V4(Ipv4Addr),
    V6 { ip: Ipv6Addr, scope: u32 },
    Link(libc::sockaddr_ll),
}

/// One address of one interface.
struct Entry {
    name: Vec<u8>,
    flags: i32,
    /// Each with its key for `net` and its tag for `prim_inet`.
    addresses: Vec<(&'static str, u8, Address)>,
}

fn entries() -> io::Result<Vec<Entry>> {
    let mut first = std::ptr::null_mut();
    // SAFETY: the list is read only between its making and its freeing.
    unsafe {
        if libc::getifaddrs(&mut first) != 0 {
            return Err(io::Error::last_os_error());
        }
        let entries = std::iter::successors(first.as_ref(), |entry| entry.ifa_next.as_ref()).map(|entry| {
            let flags = entry.ifa_flags as i32;
            let mut addresses = vec![("addr", 1, entry.ifa_addr), ("netmask", 5, entry.ifa_netmask)];
            if flags & libc::IFF_POINTOPOINT != 0 {
                addresses.push(("dstaddr", 3, entry.ifa_ifu));
            } else if flags & libc::IFF_BROADCAST != 0 {
                addresses.push(("broadaddr", 2, entry.ifa_ifu));
            }
            let addresses = addresses.into_iter().filter_map(|(key, tag, at)| Some((key, tag, read(at)?)));
            Entry {
                name: CStr::from_ptr(entry.ifa_name).to_bytes().into(),
                flags,
                addresses: addresses.collect(),
            }
        });
        let entries = entries.collect();
        libc::freeifaddrs(first);
        Ok(entries)
    }
}

/// # Safety
/// The address is null, or of the type that its family says.
unsafe fn read(address: *const libc::sockaddr) -> Option<Address> {
    // SAFETY: the caller's promise.
    unsafe {
        Some(match address.as_ref()?.sa_family.into() {
            libc::AF_INET => {
                Address::V4((*address.cast::<libc::sockaddr_in>()).sin_addr.s_addr.to_ne_bytes().into())
            }
            libc::AF_INET6 => {
                let address = *address.cast::<libc::sockaddr_in6>();
                Address::V6 { ip: address.sin6_addr.s6_addr.into(), scope: address.sin6_scope_id }
            }
            libc::AF_PACKET => Address::Link(*address.cast()),
            _ => return None,
        })
    }
}

fn hardware_address(link: &libc::sockaddr_ll) -> &[u8] {
    &link.sll_addr[..link.sll_addr.len().min(link.sll_halen.into())]
}

/// The terminated name of each interface.
pub fn encode_names() -> io::Result<Vec<u8>> {
    let mut names: Vec<_> = entries()?.into_iter().map(|entry| [entry.name, vec![0]].concat()).collect();
    names.sort();
    names.dedup();
    Ok(names.concat())
}

/// For each entry, its terminated name and a terminated list of properties.
pub fn encode() -> io::Result<Vec<u8>> {
    use libc::{IFF_BROADCAST, IFF_LOOPBACK, IFF_MULTICAST, IFF_POINTOPOINT, IFF_RUNNING, IFF_UP};
    const FLAGS: u8 = 6;
    const HARDWARE_ADDRESS: u8 = 7;
    let mut out = Vec::new();
    for entry in entries()? {
        let flags = [IFF_UP, IFF_BROADCAST, IFF_LOOPBACK, IFF_POINTOPOINT, IFF_RUNNING, IFF_MULTICAST];
        let flags = flags.iter().rfold(0, |bits, flag| bits << 1 | u8::from(entry.flags & flag != 0));
        out.extend(entry.name.iter().chain(&[0, FLAGS, 0, 0, 0, flags]));
        for (key, tag, address) in entry.addresses {
            match address {
                Address::V4(ip) => out.extend([tag, INET].iter().chain(&ip.octets())),
                Address::V6 { ip, .. } => out.extend([tag, INET6].iter().chain(&ip.octets())),
                Address::Link(link) if key == "addr" => {
                    let bytes = hardware_address(&link);
                    out.extend([HARDWARE_ADDRESS, 0, bytes.len() as u8].iter().chain(bytes));
                }
                Address::Link(_) => {}
            }
        }
        out.push(0);
    }
    Ok(out)
}

fn map<'a>(heap: &'a Heap, pairs: impl IntoIterator<Item = (&'static str, Term<'a>)>) -> Term<'a> {
    heap.map_from(pairs.into_iter().map(|(key, value)| (Atom::named(key).term(), value)))
}

fn describe<'a>(heap: &'a Heap, address: &Address) -> Term<'a> {
    let (family, zero) = (|name| ("family", Atom::named(name).term()), Term::int(0));
    match address {
        Address::V4(ip) => map(
            heap,
            [family("inet"), ("port", zero), ("addr", heap.tuple(&ip.octets().map(|part| heap.make(part))))],
        ),
        Address::V6 { ip, scope } => {
            let ip = heap.tuple(&ip.segments().map(|part| heap.make(part)));
            map(
                heap,
                [
                    family("inet6"),
                    ("port", zero),
                    ("addr", ip),
                    ("flowinfo", zero),
                    ("scope_id", heap.make(*scope)),
                ],
            )
        }
        Address::Link(link) => {
            let hardware = match link.sll_hatype {
                libc::ARPHRD_ETHER => atom!("ether").term(),
                libc::ARPHRD_LOOPBACK => atom!("loopback").term(),
                other => heap.make(other),
            };
            let fields = [
                family("packet"),
                ("protocol", heap.make(u16::from_be(link.sll_protocol))),
                ("ifindex", heap.make(link.sll_ifindex)),
                ("hatype", hardware),
                ("pkttype", atom!("host").term()),
                ("addr", heap.binary(hardware_address(link))),
            ];
            map(heap, fields)
        }
    }
}

#[bif("prim_net:nif_getifaddrs/1")]
fn getifaddrs<'a>(cx: &'a Context, options: purlin_term::Map<'a>) -> Term<'a> {
    /// By their bits, from the lowest.
    const FLAGS: [&str; 16] = [
        "up",
        "broadcast",
        "debug",
        "loopback",
        "pointopoint",
        "notrailers",
        "running",
        "noarp",
        "promisc",
        "allmulti",
        "master",
        "slave",
        "multicast",
        "portsel",
        "automedia",
        "dynamic",
    ];
    let describe_entry = |entry: &Entry| {
        let flags =
            (0..FLAGS.len()).filter(|bit| entry.flags >> bit & 1 == 1).map(|bit| Atom::named(FLAGS[bit]));
        let addresses = entry.addresses.iter().map(|(key, _, address)| (*key, describe(cx, address)));
        map(cx, addresses.chain([("name", names::decode(cx, &entry.name)), ("flags", cx.list(flags))]))
    };
    let names_another_namespace = options.get(atom!("netns").term()).is_some();
    let entries = if names_another_namespace { Err(crate::reply::errno(libc::ENOTSUP)) } else { entries() };
    reply(cx, entries.map(|entries| (atom::OK, cx.list(entries.iter().map(describe_entry)))))
}
