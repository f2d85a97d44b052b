//! The shell on a terminal. If `PURLIN_TEST_SHELL_ON_STOCK` is set, these check `PURLIN_TEST_STOCK_ERL` instead.

#[allow(dead_code)]
mod support;
#[path = "support/terminal.rs"]
mod terminal;

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use rustix::process::Signal;
use support::{output_of, purlin, scratch};
use terminal::Terminal;

const LEFT: &str = "\x1b[D";
const UP: &str = "\x1b[A";
const MENU: &str = "(d)istribution";

fn erl(directory: &Path, flags: &[&str]) -> Command {
    let stock = std::env::var_os("PURLIN_TEST_SHELL_ON_STOCK").and(std::env::var_os("PURLIN_TEST_STOCK_ERL"));
    let mut command = stock.map_or_else(|| purlin(directory, &["erl"]), Command::new);
    command.args(flags).current_dir(directory);
    command
}

fn shell_in(directory: &Path, flags: &[&str]) -> Terminal {
    let mut terminal = Terminal::start(erl(directory, flags));
    terminal.expect_at_cursor("1> ");
    assert!(terminal.is_raw());
    terminal
}

fn shell(flags: &[&str]) -> Terminal {
    shell_in(Path::new(env!("CARGO_TARGET_TMPDIR")), flags)
}

#[test]
fn lines_are_edited_recalled_and_searched() {
    let mut shell = shell(&[]);
    shell.press(&format!("00 + 24{LEFT}{LEFT}\x7f\x7f* \x011\x05.\r")).expect("1> 100 * 24.\n2400\n2>");
    shell.press("second.\r").expect_at_cursor("3> ");
    shell.press(UP).expect_at_cursor("3> second.").press(UP).expect_at_cursor("3> 100 * 24.");
    shell.press("\x15\x12seco").expect("search: seco").press("\r").expect("3> second.\nsecond\n4>");
    assert_eq!(shell.press("q().\r").finish().code(), Some(0));
}

#[test]
fn tab_completes_and_lists() {
    let mut shell = shell(&[]);
    shell.press("lists:rev\t").expect_at_cursor("1> lists:reverse(");
    shell.press("\x15lists:key\t").expect("keyfind(").expect("keysort(");
}

#[test]
fn wide_characters_take_two_columns() {
    let mut shell = shell(&[]);
    shell.press("\"é日本").expect_at_cursor("\"é日本");
    assert_eq!(shell.screen().cursor_position().1, 9);
    shell.press(LEFT).wait_until("the cursor to move", |it| it.screen().cursor_position().1 == 7);
    shell.press("\x7f\x05\".\r").expect("[233,26412]");
}

#[test]
fn colour_comes_from_the_terminal_description() {
    let mut shell = shell(&[]);
    shell.press("io_ansi:fwrite([red, \"~b~n\"], [6 * 7]).\r").expect("42\nok\n2>");
    let row = shell.screen().cursor_position().0 - 2;
    assert_eq!(shell.screen().cell(row, 0).unwrap().fgcolor(), vt100::Color::Idx(1));
}

#[test]
fn lines_wrap_at_the_new_width_after_resizing() {
    let mut shell = shell(&[]);
    shell.press("io:columns().\r").expect("{ok,80}\n2>").resize(30);
    shell.press("timer:sleep(500), io:columns().\r").expect("{ok,30}").expect_at_cursor("3> ");
    let row = shell.screen().cursor_position().0;
    shell
        .press(&"a".repeat(40))
        .wait_until("a second row", |it| it.screen().cursor_position() == (row + 1, 13));
    shell.press("\x01").wait_until("the first row", |it| it.screen().cursor_position() == (row, 3));
}

#[test]
fn helpers_compile_list_flush_and_document() {
    let directory = scratch("terminal");
    fs::write(
        directory.join("twice.erl"),
        "-module(twice).\n-export([f/1]).\n-doc \"Doubles.\".\nf(X) -> 2 * X.\n",
    )
    .unwrap();
    let mut shell = shell_in(&directory, &[]);
    shell.press("c(twice).\r").expect("{ok,twice}\n2>");
    shell.press("self() ! twice:f(21), flush().\r").expect("Shell got 42\nok\n3>");
    shell.press("h(twice, f).\r").expect("Doubles.").expect_at_cursor("4> ");
    shell.press("i().\r").expect("Initial Call").expect("code_server");
}

