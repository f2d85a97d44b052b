//! Starts the runtime.

use std::process::ExitCode;

use purlin_bifs as _;
use purlin_process_bifs as _;
use purlin_vm::BootSettings;

use crate::launch::Launch;

pub fn start(launch: Launch) -> ExitCode {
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
