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

/// The size of a segment that takes all the bits there are. No variable can hold it, as one could hold `all`.
pub const ALL_BITS: Term<'static> = Term::catch(0);

/// If a helper takes a map or a record, and then keys with a value between each two: those arguments.
#[inline]
pub(crate) fn keyed_arguments<'a>(bif: &Bif, arguments: &'a [Term<'static>]) -> Option<&'a [Term<'static>]> {
    let is_among = |all: [&Bif; 3]| all.into_iter().any(|other| std::ptr::eq(other, bif));
    if is_among([&maps::GET_KEY, &records::FIELD, &records::CHECKED_FIELD]) {
        return arguments.get(..2);
    }
    is_among([&maps::PUT_KEYS, &maps::UPDATE_KEYS, &records::UPDATE_FIELDS]).then(|| &arguments[1..])
}
