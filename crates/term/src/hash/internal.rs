//! The runtime's own hash. It agrees with `=:=`, and its seed is fixed so that map order is too.

use smallvec::SmallVec;

use crate::callable::CallableName;
use crate::layout::Kind;
use crate::{Term, number};

const SEED: u64 = 0x243f_6a88_85a3_08d3;
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
const SECOND_SEED: u64 = 0xa409_3822_299f_31d0;

#[inline(always)]
fn fold(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

#[inline(always)]
fn mix(state: u64, word: u64) -> u64 {
    fold(state ^ word, MULTIPLIER)
}

#[inline(always)]
fn finish(state: u64) -> u64 {
    fold(state, SECOND_SEED | 1)
}

/// What stands for an immediate: not an atom's word, which depends on when it was made.
#[inline(always)]
fn stable_word(term: Term<'_>) -> u64 {
    term.as_atom().map_or(term.word(), |atom| atom.text_hash())
}

/// A hash whose every bit is well mixed.
#[inline(always)]
pub fn internal(term: Term<'_>) -> u64 {
    match term.as_atom() {
        Some(atom) => atom.text_hash(),
        None if term.is_immediate() => finish(mix(SEED, term.word())),
        None => finish(hash_object(term)),
    }
}

/// What `hash_deeply` gives, sooner for the usual keys.
#[inline]
fn hash_object(term: Term<'_>) -> u64 {
    let of_immediates = |fields: &[Term<'_>]| {
        let step = |state, &field: &Term<'_>| field.is_immediate().then(|| mix(state, stable_word(field)));
        fields.iter().try_fold(mix(SEED, Kind::Tuple.header(fields.len())), step)
    };
    match term.as_tuple() {
        Some(fields) => of_immediates(fields),
        None => term.as_bits().map(|bits| hash_bits(SEED, bits)),
    }
    .unwrap_or_else(|| hash_deeply(term))
}

#[inline(always)]
fn hash_bits(state: u64, bits: crate::Bits<'_>) -> u64 {
    hash_bytes(mix(state, Kind::HeapBits.header(bits.len())), &bits.data().to_bytes())
}

#[inline(never)]
fn hash_deeply<'a>(mut term: Term<'a>) -> u64 {
    let mut pending = SmallVec::<[&'a [Term<'a>]; 16]>::new();
    let mut state = SEED;
    loop {
        let mut run: &'a [Term<'a>] = &[];
        // A string goes round here.
        while let Some((head, tail)) = term.as_cons()
            && head.is_immediate()
            && tail.is_cons()
        {
            (state, term) = (mix(state.rotate_left(23).wrapping_add(SEED), stable_word(head)), tail);
        }
        if let Some(cell) = term.as_cell() {
            (state, run) = (state.rotate_left(23).wrapping_add(SEED), cell);
        } else if let Some(fun) = term.as_fun() {
            let name = match fun.callable.name {
                CallableName::Export(name) => name.text_hash(),
                CallableName::Lambda(lambda) => lambda.index.into(),
            };
            (state, run) = (mix(mix(state, fun.callable.module.text_hash()), name), fun.captured);
        } else if let Some(kind) = term.kind() {
            match term.fields_of(kind) {
                Some(fields) => (state, run) = (mix(state, kind.header(fields.len())), fields),
                None => state = hash_leaf(state, kind, term),
            }
        }
        loop {
            let Some((&next, rest)) = run.split_first() else {
                let Some(next) = pending.pop() else { return state };
                run = next;
                continue;
            };
            (term, run) = (next, rest);
            if !term.is_immediate() {
                break;
            }
            state = mix(state, stable_word(term));
        }
        if !run.is_empty() {
            pending.push(run);
        }
    }
}

#[inline]
fn hash_leaf(state: u64, kind: Kind, term: Term<'_>) -> u64 {
    let words = |state, words: &[u64]| words.iter().fold(state, |state, &word| mix(state, word));
    if let Some(bits) = term.as_bits() {
        hash_bits(state, bits)
    } else if let Some(reference) = term.as_reference() {
        mix(mix(state, Kind::Ref.header(0)), reference.id)
    } else if let Some(external) = term.as_external() {
        words(mix(state, external.node.text_hash()), number::trimmed(external.numbers))
    } else {
        words(mix(state, kind.header(0)), term.words_of(kind).unwrap_or_default())
    }
}

#[inline]
fn hash_bytes(mut state: u64, bytes: &[u8]) -> u64 {
    // Adding the old state keeps what came before when a factor happens to be zero.
    let absorb = |state: u64, low: u64, high: u64| fold(state ^ low, SECOND_SEED ^ high).wrapping_add(state);
    let block = |state, block: &[u8; 16]| {
        let block = u128::from_le_bytes(*block);
        absorb(state, block as u64, (block >> 64) as u64)
    };
    if let Some(last) = bytes.last_chunk() {
        state = bytes[..bytes.len() - 1].as_chunks().0.iter().fold(state, block);
        block(state, last)
    } else if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        absorb(state, u64::from_le_bytes(first), u64::from_le_bytes(last))
    } else if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        absorb(state, u32::from_le_bytes(first).into(), u32::from_le_bytes(last).into())
    } else {
        mix(state, bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)))
    }
}
