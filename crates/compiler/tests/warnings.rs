//! The warnings after lint, as the terms that stock gives.

mod support;

use purlin_core::Readable;

#[track_caller]
fn check(source: &str, expected: &[&str]) {
    let found: Vec<_> = support::with_core(&format!("\n{source}"), |_, _, warnings| {
        let text = |(_, problem): &purlin_compiler::Warning| {
            let place = problem.location.unwrap();
            format!(
                "{}:{} {} {}",
                place.line - 1,
                place.column,
                problem.module,
                Readable(problem.description.get())
            )
        };
        warnings.iter().map(text).collect()
    });
    assert_eq!(found, expected, "{source}");
}

#[test]
fn clauses_that_cannot_match() {
    check("f(_) -> 1;\nf(a) -> 2.", &["2:1 sys_core_fold {nomatch,{shadow,2,{f,1}}}"]);
    check("f(a) -> 1;\nf(a) -> 2.", &["2:1 beam_core_to_ssa {nomatch,{shadow,2}}"]);
    check("f(a = b) -> 1.", &["1:1 v3_core {nomatch,pattern}"]);
    check("f(X) when X > 0 -> 1;\nf(_) -> 2.", &[]);
    check("f() -> case true of true -> 1; false -> 2 end.", &[]);
}

#[test]
fn expressions_that_will_fail() {
    check("f() -> X = a, X + 1.", &["1:17 sys_core_fold {failed,{eval_failure,{erlang,'+',2},badarith}}"]);
    check("f() -> <<a>>.", &["1:8 v3_core {failed,bad_binary}"]);
    check("f(X) -> X + 1.", &[]);
}

#[test]
fn results_that_are_ignored() {
    check("f(X) -> {X}, ok.", &["1:9 sys_core_fold {ignored,useless_building}"]);
    check("f(X) -> X == 1, ok.", &["1:11 sys_core_fold {ignored,{no_effect,{erlang,'==',2}}}"]);
    check("f(X) -> _ = {X}, _ = X + 1, m:g(X), ok.", &[]);
}
