//! IP's type-of-service byte, read both as RFC 1349 and as RFC 2474 have it.

use std::ffi::c_int;

use purlin_term::{Heap, Term};

use crate::names::Names;
use crate::terms::{field, map};

/// Bits 1 to 4.
const SERVICES: Names =
    Names(&[("default", 0), ("mincost", 1), ("reliability", 2), ("throughput", 4), ("lowdelay", 8)]);

/// Bits 5 to 7.
const PRECEDENCES: Names = Names(&[
    ("routine", 0),
    ("priority", 1),
    ("immediate", 2),
    ("flash", 3),
    ("flashoverride", 4),
    ("critical_ecp", 5),
    ("internetcontrol", 6),
    ("netcontrol", 7),
]);

/// Bits 2 to 7.
#[rustfmt::skip]
const CODE_POINTS: Names = Names(&[
    ("cs0", 0), ("le", 1),
    ("cs1", 8), ("af11", 10), ("af12", 12), ("af13", 14),
    ("cs2", 16), ("af21", 18), ("af22", 20), ("af23", 22),
    ("cs3", 24), ("af31", 26), ("af32", 28), ("af33", 30),
    ("cs4", 32), ("af41", 34), ("af42", 36), ("af43", 38),
    ("cs5", 40), ("voice_admit", 44), ("nqb", 45), ("ef", 46),
    ("cs6", 48), ("cs7", 56),
]);

pub fn decode(term: Term<'_>) -> Option<c_int> {
    if let Some(fields) = term.as_map() {
        let precedence = PRECEDENCES.number(field(fields, "precedence")?)?;
        return Some((precedence & 7) << 5 | (SERVICES.number(field(fields, "tos")?)? & 15) << 1);
    }
    let named =
        || SERVICES.number(term).map(|service| service << 1).or_else(|| Some(CODE_POINTS.number(term)? << 2));
    if term.is_atom() { named() } else { term.decode() }
}

pub fn encode(heap: &Heap, byte: c_int) -> Term<'_> {
    let (service, precedence) = (SERVICES.term(byte >> 1 & 15), byte >> 5 & 7);
    // Stock names the precedence only along with the service.
    let precedence = if service.is_atom() { PRECEDENCES.term(precedence) } else { Term::int(precedence) };
    let older = map(heap, [("tos", service), ("precedence", precedence)]);
    map(heap, [("native", Term::int(byte)), ("tos", older), ("dscp", CODE_POINTS.term(byte >> 2 & 63))])
}
