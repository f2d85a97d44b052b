//! Starts the runtime.

use std::process::ExitCode;

use purlin_bifs as _;
use purlin_ets as _;
use purlin_io::names::{self, Encoding};
use purlin_nif as _;
use purlin_process_bifs as _;
use purlin_term::atom;
use purlin_vm::{BootSettings, native};

use crate::launch::{BadFileNames, BreakMode, JitMode, Launch, WarningMap};
use crate::settings::variable;

unsafe extern "C" {
    /// Part of mimalloc, the global allocator.
    safe fn mi_collect(force: bool);
}

pub fn start(launch: Launch) -> ExitCode {
    if let Err(reason) = install_compiler(&launch) {
        eprintln!("purlin: running interpreted, because {reason}");
    }
    if let Err(error) = configure_bifs(&launch) {
        eprintln!("purlin: cannot set up the handling of OS signals: {error}");
        return ExitCode::FAILURE;
    }
    let options = &launch.emulator;
    options.atom_limit.into_iter().for_each(purlin_term::atom::set_limit);
    purlin_vm::execution::set_gc_stress(launch.gc_stress);
    purlin_vm::scheduler::set_trim_hook(|all| mi_collect(all));
    let Err(error) = purlin_vm::boot(&BootSettings {
        preloaded: launch.preloaded,
        init_arguments: launch.init_arguments,
        schedulers: options.schedulers.map(|threads| threads.total),
        schedulers_online: options.schedulers.map(|threads| threads.online),
        dirty_cpu_schedulers: options.dirty_cpu_schedulers.map(|threads| threads.online),
        dirty_io_schedulers: options.dirty_io_schedulers,
        process_limit: options.process_limit,
        min_heap_size: options.min_heap_size,
        max_heap_size: options.max_heap_size,
    });
    eprintln!("purlin: {error}");
    ExitCode::FAILURE
}

fn install_compiler(launch: &Launch) -> Result<(), String> {
    let mode = match launch.jit {
        JitMode::Off => return Ok(()),
        JitMode::Auto => native::JitMode::Auto,
        JitMode::Eager => native::JitMode::Eager,
        JitMode::Stress => native::JitMode::Stress,
    };
    let text = |name| variable(name).map(|value| value.to_string_lossy().into_owned());
    let debugging = purlin_native::Debugging {
        skipped_passes: text("PURLIN_JIT_SKIP")
            .iter()
            .flat_map(|list| list.split(','))
            .map(String::from)
            .collect(),
        only: text("PURLIN_JIT_ONLY"),
        print: text("PURLIN_JIT_PRINT"),
        verify: cfg!(debug_assertions) || launch.jit == JitMode::Stress,
    };
    let backend = purlin_native::backend(debugging)
        .map_err(|error| format!("there is no executable memory: {error}"))?;
    let backend = backend.ok_or("native code needs a processor of the level x86-64-v3")?;
    let perf_map = launch.emulator.flags.iter().any(|(name, value)| name == "JPperf" && value != "false");
    // SAFETY: it is Purlin's own back end, and the node has not started.
    unsafe { native::install(backend, mode, perf_map) };
    Ok(())
}

fn configure_bifs(launch: &Launch) -> std::io::Result<()> {
    let options = &launch.emulator;
    let break_ignored = options.break_mode == BreakMode::Ignore;
    purlin_system_bifs::configure(purlin_system_bifs::Settings {
        erts_version: launch.erts_version.clone(),
        printable_range: if options.printable_unicode { atom!("unicode") } else { atom!("latin1") },
        warning_map: match options.warning_map {
            WarningMap::Warning => atom!("warning"),
            WarningMap::Info => atom!("info"),
            WarningMap::Error => atom::ERROR,
        },
        break_ignored,
    });
    names::set_encoding(match options.bad_file_names {
        _ if !options.utf8_file_names => Encoding::Latin1,
        BadFileNames::Warn => Encoding::Utf8(atom!("warning")),
        BadFileNames::Ignore => Encoding::Utf8(atom!("ignore")),
        BadFileNames::Error => Encoding::Utf8(atom::ERROR),
    });
    options.port_limit.into_iter().for_each(purlin_io::port::set_limit);
    purlin_io::signals::start(break_ignored)
}
