//! Running a pattern. Global and Unicode matching happen here too, not in `re`'s Erlang helpers.

use std::cell::RefCell;
use std::rc::Rc;

use pcre2_sys::{PCRE2_ANCHORED, PCRE2_NOTEMPTY_ATSTART};
use purlin_term::{Bits, Term, atom, iodata};
use purlin_vm::{BifResult, Context, Raise, bif};
use smallvec::{SmallVec, smallvec};

use super::options::{Form, Options};
use super::pcre::{Failure, Matcher, Regex, Syntax, SyntaxError};
use super::{Compiled, build, bytes_of, syntax_error};
use crate::support::{OrBadarg, bad_option, byte_list, charge_cells, require};

/// How many patterns given as text each thread keeps compiled, and the longest that it does.
const CACHED_PATTERNS: usize = 256;
const CACHED_PATTERN_BYTES: usize = 1 << 10;
const UNSET: usize = usize::MAX;

type Groups = SmallVec<[[usize; 2]; 8]>;

fn build_cached(cx: &Context, source: &[u8], options: &Options<'_>) -> Result<Rc<Regex>, SyntaxError> {
    type Cache = foldhash::HashMap<(SmallVec<[u8; 64]>, Syntax, bool), Rc<Regex>>;
    thread_local!(static CACHE: RefCell<Cache> = RefCell::default());
    if source.len() > CACHED_PATTERN_BYTES {
        return build(cx, source, options).map(Rc::new);
    }
    CACHE.with_borrow_mut(|cache| {
        let key = (SmallVec::from_slice(source), options.syntax, options.anchored);
        if let Some(regex) = cache.get(&key) {
            return Ok(regex.clone());
        }
        if cache.len() == CACHED_PATTERNS {
            cache.clear();
        }
        let regex = Rc::new(build(cx, source, options)?);
        cache.insert(key, regex.clone());
        Ok(regex)
    })
}

/// Which groups a match returns.
enum Selection {
    Nothing,
    /// Those from this one to the last that is set.
    From(usize),
    /// For each entry, the first of its groups that is set.
    Listed(SmallVec<[SmallVec<[usize; 1]>; 4]>),
}

fn select(regex: &Regex, capture: Option<Term<'_>>) -> Option<Selection> {
    let Some(capture) = capture else { return Some(Selection::From(0)) };
    let named =
        |name: &[u8]| regex.names.iter().filter(|entry| *entry.0 == *name).map(|entry| entry.1).collect();
    let entry = |group: Term<'_>| match (group.decode::<i32>(), group.as_atom()) {
        (Some(number), _) => Some(usize::try_from(number).into_iter().collect()),
        (_, Some(name)) => Some(named(name.text().as_bytes())),
        _ => Some(named(&iodata::to_bytes(group)?)),
    };
    let listed: SmallVec<_> = match capture.as_atom().map(|name| name.text()) {
        Some("all") => return Some(Selection::From(0)),
        Some("all_but_first") => return Some(Selection::From(1)),
        Some("none") => smallvec![],
        Some("first") => smallvec![smallvec![0]],
        Some("all_names") => regex.names.chunk_by(|a, b| a.0 == b.0).map(|same| named(&same[0].0)).collect(),
        _ => capture.as_list()?.map(entry).collect::<Option<_>>()?,
    };
    Some(if listed.is_empty() { Selection::Nothing } else { Selection::Listed(listed) })
}

struct Search<'a, 's> {
    cx: &'a Context,
    subject: &'s [u8],
    /// The subject, if it came as a binary whose parts can be shared.
    binary: Option<Bits<'a>>,
    unicode: bool,
    crlf: bool,
    selection: Selection,
    options: &'s Options<'a>,
    flags: u32,
}

