//! Source in, abstract format out. The expected forms are those of OTP's `epp`.

use std::sync::Arc;

use purlin_syntax::abstract_format::{forms_from_term, forms_to_term};
use purlin_syntax::ast::{Form, FormKind, MAX_DEPTH, STACK_BYTES};
use purlin_syntax::preprocess::{Files, Settings, preprocess};
use purlin_syntax::scan::{Scanned, scan};
use purlin_syntax::{Problem, evaluate, parse_term, print};
use purlin_term::{Heap, order};

const SAMPLE: &str = r#"-module(sample).
-include("defs.hrl").
-export([f/1]).
-record #point{x = 0 :: integer(), y}.
-type t(A) :: #{a := A, _ => [1..2, ...]} | <<_:8, _:_*4>> | fun((...) -> ok).
-spec f(A) -> t(A) when A :: #r{a :: atom()}.
-doc #{equiv => f(1)}.
f(<<A:8/little-unit:2, "é"/utf8>> = B) when A > 16#f; not B ->
    maybe {ok, C} ?= ?TWICE(A), [C, -C || C <:- B && <<_>> <= B, C > 1] else _ -> ~"x" end,
    try B#r.a of #point{x = X} -> fun N(0) -> N; N(_) -> X end catch error:E:S -> {E, S} after #{K => V || K := V <- B} end,
    receive #_{y = 1} -> fun m:f/1 after 1.5e3 -> B#{a := $\n} end.
"#;

struct Headers;

impl Files for Headers {
    fn scanned(&self, path: &str) -> Option<Arc<Scanned>> {
        self.bytes(path).map(|bytes| Arc::new(scan(&bytes)))
    }

    fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        match path {
            "defs.hrl" => Some("-record(r, {a}).\n-define(TWICE(X), {X, X}).\n".into()),
            "loop.hrl" => Some("-include(\"loop.hrl\").\n".repeat(20).into()),
            _ => None,
        }
    }

    fn library(&self, _: &str) -> Option<String> {
        None
    }

    fn environment(&self, _: &str) -> Option<String> {
        None
    }
}

fn forms(source: impl AsRef<[u8]>) -> Vec<Form> {
    preprocess("m.erl", &scan(source.as_ref()), &Settings::default(), &Headers).unwrap().forms
}

fn text(forms: &[Form]) -> String {
    print::term(forms_to_term(&Heap::new(), forms), true)
}

/// The value of the last function's first expression.
fn value(source: impl AsRef<[u8]>) -> String {
    let forms = forms(source);
    let FormKind::Function(function) = &forms[forms.len() - 2].kind else { panic!("{}", text(&forms)) };
    print::term(evaluate::constant(&Heap::new(), &function.clauses[0].body[0]).unwrap(), true)
}

fn errors(source: impl AsRef<[u8]>) -> Vec<String> {
    let describe = |form: &Form| {
        let FormKind::Error(problem) = &form.kind else { return None };
        let description = Problem::from_term(problem.get())?.description;
        Some(format!("{}:{} {}", form.anno.line, form.anno.column, print::term(description.get(), true)))
    };
    forms(source).iter().filter_map(describe).collect()
}

fn on_deep_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(test).unwrap().join().unwrap();
}

#[test]
fn forms_have_the_places_that_epp_gives() {
    assert_eq!(
        text(&forms("f(X) ->\n  [a, X + 1] = g().\n")[1..]),
        "[{function,{1,1},f,1,[{clause,{1,1},[{var,{1,3},'X'}],[],[{match,{2,3},{cons,{2,3},{atom,{2,4},a},\
         {cons,{2,7},{op,{2,9},'+',{var,{2,7},'X'},{integer,{2,11},1}},{nil,{2,12}}}},\
         {call,{2,16},{atom,{2,16},g},[]}}]}]},{eof,{3,1}}]"
    );
}

#[test]
fn the_abstract_format_reads_back_as_it_was_written() {
    assert_eq!(errors(SAMPLE), [""; 0]);
    let heap = Heap::new();
    let written = forms_to_term(&heap, &forms(SAMPLE));
    assert!(order::equal_exact(forms_to_term(&heap, &forms_from_term(written).unwrap()), written));
    assert!(
        forms_from_term(parse_term("[{function, 1, f, 0, [{clause, 1, [], [], [junk]}]}]").unwrap().get())
            .is_err()
    );
}

