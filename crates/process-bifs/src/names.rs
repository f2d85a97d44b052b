//! Registered names.

use purlin_term::{Atom, Term, atom};
use purlin_vm::observer::Event;
use purlin_vm::process::Address;
use purlin_vm::process::registry::{self, RegisterError};
use purlin_vm::{BifResult, Context, Raise, bif};

#[bif("erlang:register/2", writes)]
fn register(cx: &Context, name: Term<'_>, holder: Term<'_>) -> BifResult<'static, bool> {
    let cause = match (name.as_atom().filter(|&name| name != atom::UNDEFINED), holder.decode::<Address>()) {
        (Some(name), Some(address)) => match registry::register(name, address) {
            Ok(()) => {
                cx.announce(|| Event::Register(address, name));
                return Ok(true);
            }
            Err(RegisterError::NotAlive) => atom!("notalive"),
            Err(RegisterError::HasAName) => atom!("registered_name"),
            Err(RegisterError::NameTaken) => atom!("none"),
        },
        _ => atom!("none"),
    };
    Err(Raise::BADARG.because(cause.term()))
}

#[bif("erlang:unregister/1", writes)]
fn unregister(cx: &Context, name: Atom) -> BifResult<'static, bool> {
    registry::whereis(name).into_iter().for_each(|holder| cx.announce(|| Event::Unregister(holder, name)));
    registry::unregister(name).then_some(true).ok_or(Raise::BADARG)
}

#[bif("erlang:whereis/1", reads)]
fn whereis(name: Atom) -> Term<'static> {
    registry::whereis(name).map_or(atom::UNDEFINED.term(), Address::term)
}

#[bif("erlang:registered/0", reads)]
fn registered() -> Vec<Atom> {
    registry::names()
}
