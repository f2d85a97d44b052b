//! `purlin top`, `purlin profile` and `purlin explain`, on nodes that the tests start.

#[allow(dead_code)]
mod support;
#[allow(dead_code)]
#[path = "support/terminal.rs"]
mod terminal;

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use support::{finish, output_of, purlin, repository, scratch};
use terminal::Terminal;

const HOSTILE: &str = "<i>&\";\x1b[2J";
/// Starts a process that burns CPU under that name, and has it in its mailbox.
const START_HOSTILE: &str = r#"Name = '<i>&";\e[2J', Pid = spawn(fun Spin() -> Spin() end), register(Name, Pid),
    Pid ! Name, io:format("ready~n")."#;

struct Node {
    child: Child,
    pid: String,
    directory: PathBuf,
}

impl Node {
    /// Waits for its first line.
    fn start(directory: PathBuf, command: &mut Command) -> Node {
        let mut child = command.env("PURLIN_JIT", "auto").stdout(Stdio::piped()).spawn().unwrap();
        assert_ne!(BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap(), 0);
        Node { pid: child.id().to_string(), child, directory }
    }

    fn evaluating(name: &str, expression: &str) -> Node {
        let directory = scratch(name);
        Node::start(directory.clone(), &mut purlin(&directory, &["erl", "-noinput", "-eval", expression]))
    }

    fn busy(name: &str) -> Node {
        let directory = scratch(name);
        Node::start(
            directory.clone(),
            purlin(&directory, &["run"]).arg(repository().join("examples/busy.erl")),
        )
    }

    fn tool(&self, arguments: &[&str]) -> Command {
        let mut command = purlin(&self.directory, arguments);
        command.arg(&self.pid);
        command
    }

    fn snapshot(&self) -> Value {
        serde_json::from_str(&output_of(&mut self.tool(&["top", "--json"]))).unwrap()
    }

    /// Uses the tool again until it prints what is wanted, which takes until the compiler has caught up.
    fn until(&self, arguments: &[&str], is_wanted: impl Fn(&str) -> bool) -> String {
        let mut latest = String::new();
        for _ in 0..60 {
            latest = output_of(&mut self.tool(arguments));
            if is_wanted(&latest) {
                return latest;
            }
        }
        panic!("{arguments:?} still prints:\n{latest}");
    }

