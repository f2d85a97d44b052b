//! Source in, instructions out. Most optimizations have a twin where they must not fire.

mod support;

use purlin_compiler::generate;

fn assembly(source: &str) -> String {
    support::with_core(source, |arena, module, _| generate(arena, &module).unwrap().to_string())
}

#[track_caller]
fn check(source: &str, expected: &str) {
    assert_eq!(support::instruction_names(&assembly(source)), expected, "{source}");
}

#[test]
fn constants_fold_unless_they_fail() {
    check("f() -> X = 2, {X * 3, [a | \"b\"], <<X:16>>, #{k => X}}.", "move return");
    check("f() -> 1 div 0.", "div return");
}

#[test]
fn clauses_share_their_tests() {
    check("f(a) -> 1; f(b) -> 2.", "select_val move return move return");
    check("f({ok, X}) -> X.", "is_tagged_tuple get_tuple_element return");
    check("f(#{a := A, b := B}) -> [A | B].", "is_map get_map_elements test_heap put_list return");
}

#[test]
fn a_case_on_a_tuple_builds_it_only_to_fail() {
    check(
        "f(A, B) -> case {A, B} of {1, 2} -> ok end.",
        "is_eq_exact is_eq_exact move return test_heap put_tuple2 case_end",
    );
}

#[test]
fn a_matched_term_is_not_built_again() {
    check("f({ok, X}) -> {ok, X}.", "is_tagged_tuple return");
    check("f({ok, X}) -> {no, X}.", "is_tagged_tuple get_tuple_element test_heap put_tuple2 return");
}

#[test]
fn a_record_is_tested_and_updated_once() {
    let source = "-record(r, {a, b, c}). f(R) -> R#r{a = R#r.b, c = R#r.a}.";
    check(
        source,
        "is_tagged_tuple get_tuple_element get_tuple_element test_heap update_record return badrecord",
    );
}

#[test]
fn facts_reach_only_functions_whose_callers_are_all_known() {
    let callee = "-record(r, {a}). g(#r{a = A}) -> A.";
    check(&format!("{callee} f(#r{{}} = R) -> g(R)."), "get_tuple_element return is_tagged_tuple call_only");
    assert_eq!(
        assembly(&format!("{callee} f(#r{{}} = R) -> {{g(R), fun g/1}}.")).matches("is_tagged_tuple").count(),
        2
    );
}

#[test]
fn only_a_path_with_a_call_has_a_frame() {
    check(
        "f([]) -> 0; f([_ | T]) -> 1 + f(T).",
        "is_nonempty_list get_tl allocate call + deallocate return is_nil move return",
    );
}

#[test]
fn a_loop_over_a_binary_keeps_its_context() {
    let sum = assembly("f(<<B, R/binary>>, S) -> f(R, S + B); f(<<>>, S) -> S.");
    assert!(sum.contains("accepts_match_context") && sum.contains("{ensure_at_least,8,8}"), "{sum}");
    assert!(!support::instruction_names(&sum).contains("bs_get_tail call_only"), "{sum}");
    assert!(
        support::instruction_names(&assembly("f(<<_, R/binary>>) -> m:g(R)."))
            .contains("bs_get_tail call_ext_only")
    );
}

#[test]
fn floats_stay_in_registers() {
    check(
        "f(A, B) when is_float(A) -> A * B + 1.5.",
        "is_float fmove fconv fmul fmove fadd test_heap fmove return",
    );
    check("f(A, B) -> A * B + 1.", "* + return");
}

#[test]
fn a_comprehension_appends_in_place() {
    assert!(assembly("f(L) -> << <<X>> || X <- L >>.").contains("private_append"));
    assert!(!assembly("f(B, X) -> <<B/binary, X>>.").contains("private_append"));
}

#[test]
fn a_receive_skips_what_is_older_than_its_reference() {
    let wait = "f() -> R = make_ref(), g(R). g(R) -> receive {R, X} -> X";
    let marked = assembly(&format!("{wait} end."));
    assert!(
        ["reserve", "bind", "use", "clear"]
            .iter()
            .all(|step| marked.contains(&format!("recv_marker_{step}")))
    );
    assert!(!assembly(&format!("{wait}; stop -> ok end.")).contains("recv_marker"));
}

/// Stock deadlocks or crashes if even a line comes between.
#[test]
fn mailbox_instructions_directly_follow_their_labels() {
    let text =
        assembly("f(T) -> receive a -> 1 after T -> 2 end, receive after T -> 3 end, receive b -> 4 end.");
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let waits =
        lines.windows(2).filter(|pair| pair[1].starts_with("{wait") || pair[1].starts_with("{loop_rec,"));
    assert_eq!(waits.map(|pair| pair[0].starts_with("{label")).collect::<Vec<_>>(), [true; 5]);
}

#[test]
fn a_function_is_inlined_on_request() {
    check("-compile({inline, [g/1]}). f(X) -> g(X). g(X) -> X + 1.", "+ return");
    check("f(X) -> g(X). g(X) -> X + 1.", "call_only + return");
}

#[test]
fn funs_have_the_names_that_stock_gives_them() {
    let text = assembly("f(L) -> {fun() -> a end, fun(_) -> b end, [X || X <- L], fun G() -> G end}.");
    for name in ["'-f/1-fun-3-', 0", "'-f/1-fun-2-', 1", "'-f/1-lc$^1/1-0-', 1", "'-f/1-G/0-1-', 0"] {
        assert!(text.contains(name), "{name} in {text}");
    }
}
