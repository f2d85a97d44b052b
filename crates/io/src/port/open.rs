//! `open_port/2`: its options, and the choice of driver.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::sync::{Arc, Weak};

use purlin_term::{Atom, Term, atom};
use purlin_vm::scheduler::DIRTY_IO;
use purlin_vm::{BifResult, Context, bif};

use super::framing::Framing;
use super::inet::{Inet, Protocol};
use super::ram_file::RamFile;
use super::resolver::Resolver;
use super::spawn::{self, Program};
use super::stream::{BusyLimits, Endpoints, Stream};
use super::{Driver, OpenPort};
use crate::reply::posix;
use crate::{descriptor, environment, names};

#[derive(Clone, Default)]
pub struct Options {
    pub framing: Framing,
    pub busy_limits: BusyLimits,
    pub binary: bool,
    pub eof: bool,
    pub exit_status: bool,
    pub reads: bool,
    pub writes: bool,
    pub uses_stdio: bool,
    pub stderr_to_stdout: bool,
    pub directory: Option<OsString>,
    /// No value removes the variable.
    pub variables: Vec<(OsString, Option<OsString>)>,
    pub arguments: Option<Vec<OsString>>,
    pub argument_zero: Option<OsString>,
}

impl Options {
    fn parse(list: Term<'_>) -> Option<Options> {
        let mut options = Options { uses_stdio: true, ..Options::default() };
        for option in list.as_list()? {
            match option.decode::<(Atom, Term<'_>)>() {
                Some((name, value)) => options.set(name, value)?,
                None => options.enable(option.as_atom()?)?,
            }
        }
        if !options.reads && !options.writes {
            (options.reads, options.writes) = (true, true);
        }
        Some(options)
    }

    fn enable(&mut self, flag: Atom) -> Option<()> {
        match flag.text() {
            "stream" => self.framing = Framing::Stream,
            "line" => self.framing = Framing::Line(256),
            "binary" => self.binary = true,
            "eof" => self.eof = true,
            "exit_status" => self.exit_status = true,
            "in" => self.reads = true,
            "out" => self.writes = true,
            "use_stdio" => self.uses_stdio = true,
            "nouse_stdio" => self.uses_stdio = false,
            "stderr_to_stdout" => self.stderr_to_stdout = true,
            // These mean something on Windows only.
            "hide" | "overlapped_io" => {}
            _ => return None,
        }
        Some(())
    }

    fn set(&mut self, name: Atom, value: Term<'_>) -> Option<()> {
        let text = |text: Term<'_>| (!text.is_atom()).then(|| names::encode(text))?;
        match name.text() {
            "packet" => {
                self.framing = Framing::Packet(value.decode().filter(|width| matches!(width, 1 | 2 | 4))?)
            }
            "line" => {
                self.framing = Framing::Line(value.decode::<u32>().filter(|&length| length > 0)? as usize)
            }
            "cd" => self.directory = Some(text(value)?),
            "arg0" => self.argument_zero = Some(text(value)?),
            "args" => self.arguments = Some(value.as_list()?.map(names::encode).collect::<Option<_>>()?),
            "env" => {
                for (name, value) in value.decode::<Vec<(Term<'_>, Term<'_>)>>()? {
                    let is_unset = value == atom::FALSE || value.is_nil();
                    let value = if is_unset { None } else { Some(environment::value(value)?) };
                    self.variables.push((environment::name(name)?, value));
                }
            }
            "busy_limits_port" => self.busy_limits = busy_limits(value)?,
            // A sender runs the port's code itself, so there is no queue of commands, and nothing to schedule.
            "busy_limits_msgq" => _ = busy_limits(value)?,
            "parallelism" => _ = value.as_bool()?,
            _ => return None,
        }
        Some(())
    }
}

fn busy_limits(value: Term<'_>) -> Option<BusyLimits> {
    let (low, high) = if value == atom!("disabled") { (usize::MAX, usize::MAX) } else { value.decode()? };
    (low > 0 && high > 0).then_some(BusyLimits { low: low.min(high), high })
}

