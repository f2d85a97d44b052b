//! Searching binaries for patterns. Of the matches that start first, the longest wins.

use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};
use memchr::memmem::{self, Finder};
use purlin_term::{Atom, Binary, Resource, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};
use smallvec::{SmallVec, smallvec};

use super::Bytes;
use crate::support::{Handle, OrBadarg, charge_bytes, each_option};

/// Building an automaton costs about as much as trying this many bytes of patterns one by one.
const AUTOMATON_COST: usize = 1 << 16;

type Needles<'a> = SmallVec<[Binary<'a>; 4]>;

enum Compiled {
    One(Box<Finder<'static>>),
    Many(AhoCorasick),
}

#[expect(clippy::large_enum_variant, reason = "it lives on the stack for one call")]
enum Pattern<'a> {
    Shared(&'a Compiled),
    Own(Compiled),
    One(Binary<'a>),
    /// With a bit for each byte that one of them starts with.
    Few(Needles<'a>, [u64; 4]),
}

fn needles(pattern: Term<'_>) -> Option<Needles<'_>> {
    let needles: Needles<'_> = match pattern.as_binary() {
        Some(needle) => smallvec![needle],
        None => pattern.as_list()?.map(Term::as_binary).collect::<Option<_>>()?,
    };
    (!needles.is_empty() && needles.iter().all(|needle| !needle.is_empty())).then_some(needles)
}

impl Compiled {
    fn new<'a>(needles: &[Binary<'_>]) -> BifResult<'a, Compiled> {
        if let [needle] = needles {
            return Ok(Compiled::One(Box::new(Finder::new(&needle[..]).into_owned())));
        }
        let needles = needles.iter().map(|needle| &needle[..]);
        let automaton = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(needles);
        automaton.map(Compiled::Many).map_err(|_| Raise::SYSTEM_LIMIT)
    }

    fn tag(&self) -> Atom {
        if matches!(self, Compiled::One(_)) { atom!("bm") } else { atom!("ac") }
    }

    #[inline]
    fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        match self {
            Compiled::One(finder) => finder.find(text).map(|at| at..at + finder.needle().len()),
            Compiled::Many(automaton) => automaton.find(text).map(|found| found.range()),
        }
    }
}

impl<'a> Pattern<'a> {
    /// With `all`, the search is known to cover the whole `length` of the subject.
    #[inline]
    fn new(pattern: Term<'a>, length: usize, all: bool) -> BifResult<'a, Pattern<'a>> {
        if let Some(needle) = pattern.as_binary().filter(|needle| !all && !needle.is_empty()) {
            return Ok(Pattern::One(needle));
        }
        if let Some((tag, Handle(compiled))) = pattern.decode::<(Term<'a>, _)>() {
            return (tag == Compiled::tag(compiled)).then_some(Pattern::Shared(compiled)).or_badarg();
        }
        let needles = needles(pattern).or_badarg()?;
        let total: usize = needles.iter().map(|needle| needle.len()).sum();
        // A search for the first match often ends early, so short patterns never pay for an automaton.
        if needles.len() == 1 || (total.saturating_mul(length) > AUTOMATON_COST && (all || total > 64)) {
            return Compiled::new(&needles).map(Pattern::Own);
        }
        let mut starts = [0; 4];
        needles.iter().for_each(|needle| starts[usize::from(needle[0] / 64)] |= 1 << (needle[0] % 64));
        Ok(Pattern::Few(needles, starts))
    }

    #[inline]
    fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        match self {
            Pattern::Shared(compiled) => compiled.find(text),
            Pattern::Own(compiled) => compiled.find(text),
            Pattern::One(needle) => memmem::find(text, needle).map(|at| at..at + needle.len()),
            Pattern::Few(needles, starts) => {
                let may_start = |&at: &usize| starts[usize::from(text[at] / 64)] >> (text[at] % 64) & 1 == 1;
                (0..text.len()).filter(may_start).find_map(|at| {
                    let lengths = needles
                        .iter()
                        .filter(|needle| text[at..].starts_with(needle))
                        .map(|needle| needle.len());
                    Some(at..at + lengths.max()?)
                })
            }
        }
    }
}

#[bif("binary:compile_pattern/1", writes)]
fn compile_pattern<'a>(cx: &'a Context, pattern: Term<'a>) -> BifResult<'a> {
    let compiled = Compiled::new(&needles(pattern).or_badarg()?)?;
    let bytes = match &compiled {
        Compiled::One(finder) => size_of::<Finder<'_>>() + finder.needle().len(),
        Compiled::Many(automaton) => automaton.memory_usage(),
    };
    Ok(cx.make((compiled.tag(), cx.resource(Resource::new(compiled, bytes)))))
}

