//! Processes, ports and messages. An `ErlNifPid` and an `ErlNifPort` each hold one term.

use std::ffi::c_int;

use purlin_term::{OwnedTerm, atom};
use purlin_vm::process::{self, Address, Signal, registry, table};

use crate::env::Env;
use crate::ffi::{Out, Term};

#[unsafe(no_mangle)]
extern "C" fn enif_self<'a>(env: &Env, out: &'a mut std::mem::MaybeUninit<Term>) -> Option<&'a mut Term> {
    env.caller.map(|pid| out.write(pid.term()))
}

#[unsafe(no_mangle)]
extern "C" fn enif_send(_: Option<&Env>, to: &Term, _: Option<&Env>, message: Term) -> c_int {
    to.as_pid().is_some_and(|to| process::send_signal(to, Signal::Message(OwnedTerm::new(message)))).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_local_pid(_: Option<&Env>, term: Term, out: Out<Term>) -> c_int {
    out.give(term.as_pid().map(|_| term))
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_local_port(_: Option<&Env>, term: Term, out: Out<Term>) -> c_int {
    out.give(term.as_port().map(|_| term))
}

#[unsafe(no_mangle)]
extern "C" fn enif_set_pid_undefined(out: Out<Term>) {
    out.give(atom::UNDEFINED.term());
}

#[unsafe(no_mangle)]
extern "C" fn enif_is_pid_undefined(pid: &Term) -> c_int {
    (*pid == atom::UNDEFINED).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_is_current_process_alive(env: &Env) -> c_int {
    env.caller.is_some_and(table::exists).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_is_process_alive(_: Option<&Env>, pid: &Term) -> c_int {
    pid.as_pid().is_some_and(table::exists).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_is_port_alive(_: Option<&Env>, port: &Term) -> c_int {
    port.decode().is_some_and(Address::exists).into()
}

fn whereis(name: Term) -> Option<Term> {
    name.as_atom().and_then(registry::whereis).map(Address::term)
}

#[unsafe(no_mangle)]
extern "C" fn enif_whereis_pid(_: Option<&Env>, name: Term, out: Out<Term>) -> c_int {
    out.give(whereis(name).filter(|found| found.is_pid()))
}

#[unsafe(no_mangle)]
extern "C" fn enif_whereis_port(_: Option<&Env>, name: Term, out: Out<Term>) -> c_int {
    out.give(whereis(name).filter(|found| found.is_port()))
}
