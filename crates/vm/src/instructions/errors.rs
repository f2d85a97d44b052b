//! Raising and catching exceptions.

use purlin_term::{Atom, Term, atom};

use crate::bif::Stop;
use crate::execution::trace;
use crate::{Bif, BifResult, Class, Context, Raise, bif};

/// The error `{Tag, Value}`, raised by the running function.
pub(crate) fn tagged<'a>(cx: &'a Context, tag: Atom, value: Term<'a>) -> Raise<'a> {
    Raise::exception(Class::Error, cx.make((tag, value)))
}

/// Like [`Raise::exception`], with the arguments and more location items for the top of the trace.
pub(crate) fn detailed<'a>(
    cx: &'a Context,
    class: Class,
    reason: Term<'a>,
    arguments: Term<'a>,
    items: Term<'a>,
) -> Raise<'a> {
    Raise(Stop::Exception { class, reason, details: Some(cx.make((arguments, items))) })
}

#[bif]
pub fn fail(reason: Term<'_>) -> BifResult<'_> {
    Err(Raise::exception(Class::Error, reason))
}

#[bif]
pub fn fail_with<'a>(cx: &'a Context, tag: Atom, value: Term<'a>) -> BifResult<'a> {
    Err(tagged(cx, tag, value))
}

#[bif(variadic)]
pub fn function_clause<'a>(cx: &'a Context, arguments: &'a [Term<'a>]) -> BifResult<'a> {
    Err(detailed(
        cx,
        Class::Error,
        atom!("function_clause").term(),
        cx.list(arguments.iter().copied()),
        Term::NIL,
    ))
}

/// Passes on an exception that no clause of a `try` matched.
#[bif]
pub fn raise_again<'a>(raw: Term<'a>, reason: Term<'a>) -> BifResult<'a> {
    Err(Raise::with_trace(trace::class_of(raw).unwrap_or(Class::Error), reason, raw))
}

#[bif]
pub fn raise_raw<'a>(class: Term<'a>, reason: Term<'a>, raw: Term<'a>) -> BifResult<'a> {
    Class::from_term(class)
        .map_or(Ok(atom::BADARG.term()), |class| Err(Raise::with_trace(class, reason, raw)))
}

#[bif(reads)]
pub fn build_stacktrace<'a>(cx: &'a Context, raw: Term<'a>) -> Term<'a> {
    trace::build(cx, raw)
}

/// The value of a `catch` expression that caught something.
#[bif(reads)]
pub fn caught_value<'a>(cx: &'a Context, class: Term<'a>, reason: Term<'a>, raw: Term<'a>) -> Term<'a> {
    match Class::from_term(class) {
        Some(Class::Throw) => reason,
        Some(Class::Exit) => cx.make((atom!("EXIT"), reason)),
        _ => cx.make((atom!("EXIT"), (reason, trace::build(cx, raw)))),
    }
}

#[bif("erlang:throw/1")]
fn throw(value: Term<'_>) -> BifResult<'_> {
    Err(Raise::exception(Class::Throw, value))
}

#[bif("erlang:exit/1")]
fn exit(reason: Term<'_>) -> BifResult<'_> {
    Err(Raise::exception(Class::Exit, reason))
}

#[bif("erlang:error/1,2,3")]
fn error<'a>(
    cx: &'a Context,
    reason: Term<'a>,
    arguments: Option<Term<'a>>,
    options: Option<Term<'a>>,
) -> BifResult<'a> {
    let items = options.map_or(Term::NIL, |options| error_info_items(cx, options));
    Err(arguments.map_or(Raise::exception(Class::Error, reason), |arguments| {
        detailed(cx, Class::Error, reason, arguments, items)
    }))
}

fn error_info_items<'a>(cx: &'a Context, options: Term<'a>) -> Term<'a> {
    let is_error_info = |(key, info): (Atom, Term<'_>)| key == atom!("error_info") && info.is_map();
    match options.as_cons() {
        Some((only, rest)) if rest.is_nil() && only.decode().is_some_and(is_error_info) => {
            cx.cons(only, rest)
        }
        _ => Term::NIL,
    }
}

/// OTP's stubs for native functions call this, so reaching it from one means that it is not built.
#[bif("erlang:nif_error/1,2")]
fn nif_error<'a>(cx: &'a Context, reason: Term<'a>, _arguments: Option<Term<'a>>) -> BifResult<'a> {
    let has_natives = |module: Atom| {
        crate::code::versions(module).preloaded
            || module.text() == "erl_debugger"
            || Bif::all().iter().any(|bif| bif.module == module.text())
    };
    match cx.calling_function() {
        Some(stub) if (reason == atom::UNDEFINED || reason == atom!("undef")) && has_natives(stub.0) => {
            Err(tagged(cx, atom!("not_implemented"), cx.make(stub)))
        }
        _ => Err(Raise::error(reason)),
    }
}

#[bif("erlang:raise/3")]
fn raise<'a>(cx: &'a Context, class: Term<'a>, reason: Term<'a>, entries: Term<'a>) -> BifResult<'a> {
    let complete = |entry: Term<'a>| match *entry.as_tuple()? {
        [fun, arguments] if fun.as_fun().is_some() => Some(cx.tuple(&[fun, arguments, Term::NIL])),
        [fun, _, location] if fun.as_fun().is_some() && location.is_list() => Some(entry),
        [module, name, arguments] if module.is_atom() && name.is_atom() => {
            Some(cx.tuple(&[module, name, arguments, Term::NIL]))
        }
        [module, name, _, location] if module.is_atom() && name.is_atom() && location.is_list() => {
            Some(entry)
        }
        _ => None,
    };
    let entries = entries.as_list().and_then(|entries| entries.map(complete).collect::<Option<Vec<_>>>());
    let (Some(class), Some(entries)) = (Class::from_term(class), entries) else {
        return Ok(atom::BADARG.term());
    };
    Err(Raise::with_trace(class, reason, cx.list(entries.into_iter().take(trace::most_entries()))))
}
