//! Arguments and errors that several families share.

use purlin_term::{Atom, List, Term, atom};
use purlin_vm::{BifResult, Context, Raise};
use smallvec::SmallVec;

const MAX_ARITY: usize = 255;

pub fn bad_option() -> Raise<'static> {
    Raise::BADARG.because(atom!("badopt").term())
}

/// The error for a feature of stock that Purlin lacks.
pub fn unsupported(cx: &Context, feature: Atom) -> Raise<'_> {
    Raise::error(cx.make((atom!("notsup"), feature)))
}

pub fn option_list(options: Option<Term<'_>>) -> BifResult<'static, List<'_>> {
    options.unwrap_or(Term::NIL).as_list().ok_or_else(bad_option)
}

/// The text of an option that is an atom.
pub fn name_of(option: Term<'_>) -> Option<&'static str> {
    option.as_atom().map(Atom::text)
}

/// Which of `names` a list of atoms holds. None if it holds anything else.
#[inline]
pub fn switches<const N: usize>(options: Option<Term<'_>>, names: [&str; N]) -> Option<[bool; N]> {
    let mut present = [false; N];
    for option in options.unwrap_or(Term::NIL).as_list()? {
        let name = name_of(option)?;
        present[names.iter().position(|&known| known == name)?] = true;
    }
    Some(present)
}

/// Reads a list whose only option is `priority`.
pub fn has_priority(options: Option<Term<'_>>) -> BifResult<'static, bool> {
    switches(options, ["priority"]).map(|[priority]| priority).ok_or_else(bad_option)
}

/// The arguments of a call.
pub fn call_arguments(list: List<'_>) -> BifResult<'static, SmallVec<[Term<'_>; 8]>> {
    let arguments: SmallVec<_> = list.take(MAX_ARITY + 1).collect();
    if arguments.len() > MAX_ARITY { Err(Raise::SYSTEM_LIMIT) } else { Ok(arguments) }
}
