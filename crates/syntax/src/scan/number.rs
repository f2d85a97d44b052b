//! Integers and floats, in any base.

use std::borrow::Cow;
use std::sync::Arc;

use purlin_term::number::text::parse_integer;
use purlin_term::number::to_float;
use purlin_term::{Heap, atom};

use super::{Scan, Scanner, TokenKind, continues_name, illegal, problem};
use crate::ast::{Anno, Constant};

fn integer(digits: &str, base: u32) -> Option<TokenKind> {
    if let Ok(value) = i64::from_str_radix(digits, base) {
        return Some(TokenKind::Integer(value));
    }
    let heap = Heap::new();
    let value = parse_integer(&heap, digits.as_bytes(), base).ok()?;
    Some(TokenKind::BigInteger(Arc::new(Constant::new(value))))
}

fn float(whole: &str, fraction: &str, exponent: i32, base: u32) -> Option<f64> {
    let value = if base == 10 {
        format!("{whole}.{fraction}e{exponent}").parse().ok()?
    } else {
        let (heap, fraction) = (Heap::new(), fraction.trim_end_matches('0'));
        let mantissa = to_float(parse_integer(&heap, [whole, fraction].concat().as_bytes(), base).ok()?)?;
        mantissa * f64::from(base).powf(f64::from(exponent) - fraction.len() as f64)
    };
    Some(value).filter(|value: &f64| value.is_finite())
}

impl<'s> Scanner<'s> {
    fn is_digit_at(&self, offset: usize, base: u32) -> bool {
        self.rest().get(offset).is_some_and(|&byte| char::from(byte).is_digit(base))
    }

    /// Digits, which single underscores may separate.
    fn digits(&mut self, base: u32) -> Cow<'s, str> {
        let start = self.at;
        while self.is_digit_at(0, base) {
            self.at += 1 + usize::from(self.rest().get(1) == Some(&b'_') && self.is_digit_at(2, base));
        }
        let digits = &self.text[start..self.at];
        if digits.contains('_') { digits.replace('_', "").into() } else { digits.into() }
    }

    pub(super) fn number(&mut self, start: Anno) -> Scan<TokenKind> {
        let mut whole = self.digits(10);
        let is_based = self.rest().starts_with(b"#");
        let mut base = 10;
        if is_based {
            let given = whole.parse::<i64>().map_err(|_| illegal(start, "base"))?;
            if !(2..=36).contains(&given) {
                return Err(problem(start, (atom!("base"), given)));
            }
            self.at += 1;
            base = given as u32;
            whole = self.digits(base);
        }
        if whole.is_empty() || self.peek().is_some_and(continues_name) {
            return Err(illegal(start, "integer"));
        }
        if !(self.rest().starts_with(b".") && self.is_digit_at(1, base)) {
            return integer(&whole, base).ok_or_else(|| illegal(start, "integer"));
        }
        self.at += 1;
        let fraction = self.digits(base);
        let exponent = self.exponent(is_based).filter(|_| !self.peek().is_some_and(continues_name));
        let value = exponent.and_then(|exponent| float(&whole, &fraction, exponent, base));
        value.map(TokenKind::Float).ok_or_else(|| illegal(start, "float"))
    }

    fn exponent(&mut self, is_based: bool) -> Option<i32> {
        match self.rest() {
            [b'#', b'e' | b'E', ..] if is_based => self.at += 2,
            [b'e' | b'E', ..] if !is_based => self.at += 1,
            _ => return Some(0),
        }
        let negative = self.rest().starts_with(b"-");
        self.at += usize::from(negative || self.rest().starts_with(b"+"));
        let digits = Some(self.digits(10)).filter(|digits| !digits.is_empty())?;
        let size = digits.parse().unwrap_or(i32::MAX);
        Some(if negative { -size } else { size })
    }
}