impl<'a> Search<'a, '_> {
    fn group(&self, [start, end]: [usize; 2]) -> Term<'a> {
        let range = if start == UNSET { 0..0 } else { start..end.max(start) };
        let bytes = &self.subject[range.clone()];
        match (self.options.form, self.binary) {
            (Form::Index, _) => self.cx.make((start as isize, range.len())),
            (Form::Binary, Some(binary)) => self.cx.sub_bits(binary, range.start * 8, range.len() * 8),
            (Form::Binary, None) => self.cx.binary(bytes),
            (Form::List, _) if self.unicode => match str::from_utf8(bytes) {
                Ok(text) => self.cx.string(text),
                Err(_) => self.broken_text(bytes),
            },
            (Form::List, _) => byte_list(self.cx, bytes, Term::NIL),
        }
    }

    /// `\C` can cut a character, which gives what `unicode:characters_to_list/1` does.
    #[cold]
    fn broken_text(&self, bytes: &[u8]) -> Term<'a> {
        crate::unicode::characters_to_list(self.cx, self.cx.binary(bytes), atom!("utf8").term())
            .unwrap_or(Term::NIL)
    }

    fn captured(&self, groups: &[[usize; 2]]) -> Term<'a> {
        let first_set = |numbers: &[usize]| {
            numbers.iter().filter_map(|&number| groups.get(number)).find(|group| group[0] != UNSET).copied()
        };
        match &self.selection {
            Selection::Nothing => Term::NIL,
            Selection::From(first) => self.cx.list(groups[*first..].iter().map(|&group| self.group(group))),
            Selection::Listed(entries) => self
                .cx
                .list(entries.iter().map(|numbers| self.group(first_set(numbers).unwrap_or([UNSET; 2])))),
        }
    }

    /// The position one character after `at`.
    fn step(&self, at: usize, utf: bool) -> usize {
        match self.subject[at..] {
            [b'\r', b'\n', ..] if self.crlf => at + 2,
            [first @ 0xc0..=0xff, ..] if utf => at + first.leading_ones() as usize,
            _ => at + 1,
        }
    }

    /// Every match. After an empty one it tries for a longer one at the same place, and then moves on.
    fn all(&self, matcher: &mut Matcher<'_>, utf: bool) -> Result<Term<'a>, Failure> {
        let (mut matches, mut offset, mut previous) = (Vec::new(), self.options.offset, Groups::new());
        while offset <= self.subject.len() {
            let groups = match matcher.find(offset, self.flags) {
                Ok(groups) => Groups::from_slice(groups),
                Err(Failure::BadSubject) => return Err(Failure::BadSubject),
                Err(failure) if failure != Failure::NoMatch && self.options.report_errors => {
                    return Err(failure);
                }
                Err(_) => break,
            };
            self.cx.charge(2);
            if groups != previous {
                matches.push(self.captured(&groups));
            }
            let [start, end] = groups[0];
            previous = groups;
            if end > start {
                offset = end.max(offset + 1);
                continue;
            }
            let longer = matcher.find(offset, self.flags | PCRE2_NOTEMPTY_ATSTART | PCRE2_ANCHORED);
            let mut length = 0;
            if let Some(groups) = longer.ok().filter(|&groups| *groups != *previous) {
                matches.push(self.captured(groups));
                length = groups[0][1].saturating_sub(groups[0][0]);
                previous.clear();
            }
            offset = match length {
                0 if start <= offset || start == self.subject.len() => self.step(start.max(offset), utf),
                _ => (start + length).max(offset + 1),
            };
        }
        if matches.is_empty() { Err(Failure::NoMatch) } else { Ok(self.cx.list(matches)) }
    }
}

#[bif("re:run/2,3")]
fn run<'a>(cx: &'a Context, subject: Term<'a>, pattern: Term<'a>, list: Option<Term<'a>>) -> BifResult<'a> {
    let options = Options::parse(list).filter(|options| !options.export).ok_or_else(bad_option)?;
    let built;
    let (regex, unicode, flags) = if let Some(Compiled { regex, unicode }) = pattern.decode() {
        // Newline options only have to agree with the pattern.
        let Syntax { flags, newline, bsr } = options.syntax;
        require(flags == 0 && (newline == 0 || newline == regex.newline) && (bsr == 0 || bsr == regex.bsr))?;
        (regex, unicode, options.run_flags | options.anchor_flag())
    } else {
        built = match build_cached(cx, &bytes_of(cx, pattern, options.unicode())?, &options) {
            Ok(regex) => regex,
            Err(error) if options.report_errors => {
                return Ok(cx.make((atom::ERROR, (atom!("compile"), syntax_error(cx, error)))));
            }
            Err(_) => return Err(Raise::BADARG),
        };
        (&*built, options.unicode(), options.run_flags)
    };
    let (binary, subject) = (subject.as_bits(), &bytes_of(cx, subject, unicode)?);
    let selection = select(regex, options.capture).or_badarg()?;
    let nothing = matches!(selection, Selection::Nothing);
    let search =
        Search { cx, subject, binary, unicode, crlf: regex.crlf, selection, options: &options, flags };
    let outcome = regex.with_matcher(subject, options.limits, |matcher| match options.global {
        true if options.offset > subject.len() => Err(Failure::NoMatch),
        true if !nothing => search.all(matcher, regex.utf),
        _ => matcher.find(options.offset, flags).map(|groups| search.captured(groups)),
    });
    charge_cells(cx, 64 + subject.len().saturating_sub(options.offset));
    Ok(match outcome {
        Ok(_) if nothing => atom!("match").term(),
        Ok(captured) => cx.make((atom!("match"), captured)),
        Err(Failure::BadSubject) => return Err(Raise::BADARG),
        Err(Failure::StepLimit) if options.report_errors => cx.make((atom::ERROR, atom!("match_limit"))),
        Err(Failure::DepthLimit) if options.report_errors => {
            cx.make((atom::ERROR, atom!("match_limit_recursion")))
        }
        Err(_) => atom!("nomatch").term(),
    })
}

#[bif("re:internal_run/4")]
fn internal_run<'a>(
    cx: &'a Context,
    subject: Term<'a>,
    pattern: Term<'a>,
    options: Term<'a>,
    _first: bool,
) -> BifResult<'a> {
    run(cx, subject, pattern, Some(options))
}
