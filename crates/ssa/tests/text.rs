//! The text form, and what the verifier refuses.

use purlin_ssa::{parse, verify};

const SAMPLE: &str = "\
b0(v0, v1):
  checkpoint.3 v0, v1, []
  guard.guess.true.arity.2.tuple|atom v0
  assume.float|small.0.255._ v1
  v2 = element.1 v0
  v3 = int.add.checked v2, -7
  f4 = int_to_float v3
  branch.float_less f4, -0.0f -> b1, b2
b1():
  v5 = call.1.4.export.9 'ok', v0
  jump v5, 2.5f -> b3
b2(): cold
  jump 'error', f4 -> b3
b3(v6, f7):
  switch.-1 v6 -> b4, b4, b5
b4():
  tail_call.fun v6, v1
b5():
  checkpoint.0 f7
  exit.yield
";

#[test]
fn printing_gives_back_what_was_parsed() {
    let function = parse(SAMPLE).unwrap();
    assert_eq!(verify(&function), Ok(()));
    assert_eq!(function.to_string(), SAMPLE);
}

#[test]
fn a_line_that_makes_no_sense_is_named() {
    for line in ["v1 = behead v0", "return v7", "v1 = element.first v0", "v1 = int.add v0, 1"] {
        assert_eq!(parse(&format!("b0(v0):\n{line}")).err().as_deref(), Some(line));
    }
}

#[test]
fn the_verifier_names_the_broken_rule() {
    let fork = "branch.same v0, 1 -> b1, b2; b1():";
    let cases = [
        ("v1 = head v0", "only terminator"),
        ("return v0; return v0", "only terminator"),
        ("jump -> b1; b1():", "is empty"),
        ("jump -> b1; b1(v1):; return v1", "do not fit"),
        ("return v0 -> b0", "do not fit"),
        (&format!("{fork}; jump -> b2; b2():; return v0"), "do not fit"),
        (&format!("{fork}; v1 = head v0; return v1; b2():; return v1"), "not dominated"),
        ("f1 = unbox v0; return f1", "wrong representation"),
        ("f1 = float_op.neg v0; return v0", "wrong representation"),
        ("jump v0 -> b1; b1(f1):; return v0", "wrong representation"),
        ("guard.guess.true.is.small.any v0; return v0", "no checkpoint"),
        ("v1 = tuple v0; return v1", "no checkpoint"),
        ("checkpoint.0; v1 = call.0.0.self; exit.error", "no checkpoint"),
        ("checkpoint.0; jump -> b1; b1():; exit.error", "no checkpoint"),
    ];
    for (body, rule) in cases {
        let verdict = verify(&parse(&format!("b0(v0):; {body}").replace(';', "\n")).unwrap());
        assert!(verdict.as_ref().is_err_and(|fault| fault.contains(rule)), "{body}: {verdict:?}");
    }
}
