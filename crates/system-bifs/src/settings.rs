//! What the command line decided, for the BIFs that report it.

use std::sync::OnceLock;

use purlin_term::{Atom, Term, atom};
use purlin_vm::bif;

pub struct Settings {
    /// The version of stock's runtime that goes with the libraries in use.
    pub erts_version: String,
    /// `latin1` or `unicode`.
    pub printable_range: Atom,
    /// `warning`, `info` or `error`.
    pub warning_map: Atom,
    pub break_ignored: bool,
    /// The most that may be online.
    pub dirty_cpu_schedulers: usize,
    pub system_requests_limit: Option<usize>,
    /// As on stock, it is kept for old programs and limits nothing.
    pub ets_limit: usize,
    /// The value of `+sct`.
    pub cpu_topology: Option<String>,
    pub detects_cpu_topology: bool,
}

static SETTINGS: OnceLock<Settings> = OnceLock::new();

/// Call this before any process runs.
pub fn configure(settings: Settings) {
    SETTINGS.get_or_init(|| settings);
    purlin_trace::install();
    purlin_vm::scheduler::set_dump_writer(crate::report::crash_dump::write);
}

pub fn get() -> &'static Settings {
    SETTINGS.get().expect("the node is configured before it starts")
}

#[bif("io:printable_range/0", reads)]
fn printable_range() -> Atom {
    get().printable_range
}

#[bif("error_logger:warning_map/0", reads)]
fn warning_map() -> Atom {
    get().warning_map
}

/// Every node that can connect to an OTP 29 one takes Unicode in the I/O protocol.
#[bif("net_kernel:dflag_unicode_io/1", reads)]
fn dflag_unicode_io(pid: Term<'_>) -> purlin_vm::BifResult<'static, Atom> {
    pid.is_pid().then_some(atom::TRUE).ok_or(purlin_vm::Raise::BADARG)
}

/// As on a stock node that was started without `+D`.
#[bif("erl_debugger:supported/0", pure)]
fn debugger_is_supported() -> bool {
    false
}
