//! Copying and comparing bytes. Most runs are too short for a call into the C library to pay.

use std::cmp::Ordering;

/// Has `$ends` work on the first and on the last so many bytes, which together are all.
macro_rules! by_length {
    ($length:expr, $ends:ident, $long:expr) => {
        match $length {
            33.. => $long,
            16.. => $ends!(16),
            8.. => $ends!(8),
            4.. => $ends!(4),
            2.. => $ends!(2),
            _ => $ends!(1),
        }
    };
}

/// Both have the same length.
#[inline(always)]
pub fn copy_bytes(out: &mut [u8], source: &[u8]) {
    assert!(out.len() == source.len());
    macro_rules! ends {
        ($n:literal) => {
            if let (Some(&first), Some(&last)) = (source.first_chunk::<$n>(), source.last_chunk::<$n>()) {
                out.first_chunk_mut().into_iter().for_each(|slot| *slot = first);
                out.last_chunk_mut().into_iter().for_each(|slot| *slot = last);
            }
        };
    }
    by_length!(source.len(), ends, copy_many(out, source))
}

/// The C library copies long runs with `rep movsb`. On AMD processors that is ten times as slow if the
/// destination is just beyond the source within a page, as it is between most large allocations.
#[inline]
fn copy_many(out: &mut [u8], source: &[u8]) {
    const PIECE: usize = 2048;
    if source.len() > PIECE && out.as_ptr().addr().wrapping_sub(source.as_ptr().addr()) % 4096 < 64 {
        out.chunks_mut(PIECE).zip(source.chunks(PIECE)).for_each(|(out, piece)| out.copy_from_slice(piece));
    } else {
        out.copy_from_slice(source);
    }
}

#[inline(always)]
pub fn same_bytes(left: &[u8], right: &[u8]) -> bool {
    macro_rules! ends {
        ($n:literal) => {
            left.first_chunk::<$n>() == right.first_chunk() && left.last_chunk::<$n>() == right.last_chunk()
        };
    }
    left.len() == right.len() && by_length!(left.len(), ends, left == right)
}

#[inline(always)]
pub fn compare_bytes(left: &[u8], right: &[u8]) -> Ordering {
    let common = left.len().min(right.len());
    macro_rules! ends {
        ($n:literal) => {{
            let number = |chunk: Option<&[u8; $n]>| {
                let mut padded = [0; 16];
                chunk.into_iter().for_each(|chunk| padded[16 - $n..].copy_from_slice(chunk));
                u128::from_be_bytes(padded)
            };
            let key = |bytes: &[u8]| {
                (number(bytes[..common].first_chunk()), number(bytes[..common].last_chunk()), bytes.len())
            };
            key(left).cmp(&key(right))
        }};
    }
    by_length!(common, ends, left.cmp(right))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_of_every_length_counts() {
        for length in 0..40 {
            let (source, mut out) = ((1..=length).collect::<Vec<u8>>(), vec![0; length.into()]);
            copy_bytes(&mut out, &source);
            assert!(out == source && same_bytes(&out, &source));
            for at in 0..out.len() {
                out[at] ^= 0x80;
                assert!(!same_bytes(&out, &source));
                assert!(
                    compare_bytes(&out, &source).is_gt() && compare_bytes(&source[..at], &source).is_lt()
                );
                out[at] ^= 0x80;
            }
        }
    }
}
