//! Rounding numbers, and converting them to and from text.

use purlin_term::number::text::{self, Text};
use purlin_term::number::{self, ArithError, Integer};
use purlin_term::{Binary, Heap, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::support::{OrBadarg, byte_list, each_option, list_bytes, require};

/// The longest text that a float converts to.
const MAX_FLOAT_TEXT: usize = 255;

#[bif("erlang:abs/1", pure)]
fn abs<'a>(cx: &'a Context, number: Term<'a>) -> BifResult<'a> {
    number::abs(cx, number).ok().or_badarg()
}

#[bif("erlang:float/1", pure)]
fn float<'a>(cx: &'a Context, number: Term<'a>) -> BifResult<'a> {
    let float = number::to_float(number).or_badarg()?;
    Ok(if number.is_integer() { cx.float(float) } else { number })
}

#[inline(always)]
fn whole<'a>(heap: &'a Heap, number: Term<'a>, round: impl Fn(f64) -> f64) -> BifResult<'a> {
    match number.as_float() {
        Some(float) => Ok(number::float_to_integer(heap, round(float))),
        None => require(number.is_integer()).map(|()| number),
    }
}

#[bif("erlang:trunc/1", pure)]
fn trunc<'a>(cx: &'a Context, number: Term<'a>) -> BifResult<'a> {
    whole(cx, number, |float| float)
}

#[bif("erlang:round/1", pure)]
fn round<'a>(cx: &'a Context, number: Term<'a>) -> BifResult<'a> {
    whole(cx, number, f64::round)
}

#[bif("erlang:floor/1", pure)]
fn floor<'a>(cx: &'a Context, number: Term<'a>) -> BifResult<'a> {
    whole(cx, number, f64::floor)
}

#[bif("erlang:ceil/1", pure)]
fn ceil<'a>(cx: &'a Context, number: Term<'a>) -> BifResult<'a> {
    whole(cx, number, f64::ceil)
}

fn as_base(base: Term<'_>) -> Option<u32> {
    base.decode().filter(|base| (2..=36).contains(base))
}

#[inline(always)]
fn integer_text<'a>(
    cx: &Context,
    value: Integer<'_>,
    base: Option<Term<'_>>,
    build: impl FnOnce(&[u8]) -> Term<'a>,
) -> BifResult<'a> {
    cx.charge(value.magnitude().len() * 4);
    Ok(text::with_integer_text(value, base.map_or(Some(10), as_base).or_badarg()?, build))
}

#[bif("erlang:integer_to_list/1,2", pure)]
fn integer_to_list<'a>(cx: &'a Context, value: Integer<'a>, base: Option<Term<'a>>) -> BifResult<'a> {
    integer_text(cx, value, base, |text| byte_list(cx, text, Term::NIL))
}

#[bif("erlang:integer_to_binary/1,2", pure)]
fn integer_to_binary<'a>(cx: &'a Context, value: Integer<'a>, base: Option<Term<'a>>) -> BifResult<'a> {
    integer_text(cx, value, base, |text| cx.binary(text))
}

/// Fails with an atom. It answers `big` only past the size limit, where the caller then raises.
#[bif("erts_internal:binary_to_integer/2", pure)]
fn binary_to_integer<'a>(cx: &'a Context, text: Term<'a>, base: Term<'a>) -> Term<'a> {
    let Some((text, base)) = text.as_binary().zip(as_base(base)) else { return atom::BADARG.term() };
    cx.charge(text.len() / 8);
    text::parse_integer(cx, &text, base).unwrap_or_else(|error| match error {
        ArithError::Badarith => atom::BADARG.term(),
        ArithError::SystemLimit => atom!("big").term(),
    })
}

