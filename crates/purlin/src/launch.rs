//! Everything that a node needs to start, as plain data.
#![allow(dead_code, reason = "the runtime reads these fields")]

use std::path::PathBuf;

use purlin_vm::process::Flags;
use purlin_vm::time::WarpMode;

#[derive(Debug)]
pub struct Launch {
    /// What `code:root_dir()` returns.
    pub root: PathBuf,
    /// The directory of the preloaded modules' .beam files.
    pub preloaded: PathBuf,
    /// What to load before the NIFs of `crypto`, which cannot find it from a release.
    pub libcrypto: Option<PathBuf>,
    pub erts_version: String,
    /// The arguments of `erl_init:start/2`.
    pub init_arguments: Vec<Vec<u8>>,
    pub emulator: EmulatorOptions,
    pub jit: JitMode,
    pub gc_stress: bool,
    /// Whether Purlin's source compiler serves the `compile` module.
    pub own_compiler: bool,
    pub can_attach: bool,
}

/// The `+X` flags. `None` leaves the runtime's default.
#[derive(Debug, Default)]
pub struct EmulatorOptions {
    /// `+S` and `+SP`.
    pub schedulers: Option<Threads>,
    /// `+SDcpu` and `+SDPcpu`.
    pub dirty_cpu_schedulers: Option<Threads>,
    /// `+SDio`.
    pub dirty_io_schedulers: Option<usize>,
    /// `+P`.
    pub process_limit: Option<usize>,
    /// `+Q` or `ERL_MAX_PORTS`.
    pub port_limit: Option<usize>,
    /// `+zdbbl`, in bytes.
    pub distribution_busy_limit: Option<usize>,
    /// `+t`.
    pub atom_limit: Option<usize>,
    /// `+pc unicode`.
    pub printable_unicode: bool,
    /// `+fnl`, `+fnu` or `+fna`, with the last resolved from the locale.
    pub utf8_file_names: bool,
    /// The letter after `+fnu` or `+fna`.
    pub bad_file_names: BadFileNames,
    /// `+h…`, `+pad` and `ERL_FULLSWEEP_AFTER`.
    pub process_flags: Option<Flags>,
    /// `+sss`, `+sssdcpu` and `+sssdio`, in bytes; 0 is the default.
    pub stack_bytes: [usize; 3],
    /// `+C`.
    pub warp_mode: WarpMode,
    /// `+zhft`, in milliseconds.
    pub halt_flush_timeout: Option<u32>,
    /// `+zosrl`.
    pub system_requests_limit: Option<usize>,
    /// `+B`.
    pub break_mode: BreakMode,
    /// `+W`.
    pub warning_map: WarningMap,
    /// Every flag in the order given, without its `+`, and its checked value or "".
    pub flags: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Threads {
    pub total: usize,
    pub online: usize,
}

/// What a directory listing does with a name that is not UTF-8.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BadFileNames {
    #[default]
    Warn,
    Ignore,
    Error,
}

/// What Ctrl-C does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BreakMode {
    #[default]
    Menu,
    /// `+B` or `+Bd`: there is no handler, so it ends the node.
    Disabled,
    /// `+Bi`.
    Ignore,
    /// `+Bc`.
    InterruptShell,
}

/// The level at which `error_logger` reports warnings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WarningMap {
    #[default]
    Warning,
    Info,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JitMode {
    Auto,
    Off,
    Eager,
    Stress,
}
