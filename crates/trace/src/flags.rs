//! The trace flags of a process or port.

use purlin_term::{Atom, Term, atom};
use purlin_vm::observer::kinds;

use crate::tracer::Tracer;

pub type Flags = u32;

macro_rules! flags {
    ($($constant:ident $name:literal)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit { $($constant),* }
        $(pub const $constant: Flags = 1 << Bit::$constant as u32;)*
        const NAMED: &[(Flags, &str)] = &[$(($constant, $name)),*];
    };
}

flags! {
    TIMESTAMP "timestamp" STRICT_TIMESTAMP "strict_monotonic_timestamp" MONOTONIC_TIMESTAMP "monotonic_timestamp"
    SEND "send" RECEIVE "receive" ON_SPAWN "set_on_spawn" CALL "call" PROCS "procs"
    ON_FIRST_SPAWN "set_on_first_spawn" ON_LINK "set_on_link" ON_FIRST_LINK "set_on_first_link"
    RUNNING "running" EXITING "exiting" COLLECTION "garbage_collection" ARITY "arity" RETURN_TO "return_to"
    SILENT "silent" SCHEDULER_ID "scheduler_id" PORTS "ports" RUNNING_PORTS "running_ports"
    RUNNING_PROCS "running_procs"
}

pub const ALL: Flags = (1 << NAMED.len()) - 1;

pub fn names(flags: Flags) -> impl Iterator<Item = Atom> {
    NAMED.iter().rev().filter(move |named| flags & named.0 != 0).map(|named| Atom::named(named.1))
}

/// What the VM must report of a process with these flags.
pub fn kinds_of(flags: Flags) -> u16 {
    let needs = [
        (RECEIVE, kinds::ARRIVALS),
        (RUNNING | RUNNING_PROCS, kinds::SCHEDULING),
        (COLLECTION, kinds::COLLECTIONS),
        (CALL, kinds::CALLS | kinds::SCHEDULING | kinds::COLLECTIONS),
    ];
    needs.iter().filter(|need| flags & need.0 != 0).fold(0, |all, need| all | need.1)
}

/// A list of flags, as a program gives it.
#[derive(Default)]
pub struct Request {
    pub flags: Flags,
    pub tracer: Option<Tracer>,
    pub cpu_timestamp: bool,
}

impl Request {
    pub fn parse(list: Term<'_>) -> Option<Request> {
        let mut request = Request::default();
        for item in list.as_list()? {
            match (item.as_atom().map(Atom::text), item.as_tuple()) {
                (Some("all"), _) => request.flags |= ALL,
                (Some("cpu_timestamp"), _) => request.cpu_timestamp = true,
                (Some(name), _) => request.flags |= NAMED.iter().find(|named| named.1 == name)?.0,
                (_, Some([tag, tracer @ ..])) if *tag == atom!("tracer") => {
                    request.tracer = Some(Tracer::from_parts(tracer)?)
                }
                _ => return None,
            }
        }
        Some(request)
    }
}
