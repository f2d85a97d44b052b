use crate::{check, unchanged};

fn looping(before: &str, inside: &str) -> String {
    format!(
        "b0(v0):; {before}; jump v0 -> b1
         b1(v1):; branch.has_time -> b2, b3
         b2():; {inside}; v3 = int.add.wrapping v1, v2; jump v3 -> b1
         b3():; return v1"
    )
}

#[test]
fn invariant_arithmetic_leaves_a_loop() {
    let product = "v2 = int.mul.wrapping v0, v0";
    check("hoist", &looping("", product), &crate::read(&looping(product, "")).to_string());
}

#[test]
fn what_varies_or_may_trap_stays_in_a_loop() {
    for inside in ["v2 = int.mul.wrapping v0, v1", "v2 = int.div.exact 7, v0", "v2 = head v0"] {
        unchanged("hoist", &looping("", inside));
    }
}

#[test]
fn a_loop_that_only_walks_guesses_the_next_cell() {
    let walking = |step: &str| format!("b0(v0):; jump v0 -> b1; b1(v1):; {step}; jump v2 -> b1");
    check("near_tails", &walking("v2 = tail v1"), &walking("v2 = near_tail v1"));
    unchanged("near_tails", &walking("v2 = tail v1; v3 = helper.reads.0 v1"));
}

fn joining(first: &str) -> String {
    format!(
        "b0(v0, v1):; branch.has_time -> b1, b2
         b1():; v2 = int.rem.exact v0, 7; jump v0 -> b3
         b2():; jump v1 -> b3
         b3(v3):; {first}; v4 = int.rem.exact v3, 7; return v4"
    )
}

#[test]
fn what_one_path_has_computed_only_the_other_does() {
    check(
        "partial_redundancy",
        &joining(""),
        "b0(v0, v1):; branch.has_time -> b1, b2
         b1():; v2 = int.rem.exact v0, 7; jump v0, v2 -> b3
         b2():; v3 = int.rem.exact v1, 7; jump v1, v3 -> b3
         b3(v4, v5):; return v5",
    );
}

#[test]
fn nothing_moves_above_a_guard() {
    unchanged("partial_redundancy", &joining("checkpoint.0 v3; guard.guess.true.is.small.any v3"));
}
