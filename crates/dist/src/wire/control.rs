//! Control tuples. The rest of the crate sees only the newest form of each.

use purlin_term::external::{self, EncodeError, EncodeOptions, Gap, VERSION};
use purlin_term::{Term, atom};
use smallvec::{SmallVec, smallvec};

use super::Flags;
use super::header::{self, FRAGMENT_BYTES};

pub const LINK: u8 = 1;
const OLD_SEND: u8 = 2;
const OLD_EXIT: u8 = 3;
pub const NODE_LINK: u8 = 5;
pub const SEND_TO_NAME: u8 = 6;
pub const GROUP_LEADER: u8 = 7;
const OLD_EXPLICIT_EXIT: u8 = 8;
pub const MONITOR: u8 = 19;
pub const DEMONITOR: u8 = 20;
const OLD_DOWN: u8 = 21;
pub const SEND: u8 = 22;
pub const EXIT: u8 = 24;
pub const EXPLICIT_EXIT: u8 = 26;
pub const DOWN: u8 = 28;
pub const SPAWN_REQUEST: u8 = 29;
pub const SPAWN_REPLY: u8 = 31;
const OLD_SEND_TO_ALIAS: u8 = 33;
pub const UNLINK: u8 = 35;
pub const UNLINKED: u8 = 36;
pub const ALTERNATE_ACTION: u8 = 37;

/// The bits in the first field of `ALTERNATE_ACTION`.
pub mod action {
    pub const PRIORITY: u8 = 1;
    pub const TOKEN: u8 = 2;
    pub const ALIAS: u8 = 4;
    pub const NAME: u8 = 8;
    pub const EXIT: u8 = 16;
}

/// The bits that `SPAWN_REPLY` has for what was set up.
pub mod spawned {
    pub const LINKED: u8 = 1;
    pub const MONITORED: u8 = 2;
}

/// Each operation that has a variant with a trace token: that variant, the plain one, and the token's field.
const WITH_TOKEN: [(u8, u8, usize); 10] = [
    (12, OLD_SEND, 2),
    (13, OLD_EXIT, 2),
    (16, SEND_TO_NAME, 3),
    (18, OLD_EXPLICIT_EXIT, 2),
    (23, SEND, 2),
    (25, EXIT, 2),
    (27, EXPLICIT_EXIT, 2),
    (30, SPAWN_REQUEST, 5),
    (32, SPAWN_REPLY, 4),
    (34, OLD_SEND_TO_ALIAS, 2),
];

/// Each operation whose reason is a payload, and the one that has it as its last field.
const WITH_REASON: [(u8, u8); 3] = [(EXIT, OLD_EXIT), (EXPLICIT_EXIT, OLD_EXPLICIT_EXIT), (DOWN, OLD_DOWN)];

#[derive(Clone)]
pub struct Control<'a> {
    pub operation: u8,
    pub fields: SmallVec<[Term<'a>; 6]>,
    pub payload: Option<Term<'a>>,
    /// Of a sequential trace.
    pub token: Option<Term<'a>>,
}

/// What goes in a field that no node reads.
pub fn unused() -> Term<'static> {
    atom!("").term()
}

