//! `erl_ddll`. Linked-in drivers are left out, so none ever loads.

use purlin_term::{Atom, Term, atom};
use purlin_vm::{BifResult, Raise, bif};

const BUILT_IN: [&str; 3] = ["tcp_inet", "udp_inet", "ram_file_drv"];

fn is_built_in(driver: Term<'_>) -> BifResult<'static, bool> {
    let by_atom = driver.as_atom().map(|name| name.text().into());
    let name =
        by_atom.or_else(|| purlin_term::iodata::to_bytes(driver).map(Vec::from)).ok_or(Raise::BADARG)?;
    Ok(BUILT_IN.iter().any(|known| known.as_bytes() == name))
}

#[bif("erl_ddll:try_load/3")]
fn try_load<'a>(_path: Term<'a>, driver: Term<'a>, _options: Term<'a>) -> BifResult<'a, (Atom, Atom)> {
    let reason =
        if is_built_in(driver)? { atom!("linked_in_driver") } else { atom!("drivers_not_supported") };
    Ok((atom::ERROR, reason))
}

#[bif("erl_ddll:try_unload/2")]
fn try_unload<'a>(driver: Term<'a>, _options: Term<'a>) -> BifResult<'a, (Atom, Atom)> {
    Ok((atom::ERROR, if is_built_in(driver)? { atom!("linked_in_driver") } else { atom!("not_loaded") }))
}

#[bif("erl_ddll:loaded_drivers/0")]
fn loaded_drivers() -> (Atom, Vec<&'static str>) {
    (atom::OK, BUILT_IN.into())
}

#[bif("erl_ddll:format_error_int/1")]
fn format_error(reason: Atom) -> BifResult<'static, &'static str> {
    match reason.text() {
        "drivers_not_supported" => Ok("Purlin does not load linked-in drivers; use a NIF or a port program"),
        "linked_in_driver" => Ok("The driver is part of the runtime, and cannot be loaded or unloaded"),
        "not_loaded" => Ok("The driver is not loaded"),
        _ => Err(Raise::BADARG),
    }
}