    fn socket(&self) -> PathBuf {
        format!("/tmp/purlin-attach-{}/{}", rustix::process::geteuid().as_raw(), self.pid).into()
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn has_line(text: &str, parts: &[&str]) -> bool {
    text.lines().any(|line| parts.iter().all(|part| line.contains(part)))
}

#[test]
fn top_finds_the_busy_process_and_the_long_mailbox() {
    let node = Node::busy("top");
    node.until(&["top", "--json"], |json| {
        serde_json::from_str::<Value>(json).unwrap()["busiest"][0]["name"] == "burner"
    });
    let snapshot = node.snapshot();
    assert_eq!(snapshot["longest_mailboxes"][0]["name"], "hoarder");
    assert_eq!(snapshot["longest_mailboxes"][0]["messages"], 5000);
    assert!(has_line(&output_of(&mut node.tool(&["top", "--once"])), &["hoarder", " 5000 "]));

    let mut top = Terminal::start(node.tool(&["top"]));
    top.resize(160).expect("burner").press("l").wait_until("the hoarder first", |top| {
        top.screen().contents().lines().nth(3).is_some_and(|line| line.contains("hoarder"))
    });
    top.press("\r").expect("Messages (5000)").expect("{job,1}").expect("busy.erl:8").press("\r");
    top.press("/burn\r").wait_until("only the burner", |top| {
        let screen = top.screen().contents();
        screen.contains("burner") && !screen.contains("hoarder")
    });
    top.press("/\x7f\x7f\x7f\x7f\r2")
        .expect("dirty cpu")
        .press("3")
        .expect("binary")
        .press("4")
        .expect("ac_tab");
    top.press("5").expect("QUEUED").press("6").expect("kernel_sup").expect("  <0.").press("q");
    assert!(top.finish().success());
}

#[test]
fn profile_names_a_hot_function_that_was_inlined() {
    let node = Node::busy("profile");
    let report = node.until(&["profile", "--seconds", "1", "-o", "out.folded", "--pid"], |report| {
        has_line(report, &["inlined", "busy:mix/1", "busy.erl:25"])
            && has_line(report, &["(garbage collection)"])
    });
    assert!(has_line(&report, &["busy:burn/0"]), "{report}");
    let folded = fs::read_to_string(node.directory.join("out.folded")).unwrap();
    assert!(folded.contains("busy:burn/0;busy:sum/2;busy:mix/1 "), "{folded}");
    node.until(&["explain", "busy", "sum/2", "--pid"], |listing| listing.contains("inlined busy:mix/1"));
}

#[test]
fn profile_follows_a_command_into_its_nodes_and_names_bifs_in_both_tiers() {
    let directory = scratch("follow");
    let work = "purlin:optimize({lists, reverse, 1}), L = lists:seq(1, 100000), \
        [length(lists:reverse(L)) || _ <- lists:seq(1, 30)], halt().";
    for mode in ["off", "auto"] {
        let script = format!("erl -noinput -eval '{work}' && erl -noinput -eval '{work}'; exit 3");
        let done =
            finish(purlin(&directory, &["profile", "--", "sh", "-c", &script]).env("PURLIN_JIT", mode));
        assert_eq!(done.code, Some(3), "{}", done.output);
        for parts in [&["of 2 nodes"][..], &["BIF", "lists:reverse/2"]] {
            assert!(has_line(&done.output, parts), "{parts:?} in {}", done.output);
        }
    }
}

#[test]
fn names_stay_text() {
    let node = Node::evaluating("hostile", START_HOSTILE);
    assert_eq!(node.snapshot()["longest_mailboxes"][0]["name"], HOSTILE);
    let shown = r#"<i>&";\u{1b}[2J"#;
    assert!(output_of(&mut node.tool(&["top", "--once"])).contains(shown));
    assert!(Terminal::start(node.tool(&["top"])).expect(shown).press("q").finish().success());
    let profile = |file| {
        let report = node.until(&["profile", "--by-process", "--seconds", "1", "-o", file, "--pid"], |it| {
            it.contains(shown)
        });
        assert!(!report.contains('\x1b'));
        fs::read_to_string(node.directory.join(file)).unwrap()
    };
    let svg = profile("out.svg");
    assert!(svg.contains("&lt;i&gt;&amp;") && !svg.contains("<i>") && !svg.contains('\x1b'));
    let speedscope: Value = serde_json::from_str(&profile("out.json")).unwrap();
    let mut names = speedscope["profiles"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap());
    assert!(names.any(|name| name.ends_with(HOSTILE)));
}

#[test]
fn clients_that_stall_vanish_or_send_rubbish_do_no_harm() {
    let mut node = Node::evaluating(
        "rubbish",
        r#"register(me, self()), io:format("ready~n"), receive _ -> halt(1) end."#,
    );
    let connect = |bytes: &[u8]| {
        let mut client = UnixStream::connect(node.socket()).unwrap();
        _ = client.write_all(bytes);
        client
    };
    let _stalled = [connect(b""), connect(b"{\"Snap")];
    drop(connect(b"\"Profile\"\n"));
    drop(connect(&[b'['; 100_000]));
    let mut answer = String::new();
    connect(b"\xff\0rubbish\n").read_to_string(&mut answer).unwrap();
    assert!(answer.contains("does not understand"), "{answer}");
    answer.clear();
    BufReader::new(connect(format!("{{\"Process\":{}}}\n", u64::MAX).as_bytes()))
        .read_line(&mut answer)
        .unwrap();
    assert!(answer.contains("has ended"), "{answer}");
    assert_eq!(node.snapshot()["longest_mailboxes"][0]["messages"], 0);
    assert!(node.child.try_wait().unwrap().is_none());
}

#[test]
fn only_a_node_that_allows_it_can_be_attached_to() {
    let directory = scratch("closed");
    let mut erl = purlin(&directory, &["erl", "-noinput", "-eval", r#"io:format("ready~n")."#]);
    let node = Node::start(directory, erl.env("PURLIN_ATTACH", "off"));
    let refused = finish(&mut node.tool(&["top"]));
    assert!(refused.code == Some(1) && refused.output.contains("is no Purlin node"), "{}", refused.output);
    let missing = finish(&mut purlin(&node.directory, &["top", "4294967295"]));
    assert_eq!(missing.output, "purlin: there is no process 4294967295\n");
}

#[test]
fn explain_shows_each_stage_with_its_source() {
    let directory = scratch("explain");
    let source = "-module(shape).\r\n-export([area/1]).\r\n\r\narea(R) -> 3.14 * square(R).\r\nsquare(X) -> X * X.\r\n";
    fs::create_dir(directory.join("a b")).unwrap();
    fs::write(directory.join("a b/shape.erl"), source).unwrap();
    let explain = |flags: &[&str]| {
        let mut command = purlin(&directory, &["explain", "a b/shape.erl", "area/1"]);
        output_of(command.args(flags).env("PURLIN_JIT", "auto"))
    };
    let quoted = "% shape.erl:4  area(R) -> 3.14 * square(R).";
    for (stage, text) in [
        ("core", "'area'/1 ="),
        ("beam", "fmul"),
        ("ssa", "float_op.mul"),
        ("lir", "Float(mul)"),
        ("asm", "vmulsd"),
    ] {
        let listing = explain(&["--stage", stage]);
        assert!(
            listing.contains(text) && listing.contains(quoted) && !listing.contains("'square'/1 ="),
            "{listing}"
        );
    }
    let cold = explain(&["--passes"]);
    assert!(
        cold.contains("after building")
            && cold.contains("did not inline shape:square/1: the call has not run"),
        "{cold}"
    );
    assert!(cold.contains("a float is boxed: it is returned"), "{cold}");
    let graph = explain(&["--cfg", "--run", "[shape:area(N) || N <- lists:seq(1, 900)]"]);
    assert!(graph.starts_with("digraph {") && graph.contains("inlined shape:square/1"), "{graph}");
}
