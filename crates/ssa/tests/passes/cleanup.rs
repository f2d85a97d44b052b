use crate::{check, unchanged};

#[test]
fn a_parameter_that_a_loop_passes_on_goes() {
    check(
        "redundant_params",
        "b0(v0, v1):; jump v0, v1 -> b1; b1(v2, v3):; v4 = element_at v2, v3; jump v2, v4 -> b1",
        "b0(v0, v1):; jump v1 -> b1; b1(v2):; v3 = element_at v0, v2; jump v3 -> b1",
    );
    unchanged("redundant_params", "b0(v0, v1):; jump v0, v1 -> b1; b1(v2, v3):; jump v3, v2 -> b1");
}

#[test]
fn a_block_joins_its_only_predecessor() {
    check(
        "merge_blocks",
        "b0(v0):; jump -> b1; b1():; v1 = head v0; jump -> b2; b2():; return v1",
        "b0(v0):; v1 = head v0; return v1",
    );
    unchanged(
        "merge_blocks",
        "b0(v0):; branch.same v0, 1 -> b1, b2; b1():; jump -> b3; b2():; jump -> b3; b3():; return v0",
    );
}

#[test]
fn an_unused_result_goes_unless_making_it_has_an_effect() {
    check("dead_code", "b0(v0):; v1 = head v0; v2 = helper.reads.0 v1; return v0", "b0(v0):; return v0");
    unchanged("dead_code", "b0(v0):; v1 = head v0; v2 = helper.writes.0 v1; return v0");
    unchanged("dead_code", "b0(v0):; checkpoint.0 v0; v1 = int.add.checked v0, 1; return v0");
}

#[test]
fn a_checkpoint_goes_if_nothing_leaves_to_it() {
    check(
        "dead_code",
        "b0(v0):; checkpoint.0 v0; checkpoint.1 v0; exit.error",
        "b0(v0):; checkpoint.1 v0; exit.error",
    );
    unchanged("dead_code", "b0(v0):; checkpoint.0 v0; v1 = tuple v0; return v1");
}

#[test]
fn a_value_that_only_feeds_itself_goes() {
    let walk = |last| format!("b0(v0):; jump v0 -> b1; b1(v1):; v2 = tail v1; {last}");
    check("dead_code", &walk("jump v2 -> b1"), "b0(v0):; jump -> b1; b1():; jump -> b1");
    unchanged("dead_code", &walk("v3 = helper.writes.0 v2; jump v2 -> b1"));
}

#[test]
fn an_object_that_only_an_exit_needs_is_left_to_it() {
    let built =
        "b0(v0):; checkpoint.0 v0; v1 = tuple 'ok', v0; checkpoint.1 v1; guard.guess.true.is.small.any v0";
    check(
        "dead_code",
        &format!("{built}; return v0"),
        "b0(v0):; checkpoint.1 tuple('ok' v0); guard.guess.true.is.small.any v0; return v0",
    );
    unchanged("dead_code", &format!("{built}; return v1"));
}
