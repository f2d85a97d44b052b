//! Starts the runtime.

use std::process::ExitCode;

use purlin_bifs as _;
use purlin_ets as _;
use purlin_io::names::{self, Encoding};
use purlin_process_bifs as _;
use purlin_term::atom;
use purlin_vm::BootSettings;

use crate::launch::{BadFileNames, BreakMode, Launch, WarningMap};

pub fn start(launch: Launch) -> ExitCode {
    if let Err(error) = configure_bifs(&launch) {
        eprintln!("purlin: cannot set up the handling of OS signals: {error}");
        return ExitCode::FAILURE;
    }
    let options = &launch.emulator;
    options.atom_limit.into_iter().for_each(purlin_term::atom::set_limit);
    purlin_vm::execution::set_gc_stress(launch.gc_stress);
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
