//! The instructions that are implemented as BIFs. The interpreter always calls these; native code
//! has the common cases inline and calls them for the rest.

pub mod apply;
pub mod bit_building;
pub mod bit_matching;
pub mod errors;
pub mod lists;
pub mod maps;
pub mod records;

use purlin_term::Term;

use crate::Bif;
use crate::code::profile::{Profile, RESULT};

/// The size of a segment that takes all the bits there are. No variable can hold it, as one could hold `all`.
pub const ALL_BITS: Term<'static> = Term::catch(0);

/// Notes what the native compiler wants to know of a helper's arguments.
#[inline]
pub(crate) fn record_arguments(profile: &Profile, bif: &Bif, arguments: &[Term<'_>]) {
    let is_among = |all: [&Bif; 3]| all.into_iter().any(|other| std::ptr::eq(other, bif));
    arguments.iter().zip(0..RESULT).for_each(|(&argument, slot)| profile.record(slot, argument));
    match *arguments {
        [list] if list.is_cons() => profile.record_walked(0, list),
        [_, tuple, _] if bif.name == "setelement" => {
            profile.record_arity(tuple.as_tuple().unwrap_or_default())
        }
        _ if is_among([&maps::GET_KEY, &records::FIELD, &records::CHECKED_FIELD]) => {
            profile.record_layout(&arguments[..2])
        }
        _ if is_among([&maps::PUT_KEYS, &maps::UPDATE_KEYS, &records::UPDATE_FIELDS]) => {
            profile.record_layout(&arguments[1..])
        }
        _ => (),
    }
}
