//! `term_to_binary` and its relatives.

use purlin_term::external::{self, DecodeOptions, EncodeOptions};
use purlin_term::{Binary, Term};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::support::{OrBadarg, bad_option, charge_cells, each_option};

const DEFAULT_COMPRESSION: u32 = 6;
/// A smaller binary is on a heap.
const LEAST_SHARED_BYTES: usize = 65;

fn encode_options(list: Option<Term<'_>>) -> BifResult<'_, EncodeOptions> {
    let mut options = EncodeOptions::default();
    let accept = |name: &str, values: &[Term<'_>]| {
        match (name, values) {
            ("compressed", []) => options.compression = DEFAULT_COMPRESSION,
            ("compressed", [level]) => options.compression = level.decode().filter(|&level| level <= 9)?,
            ("minor_version", [minor]) => {
                options.minor_version = minor.decode().filter(|&minor| minor <= 2)?
            }
            ("deterministic", []) => options.deterministic = true,
            ("local", []) => options.local = true,
            _ => return None,
        }
        Some(())
    };
    each_option(list.unwrap_or(Term::NIL), accept).or_badarg()?;
    (!(options.local && options.deterministic)).then_some(options).or_badarg()
}

fn encode<'a>(cx: &'a Context, term: Term<'a>, options: EncodeOptions) -> BifResult<'a, Vec<u8>> {
    let bytes = external::encode(term, options).map_err(|_| Raise::SYSTEM_LIMIT)?;
    charge_cells(cx, bytes.len());
    Ok(bytes)
}

#[bif("erlang:term_to_binary/1,2", reads)]
fn term_to_binary<'a>(cx: &'a Context, term: Term<'a>, options: Option<Term<'a>>) -> BifResult<'a> {
    Ok(cx.binary(&encode(cx, term, encode_options(options)?)?))
}

#[bif("erlang:term_to_iovec/1,2", reads)]
fn term_to_iovec<'a>(cx: &'a Context, term: Term<'a>, options: Option<Term<'a>>) -> BifResult<'a> {
    let options = encode_options(options)?;
    if options.compression != 0 || options.local {
        return Ok(cx.list([cx.binary(&encode(cx, term, options)?)]));
    }
    let mut bytes = vec![external::VERSION];
    let gaps = external::encode_with_gaps(term, options, LEAST_SHARED_BYTES, &mut bytes)
        .map_err(|_| Raise::SYSTEM_LIMIT)?;
    charge_cells(cx, bytes.len());
    let (mut parts, mut start) = (Vec::new(), 0);
    for gap in gaps {
        parts.extend([cx.binary(&bytes[start..gap.offset]), gap.binary]);
        start = gap.offset;
    }
    parts.extend((start < bytes.len()).then(|| cx.binary(&bytes[start..])));
    Ok(cx.list(parts))
}

#[bif("erlang:external_size/1,2", reads)]
fn external_size<'a>(cx: &'a Context, term: Term<'a>, options: Option<Term<'a>>) -> BifResult<'a, usize> {
    let size = external::encoded_size(term, encode_options(options)?).map_err(|_| Raise::SYSTEM_LIMIT)?;
    charge_cells(cx, size);
    Ok(size)
}

#[bif("erlang:binary_to_term/1,2", reads)]
fn binary_to_term<'a>(cx: &'a Context, bytes: Term<'a>, list: Option<Term<'a>>) -> BifResult<'a> {
    let (mut options, mut report_used) = (DecodeOptions::default(), false);
    let accept = |name: &str, values: &[Term<'_>]| {
        match (name, values) {
            ("safe", []) => options.safe = true,
            ("used", []) => report_used = true,
            _ => return None,
        }
        Some(())
    };
    each_option(list.unwrap_or(Term::NIL), accept).ok_or_else(bad_option)?;
    let bytes: Binary<'a> = bytes.as_binary().or_badarg()?;
    let (term, used) = external::decode(cx, &bytes, options).ok().or_badarg()?;
    charge_cells(cx, used);
    Ok(if report_used { cx.make((term, used)) } else { term })
}
