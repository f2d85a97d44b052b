use crate::{check, unchanged};

fn doubling(first: &str) -> String {
    format!(
        "b0(v0):; jump {first} -> b1
         b1(v1):; branch.has_time -> b2, b3
         b2():; checkpoint.0 v1; f2 = unbox v1; f3 = float_op.add f2, f2; v4 = box f3; jump v4 -> b1
         b3():; checkpoint.1 v1; return v1"
    )
}

#[test]
fn a_float_stays_unboxed_around_a_loop() {
    check(
        "unbox dead_code",
        &doubling("v9").replacen("jump", "checkpoint.2; v9 = box 1.0f; jump", 1),
        "b0(v0):; jump 1.0f -> b1
         b1(f1):; branch.has_time -> b2, b3
         b2():; f2 = float_op.add f1, f1; jump f2 -> b1
         b3():; checkpoint.1 box(f1); v3 = box f1; return v3",
    );
}

#[test]
fn a_parameter_that_may_be_any_term_stays_boxed() {
    check("unbox dead_code", &doubling("v0"), &doubling("v0").replace("checkpoint.1 v1; ", ""));
}

fn chain(first_check: &str, second: &str) -> String {
    format!(
        "b0(v0):; checkpoint.0 v0; f1 = unbox v0; f2 = float_op.mul f1, f1; {first_check}; f3 = float_op.{second}; guard.error.true.finite f3; return v0"
    )
}

const CHECK: &str = "guard.error.true.finite f2";

#[test]
fn one_check_covers_a_chain() {
    for second in ["add f1, f2", "mul f2, f1", "div f2, f1"] {
        check("finite_checks", &chain(CHECK, second), &chain("", second));
    }
}

#[test]
fn a_divisor_keeps_its_check() {
    unchanged("finite_checks", &chain(CHECK, "div f1, f2"));
}

#[test]
fn a_check_does_not_cover_what_is_before_its_checkpoint() {
    unchanged("finite_checks", &chain(&format!("{CHECK}; checkpoint.1 f2"), "add f1, f2"));
}
