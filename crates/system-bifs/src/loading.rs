//! Loading, deleting and purging modules.

use std::sync::Arc;

use parking_lot::Mutex;
use purlin_term::{Atom, Binary, Callable, Resource, Term, atom};
use purlin_vm::code::{self, Module, NotPurged, Purge};
use purlin_vm::process::report;
use purlin_vm::{Bif, BifResult, Context, Raise, bif, scheduler};

/// Empty once it has been loaded.
struct Prepared(Mutex<Option<Arc<Module>>>);

fn prepared(term: Term<'_>) -> Option<&Prepared> {
    term.as_resource()?.get()
}

/// Ends the BIF with `finish` once each scheduler has begun and ended another time slice. A process that was
/// spawned just before the code changes thus starts in the present code, as it does on stock.
fn after_a_round<'a>(
    cx: &'a Context,
    finish: impl for<'b> FnOnce(&'b Context) -> BifResult<'b> + Send + 'static,
) -> BifResult<'a> {
    Err(cx.wait_for_answer(|responder| {
        scheduler::after_epoch(|| scheduler::after_epoch(|| responder.respond(finish)));
    }))
}

#[bif("erts_internal:prepare_loading/2")]
fn prepare_loading<'a>(cx: &'a Context, name: Atom, bytes: Binary<'a>) -> BifResult<'a> {
    cx.charge(bytes.len() / 64);
    let problem = match Module::prepare(&bytes) {
        Ok(module) if module.name == name => {
            let prepared = Resource::new(Prepared(Mutex::new(Some(module))), bytes.len());
            return match code::current(name) {
                None => Ok(cx.resource(prepared)),
                Some(_) => after_a_round(cx, |cx| Ok(cx.resource(prepared))),
            };
        }
        Ok(module) => format!("the file holds the module {}", module.name),
        Err(error) => error.to_string(),
    };
    report::error(
        cx.process(),
        cx,
        "Error loading module ~tp:~n  ~ts~n",
        &[name.term(), cx.string(&problem)],
    );
    Ok(cx.make((atom::ERROR, atom!("badfile"))))
}

#[bif("erlang:has_prepared_code_on_load/1", reads)]
fn has_prepared_code_on_load(code: Term<'_>) -> BifResult<'static, bool> {
    let module = prepared(code).and_then(|code| code.0.lock().clone()).ok_or(Raise::BADARG)?;
    Ok(module.file.on_load.is_some())
}

#[bif("erlang:finish_loading/1")]
fn finish_loading<'a>(cx: &'a Context, list: Vec<Term<'a>>) -> BifResult<'a> {
    // Two callers must not both load one prepared module.
    static LOADING: Mutex<()> = Mutex::new(());
    let _loading = LOADING.lock();
    let list = list.into_iter().map(prepared).collect::<Option<Vec<_>>>().ok_or(Raise::BADARG)?;
    let modules =
        list.iter().map(|code| code.0.lock().clone()).collect::<Option<Vec<_>>>().ok_or(Raise::BADARG)?;
    let mut names: Vec<_> = modules.iter().map(|module| module.name).collect();
    let has_on_load = modules.iter().any(|module| module.file.on_load.is_some());
    if has_on_load && modules.len() > 1 {
        return Err(Raise::SYSTEM_LIMIT);
    }
    names.sort();
    let repeated: Vec<_> =
        names.chunk_by(Atom::eq).filter(|same| same.len() > 1).map(|same| same[0]).collect();
    if !repeated.is_empty() {
        return Ok(cx.make((atom!("duplicated"), repeated)));
    }
    if let Err(blocked) = code::load(&modules) {
        return Ok(cx.make((atom!("not_purged"), cx.list(blocked.into_iter().map(|NotPurged(name)| name)))));
    }
    list.iter().for_each(|code| *code.0.lock() = None);
    names.iter().filter(|_| !has_on_load).for_each(|&name| purlin_trace::code_replaced(name));
    Ok(if has_on_load { cx.make((atom!("on_load"), names)) } else { atom::OK.term() })
}

#[bif("erlang:finish_after_on_load/2")]
fn finish_after_on_load(name: Atom, keep: bool) -> BifResult<'static, bool> {
    code::finish_on_load(name, keep).then_some(()).ok_or(Raise::BADARG)?;
    keep.then(|| purlin_trace::code_replaced(name));
    Ok(true)
}

