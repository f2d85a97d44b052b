//! Accepts clients, and serves each on a thread of its own, so that none can hold up the node or another.

use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use purlin_term::Pid;
use purlin_vm::scheduler;
use rustix::net::sockopt::socket_peercred;
use rustix::process::geteuid;
use serde::Serialize;

use crate::protocol::{Request, write_line};
use crate::snapshot::Watch;
use crate::{directory, inspection, profile};

const MOST_CLIENTS: usize = 32;
const LONGEST_REQUEST: u64 = 16 << 10;
/// For a client's first request, and for it to take an answer.
const PATIENCE: Duration = Duration::from_secs(10);

static SOCKET: OnceLock<PathBuf> = OnceLock::new();

/// Opens the socket. If there is nowhere to put it, the node runs without one.
pub fn listen() {
    let bound = directory::own().find_map(|directory| {
        let socket = directory.join(std::process::id().to_string());
        directory::remove_if_dead(&socket);
        Some((UnixListener::bind(&socket).ok()?, socket, directory))
    });
    let Some((listener, socket, directory)) = bound else { return };
    SOCKET.get_or_init(|| socket);
    scheduler::add_flush_hook(|| _ = SOCKET.get().map(std::fs::remove_file));
    scheduler::spawn_thread("attach", move || {
        directory::sweep(&directory);
        accept(&listener);
    });
}

fn accept(listener: &UnixListener) {
    let seats = Arc::new(());
    for client in listener.incoming() {
        match client {
            // The node may have run out of descriptors.
            Err(_) => thread::sleep(Duration::from_millis(100)),
            Ok(client) if !is_allowed(&client) => {
                refuse(&client, "only the node's own user or root can attach")
            }
            Ok(client) if Arc::strong_count(&seats) > MOST_CLIENTS => {
                refuse(&client, "too many clients are attached")
            }
            Ok(client) => {
                let seat = seats.clone();
                // The compiler needs a scheduler's stack. The node goes on if there is no thread to be had.
                let thread = thread::Builder::new().name("attached".into()).stack_size(8 << 20);
                _ = thread.spawn(move || drop((serve(&client), seat)));
            }
        }
    }
}

fn is_allowed(client: &UnixStream) -> bool {
    socket_peercred(client).is_ok_and(|peer| peer.uid.is_root() || peer.uid == geteuid())
}

/// A new socket always has room for so little.
fn refuse(client: &UnixStream, reason: &str) {
    _ = answer::<()>(client, Err(reason.into()));
}

fn answer<T: Serialize>(client: &UnixStream, result: Result<T, String>) -> io::Result<()> {
    write_line(client, &result)
}

fn serve(client: &UnixStream) -> io::Result<()> {
    client.set_read_timeout(Some(PATIENCE))?;
    client.set_write_timeout(Some(PATIENCE))?;
    let (mut requests, mut watch) = (BufReader::new(client), None);
    loop {
        let mut line = Vec::new();
        if requests.by_ref().take(LONGEST_REQUEST).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let Ok(request) = serde_json::from_slice(&line) else {
            return answer::<()>(client, Err("the node does not understand the request".into()));
        };
        client.set_read_timeout(None)?;
        match request {
            Request::Snapshot(query) => {
                answer(client, Ok(watch.get_or_insert_with(Watch::new).snapshot(&query)))
            }
            Request::Process(id) => answer(client, inspection::details(Pid(id))),
            Request::Explain { module, function, stage } => {
                answer(client, inspection::explain_loaded(&module, function.as_ref(), stage))
            }
            Request::Profile => return profile::serve(client),
        }?;
    }
}
