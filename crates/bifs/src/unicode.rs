//! The conversions of the `unicode` module from Latin-1 and UTF-8. Its Erlang code does the others.

use std::borrow::Cow;

use purlin_term::{Atom, Binary, FromTerm, Heap, Term, atom};
use purlin_vm::{BifResult, Context, bif};
use smallvec::SmallVec;

use crate::support::{OrBadarg, charge_bytes, charge_cells, require};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Latin1,
    Utf8,
}

impl FromTerm<'_> for Encoding {
    fn from_term(term: Term<'_>) -> Option<Self> {
        if term == atom!("unicode") || term == atom!("utf8") {
            Some(Encoding::Utf8)
        } else {
            (term == atom!("latin1")).then_some(Encoding::Latin1)
        }
    }
}

/// Why a conversion stopped early, and the input that is left.
type Stop<'a> = (Atom, Term<'a>);

struct Converter<'a> {
    heap: &'a Heap,
    encoding: Encoding,
    text: String,
    /// The start of a character that goes on in the next binary.
    partial: SmallVec<[u8; 4]>,
    /// What is left of each enclosing list.
    tails: SmallVec<[Term<'a>; 16]>,
}

/// Whether `bytes` look like a character that is cut short.
fn is_partial(bytes: &[u8]) -> bool {
    let [first, rest @ ..] = bytes else { return false };
    let needed = first.leading_ones() as usize;
    (2..=4).contains(&needed) && bytes.len() < needed && rest.iter().all(|byte| byte.leading_ones() == 1)
}

impl<'a> Converter<'a> {
    fn run(&mut self, mut rest: Term<'a>) -> BifResult<'a, Option<Stop<'a>>> {
        let limit = if self.encoding == Encoding::Latin1 { '\u{ff}' } else { char::MAX };
        loop {
            while let Some((head, tail)) = rest.as_cons() {
                if head.is_integer() {
                    match head
                        .decode::<char>()
                        .filter(|&character| character <= limit && self.partial.is_empty())
                    {
                        Some(character) => self.text.push(character),
                        None => return self.fail(rest),
                    }
                } else if head.is_cons() {
                    self.tails.push(tail);
                    rest = head;
                    continue;
                } else if !head.is_nil()
                    && let Some(left) = self.binary(&head.as_binary().or_badarg()?)
                {
                    return self.fail(self.heap.cons(left, tail));
                }
                rest = tail;
            }
            if !rest.is_nil()
                && let Some(left) = self.binary(&rest.as_binary().or_badarg()?)
            {
                return self.fail(left);
            }
            let Some(tail) = self.tails.pop() else { break };
            rest = tail;
        }
        Ok((!self.partial.is_empty()).then(|| (atom!("incomplete"), self.heap.binary(&self.partial))))
    }

    /// Converts a binary, or returns what is left of it from an invalid byte.
    fn binary(&mut self, binary: &Binary<'a>) -> Option<Term<'a>> {
        if self.encoding == Encoding::Latin1 && !binary.is_ascii() {
            self.text.extend(binary.iter().copied().map(char::from));
            return None;
        }
        let mut bytes = &binary[..];
        if let Some(first) = self.partial.first() {
            let missing = (first.leading_ones() as usize - self.partial.len()).min(bytes.len());
            let mut joined = self.partial.clone();
            joined.extend_from_slice(bytes.split_off(..missing)?);
            match str::from_utf8(&joined) {
                Ok(character) => self.text.push_str(character),
                Err(_) if is_partial(&joined) => {
                    self.partial = joined;
                    return None;
                }
                Err(_) => return Some(binary.bits.term()),
            }
            self.partial.clear();
        }
        let valid =
            simdutf8::basic::from_utf8(bytes).ok().or_else(|| Some(bytes.utf8_chunks().next()?.valid()))?;
        self.text.push_str(valid);
        let left = &bytes[valid.len()..];
        if left.is_empty() || is_partial(left) {
            self.partial.extend_from_slice(left);
            return None;
        }
        Some(self.heap.sub_bits(binary.bits, (binary.len() - left.len()) * 8, left.len() * 8))
    }

    /// Stops at `here`, in the innermost list. What is left must still be well formed.
    fn fail(&self, here: Term<'a>) -> BifResult<'a, Option<Stop<'a>>> {
        let mut left = self.tails.iter().rfold(here, |inner, &tail| self.heap.cons(inner, tail));
        let mut pending = vec![left];
        while let Some(data) = pending.pop() {
            let mut cells = data.cells();
            pending.extend(cells.by_ref().filter(|element| !element.is_integer()));
            require(cells.rest().is_nil() || cells.rest().is_binary())?;
        }
        if !self.partial.is_empty() {
            left = self.heap.list([self.heap.binary(&self.partial), left]);
        }
        Ok(Some((atom::ERROR, left)))
    }
}

/// As much of the character data as is valid, in place if that is all of one binary.
pub fn convert<'a>(
    heap: &'a Heap,
    data: Term<'a>,
    encoding: Encoding,
) -> BifResult<'a, (Cow<'a, str>, Option<Stop<'a>>)> {
    if let Some(bytes) = data.as_bits().and_then(|bits| bits.data().as_bytes())
        && (encoding == Encoding::Utf8 || bytes.is_ascii())
        && let Ok(text) = simdutf8::basic::from_utf8(bytes)
    {
        return Ok((text.into(), None));
    }
    let text = String::with_capacity(128);
    let mut converter = Converter { heap, encoding, text, partial: SmallVec::new(), tails: SmallVec::new() };
    let stop = converter.run(data)?;
    Ok((converter.text.into(), stop))
}

fn outcome<'a>(heap: &'a Heap, converted: Term<'a>, stop: Option<Stop<'a>>) -> Term<'a> {
    stop.map_or(converted, |(why, left)| heap.make((why, converted, left)))
}

#[bif("unicode:characters_to_binary/2")]
fn characters_to_binary<'a>(cx: &'a Context, data: Term<'a>, encoding: Term<'a>) -> BifResult<'a> {
    let other = || cx.tail_call(atom!("unicode"), atom!("characters_to_binary_int"), &[data, encoding]);
    // As on stock, what is left of a list of one binary is that binary's end.
    let data = data
        .as_cons()
        .filter(|(head, tail)| head.is_binary() && tail.is_nil())
        .map_or(data, |(head, _)| head);
    let (text, stop) = convert(cx, data, encoding.decode().ok_or_else(other)?)?;
    charge_bytes(cx, text.len());
    Ok(if let Cow::Owned(text) = text { outcome(cx, cx.binary(text.as_bytes()), stop) } else { data })
}

#[bif("unicode:characters_to_list/2")]
pub fn characters_to_list<'a>(cx: &'a Context, data: Term<'a>, encoding: Term<'a>) -> BifResult<'a> {
    let other = || cx.tail_call(atom!("unicode"), atom!("characters_to_list_int"), &[data, encoding]);
    let (text, stop) = convert(cx, data, encoding.decode().ok_or_else(other)?)?;
    charge_cells(cx, text.len());
    Ok(outcome(cx, cx.string(&text), stop))
}

#[bif("unicode:bin_is_7bit/1", pure)]
fn bin_is_7bit(term: Term<'_>) -> bool {
    term.as_binary().is_some_and(|bytes| bytes.is_ascii())
}
