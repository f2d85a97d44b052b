//! Numbers to and from text.

use std::io::Write;

use dashu_int::UBig;
use smallvec::SmallVec;

use super::{ArithError, Integer, MAX_WORDS, Outcome};
use crate::Heap;
use crate::bits::copy_bytes;

/// ASCII text, which for most numbers needs no allocation.
pub type Text = SmallVec<[u8; 64]>;

/// Gives `consume` what `format_integer` would.
#[inline(always)]
pub fn with_integer_text<R>(value: Integer<'_>, base: u32, consume: impl FnOnce(&[u8]) -> R) -> R {
    match *value.magnitude() {
        [word] if base == 10 && !value.negative => consume(itoa::Buffer::new().format(word).as_bytes()),
        _ => consume(&format_integer(value, base)),
    }
}

/// The digits of `value` in a base from 2 to 36, in upper case.
pub fn format_integer(value: Integer<'_>, base: u32) -> Text {
    let mut text = Text::new();
    if value.negative {
        text.push(b'-');
    }
    match *value.magnitude() {
        [] => text.push(b'0'),
        [word] if base == 10 => text.extend_from_slice(itoa::Buffer::new().format(word).as_bytes()),
        [mut word] => {
            while word != 0 {
                text.push(b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[(word % u64::from(base)) as usize]);
                word /= u64::from(base);
            }
            text[value.negative.into()..].reverse();
        }
        _ => text.extend_from_slice(format!("{:#}", value.to_ubig().in_radix(base as _)).as_bytes()),
    }
    text
}

/// An optional sign and digits in a base from 2 to 36. Any other text is `Badarith`.
pub fn parse_integer<'a>(heap: &'a Heap, text: &[u8], base: u32) -> Outcome<'a> {
    let (negative, digits) = match text {
        [b'-', digits @ ..] => (true, digits),
        [b'+', digits @ ..] | digits => (false, digits),
    };
    if base == 10 && (1..=18).contains(&digits.len()) {
        let step = |sum: i64, byte: &u8| byte.is_ascii_digit().then(|| sum * 10 + i64::from(byte - b'0'));
        let magnitude = digits.iter().try_fold(0, step).ok_or(ArithError::Badarith)?;
        return Ok(heap.integer((if negative { -magnitude } else { magnitude }).into()));
    }
    let mut word = Some(0u64);
    for &byte in digits {
        let digit = char::from(byte).to_digit(base).ok_or(ArithError::Badarith)?;
        word = word.and_then(|word| word.checked_mul(base.into())?.checked_add(digit.into()));
    }
    if let Some(word) = word {
        return if digits.is_empty() {
            Err(ArithError::Badarith)
        } else {
            heap.checked_integer(negative, &[word])
        };
    }
    let digits = str::from_utf8(digits).map_err(|_| ArithError::Badarith)?.trim_start_matches('0');
    if (digits.len() - 1) as f64 * f64::from(base).log2() > (MAX_WORDS * 64) as f64 {
        return Err(ArithError::SystemLimit);
    }
    let magnitude = UBig::from_str_radix(digits, base as _).map_err(|_| ArithError::Badarith)?;
    heap.checked_integer(negative, magnitude.as_words())
}

/// The float that `text` starts with, and its length. It has digits on both sides of a point or comma.
pub fn parse_float_prefix(text: &[u8]) -> Option<(f64, usize)> {
    let after_sign = |at: usize| at + usize::from(matches!(text.get(at), Some(b'+' | b'-')));
    let after_digits = |at: usize| {
        Some(at + text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count()).filter(|&end| end > at)
    };
    let point = after_digits(after_sign(0)).filter(|&at| matches!(text.get(at), Some(b'.' | b',')))?;
    let mut end = after_digits(point + 1)?;
    if matches!(text.get(end), Some(b'e' | b'E')) {
        end = after_digits(after_sign(end + 1)).unwrap_or(end);
    }
    let mut number = Text::from_slice(&text[..end]);
    number[point] = b'.';
    let float: f64 = str::from_utf8(&number).ok()?.parse().ok()?;
    float.is_finite().then_some((float, end))
}

