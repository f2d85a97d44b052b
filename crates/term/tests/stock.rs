//! Results that Erlang/OTP 29 gave, as `stock_cases.escript` recorded them.

use std::collections::BTreeMap;

use purlin_term::bits::segment;
use purlin_term::external::{self, EncodeOptions};
use purlin_term::number::{self, ArithError, text};
use purlin_term::order::{compare, compare_exact, equal_exact};
use purlin_term::{Atom, Binary, BitSlice, Bits, FromTerm, Heap, Term, atom, hash};

fn cases<'a, T: FromTerm<'a>>(heap: &'a Heap, index: usize) -> T {
    let (all, _) = external::decode(heap, include_bytes!("stock.etf"), Default::default()).unwrap();
    all.as_tuple().unwrap()[index].decode().unwrap()
}

#[test]
fn arithmetic() {
    let heap = &Heap::new();
    for (operator, a, b, expected) in cases::<Vec<(Atom, Term, Term, Term)>>(heap, 0) {
        let operate = match operator.text() {
            "+" => number::add,
            "-" => number::subtract,
            "*" => number::multiply,
            "/" => number::divide,
            "div" => number::int_div,
            "rem" => number::remainder,
            "band" => number::band,
            "bor" => number::bor,
            "bxor" => number::bxor,
            "bsl" => number::bsl,
            _ => number::bsr,
        };
        let result = operate(heap, a, b).unwrap_or_else(|error| match error {
            ArithError::Badarith => atom::BADARITH.term(),
            ArithError::SystemLimit => atom::SYSTEM_LIMIT.term(),
        });
        assert!(equal_exact(result, expected), "{a} {operator} {b} is {expected}, not {result}");
    }
}

#[test]
fn order_encoding_and_hashes() {
    let heap = &Heap::new();
    let (terms, orders, facts) = cases::<(Vec<Term>, Vec<Vec<(i32, i32)>>, Vec<(Binary, u32, u32)>)>(heap, 1);
    for ((&a, orders), (bytes, phash2, phash)) in terms.iter().zip(orders).zip(facts) {
        for (&b, expected) in terms.iter().zip(orders) {
            let b = heap.copy(b);
            assert_eq!((compare(a, b) as i32, compare_exact(a, b) as i32), expected, "{a} and {b}");
            assert_eq!(equal_exact(a, b), expected.1 == 0, "{a} and {b}");
            assert_eq!(hash::internal(a) == hash::internal(b), expected.1 == 0, "{a} and {b}");
        }
        let options = EncodeOptions { deterministic: true, ..Default::default() };
        assert_eq!(external::encode(a, options).unwrap(), *bytes, "{a}");
        assert_eq!((hash::phash2(a), hash::phash(a)), (phash2, phash), "{a}");
        assert!(
            (0..bytes.len()).all(|end| external::decode(heap, &bytes[..end], Default::default()).is_err())
        );
    }
}

#[test]
fn floats_as_text() {
    let heap = &Heap::new();
    for (float, short, scientific, decimals) in cases::<Vec<(f64, Binary, Binary, Binary)>>(heap, 2) {
        assert_eq!(*text::format_short(float), *short, "{float}");
        assert_eq!(*text::format_scientific(float, 20), *scientific, "{float}");
        assert_eq!(*text::format_decimals(float, 2), *decimals, "{float}");
        assert_eq!(text::parse_float(&short), Some(float));
    }
}

#[test]
fn integer_segments() {
    let heap = &Heap::new();
    for (value, len, big, little, signed) in cases::<Vec<(Term, usize, Bits, Bits, Term)>>(heap, 3) {
        for (expected, little) in [(big, false), (little, true)] {
            let mut out = [0xff; 20];
            segment::write_integer(value, len, little, &mut out, 3);
            assert!(BitSlice::new(&out, 3, len) == expected.data(), "{value}:{len}");
            assert!(equal_exact(segment::read_integer(heap, expected.data(), true, little), signed));
        }
    }
}

#[test]
fn maps_agree_with_a_model_and_have_one_shape() {
    let heap = &Heap::new();
    let (mut model, mut map, mut seed) = (BTreeMap::new(), heap.map_from([]), 1u64);
    let key = |number: u64| if number.is_multiple_of(3) { heap.make((number,)) } else { heap.make(number) };
    for round in 0..4000u64 {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let (number, old) = ((seed >> 33) % if round < 2000 { 64 } else { 600 }, map.as_map().unwrap());
        assert_eq!(old.get(key(number)).and_then(Term::decode), model.get(&number).copied());
        if seed >> 63 == 0 {
            model.insert(number, round);
            map = old.put(heap, key(number), heap.make(round));
        } else {
            model.remove(&number);
            map = old.remove(heap, key(number));
        }
        let pairs: Vec<_> = model.iter().map(|(&number, &value)| (key(number), heap.make(value))).collect();
        assert!(equal_exact(map, heap.map_from(pairs.iter().copied())));
        let cut = round as usize % (pairs.len() + 1);
        let stale = pairs.iter().skip(cut).take(5).map(|pair| (pair.0, Term::NIL));
        let older = heap.map_from(pairs[..cut].iter().copied().chain(stale)).as_map().unwrap();
        assert!(equal_exact(
            map,
            older.merge(heap, heap.map_from(pairs[cut..].iter().copied()).as_map().unwrap())
        ));
    }
}

#[test]
fn deep_terms_need_no_stack() {
    let heap = &Heap::new();
    let nest = |inner| heap.tuple(&[heap.cons(heap.map_from([(inner, Term::NIL)]), Term::NIL), Term::NIL]);
    let deep = (0..100_000).fold(Term::NIL, |inner, _| nest(inner));
    let bytes = external::encode(deep, Default::default()).unwrap();
    let (copy, _) = external::decode(heap, &bytes, Default::default()).unwrap();
    assert!(equal_exact(deep, copy) && compare(deep, copy).is_eq());
    assert_eq!((hash::internal(deep), hash::phash2(deep)), (hash::internal(copy), hash::phash2(copy)));
    assert!(deep.to_string().ends_with("=>[]}],[]}"));
}

#[test]
fn bookmarks_resume_a_walk_where_it_stopped() {
    let heap = &Heap::new();
    let map = heap.map_from((0..5000).map(|key| (Term::int(key), Term::NIL))).as_map().unwrap();
    let (mut keys, mut next) = (Vec::new(), Some(0));
    while let Some(bookmark) = next {
        next = purlin_term::map::Iter::resume(map, bookmark)
            .unwrap()
            .visit_some(7, |(key, _)| keys.push(key.word()));
    }
    assert!(keys.len() == 5000 && map.iter().map(|(key, _)| key.word()).eq(keys));
}
