use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::Path;

use purlin_beamfile::BeamFile;

use super::escript::escript;
use crate::erl::Erl;
use crate::{Result, about};

/// `words` is a file and its program's arguments.
pub fn run(words: &[OsString]) -> Result<Erl> {
    let file = Path::new(&words[0]);
    let bytes = fs::read(file).map_err(about(file))?;
    let has_shebang = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).starts_with(b"#!");
    match file.extension().and_then(OsStr::to_str) {
        Some("beam") if !has_shebang => _ = BeamFile::parse(&bytes).map_err(about(file))?,
        Some("erl" | "core") if !has_shebang => {}
        _ => return Ok(escript(words)),
    }
    // Unlike in `erl`, the program and its arguments are read as UTF-8 in any locale.
    Ok(Erl::new("+B +fnu -noshell -boot $ROOT/no_dot_erlang -eval")
        .args([include_str!("run.eval"), "-extra"])
        .args(words))
}
