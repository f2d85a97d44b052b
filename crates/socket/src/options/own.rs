//! The options at the level `otp`, which the runtime keeps.

use std::os::fd::AsRawFd;

use purlin_term::{OwnedTerm, Term, atom};
use purlin_vm::Context;

use crate::lifecycle;
use crate::names::DOMAINS;
use crate::socket::{DEFAULT_BUFFER, DEFAULT_CONTROL_BUFFER, Handle, Origin, Socket};
use crate::terms::{Failure, Outcome};

const DEBUG: i32 = 1001;
const INFORM_ON_WRAP: i32 = 1002;
const OWNER: i32 = 1003;
const BUFFER: i32 = 1004;
const CONTROL_BUFFER: i32 = 1006;
const SEND_CONTROL_BUFFER: i32 = 1007;
const DESCRIPTOR: i32 = 1008;
const META: i32 = 1009;
const USE_REGISTRY: i32 = 1010;
const SELECT_READ: i32 = 1011;
const DOMAIN: i32 = 1999;

pub fn set<'a>(cx: &'a Context, socket: Handle<'a>, option: i32, value: Term<'a>) -> Outcome<'a> {
    let (mut state, _) = socket.open()?;
    match option {
        OWNER | META if state.owner != Some(cx.process().pid) => {
            Ok(cx.make((atom::ERROR, (atom!("invalid"), atom!("not_owner")))))
        }
        DESCRIPTOR | DOMAIN => Err(Failure::Invalid(atom!("socket_option"))),
        _ => change(socket, &mut state, option, value)
            .map(|()| atom::OK.term())
            .ok_or(Failure::Invalid(atom!("value"))),
    }
}

fn change(socket: Handle<'_>, state: &mut Socket, option: i32, value: Term<'_>) -> Option<()> {
    let size = |size: Term<'_>, default| match size == atom!("default") {
        true => Some(default),
        false => size.decode().filter(|&size: &usize| size > 0),
    };
    let settings = &mut state.settings;
    match option {
        DEBUG => settings.debug = value.as_bool()?,
        INFORM_ON_WRAP => settings.informs_on_wrap = value.as_bool()?,
        SELECT_READ => settings.selects_after_read = value.as_bool()?,
        BUFFER => {
            let (reads, buffer) = value.decode().unwrap_or((0, value));
            (settings.buffer, settings.reads_at_a_time) = (size(buffer, DEFAULT_BUFFER)?, reads);
        }
        CONTROL_BUFFER => settings.control_buffer = size(value, DEFAULT_CONTROL_BUFFER)?,
        SEND_CONTROL_BUFFER => settings.send_control_buffer = size(value, DEFAULT_CONTROL_BUFFER)?,
        META => settings.meta = Some(OwnedTerm::new(value)),
        USE_REGISTRY if value == atom::TRUE => lifecycle::register(socket, state),
        OWNER => state.owner = Some(value.as_pid().filter(|&pid| lifecycle::watch(socket, state, pid))?),
        _ => return None,
    }
    Some(())
}

pub fn get<'a>(cx: &'a Context, socket: Handle<'a>, option: i32) -> Outcome<'a> {
    let (state, descriptor) = socket.open()?;
    let settings = &state.settings;
    Ok(match option {
        DEBUG => Term::bool(settings.debug),
        INFORM_ON_WRAP => Term::bool(settings.informs_on_wrap),
        SELECT_READ => Term::bool(settings.selects_after_read),
        USE_REGISTRY => Term::bool(settings.uses_registry),
        OWNER => state.owner.map_or(atom::UNDEFINED.term(), |pid| pid.term()),
        BUFFER if settings.reads_at_a_time > 0 => cx.make((settings.reads_at_a_time, settings.buffer)),
        BUFFER => cx.make(settings.buffer),
        CONTROL_BUFFER => cx.make(settings.control_buffer),
        SEND_CONTROL_BUFFER => cx.make(settings.send_control_buffer),
        DESCRIPTOR => Term::int(if let Origin::Borrowed(number) = state.origin {
            number
        } else {
            descriptor.as_raw_fd()
        }),
        META => settings.meta.as_ref().map_or(atom::UNDEFINED.term(), |meta| meta.copy_to(cx)),
        DOMAIN => DOMAINS.term(state.kind.domain),
        _ => return Err(Failure::Invalid(atom!("socket_option"))),
    })
}
