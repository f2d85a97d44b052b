//! Borrowed runs of bits at any alignment.

use std::borrow::Cow;

use super::{compare_bytes, copy_bytes, same_bytes};

/// Bits in memory, most significant first within each byte.
#[derive(Clone, Copy)]
pub struct BitSlice<'a> {
    /// Exactly the bytes that the bits touch.
    bytes: &'a [u8],
    /// Below 8.
    offset: usize,
    len: usize,
}

impl<'a> From<&'a [u8]> for BitSlice<'a> {
    #[inline]
    fn from(bytes: &'a [u8]) -> Self {
        BitSlice { bytes, offset: 0, len: bytes.len() * 8 }
    }
}

impl<'a> BitSlice<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8], start: usize, len: usize) -> Self {
        BitSlice { bytes: &bytes[start / 8..(start + len).div_ceil(8)], offset: start % 8, len }
    }

    /// The length in bits.
    #[inline]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn slice(self, start: usize, len: usize) -> Self {
        assert!(start + len <= self.len);
        BitSlice::new(self.bytes, self.offset + start, len)
    }

    /// The bytes in place, if the bits start and end on byte boundaries.
    #[inline]
    pub fn as_bytes(self) -> Option<&'a [u8]> {
        (self.offset == 0 && self.len.is_multiple_of(8)).then_some(self.bytes)
    }

    /// The bits as bytes, the last one padded with zeros.
    #[inline(always)]
    pub fn to_bytes(self) -> Cow<'a, [u8]> {
        self.as_bytes().map_or_else(|| Cow::Owned(self.aligned()), Cow::Borrowed)
    }

    #[cold]
    fn aligned(self) -> Vec<u8> {
        let mut bytes = vec![0; self.len.div_ceil(8)];
        self.write_odd_bits_to(&mut bytes, 0);
        bytes
    }

    /// Up to 64 bits from `start`, as a big-endian number.
    #[inline]
    pub fn read(self, start: usize, len: usize) -> u64 {
        let part = self.slice(start, len);
        if let Some(word) = self.bytes[(self.offset + start) / 8..]
            .first_chunk()
            .filter(|_| len > 0 && part.offset + len <= 64)
        {
            return u64::from_be_bytes(*word) << part.offset >> (64 - len);
        }
        let window = part.bytes.iter().fold(0u128, |window, &byte| window << 8 | u128::from(byte));
        (window >> (part.bytes.len() * 8 - part.offset - len) & ((1 << len) - 1)) as u64
    }

    /// Writes the low `len` bits of `value` (up to 64) at bit `at`, and zeros to the end of the last byte.
    #[inline]
    pub fn write_number(value: u64, len: usize, out: &mut [u8], at: usize) {
        if len == 0 {
            return;
        }
        if len == 64 && at.is_multiple_of(8) {
            return out[at / 8..][..8].copy_from_slice(&value.to_be_bytes());
        }
        let (out, kept) = (&mut out[at / 8..(at + len).div_ceil(8)], at % 8);
        let window = u128::from(value) << (128 - len) >> kept | u128::from(out[0] & !(0xff >> kept)) << 120;
        out.iter_mut().zip(window.to_be_bytes()).for_each(|(slot, byte)| *slot = byte);
    }

    /// Writes these bits at bit `at`, and zeros to the end of the last byte.
    #[inline(always)]
    pub fn write_to(self, out: &mut [u8], at: usize) {
        match self.as_bytes() {
            Some(bytes) if at.is_multiple_of(8) => copy_bytes(&mut out[at / 8..][..bytes.len()], bytes),
            _ => self.write_odd_bits_to(out, at),
        }
    }

    fn write_odd_bits_to(self, out: &mut [u8], at: usize) {
        // Up to a whole byte of the output, and then a word at a time.
        let mut done = (at.next_multiple_of(8) - at).min(self.len);
        BitSlice::write_number(self.read(0, done), done, out, at);
        let rest = self.slice(done, self.len - done);
        let (words, after) = (rest.bytes.as_chunks::<8>().0, rest.bytes.iter().skip(8).step_by(8));
        for ((slot, word), &next) in out[(at + done) / 8..].as_chunks_mut().0.iter_mut().zip(words).zip(after)
        {
            *slot = (u64::from_be_bytes(*word) << rest.offset | u64::from(next) >> (8 - rest.offset))
                .to_be_bytes();
            done += 64;
        }
        while done < self.len {
            let len = (self.len - done).min(64);
            BitSlice::write_number(self.read(done, len), len, out, at + done);
            done += len;
        }
    }
}

impl Ord for BitSlice<'_> {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        match (self.as_bytes(), other.as_bytes()) {
            (Some(left), Some(right)) => compare_bytes(left, right),
            _ => self.compare_odd_bits(other),
        }
    }
}

impl BitSlice<'_> {
    fn compare_odd_bits(&self, other: &Self) -> std::cmp::Ordering {
        let common = self.len.min(other.len);
        let orders = (0..common).step_by(64).map(|at| {
            let len = (common - at).min(64);
            self.read(at, len).cmp(&other.read(at, len))
        });
        orders.into_iter().find(|order| order.is_ne()).unwrap_or(self.len.cmp(&other.len))
    }
}

impl PartialOrd for BitSlice<'_> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for BitSlice<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self.as_bytes(), other.as_bytes()) {
            (Some(left), Some(right)) => same_bytes(left, right),
            _ => self.len == other.len && self.cmp(other).is_eq(),
        }
    }
}

impl Eq for BitSlice<'_> {}
