//! The `re` module: compiled patterns.

mod options;
mod pcre;
mod run;

use std::borrow::Cow;

use options::Options;
use pcre::{Regex, Syntax, SyntaxError};
use purlin_term::{Atom, Binary, FromTerm, Heap, Resource, Term, atom, iodata};
use purlin_vm::{BifResult, Context, bif};

use crate::support::{Handle, OrBadarg, bad_option, require};
use crate::unicode::{self, Encoding};

/// Starts the header of an exported pattern. A checksum, a version and a Unicode flag follow.
const EXPORT_TITLE: &[u8] = b"re-PCRE2";

/// The term `{re_pattern, Groups, Unicode, CrLf, Reference}`.
struct Compiled<'a> {
    regex: &'a Regex,
    unicode: bool,
}

impl<'a> FromTerm<'a> for Compiled<'a> {
    fn from_term(term: Term<'a>) -> Option<Self> {
        let (tag, _, unicode, _, Handle(regex)) = term.decode::<(Atom, usize, u8, u8, _)>()?;
        (tag == atom!("re_pattern")).then_some(Compiled { regex, unicode: unicode == 1 })
    }
}

/// The bytes of a pattern or subject. Lists hold characters if it is `unicode`, and otherwise bytes.
fn bytes_of<'a>(heap: &'a Heap, data: Term<'a>, unicode: bool) -> BifResult<'a, Cow<'a, [u8]>> {
    if !unicode || data.is_bitstring() {
        return iodata::to_bytes(data).or_badarg();
    }
    let (text, stop) = unicode::convert(heap, data, Encoding::Utf8)?;
    require(stop.is_none()).map(|()| text.into_owned().into_bytes().into())
}

fn syntax_error<'a>(heap: &'a Heap, error: SyntaxError) -> Term<'a> {
    heap.make((error.message, error.offset))
}

fn build(cx: &Context, source: &[u8], options: &Options<'_>) -> Result<Regex, SyntaxError> {
    cx.charge(20 + source.len());
    Regex::new(source, Syntax { flags: options.syntax.flags | options.anchor_flag(), ..options.syntax })
}

fn pattern_term<'a>(heap: &'a Heap, regex: Regex, unicode: bool) -> Term<'a> {
    let (groups, crlf, bytes) = (regex.groups, u8::from(regex.crlf), regex.bytes);
    heap.make((
        atom!("re_pattern"),
        groups,
        u8::from(unicode),
        crlf,
        heap.resource(Resource::new(regex, bytes)),
    ))
}

#[bif("re:version/0", pure)]
fn version(cx: &Context) -> Term<'_> {
    cx.binary(&pcre::version())
}

#[bif("re:compile/1,2", writes)]
fn compile<'a>(cx: &'a Context, source: Term<'a>, list: Option<Term<'a>>) -> BifResult<'a> {
    let options = Options::parse(list).filter(|options| !options.for_running).ok_or_else(bad_option)?;
    let source = bytes_of(cx, source, options.unicode())?;
    Ok(match build(cx, &source, &options) {
        Err(error) => cx.make((atom::ERROR, syntax_error(cx, error))),
        Ok(regex) if !options.export => cx.make((atom::OK, pattern_term(cx, regex, options.unicode()))),
        Ok(_) => {
            // With no compiled code and a version of 0, any runtime imports it from its source.
            let header = cx.binary(&[EXPORT_TITLE, &[0, 0, 0, 0, 0, options.unicode().into()]].concat());
            let list = list.unwrap_or(Term::NIL);
            cx.make((
                atom::OK,
                (atom!("re_exported_pattern"), header, cx.binary(&source), list, cx.binary(&[])),
            ))
        }
    })
}

/// Always compiles the source again, because PCRE2 trusts serialized code.
#[bif("re:import/1", writes)]
fn import<'a>(
    cx: &'a Context,
    exported: (Atom, Binary<'a>, Binary<'a>, Term<'a>, Binary<'a>),
) -> BifResult<'a> {
    let (tag, header, source, options, code) = exported;
    let checksum = zlib_rs::crc32::crc32(0, &code).to_be_bytes();
    require(tag == atom!("re_exported_pattern") && header.starts_with(&[EXPORT_TITLE, &checksum].concat()))?;
    let options = Options::parse(Some(options)).filter(|options| !options.for_running).or_badarg()?;
    Ok(pattern_term(cx, build(cx, &source, &options).ok().or_badarg()?, options.unicode()))
}

#[bif("re:inspect/2", pure)]
fn inspect<'a>(cx: &'a Context, pattern: Compiled<'a>, item: Atom) -> BifResult<'a> {
    require(item == atom!("namelist"))?;
    let names = pattern.regex.names.chunk_by(|a, b| a.0 == b.0);
    Ok(cx.make((item, cx.list(names.map(|groups| cx.binary(&groups[0].0))))))
}
