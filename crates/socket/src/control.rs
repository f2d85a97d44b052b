//! Control messages, between their maps and their bytes.

use std::ffi::c_int;

use libc::{IPPROTO_IP, IPPROTO_IPV6, SOL_SOCKET};
use purlin_io::net::{self, OptionName, message};
use purlin_io::reply::{errno, posix};
use purlin_term::{Atom, Heap, Map, Term, atom};

use crate::address::{self, ipv4_term, ipv6_term};
use crate::names::Names;
use crate::options::{self, LEVELS};
use crate::terms::{at, field, map};
use crate::type_of_service;

#[derive(Clone, Copy)]
enum Value {
    /// It has only its bytes.
    Opaque,
    Integer,
    TypeOfService,
    /// With the name of its fraction of a second.
    Time(&'static str),
    Ipv4Packet,
    Ipv6Packet,
    Address,
    Error,
}

const KNOWN: [(OptionName, &str, Value); 13] = [
    ((SOL_SOCKET, libc::SCM_RIGHTS), "rights", Value::Opaque),
    ((SOL_SOCKET, libc::SCM_CREDENTIALS), "credentials", Value::Opaque),
    ((SOL_SOCKET, libc::SCM_TIMESTAMP), "timestamp", Value::Time("usec")),
    ((SOL_SOCKET, libc::SCM_TIMESTAMPNS), "timestampns", Value::Time("nsec")),
    ((IPPROTO_IP, libc::IP_TOS), "tos", Value::TypeOfService),
    ((IPPROTO_IP, libc::IP_TTL), "ttl", Value::Integer),
    ((IPPROTO_IP, libc::IP_PKTINFO), "pktinfo", Value::Ipv4Packet),
    ((IPPROTO_IP, libc::IP_ORIGDSTADDR), "origdstaddr", Value::Address),
    ((IPPROTO_IP, libc::IP_RECVERR), "recverr", Value::Error),
    ((IPPROTO_IPV6, libc::IPV6_HOPLIMIT), "hoplimit", Value::Integer),
    ((IPPROTO_IPV6, libc::IPV6_TCLASS), "tclass", Value::Integer),
    ((IPPROTO_IPV6, libc::IPV6_PKTINFO), "pktinfo", Value::Ipv6Packet),
    ((IPPROTO_IPV6, libc::IPV6_RECVERR), "recverr", Value::Error),
];

pub fn decode(list: Term<'_>) -> Option<Vec<u8>> {
    let mut control = Vec::new();
    for fields in list.decode::<Vec<Map<'_>>>()? {
        let (level, kind) = (LEVELS.number(field(fields, "level")?)?, field::<Term<'_>>(fields, "type")?);
        let is_meant = |&&((its_level, number), name, _): &&(OptionName, &str, Value)| {
            its_level == level && (kind == Atom::named(name) || kind.decode() == Some(number))
        };
        let known = KNOWN.iter().find(is_meant);
        let data = match field(fields, "value") {
            Some(value) => known?.2.decode(value)?,
            None => options::native_bytes(field(fields, "data")?)?,
        };
        message::push_control(
            &mut control,
            known.map(|known| known.0).or_else(|| Some((level, kind.decode()?)))?,
            &data,
        );
    }
    Some(control)
}

pub fn encode<'a>(heap: &'a Heap, control: &[u8]) -> Term<'a> {
    heap.list(message::controls(control).map(|(name, data)| {
        let known = KNOWN.iter().find(|known| known.0 == name);
        let kind = known.map_or(Term::int(name.1), |known| Atom::named(known.1).term());
        let value = known.and_then(|known| Some(("value", known.2.encode(heap, data)?)));
        map(
            heap,
            [("level", LEVELS.term(name.0)), ("type", kind), ("data", heap.binary(data))]
                .into_iter()
                .chain(value),
        )
    }))
}

