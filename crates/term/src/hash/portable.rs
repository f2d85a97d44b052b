//! The hashes behind `erlang:phash/2` and `phash2/2`, whose values programs store.

use std::num::Wrapping;

use smallvec::{SmallVec, smallvec};

use crate::callable::CallableName;
use crate::depth::Depth;
use crate::{BitSlice, Term, View};

const GOLDEN: u32 = 0x9e37_79b9;

/// The high and low halves of a float, in which -0.0 is 0.0.
fn float_halves(float: f64) -> (u32, u32) {
    let bits = (float + 0.0).to_bits();
    ((bits >> 32) as u32, bits as u32)
}

/// The number and value of the bits after the last whole byte.
fn odd_bits(bits: BitSlice<'_>) -> Option<(u32, u32)> {
    let count = bits.len() % 8;
    (count > 0).then(|| (count as u32, bits.read(bits.len() - count, count) as u32))
}

/// The mixing step of Bob Jenkins's public-domain `lookup2`.
#[inline(always)]
fn jenkins([mut a, mut b, mut c]: [u32; 3]) -> [u32; 3] {
    for (first, second, third) in [(13, 8, 13), (12, 16, 5), (3, 10, 15)] {
        a = a.wrapping_sub(b).wrapping_sub(c) ^ c >> first;
        b = b.wrapping_sub(c).wrapping_sub(a) ^ a << second;
        c = c.wrapping_sub(a).wrapping_sub(b) ^ b >> third;
    }
    [a, b, c]
}

fn lookup2(bytes: &[u8], seed: u32) -> u32 {
    let absorb = |state: [u32; 3], block: &[u8; 12]| {
        jenkins(std::array::from_fn(|at| state[at].wrapping_add(u32::from_le_bytes(block.as_chunks().0[at]))))
    };
    let (blocks, rest) = bytes.as_chunks();
    let [a, b, c] = blocks.iter().fold([GOLDEN, GOLDEN, seed], absorb);
    let mut last = [0; 12];
    rest.iter().enumerate().for_each(|(at, &byte)| last[at + at / 8] = byte);
    absorb([a, b, c.wrapping_add(bytes.len() as u32)], &last)[2]
}

struct Phash2 {
    hash: u32,
}

/// All 32 bits of `erlang:phash2/2`.
pub fn phash2(term: Term<'_>) -> u32 {
    let mut state = Phash2 { hash: 0 };
    state.walk(term, Depth::default());
    state.hash
}

impl Phash2 {
    fn walk(&mut self, mut term: Term<'_>, depth: Depth) {
        while let Some(last) = self.visit(term, depth) {
            term = last;
        }
    }

    /// Each type has a `salt` of its own.
    #[inline(always)]
    fn add(&mut self, salt: u32, a: u32, b: u32) {
        let salt = GOLDEN.wrapping_mul(salt);
        self.hash = jenkins([salt.wrapping_add(a), salt.wrapping_add(b), self.hash])[2];
    }

    /// Hashes all the terms but the last, which it returns.
    #[inline(always)]
    fn enter<'a>(&mut self, terms: &[Term<'a>], depth: Depth) -> Option<Term<'a>> {
        let (&last, others) = terms.split_last()?;
        others.iter().for_each(|&term| depth.deeper(|depth| self.walk(term, depth)));
        Some(last)
    }

    /// Hashes `term` up to the last term inside it, which it returns.
    #[inline(always)]
    fn visit<'a>(&mut self, term: Term<'a>, depth: Depth) -> Option<Term<'a>> {
        match term.view() {
            View::Small(small) if (-1 << 27..1 << 27).contains(&small) => {
                if small < 0 {
                    self.add(1, -small as u32, 0);
                }
                self.add(1, small as u32, 0);
            }
            View::Small(_) | View::Big(_) => {
                let integer = term.as_integer()?;
                for &word in integer.magnitude() {
                    self.add(if integer.negative { 10 } else { 11 }, word as u32, (word >> 32) as u32);
                }
            }
            View::Float(float) => self.add(12, float_halves(float).0, float_halves(float).1),
            View::Atom(atom) if self.hash == 0 => self.hash = atom.portable_hash(),
            View::Atom(atom) => self.add(3, atom.portable_hash(), 0),
            View::Nil => self.add(2, 2, 0),
            View::Cons(..) => return self.visit_list(term, depth),
            View::Tuple(elements) => {
                self.add(9, elements.len() as u32, 0);
                return self.enter(elements, depth);
            }
            // Stock takes the values in the order in which the node made the atoms that name them.
            View::Record(record) => {
                self.add(23, record.values.len() as u32, phash2(record.definition));
                return self.enter(record.values, depth);
            }
            View::Map => {
                let map = term.as_map()?;
                self.add(16, map.len() as u32, 0);
                if !map.is_empty() {
                    // The pairs are combined so that their order does not matter.
                    let pairs = map.iter().fold(0, |pairs, (key, value)| {
                        let mut pair = Phash2 { hash: 0 };
                        depth.deeper(|depth| [key, value].map(|term| pair.walk(term, depth)));
                        pairs ^ pair.hash
                    });
                    self.add(19, pairs, 0);
                }
            }
            View::Bits(bits) => {
                self.hash = self.hash.wrapping_add(GOLDEN.wrapping_mul(13));
                if !bits.is_empty() {
                    self.hash = lookup2(&bits.data().to_bytes()[..bits.len() / 8], self.hash);
                }
                let (count, value) = odd_bits(bits.data())?;
                self.add(15, count, value);
            }
            View::Fun(fun) => match fun.callable.name {
                CallableName::Export(name) => {
                    self.add(1, fun.callable.arity, fun.callable.module.portable_hash());
                    self.add(14, name.portable_hash(), 0);
                }
                CallableName::Lambda(lambda) => {
                    self.add(1, lambda.captured, fun.callable.module.portable_hash());
                    self.add(1, lambda.index, lambda.old_uniq);
                    return self.enter(fun.captured, depth);
                }
            },
            _ => {
                let number = *term.identity()?.numbers.first()?;
                let salt = if term.is_pid() {
                    5
                } else if term.is_port() {
                    6
                } else {
                    7
                };
                self.add(salt, number as u32, (number >> 32) as u32);
            }
        }
        None
    }

    /// A run of bytes goes in four at a time.
    fn visit_list<'a>(&mut self, mut list: Term<'a>, depth: Depth) -> Option<Term<'a>> {
        let (mut packed, mut count) = (0, 0);
        while let Some((byte, tail)) =
            list.as_cons().and_then(|(head, tail)| Some((head.decode::<u8>()?, tail)))
        {
            (packed, count, list) = (packed << 8 | u32::from(byte), count + 1, tail);
            if count == 4 {
                self.add(4, packed, 0);
                (packed, count) = (0, 0);
            }
        }
        if count > 0 {
            self.add(4, packed, 0);
        }
        list.as_cell().map_or(Some(list), |cell| self.enter(cell, depth))
    }
}