#[bif("erts_internal:open_port/2")]
fn open_port<'a>(cx: &'a Context, name: Term<'a>, options: Term<'a>) -> BifResult<'a> {
    let Some(options) = Options::parse(options) else { return Ok(atom!("badopt").term()) };
    if super::count() >= super::limit() {
        return Ok(atom::SYSTEM_LIMIT.term());
    }
    open(cx, name, options).unwrap_or(Ok(atom::BADARG.term()))
}

fn open<'a>(cx: &'a Context, name: Term<'a>, options: Options) -> Option<BifResult<'a>> {
    if let Some((kind, input, output)) = name.decode::<(Atom, i32, i32)>() {
        (kind == atom!("fd") && input >= 0 && output >= 0).then_some(())?;
        let endpoints = descriptors(input, output, &options);
        return Some(Ok(open_stream(cx, format!("{input}/{output}").into(), endpoints, &options)));
    }
    let (kind, name) = name.decode::<(Atom, Term<'_>)>()?;
    let name = names::encode(name)?;
    let has_arguments = options.arguments.is_some() || options.argument_zero.is_some();
    let built_in = |driver: fn(Weak<OpenPort>) -> Box<dyn Driver>| {
        Some(Ok(adopt(cx, name.as_bytes().into(), &options, driver).id.term()))
    };
    let program = match kind.text() {
        "spawn" | "spawn_driver" if name == "udp_inet" => {
            return built_in(|port| Box::new(Inet::new(Protocol::Udp, port)));
        }
        "spawn" | "spawn_driver" if name == "tcp_inet" => {
            return built_in(|port| Box::new(Inet::new(Protocol::Tcp, port)));
        }
        "spawn" | "spawn_driver" if name == "ram_file_drv" => {
            return built_in(|port| Box::new(RamFile::new(port)));
        }
        "spawn" | "spawn_driver" if let Some(opened) = super::trace_sinks::open(name.as_bytes()) => {
            let port = opened.map(|driver| adopt(cx, name.as_bytes().into(), &options, |_| driver).id.term());
            return Some(Ok(port.unwrap_or_else(|error| posix(&error).term())));
        }
        "spawn_executable" if Path::new(&name).ends_with("inet_gethost") => {
            return built_in(|port| Box::new(Resolver(port)));
        }
        "spawn_executable" => Program::Executable(name.clone()),
        "spawn" if !has_arguments => Program::ShellCommand(name.clone()),
        _ => return None,
    };
    let spawn = move || (spawn::start(program, &options), options);
    Some(Err(cx.run_dirty(&DIRTY_IO, spawn, |cx, (endpoints, options)| {
        Ok(open_stream(cx, name.into_vec(), endpoints, &options))
    })))
}

fn descriptors(input: i32, output: i32, options: &Options) -> io::Result<Endpoints> {
    let input = options.reads.then(|| descriptor::duplicate(input)).transpose()?;
    let output = options.writes.then(|| descriptor::duplicate(output).map(Arc::new)).transpose()?;
    Ok(Endpoints { input, output, child: None })
}

fn open_stream(
    cx: &Context,
    name: Vec<u8>,
    endpoints: io::Result<Endpoints>,
    options: &Options,
) -> Term<'static> {
    match endpoints.and_then(|endpoints| Stream::new(endpoints, options)) {
        Ok((stream, pump)) => {
            let port = adopt(cx, name, options, |_| Box::new(stream));
            let id = port.id;
            pump.start(port);
            id.term()
        }
        Err(error) => posix(&error).term(),
    }
}

/// Makes a port that the caller owns and is linked to.
fn adopt(
    cx: &Context,
    name: Vec<u8>,
    options: &Options,
    driver: impl FnOnce(Weak<OpenPort>) -> Box<dyn Driver>,
) -> Arc<OpenPort> {
    let port = OpenPort::new(cx.process().pid, name, options.binary, driver);
    cx.process().add_link(port.id.into(), false);
    port
}
