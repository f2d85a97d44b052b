//! Setting and getting options. `prim_socket` has turned their names into numbers.

mod own;
mod table;
mod value;

use std::ffi::c_int;

use purlin_io::net::{self, OptionName};
use purlin_term::{Atom, Heap, Term, atom};
use purlin_vm::{BifResult, Context, bif};
use value::Value;

use crate::names::Names;
use crate::socket::Handle;
use crate::terms::{Failure, Outcome, finish};

/// The other levels are protocols, which `prim_socket` names.
pub const LEVELS: Names = Names(&[("socket", libc::SOL_SOCKET)]);
const LARGEST_VALUE: usize = 1 << 20;

pub fn supported(heap: &Heap) -> Term<'_> {
    heap.list(table::ALL.iter().map(|level| {
        let present = level.options.iter().map(|&(name, number, _)| heap.make((Atom::named(name), number)));
        let absent = level.absent.split_whitespace().map(|name| Atom::named(name).term());
        (Atom::named(level.name), level.number, heap.list(present.chain(absent)))
    }))
}

pub fn native_bytes(value: Term<'_>) -> Option<Vec<u8>> {
    let integer =
        || value.as_bool().map(c_int::from).or_else(|| value.decode()).map(|it| it.to_ne_bytes().into());
    value.as_binary().map(|bytes| bytes.to_vec()).or_else(integer)
}

fn unknown() -> Failure {
    Failure::Invalid(atom!("socket_option"))
}

fn name(level: Term<'_>, option: c_int) -> Outcome<'_, OptionName> {
    Ok((LEVELS.number(level).ok_or_else(unknown)?, option))
}

fn kind((level, option): OptionName) -> Outcome<'static, Value> {
    let options = table::ALL.iter().filter(|known| known.number == level).flat_map(|level| level.options);
    options.into_iter().find(|known| known.1 == option).map(|known| known.2).ok_or_else(unknown)
}

#[bif("prim_socket:nif_setopt/5")]
fn set<'a>(
    cx: &'a Context,
    socket: Handle<'a>,
    level: Term<'a>,
    option: i32,
    value: Term<'a>,
    is_native: u8,
) -> BifResult<'a> {
    finish(cx, || {
        if level == atom!("otp") {
            return own::set(cx, socket, option, value);
        }
        let ((_state, descriptor), name) = (socket.open()?, name(level, option)?);
        let bytes = match is_native {
            0 if matches!(kind(name)?, Value::ReadOnly(_)) => return Err(unknown()),
            0 => kind(name)?.decode(value),
            _ => native_bytes(value),
        };
        net::set_option(&descriptor, name, &bytes.ok_or(Failure::Invalid(atom!("value")))?)?;
        Ok(atom::OK.term())
    })
}

#[bif("prim_socket:nif_getopt/3")]
fn get<'a>(cx: &'a Context, socket: Handle<'a>, level: Term<'a>, option: i32) -> BifResult<'a> {
    finish(cx, || {
        if level == atom!("otp") {
            return Ok(cx.make((atom::OK, own::get(cx, socket, option)?)));
        }
        let ((state, descriptor), name) = (socket.open()?, name(level, option)?);
        if name == (libc::SOL_SOCKET, libc::SO_PROTOCOL) && state.kind.domain == libc::AF_UNIX {
            // Its protocol is 0, which would be taken for IP.
            return Ok(cx.make((atom::OK, atom!("default"))));
        }
        let kind = kind(name)?;
        let bytes = net::get_option(&descriptor, name, vec![0; kind.room().ok_or_else(unknown)?])?;
        Ok(cx.make((atom::OK, kind.encode(cx, &bytes))))
    })
}

/// The only other `way` is for SCTP.
#[bif("prim_socket:nif_getopt/5")]
fn get_native<'a>(
    cx: &'a Context,
    socket: Handle<'a>,
    level: Term<'a>,
    option: i32,
    way: Atom,
    wanted: Term<'a>,
) -> BifResult<'a> {
    finish(cx, || {
        let (_state, descriptor) = socket.open()?;
        let name = if way == atom!("native") { name(level, option)? } else { return Err(unknown()) };
        let value = match wanted.as_atom().map(Atom::text) {
            Some("integer") => Term::int(net::get_integer(&descriptor, name)?),
            Some("boolean") => Term::bool(net::get_integer(&descriptor, name)? != 0),
            _ => {
                let zeros =
                    || wanted.decode().filter(|&size| size <= LARGEST_VALUE).map(|size| vec![0; size]);
                let room = wanted.as_binary().map(|bytes| bytes.to_vec()).or_else(zeros);
                cx.binary(&net::get_option(&descriptor, name, room.ok_or(Failure::Invalid(atom!("value")))?)?)
            }
        };
        Ok(cx.make((atom::OK, value)))
    })
}
