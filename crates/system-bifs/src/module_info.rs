//! What modules and funs tell of themselves.

use purlin_term::callable::CallableName;
use purlin_term::{Atom, Fun, Pid, Term, atom, external};
use purlin_vm::code::{self, Module};
use purlin_vm::{Bif, BifResult, Context, Raise, bif};

#[bif("erlang:get_module_info/1,2", reads)]
fn get_module_info(cx: &Context, name: Atom, item: Option<Atom>) -> BifResult<'_> {
    let versions = code::versions(name);
    let module = versions.current.or(versions.awaiting_on_load).ok_or(Raise::BADARG)?;
    let summary = ["module", "exports", "attributes", "compile", "md5"].into_iter();
    match item {
        Some(item) => describe(cx, &module, item.text()).ok_or(Raise::BADARG),
        None => {
            Ok(cx.list(summary.filter_map(|item| Some((Atom::named(item), describe(cx, &module, item)?)))))
        }
    }
}

fn describe<'a>(cx: &'a Context, module: &Module, item: &str) -> Option<Term<'a>> {
    let signature = |index: usize| (module.functions[index].name, module.functions[index].arity);
    let decode =
        |chunk: &[u8]| external::decode(cx, chunk, Default::default()).map_or(Term::NIL, |(term, _)| term);
    let functions = 0..module.functions.len();
    Some(match item {
        "module" => module.name.term(),
        "md5" => cx.binary(&module.file.md5),
        "attributes" => decode(&module.file.attributes),
        "compile" => decode(&module.file.compile_info),
        "exports" => {
            let mut exported: Vec<_> = module.exports.iter().map(|&(_, index)| index).collect();
            exported.sort_unstable();
            cx.list(exported.into_iter().map(signature))
        }
        "functions" => cx.list(functions.map(signature)),
        "nifs" => {
            let declared = functions.filter(|&index| module.file.functions[index].is_nif).map(signature);
            cx.list(declared.filter(|&(name, arity)| Bif::find(module.name, name, arity as usize).is_some()))
        }
        // These two spoke of HiPE.
        "native" => Term::bool(false),
        "native_addresses" => Term::NIL,
        _ => return None,
    })
}

/// The name of a local fun is nil unless its code is loaded.
fn name_of(fun: Fun<'_>) -> Term<'static> {
    match fun.callable.name {
        CallableName::Export(name) => name.term(),
        CallableName::Lambda(_) => code::resolve(fun.callable)
            .map_or(Term::NIL, |(module, index)| module.functions[index].name.term()),
    }
}

#[bif("erlang:fun_info/2", reads)]
fn fun_info<'a>(cx: &'a Context, fun: Fun<'a>, item: Atom) -> BifResult<'a> {
    let lambda = if let CallableName::Lambda(lambda) = fun.callable.name { Some(lambda) } else { None };
    let value = match (item.text(), lambda) {
        ("module", _) => fun.callable.module.term(),
        ("name", _) => name_of(fun),
        ("arity", _) => cx.make(fun.callable.arity),
        ("env", _) => cx.list(fun.captured.iter().copied()),
        ("type", Some(_)) => atom!("local").term(),
        ("type", None) => atom!("external").term(),
        ("index" | "new_index", Some(lambda)) => cx.make(lambda.index),
        ("uniq", Some(lambda)) => cx.make(lambda.old_uniq),
        ("new_uniq", Some(lambda)) => cx.binary(&lambda.module_md5),
        // Since OTP 27, every local fun names the init process as its creator.
        ("pid", Some(_)) => Pid(0).term(),
        ("refc", Some(_)) => Term::int(1),
        ("index" | "new_index" | "uniq" | "new_uniq" | "pid" | "refc", None) => atom::UNDEFINED.term(),
        _ => return Err(Raise::BADARG),
    };
    Ok(cx.make((item, value)))
}

#[bif("erlang:fun_info_mfa/1", reads)]
fn fun_info_mfa(fun: Fun<'_>) -> (Atom, Term<'static>, u32) {
    (fun.callable.module, name_of(fun), fun.callable.arity)
}
