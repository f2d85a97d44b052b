//! What several families of BIFs need.

use purlin_term::{Atom, FromTerm, Heap, Term, atom};
use purlin_vm::{BifResult, Context, Raise};

const CELLS_PER_REDUCTION: usize = 16;
const BYTES_PER_REDUCTION: usize = 128;

pub trait OrBadarg<T> {
    fn or_badarg<'a>(self) -> BifResult<'a, T>;
}

impl<T> OrBadarg<T> for Option<T> {
    #[inline(always)]
    fn or_badarg<'a>(self) -> BifResult<'a, T> {
        self.ok_or(Raise::BADARG)
    }
}

#[inline(always)]
pub fn require<'a>(condition: bool) -> BifResult<'a, ()> {
    condition.then_some(()).or_badarg()
}

/// The error `{Tag, Value}`.
#[cold]
pub fn tagged_error<'a>(heap: &'a Heap, tag: Atom, value: Term<'a>) -> Raise<'a> {
    Raise::error(heap.make((tag, value)))
}

pub fn bad_option<'a>() -> Raise<'a> {
    Raise::BADARG.because(atom!("badopt").term())
}

/// Gives `accept` each option of a proper list, as a name and the rest of its tuple.
pub fn each_option<'a>(
    options: Term<'a>,
    mut accept: impl FnMut(&str, &'a [Term<'a>]) -> Option<()>,
) -> Option<()> {
    options.as_list()?.try_for_each(|option| match option.as_tuple() {
        Some([name, values @ ..]) if !values.is_empty() => accept(name.as_atom()?.text(), values),
        _ => accept(option.as_atom()?.text(), &[]),
    })
}

#[inline]
pub fn charge_cells(cx: &Context, cells: usize) {
    cx.charge(cells / CELLS_PER_REDUCTION);
}

#[inline]
pub fn charge_bytes(cx: &Context, bytes: usize) {
    cx.charge(bytes / BYTES_PER_REDUCTION);
}

/// Bytes as a list in front of `tail`.
#[inline]
pub fn byte_list<'a>(cx: &'a Context, bytes: &[u8], tail: Term<'a>) -> Term<'a> {
    charge_cells(cx, bytes.len());
    cx.prepend_each(bytes.iter().rev().map(|&byte| Term::size(byte.into())), tail)
}

/// The bytes of a proper list of bytes.
pub fn list_bytes<'a>(list: Term<'_>) -> BifResult<'a, purlin_term::number::text::Text> {
    let mut cells = list.cells();
    let bytes = cells.by_ref().map(Term::decode::<u8>).collect::<Option<_>>();
    bytes.filter(|_| cells.rest().is_nil()).or_badarg()
}

/// An argument that is a reference to a `T`.
pub struct Handle<'a, T>(pub &'a T);

impl<'a, T: 'static> FromTerm<'a> for Handle<'a, T> {
    #[inline]
    fn from_term(term: Term<'a>) -> Option<Self> {
        term.as_resource()?.get().map(Handle)
    }
}
