//! Socket addresses, between their maps and the bytes of their C structures.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddrV4, SocketAddrV6};

use purlin_io::net::{self, interfaces};
use purlin_term::{Atom, Binary, Heap, Map, Term, atom};
use socket2::SockAddr;

use crate::names::{DOMAINS, HARDWARE_TYPES, PACKET_TYPES};
use crate::terms::{at, field, map, text};

const LONGEST_PATH: usize = 108;

pub fn ipv4(term: Term<'_>) -> Option<[u8; 4]> {
    match term.as_atom().map(Atom::text) {
        Some("any") => Some(Ipv4Addr::UNSPECIFIED.octets()),
        Some("broadcast") => Some(Ipv4Addr::BROADCAST.octets()),
        Some("loopback") => Some(Ipv4Addr::LOCALHOST.octets()),
        _ => term.decode::<(u8, u8, u8, u8)>().map(Into::into),
    }
}

pub fn ipv6(term: Term<'_>) -> Option<[u8; 16]> {
    let parts = || term.as_tuple()?.iter().map(|part| part.decode()).collect::<Option<Vec<u16>>>();
    match term.as_atom().map(Atom::text) {
        Some("any") => Some(Ipv6Addr::UNSPECIFIED.octets()),
        Some("loopback") => Some(Ipv6Addr::LOCALHOST.octets()),
        _ => <[u16; 8]>::try_from(parts()?).ok().map(|parts| Ipv6Addr::from(parts).octets()),
    }
}

pub fn ipv4_term(heap: &Heap, octets: [u8; 4]) -> Term<'_> {
    heap.tuple(&octets.map(|part| heap.make(part)))
}

pub fn ipv6_term(heap: &Heap, octets: [u8; 16]) -> Term<'_> {
    heap.tuple(&Ipv6Addr::from(octets).segments().map(|part| heap.make(part)))
}

pub fn decode(term: Term<'_>) -> Option<SockAddr> {
    let fields: Map<'_> = term.decode()?;
    let family: Term<'_> = field(fields, "family")?;
    let joined = |family: i32, parts: &[&[u8]]| {
        net::address_from(&[&u16::try_from(family).ok()?.to_ne_bytes()[..], &parts.concat()].concat())
    };
    match family.as_atom().map(Atom::text) {
        Some("inet") => {
            Some(SocketAddrV4::new(ipv4(field(fields, "addr")?)?.into(), field(fields, "port")?).into())
        }
        Some("inet6") => {
            let (flow, scope) = (field(fields, "flowinfo")?, field(fields, "scope_id")?);
            Some(
                SocketAddrV6::new(ipv6(field(fields, "addr")?)?.into(), field(fields, "port")?, flow, scope)
                    .into(),
            )
        }
        Some("local") => {
            let path: Binary<'_> = field(fields, "path")?;
            // An abstract name starts with a NUL, and has none added.
            let end: &[u8] = if path.first().is_some_and(|&first| first != 0) { &[0] } else { &[] };
            joined(libc::AF_UNIX, &[&path, end]).filter(|_| path.len() + end.len() <= LONGEST_PATH)
        }
        Some("packet") => {
            let hardware: Binary<'_> = field(fields, "addr")?;
            let parts: [&[u8]; 5] = [
                &field::<u16>(fields, "protocol")?.to_be_bytes(),
                &field::<i32>(fields, "ifindex")?.to_ne_bytes(),
                &(HARDWARE_TYPES.number(field(fields, "hatype")?)? as u16).to_ne_bytes(),
                &[PACKET_TYPES.number(field(fields, "pkttype")?)? as u8, hardware.len().try_into().ok()?],
                &at::<8>(&hardware, 0),
            ];
            joined(libc::AF_PACKET, &parts)
        }
        _ => {
            let data: Binary<'_> = field(fields, "addr")?;
            let padding = vec![0; (size_of::<libc::sockaddr>() - 2).saturating_sub(data.len())];
            joined(DOMAINS.number(family)?, &[&data, &padding])
        }
    }
}

pub fn encode<'a>(heap: &'a Heap, address: &SockAddr) -> Term<'a> {
    encode_bytes(heap, net::address_bytes(address))
}

pub fn encode_bytes<'a>(heap: &'a Heap, bytes: &[u8]) -> Term<'a> {
    let (number, data) = (u16::from_ne_bytes(at(bytes, 0)).into(), bytes.get(2..).unwrap_or_default());
    let (family, port) = (("family", DOMAINS.term(number)), heap.make(u16::from_be_bytes(at(bytes, 2))));
    let word = |offset| heap.make(u32::from_ne_bytes(at(bytes, offset)));
    match number {
        libc::AF_INET => map(heap, [family, ("port", port), ("addr", ipv4_term(heap, at(bytes, 4)))]),
        libc::AF_INET6 => {
            let ip = ipv6_term(heap, at(bytes, 8));
            map(heap, [family, ("port", port), ("addr", ip), ("flowinfo", word(4)), ("scope_id", word(24))])
        }
        libc::AF_UNIX => {
            map(heap, [family, ("path", heap.binary(if data.starts_with(&[0]) { data } else { text(data) }))])
        }
        libc::AF_PACKET => {
            let fields = [
                ("family", atom!("packet").term()),
                ("protocol", port),
                ("ifindex", word(4)),
                ("hatype", HARDWARE_TYPES.term(u16::from_ne_bytes(at(bytes, 8)).into())),
                ("pkttype", PACKET_TYPES.term(at::<1>(bytes, 10)[0].into())),
                ("addr", heap.binary(interfaces::hardware_address(bytes))),
            ];
            map(heap, fields)
        }
        _ => map(heap, [family, ("addr", heap.binary(data))]),
    }
}
