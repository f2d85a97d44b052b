//! The stages before loading. `purlin erlc` makes them, so they are what a build would get.

use std::fs;
use std::process::Command;

use purlin_attach::protocol::{Line, Location};
use purlin_beamfile::{Opcode, Operand};
use purlin_term::Heap;
use purlin_vm::code::Module;

use super::Options;
use crate::Result;

fn compile(options: &Options, flags: &[&str]) -> Result<Vec<u8>> {
    fs::metadata(&options.file)?;
    let (directory, mut erlc) = (tempfile::tempdir()?, Command::new(std::env::current_exe()?));
    erlc.args(["erlc", "-W0", "-o"]).arg(directory.path()).args(flags);
    options.includes.iter().for_each(|path| _ = erlc.arg("-I").arg(path));
    let status = erlc.arg(&options.file).stdout(std::io::stderr()).status()?;
    let output = fs::read_dir(&directory)?.next().filter(|_| status.success()).ok_or("compilation failed")?;
    Ok(fs::read(output?.path())?)
}

fn is(options: &Options, extension: &str) -> bool {
    options.file.extension().is_some_and(|own| own == extension)
}

pub fn beam(options: &Options) -> Result<Vec<u8>> {
    if is(options, "beam") { Ok(fs::read(&options.file)?) } else { compile(options, &[]) }
}

pub fn instructions(module: &Module, functions: &[usize]) -> Vec<Line> {
    let (heap, mut lines) = (Heap::new(), Vec::new());
    for &index in functions {
        let function = module.functions[index].to_string();
        lines.push(Line::Title(function.clone()));
        for instruction in module.file.decode(&module.file.functions[index]) {
            lines.extend(match (instruction.opcode, &instruction.operands[..]) {
                (Opcode::Line, &[Operand::Unsigned(index)]) => {
                    (module.file.location(index as u32)).map(|(file, line)| {
                        Line::Source(Location { function: function.clone(), file: file.into(), line })
                    })
                }
                (Opcode::Label, [Operand::Unsigned(label)]) => {
                    Some(Line::Block { heading: format!("f({label}):"), successors: Vec::new() })
                }
                _ => Some(Line::Code(purlin_system_bifs::instruction_text(&heap, module, &instruction))),
            });
        }
    }
    lines
}

/// In the text of Core, each function starts in the first column, and comments give the lines.
pub fn core(options: &Options) -> Result<Vec<Line>> {
    if is(options, "beam") {
        return Err("a .beam file holds no Core Erlang; give its source".into());
    }
    let bytes = if is(options, "core") { fs::read(&options.file)? } else { compile(options, &["+to_core"])? };
    let wanted = options.function.as_ref().map(|(name, arity)| format!("'{name}'/{arity} ="));
    let (mut lines, mut is_wanted, mut latest) = (Vec::new(), wanted.is_none(), None);
    for text in String::from_utf8_lossy(&bytes).lines() {
        if let Some(wanted) = wanted.as_ref().filter(|_| text.starts_with('\'') || text == "end") {
            is_wanted = text.starts_with(wanted);
        }
        let number = text.trim().strip_prefix("%% Line ").and_then(|number| number.parse().ok());
        match number.filter(|_| is(options, "erl")) {
            _ if !is_wanted => (),
            Some(line) if latest.replace(line) == Some(line) => (),
            Some(line) => {
                let file = options.file.to_string_lossy().into();
                lines.push(Line::Source(Location { function: String::new(), file, line }));
            }
            None => lines.push(Line::Code(text.replace('\t', "        "))),
        }
    }
    match &options.function {
        Some((name, arity)) if lines.is_empty() => Err(format!("it has no function {name}/{arity}").into()),
        _ => Ok(lines),
    }
}
