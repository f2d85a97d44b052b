//! Gathers `erl`'s arguments from the command line, the environment and `-args_file` files.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use crate::settings::variable;
use crate::{Result, about};

const MAX_FILE_DEPTH: usize = 100;

#[derive(Default)]
pub struct Arguments {
    /// Each source is closed with `--`, so that a flag takes no values from the next.
    pub flags: Vec<OsString>,
    /// `-S` and all that follows it, which must come after the other flags.
    pub script: Vec<OsString>,
    /// What follows `-extra` in any source.
    pub extra: Vec<OsString>,
}

pub fn gather(command_line: Vec<OsString>) -> Result<Arguments> {
    let from = |name: &str| variable(name).map(|text| split(text.as_bytes(), false)).unwrap_or_default();
    let release_flags = from(&format!("ERL_OTP{}_FLAGS", purlin_otp::RELEASE));
    let mut arguments = Arguments::default();
    for source in [release_flags, from("ERL_AFLAGS"), command_line, from("ERL_FLAGS"), from("ERL_ZFLAGS")] {
        arguments.add(source, 0)?;
    }
    Ok(arguments)
}

impl Arguments {
    fn add(&mut self, source: Vec<OsString>, depth: usize) -> Result<()> {
        if source.is_empty() {
            return Ok(());
        }
        let mut source = source.into_iter();
        while let Some(argument) = source.next() {
            if argument == "-extra" {
                self.extra.extend(&mut source);
            } else if argument == "-S" {
                let protect = |word: OsString| if word == "--" { "\\--".into() } else { word };
                self.script.extend([argument].into_iter().chain(&mut source).map(protect));
            } else if argument == "-args_file" {
                let file = source.next().ok_or("-args_file needs a file name")?;
                let file = Path::new(&file);
                if depth == MAX_FILE_DEPTH {
                    return Err(about(file)("-args_file includes itself").into());
                }
                let text = fs::read(file).map_err(about(file))?;
                self.add(split(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text), true), depth + 1)?;
            } else {
                self.flags.push(argument);
            }
        }
        self.flags.push("--".into());
        Ok(())
    }
}

/// Splits at white space. Quotes and `\` protect characters, and a comment may start within a word.
fn split(text: &[u8], has_comments: bool) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', None) => word.get_or_insert_default().extend(bytes.next()),
            (b'"' | b'\'', None) => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            (_, Some(open)) if byte == open => quote = None,
            (b'#', None) if has_comments => {
                words.extend(word.take());
                bytes.find(|&byte| byte == b'\n');
            }
            (_, None) if byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}
