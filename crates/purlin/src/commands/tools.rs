//! OTP's programs that are only an `erl` command line.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use crate::Result;
use crate::erl::Erl;

pub fn erlc(arguments: &[OsString]) -> Result<Erl> {
    let mut code_path = Vec::new();
    let mut passed = Vec::new();
    let mut rest = arguments.iter();
    while let Some(argument) = rest.next() {
        match argument.as_bytes() {
            b"--" => passed.extend([argument].into_iter().chain(&mut rest)),
            [b'-', b'p', b'a' | b'z', attached @ ..] => {
                let flag = OsStr::from_bytes(&argument.as_bytes()[..3]);
                let directory = match attached {
                    [] => rest.next().ok_or_else(|| format!("{} needs a directory", flag.display()))?,
                    _ => OsStr::from_bytes(attached),
                };
                code_path.push([flag, directory]);
            }
            b"-server" | b"-no-server" | b"-smp" => {}
            _ => passed.push(argument),
        }
    }
    let flags = "-noinput -mode minimal -boot no_dot_erlang -s erl_compile compile_cmdline -extra";
    // As on stock, the first `-pa` ends up first on the path.
    Ok(Erl::new("+S1 +P 65536 +Q 1024")
        .args(code_path.into_iter().rev().flatten())
        .args(flags.split(' '))
        .args(passed))
}

pub fn dialyzer(arguments: &[OsString]) -> Erl {
    let passed: Vec<_> = arguments.iter().filter(|argument| *argument != "--shell").collect();
    let input = if passed.len() == arguments.len() { "-noinput" } else { "" };
    Erl::new(&format!("{input} +B -boot $ROOT/no_dot_erlang -run dialyzer plain_cl -extra")).args(passed)
}

pub fn typer(arguments: &[OsString]) -> Erl {
    Erl::new("-noinput +B -boot $ROOT/no_dot_erlang -run typer start -extra").args(arguments)
}

pub fn ct_run(arguments: &[OsString]) -> Erl {
    let own = arguments.iter().position(|argument| argument == "-erl_args").unwrap_or(arguments.len());
    let find = |flag: &str| arguments[..own].iter().position(|argument| argument == flag);
    let (name, start): (&OsStr, _) = if find("-ctmaster").is_some() {
        ("ct_master".as_ref(), "")
    } else if let Some(name) = find("-ctname").and_then(|flag| arguments.get(flag + 1)) {
        (name, "")
    } else if find("-shell").is_some() {
        ("ct".as_ref(), "-s ct_run script_start")
    } else {
        ("ct".as_ref(), "-s ct_run script_start -s erlang halt")
    };
    let unnamed = !arguments.iter().any(|argument| argument == "-name" || argument == "-sname");
    // Flags that `erl` would take for its own are renamed.
    let passed = arguments.iter().enumerate().map(|(position, argument)| match argument.to_str() {
        Some(flag @ ("-config" | "-decrypt_key" | "-decrypt_file" | "-erl_args")) if position <= own => {
            format!("-ct_{}", &flag[1..]).into()
        }
        _ => argument.clone(),
    });
    Erl::new(start)
        .args(unnamed.then_some(["-sname".as_ref(), name]).into_iter().flatten())
        .args(["--"])
        .args(passed)
}
