//! Stopping the node.

use std::sync::OnceLock;

use purlin_term::{Atom, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif, scheduler};

use crate::options::{bad_option, option_list};

const FLUSH_TIMEOUT_STATUS: i32 = 255;

/// The default of `flush_timeout`, in milliseconds.
pub static FLUSH_TIMEOUT: OnceLock<u32> = OnceLock::new();

#[bif("erlang:halt/2")]
fn halt<'a>(cx: &'a Context, status: Term<'a>, options: Term<'a>) -> BifResult<'a> {
    let (mut flush, mut flush_timeout) = (true, FLUSH_TIMEOUT.get().copied());
    for option in option_list(Some(options))? {
        let (name, value) = option.decode::<(Atom, Term<'_>)>().ok_or_else(bad_option)?;
        match name.text() {
            "flush" => flush = value.as_bool().ok_or_else(bad_option)?,
            "flush_timeout" if value == atom!("infinity") => flush_timeout = None,
            "flush_timeout" => flush_timeout = Some(value.decode::<u32>().ok_or_else(bad_option)?),
            _ => return Err(bad_option()),
        }
    }
    if status == atom!("abort") {
        std::process::abort();
    }
    if let Some(slogan) = status.decode::<String>() {
        // The caller waits, so that it is in the dump like any other process.
        return Err(cx.wait_for_answer(|_never| {
            scheduler::spawn_thread("crash dump", move || scheduler::crash(&slogan));
        }));
    }
    let status = match status.as_big() {
        Some(big) => big.magnitude.first().copied().filter(|_| !big.negative),
        None => status.decode::<u64>(),
    };
    let status = status.ok_or(Raise::BADARG)? as u8;
    if let Some(milliseconds) = flush_timeout {
        scheduler::spawn_thread("halt", move || {
            std::thread::sleep(std::time::Duration::from_millis(milliseconds.into()));
            scheduler::halt(FLUSH_TIMEOUT_STATUS, false);
        });
    }
    scheduler::halt(status.into(), flush)
}
