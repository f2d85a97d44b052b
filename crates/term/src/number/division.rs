//! Long division on the words of short magnitudes, which `dashu` would have to copy to its own heap first.

/// Up to this many words in the dividend, long division is the fastest.
pub const LONG_DIVISION_WORDS: usize = 18;

/// Gives `consume` the quotient and the remainder.
#[inline(always)]
pub fn divide_by_word<R>(dividend: &[u64], divisor: u64, consume: impl FnOnce(&[u64], &[u64]) -> R) -> R {
    let mut quotient = [0; LONG_DIVISION_WORDS];
    let remainder = quotient.iter_mut().zip(dividend).rfold(0, |rest, (slot, &word)| {
        *slot = if rest == 0 { word / divisor } else { (joined(rest, word) / u128::from(divisor)) as u64 };
        word.wrapping_sub(slot.wrapping_mul(divisor))
    });
    consume(&quotient[..dividend.len()], &[remainder])
}

#[inline(always)]
fn joined(high: u64, low: u64) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

/// The magnitude shifted left by less than a word, in one more word of `room`.
#[inline(always)]
pub fn shifted<'a>(room: &'a mut [u64], magnitude: &[u64], shift: u32) -> &'a mut [u64] {
    let mut below = 0;
    for (slot, &word) in room.iter_mut().zip(magnitude) {
        *slot = (joined(word, std::mem::replace(&mut below, word)) << (shift % 64) >> 64) as u64;
    }
    room[magnitude.len()] = (u128::from(below) << (shift % 64) >> 64) as u64;
    &mut room[..=magnitude.len()]
}

/// Knuth's algorithm D. It gives `consume` the quotient and the remainder. The divisor has at
/// least two words, and no more than the dividend.
#[inline(always)]
pub fn divide<R>(dividend: &[u64], divisor: &[u64], consume: impl FnOnce(&[u64], &[u64]) -> R) -> R {
    let (length, shift) = (divisor.len(), divisor[divisor.len() - 1].leading_zeros());
    let mut room = [[0; LONG_DIVISION_WORDS + 1]; 2];
    let [words, normalized] = &mut room;
    let (words, divisor) = (shifted(words, dividend, shift), &shifted(normalized, divisor, shift)[..length]);
    let top = divisor[length - 1];
    // Each word of the quotient takes the place that its step has just emptied.
    for start in (0..words.len() - length).rev() {
        let (part, high) = words[start..=start + length].split_at_mut(length);
        let mut guess = if high[0] >= top {
            u64::MAX
        } else {
            (joined(high[0], part[length - 1]) / u128::from(top)) as u64
        };
        let mut owed = 0;
        for (slot, &word) in part.iter_mut().zip(divisor) {
            let (low, carry) = word.carrying_mul(guess, owed);
            let borrow;
            (*slot, borrow) = slot.overflowing_sub(low);
            owed = carry + u64::from(borrow);
        }
        // The guess is at most two too large.
        let mut excess = i128::from(high[0]) - i128::from(owed);
        while excess < 0 {
            let mut carry = false;
            part.iter_mut()
                .zip(divisor)
                .for_each(|(slot, &word)| (*slot, carry) = slot.carrying_add(word, carry));
            (excess, guess) = (excess + i128::from(carry), guess - 1);
        }
        high[0] = guess;
    }
    let (remainder, quotient) = words.split_at_mut(length);
    remainder
        .iter_mut()
        .rfold(0, |above, word| std::mem::replace(word, (joined(above, *word) >> shift) as u64));
    consume(quotient, remainder)
}

#[cfg(test)]
mod tests {
    use dashu_int::UBig;

    #[test]
    fn long_division_agrees_with_the_library() {
        let edges = [0, 1, 2, 1 << 63, (1 << 63) - 1, u64::MAX, u64::MAX - 1, 0x1234_5678_9abc_def1];
        let magnitude = |code: usize, length: usize| {
            (0..length).map(|place| edges[code >> (3 * place) & 7]).collect::<Vec<_>>()
        };
        for (dividend, divisor) in (0..1 << 12).flat_map(|code| (8..64).map(move |other| (code, other))) {
            let (dividend, divisor) = (magnitude(dividend, 4), magnitude(divisor, 2));
            let [a, b] = [&dividend, &divisor].map(|words| UBig::from_words(words));
            let found =
                super::divide(&dividend, &divisor, |quotient, rest| [quotient, rest].map(UBig::from_words));
            assert_eq!(found, [&a / &b, &a % &b]);
        }
    }
}
