//! Socket options: those that the driver keeps, and those that the kernel does.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use libc::{IPPROTO_IP, IPPROTO_IPV6, IPPROTO_TCP, SOL_SOCKET};
use purlin_bifs::packet::{Format, Limits};
use purlin_term::atom;
use socket2::InterfaceIndexOrAddress;

use super::{Phase, Protocol, Reader, Socket, address, ancillary};
use crate::net::{self, OptionName};
use crate::reply::errno;

const LINGER: u8 = 3;
const RECEIVE_BUFFER: u8 = 7;
const MULTICAST_INTERFACE: u8 = 11;
const JOIN_GROUP: u8 = 14;
const LEAVE_GROUP: u8 = 15;
const IPV6_ONLY: u8 = 16;
const BUFFER: u8 = 20;
const HEADER: u8 = 21;
const ACTIVE: u8 = 22;
const PACKET: u8 = 23;
const MODE: u8 = 24;
const DELIVER: u8 = 25;
const EXIT_ON_CLOSE: u8 = 26;
const HIGH_WATERMARK: u8 = 27;
const LOW_WATERMARK: u8 = 28;
const SEND_TIMEOUT: u8 = 30;
const PACKET_SIZE: u8 = 32;
const RAW: u8 = 34;
const SEND_TIMEOUT_CLOSE: u8 = 35;
const NAMESPACE: u8 = 38;
const SHOW_RESET: u8 = 39;
const LINE_DELIMITER: u8 = 40;
const DEVICE: u8 = 42;
const PACKET_OPTIONS: u8 = 45;
const READ_AHEAD: u8 = 49;

const LARGEST_DATAGRAM: i32 = 1 << 16;

/// The driver's options, with their defaults.
const KEPT: [(u8, i32); 21] = [
    (BUFFER, 9216),
    (HEADER, 0),
    (PACKET, 0),
    (MODE, 0),
    (DELIVER, 1),
    (EXIT_ON_CLOSE, 1),
    (HIGH_WATERMARK, 8192),
    (LOW_WATERMARK, 4096),
    (SEND_TIMEOUT, -1),
    (PACKET_SIZE, 0),
    (SEND_TIMEOUT_CLOSE, 0),
    (SHOW_RESET, 0),
    (LINE_DELIMITER, b'\n' as i32),
    (READ_AHEAD, 1),
    // These tune stock's driver or other systems, and change nothing here.
    (19, 0),    // exclusiveaddruse
    (31, 0),    // delay_send
    (33, 5),    // read_packets
    (36, 8192), // high_msgq_watermark
    (37, 4096), // low_msgq_watermark
    (50, 0),    // non_block_send
    (99, 0),    // debug
];

