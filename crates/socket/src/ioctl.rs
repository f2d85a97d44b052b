//! `socket:ioctl`: requests about a socket, and about network interfaces.

use std::ffi::c_int;
use std::os::fd::AsRawFd;

use purlin_io::net::interfaces::{self, Property, Request};
use purlin_io::reply::errno;
use purlin_io::{names, net};
use purlin_term::{Atom, Heap, Term, atom};
use purlin_vm::{BifResult, Context, bif};

use crate::address;
use crate::names::{HARDWARE_TYPES, INTERFACE_FLAGS};
use crate::socket::Handle;
use crate::terms::{Failure, Outcome, at, finish, map};

const BYTES_TO_READ: c_int = libc::FIONREAD as c_int;
const IS_AT_MARK: c_int = 0x8905;
const LIST_INTERFACES: c_int = libc::SIOCGIFCONF as c_int;

const ON_INTERFACES: [(&str, Request); 19] = [
    ("gifaddr", Request::GetAddress),
    ("gifbrdaddr", Request::GetBroadcast),
    ("gifdstaddr", Request::GetDestination),
    ("gifflags", Request::GetFlags),
    ("gifhwaddr", Request::GetHardware),
    ("gifindex", Request::GetIndex),
    ("gifmap", Request::GetMap),
    ("gifmtu", Request::GetMtu),
    ("gifname", Request::GetName),
    ("gifnetmask", Request::GetNetmask),
    ("giftxqlen", Request::GetQueueLength),
    ("sifaddr", Request::SetAddress),
    ("sifbrdaddr", Request::SetBroadcast),
    ("sifdstaddr", Request::SetDestination),
    ("sifflags", Request::SetFlags),
    ("sifhwaddr", Request::SetHardware),
    ("sifmtu", Request::SetMtu),
    ("sifnetmask", Request::SetNetmask),
    ("siftxqlen", Request::SetQueueLength),
];

pub fn supported(heap: &Heap) -> Term<'_> {
    let others = [("nread", BYTES_TO_READ), ("atmark", IS_AT_MARK), ("gifconf", LIST_INTERFACES)];
    let all = ON_INTERFACES.iter().map(|&(name, request)| (name, request as c_int)).chain(others);
    heap.list(all.map(|(name, number)| (Atom::named(name), number)))
}

fn unsupported() -> Failure {
    errno(libc::ENOTSUP).into()
}

fn invalid() -> Failure {
    errno(libc::EINVAL).into()
}

/// The request of that number, if its name starts so.
fn find(prefix: &str, number: c_int) -> Outcome<'static, Request> {
    let found =
        ON_INTERFACES.iter().find(|&&(name, request)| request as c_int == number && name.starts_with(prefix));
    found.map(|found| found.1).ok_or_else(unsupported)
}

fn is_at_mark(descriptor: &socket2::Socket) -> std::io::Result<bool> {
    let mut answer: c_int = 0;
    // SAFETY: the request writes one integer.
    match unsafe { libc::ioctl(descriptor.as_raw_fd(), IS_AT_MARK as _, &raw mut answer) } {
        0 => Ok(answer != 0),
        _ => Err(std::io::Error::last_os_error()),
    }
}

#[bif("prim_socket:nif_ioctl/2")]
fn ask_socket<'a>(cx: &'a Context, socket: Handle<'a>, request: i32) -> BifResult<'a> {
    finish(cx, || {
        let (_state, descriptor) = socket.open()?;
        let describe = |entry: Property| {
            map(
                cx,
                [
                    ("name", names::decode(cx, entry.name())),
                    ("addr", address::encode_bytes(cx, &entry.value)),
                ],
            )
        };
        let answer = match request {
            BYTES_TO_READ => cx.make(rustix::io::ioctl_fionread(&descriptor).map_err(std::io::Error::from)?),
            IS_AT_MARK => Term::bool(is_at_mark(&descriptor)?),
            LIST_INTERFACES => cx.list(interfaces::configured(&descriptor)?.into_iter().map(describe)),
            _ => return Err(unsupported()),
        };
        Ok(cx.make((atom::OK, answer)))
    })
}

#[bif("prim_socket:nif_ioctl/3")]
fn ask_interface<'a>(
    cx: &'a Context,
    socket: Handle<'a>,
    request: i32,
    interface: Term<'a>,
) -> BifResult<'a> {
    finish(cx, || {
        let ((_state, descriptor), request) = (socket.open()?, find("g", request)?);
        let property = match interface.decode::<c_int>() {
            Some(index) => request.make(&descriptor, &[], &index.to_ne_bytes())?,
            None => request.make(&descriptor, &interface.decode::<Vec<u8>>().ok_or_else(invalid)?, &[])?,
        };
        Ok(cx.make((atom::OK, describe(cx, request, &property))))
    })
}

fn describe<'a>(heap: &'a Heap, request: Request, property: &Property) -> Term<'a> {
    let value = &property.value;
    let short = |offset| c_int::from(u16::from_ne_bytes(at(value, offset)));
    match request {
        Request::GetName => names::decode(heap, property.name()),
        Request::GetFlags => INTERFACE_FLAGS.flags(heap, property.flags()),
        Request::GetIndex | Request::GetMtu | Request::GetQueueLength => Term::int(net::integer(value)),
        Request::GetHardware => {
            map(heap, [("family", HARDWARE_TYPES.term(short(0))), ("addr", heap.binary(&value[2..16]))])
        }
        Request::GetMap => {
            let [start, end] = [0, 8].map(|offset| heap.make(u64::from_ne_bytes(at(value, offset))));
            let [irq, dma, port] = at(value, 18).map(|byte| heap.make(byte));
            let memory = [("mem_start", start), ("mem_end", end), ("base_addr", Term::int(short(16)))];
            map(heap, memory.into_iter().chain([("irq", irq), ("dma", dma), ("port", port)]))
        }
        _ => address::encode_bytes(heap, value),
    }
}

#[bif("prim_socket:nif_ioctl/4")]
fn change_interface<'a>(
    cx: &'a Context,
    socket: Handle<'a>,
    request: i32,
    name: Vec<u8>,
    value: Term<'a>,
) -> BifResult<'a> {
    finish(cx, || {
        let ((_state, descriptor), request) = (socket.open()?, find("s", request)?);
        if let Request::SetFlags = request {
            let changes = value.as_map().ok_or_else(invalid)?;
            let [on, off] = [true, false].map(|state| {
                let chosen = changes.iter().filter(|(_, wanted)| wanted.as_bool() == Some(state));
                chosen.filter_map(|(flag, _)| flag.decode::<c_int>()).fold(0, |all, flag| all | flag)
            });
            interfaces::change_flags(&descriptor, &name, on, off)?;
        } else {
            let address = || Some(net::address_bytes(&address::decode(value)?).to_vec());
            let bytes = value.decode::<c_int>().map(|number| number.to_ne_bytes().into()).or_else(address);
            request.make(&descriptor, &name, &bytes.ok_or_else(invalid)?)?;
        }
        Ok(atom::OK.term())
    })
}
