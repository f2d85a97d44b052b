use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;

use crate::erl::Erl;

/// `escript [OPTION...] FILE [ARG...]`. OTP's `escript` module reports a missing or unreadable file.
pub fn escript(arguments: &[OsString]) -> Erl {
    let option_count = arguments.iter().take_while(|argument| argument.as_bytes().starts_with(b"-")).count();
    let (options, script) = arguments.split_at(option_count);
    let mut erl = Erl::new("+B -noshell -boot $ROOT/no_dot_erlang");
    if let Some(file) = script.first() {
        erl = erl.args(emulator_arguments(file).unwrap_or_default()).env("ESCRIPT_NAME", file);
    }
    erl.args(["-run", "escript", "start"])
        .args(options.iter().map(|option| OsStr::from_bytes(&option.as_bytes()[1..])))
        .args(["-extra"])
        .args(script)
}

/// The words after `%%!` on the script's second or third line.
fn emulator_arguments(file: &OsStr) -> Option<Vec<OsString>> {
    let lines = BufReader::new(File::open(file).ok()?).split(b'\n');
    let line = lines.take(3).skip(1).map_while(Result::ok).find(|line| line.starts_with(b"%%!"))?;
    let words = line[3..].split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    Some(words.map(|word| OsStr::from_bytes(word).to_owned()).collect())
}
