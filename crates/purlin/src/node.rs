//! Starts the runtime.

use std::process::ExitCode;

use purlin_bifs as _;
use purlin_code_cache::CodeCache;
use purlin_ets as _;
use purlin_io::names::{self, Encoding};
use purlin_io::signals::Interrupt;
use purlin_socket as _;
use purlin_term::atom;
use purlin_vm::{BootSettings, native, scheduler};

use crate::launch::{BadFileNames, BreakMode, JitMode, Launch, WarningMap};
use crate::settings::variable;

pub fn start(launch: Launch) -> ExitCode {
    purlin_vm::time::set_warp_mode(launch.emulator.warp_mode);
    if let Err(reason) = install_compiler(&launch) {
        eprintln!("purlin: running interpreted, because {reason}");
    }
    if let Err(error) = configure_bifs(&launch) {
        eprintln!("purlin: cannot set up the handling of OS signals: {error}");
        return ExitCode::FAILURE;
    }
    if launch.own_compiler
        && let Err(error) = purlin_compile_bifs::install()
    {
        eprintln!("purlin: cannot set up the source compiler: {error}");
        return ExitCode::FAILURE;
    }
    let options = &launch.emulator;
    options.atom_limit.into_iter().for_each(purlin_term::atom::set_limit);
    purlin_vm::execution::set_gc_stress(launch.gc_stress);
    options.process_flags.into_iter().for_each(purlin_vm::process::set_initial_flags);
    let [normal, dirty_cpu, dirty_io] = options.stack_bytes;
    scheduler::set_stack_bytes(normal);
    scheduler::DIRTY_CPU.set_stack_bytes(dirty_cpu);
    scheduler::DIRTY_IO.set_stack_bytes(dirty_io);
    scheduler::set_trim_hook(|all| crate::allocator::trim(all));
    launch.can_attach.then(purlin_attach::listen);
    variable(purlin_inspect::profile::DIRECTORY_VARIABLE)
        .inspect(|path| purlin_attach::profile_into(path.as_ref()));
    let Err(error) = purlin_vm::boot(&BootSettings {
        preloaded: launch.preloaded,
        init_arguments: launch.init_arguments,
        schedulers: options.schedulers.map(|threads| threads.total),
        schedulers_online: options.schedulers.map(|threads| threads.online),
        dirty_cpu_schedulers: options.dirty_cpu_schedulers.map(|threads| threads.online),
        dirty_io_schedulers: options.dirty_io_schedulers,
        process_limit: options.process_limit,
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
    let list = |name| {
        text(name)
            .iter()
            .flat_map(|list| list.split(','))
            .map(|item| item.trim().to_owned())
            .collect::<Vec<_>>()
    };
    let debugging = purlin_native::Debugging {
        skipped_passes: list("PURLIN_JIT_SKIP"),
        only: text("PURLIN_JIT_ONLY"),
        print: text("PURLIN_JIT_PRINT"),
        verify: cfg!(debug_assertions) || launch.jit == JitMode::Stress,
    };
    let quick = match text("PURLIN_JIT_QUICK").as_deref() {
        Some("all") => native::Quick::All,
        _ => native::Quick::Modules(list("PURLIN_JIT_QUICK")),
    };
    // Code that was made with other settings must not be mistaken for the usual.
    let is_usual = mode == native::JitMode::Auto
        && debugging.skipped_passes.is_empty()
        && debugging.only.is_none()
        && debugging.print.is_none();
    let archive = is_usual.then(|| Box::new(CodeCache::new(crate::settings::code_cache())) as _);
    let perf_map = launch.emulator.flags.iter().any(|(name, value)| name == "JPperf" && value != "false");
    perf_map.then(native::use_anonymous_memory);
    let backend = backend(debugging)?;
    // SAFETY: it is Purlin's own back end, and the node has not started.
    unsafe { native::install(backend, native::Settings { mode, quick, perf_map, archive }) };
    Ok(())
}

pub fn backend(debugging: purlin_native::Debugging) -> Result<native::Backend, String> {
    let backend = purlin_native::backend(debugging)
        .map_err(|error| format!("there is no executable memory: {error}"))?;
    Ok(backend.ok_or("native code needs a processor of the level x86-64-v3")?)
}

fn configure_bifs(launch: &Launch) -> std::io::Result<()> {
    let options = &launch.emulator;
    let break_ignored = options.break_mode == BreakMode::Ignore;
    let cores = scheduler::available_cores();
    let dirty_by_default = options.schedulers.map_or(cores, |threads| threads.total.min(cores));
    let flag =
        |wanted| options.flags.iter().rfind(|(name, _)| name == wanted).map(|(_, value)| value.clone());
    let ets_limit = flag("e").or_else(|| std::env::var("ERL_MAX_ETS_TABLES").ok());
    purlin_system_bifs::configure(purlin_system_bifs::Settings {
        erts_version: launch.erts_version.clone(),
        printable_range: if options.printable_unicode { atom!("unicode") } else { atom!("latin1") },
        warning_map: match options.warning_map {
            WarningMap::Warning => atom!("warning"),
            WarningMap::Info => atom!("info"),
            WarningMap::Error => atom::ERROR,
        },
        break_ignored,
        dirty_cpu_schedulers: options.dirty_cpu_schedulers.map_or(dirty_by_default, |threads| threads.total),
        system_requests_limit: options.system_requests_limit,
        ets_limit: ets_limit.and_then(|limit| limit.parse().ok()).unwrap_or(8192),
        cpu_topology: flag("sct"),
        detects_cpu_topology: flag("sct").or(flag("ssrct")).is_none(),
    });
    options.halt_flush_timeout.inspect(|&limit| _ = purlin_process_bifs::halt::FLUSH_TIMEOUT.set(limit));
    launch.libcrypto.clone().into_iter().for_each(purlin_nif::set_libcrypto);
    names::set_encoding(match options.bad_file_names {
        _ if !options.utf8_file_names => Encoding::Latin1,
        BadFileNames::Warn => Encoding::Utf8(atom!("warning")),
        BadFileNames::Ignore => Encoding::Utf8(atom!("ignore")),
        BadFileNames::Error => Encoding::Utf8(atom::ERROR),
    });
    options.distribution_busy_limit.into_iter().for_each(purlin_dist::set_busy_limit);
    options.port_limit.into_iter().for_each(purlin_io::port::set_limit);
    purlin_io::port::open_first();
    purlin_io::signals::start(match options.break_mode {
        BreakMode::Menu => Interrupt::Menu(purlin_system_bifs::show_break_menu),
        BreakMode::Disabled => Interrupt::Ends,
        BreakMode::Ignore => Interrupt::Ignored,
        BreakMode::InterruptShell => Interrupt::Key(purlin_system_bifs::show_break_menu),
    })
}
