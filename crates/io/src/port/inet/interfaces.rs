//! Network interfaces, as `prim_inet` asks about them.

use std::io;
use std::net::{IpAddr, SocketAddr};

use libc::{IFF_BROADCAST, IFF_LOOPBACK, IFF_MULTICAST, IFF_POINTOPOINT, IFF_RUNNING, IFF_UP};
use socket2::{SockAddr, Socket};

use super::Reader;
use super::address::{self, INET, INET6};
use crate::net::interfaces::{self, Request, entries};
use crate::net::{self, address_bytes};
use crate::reply::errno;

const MTU: u8 = 4;
const FLAGS: u8 = 6;
const HARDWARE_ADDRESS: u8 = 7;

/// The properties that are addresses: their tags, their keys in an entry, and how to get and set them.
const ADDRESSES: [(u8, &str, Request, Request); 4] = [
    (1, "addr", Request::GetAddress, Request::SetAddress),
    (2, "broadaddr", Request::GetBroadcast, Request::SetBroadcast),
    (3, "dstaddr", Request::GetDestination, Request::SetDestination),
    (5, "netmask", Request::GetNetmask, Request::SetNetmask),
];

/// By `prim_inet`'s bits, from the lowest. The same bit of the next byte turns a flag off.
const FLAG_BITS: [i32; 6] =
    [IFF_UP, IFF_BROADCAST, IFF_LOOPBACK, IFF_POINTOPOINT, IFF_RUNNING, IFF_MULTICAST];

fn encode_flags(flags: i32) -> Vec<u8> {
    vec![0, 0, 0, FLAG_BITS.iter().rfold(0, |bits, flag| bits << 1 | u8::from(flags & flag != 0))]
}

fn encode_ip(address: &SockAddr) -> Option<Vec<u8>> {
    Some(match address.as_socket()?.ip() {
        IpAddr::V4(ip) => [&[INET], &ip.octets()[..]].concat(),
        IpAddr::V6(ip) => [&[INET6], &ip.octets()[..]].concat(),
    })
}

fn encode_hardware(bytes: &[u8]) -> Vec<u8> {
    [&[0, bytes.len() as u8], bytes].concat()
}

/// The terminated name of each interface that has an IPv4 address.
pub fn encode_names() -> io::Result<Vec<u8>> {
    let with_ipv4 = entries()?.into_iter().filter(|entry| entry.addresses.iter().any(|it| it.1.is_ipv4()));
    let mut names: Vec<_> = with_ipv4.map(|entry| [entry.name, vec![0]].concat()).collect();
    names.dedup();
    Ok(names.concat())
}

/// For each entry, its terminated name and a terminated list of properties.
pub fn encode() -> io::Result<Vec<u8>> {
    let mut out = Vec::new();
    for entry in entries()? {
        out.extend(entry.name.iter().chain(&[0, FLAGS]).chain(&encode_flags(entry.flags)));
        for (key, address) in entry.addresses {
            if let Some(ip) = encode_ip(&address) {
                out.extend(ADDRESSES.iter().filter(|known| known.1 == key).map(|known| known.0).chain(ip));
            } else if key == "addr" {
                out.push(HARDWARE_ADDRESS);
                out.extend(encode_hardware(interfaces::hardware_address(address_bytes(&address))));
            }
        }
        out.push(0);
    }
    Ok(out)
}

/// A property that the interface lacks is left out.
pub fn get(socket: &Socket, mut request: Reader<'_>) -> io::Result<Vec<u8>> {
    let name = request.name()?;
    let ask = |request: Request| request.make(socket, name, &[]).ok();
    let value = |tag| match tag {
        MTU => Some(net::integer(&ask(Request::GetMtu)?.value).to_be_bytes().into()),
        FLAGS => Some(encode_flags(ask(Request::GetFlags).map_or(0, |property| property.flags()))),
        HARDWARE_ADDRESS => Some(encode_hardware(&ask(Request::GetHardware)?.value[2..8])),
        _ => encode_ip(&net::address_from(&ask(ADDRESSES.iter().find(|known| known.0 == tag)?.2)?.value)?),
    };
    Ok(request.0.iter().filter_map(|&tag| Some([vec![tag], value(tag)?].concat())).flatten().collect())
}

pub fn set(socket: &Socket, mut request: Reader<'_>) -> io::Result<()> {
    let name = request.name()?;
    while let Ok(tag) = request.byte() {
        match tag {
            MTU => _ = Request::SetMtu.make(socket, name, &request.int()?.to_ne_bytes())?,
            FLAGS => {
                let [_, _, off, on] = request.array()?;
                let [on, off] = [on, off].map(|bits| {
                    FLAG_BITS
                        .iter()
                        .enumerate()
                        .filter(|(bit, _)| bits >> bit & 1 == 1)
                        .map(|(_, flag)| flag)
                        .sum()
                });
                interfaces::change_flags(socket, name, on, off)?;
            }
            HARDWARE_ADDRESS => {
                let bytes = request.short().and_then(|length| request.bytes(length.into()))?;
                Request::SetHardware.make(
                    socket,
                    name,
                    &[&libc::ARPHRD_ETHER.to_ne_bytes(), bytes].concat(),
                )?;
            }
            _ => {
                let known = ADDRESSES.iter().find(|known| known.0 == tag).ok_or(errno(libc::EINVAL))?;
                let ip = address::read_ip(request.byte()?, &mut request, INET)?;
                known.3.make(socket, name, address_bytes(&SocketAddr::new(ip, 0).into()))?;
            }
        }
    }
    Ok(())
}
