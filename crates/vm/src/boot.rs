//! Starts a node: the preloaded modules, the first processes, and the schedulers.

use std::convert::Infallible;
use std::fmt;
use std::path::PathBuf;

use purlin_term::{Atom, Callable, Heap, OwnedTerm, Pid, Term, atom};

use crate::code::{self, Module};
use crate::process::{Flags, Priority, Process, table};
use crate::scheduler;

/// The modules that are loaded before there is a code server.
pub const PRELOADED: [&str; 22] = [
    "atomics",
    "counters",
    "erl_init",
    "erl_prim_loader",
    "erl_tracer",
    "erlang",
    "erts_code_purger",
    "erts_dirty_process_signal_handler",
    "erts_internal",
    "erts_literal_area_collector",
    "erts_trace_cleaner",
    "init",
    "persistent_term",
    "prim_buffer",
    "prim_eval",
    "prim_file",
    "prim_inet",
    "prim_net",
    "prim_socket",
    "prim_zip",
    "socket_registry",
    "zlib",
];

/// The runtime does the work of all but the first itself. They run so that pids are those of stock.
const SYSTEM_PROCESSES: [(&str, Priority); 6] = [
    ("erts_code_purger", Priority::High),
    ("erts_literal_area_collector", Priority::High),
    ("erts_dirty_process_signal_handler", Priority::Normal),
    ("erts_dirty_process_signal_handler", Priority::High),
    ("erts_dirty_process_signal_handler", Priority::Max),
    ("erts_trace_cleaner", Priority::Normal),
];

/// `None` leaves the default.
#[derive(Debug, Default)]
pub struct BootSettings {
    /// The directory of the preloaded modules' .beam files.
    pub preloaded: PathBuf,
    pub init_arguments: Vec<Vec<u8>>,
    pub schedulers: Option<usize>,
    pub schedulers_online: Option<usize>,
    pub dirty_cpu_schedulers: Option<usize>,
    pub dirty_io_schedulers: Option<usize>,
    pub process_limit: Option<usize>,
}

/// A preloaded module could not be loaded.
#[derive(Debug)]
pub struct BootError {
    file: PathBuf,
    cause: String,
}

impl fmt::Display for BootError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "cannot load {}: {}", self.file.display(), self.cause)
    }
}

impl std::error::Error for BootError {}

/// Runs the node until it halts. The calling thread then only takes OS signals.
pub fn boot(settings: &BootSettings) -> Result<Infallible, BootError> {
    configure(settings);
    for name in PRELOADED {
        let file = settings.preloaded.join(format!("{name}.beam"));
        let bytes = std::fs::read(&file).map_err(|error| error.to_string());
        let module = bytes.and_then(|bytes| Module::prepare(&bytes).map_err(|error| error.to_string()));
        code::load_preloaded(module.map_err(|cause| BootError { file, cause })?);
    }
    let heap = Heap::new();
    let arguments = heap.list(settings.init_arguments.iter().map(|argument| heap.binary(argument)));
    start_system_process("erl_init", &[atom!("init").term(), arguments], Priority::Normal);
    for (module, priority) in SYSTEM_PROCESSES {
        start_system_process(module, &[], priority);
    }
    scheduler::start();
    loop {
        std::thread::park();
    }
}

fn configure(settings: &BootSettings) {
    let count = settings.schedulers.unwrap_or_else(scheduler::available_cores);
    scheduler::configure(count, settings.schedulers_online.unwrap_or(count));
    let dirty_cpu = scheduler::online().min(scheduler::available_cores());
    scheduler::DIRTY_CPU.set_size(settings.dirty_cpu_schedulers.unwrap_or(dirty_cpu));
    settings.dirty_io_schedulers.into_iter().for_each(|size| scheduler::DIRTY_IO.set_size(size));
    settings.process_limit.into_iter().for_each(table::set_limit);
}

fn start_system_process(module: &str, arguments: &[Term<'_>], priority: Priority) {
    let start = Callable::export(Atom::named(module), atom!("start"), arguments.len() as u32);
    let mut process = Process::new(start, arguments, None).expect("the table has room for system processes");
    process.is_system = true;
    process.priority.set(priority);
    process.set_group_leader(OwnedTerm::new(Pid(0).term()));
    process.set_flags(Flags { off_heap_messages: arguments.is_empty(), ..Flags::DEFAULT });
    scheduler::make_runnable(process);
}