impl<'a> Control<'a> {
    #[inline]
    pub fn new(operation: u8, fields: &[Term<'a>]) -> Control<'a> {
        Control { operation, fields: SmallVec::from_slice(fields), payload: None, token: None }
    }

    #[inline]
    pub fn with(self, payload: Term<'a>) -> Control<'a> {
        Control { payload: Some(payload), ..self }
    }

    #[inline]
    pub fn carrying(self, token: Option<Term<'a>>) -> Control<'a> {
        Control { token, ..self }
    }

    /// Reads a tuple in any form. A reason that is in the tuple becomes the payload.
    pub fn parse(tuple: Term<'a>) -> Option<Control<'a>> {
        let (operation, fields) = tuple.as_tuple()?.split_first()?;
        let mut control = Control::new(operation.decode()?, fields);
        if let Some(&(_, plain, token)) = WITH_TOKEN.iter().find(|known| known.0 == control.operation) {
            fields.get(token)?;
            control.token = Some(control.fields.remove(token));
            control.operation = plain;
        }
        match control.operation {
            OLD_SEND => control.operation = SEND,
            OLD_SEND_TO_ALIAS => {
                control.fields.insert(0, Term::int(action::ALIAS.into()));
                control.operation = ALTERNATE_ACTION;
            }
            ALTERNATE_ACTION if fields.first()?.decode::<u8>()? & action::TOKEN != 0 => {
                control.token = control.fields.pop()
            }
            old if let Some(&(new, _)) = WITH_REASON.iter().find(|known| known.1 == old) => {
                (control.operation, control.payload) = (new, Some(control.fields.pop()?));
            }
            _ => {}
        }
        Some(control)
    }

    /// The form that a peer with these flags understands, if there is one.
    #[inline]
    pub fn adapt(mut self, flags: Flags) -> Option<Control<'a>> {
        match (self.operation, &self.fields[..]) {
            (SEND, _) if !flags.has(Flags::SEND_SENDER) => {
                (self.operation, self.fields[0]) = (OLD_SEND, unused())
            }
            (ALTERNATE_ACTION, &[bits, from, to]) if !flags.has(Flags::ALTERNATE_ACTION) => {
                bits.decode::<u8>().filter(|bits| bits & action::EXIT == 0 && flags.has(Flags::ALIAS))?;
                (self.operation, self.fields) = (OLD_SEND_TO_ALIAS, smallvec![from, to]);
            }
            (MONITOR | DEMONITOR, &[_, target, _]) => {
                flags
                    .has(if target.is_atom() { Flags::MONITOR_NAME } else { Flags::MONITOR })
                    .then_some(())?;
            }
            (SPAWN_REQUEST, _) if !flags.has(Flags::SPAWN) => return None,
            (new @ (EXIT | EXPLICIT_EXIT | DOWN), _) if !flags.has(Flags::EXIT_PAYLOAD) => {
                self.operation = WITH_REASON.iter().find(|known| known.0 == new)?.1;
                self.fields.extend(self.payload.take());
            }
            _ => {}
        }
        if let Some(token) = self.token.take() {
            self.put_in_fields(token, flags);
        }
        Some(self)
    }

    /// A token whose label the peer cannot take is left out.
    #[cold]
    fn put_in_fields(&mut self, token: Term<'a>, flags: Flags) {
        let label = token.as_tuple().and_then(|token| token.get(1));
        if !flags.has(Flags::BIG_TRACE_LABELS) && label.and_then(|label| label.decode::<i32>()).is_none() {
            return;
        }
        if let Some(&(variant, _, field)) = WITH_TOKEN.iter().find(|known| known.1 == self.operation) {
            self.operation = variant;
            self.fields.insert(field, token);
        } else if let (ALTERNATE_ACTION, Some(bits)) = (self.operation, self.fields[0].decode::<u8>()) {
            self.fields[0] = Term::int((bits | action::TOKEN).into());
            self.fields.push(token);
        }
    }

    /// Appends a packet without its length. If it may go in fragments, its large binaries are left out.
    pub fn encode(&self, flags: Flags, out: &mut Vec<u8>) -> Result<Option<Vec<Gap<'a>>>, EncodeError> {
        const SMALL_TUPLE: u8 = 104;
        const SMALL_INTEGER: u8 = 97;
        let has_header = flags.has(Flags::ATOM_CACHE) || flags.has(Flags::FRAGMENTS);
        out.extend_from_slice(if has_header { &header::PLAIN } else { &[header::PASS_THROUGH, VERSION] });
        out.extend_from_slice(&[SMALL_TUPLE, 1 + self.fields.len() as u8, SMALL_INTEGER, self.operation]);
        for &field in &self.fields {
            external::encode_body(field, EncodeOptions::default(), out)?;
        }
        let Some(payload) = self.payload else { return Ok(None) };
        out.extend((!has_header).then_some(VERSION));
        // The first fragment must hold the whole control tuple.
        if flags.has(Flags::FRAGMENTS) && out.len() <= FRAGMENT_BYTES {
            external::encode_with_gaps(payload, EncodeOptions::default(), FRAGMENT_BYTES, out).map(Some)
        } else {
            external::encode_body(payload, EncodeOptions::default(), out).map(|()| None)
        }
    }
}
