//! Calls whose target or arity is known only at run time.

use arrayvec::ArrayVec;
use purlin_term::{Atom, Callable, List, Term, atom};

use super::errors::tagged;
use crate::bif::{Schedule, Target};
use crate::code::Function;
use crate::{Bif, BifResult, Context, Raise, bif};

const MAX_ARITY: usize = 255;

/// With room for one too many, or for a fun.
type Arguments<'a> = ArrayVec<Term<'a>, { MAX_ARITY + 1 }>;

/// Takes the arguments of a call, then its module and function. Gives a fun to call instead.
#[bif(pure, variadic)]
pub fn fun_to_apply<'a>(cx: &'a Context, all: &'a [Term<'a>]) -> BifResult<'a> {
    let [arguments @ .., module, function] = all else { return Err(Raise::BADARG) };
    let (Some(module), Some(function)) = (module.as_atom(), function.as_atom()) else {
        let call = [*module, *function, cx.list(arguments.iter().copied())];
        return Err(cx.failure_of(atom!("erlang"), atom!("apply"), &call, atom::BADARG.term()));
    };
    if module == atom!("erlang") {
        raise_if_asked(cx, function, arguments)?;
    }
    Ok(cx.fun(cx.export(module, function, arguments.len() as u32), []))
}

/// Raises what this function of `erlang` would, if raising is all that it does. A tail call of one
/// must not get that far, since the stack trace starts with the caller.
#[cold]
fn raise_if_asked<'a>(cx: &'a Context, function: Atom, arguments: &[Term<'a>]) -> BifResult<'a, ()> {
    let is_observed = || {
        let stub = Function::bound_to(cx.export(atom!("erlang"), function, arguments.len() as u32));
        stub.is_some_and(|stub| cx.observes_call(stub))
    };
    match (function.text(), arguments) {
        ("apply", &[module, function, list]) => check_applied(cx, module, function, list).map(drop),
        // Native code gets here with a call that is observed, which must be made.
        _ if only_raises(function, arguments.len()) && !is_observed() => {
            Bif::find(atom!("erlang"), function, arguments.len())
                .map_or(Ok(()), |bif| bif.call(cx, arguments).map(drop))
        }
        _ => Ok(()),
    }
}

/// Whether that is all that this function of `erlang` does.
pub(crate) fn only_raises(function: Atom, arity: usize) -> bool {
    matches!((function.text(), arity), ("error", _) | ("exit" | "throw", 1))
}

/// Comes before a tail call of `apply/3`, with its arguments.
#[bif(pure)]
pub fn check_applied<'a>(
    cx: &'a Context,
    mut module: Term<'a>,
    mut function: Term<'a>,
    mut list: Term<'a>,
) -> BifResult<'a, bool> {
    while module == atom!("erlang")
        && let (Some(name), Some(cells)) = (function.as_atom(), list.as_list())
    {
        match cells.take(4).collect::<ArrayVec<_, 4>>()[..] {
            [a, b, c] if name == atom!("apply") => (module, function, list) = (a, b, c),
            ref arguments => return raise_if_asked(cx, name, arguments).map(|()| true),
        }
    }
    Ok(true)
}

#[bif("erlang:apply/2")]
fn apply_fun<'a>(cx: &'a Context, fun: Term<'a>, list: List<'a>) -> BifResult<'a> {
    let callable = fun.as_fun().ok_or_else(|| tagged(cx, atom!("badfun"), fun))?.callable;
    let mut arguments = Arguments::new();
    arguments.extend(list.take(MAX_ARITY + 1));
    if arguments.len() != callable.arity as usize {
        return Err(tagged(cx, atom!("badarity"), cx.make((fun, list.rest()))));
    }
    arguments.push(fun);
    Err(cx.transfer(Target::Callable(callable), &arguments, Schedule::Continue))
}

#[bif("erlang:apply/3")]
fn apply_export<'a>(cx: &'a Context, module: Atom, function: Atom, list: List<'a>) -> BifResult<'a> {
    let mut arguments = Arguments::new();
    arguments.extend(list.take(MAX_ARITY + 1));
    if arguments.len() > MAX_ARITY {
        return Err(Raise::SYSTEM_LIMIT);
    }
    Err(cx.tail_call(module, function, &arguments))
}

#[bif("erlang:make_fun/3", pure)]
fn make_fun(cx: &Context, module: Atom, function: Atom, arity: u8) -> Term<'_> {
    cx.fun(Callable::export(module, function, arity.into()), [])
}

/// Calls the `on_load` function of a module that awaits it.
#[bif("erlang:call_on_load_function/1")]
fn call_on_load_function(cx: &Context, name: Atom) -> BifResult<'_> {
    let module = crate::code::versions(name).awaiting_on_load.ok_or(Raise::BADARG)?;
    let function = &module.functions[module.file.on_load.ok_or(Raise::BADARG)?];
    // SAFETY: the code table holds the module, and a purge would find this process running it.
    let function = unsafe { &*std::ptr::from_ref(function) };
    Err(cx.transfer(Target::Function(function), &[], Schedule::Continue))
}
