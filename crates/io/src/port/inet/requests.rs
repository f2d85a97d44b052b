//! What `prim_inet` asks through `port_control/3`.

use std::io;
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::sync::Arc;

use purlin_term::Pid;
use purlin_vm::process::table;
use socket2::{Domain, Type};

use super::{Phase, Protocol, Reader, Shared, Socket, Traffic, address, interfaces};
use crate::descriptor;
use crate::net::{self, host};
use crate::reply::errno;

const OPEN: u32 = 1;
const CONNECT: u32 = 3;
const PEER: u32 = 4;
const NAME: u32 = 5;
const BIND: u32 = 6;
const SET_OPTIONS: u32 = 7;
const GET_OPTIONS: u32 = 8;
const STATISTICS: u32 = 11;
const HOST_NAME: u32 = 12;
const OPEN_DESCRIPTOR: u32 = 13;
const DESCRIPTOR: u32 = 14;
const TYPE: u32 = 15;
const STATUS: u32 = 16;
const SERVICE_BY_NAME: u32 = 17;
const SERVICE_BY_PORT: u32 = 18;
const SET_NAME: u32 = 19;
const SET_PEER: u32 = 20;
const INTERFACE_NAMES: u32 = 21;
const GET_INTERFACE: u32 = 22;
const SET_INTERFACE: u32 = 23;
const SUBSCRIBE: u32 = 24;
const INTERFACES: u32 = 25;
const ACCEPT: u32 = 26;
const LISTEN: u32 = 27;
const IGNORE: u32 = 28;
const NAMES: u32 = 29;
const PEERS: u32 = 30;
const RECEIVE: u32 = 42;
const UNRECEIVE: u32 = 43;
const SHUTDOWN: u32 = 44;
const SEND_FILE: u32 = 45;
const RECEIVE_DATAGRAM: u32 = 60;

impl Socket {
    pub(super) fn serve(
        &mut self,
        shared: &Arc<Shared>,
        caller: Pid,
        request: u32,
        mut data: Reader<'_>,
    ) -> io::Result<Vec<u8>> {
        if matches!(request, ACCEPT | STATUS | RECEIVE | RECEIVE_DATAGRAM) {
            self.waiters.retain(|waiter| table::exists(waiter.pid));
        }
        let nothing = |()| Vec::new();
        match request {
            OPEN | OPEN_DESCRIPTOR if self.descriptor.is_none() => {
                let [family, _type] = data.array()?;
                let descriptor = match request {
                    OPEN => self.create(family)?,
                    _ => socket2::Socket::from(descriptor::duplicate(data.int()?)?),
                };
                if address::encode(&descriptor.local_addr()?)[0] != family {
                    return Err(errno(libc::EINVAL));
                }
                self.phase = if descriptor.peer_addr().is_ok() { Phase::Connected } else { Phase::Idle };
                self.attach(shared, descriptor, family).map(nothing)
            }
            BIND => {
                self.descriptor()?.bind(&address::read(&mut data, self.family)?)?;
                let bound = self.descriptor()?.local_addr()?.as_socket();
                Ok(bound.map_or(0, |bound| bound.port()).to_be_bytes().into())
            }
            LISTEN => {
                self.descriptor()?.listen(data.short()?.into())?;
                self.phase = Phase::Listening;
                Ok(Vec::new())
            }
            ACCEPT if self.phase == Phase::Listening => Ok(self.wait(caller, data.int()?, 0)),
            CONNECT => self.connect(caller, data),
            RECEIVE | RECEIVE_DATAGRAM => {
                self.begin_receive(caller, data.int()?, data.int()? as u32 as usize)
            }
            IGNORE => data.byte().map(|flag| self.input.is_ignored = flag != 0).map(nothing),
            UNRECEIVE => {
                self.input.put_back(data.0);
                Ok(Vec::new())
            }
            SEND_FILE => self.begin_transfer(caller, data).map(nothing),
            SET_NAME | SET_PEER => {
                let alias = data.0.first().map(|&family| address::read(&mut data, family)).transpose()?;
                self.aliases[usize::from(request == SET_PEER)] = alias.as_ref().map(address::encode);
                Ok(Vec::new())
            }
            NAME | PEER if let Some(alias) = &self.aliases[usize::from(request == PEER)] => Ok(alias.clone()),
            PEER | PEERS | SHUTDOWN if self.phase != Phase::Connected => Err(errno(libc::ENOTCONN)),
            SHUTDOWN => {
                let ways = [Shutdown::Read, Shutdown::Write, Shutdown::Both];
                self.shut_down(*ways.get(usize::from(data.byte()?)).ok_or(errno(libc::EINVAL))?).map(nothing)
            }
            PEER | PEERS => Ok(address::encode(&self.descriptor()?.peer_addr()?)),
            NAME | NAMES => Ok(address::encode(&self.descriptor()?.local_addr()?)),
            SET_OPTIONS => self.set_options(data).map(nothing),
            GET_OPTIONS => self.get_options(data),
            STATISTICS => self.statistics(data.0),
            SUBSCRIBE => Ok([&[1], &(self.output.subscribe(caller) as u32).to_be_bytes()[..]].concat()),
            DESCRIPTOR => Ok(self.descriptor()?.as_raw_fd().to_be_bytes().into()),
            TYPE => {
                Ok(vec![0, 0, 0, self.family, 0, 0, 0, if self.protocol == Protocol::Tcp { 1 } else { 2 }])
            }
            STATUS => Ok(vec![0, 0, 0, self.status()]),
            HOST_NAME => Ok(host::name()),
            SERVICE_BY_NAME => Ok(host::service_port(data.name()?, data.name()?)?.to_be_bytes().into()),
            SERVICE_BY_PORT => host::service_name(data.short()?, data.name()?),
            INTERFACE_NAMES => net::in_namespace(&self.namespace, interfaces::encode_names),
            INTERFACES => net::in_namespace(&self.namespace, interfaces::encode),
            GET_INTERFACE => interfaces::get(self.descriptor()?, data),
            SET_INTERFACE => interfaces::set(self.descriptor()?, data).map(nothing),
            OPEN | OPEN_DESCRIPTOR | ACCEPT => Err(errno(libc::EINVAL)),
            _ => Err(errno(libc::ENOTSUP)),
        }
    }

