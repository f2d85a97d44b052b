//! Core Erlang as records and as text.

mod support;

use purlin_compiler::{Arena, core_from_term, core_text, core_to_term, generate};

const SOURCE: &str = r#"
-record(r, {a = 1, b}).
-record #n{x = [1]}.
-custom({<<1, 2:3>>, #{k => -1.5}, 'é\n'}).
f(#r{a = A} = R, #{1 := V}) when A > 0; hd(V) == x -> R#r{b = fun lists:sum/1};
f(#n{x = X} = N, [_ | T]) -> {N#n{x = T}, X#_.x, [{K, Y} || K := Y <- X && _ <:- T]};
f(<<A:16/little-signed, "é"/utf8, _/bits>>, M) -> M#{A := <<A:M/float>>};
f(A, B) -> try A(B) of ok -> catch B catch error:E:S -> {E, S} after receive A -> 1 after B -> 2 end end.
"#;

#[test]
fn text_reads_back_as_the_same_code() {
    support::with_core(SOURCE, |arena, module, _| {
        let text = core_text::print(core_to_term(arena, &module));
        let parsed = core_text::parse(&arena.heap, &text).unwrap();
        let (again, _) = core_from_term(arena, parsed).unwrap();
        let [before, after] = [&module, &again].map(|module| generate(arena, module).unwrap().to_string());
        assert_eq!(support::instruction_names(&after), support::instruction_names(&before));
        let header = |text: &str| text.split("{labels").next().map(str::to_owned);
        assert_eq!(header(&after), header(&before));
    });
}

#[test]
fn a_size_from_the_same_pattern_becomes_a_nested_case() {
    support::with_core("f(<<N, X:N>>) -> X.", |arena, module, _| {
        let text = core_text::print(core_to_term(arena, &module));
        assert!(
            text.contains("'letrec_goto'")
                && text.contains("<#{#<X>(N, 1, 'integer', ['unsigned', 'big'])}#>"),
            "{text}"
        );
    });
}

#[test]
fn bad_core_is_refused_with_its_reason() {
    let refusal = |body: &str| {
        let arena = Arena::default();
        let parsed = core_text::parse(
            &arena.heap,
            &format!("module 'm' ['f'/0] attributes []\n'f'/0 = fun () -> {body}\nend"),
        );
        match parsed.and_then(|term| core_from_term(&arena, term)) {
            Ok((module, _)) => generate(&arena, &module).err().map(|error| error.to_string()),
            Err(error) => Some(error.to_string()),
        }
    };
    assert_eq!(refusal("#{#<1>(8,1,'integer',['big'])}#"), None);
    assert_eq!(refusal("let X = in X").unwrap(), "syntax error before: 'in'");
    assert_eq!(refusal("X").unwrap(), "expected a bound variable, found c_var 'X'");
    assert_eq!(refusal("apply 'g'/0()").unwrap(), "cannot compile f/0: a function is not defined");
    assert_eq!(refusal("<1, 2>").unwrap(), "cannot compile f/0: a value list is used as one value");
}
