use crate::{check, unchanged};

const SMALL: &str = "b0(v0):; checkpoint.0 v0; guard.guess.true.is.small.any v0";

#[test]
fn a_guard_proves_its_repeat() {
    check(
        "simplify",
        &format!("{SMALL}; guard.guess.true.is.small.any v0; return v0"),
        &format!("{SMALL}; return v0"),
    );
    unchanged(
        "simplify",
        &format!(
            "{SMALL}; v1 = call.1.0.self v0; checkpoint.0 v1; guard.guess.true.is.small.any v1; return v1"
        ),
    );
}

#[test]
fn a_guard_that_must_fail_ends_its_block() {
    check(
        "simplify",
        &format!("{SMALL}; guard.error.true.is.atom.any v0; return v0"),
        &format!("{SMALL}; exit.error"),
    );
}

#[test]
fn a_branch_teaches_its_arms_but_not_their_merge() {
    let fork = "b0(v0):; branch.is.cons.any v0 -> b1, b2; b1():";
    check(
        "simplify",
        &format!("{fork}; checkpoint.0; guard.guess.true.is.cons.any v0; return 1; b2():; return 2"),
        &format!("{fork}; checkpoint.0; return 1; b2():; return 2"),
    );
    unchanged(
        "simplify",
        &format!(
            "{fork}; jump -> b3; b2():; jump -> b3; b3():; checkpoint.0; guard.guess.true.is.cons.any v0; return 1"
        ),
    );
}

#[test]
fn a_range_removes_an_overflow_check() {
    let sum = |mask: i64, overflow| {
        format!("{SMALL}; v1 = int.and.exact v0, {mask}; v2 = int.add.{overflow} v1, 2; return v2")
    };
    check("simplify", &sum((1 << 60) - 3, "checked"), &sum((1 << 60) - 3, "exact"));
    unchanged("simplify", &sum((1 << 60) - 2, "checked"));
}

#[test]
fn a_counter_keeps_its_overflow_check_unless_the_loop_bounds_it() {
    let count = |test: &str, overflow: &str| {
        format!(
            "b0():; jump 0 -> b1; b1(v0):; branch.{test} -> b2, b3
             b2():; checkpoint.0 v0; v1 = int.add.{overflow} v0, 1; jump v1 -> b1
             b3():; return []"
        )
    };
    check("simplify", &count("less v0, 100", "checked"), &count("less v0, 100", "exact"));
    unchanged("simplify", &count("has_time", "checked"));
}

#[test]
fn only_a_dividend_that_is_not_negative_is_shifted_or_masked() {
    let natural = format!("{SMALL}; guard.guess.false.less v0, 0");
    for (division, cheaper) in
        [("div.exact v0, 8", "shr.exact v0, 3"), ("rem.exact v0, 8", "and.exact v0, 7")]
    {
        check(
            "simplify",
            &format!("{natural}; v1 = int.{division}; return v1"),
            &format!("{natural}; v1 = int.{cheaper}; return v1"),
        );
        unchanged("simplify", &format!("{SMALL}; v1 = int.{division}; return v1"));
    }
}

#[test]
fn a_mask_that_keeps_every_bit_goes() {
    let byte = format!("{SMALL}; v1 = int.and.exact v0, 255");
    check(
        "simplify",
        &format!("{byte}; v2 = int.and.exact v1, 511; return v2"),
        &format!("{byte}; return v1"),
    );
    unchanged("simplify", &format!("{byte}; v2 = int.and.exact v1, 127; return v2"));
    unchanged("simplify", &format!("{byte}; v2 = int.and.exact v1, 510; return v2"));
}

#[test]
fn constants_fold_unless_the_result_is_big() {
    let product =
        |overflow, right: i64| format!("b0():; checkpoint.0; v0 = int.mul.{overflow} -4, {right}; return v0");
    check("simplify", &product("checked", 5), "b0():; checkpoint.0; return -20");
    check("simplify", &product("wrapping", (1 << 59) + 1), "b0():; checkpoint.0; return -4");
    unchanged("simplify", &product("checked", (1 << 59) + 1));
}

#[test]
fn what_was_just_built_is_not_read_back() {
    let built = "b0(v0, v1):; checkpoint.0; v2 = cons v0, v1; v3 = update_tuple.3 v0, 1, v2";
    check(
        "simplify",
        &format!("{built}; v4 = element.1 v3; v5 = tail v4; return v5"),
        &format!("{built}; return v1"),
    );
    check(
        "simplify",
        &format!("{built}; v4 = element.2 v3; return v4"),
        &format!("{built}; v4 = element.2 v0; return v4"),
    );
}

#[test]
fn a_value_is_reused_but_not_across_a_call() {
    check(
        "simplify",
        "b0(v0):; v1 = head v0; v2 = head v0; tail_call.self v1, v2",
        "b0(v0):; v1 = head v0; tail_call.self v1, v1",
    );
    unchanged("simplify", "b0(v0):; v1 = head v0; v2 = call.1.0.self v1; v3 = head v0; return v3");
}

#[test]
fn only_pure_helpers_are_shared() {
    let twice = |effect| format!("b0(v0):; v1 = helper.{effect}.0 v0; v2 = helper.{effect}.0 v0; return v2");
    check("simplify", &twice("pure"), "b0(v0):; v1 = helper.pure.0 v0; return v1");
    unchanged("simplify", &twice("reads"));
}

#[test]
fn a_binding_is_checked_again_after_a_call() {
    let bound = "checkpoint.0; guard.guess.true.bound.0.1";
    check(
        "simplify",
        &format!("b0():; {bound}; {bound}; return 1"),
        &format!("b0():; {bound}; checkpoint.0; return 1"),
    );
    unchanged("simplify", &format!("b0():; {bound}; v0 = call.0.0.self; {bound}; return 1"));
}

#[test]
fn a_switch_on_a_constant_is_a_jump() {
    let arms = "-> b1, b2; b1():; return 'a'; b2():; return 'b'";
    check("simplify", &format!("b0():; switch.5 6 {arms}"), "b0():; jump -> b1; b1():; return 'b'");
    unchanged("simplify", &format!("b0(v0):; switch.5 v0 {arms}"));
}