#[test]
fn ctrl_g_interrupts_and_starts_jobs() {
    let mut shell = shell(&[]);
    shell.press("io:format(\"~b~n\", [6 * 7]), timer:sleep(infinity).\r").expect("42");
    shell.press("\x07").expect_at_cursor("--> ").press("i\r").expect("Interrupted").expect_at_cursor("--> ");
    shell.press("c\r").expect("killed");
    shell.press("\x07").expect_at_cursor("--> ").press("s\r");
    shell.wait_until("a prompt", |it| it.screen().contents().matches("-->").count() == 4);
    shell.press("j\r").expect("2* {shell,start,[]}").expect_at_cursor("--> ");
    assert_eq!(shell.press("q\r").finish().code(), Some(0));
}

#[test]
fn ctrl_c_opens_a_menu() {
    let open = |shell: &mut Terminal, count| {
        shell.wait_until("raw mode", |it| it.is_raw()).press("\x03");
        shell.wait_until("the menu", |it| it.screen().contents().matches(MENU).count() == count);
        assert!(!shell.is_raw());
    };
    let mut shell = shell(&[]);
    open(&mut shell, 1);
    shell.press("x\r").expect("Invalid option 'x'").press("v\r").expect("emulator version");
    open(&mut shell, 3);
    shell.press("c\r").wait_until("raw mode", |it| it.is_raw()).press("6 * 7.\r").expect("42\n2>");
    open(&mut shell, 4);
    shell.press("k\r").expect("=proc:").expect("(n)ext").press("r\r");
    open(&mut shell, 5);
    assert_eq!(shell.press("a\r").finish().code(), Some(0));
}

#[test]
fn break_flags_change_ctrl_c() {
    assert_eq!(shell(&[]).press("\x03").expect(MENU).press("\x03").finish().code(), Some(0));
    assert_eq!(shell(&["+Bd"]).press("\x03").finish().signal(), Some(libc::SIGINT));
    shell(&["+Bi"]).press("\x03").press("6 * 7.\r").expect("42\n2>");
    let mut shell = shell(&["+Bc"]);
    shell.press("io:format(\"~b~n\", [6 * 7]), timer:sleep(infinity).\r").expect("42");
    assert_eq!(shell.press("\x03").expect("killed").press("halt(3).\r").finish().code(), Some(3));
}

#[test]
fn the_terminal_is_restored_however_the_node_ends() {
    assert_eq!(shell(&[]).press("halt(4, [{flush, false}]).\r").finish().code(), Some(4));
    assert_eq!(shell(&[]).press("halt(abort).\r").finish().signal(), Some(libc::SIGABRT));
    assert_eq!(shell(&[]).signal(Signal::TERM).finish().code(), Some(0));
    assert_eq!(shell(&[]).signal(Signal::HUP).finish().signal(), Some(libc::SIGHUP));
}

#[test]
fn raw_mode_returns_after_a_stop() {
    let mut shell = shell(&[]);
    shell.signal(Signal::STOP).reset_settings().signal(Signal::CONT).wait_until("raw mode", |it| it.is_raw());
    shell.press("6 * 7.\r").expect("42\n2>");
}

#[test]
fn a_program_can_read_single_keys() {
    let program =
        "shell:start_interactive({noshell, raw}), io:format(\"ready\"), halt(hd(io:get_chars(\"\", 1)))";
    let mut terminal = Terminal::start(erl(&scratch("keys"), &["-noshell", "-eval", program]));
    assert_eq!(terminal.expect("ready").press("A").finish().code(), Some(65));
}

#[test]
fn piped_input_is_evaluated() {
    let directory = scratch("piped");
    fs::write(directory.join("input"), "X = 6.\nX * 7.\n").unwrap();
    let output = output_of(erl(&directory, &[]).stdin(File::open(directory.join("input")).unwrap()));
    assert!(output.contains("1> 6\n2> 42\n3> "), "{output}");
}
