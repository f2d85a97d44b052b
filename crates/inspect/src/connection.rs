//! Finding a node, and talking to it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use purlin_attach::directory;
use purlin_attach::protocol::{Request, write_line};
use rustix::net::sockopt::socket_peercred;
use serde::de::DeserializeOwned;

use crate::Result;

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Connection {
    pub pid: u32,
    answers: BufReader<UnixStream>,
}

/// The pids of this user's nodes.
pub fn own_nodes() -> Vec<u32> {
    let user = rustix::process::geteuid().as_raw();
    let directories = directory::candidates(Path::new("/"), user).into_iter();
    let mut pids: Vec<_> = directories
        .filter(|it| directory::is_private(it, user))
        .flat_map(|it| directory::sweep(&it))
        .collect();
    pids.sort_unstable();
    pids
}

/// A node in a container, or with a private `/tmp`, has its socket under its own root and by its own pid.
fn sockets_of(pid: u32) -> Option<Vec<PathBuf>> {
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let fields = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::split_whitespace);
    let user = fields("Uid:")?.nth(1)?.parse().ok()?;
    let inner_pid = fields("NSpid:").and_then(Iterator::last).map_or(pid.to_string(), String::from);
    let roots = [format!("/proc/{pid}/root"), "/".into()];
    let directories = roots.iter().flat_map(|root| directory::candidates(root.as_ref(), user));
    Some(directories.map(|directory| directory.join(&inner_pid)).collect())
}

impl Connection {
    pub fn open(pid: u32) -> Result<Connection> {
        let sockets = sockets_of(pid).ok_or_else(|| format!("there is no process {pid}"))?;
        let is_the_node = |stream: &UnixStream| {
            socket_peercred(stream).is_ok_and(|peer| peer.pid.as_raw_pid().cast_unsigned() == pid)
        };
        let stream = sockets.iter().filter_map(|socket| UnixStream::connect(socket).ok()).find(is_the_node);
        let stream = stream.ok_or_else(|| {
            format!(
                "process {pid} is no Purlin node, or is another user's, or was started with PURLIN_ATTACH=off"
            )
        })?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Ok(Connection { pid, answers: BufReader::new(stream) })
    }

    pub fn send(&mut self, request: &Request) {
        // A node that refuses has closed its side, and its reason is still to be read.
        _ = write_line(self.answers.get_ref(), request);
    }

    /// Tells the node that no more is wanted.
    pub fn finish(&self) {
        _ = self.answers.get_ref().shutdown(Shutdown::Write);
    }

    /// None once the node has closed the connection.
    pub fn receive<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let mut line = Vec::new();
        let read = self.answers.read_until(b'\n', &mut line);
        if read.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock) {
            return Err(format!("node {} does not answer", self.pid).into());
        }
        if !line.ends_with(b"\n") {
            return Ok(None);
        }
        let answer: std::result::Result<T, String> = serde_json::from_slice(&line)
            .map_err(|_| format!("node {} runs another version of Purlin", self.pid))?;
        Ok(Some(answer?))
    }

    pub fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T> {
        self.send(request);
        Ok(self.receive()?.ok_or_else(|| format!("node {} has ended", self.pid))?)
    }
}