#[test]
fn literals_and_operators_have_their_values() {
    for (source, expected) in [
        ("1_000 + 16#ff + 2#1.1#e2", "1261.0"),
        ("1 + 2 * 3 - 4 div 2 bsl 1", "10"),
        ("100000000000000000000 - 1", "99999999999999999999"),
        (r#"{$\^a, $\x{3b1}, "a" "\101\s", 'a b'}"#, r#"{1,945,"aA ",'a b'}"#),
        (r#"{~"é", ~S/a\b/, ~b(\t)}"#, r#"{<<"é"/utf8>>,"a\\b",<<"\t">>}"#),
        ("\"\"\"\n   a\\\n\n    \"b\"\n   \"\"\"", r#""a\\\n\n \"b\"""#),
    ] {
        assert_eq!(value(format!("f() -> {source}.")), expected, "{source}");
    }
}

#[test]
fn macros_and_conditions_choose_the_code() {
    for (source, expected) in [
        ("-define(A(X), {X, ??X, ?LINE}).\nf() -> ?A(1 + 2).", r#"{3,"1 + 2",2}"#),
        ("-define(A, 1). -define(A(X), X). f() -> {?A, ?A(2)}.", "{1,2}"),
        ("-module(m). g(_, _) -> {?MODULE, ?FUNCTION_NAME, ?FUNCTION_ARITY}.", "{m,g,2}"),
        ("-define(T(X), 1). f() -> ?T(fun(() -> ok)) + ?T(fun(A, B) -> A, B end).", "2"),
        ("-if(defined(X)). f() -> a. -elif(?OTP_RELEASE >= 29). f() -> b. -else. f() -> c. -endif.", "b"),
        ("-file(\"g.yrl\", 100).\nf() -> {?FILE, ?LINE}.", r#"{"g.yrl",101}"#),
        ("-feature(maybe_expr, disable). f() -> {maybe, else}.", "{'maybe','else'}"),
    ] {
        assert_eq!(value(source), expected, "{source}");
    }
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let clean = text(&forms(SAMPLE));
    assert_eq!(text(&forms(format!("\u{feff}{SAMPLE}"))), clean);
    let functions = |source: &str| {
        let mut all = forms(source);
        all.retain(|form| matches!(form.kind, FormKind::Function(_)));
        text(&all)
    };
    assert_eq!(functions(&SAMPLE.replace('\n', "\r\n")), functions(SAMPLE));
    assert_eq!(functions(SAMPLE.trim_end()), functions(SAMPLE));
    assert_eq!(value(b"%% coding: latin-1\nf() -> \"\xe9\"."), "\"é\"");
    assert_eq!(value("f() -> \"a\r\nb\".\r\n"), r#""a\r\nb""#);
    assert!(errors(b"f() -> \"\xe9\".")[0].ends_with("invalid_unicode"));
}

#[test]
fn every_bad_form_gets_its_error() {
    assert_eq!(
        errors("f() -> 1 < 2 < 3.\ng() -> ?NONE.\n-include(\"none.hrl\").\n-endif.\nh() -> \"open"),
        [
            r#"1:14 ["syntax error before: ","'<'"]"#,
            "2:9 {undefined,'NONE',none}",
            r#"3:10 {include,file,"none.hrl"}"#,
            r#"4:2 {illegal,"unbalanced",endif}"#,
            r#"5:9 {unterminated,string,"open"}"#,
        ]
    );
}

#[test]
fn endless_input_ends_in_an_error() {
    on_deep_stack(|| {
        assert_eq!(errors("-define(A, ?B). -define(B, ?A). f() -> ?A."), ["1:41 {circular,'A',none}"]);
        assert!(errors("-define(A(X), ?X(X)). f() -> ?A(A).")[0].contains("macro expansion"));
        let included = errors("-include(\"loop.hrl\").");
        assert!(included.len() < 200 && included[0].contains("{depth,\"include\"}"));
        for piece in ["[", "- ", "1 + ", "X = ", "<<", "fun() -> "] {
            assert!(
                errors(format!("f() -> {}1.", piece.repeat(MAX_DEPTH + 1)))[0].contains("levels deep"),
                "{piece}"
            );
        }
        assert_eq!(value(format!("f() -> length([{}1]).", "1, ".repeat(3 * MAX_DEPTH))), "300001");
        assert_eq!(value(format!("f() -> {}1.", "1 + ".repeat(MAX_DEPTH / 2))), "50001");
    });
}

#[test]
fn damaged_source_always_gives_forms_that_read_back() {
    let mut seed = 0x9e37_79b9_7f4a_7c15_u64;
    let mut below = |limit: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize % limit
    };
    for _ in 0..5000 {
        let mut source = SAMPLE.as_bytes().to_vec();
        for _ in 0..=below(3) {
            let (from, to) = (below(source.len()), below(source.len()));
            match below(3) {
                0 => source[to] = source[from],
                1 => source.truncate(to.max(1)),
                _ => {
                    _ = source
                        .splice(to..to, source[from..].iter().copied().take(below(12)).collect::<Vec<_>>())
                }
            }
        }
        let heap = Heap::new();
        let written = forms_to_term(&heap, &forms(&source));
        assert!(forms_from_term(written).is_ok(), "{}", String::from_utf8_lossy(&source));
    }
}
