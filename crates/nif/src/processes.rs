//! Processes, ports and messages. An `ErlNifPid` and an `ErlNifPort` each hold one term.

use std::ffi::c_int;

use purlin_term::{OwnedTerm, atom};
use purlin_vm::observer::{self, Event};
use purlin_vm::process::{self, Address, Signal, registry, table};

use crate::env::Env;
use crate::env::Place;
use crate::ffi::{OutTerm, Term, Word};

#[unsafe(no_mangle)]
extern "C" fn enif_self<'a>(env: &Env, out: &'a mut std::mem::MaybeUninit<Word>) -> Option<&'a mut Word> {
    env.caller.map(|pid| out.write(pid.term().into()))
}

#[unsafe(no_mangle)]
extern "C" fn enif_send(env: Option<&Env>, to: &Word, _: Option<&Env>, message: Word) -> c_int {
    // A process may be killed during a dirty call.
    let is_dead = env.and_then(|env| env.caller).is_some_and(|caller| !table::exists(caller));
    let Some(to) = to.get().as_pid().filter(|_| !is_dead) else { return 0 };
    let is_lost = !table::exists(to);
    match env.map(|env| (&env.place, env.caller)) {
        Some((Place::Process(cx), _)) => cx.announce(|| Event::Sent { to, message: message.get(), is_lost }),
        Some((_, Some(caller))) => observer::announce_for(caller, || {
            let message = OwnedTerm::new(message.get());
            Box::new(move |cx| cx.announce(|| Event::Sent { to, message: message.get(), is_lost }))
        }),
        _ => (),
    }
    process::send_signal(to, Signal::Message(OwnedTerm::new(message.get()))).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_local_pid(_: Option<&Env>, term: Word, out: OutTerm) -> c_int {
    out.give(term.get().as_pid().map(|_| term.get()))
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_local_port(_: Option<&Env>, term: Word, out: OutTerm) -> c_int {
    out.give(term.get().as_port().map(|_| term.get()))
}

#[unsafe(no_mangle)]
extern "C" fn enif_set_pid_undefined(out: OutTerm) {
    out.give(atom::UNDEFINED.term());
}

#[unsafe(no_mangle)]
extern "C" fn enif_is_pid_undefined(pid: &Word) -> c_int {
    (pid.get() == atom::UNDEFINED).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_is_current_process_alive(env: &Env) -> c_int {
    env.caller.is_some_and(table::exists).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_is_process_alive(_: Option<&Env>, pid: &Word) -> c_int {
    pid.get().as_pid().is_some_and(table::exists).into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_is_port_alive(_: Option<&Env>, port: &Word) -> c_int {
    port.get().decode().is_some_and(Address::exists).into()
}

fn whereis(name: Term) -> Option<Term> {
    name.as_atom().and_then(registry::whereis).map(Address::term)
}

#[unsafe(no_mangle)]
extern "C" fn enif_whereis_pid(_: Option<&Env>, name: Word, out: OutTerm) -> c_int {
    out.give(whereis(name.get()).filter(|found| found.is_pid()))
}

#[unsafe(no_mangle)]
extern "C" fn enif_whereis_port(_: Option<&Env>, name: Word, out: OutTerm) -> c_int {
    out.give(whereis(name.get()).filter(|found| found.is_port()))
}

#[unsafe(no_mangle)]
extern "C" fn enif_port_command(env: Option<&Env>, to: &Word, _: Option<&Env>, data: Word) -> c_int {
    let command = to.get().as_port().zip(purlin_term::iodata::to_bytes(data.get()));
    command
        .is_some_and(|(port, data)| purlin_io::port::command(port, env.and_then(|env| env.caller), &data))
        .into()
}
