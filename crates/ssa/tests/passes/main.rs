//! Each pass, text in and text out, with the verifier on both sides.

mod cleanup;
mod floats;
mod motion;
mod objects;
mod simplify;

use purlin_ssa::passes::PIPELINE;
use purlin_ssa::{Function, parse, verify};

#[track_caller]
fn read(text: &str) -> Function {
    let function = parse(&text.replace(';', "\n")).unwrap();
    verify(&function).unwrap();
    function
}

/// `passes` are names with spaces between them. A semicolon in the texts ends a line.
#[track_caller]
fn check(passes: &str, before: &str, after: &str) {
    let mut function = read(before);
    for name in passes.split(' ') {
        PIPELINE.iter().find(|pass| pass.0 == name).unwrap().1(&mut function);
        verify(&function).unwrap();
    }
    let lines = |text: &str| {
        let lines = text.split([';', '\n']).map(str::trim).filter(|line| !line.is_empty());
        lines.collect::<Vec<_>>().join("; ")
    };
    assert_eq!(lines(&function.to_string()), lines(after));
}

#[track_caller]
fn unchanged(passes: &str, text: &str) {
    check(passes, text, text);
}
