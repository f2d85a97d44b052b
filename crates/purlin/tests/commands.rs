//! The commands as users run them, on good and bad input.

mod support;

use std::fs::{self, File};
use std::process::Command;

use support::{finish, output_of, purlin, repository, scratch};

const PROGRAM: &str = "-module(m).\n-export([main/1]).\nmain(Words) -> io:format(\"~ts~n\", [Words]).\n";

fn assert_refused(command: &mut Command, causes: &[&str]) {
    let finished = finish(command);
    let is_clear =
        causes.iter().all(|cause| finished.output.contains(cause)) && !finished.output.contains("panicked");
    assert!(finished.code.is_some_and(|code| code != 0) && is_clear, "{command:?}\n{}", finished.output);
}

#[test]
fn the_ring_example_runs() {
    let output = output_of(&mut purlin(repository(), &["run", "examples/ring.erl"]));
    assert!(output.contains("passed 1000000 messages"), "{output}");
}

#[test]
fn the_shell_reads_piped_input() {
    let directory = scratch("shell");
    fs::write(directory.join("input"), "X = 6.\nlists:sum([X, 36]).\n").unwrap();
    let output = output_of(purlin(&directory, &["erl"]).stdin(File::open(directory.join("input")).unwrap()));
    assert!(output.contains("2> 42\n"), "{output}");
}

#[test]
fn sources_run_however_they_were_saved() {
    let directory = scratch("saved/caf\u{e9} noir");
    for source in [PROGRAM.to_owned(), PROGRAM.replace('\n', "\r\n"), format!("\u{feff}{PROGRAM}")] {
        fs::write(directory.join("m.erl"), source).unwrap();
        assert_eq!(output_of(&mut purlin(&directory, &["run", "m.erl", "\u{e5}", "b"])), "\u{e5}b\n");
    }
}

#[test]
fn an_escript_runs() {
    let directory = scratch("escript");
    fs::write(directory.join("s"), "#!/usr/bin/env escript\nmain([A]) -> halt(list_to_integer(A)).\n")
        .unwrap();
    assert_eq!(finish(&mut purlin(&directory, &["escript", "s", "7"])).code, Some(7));
}

#[test]
fn hipe_options_are_accepted() {
    let directory = scratch("hipe");
    fs::write(directory.join("m.erl"), PROGRAM).unwrap();
    output_of(&mut purlin(&directory, &["erlc", "+native", "+{hipe,[o3]}", "m.erl"]));
    assert_eq!(output_of(&mut purlin(&directory, &["run", "m.beam", "hi"])), "hi\n");
}

#[test]
fn faults_in_a_source_are_named() {
    let directory = scratch("source");
    fs::write(directory.join("m.erl"), PROGRAM.replace("[Words]", "[Unbound]")).unwrap();
    for command in ["run", "erlc"] {
        assert_refused(&mut purlin(&directory, &[command, "m.erl"]), &["m.erl:3:", "'Unbound' is unbound"]);
        assert_refused(&mut purlin(&directory, &[command, "gone.erl"]), &["gone.erl", "o such file"]);
    }
    assert!(!directory.join("m.beam").exists());
    assert_refused(&mut purlin(&directory, &["erlc", "-frobnicate", "m.erl"]), &["-frobnicate"]);
    fs::write(directory.join("m.erl"), PROGRAM.replace("[Words]", "[hd(Words)]")).unwrap();
    assert_refused(&mut purlin(&directory, &["run", "m.erl"]), &["bad argument", "m.erl:3"]);
}

#[test]
fn faults_in_a_beam_file_are_named() {
    let directory = scratch("beam");
    let run = || purlin(&directory, &["run", "m.beam"]);
    assert_refused(&mut run(), &["m.beam", "No such file"]);
    fs::write(directory.join("m.erl"), PROGRAM).unwrap();
    output_of(&mut purlin(&directory, &["erlc", "m.erl"]));
    let whole = fs::read(directory.join("m.beam")).unwrap();
    fs::write(directory.join("m.beam"), &whole[..whole.len() / 2]).unwrap();
    assert_refused(&mut run(), &["m.beam", "truncated"]);

    let mut corrupt = whole.clone();
    let first_opcode = whole.windows(4).position(|name| name == b"Code").unwrap() + 28;
    corrupt[first_opcode] = 255;
    fs::write(directory.join("m.beam"), corrupt).unwrap();
    assert_refused(&mut run(), &["m.beam", "255"]);
}

/// Each byte is damaged in turn. Whatever the loader accepts is left unrun.
#[test]
fn no_damaged_beam_file_stops_the_loader() {
    let directory = scratch("damaged");
    fs::write(directory.join("m.erl"), PROGRAM).unwrap();
    let damage = "logger:set_primary_config(level, none), {ok, m, Beam} = compile:file(m, [binary]),
        Results = [begin <<A:N/binary, Byte, Z/binary>> = Beam, erlang:prepare_loading(m, <<A/binary, (Byte bxor Mask), Z/binary>>) end
                   || N <- lists:seq(0, byte_size(Beam) - 1), Mask <- [1, 16, 255]],
        io:write(lists:member({error, badfile}, Results)), halt().";
    assert_eq!(output_of(&mut purlin(&directory, &["erl", "-noshell", "-eval", damage])), "true");
}

#[test]
fn another_release_of_otp_is_refused() {
    let directory = scratch("release");
    fs::create_dir_all(directory.join("otp/releases/27")).unwrap();
    assert_refused(
        purlin(&directory, &["erl"]).env("PURLIN_OTP_ROOT", "otp"),
        &["PURLIN_OTP_ROOT", "27", "29"],
    );
}

#[cfg(feature = "download")]
#[test]
fn a_failed_download_is_named_and_leaves_no_copy() {
    let directory = scratch("download");
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", proxy.local_addr().unwrap());
    std::thread::spawn(move || proxy.incoming().for_each(drop));
    let mut erl = purlin(&directory, &["erl"]);
    erl.env_clear().env("PURLIN_CACHE_DIR", &directory).env("HTTPS_PROXY", address);
    assert_refused(&mut erl, &["download", ".conda"]);
    assert!(fs::read_dir(&directory).unwrap().all(|entry| !entry.unwrap().path().is_dir()));
}
