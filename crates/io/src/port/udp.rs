//! The `udp_inet` driver, as far as `inet:gethostname/0` needs it: that opens a socket with the default
//! options, and asks it for the name. Everything else is `enotsup`.

use std::io;
use std::net::{Ipv4Addr, UdpSocket};

use parking_lot::Mutex;

use super::Driver;
use crate::reply::{errno, posix};

/// `prim_inet` adds this to the number of each request.
const REQUEST_BASE: u32 = 0x03f1_a300;
const OPEN: u32 = 1;
const BIND: u32 = 6;
const SET_OPTIONS: u32 = 7;
const GET_HOST_NAME: u32 = 12;

const FAMILY_INET: u8 = 1;
const FAMILY_ANY: u8 = 3;
/// `{active, true}`.
const DEFAULT_OPTIONS: &[u8] = &[22, 0, 0, 0, 1];
const REPLY_ERROR: u8 = 0;
const REPLY_OK: u8 = 1;

#[derive(Default)]
pub struct Udp(Mutex<Option<UdpSocket>>);

impl Udp {
    fn serve(&self, request: u32, data: &[u8]) -> io::Result<Vec<u8>> {
        match (request, data) {
            (OPEN, [FAMILY_INET, ..]) | (SET_OPTIONS, [] | DEFAULT_OPTIONS) => Ok(Vec::new()),
            (BIND, [FAMILY_ANY, 0, 0] | [FAMILY_INET, 0, 0, 0, 0, 0, 0]) => {
                let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
                Ok(self.0.lock().insert(socket).local_addr()?.port().to_be_bytes().into())
            }
            (GET_HOST_NAME, _) => Ok(rustix::system::uname().nodename().to_bytes().into()),
            _ => Err(errno(libc::ENOTSUP)),
        }
    }
}

impl Driver for Udp {
    fn command(&self, _data: &[u8]) -> io::Result<()> {
        Err(errno(libc::ENOTSUP))
    }

    fn control(&self, operation: u32, data: &[u8]) -> Option<Vec<u8>> {
        Some(match self.serve(operation.checked_sub(REQUEST_BASE)?, data) {
            Ok(reply) => [&[REPLY_OK], &reply[..]].concat(),
            Err(error) => [&[REPLY_ERROR], posix(&error).text().as_bytes()].concat(),
        })
    }
}