/// A NUL ends the text, as it does in the external format.
pub fn parse_float(text: &[u8]) -> Option<f64> {
    parse_float_prefix(text)
        .filter(|&(_, length)| matches!(text.get(length), None | Some(0)))
        .map(|(float, _)| float)
}

/// As C's `%.*e`.
pub fn format_scientific(float: f64, decimals: usize) -> Text {
    let mut text = Text::new();
    // Writing to memory cannot fail.
    _ = write!(text, "{float:.decimals$e}");
    let mut digits = text.iter().rposition(|&byte| byte == b'e').map_or(0, |at| at + 1);
    if text[digits] != b'-' {
        text.insert(digits, b'+');
    }
    digits += 1;
    if text.len() - digits < 2 {
        text.insert(digits, b'0');
    }
    text
}

/// The fewest digits that read back as `float`, in the shorter of the two notations.
pub fn format_short(float: f64) -> Text {
    let mut buffer = ryu::Buffer::new();
    // Ryu's notation is the shorter for these.
    if (0.001..1e15).contains(&float.abs()) && float.fract() != 0.0 {
        return Text::from_slice(buffer.format_finite(float).as_bytes());
    }
    let printed = buffer.format_finite(float.abs());
    let (mantissa, exponent) = printed.split_once('e').unwrap_or((printed, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all: Text = whole.bytes().chain(fraction.bytes()).collect();
    let first = all.iter().position(|&digit| digit != b'0').unwrap_or(0);
    let digits = &all[first..=all.iter().rposition(|&digit| digit != b'0').unwrap_or(0)];
    // How many of the digits come before the decimal point.
    let point = whole.len() as isize - first as isize + exponent.parse().unwrap_or(0);
    let count = digits.len() as isize;
    let mut exponent = itoa::Buffer::new();
    let exponent = exponent.format(point - 1).as_bytes();
    let scientific_length = count.max(2) + 2 + exponent.len() as isize;
    let zeros = |count: isize| &[b'0'; 32][..count as usize];
    let parts: [&[u8]; 5] = if 0 < point && point < count {
        [&digits[..point as usize], b".", &digits[point as usize..], b"", b""]
    } else if point <= 0 && 2 - point + count <= scientific_length {
        [b"0.", zeros(-point), digits, b"", b""]
    } else if point > 0 && point + 2 <= scientific_length && float.abs() < (1u64 << 53) as f64 {
        [digits, zeros(point - count), b".0", b"", b""]
    } else {
        [&digits[..1], b".", if count > 1 { &digits[1..] } else { b"0" }, b"e", exponent]
    };
    let mut text = Text::from_slice(if float.is_sign_negative() { b"-" } else { b"" });
    parts.iter().for_each(|part| text.extend_from_slice(part));
    text
}

/// `float` with a fixed number of decimals. Like stock, it rounds halves away from zero.
pub fn format_decimals(float: f64, decimals: usize) -> Text {
    if decimals >= 19 || float.abs() > (1u64 << 53) as f64 {
        return Text::from_slice(format!("{float:.decimals$}").as_bytes());
    }
    let (scale, mut digits) = (10u64.pow(decimals as u32), itoa::Buffer::new());
    let fraction = (float.abs().fract() * scale as f64).round() as u64;
    let carry = u64::from(fraction >= scale);
    let (mut text, sign) = ([b'-'; 64], usize::from(float.is_sign_negative()));
    let whole = digits.format(float.abs() as u64 + carry).as_bytes();
    let point = sign + whole.len();
    copy_bytes(&mut text[sign..point], whole);
    // A leading one keeps the zeros in front, and then gives way to the point.
    copy_bytes(&mut text[point..=point + decimals], digits.format(fraction + (1 - carry) * scale).as_bytes());
    text[point] = b'.';
    Text::from_buf_and_len(text, if decimals > 0 { point + 1 + decimals } else { point })
}
