use crate::{check, unchanged};

/// A loop that counts in a pair, and does `inside` with it.
fn counting(inside: &str) -> String {
    format!(
        "b0(v0):; checkpoint.0 v0; v1 = tuple 0, v0; jump v1 -> b1
         b1(v2):; branch.has_time -> b2, b3
         b2():; checkpoint.1 v2; {inside}; v3 = element.0 v2; v4 = int.add.wrapping v3, 1
                v5 = update_tuple.2 v2, 0, v4; jump v5 -> b1
         b3():; checkpoint.2 v2; return v2"
    )
}

#[test]
fn a_tuple_that_a_loop_updates_is_built_after_it() {
    check(
        "split_objects dead_code",
        &counting(""),
        "b0(v0):; jump 0 -> b1
         b1(v1):; branch.has_time -> b2, b3
         b2():; v2 = int.add.wrapping v1, 1; jump v2 -> b1
         b3():; checkpoint.2 tuple(v1 v0); v3 = tuple v1, v0; return v3",
    );
}

#[test]
fn a_tuple_that_each_round_needs_whole_is_not_split() {
    let before = counting("v9 = helper.reads.0 v2");
    check("split_objects", &before, &crate::read(&before).to_string());
}

fn slow_path(temperature: &str, hot: &str) -> String {
    format!(
        "b0(v0):; checkpoint.0 v0; v1 = tuple v0, v0; branch.has_time -> b1, b2
         b1():; return {hot}
         b2():{temperature}; checkpoint.1 v1; return v1"
    )
}

#[test]
fn what_only_a_cold_block_needs_is_built_there() {
    check(
        "sink dead_code",
        &slow_path(" cold", "v0"),
        "b0(v0):; branch.has_time -> b1, b2; b1():; return v0
         b2(): cold; checkpoint.1 tuple(v0 v0); v1 = tuple v0, v0; return v1",
    );
}

#[test]
fn what_a_hot_block_needs_stays() {
    unchanged("sink", &slow_path(" cold", "v1"));
    unchanged("sink", &slow_path("", "v0"));
}

#[test]
fn updates_in_a_row_make_one_copy() {
    check(
        "simplify dead_code",
        "b0(v0, v1):; checkpoint.0 v0; v2 = update_tuple.3 v0, 0, v1; v3 = element.2 v2
         v4 = update_tuple.3 v2, 1, v3, 0, 7; return v4",
        "b0(v0, v1):; checkpoint.0 v0; v2 = element.2 v0; v3 = update_tuple.3 v0, 0, 7, 1, v2; return v3",
    );
}

#[test]
fn a_word_stays_unboxed_around_a_loop() {
    check(
        "unbox dead_code",
        "b0():; jump 5 -> b1
         b1(v1):; branch.has_time -> b2, b3
         b2():; checkpoint.0 v1; guard.guess.true.is_word v1; w2 = unbox_word v1; w3 = word_op.mul w2, w2
                v4 = box_word w3; jump v4 -> b1
         b3():; checkpoint.1 v1; return v1",
        "b0():; jump 5w -> b1
         b1(w0):; branch.has_time -> b2, b3
         b2():; w1 = word_op.mul w0, w0; jump w1 -> b1
         b3():; checkpoint.1 box_word(w0); v2 = box_word w0; return v2",
    );
}

#[test]
fn a_long_chain_of_objects_is_not_left_to_checkpoints() {
    let chain: String = (1..=40).map(|cell| format!("v{cell} = cons 1, v{};", cell - 1)).collect();
    let mut function = crate::read(&format!("b0(v0):; checkpoint.0; {chain} checkpoint.1 v40; exit.guess"));
    purlin_ssa::passes::PIPELINE.iter().for_each(|(_, pass)| pass(&mut function));
    assert_eq!(function.to_string().matches("cons(").count(), 6);
}

#[test]
fn what_an_update_replaces_does_not_outlive_a_call() {
    unchanged(
        "simplify sink dead_code",
        "b0(v0):; checkpoint.0 v0; v1 = update_tuple.2 v0, 0, 0; v2 = call.0.1.self v1; v3 = element.1 v1; return v3",
    );
    unchanged(
        "dead_code",
        "b0(v0):; checkpoint.0 v0; v1 = update_tuple.2 v0, 0, 0; v2 = call.0.1.self v1; return v2",
    );
}
