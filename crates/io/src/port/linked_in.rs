//! `erl_ddll`. The drivers of OTP's kernel and the two trace ports are built in, and no other can be loaded.

use purlin_term::iodata::IoData;
use purlin_term::{Atom, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};

const BUILT_IN: [&str; 3] = ["tcp_inet", "udp_inet", "ram_file_drv"];

fn is_built_in(name: Term<'_>) -> BifResult<'static, bool> {
    let text =
        name.as_atom().map(|name| name.text().into()).or_else(|| Some(name.decode::<IoData<'_>>()?.to_vec()));
    let text: Vec<u8> = text.ok_or(Raise::BADARG)?;
    Ok(BUILT_IN.iter().any(|known| known.as_bytes() == text))
}

fn refusal(name: Term<'_>, otherwise: Atom) -> BifResult<'static, (Atom, Atom)> {
    Ok((atom::ERROR, if is_built_in(name)? { atom!("linked_in_driver") } else { otherwise }))
}

#[bif("erl_ddll:try_load/3", pure)]
fn try_load(_path: Term<'_>, name: Term<'_>, _options: Vec<Term<'_>>) -> BifResult<'static, (Atom, Atom)> {
    refusal(name, atom!("linked_in_drivers_not_supported"))
}

#[bif("erl_ddll:try_unload/2", pure)]
fn try_unload(name: Term<'_>, _options: Vec<Term<'_>>) -> BifResult<'static, (Atom, Atom)> {
    refusal(name, atom!("not_loaded"))
}

#[bif("erl_ddll:loaded_drivers/0", pure)]
fn loaded_drivers() -> (Atom, Vec<&'static str>) {
    (atom::OK, BUILT_IN.into())
}

/// No driver is ever loaded or unloaded, so the one message that a monitor sends comes at once.
#[bif("erl_ddll:monitor/2")]
fn monitor<'a>(cx: &'a Context, tag: Atom, (name, event): (Term<'a>, Atom)) -> BifResult<'a> {
    if tag != atom!("driver") || !matches!(event.text(), "loaded" | "unloaded" | "unloaded_only") {
        return Err(Raise::BADARG);
    }
    let (change, state) = if is_built_in(name)? {
        (atom!("UP"), atom!("permanent"))
    } else {
        (atom!("DOWN"), atom!("unloaded"))
    };
    let reference = cx.reference(purlin_term::identifier::next_reference_id(), None);
    cx.send(cx.process().pid, cx.make((change, reference, tag, name, state)));
    Ok(reference)
}

#[bif("erl_ddll:demonitor/1", pure)]
fn demonitor(monitor: Term<'_>) -> BifResult<'static, bool> {
    monitor.is_reference().then_some(true).ok_or(Raise::BADARG)
}

#[bif("erl_ddll:info/2", reads)]
fn info<'a>(cx: &'a Context, name: Term<'a>, item: Atom) -> BifResult<'a> {
    match item.text() {
        _ if !is_built_in(name)? => Err(Raise::BADARG),
        "linked_in_driver" => Ok(Term::bool(true)),
        "permanent" => Ok(Term::bool(false)),
        "processes" | "driver_options" | "port_count" | "awaiting_load" | "awaiting_unload" => {
            Ok(cx.make(atom!("linked_in_driver")))
        }
        _ => Err(Raise::BADARG),
    }
}

#[bif("erl_ddll:format_error_int/1", pure)]
fn format_error(code: Atom) -> BifResult<'static, &'static str> {
    match code.text() {
        "linked_in_drivers_not_supported" => {
            Ok("Purlin leaves out linked-in drivers; use a NIF or a port program")
        }
        "linked_in_driver" => Ok("The driver is built in, and cannot be loaded or unloaded"),
        "not_loaded" => Ok("The driver is not loaded"),
        _ => Err(Raise::BADARG),
    }
}