/// The integer that a list starts with, and the rest of the list.
#[bif("erts_internal:list_to_integer/2", pure)]
fn list_to_integer<'a>(cx: &'a Context, list: Term<'a>, base: Term<'a>) -> Term<'a> {
    if !list.is_list() {
        return atom!("not_a_list").term();
    }
    let Some(base) = as_base(base) else { return atom::BADARG.term() };
    let (mut digits, mut rest) = (Text::new(), list);
    while let Some((head, tail)) = rest.as_cons()
        && let Some(byte) = head.decode::<u8>()
        && (char::from(byte).is_digit(base) || (digits.is_empty() && matches!(byte, b'+' | b'-')))
    {
        digits.push(byte);
        rest = tail;
    }
    cx.charge(digits.len() / 8);
    match text::parse_integer(cx, &digits, base) {
        Ok(integer) => cx.make((integer, rest)),
        Err(ArithError::Badarith) => atom!("no_integer").term(),
        Err(ArithError::SystemLimit) => atom!("big").term(),
    }
}

#[bif("erlang:list_to_float/1", pure)]
fn list_to_float(list: Term<'_>) -> BifResult<'_, f64> {
    text::parse_float(&list_bytes(list)?).or_badarg()
}

#[bif("erlang:binary_to_float/1", pure)]
fn binary_to_float(text: Binary<'_>) -> BifResult<'_, f64> {
    text::parse_float(&text).or_badarg()
}

#[bif("string:list_to_float/1", pure)]
fn float_prefix<'a>(cx: &'a Context, list: Term<'a>) -> Term<'a> {
    let possible = |byte: &u8| byte.is_ascii_digit() || b"+-.,eE".contains(byte);
    // A float has at most four characters that are no digits, which bounds the look ahead.
    let mut others = 0;
    let near = |byte: &u8| {
        others += usize::from(!byte.is_ascii_digit());
        others <= 4
    };
    let start: Text = list.cells().map_while(Term::decode).take_while(possible).take_while(near).collect();
    match text::parse_float_prefix(&start) {
        Some((float, length)) => {
            let mut cells = list.cells();
            cells.nth(length - 1);
            cx.make((float, cells.rest()))
        }
        None => cx.make((atom::ERROR, if list.is_list() { atom!("no_float") } else { atom!("not_a_list") })),
    }
}

enum Notation {
    Scientific(i64),
    Decimals(i64),
    Short,
}

fn float_text<'a>(float: f64, options: Option<Term<'a>>) -> BifResult<'a, Text> {
    let (mut notation, mut compact) = (Notation::Scientific(20), false);
    let accept = |name: &str, values: &[Term<'_>]| {
        match (name, values) {
            ("compact", []) => compact = true,
            ("short", []) => notation = Notation::Short,
            ("decimals", [count]) => notation = Notation::Decimals(count.as_small()?),
            ("scientific", [count]) => notation = Notation::Scientific(count.as_small()?),
            _ => return None,
        }
        Some(())
    };
    each_option(options.unwrap_or(Term::NIL), accept).or_badarg()?;
    let mut text = match notation {
        Notation::Short => text::format_short(float),
        Notation::Scientific(..0) => text::format_scientific(float, 6),
        Notation::Scientific(count @ 0..=255) => text::format_scientific(float, count as usize),
        Notation::Decimals(count @ 0..=255) => text::format_decimals(float, count as usize),
        _ => return Err(Raise::BADARG),
    };
    require(text.len() <= MAX_FLOAT_TEXT)?;
    if compact && matches!(notation, Notation::Decimals(1..)) {
        while text.ends_with(b"0") && !text.ends_with(b".0") {
            text.pop();
        }
    }
    Ok(text)
}

#[bif("erlang:float_to_list/1,2", pure)]
fn float_to_list<'a>(cx: &'a Context, float: f64, options: Option<Term<'a>>) -> BifResult<'a> {
    Ok(byte_list(cx, &float_text(float, options)?, Term::NIL))
}

#[bif("erlang:float_to_binary/1,2", pure)]
fn float_to_binary<'a>(cx: &'a Context, float: f64, options: Option<Term<'a>>) -> BifResult<'a> {
    Ok(cx.binary(&float_text(float, options)?))
}
