//! What `erts_debug` and `erts_internal` tell about the representation of terms.

use foldhash::{HashMap, HashSet};
use purlin_term::layout::Kind;
use purlin_term::memory::flat_size;
use purlin_term::memory::literal::is_literal;
use purlin_term::{Atom, Bits, Map, Term, View};
use purlin_vm::{BifResult, Context, bif};

use crate::support::{OrBadarg, require};

/// The terms that a list cell or an object of terms holds.
fn children(term: Term<'_>) -> Option<&[Term<'_>]> {
    term.as_cell().map(|cell| &cell[..]).or_else(|| term.fields_of(term.kind()?))
}

#[bif("erts_debug:same/2", reads)]
fn same(a: Term<'_>, b: Term<'_>) -> bool {
    a.is(b)
}

#[bif("erts_debug:flat_size/1", reads)]
fn size_flat(term: Term<'_>) -> usize {
    flat_size(term)
}

#[bif("erts_debug:size_shared/1", reads)]
fn size_shared(term: Term<'_>) -> usize {
    let (mut seen, mut pending, mut words) = (HashSet::default(), vec![term], 0);
    while let Some(term) = pending.pop() {
        if !term.is_immediate() && !is_literal(term) && seen.insert(term.word()) {
            words += children(term)
                .map_or_else(|| flat_size(term), |inside| inside.len() + usize::from(term.is_boxed()));
            pending.extend(children(term).unwrap_or_default());
        }
    }
    words
}

#[bif("erts_debug:copy_shared/2", reads)]
fn copy_shared<'a>(cx: &'a Context, root: Term<'a>, _copy_literals: bool) -> Term<'a> {
    let mut copies = HashMap::<u64, Term<'a>>::default();
    let mut pending = vec![(root, false)];
    while let Some((term, children_done)) = pending.pop() {
        if term.is_immediate() || copies.contains_key(&term.word()) {
            continue;
        }
        let copy_of = |child: &Term<'a>| copies.get(&child.word()).copied().unwrap_or(*child);
        let copy = match (children(term), term.kind()) {
            (None, _) => cx.copy(term),
            (Some(inside), _) if !children_done => {
                pending.push((term, true));
                pending.extend(inside.iter().map(|&child| (child, false)));
                continue;
            }
            (Some(inside), Some(kind)) => cx.object(kind, inside.len(), inside.iter().map(copy_of)),
            (Some(cell), None) => cx.cons(copy_of(&cell[0]), copy_of(&cell[1])),
        };
        copies.insert(term.word(), copy);
    }
    copies.get(&root.word()).copied().unwrap_or(root)
}

/// The same bits at an offset within a byte, if they are too many to be copied to the heap.
#[bif("erts_debug:unaligned_bitstring/2", reads)]
fn unaligned_bitstring<'a>(cx: &'a Context, bits: Bits<'a>, offset: usize) -> BifResult<'a> {
    require(offset < 8)?;
    let padded = cx.bitstring_with(offset + bits.len(), |out| {
        out.fill(0);
        bits.data().write_to(out, offset);
    });
    Ok(cx.sub_bits(padded.as_bits().or_badarg()?, offset, bits.len()))
}

#[bif("erts_internal:term_type/1", reads)]
fn term_type(term: Term<'_>) -> Atom {
    Atom::named(match term.view() {
        View::Small(_) => "fixnum",
        View::Big(_) => "bignum",
        View::Float(_) => "hfloat",
        View::Atom(_) => "atom",
        View::Ref(_) => "reference",
        View::ExternalRef(_) => "external_reference",
        View::Fun(fun) if matches!(fun.callable.name, purlin_term::callable::CallableName::Export(_)) => {
            "export"
        }
        View::Fun(_) => "fun",
        View::Port(_) => "port",
        View::ExternalPort(_) => "external_port",
        View::Pid(_) => "pid",
        View::ExternalPid(_) => "external_pid",
        View::Tuple(_) => "tuple",
        View::Record(_) => "record",
        View::Map if term.kind() == Some(Kind::FlatMap) => "flatmap",
        View::Map => "hashmap",
        View::Internal => "hashmap_node",
        View::Nil => "nil",
        View::Cons(..) => "list",
        View::Bits(_) if term.kind() == Some(Kind::HeapBits) => "heap_binary",
        View::Bits(_) => "sub_binary",
    })
}

#[bif("erts_internal:map_to_tuple_keys/1", reads)]
fn map_to_tuple_keys<'a>(cx: &'a Context, map: Term<'a>) -> BifResult<'a> {
    crate::maps::as_map(cx, map)?;
    Ok(map.fields_of(Kind::FlatMap).or_badarg()?[0])
}

/// Inner nodes are never shown to programs, so all pairs pass for children of the root.
#[bif("erts_internal:map_hashmap_children/1", reads)]
fn map_hashmap_children<'a>(cx: &'a Context, map: Map<'a>) -> BifResult<'a> {
    require(map.flat().is_none())?;
    Ok(cx.list(map.iter().map(|(key, value)| cx.cons(key, value))))
}

#[bif("erts_internal:term_to_string/2", reads)]
fn term_to_string<'a>(term: Term<'a>, limit: Term<'a>) -> BifResult<'a, String> {
    let mut text = term.to_string();
    if limit != purlin_term::atom::UNDEFINED
        && let Some((end, _)) = text.char_indices().nth(limit.decode().or_badarg()?)
    {
        text.replace_range(end.., "... ");
    }
    Ok(text)
}