/// By `prim_inet`'s numbers.
const FORMATS: [Format; 15] = [
    Format::Raw,
    Format::Length(1),
    Format::Length(2),
    Format::Length(4),
    Format::Asn1,
    Format::SunRm,
    Format::Cdr,
    Format::FastCgi,
    Format::Line,
    Format::Tpkt,
    Format::Http { headers: false, binary: false },
    Format::Http { headers: true, binary: false },
    Format::Tls,
    Format::Http { headers: false, binary: true },
    Format::Http { headers: true, binary: true },
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Active {
    No,
    Yes,
    Once,
    Count(i16),
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub active: Active,
    /// Until it is chosen, `buffer` grows with the kernel's receive buffer.
    has_chosen_buffer: bool,
    /// In the order of [`KEPT`].
    values: [i32; KEPT.len()],
}

impl Default for Settings {
    fn default() -> Self {
        Settings { active: Active::No, has_chosen_buffer: false, values: KEPT.map(|option| option.1) }
    }
}

fn place_of(option: u8) -> Option<usize> {
    KEPT.iter().position(|kept| kept.0 == option)
}

impl Settings {
    fn get(&self, option: u8) -> i32 {
        place_of(option).map_or(0, |place| self.values[place])
    }

    fn set(&mut self, option: u8, value: i32) {
        place_of(option).inspect(|&place| self.values[place] = value);
    }

    fn size(&self, option: u8) -> usize {
        self.get(option).max(0) as usize
    }

    pub fn buffer(&self) -> usize {
        self.size(BUFFER).max(1)
    }

    pub fn format(&self) -> Format {
        FORMATS[self.size(PACKET)]
    }

    pub fn limits(&self) -> Limits {
        let line_delimiter = self.get(LINE_DELIMITER) as u8;
        Limits {
            packet_size: self.size(PACKET_SIZE),
            line_length: self.buffer().max(self.size(PACKET_SIZE)),
            line_delimiter,
        }
    }

    /// In binary mode, how many bytes of a packet come first as a list.
    pub fn binary_after(&self) -> Option<usize> {
        (self.get(MODE) != 0).then(|| self.size(HEADER))
    }

    /// The low one and the high one.
    pub fn watermarks(&self) -> (usize, usize) {
        (self.size(LOW_WATERMARK).min(self.size(HIGH_WATERMARK)), self.size(HIGH_WATERMARK))
    }

    pub fn send_timeout(&self) -> i32 {
        self.get(SEND_TIMEOUT)
    }

    pub fn closes_on_send_timeout(&self) -> bool {
        self.get(SEND_TIMEOUT_CLOSE) != 0
    }

    pub fn delivers_terms(&self) -> bool {
        self.get(DELIVER) != 0
    }

    pub fn exits_on_close(&self) -> bool {
        self.get(EXIT_ON_CLOSE) != 0
    }

    pub fn reads_ahead(&self) -> bool {
        self.get(READ_AHEAD) != 0
    }

    pub fn shows_reset(&self) -> bool {
        self.get(SHOW_RESET) != 0
    }
}

/// The level and name of a kernel option whose value is an integer.
fn kernel_option(option: u8, family: u8) -> Option<OptionName> {
    Some(match option {
        0 => (SOL_SOCKET, libc::SO_REUSEADDR),
        1 => (SOL_SOCKET, libc::SO_KEEPALIVE),
        2 => (SOL_SOCKET, libc::SO_DONTROUTE),
        4 => (SOL_SOCKET, libc::SO_BROADCAST),
        5 => (SOL_SOCKET, libc::SO_OOBINLINE),
        6 => (SOL_SOCKET, libc::SO_SNDBUF),
        RECEIVE_BUFFER => (SOL_SOCKET, libc::SO_RCVBUF),
        8 => (SOL_SOCKET, libc::SO_PRIORITY),
        9 => (IPPROTO_IP, libc::IP_TOS),
        10 => (IPPROTO_TCP, libc::TCP_NODELAY),
        12 if family == address::INET6 => (IPPROTO_IPV6, libc::IPV6_MULTICAST_HOPS),
        12 => (IPPROTO_IP, libc::IP_MULTICAST_TTL),
        13 if family == address::INET6 => (IPPROTO_IPV6, libc::IPV6_MULTICAST_LOOP),
        13 => (IPPROTO_IP, libc::IP_MULTICAST_LOOP),
        IPV6_ONLY => (IPPROTO_IPV6, libc::IPV6_V6ONLY),
        17 | 18 => (SOL_SOCKET, libc::SO_REUSEPORT),
        41 => (IPPROTO_IPV6, libc::IPV6_TCLASS),
        43 => (IPPROTO_IP, libc::IP_RECVTOS),
        44 => (IPPROTO_IPV6, libc::IPV6_RECVTCLASS),
        46 => (IPPROTO_IP, libc::IP_TTL),
        47 => (IPPROTO_IP, libc::IP_RECVTTL),
        48 => (IPPROTO_TCP, libc::TCP_CORK),
        51 => (IPPROTO_TCP, libc::TCP_KEEPCNT),
        52 => (IPPROTO_TCP, libc::TCP_KEEPIDLE),
        53 => (IPPROTO_TCP, libc::TCP_KEEPINTVL),
        54 => (IPPROTO_TCP, libc::TCP_USER_TIMEOUT),
        _ => return None,
    })
}

impl Socket {
    pub(super) fn set_options(&mut self, mut data: Reader<'_>) -> io::Result<()> {
        while let Ok(option) = data.byte() {
            match option {
                ACTIVE => self.set_active(&mut data)?,
                LINGER => {
                    let (is_on, seconds) = (data.int()? != 0, data.int()?.max(0) as u64);
                    self.descriptor()?.set_linger(is_on.then_some(Duration::from_secs(seconds)))?;
                }
                RAW => self.set_raw((data.int()?, data.int()?), data.binary()?)?,
                DEVICE => self.descriptor()?.bind_device(Some(data.binary()?))?,
                MULTICAST_INTERFACE if self.family == address::INET6 => {
                    self.descriptor()?.set_multicast_if_v6(data.int()? as u32)?;
                }
                MULTICAST_INTERFACE => self.descriptor()?.set_multicast_if_v4(&data.array()?.into())?,
                // As on stock, the kernel's refusal is not reported.
                JOIN_GROUP | LEAVE_GROUP => _ = self.change_group(option == JOIN_GROUP, &mut data),
                NAMESPACE => self.namespace = data.binary()?.into(),
                _ => self.set_integer(option, data.int()?)?,
            }
        }
        Ok(())
    }

    fn set_integer(&mut self, option: u8, value: i32) -> io::Result<()> {
        if let Some(name) = kernel_option(option, self.family) {
            if option == RECEIVE_BUFFER && !self.settings.has_chosen_buffer {
                let largest = if self.protocol == Protocol::Udp { LARGEST_DATAGRAM } else { i32::MAX };
                self.settings.set(BUFFER, value.min(largest).max(self.settings.get(BUFFER)));
            }
            // Programs give the same options to every kind of socket.
            return self.set_raw(name, &value.to_ne_bytes()).or_else(|error| match error.raw_os_error() {
                Some(libc::ENOPROTOOPT | libc::EOPNOTSUPP) if option != IPV6_ONLY => Ok(()),
                _ => Err(error),
            });
        }
        match option {
            PACKET if value as usize >= FORMATS.len() => return Err(errno(libc::EINVAL)),
            BUFFER => {
                self.settings.set(BUFFER, value.max(1));
                self.settings.has_chosen_buffer = true;
            }
            _ if place_of(option).is_some() => self.settings.set(option, value),
            _ => return Err(errno(libc::EINVAL)),
        }
        self.input.in_headers &= matches!(self.settings.format(), Format::Http { .. });
        Ok(())
    }

    fn set_active(&mut self, data: &mut Reader<'_>) -> io::Result<()> {
        match data.int()? {
            0 => self.settings.active = Active::No,
            1 => self.settings.active = Active::Yes,
            2 => self.settings.active = Active::Once,
            _ => {
                let left = if let Active::Count(left) = self.settings.active { left } else { 0 };
                self.set_active_count(left.checked_add(data.short()? as i16).ok_or(errno(libc::EINVAL))?);
            }
        }
        if (self.protocol, self.phase) == (Protocol::Tcp, Phase::Ended) && self.settings.active != Active::No
        {
            self.announce_end(self.input.unreported_end.unwrap_or(atom!("closed")));
        }
        Ok(())
    }

    fn change_group(&self, joins: bool, data: &mut Reader<'_>) -> io::Result<()> {
        let (socket, family, index) = (self.descriptor()?, data.int()?, data.int()? as u32);
        if family == i32::from(address::INET6) {
            let group = Ipv6Addr::from(data.array::<16>()?);
            return if joins {
                socket.join_multicast_v6(&group, index)
            } else {
                socket.leave_multicast_v6(&group, index)
            };
        }
        let (group, local) = (Ipv4Addr::from(data.array::<4>()?), data.array::<4>()?.into());
        let interface = if index == 0 {
            InterfaceIndexOrAddress::Address(local)
        } else {
            InterfaceIndexOrAddress::Index(index)
        };
        if joins {
            socket.join_multicast_v4_n(&group, &interface)
        } else {
            socket.leave_multicast_v4_n(&group, &interface)
        }
    }

    /// An option that the socket does not have is left out.
    pub(super) fn get_options(&self, mut data: Reader<'_>) -> io::Result<Vec<u8>> {
        let ints = |values: &[i32]| values.iter().flat_map(|value| value.to_be_bytes()).collect::<Vec<_>>();
        let mut reply = Vec::new();
        while let Ok(option) = data.byte() {
            let value = match option {
                ACTIVE => Some(match self.settings.active {
                    Active::No => ints(&[0]),
                    Active::Yes => ints(&[1]),
                    Active::Once => ints(&[2]),
                    Active::Count(left) => [&ints(&[3])[..], &left.to_be_bytes()].concat(),
                }),
                LINGER => (self.descriptor().and_then(socket2::Socket::linger).ok())
                    .map(|time| ints(&[time.is_some().into(), time.unwrap_or_default().as_secs() as i32])),
                RAW => {
                    let (level, name) = (data.int()?, data.int()?);
                    let room = match data.byte()? {
                        0 => vec![0; u16::try_from(data.int()?).map_err(|_| errno(libc::EINVAL))?.into()],
                        _ => data.binary()?.into(),
                    };
                    let value = self.get_raw((level, name), room);
                    value.map(|value| [ints(&[level, name, value.len() as i32]), value].concat())
                }
                DEVICE => (self.descriptor()?.device().ok().map(Option::unwrap_or_default))
                    .map(|name| [ints(&[name.len() as i32]), name].concat()),
                _ if place_of(option).is_some() => Some(ints(&[self.settings.get(option)])),
                NAMESPACE if self.namespace.is_empty() => None,
                NAMESPACE => Some([&ints(&[self.namespace.len() as i32]), &self.namespace[..]].concat()),
                PACKET_OPTIONS => ancillary::of_connection(self.descriptor()?, self.family),
                _ => kernel_option(option, self.family)
                    .and_then(|name| self.get_raw(name, vec![0; 4])?.try_into().ok())
                    .map(|value| ints(&[i32::from_ne_bytes(value)])),
            };
            reply.extend(value.into_iter().flat_map(|value| [option].into_iter().chain(value)));
        }
        Ok(reply)
    }

    fn set_raw(&self, name: OptionName, value: &[u8]) -> io::Result<()> {
        net::set_option(self.descriptor()?, name, value)
    }

    fn get_raw(&self, name: OptionName, room: Vec<u8>) -> Option<Vec<u8>> {
        net::get_option(self.descriptor.as_ref()?, name, room).ok()
    }
}
