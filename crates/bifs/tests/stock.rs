//! Calls whose results Erlang/OTP 29 gave, as `stock_cases.escript` recorded them.

use purlin_bifs as _;
use purlin_term::order::equal_exact;
use purlin_term::{Atom, Term, atom, external};
use purlin_vm::{Bif, Context, scheduler};

fn call<'a>(cx: &'a Context, module: Atom, name: Atom, arguments: &[Term<'a>]) -> Term<'a> {
    match Bif::find(module, name, arguments.len()).unwrap().call(cx, arguments) {
        Ok(value) => cx.make((atom::OK, value)),
        Err(raise) => cx.make((atom::ERROR, raise.reason().unwrap())),
    }
}

#[test]
fn results_and_errors_are_those_of_stock() {
    let cx = &*Context::new(scheduler::Local { index: 0 });
    let (cases, _) = external::decode(cx, include_bytes!("stock.etf"), Default::default()).unwrap();
    let mut wrong = Vec::new();
    for (module, name, arguments, expected) in cases.decode::<Vec<(Atom, Atom, Vec<Term>, Term)>>().unwrap() {
        let result = call(cx, module, name, &arguments);
        if !equal_exact(result, expected) {
            wrong.push(format!("{module}:{name}{arguments:?} is {expected}, not {result}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn md5_in_steps_is_md5_at_once() {
    let cx = &*Context::new(scheduler::Local { index: 0 });
    let erlang = |name, arguments: &[_]| {
        call(cx, atom!("erlang"), Atom::named(name), arguments).as_tuple().unwrap()[1]
    };
    let parts = [cx.binary(&[7; 100]), cx.string("tail")];
    let context =
        parts.iter().fold(erlang("md5_init", &[]), |context, &part| erlang("md5_update", &[context, part]));
    assert!(equal_exact(erlang("md5_final", &[context]), erlang("md5", &[cx.list(parts)])));
}
