//! The end of the node.

use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};

use parking_lot::Mutex;

static FLUSH_HOOKS: Mutex<Vec<fn()>> = Mutex::new(Vec::new());
static IS_FLUSHING: AtomicBool = AtomicBool::new(false);
static LAST_HOOK: OnceLock<fn()> = OnceLock::new();
static DUMP_WRITER: OnceLock<fn(&str)> = OnceLock::new();
static CRASHED_THREAD: OnceLock<ThreadId> = OnceLock::new();

/// Sets what writes a crash dump with a slogan.
pub fn set_dump_writer(write: fn(&str)) {
    DUMP_WRITER.get_or_init(|| write);
}

/// Ends the OS process with a crash dump. Processes must be able to run meanwhile, to describe themselves.
pub fn crash(slogan: &str) -> ! {
    CRASHED_THREAD.get_or_init(|| thread::current().id());
    give_way_to_crash();
    eprintln!("{slogan}");
    DUMP_WRITER.get().inspect(|write| write(slogan));
    halt(1, false)
}

/// Never returns while another thread writes a crash dump.
fn give_way_to_crash() {
    while CRASHED_THREAD.get().is_some_and(|&crashed| crashed != thread::current().id()) {
        thread::park();
    }
}

/// Sets what runs just before the OS process ends, whether or not it flushes. It must not block.
pub fn set_last_hook(hook: fn()) {
    LAST_HOOK.get_or_init(|| hook);
}

/// Adds what writes out pending output when the node halts. It may block, but not on a process.
pub fn add_flush_hook(hook: fn()) {
    FLUSH_HOOKS.lock().push(hook);
}

/// Ends the OS process. Of several calls that flush, the first decides the status.
pub fn halt(status: i32, flush: bool) -> ! {
    give_way_to_crash();
    if flush {
        while IS_FLUSHING.swap(true, Ordering::SeqCst) {
            thread::park();
        }
        let hooks = FLUSH_HOOKS.lock().clone();
        hooks.into_iter().for_each(|hook| hook());
        _ = std::io::stdout().flush();
    }
    LAST_HOOK.get().inspect(|hook| hook());
    // SAFETY: it takes no pointers. Exit handlers are skipped, since other threads still run.
    unsafe { libc::_exit(status) }
}
