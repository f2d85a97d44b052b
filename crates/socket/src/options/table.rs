//! The kernel's options that have names.

use std::ffi::c_int;

use libc::*;

use super::value::Value::{self, *};
use crate::names::{DOMAINS, Names, TYPES};

pub struct Level {
    pub name: &'static str,
    pub number: c_int,
    pub options: &'static [(&'static str, c_int, Value)],
    /// Options that `socket` documents, and that stock does not offer on Linux.
    pub absent: &'static str,
}

const DISCOVERY: Value = Named(Names(&[
    ("dont", IP_PMTUDISC_DONT),
    ("want", IP_PMTUDISC_WANT),
    ("do", IP_PMTUDISC_DO),
    ("probe", IP_PMTUDISC_PROBE),
]));
const HOPS: Value = Named(Names(&[("default", -1)]));

const SOCKET: Level = Level {
    name: "socket",
    number: SOL_SOCKET,
    options: &[
        ("acceptconn", SO_ACCEPTCONN, ReadOnly(&Flag)),
        ("bindtodevice", SO_BINDTODEVICE, Text),
        ("broadcast", SO_BROADCAST, Flag),
        ("debug", SO_DEBUG, Integer),
        ("domain", SO_DOMAIN, ReadOnly(&Named(DOMAINS))),
        ("dontroute", SO_DONTROUTE, Flag),
        ("keepalive", SO_KEEPALIVE, Flag),
        ("linger", SO_LINGER, Linger),
        ("oobinline", SO_OOBINLINE, Flag),
        ("passcred", SO_PASSCRED, Flag),
        ("peek_off", SO_PEEK_OFF, Integer),
        ("priority", SO_PRIORITY, Integer),
        ("protocol", SO_PROTOCOL, ReadOnly(&Integer)),
        ("rcvbuf", SO_RCVBUF, Integer),
        ("rcvlowat", SO_RCVLOWAT, Integer),
        ("reuseaddr", SO_REUSEADDR, Flag),
        ("reuseport", SO_REUSEPORT, Flag),
        ("sndbuf", SO_SNDBUF, Integer),
        ("sndlowat", SO_SNDLOWAT, Integer),
        ("timestamp", SO_TIMESTAMP, Flag),
        ("timestampns", SO_TIMESTAMPNS, Flag),
        ("type", SO_TYPE, ReadOnly(&Named(TYPES))),
    ],
    absent: "acceptfilter bsp_state busy_poll error exclusiveaddruse mark maxdg max_msg_size peercred \
             rcvbufforce rcvtimeo rxq_ovfl setfib sndbufforce sndtimeo",
};

const IP: Level = Level {
    name: "ip",
    number: IPPROTO_IP,
    options: &[
        ("add_membership", IP_ADD_MEMBERSHIP, Group),
        ("add_source_membership", IP_ADD_SOURCE_MEMBERSHIP, SourceGroup),
        ("block_source", IP_BLOCK_SOURCE, SourceGroup),
        ("drop_membership", IP_DROP_MEMBERSHIP, Group),
        ("drop_source_membership", IP_DROP_SOURCE_MEMBERSHIP, SourceGroup),
        ("freebind", IP_FREEBIND, Flag),
        ("hdrincl", IP_HDRINCL, Flag),
        ("minttl", IP_MINTTL, Integer),
        ("msfilter", IP_MSFILTER, SourceFilter),
        ("mtu", IP_MTU, ReadOnly(&Integer)),
        ("mtu_discover", IP_MTU_DISCOVER, DISCOVERY),
        ("multicast_all", IP_MULTICAST_ALL, Flag),
        ("multicast_if", IP_MULTICAST_IF, Ipv4),
        ("multicast_loop", IP_MULTICAST_LOOP, Flag),
        ("multicast_ttl", IP_MULTICAST_TTL, Integer),
        ("nodefrag", IP_NODEFRAG, Flag),
        ("pktinfo", IP_PKTINFO, Flag),
        ("pktoptions", IP_PKTOPTIONS, ReadOnly(&Controls)),
        ("recverr", IP_RECVERR, Flag),
        ("recvopts", IP_RECVOPTS, Flag),
        ("recvorigdstaddr", IP_RECVORIGDSTADDR, Flag),
        ("recvtos", IP_RECVTOS, Flag),
        ("recvttl", IP_RECVTTL, Flag),
        ("retopts", IP_RETOPTS, Flag),
        ("router_alert", IP_ROUTER_ALERT, Integer),
        ("tos", IP_TOS, TypeOfService),
        ("transparent", IP_TRANSPARENT, Flag),
        ("ttl", IP_TTL, Integer),
        ("unblock_source", IP_UNBLOCK_SOURCE, SourceGroup),
    ],
    absent: "dontfrag options recvdstaddr recvif sendsrcaddr",
};

const IPV6: Level = Level {
    name: "ipv6",
    number: IPPROTO_IPV6,
    options: &[
        ("add_membership", IPV6_ADD_MEMBERSHIP, Group6),
        ("addrform", IPV6_ADDRFORM, Named(DOMAINS)),
        ("authhdr", IPV6_AUTHHDR, Flag),
        ("drop_membership", IPV6_DROP_MEMBERSHIP, Group6),
        ("dstopts", IPV6_DSTOPTS, Flag),
        ("hoplimit", IPV6_HOPLIMIT, Flag),
        ("hopopts", IPV6_HOPOPTS, Flag),
        ("mtu", IPV6_MTU, Integer),
        ("mtu_discover", IPV6_MTU_DISCOVER, DISCOVERY),
        ("multicast_hops", IPV6_MULTICAST_HOPS, HOPS),
        ("multicast_if", IPV6_MULTICAST_IF, Integer),
        ("multicast_loop", IPV6_MULTICAST_LOOP, Flag),
        ("recverr", IPV6_RECVERR, Flag),
        ("recvhoplimit", IPV6_RECVHOPLIMIT, Flag),
        ("recvpktinfo", IPV6_RECVPKTINFO, Flag),
        ("recvtclass", IPV6_RECVTCLASS, Flag),
        ("router_alert", IPV6_ROUTER_ALERT, Integer),
        ("rthdr", IPV6_RTHDR, Flag),
        ("tclass", IPV6_TCLASS, Integer),
        ("unicast_hops", IPV6_UNICAST_HOPS, HOPS),
        ("v6only", IPV6_V6ONLY, Flag),
    ],
    absent: "auth_level checksum esp_network_level esp_trans_level faith flowinfo ipcomp_level join_group \
             leave_group pktoptions portrange use_min_mtu",
};

const TCP: Level = Level {
    name: "tcp",
    number: IPPROTO_TCP,
    options: &[
        ("congestion", TCP_CONGESTION, Text),
        ("cork", TCP_CORK, Flag),
        ("keepcnt", TCP_KEEPCNT, Integer),
        ("keepidle", TCP_KEEPIDLE, Integer),
        ("keepintvl", TCP_KEEPINTVL, Integer),
        ("maxseg", TCP_MAXSEG, Integer),
        ("nodelay", TCP_NODELAY, Flag),
        ("user_timeout", TCP_USER_TIMEOUT, Integer),
    ],
    absent: "info md5sig noopt nopush syncnt",
};

const UDP: Level =
    Level { name: "udp", number: IPPROTO_UDP, options: &[("cork", UDP_CORK, Flag)], absent: "" };

pub const ALL: [Level; 5] = [SOCKET, IP, IPV6, TCP, UDP];
