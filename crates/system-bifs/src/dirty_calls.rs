//! `erts_debug:dirty*`, with which programs put work of a chosen kind on the dirty threads.

use std::thread::sleep;
use std::time::Duration;

use purlin_term::{Atom, OwnedTerm, Pid, Term, atom};
use purlin_vm::process::{send, table};
use purlin_vm::scheduler::{DIRTY_CPU, DIRTY_IO};
use purlin_vm::{BifResult, Context, Raise, bif};

const COPIES: usize = 1000;

#[bif("erts_debug:dirty_cpu/2")]
fn dirty_cpu<'a>(cx: &'a Context, operation: Atom, argument: Term<'a>) -> BifResult<'a> {
    run(cx, atom!("dirty_cpu"), operation, argument)
}

#[bif("erts_debug:dirty_io/2")]
fn dirty_io<'a>(cx: &'a Context, operation: Atom, argument: Term<'a>) -> BifResult<'a> {
    run(cx, atom!("dirty_io"), operation, argument)
}

#[bif("erts_debug:dirty/3")]
fn dirty<'a>(cx: &'a Context, place: Atom, operation: Atom, argument: Term<'a>) -> BifResult<'a> {
    run(cx, place, operation, argument)
}

fn run<'a>(cx: &'a Context, place: Atom, operation: Atom, argument: Term<'a>) -> BifResult<'a> {
    let (caller, argument) = (cx.process().pid, OwnedTerm::new(argument));
    let work = move || perform(caller, place, operation.text(), argument.get());
    let pool = match place.text() {
        "normal" => return finish(cx, work()),
        "dirty_cpu" => &DIRTY_CPU,
        "dirty_io" => &DIRTY_IO,
        _ => return Err(Raise::BADARG),
    };
    Err(cx.run_dirty(pool, work, finish))
}

fn finish(cx: &Context, outcome: Result<OwnedTerm, Atom>) -> BifResult<'_> {
    outcome.map(|value| value.move_to(cx)).map_err(|reason| Raise::error(reason.term()))
}

fn perform(caller: Pid, place: Atom, operation: &str, argument: Term<'_>) -> Result<OwnedTerm, Atom> {
    let tell = |tag: Atom| {
        let to = argument.as_pid().ok_or(atom::BADARG)?;
        send(to, OwnedTerm::build(|heap| heap.make((tag, caller))));
        Ok::<_, Atom>(())
    };
    match operation {
        "scheduler" if argument == atom!("type") => return Ok(OwnedTerm::new(place.term())),
        "copy" => return Ok(OwnedTerm::build(|heap| heap.list([heap.copy(argument); COPIES]))),
        "error" => return Err(argument.as_atom().unwrap_or(atom::BADARG)),
        // Stock moves the call between kinds of scheduler so many times. An odd count fails.
        "reschedule" if argument.decode::<u64>().is_some_and(|count| count % 2 == 0) => {}
        "wait" => sleep(Duration::from_millis(argument.decode::<u32>().ok_or(atom::BADARG)?.into())),
        "ready_wait6_done" => {
            tell(atom!("ready"))?;
            sleep(Duration::from_secs(6));
            tell(atom!("done"))?;
        }
        // A process cannot exit while it holds its scheduler.
        "alive_waitexiting" | "alive_waitexitingonly" if place != atom!("normal") => {
            tell(atom!("alive"))?;
            while table::exists(caller) {
                sleep(Duration::from_millis(1));
            }
        }
        _ => return Err(atom::BADARG),
    }
    Ok(OwnedTerm::new(atom::OK.term()))
}