    fn create(&self, family: u8) -> io::Result<socket2::Socket> {
        let domain = match family {
            address::INET => Domain::IPV4,
            address::INET6 => Domain::IPV6,
            address::LOCAL => Domain::UNIX,
            _ => return Err(errno(libc::EAFNOSUPPORT)),
        };
        let style = if self.protocol == Protocol::Tcp { Type::STREAM } else { Type::DGRAM };
        net::in_namespace(&self.namespace, || socket2::Socket::new(domain, style, None))
    }

    fn status(&self) -> u8 {
        const OPEN_AND_BOUND: u8 = 0x03;
        let phase = match self.phase {
            _ if self.descriptor.is_none() => return 0,
            Phase::Connected => 0x04,
            Phase::Listening if self.waiters.is_empty() => 0x08,
            Phase::Listening => 0x28,
            Phase::Connecting => 0x10,
            Phase::Idle | Phase::Ended => 0,
        };
        OPEN_AND_BOUND | phase | if self.output.is_busy() { 0x80 } else { 0 }
    }

    fn statistics(&self, wanted: &[u8]) -> io::Result<Vec<u8>> {
        let (received, sent) = (self.input.traffic, self.output.traffic);
        let mean = |traffic: Traffic| traffic.bytes / traffic.packets.max(1);
        // By their numbers, from 1. Only the last two take eight bytes.
        let values = [
            received.packets,
            received.largest,
            mean(received),
            self.input.deviation,
            sent.packets,
            sent.largest,
            mean(sent),
            self.output.len() as u64,
            received.bytes,
            sent.bytes,
        ];
        let mut reply = Vec::new();
        for &item in wanted {
            let value = values.get(usize::from(item).wrapping_sub(1)).ok_or(errno(libc::EINVAL))?;
            reply.push(item);
            reply.extend(&value.to_be_bytes()[if item >= 9 { 0 } else { 4 }..]);
        }
        Ok(reply)
    }
}
