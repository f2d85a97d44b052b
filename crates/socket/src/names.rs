//! The atoms that stand for the system's numbers.

use std::ffi::c_int;

use libc::*;
use purlin_term::{Atom, Heap, Term};

#[derive(Clone, Copy)]
pub struct Names(pub &'static [(&'static str, c_int)]);

impl Names {
    pub fn number(self, term: Term<'_>) -> Option<c_int> {
        match term.as_atom() {
            Some(name) => self.0.iter().find(|entry| entry.0 == name.text()).map(|entry| entry.1),
            None => term.decode(),
        }
    }

    /// A number that has no name stays a number.
    pub fn term(self, number: c_int) -> Term<'static> {
        self.0
            .iter()
            .find(|entry| entry.1 == number)
            .map_or(Term::int(number), |entry| Atom::named(entry.0).term())
    }

    pub fn flags(self, heap: &Heap, bits: c_int) -> Term<'_> {
        heap.list(self.0.iter().filter(|entry| entry.1 & bits != 0).map(|entry| Atom::named(entry.0)))
    }

    pub fn table(self, heap: &Heap) -> Term<'_> {
        heap.list(self.0.iter().map(|&(name, number)| (Atom::named(name), number)))
    }
}

pub const DOMAINS: Names =
    Names(&[("inet", AF_INET), ("inet6", AF_INET6), ("local", AF_UNIX), ("unspec", AF_UNSPEC)]);

pub const TYPES: Names = Names(&[
    ("stream", SOCK_STREAM),
    ("dgram", SOCK_DGRAM),
    ("raw", SOCK_RAW),
    ("rdm", SOCK_RDM),
    ("seqpacket", SOCK_SEQPACKET),
]);

/// Those that are known even if `/etc/protocols` is missing.
pub const PROTOCOLS: Names =
    Names(&[("ip", IPPROTO_IP), ("ipv6", IPPROTO_IPV6), ("tcp", IPPROTO_TCP), ("udp", IPPROTO_UDP)]);

/// A flag that this system lacks is 0.
pub const MESSAGE_FLAGS: Names = Names(&[
    ("cmsg_cloexec", MSG_CMSG_CLOEXEC),
    ("confirm", MSG_CONFIRM),
    ("ctrunc", MSG_CTRUNC),
    ("dontroute", MSG_DONTROUTE),
    ("eor", MSG_EOR),
    ("errqueue", MSG_ERRQUEUE),
    ("more", MSG_MORE),
    ("nosignal", MSG_NOSIGNAL),
    ("notification", 0),
    ("oob", MSG_OOB),
    ("peek", MSG_PEEK),
    ("trunc", MSG_TRUNC),
]);

pub const INTERFACE_FLAGS: Names = Names(&[
    ("up", IFF_UP),
    ("broadcast", IFF_BROADCAST),
    ("debug", IFF_DEBUG),
    ("loopback", IFF_LOOPBACK),
    ("pointopoint", IFF_POINTOPOINT),
    ("notrailers", IFF_NOTRAILERS),
    ("running", IFF_RUNNING),
    ("noarp", IFF_NOARP),
    ("promisc", IFF_PROMISC),
    ("allmulti", IFF_ALLMULTI),
    ("master", IFF_MASTER),
    ("slave", IFF_SLAVE),
    ("multicast", IFF_MULTICAST),
    ("portsel", IFF_PORTSEL),
    ("automedia", IFF_AUTOMEDIA),
    ("dynamic", IFF_DYNAMIC),
]);

/// Flags that programs may name, and that Linux's requests do not carry.
pub const ABSENT_INTERFACE_FLAGS: &str = "cantconfig dhcprunning dormant dying echo knowsepoch link0 link1 link2 \
    lower_up monitor nogroup oactive ppromisc private renaming simplex staticarp";

pub const HARDWARE_TYPES: Names = Names(&[
    ("netrom", ARPHRD_NETROM as c_int),
    ("ether", ARPHRD_ETHER as c_int),
    ("eether", ARPHRD_EETHER as c_int),
    ("ax25", ARPHRD_AX25 as c_int),
    ("pronet", ARPHRD_PRONET as c_int),
    ("chaos", ARPHRD_CHAOS as c_int),
    ("ieee802", ARPHRD_IEEE802 as c_int),
    ("arcnet", ARPHRD_ARCNET as c_int),
    ("appletlk", ARPHRD_APPLETLK as c_int),
    ("dlci", ARPHRD_DLCI as c_int),
    ("atm", ARPHRD_ATM as c_int),
    ("metricom", ARPHRD_METRICOM as c_int),
    ("ieee1394", ARPHRD_IEEE1394 as c_int),
    ("eui64", ARPHRD_EUI64 as c_int),
    ("infiniband", ARPHRD_INFINIBAND as c_int),
    ("tunnel", ARPHRD_TUNNEL as c_int),
    ("tunnel6", ARPHRD_TUNNEL6 as c_int),
    ("loopback", ARPHRD_LOOPBACK as c_int),
    ("localtlk", ARPHRD_LOCALTLK as c_int),
    ("none", ARPHRD_NONE as c_int),
    ("void", ARPHRD_VOID as c_int),
]);

pub const PACKET_TYPES: Names = Names(&[
    ("host", 0),
    ("broadcast", 1),
    ("multicast", 2),
    ("otherhost", 3),
    ("outgoing", 4),
    ("loopback", 5),
    ("user", 6),
    ("kernel", 7),
]);
