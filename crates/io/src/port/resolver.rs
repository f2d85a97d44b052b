//! Stands in for the `inet_gethost` program, whose requests it answers with the system's resolver.

use std::io;
use std::net::IpAddr;
use std::sync::Weak;

use dns_lookup::{AddrInfoHints, LookupError, LookupErrorKind};
use purlin_vm::scheduler;

use purlin_term::Pid;

use super::{Driver, OpenPort};
use crate::reply::errno;

const BY_NAME: u8 = 1;
const BY_ADDRESS: u8 = 2;
const IPV4: u8 = 1;

pub struct Resolver(pub Weak<OpenPort>);

/// The addresses and the name of a host, or the name of an error.
type Answer = Result<(Vec<IpAddr>, String), &'static str>;

impl Driver for Resolver {
    fn command(&self, _caller: Pid, data: &[u8]) -> io::Result<()> {
        let (&serial, request) = data.split_first_chunk::<4>().ok_or_else(|| errno(libc::EINVAL))?;
        // The other requests cancel a look-up or set a debug level, and have no reply.
        if let &[operation @ (BY_NAME | BY_ADDRESS), protocol, ref subject @ ..] = request {
            let (port, subject) = (self.0.clone(), subject.to_vec());
            // A look-up can hang for a long time, which must not starve file operations of their pool.
            scheduler::spawn_thread("resolver", move || {
                let answer =
                    if operation == BY_NAME { by_name(&subject, protocol) } else { by_address(&subject) };
                if let Some(port) = port.upgrade() {
                    port.send_data(None, &[&serial[..], &encode(answer)].concat());
                }
            });
        }
        Ok(())
    }
}

fn error_name(error: LookupError) -> &'static str {
    match error.kind() {
        LookupErrorKind::Again => "try_again",
        LookupErrorKind::Fail => "no_recovery",
        _ => "notfound",
    }
}

fn by_name(name: &[u8], protocol: u8) -> Answer {
    let name = str::from_utf8(name).map_err(|_| "notfound")?.trim_end_matches('\0');
    let address = if protocol == IPV4 { libc::AF_INET } else { libc::AF_INET6 };
    let hints =
        AddrInfoHints { flags: libc::AI_CANONNAME, address, socktype: libc::SOCK_STREAM, protocol: 0 };
    let found: Vec<_> =
        dns_lookup::getaddrinfo(Some(name), None, Some(hints)).map_err(error_name)?.flatten().collect();
    let canonical = found.first().ok_or("notfound")?.canonname.as_deref().unwrap_or(name);
    let mut addresses: Vec<_> = found.iter().map(|entry| entry.sockaddr.ip()).collect();
    addresses.dedup();
    Ok((addresses, canonical.into()))
}

fn by_address(bytes: &[u8]) -> Answer {
    let address = <[u8; 4]>::try_from(bytes)
        .map(IpAddr::from)
        .or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from));
    let address = address.map_err(|_| "einval")?;
    let (name, _) = dns_lookup::getnameinfo(&(address, 0).into(), libc::NI_NAMEREQD).map_err(error_name)?;
    Ok((vec![address], name))
}

/// The width of an address (0 for an error), then the addresses and the names, each after their count.
fn encode(answer: Answer) -> Vec<u8> {
    let (addresses, name) = match answer {
        Ok(host) => host,
        Err(reason) => return [&[0], reason.as_bytes(), &[0]].concat(),
    };
    let mut reply = vec![if addresses.iter().all(IpAddr::is_ipv4) { 4 } else { 16 }];
    reply.extend((addresses.len() as u32).to_be_bytes());
    for address in addresses {
        match address {
            IpAddr::V4(address) => reply.extend(address.octets()),
            IpAddr::V6(address) => reply.extend(address.octets()),
        }
    }
    [&reply[..], &1u32.to_be_bytes(), name.as_bytes(), &[0]].concat()
}
