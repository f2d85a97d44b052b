//! Runs the scenarios of `tests/cluster` between nodes on loopback, each with an `epmd` of its own.
//!
//! If `PURLIN_TEST_STOCK_ERL` is the path of stock OTP's `erl`, each also runs with stock on either side.

mod support;

use std::ffi::OsStr;
use std::fs;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use support::{finish, output_of, purlin, repository, scratch};

/// It has the compiled scenarios, and the links to Purlin.
static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = scratch("cluster/built");
    let sources =
        fs::read_dir(repository().join("tests/cluster")).unwrap().map(|entry| entry.unwrap().path());
    output_of(purlin(&directory, &["erlc", "-Werror", "+nowarn_deprecated_catch"]).args(sources));
    output_of(&mut purlin(&directory, &["shims", "."]));
    directory
});

/// A port that nothing listens on, for a daemon that ends with the test.
struct Host {
    directory: PathBuf,
    port: u16,
    epmd: Option<Child>,
}

impl Host {
    fn new(name: &str) -> Host {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
        Host { directory: scratch(&format!("cluster/{name}")), port, epmd: None }
    }

    fn with_epmd(name: &str) -> Host {
        let mut host = Host::new(name);
        let mut epmd = host.command(BUILT.join("epmd")).spawn().unwrap();
        while TcpStream::connect((Ipv4Addr::LOCALHOST, host.port)).is_err() {
            assert_eq!(epmd.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(5));
        }
        host.epmd = Some(epmd);
        host
    }

    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let flags = "-setcookie test -kernel inet_dist_use_interface {127,0,0,1} -kernel net_setuptime 120";
        let start_epmd = if self.epmd.is_some() { "-start_epmd false" } else { "" };
        let mut command = Command::new(program);
        command.current_dir(&self.directory).stdin(Stdio::null()).env_remove("PURLIN_GC_STRESS");
        command.env("ERL_EPMD_PORT", self.port.to_string()).env("ERL_EPMD_ADDRESS", "127.0.0.1");
        command.env("ERL_AFLAGS", format!("{flags} {start_epmd} +S 2:2 +sbwt none"));
        command
    }

    fn epmd(&self, arguments: &[&str]) -> (Option<i32>, String) {
        let finished = finish(self.command(BUILT.join("epmd")).args(arguments));
        (finished.code, finished.output)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        match &mut self.epmd {
            Some(epmd) => _ = epmd.kill().and_then(|()| epmd.wait()),
            None => _ = self.epmd(&["-kill"]),
        }
    }
}

fn check(module: &str, function: &str) {
    let purlin = &BUILT.join("erl");
    let stock = std::env::var_os("PURLIN_TEST_STOCK_ERL").map(PathBuf::from);
    let mut pairs: Vec<(&str, &Path, &Path)> = vec![("alone", purlin, purlin)];
    if let Some(stock) = &stock {
        pairs.extend([("to-stock", &**purlin, &**stock), ("from-stock", stock, purlin)]);
    }
    for (name, own, other) in pairs {
        let host = Host::with_epmd(&format!("{function}-{name}"));
        let mut command = host.command(own);
        command.args(["-noinput", "-name", "a@127.0.0.1", "-s", "cluster", "main", "-pa"]).arg(&*BUILT);
        output_of(command.args(["-extra", module, function]).args([own, other]));
    }
}

#[test]
fn every_signal_crosses() {
    check("signals", "all");
}

#[test]
fn trace_tokens_and_events_cross() {
    check("tokens", "traces");
}

#[test]
fn rpc_global_pg_peer_and_pool_work() {
    check("services", "libraries");
}

#[test]
fn a_mnesia_replica_catches_up() {
    check("services", "mnesia");
}

#[test]
fn a_remote_shell_evaluates_on_the_other_node() {
    check("services", "remote_shell");
}

#[test]
fn nodes_connect_over_tls() {
    check("services", "tls");
}

#[test]
fn a_wrong_cookie_and_a_taken_name_are_refused() {
    check("faults", "refusals");
}

#[test]
fn a_malformed_packet_closes_only_its_connection() {
    check("faults", "malformed_packets");
}

#[test]
fn a_peer_that_dies_or_hangs_is_noticed() {
    check("faults", "vanishing_peers");
}

#[test]
fn a_node_changes_its_name_and_keeps_its_pids() {
    check("faults", "names");
}

#[test]
fn a_named_node_starts_epmd_unless_told_not_to() {
    let host = Host::new("epmd");
    let erl = |flags: &str| {
        let list = "{ok, Names} = erl_epmd:names({127,0,0,1}), io:write([N || {N, _} <- Names]), halt().";
        let mut command = host.command(BUILT.join("erl"));
        finish(
            command.args(["-noinput", "-sname", "a@localhost", "-eval", list]).args(flags.split_whitespace()),
        )
    };
    for flags in ["-start_epmd false", "-epmd /bin/true"] {
        assert_eq!(erl(flags).code, Some(1));
        assert_eq!(host.epmd(&["-names"]), (Some(1), "epmd: Cannot connect to local epmd\n".into()));
    }
    assert_eq!(erl("").output, "[[97]]");
    let empty = format!("epmd: up and running on port {} with data:\n", host.port);
    assert_eq!(host.epmd(&["-names"]), (Some(0), empty));
    assert_eq!(host.epmd(&["-kill"]), (Some(0), "Killed\n".into()));
}

#[test]
fn the_example_runs() {
    let host = Host::with_epmd("example");
    output_of(purlin(&host.directory, &["erlc"]).arg(repository().join("examples/cluster.erl")));
    let flags = "-noshell -sname first@localhost -run cluster main -s init stop";
    assert_eq!(
        output_of(host.command(BUILT.join("erl")).args(flags.split(' '))),
        "first@localhost counted 6 words\nsecond@localhost counted 5 words\nsecond@localhost has stopped\n"
    );
}
