//! Generated modules compile to files that can be read, and those past a limit are refused.

mod support;

use purlin_beamfile::BeamFile;
use purlin_compiler::{Container, Error, generate};

const COUNT: usize = 10_000;

fn repeated(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

fn compile(source: &str) -> Result<BeamFile, Error> {
    let bytes = support::with_core(source, |arena, module, _| {
        Ok(generate(arena, &module)?.to_beam(Container::default()))
    })?;
    Ok(BeamFile::parse(&bytes).unwrap())
}

#[test]
fn large_functions_compile() {
    let sources = [
        repeated(COUNT, ";", |n| format!("f({{k{}, {n}}}) -> {n}", n % 100)),
        repeated(COUNT, ";", |n| format!("f(<<\"key{n};\", T/binary>>) -> f(T)")),
        format!("f(X) -> [{}]", repeated(COUNT, ",", |n| format!("{{{n}, X}}"))),
        format!("f(X) -> <<{}>>", repeated(COUNT, ",", |n| format!("X:{}", n % 30))),
        format!("f(X0) -> {}", repeated(COUNT, ",", |n| format!("{{ok, X{}}} = m:g(X{n})", n + 1))),
        format!("f(X) -> {}X{}", "{".repeat(COUNT), "}".repeat(COUNT)),
    ];
    for source in sources {
        let file = compile(&format!("{source}.")).unwrap();
        assert!(file.code.len() > COUNT && file.exports.len() == 3, "{}", &source[..40]);
    }
}

#[test]
fn a_large_literal_is_stored_once() {
    let literal = repeated(COUNT, ",", |n| format!("{{{n}, \"text\"}}"));
    assert_eq!(compile(&format!("f(a) -> [{literal}]; f(b) -> [{literal}].")).unwrap().literals.len(), 1);
}

#[test]
fn limits_are_errors() {
    let calls = repeated(1100, ",", |n| format!("m:g({n})"));
    assert!(matches!(compile(&format!("f() -> {{{calls}}}.")), Err(Error::TooManyRegisters(_))));
    let (bindings, uses) =
        (repeated(300, ",", |n| format!("X{n} = m:g()")), repeated(300, ",", |n| format!("X{n}")));
    assert!(matches!(
        compile(&format!("f() -> {bindings}, fun() -> [{uses}] end.")),
        Err(Error::TooManyArguments(_))
    ));
}