/// The multipliers of the older hash, each just above 2^28.
mod prime {
    pub const TEXT: u32 = 268_440_163;
    pub const DIGIT: u32 = 268_439_161;
    pub const POSITIVE: u32 = 268_435_459;
    pub const NEGATIVE: u32 = 268_436_141;
    pub const PID: u32 = 268_438_633;
    pub const FLOAT: u32 = 268_437_017;
    pub const LIST: u32 = 268_437_511;
    pub const TUPLE: u32 = 268_439_627;
    pub const FUN: u32 = 268_440_479;
    pub const EXPORT: u32 = 268_440_577;
    pub const BITS: u32 = 268_440_581;
    pub const MAP: u32 = 268_440_593;
    pub const MAP_OFFSET: u32 = 268_440_611;
}

/// All 32 bits of `erlang:phash/2`.
pub fn phash(term: Term<'_>) -> u32 {
    enum Step<'a> {
        One(Term<'a>),
        Tail(Term<'a>),
        Add(u32, u32),
    }
    let mut hash = Wrapping(0);
    let mut add = |factor: u32, value: u32| hash = hash * Wrapping(factor) + Wrapping(value);
    let mut steps: SmallVec<[Step<'_>; 16]> = smallvec![Step::One(term)];
    while let Some(step) = steps.pop() {
        let term = match step {
            Step::Add(factor, value) => {
                add(factor, value);
                continue;
            }
            Step::Tail(tail) if !tail.is_cons() => {
                steps.push(Step::Add(prime::LIST, 0));
                tail
            }
            Step::One(term) | Step::Tail(term) => term,
        };
        match term.view() {
            View::Nil => add(prime::POSITIVE, 1),
            View::Atom(atom) => add(prime::TEXT, atom.portable_hash()),
            View::Float(float) => add(prime::FLOAT, float_halves(float).0 ^ float_halves(float).1),
            View::Cons(head, tail) => {
                let head =
                    head.decode::<u8>().map_or(Step::One(head), |byte| Step::Add(prime::DIGIT, byte.into()));
                steps.extend([Step::Tail(tail), head]);
            }
            View::Tuple(elements) => {
                steps.push(Step::Add(prime::TUPLE, elements.len() as u32));
                steps.extend(elements.iter().rev().copied().map(Step::One));
            }
            View::Map | View::Record(_) => add(prime::MAP, prime::MAP_OFFSET.wrapping_add(phash2(term))),
            View::Bits(bits) => {
                bits.data().to_bytes()[..bits.len() / 8]
                    .iter()
                    .for_each(|&byte| add(prime::TEXT, byte.into()));
                if let Some((count, value)) = odd_bits(bits.data()) {
                    add(prime::TEXT, value);
                    add(prime::BITS, count);
                }
                add(prime::NEGATIVE, (bits.len() / 8) as u32);
            }
            View::Fun(fun) => match fun.callable.name {
                CallableName::Export(name) => {
                    add(prime::EXPORT, fun.callable.arity);
                    add(prime::TEXT, fun.callable.module.portable_hash());
                    add(prime::TEXT, name.portable_hash());
                }
                CallableName::Lambda(lambda) => {
                    add(prime::FUN, lambda.captured);
                    add(prime::TEXT, fun.callable.module.portable_hash());
                    add(prime::DIGIT, lambda.index);
                    add(prime::DIGIT, lambda.old_uniq);
                    steps.extend(fun.captured.iter().rev().copied().map(Step::One));
                }
            },
            _ => {
                if let Some(integer) = term.as_integer() {
                    let bytes = integer.magnitude().iter().flat_map(|word| word.to_le_bytes()).chain([0; 4]);
                    let count = 4 * integer.bit_length().div_ceil(32).max(1);
                    bytes.take(count).for_each(|byte| add(prime::DIGIT, byte.into()));
                    add(if integer.negative { prime::NEGATIVE } else { prime::POSITIVE }, 0);
                } else if let Some(&number) =
                    term.identity().as_ref().and_then(|identity| identity.numbers.first())
                {
                    let (each, last) =
                        if term.is_pid() { (prime::PID, prime::FLOAT) } else { (prime::TUPLE, prime::FUN) };
                    number.to_le_bytes()[..4].iter().for_each(|&byte| add(each, byte.into()));
                    add(last, 0);
                }
            }
        }
    }
    hash.0
}