impl Value {
    fn decode(self, term: Term<'_>) -> Option<Vec<u8>> {
        let part = |key| field::<Term<'_>>(term.as_map()?, key);
        let index = || Some(part("ifindex")?.decode::<u32>()?.to_ne_bytes());
        Some(match self {
            Value::Integer => term.decode::<c_int>()?.to_ne_bytes().into(),
            Value::TypeOfService => type_of_service::decode(term)?.to_ne_bytes().into(),
            Value::Time(fraction) => {
                [part("sec")?.decode()?, part(fraction)?.decode()?].map(i64::to_ne_bytes).concat()
            }
            Value::Ipv4Packet => {
                [index()?, address::ipv4(part("spec_dst")?)?, address::ipv4(part("addr")?)?].concat()
            }
            Value::Ipv6Packet => [&address::ipv6(part("addr")?)?[..], &index()?].concat(),
            Value::Opaque | Value::Address | Value::Error => return None,
        })
    }

    fn encode<'a>(self, heap: &'a Heap, data: &[u8]) -> Option<Term<'a>> {
        let word = |offset| heap.make(u32::from_ne_bytes(at(data, offset)));
        let long = |offset| heap.make(i64::from_ne_bytes(at(data, offset)));
        Some(match self {
            Value::Opaque => return None,
            Value::Integer => Term::int(net::integer(data)),
            Value::TypeOfService => type_of_service::encode(heap, net::integer(data)),
            Value::Time(fraction) => map(heap, [("sec", long(0)), (fraction, long(8))]),
            Value::Ipv4Packet => {
                let [local, destination] = [4, 8].map(|offset| ipv4_term(heap, at(data, offset)));
                map(heap, [("ifindex", word(0)), ("spec_dst", local), ("addr", destination)])
            }
            Value::Ipv6Packet => map(heap, [("addr", ipv6_term(heap, at(data, 0))), ("ifindex", word(16))]),
            Value::Address => address::encode_bytes(heap, data),
            Value::Error => extended_error(heap, data),
        })
    }
}

const ORIGINS: Names = Names(&[("none", 0), ("local", 1), ("icmp", 2), ("icmp6", 3), ("txstatus", 4)]);
const ICMP_TYPES: Names = Names(&[("dest_unreach", 3), ("time_exceeded", 11)]);
const ICMP6_TYPES: Names = Names(&[("dest_unreach", 1), ("pkt_toobig", 2), ("time_exceeded", 3)]);
const ICMP_UNREACHABLE: Names = Names(&[
    ("net_unreach", 0),
    ("host_unreach", 1),
    ("port_unreach", 3),
    ("frag_needed", 4),
    ("net_unknown", 6),
    ("host_unknown", 7),
]);
const ICMP6_UNREACHABLE: Names = Names(&[
    ("noroute", 0),
    ("adm_prohibited", 1),
    ("not_neighbour", 2),
    ("addr_unreach", 3),
    ("port_unreach", 4),
    ("policy_fail", 5),
    ("reject_route", 6),
]);

/// A `sock_extended_err`, and the address that follows it.
fn extended_error<'a>(heap: &'a Heap, data: &[u8]) -> Term<'a> {
    let [origin, kind, code] = at(data, 4);
    let (kinds, codes) = match origin {
        libc::SO_EE_ORIGIN_ICMP => (ICMP_TYPES, ICMP_UNREACHABLE),
        libc::SO_EE_ORIGIN_ICMP6 => (ICMP6_TYPES, ICMP6_UNREACHABLE),
        _ => (Names(&[]), Names(&[])),
    };
    let kind = kinds.term(kind.into());
    let fields = [
        ("error", posix(&errno(net::integer(data))).term()),
        ("origin", ORIGINS.term(origin.into())),
        ("type", kind),
        ("code", if kind == atom!("dest_unreach") { codes.term(code.into()) } else { heap.make(code) }),
        ("info", heap.make(u32::from_ne_bytes(at(data, 8)))),
        ("data", heap.make(u32::from_ne_bytes(at(data, 12)))),
        ("offender", address::encode_bytes(heap, data.get(16..).unwrap_or_default())),
    ];
    map(heap, fields)
}
