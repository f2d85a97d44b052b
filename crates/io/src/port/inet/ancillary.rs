//! The ancillary data that `inet` knows: a packet's type of service, traffic class and time to live.

use std::io;

use libc::{IPPROTO_IP, IPPROTO_IPV6};
use purlin_term::{Atom, Heap, Term};

use super::{Reader, address};
use crate::net::{self, OptionName, message};
use crate::reply::errno;

/// More than the three take.
pub const ROOM: usize = 256;

/// Each with its name, and its number as an option.
const ITEMS: [(&str, u8, OptionName); 3] = [
    ("tos", 9, (IPPROTO_IP, libc::IP_TOS)),
    ("tclass", 41, (IPPROTO_IPV6, libc::IPV6_TCLASS)),
    ("ttl", 46, (IPPROTO_IP, libc::IP_TTL)),
];

/// Turns options into control messages.
pub fn read(mut options: Reader<'_>) -> io::Result<Vec<u8>> {
    let mut control = Vec::new();
    while let Ok(option) = options.byte() {
        let item = ITEMS.iter().find(|item| item.1 == option).ok_or(errno(libc::EINVAL))?;
        message::push_control(&mut control, item.2, &options.int()?.to_ne_bytes());
    }
    Ok(control)
}

fn items(control: &[u8]) -> impl Iterator<Item = (&'static str, u8, i32)> {
    message::controls(control).filter_map(|(kind, data)| {
        ITEMS.iter().find(|item| item.2 == kind).map(|item| (item.0, item.1, net::integer(data)))
    })
}

/// Nothing if there is none.
pub fn term<'a>(heap: &'a Heap, control: &[u8]) -> Option<Term<'a>> {
    Some(heap.list(items(control).map(|(name, _, value)| (Atom::named(name), value))))
        .filter(|list| !list.is_nil())
}

/// What came with a connection's first packet, as a list of options after its length.
pub fn of_connection(socket: &socket2::Socket, family: u8) -> Option<Vec<u8>> {
    let name = match family {
        address::INET6 => (IPPROTO_IPV6, libc::IPV6_2292PKTOPTIONS),
        _ => (IPPROTO_IP, libc::IP_PKTOPTIONS),
    };
    let control = net::get_option(socket, name, vec![0; ROOM]).ok()?;
    let options: Vec<_> = items(&control)
        .flat_map(|(_, option, value)| [option].into_iter().chain(value.to_be_bytes()))
        .collect();
    Some([&(options.len() as u32).to_be_bytes(), &options[..]].concat())
}