#[bif("erlang:delete_module/1")]
fn delete_module(cx: &Context, name: Atom) -> BifResult<'_> {
    after_a_round(cx, move |cx| {
        let deleted = code::delete(name).map_err(|_| {
            report::error(cx.process(), cx, "Module ~tp must be purged before deleting~n", &[name.term()]);
            Raise::BADARG
        })?;
        purlin_trace::code_replaced(name);
        Ok(if deleted { atom::TRUE } else { atom::UNDEFINED }.term())
    })
}

#[bif("erlang:check_old_code/1", reads)]
fn check_old_code(name: Atom) -> bool {
    code::versions(name).old.is_some()
}

/// Only `erts_code_purger` may call it, since only that checks every process between the steps.
#[bif("erts_internal:purge_module/2")]
fn purge_module(cx: &Context, name: Atom, step: Atom) -> BifResult<'static, bool> {
    if !cx.process().is_system {
        return Err(Raise::error(atom!("notsup").term()));
    }
    match step.text() {
        "prepare" => Ok(code::begin_purge(name, Purge::Old)),
        "prepare_on_load" => Ok(code::begin_purge(name, Purge::Rejected)),
        "complete" | "abort" => {
            let completes = step == atom!("complete");
            code::end_purge(name, completes);
            Ok(completes)
        }
        _ => Err(Raise::BADARG),
    }
}

#[bif("erlang:module_loaded/1", reads)]
fn module_loaded(name: Atom) -> bool {
    code::current(name).is_some()
}

#[bif("erlang:loaded/0", reads)]
fn loaded(cx: &Context) -> Term<'_> {
    let all = code::all_versions().into_iter();
    cx.list(
        all.filter(|(_, versions)| versions.current.is_some() || versions.old.is_some())
            .map(|(name, _)| name),
    )
}

#[bif("erlang:pre_loaded/0", reads)]
fn pre_loaded(cx: &Context) -> Term<'_> {
    cx.list(code::all_versions().into_iter().filter(|(_, versions)| versions.preloaded).map(|(name, _)| name))
}

#[bif("erlang:function_exported/3", reads)]
fn function_exported(module: Atom, function: Atom, arity: i64) -> bool {
    let callable =
        u32::try_from(arity).ok().and_then(|arity| Callable::existing_export(module, function, arity));
    callable.is_some_and(|callable| code::resolve(callable).is_some())
}

#[bif("erlang:is_builtin/3", reads)]
fn is_builtin(module: Atom, function: Atom, arity: i64) -> bool {
    usize::try_from(arity).is_ok_and(|arity| Bif::find(module, function, arity).is_some())
}

#[bif("erts_internal:beamfile_chunk/2", pure)]
fn beamfile_chunk<'a>(cx: &'a Context, file: Binary<'a>, id: Vec<u8>) -> BifResult<'a> {
    let id: [u8; 4] = id.try_into().map_err(|_| Raise::BADARG)?;
    Ok(purlin_beamfile::chunk(&file, &id)
        .ok()
        .flatten()
        .map_or(atom::UNDEFINED.term(), |chunk| cx.binary(&chunk)))
}

#[bif("erts_internal:beamfile_module_md5/1", pure)]
fn beamfile_module_md5<'a>(cx: &'a Context, file: Binary<'a>) -> Term<'a> {
    purlin_beamfile::module_md5(&file).map_or(atom::UNDEFINED.term(), |md5| cx.binary(&md5))
}

#[bif("code:coverage_support/0", reads)]
fn coverage_support() -> bool {
    false
}

/// These are documented to raise `badarg` on a runtime that has no coverage support.
#[bif(
    "code:get_coverage/2",
    "code:get_coverage_mode/0,1",
    "code:reset_coverage/1",
    "code:set_coverage_mode/1",
    "code:get_debug_info/1",
    reads
)]
fn without_coverage(_first: Option<Term<'_>>, _second: Option<Term<'_>>) -> BifResult<'static> {
    Err(Raise::BADARG)
}
