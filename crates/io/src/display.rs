//! Output that needs no I/O server, for debugging and for failures during boot.

use std::io;

use purlin_term::{Atom, Term};
use purlin_vm::{BifResult, Raise, bif};
use rustix::stdio;

use crate::descriptor::write_all;
use crate::reply::posix;

#[bif("erlang:display/1", writes)]
fn display(term: Term<'_>) -> bool {
    _ = write_all(stdio::stdout(), format!("{term}\r\n").as_bytes());
    true
}

#[bif("erlang:display_string/2", writes)]
fn display_string(device: Atom, text: Term<'_>) -> BifResult<'static, bool> {
    let write: fn(&[u8]) -> io::Result<()> = match device.text() {
        "stdout" => |bytes| write_all(stdio::stdout(), bytes),
        "stderr" => |bytes| write_all(stdio::stderr(), bytes),
        "stdin" => crate::tty::put_back,
        _ => return Err(Raise::BADARG),
    };
    let bytes =
        text.as_binary().map(|binary| binary.to_vec()).or_else(|| text.decode().map(String::into_bytes));
    write(&bytes.ok_or(Raise::BADARG)?).map_err(|error| Raise::BADARG.because(posix(&error).term()))?;
    Ok(true)
}
