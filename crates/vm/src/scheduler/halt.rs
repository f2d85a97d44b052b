//! The end of the node.

use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

static FLUSH_HOOKS: Mutex<Vec<fn()>> = Mutex::new(Vec::new());
static IS_FLUSHING: AtomicBool = AtomicBool::new(false);
static LAST_HOOK: OnceLock<fn()> = OnceLock::new();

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
    if flush {
        while IS_FLUSHING.swap(true, Ordering::SeqCst) {
            std::thread::park();
        }
        let hooks = FLUSH_HOOKS.lock().clone();
        hooks.into_iter().for_each(|hook| hook());
        _ = std::io::stdout().flush();
    }
    LAST_HOOK.get().inspect(|hook| hook());
    // SAFETY: it takes no pointers. Exit handlers are skipped, since other threads still run.
    unsafe { libc::_exit(status) }
}
