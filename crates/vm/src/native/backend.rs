//! What a native compiler gives the runtime, and how it is installed.

use std::fs::File;
use std::sync::OnceLock;

use parking_lot::Mutex;
use purlin_term::Atom;

use super::{Archive, Artifact};
use crate::Context;
use crate::code::Function;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JitMode {
    /// Compile hot functions, off the schedulers.
    Auto,
    /// Compile each function before its first call.
    Eager,
    /// Compile early, and discard code at random.
    Stress,
}

/// Why native code gave control back.
#[repr(u32)]
pub enum Left {
    /// To an interpreted frame or a barrier, whose return address is on top.
    Returning,
    CallingCallable,
    CallingFunction,
    BifStopped,
    /// The return address on top is that of an exit's site.
    AtExit,
}

/// The code through which the runtime and native code reach each other.
pub struct Stubs {
    /// Switches to the process's stack, and calls the entry or, given 0, returns to the top frame.
    pub enter: unsafe extern "C" fn(*mut Context, usize) -> Left,
    /// The return address of every interpreted frame.
    pub return_to_interpreter: usize,
    pub barrier: usize,
    /// The entries of functions and callables that have no native code.
    pub interpret_function: usize,
    pub interpret_callable: usize,
}

#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Effort {
    /// How many times the function has been compiled before.
    pub generation: u32,
    /// Whether the code may inline, and leave on a wrong guess. Code that does neither is *quick*.
    pub speculate: bool,
    /// A branch that has not been taken in this many runs is left out.
    pub trust: u32,
    /// The code counts its calls, and gives way to the interpreter once it is hot, so as to get a profile.
    pub is_provisional: bool,
}

impl Effort {
    pub const QUICK: Effort =
        Effort { generation: 0, speculate: false, trust: u32::MAX, is_provisional: false };
    pub const PROVISIONAL: Effort = Effort { is_provisional: true, ..Effort::QUICK };
}

pub struct Backend {
    pub stubs: Stubs,
    /// The addresses that `Symbol::Stub` numbers.
    pub stub_addresses: Vec<usize>,
    /// The function's module is held during the call. `None` leaves the function interpreted.
    pub compile: fn(&'static Function, Effort) -> Option<Artifact>,
}

/// The modules that only get quick code.
pub enum Quick {
    Modules(Vec<String>),
    All,
}

pub struct Settings {
    pub mode: JitMode,
    pub quick: Quick,
    /// Writes the names of native code where Linux `perf` looks for them.
    pub perf_map: bool,
    pub archive: Option<Box<dyn Archive>>,
}

pub(super) struct Installed {
    pub settings: Settings,
    pub stub_addresses: Vec<usize>,
    pub compile: fn(&'static Function, Effort) -> Option<Artifact>,
    pub perf_map: Option<Mutex<File>>,
}

extern "C" fn no_native_code(_: *mut Context, _: usize) -> Left {
    unreachable!("without a back end, no entry or return address is native")
}

/// Without a back end, these only have to differ from each other.
static mut STUBS: Stubs = Stubs {
    enter: no_native_code,
    return_to_interpreter: 1,
    barrier: 2,
    interpret_function: 3,
    interpret_callable: 4,
};
static INSTALLED: OnceLock<Installed> = OnceLock::new();

/// Turns native code on.
///
/// # Safety
/// The back end follows the conventions of this module, and no module has been prepared, nor any
/// callable made, nor any scheduler started.
pub unsafe fn install(backend: Backend, settings: Settings) {
    let Backend { stubs, stub_addresses, compile } = backend;
    purlin_term::callable::set_default_entry(stubs.interpret_callable);
    // SAFETY: nothing reads the stubs yet.
    unsafe { STUBS = stubs };
    let perf_map =
        settings.perf_map.then(|| File::create(format!("/tmp/perf-{}.map", std::process::id())).ok());
    super::tiering::start(settings.mode);
    INSTALLED.get_or_init(|| Installed {
        settings,
        stub_addresses,
        compile,
        perf_map: perf_map.flatten().map(Mutex::new),
    });
    crate::scheduler::add_flush_hook(super::archive::flush);
}

pub(super) fn installed() -> Option<&'static Installed> {
    INSTALLED.get()
}

/// Whether the module's functions are neither optimized nor inlined.
pub fn is_kept_quick(module: Atom) -> bool {
    installed().is_some_and(|installed| match &installed.settings.quick {
        Quick::Modules(names) => names.iter().any(|name| name == module.text()),
        Quick::All => true,
    })
}

#[inline(always)]
pub(crate) fn stubs() -> &'static Stubs {
    let stubs = &raw const STUBS;
    // SAFETY: they are written only by `install`, before anything reads them.
    unsafe { &*stubs }
}
