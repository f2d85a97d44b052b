//! What libraries may ask of a halt that flushes: to be told, and to have their calls waited for.

use std::sync::{Arc, Once, Weak};

use parking_lot::{Condvar, Mutex};
use purlin_vm::scheduler;

use crate::library::Library;

static LIBRARIES: Mutex<Vec<Weak<Library>>> = Mutex::new(Vec::new());

/// The calls into libraries that delay a halt.
struct Calls {
    under_way: usize,
    is_halting: bool,
}

static CALLS: Mutex<Calls> = Mutex::new(Calls { under_way: 0, is_halting: false });
static RETURNED: Condvar = Condvar::new();

pub fn enrol(library: &Arc<Library>) {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| scheduler::add_flush_hook(tell_and_wait));
    let mut libraries = LIBRARIES.lock();
    libraries.retain(|library| library.strong_count() > 0);
    libraries.push(Arc::downgrade(library));
}

fn tell_and_wait() {
    CALLS.lock().is_halting = true;
    let libraries = LIBRARIES.lock().clone();
    let loaded = libraries.iter().filter_map(Weak::upgrade).filter(|library| !library.is_purged());
    loaded.for_each(|library| library.tell_of_halt());
    RETURNED.wait_while(&mut CALLS.lock(), |calls| calls.under_way > 0);
}

/// A halt waits for `call`. Once a halt has begun, the call never starts.
pub fn delaying<T>(call: impl FnOnce() -> T) -> T {
    let mut calls = CALLS.lock();
    RETURNED.wait_while(&mut calls, |calls| calls.is_halting);
    calls.under_way += 1;
    drop(calls);
    let result = call();
    CALLS.lock().under_way -= 1;
    RETURNED.notify_all();
    result
}
