//! `purlin explain`.

mod front;
mod machine;
mod render;

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use purlin_attach::protocol::{self, Line, Request};
use purlin_vm::code::Module;

use crate::connection::Connection;
use crate::{Result, text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Core,
    Beam,
    Ssa,
    Lir,
    Asm,
}

/// Where the profile comes from that native code is made for.
pub enum Experience {
    None,
    Node(u32),
    /// A new node that has evaluated this.
    Expression(String),
}

pub struct Options {
    /// An `.erl`, `.core` or `.beam` file. For a running node, the name of a module will do.
    pub file: PathBuf,
    pub function: Option<(String, u32)>,
    pub stage: Stage,
    pub after_each_pass: bool,
    pub as_graph: bool,
    pub experience: Experience,
    /// For the source compiler.
    pub includes: Vec<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let native_stage = match (options.stage, options.after_each_pass, options.as_graph) {
        (Stage::Ssa, true, _) => Some(protocol::Stage::Passes),
        (_, true, _) => return Err("--passes needs --stage ssa".into()),
        (Stage::Ssa, ..) => Some(protocol::Stage::Ssa),
        (Stage::Lir, ..) => Some(protocol::Stage::Lir),
        (_, _, true) => return Err("--cfg needs --stage ssa or lir".into()),
        (Stage::Asm, ..) => Some(protocol::Stage::Machine),
        (Stage::Core | Stage::Beam, ..) => None,
    };
    let lines =
        listing(options, native_stage).map_err(|error| format!("{}: {error}", options.file.display()))?;
    let mut sources = render::Sources::beside(&options.file);
    Ok(text::print(&if options.as_graph {
        render::graph(&lines, &mut sources)
    } else {
        render::text(&lines, &mut sources)
    })?)
}

fn listing(options: &Options, native_stage: Option<protocol::Stage>) -> Result<Vec<Line>> {
    let function = options.function.as_ref();
    let ask = |pid, module: &str, stage| {
        Connection::open(pid)?.ask(&Request::Explain {
            module: module.into(),
            function: function.cloned(),
            stage,
        })
    };
    if let (Some(stage), &Experience::Node(pid)) = (native_stage, &options.experience) {
        let name = options.file.file_name().unwrap_or_default().to_string_lossy();
        let module = [".erl", ".core", ".beam"].iter().find_map(|kind| name.strip_suffix(kind));
        return ask(pid, module.unwrap_or(&name), stage);
    }
    if options.stage == Stage::Core {
        return front::core(options);
    }
    let bytes = front::beam(options)?;
    let module = Module::prepare(&bytes).map_err(|error| error.to_string())?;
    match (native_stage, &options.experience) {
        (None, _) => Ok(front::instructions(&module, &purlin_attach::chosen(&module, function)?)),
        (Some(stage), Experience::Expression(expression)) => {
            after_running(&options.file, &bytes, expression, |pid| ask(pid, module.name.text(), stage))
        }
        (Some(stage), _) => Ok(purlin_attach::explain(&module, function, stage)?),
    }
}

/// Calls `look` with the pid of a node that has loaded the module and evaluated the expression.
fn after_running<T>(
    file: &Path,
    beam: &[u8],
    expression: &str,
    look: impl FnOnce(u32) -> Result<T>,
) -> Result<T> {
    const LOAD: &str = "{ok, B} = file:read_file(os:getenv(\"PURLIN_EXPLAINED\")), \
        {ok, {M, _}} = beam_lib:chunks(B, []), {module, M} = code:load_binary(M, \"\", B), \
        group_leader(whereis(standard_error), self())";
    // It ends when its input does, and so never outlives this process.
    const WAIT: &str = "io:put_chars(user, \"ready\\n\"), io:get_line(user, \"\"), halt()";
    let mut copy = tempfile::NamedTempFile::new()?;
    copy.write_all(beam)?;
    let directory = std::path::absolute(file)?.parent().map(PathBuf::from).unwrap_or_default();
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["erl", "+fnu", "-noshell", "-pa"]).arg(directory);
    command.args([LOAD, expression, WAIT].into_iter().flat_map(|text| ["-eval", text]));
    command
        .env("PURLIN_EXPLAINED", copy.path())
        .env("PURLIN_ATTACH", "on")
        .env("ERL_CRASH_DUMP_SECONDS", "0");
    let mut node = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut said = BufReader::new(node.stdout.take().ok_or("the node has no output")?)
        .split(b'\n')
        .map_while(std::io::Result::ok);
    let is_ready = said.any(|line| {
        let is_ready = line.ends_with(b"ready");
        (!is_ready).then(|| eprintln!("{}", String::from_utf8_lossy(&line)));
        is_ready
    });
    let result =
        if is_ready { look(node.id()) } else { Err("the expression failed or halted the node".into()) };
    drop(node.stdin.take());
    node.wait()?;
    result
}
