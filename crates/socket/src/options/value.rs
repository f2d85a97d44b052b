//! The values of the kernel's options, between terms and bytes.

use std::ffi::c_int;

use purlin_io::net;
use purlin_term::{Heap, Term, atom};

use crate::address::{self, ipv4_term};
use crate::names::Names;
use crate::terms::{at, field, map, text};
use crate::{control, type_of_service};

const FILTER_MODES: Names = Names(&[("exclude", libc::MCAST_EXCLUDE), ("include", libc::MCAST_INCLUDE)]);

#[derive(Clone, Copy)]
pub enum Value {
    Flag,
    Integer,
    Named(Names),
    Text,
    Linger,
    TypeOfService,
    Ipv4,
    Controls,
    ReadOnly(&'static Value),
    // These four can only be set.
    Group,
    Group6,
    SourceGroup,
    SourceFilter,
}

impl Value {
    pub fn decode(self, term: Term<'_>) -> Option<Vec<u8>> {
        let part = |key| field::<Term<'_>>(term.as_map()?, key);
        let addresses = |keys: &[&'static str]| {
            keys.iter()
                .map(|key| address::ipv4(part(key)?))
                .collect::<Option<Vec<_>>>()
                .map(|all| all.concat())
        };
        let integers =
            |numbers: &[c_int]| Some(numbers.iter().flat_map(|number| number.to_ne_bytes()).collect());
        match self {
            Value::Flag => integers(&[term.as_bool()?.into()]),
            Value::Integer => integers(&[term.decode()?]),
            Value::Named(names) => integers(&[names.number(term)?]),
            Value::Text => term.decode::<Vec<u8>>(),
            Value::Linger if term == atom!("abort") => integers(&[1, 0]),
            Value::Linger => {
                let seconds = part("linger")?.decode().filter(|&seconds| seconds >= 0)?;
                integers(&[part("onoff")?.as_bool()?.into(), seconds])
            }
            Value::TypeOfService => integers(&[type_of_service::decode(term)?]),
            Value::Ipv4 => address::ipv4(term).map(Vec::from),
            Value::Group => addresses(&["multiaddr", "interface"]),
            Value::SourceGroup => addresses(&["multiaddr", "interface", "sourceaddr"]),
            Value::Group6 => Some(
                [address::ipv6(part("multiaddr")?)?.into(), integers(&[part("interface")?.decode()?])?]
                    .concat(),
            ),
            Value::SourceFilter if term == atom!("null") => Some(Vec::new()),
            Value::SourceFilter => {
                let sources: Vec<_> = part("slist")?.as_list()?.map(address::ipv4).collect::<Option<_>>()?;
                let counts =
                    integers(&[FILTER_MODES.number(part("mode")?)?, sources.len().try_into().ok()?])?;
                Some([addresses(&["multiaddr", "interface"])?, counts, sources.concat()].concat())
            }
            Value::Controls | Value::ReadOnly(_) => None,
        }
    }

    /// How many bytes reading it takes, unless it cannot be read.
    pub fn room(self) -> Option<usize> {
        match self {
            Value::Group | Value::Group6 | Value::SourceGroup | Value::SourceFilter => None,
            Value::ReadOnly(value) => value.room(),
            Value::Text | Value::Controls => Some(1024),
            Value::Linger => Some(8),
            _ => Some(4),
        }
    }

    pub fn encode<'a>(self, heap: &'a Heap, bytes: &[u8]) -> Term<'a> {
        let number = net::integer(bytes);
        match self {
            Value::Flag => Term::bool(number != 0),
            Value::Named(names) => names.term(number),
            Value::Text => heap.list(text(bytes).iter().copied()),
            Value::Linger => map(
                heap,
                [
                    ("onoff", Term::bool(number != 0)),
                    ("linger", Term::int(c_int::from_ne_bytes(at(bytes, 4)))),
                ],
            ),
            Value::TypeOfService => type_of_service::encode(heap, number),
            Value::Ipv4 => ipv4_term(heap, at(bytes, 0)),
            Value::Controls => control::encode(heap, bytes),
            Value::ReadOnly(value) => value.encode(heap, bytes),
            _ => Term::int(number),
        }
    }
}
