//! The names and values of zstd's parameters.

use purlin_term::{Atom, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};
use zstd_sys::ZSTD_cParameter::*;
use zstd_sys::ZSTD_dParameter::ZSTD_d_windowLogMax;

use super::codec::{Codec, Parameter};
use super::{Z, check, done, lock};
use crate::support::tagged_error;

/// The atoms that stand for a parameter's values, from 0. A parameter with none takes numbers.
type Choices = &'static [&'static str];

const FLAG: Choices = &["false", "true"];
const STRATEGIES: Choices =
    &["default", "fast", "dfast", "greedy", "lazy", "lazy2", "btlazy2", "btopt", "btultra", "btultra2"];

fn invalid<'a>(cx: &'a Context, what: Atom, term: Term<'a>) -> Raise<'a> {
    tagged_error(cx, atom::BADARG, cx.make((what, term)))
}

fn find<'a>(cx: &'a Context, codec: &Codec, key: Term<'a>) -> BifResult<'a, (Parameter, Choices)> {
    let (parameter, choices): (_, Choices) = match key.as_atom().map_or("", Atom::text) {
        "windowLogMax" if !codec.compresses() => {
            return Ok((Parameter::Decompressing(ZSTD_d_windowLogMax), &[]));
        }
        _ if !codec.compresses() => return Err(invalid(cx, atom!("invalid_key"), key)),
        "compressionLevel" => (ZSTD_c_compressionLevel, &[]),
        "windowLog" => (ZSTD_c_windowLog, &[]),
        "hashLog" => (ZSTD_c_hashLog, &[]),
        "chainLog" => (ZSTD_c_chainLog, &[]),
        "searchLog" => (ZSTD_c_searchLog, &[]),
        "minMatch" => (ZSTD_c_minMatch, &[]),
        "targetLength" => (ZSTD_c_targetLength, &[]),
        "strategy" => (ZSTD_c_strategy, STRATEGIES),
        "targetCBlockSize" => (ZSTD_c_targetCBlockSize, &[]),
        "enableLongDistanceMatching" => (ZSTD_c_enableLongDistanceMatching, FLAG),
        "ldmHashLog" => (ZSTD_c_ldmHashLog, &[]),
        "ldmMinMatch" => (ZSTD_c_ldmMinMatch, &[]),
        "ldmBucketSizeLog" => (ZSTD_c_ldmBucketSizeLog, &[]),
        "ldmHashRateLog" => (ZSTD_c_ldmHashRateLog, &[]),
        "contentSizeFlag" => (ZSTD_c_contentSizeFlag, FLAG),
        "checksumFlag" => (ZSTD_c_checksumFlag, FLAG),
        "dictIDFlag" => (ZSTD_c_dictIDFlag, FLAG),
        _ => return Err(invalid(cx, atom!("invalid_key"), key)),
    };
    Ok((Parameter::Compressing(parameter), choices))
}

#[bif("zstd:set_compress_parameter_nif/3", "zstd:set_decompress_parameter_nif/3", writes)]
fn set<'a>(cx: &'a Context, z: Z<'a>, key: Term<'a>, value: Term<'a>) -> BifResult<'a, Atom> {
    let mut codec = lock(cx, &z)?;
    let (parameter, choices) = find(cx, &codec, key)?;
    let number = match value.as_atom() {
        Some(name) => choices.iter().position(|&choice| choice == name.text()).map(|place| place as i32),
        None => value.decode().filter(|_| choices.is_empty()),
    };
    done(cx, codec.set(parameter, number.ok_or_else(|| invalid(cx, atom!("invalid_value"), value))?))
}

#[bif("zstd:get_compress_parameter_nif/2", "zstd:get_decompress_parameter_nif/2", reads)]
fn get<'a>(cx: &'a Context, z: Z<'a>, key: Term<'a>) -> BifResult<'a> {
    let mut codec = lock(cx, &z)?;
    let (parameter, choices) = find(cx, &codec, key)?;
    let value = check(cx, codec.get(parameter))?;
    Ok(choices.get(value as usize).map_or(Term::int(value), |name| Atom::named(name).term()))
}