#[derive(Default)]
struct Options {
    scope: Range<usize>,
    global: bool,
    trim: bool,
    trim_all: bool,
}

#[inline]
fn options<'a>(subject: Bytes<'a>, list: Option<Term<'a>>, splitting: bool) -> BifResult<'a, Options> {
    let mut options = Options { scope: 0..subject.len(), ..Options::default() };
    let accept = |name: &str, values: &[Term<'_>]| {
        match (name, values) {
            ("scope", [scope]) => {
                options.scope = scope.decode().and_then(|(start, length)| subject.range(start, length))?
            }
            ("global", []) if splitting => options.global = true,
            ("trim", []) if splitting => options.trim = true,
            ("trim_all", []) if splitting => options.trim_all = true,
            _ => return None,
        }
        Some(())
    };
    each_option(list.unwrap_or(Term::NIL), accept).or_badarg()?;
    Ok(options)
}

/// Visits the matches within the scope: all that do not overlap, or only the first.
#[inline(always)]
fn search<'a>(
    cx: &'a Context,
    subject: Bytes<'a>,
    pattern: Term<'a>,
    scope: Range<usize>,
    all: bool,
    mut visit: impl FnMut(Range<usize>),
) -> BifResult<'a, ()> {
    let text = subject.read(scope.clone());
    let mut each = |find: &dyn Fn(&[u8]) -> Option<Range<usize>>| {
        let mut done = 0;
        while let Some(found) = find(&text[done..]) {
            visit(scope.start + done + found.start..scope.start + done + found.end);
            done += found.end;
            cx.charge(1);
            if !all {
                return charge_bytes(cx, done / 4);
            }
        }
        charge_bytes(cx, text.len() / 4);
    };
    if let Some(&[byte]) = pattern.as_bits().and_then(|needle| needle.as_bytes()) {
        each(&|text| find_byte(byte, text).map(|at| at..at + 1));
    } else {
        let pattern = Pattern::new(pattern, scope.len(), all)?;
        each(&|text| pattern.find(text));
    }
    Ok(())
}

#[inline(always)]
fn find_byte(byte: u8, text: &[u8]) -> Option<usize> {
    const SHORT: usize = 16;
    if text.len() < SHORT { text.iter().position(|&other| other == byte) } else { memchr::memchr(byte, text) }
}

#[bif("binary:match/2,3", pure)]
fn first_match<'a>(
    cx: &'a Context,
    subject: Bytes<'a>,
    pattern: Term<'a>,
    list: Option<Term<'a>>,
) -> BifResult<'a> {
    let mut found = None;
    search(cx, subject, pattern, options(subject, list, false)?.scope, false, |first| found = Some(first))?;
    Ok(found.map_or(atom!("nomatch").term(), |found| cx.make((found.start, found.len()))))
}

#[bif("binary:matches/2,3", pure)]
fn matches<'a>(
    cx: &'a Context,
    subject: Bytes<'a>,
    pattern: Term<'a>,
    list: Option<Term<'a>>,
) -> BifResult<'a> {
    let mut all = SmallVec::<[Term<'a>; 16]>::new();
    search(cx, subject, pattern, options(subject, list, false)?.scope, true, |found| {
        all.push(cx.make((found.start, found.len())))
    })?;
    Ok(cx.list(all.iter().copied()))
}

#[bif("binary:split/2,3", pure)]
fn split<'a>(
    cx: &'a Context,
    subject: Bytes<'a>,
    pattern: Term<'a>,
    list: Option<Term<'a>>,
) -> BifResult<'a> {
    let Options { scope, global, trim, trim_all } = options(subject, list, true)?;
    let (mut parts, mut start, mut kept) = (SmallVec::<[Term<'a>; 16]>::new(), 0, 0);
    let mut add = |separator: Range<usize>| {
        let part = std::mem::replace(&mut start, separator.end)..separator.start;
        if !(trim_all && part.is_empty()) {
            kept = if trim && part.is_empty() { kept } else { parts.len() + 1 };
            parts.push(if part.len() == subject.len() { subject.0.term() } else { subject.part(cx, part) });
        }
    };
    search(cx, subject, pattern, scope, global, &mut add)?;
    add(subject.len()..subject.len());
    Ok(cx.list(parts[..kept].iter().copied()))
}
