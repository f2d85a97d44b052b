//! Threads and locks, each a thin layer over POSIX threads, and thread-specific data.

use std::cell::{RefCell, UnsafeCell};
use std::ffi::{CString, c_char, c_int, c_void};

use libc::{pthread_cond_t, pthread_mutex_t, pthread_rwlock_t, pthread_t};

use crate::ffi::{Out, Text};

struct Named<T> {
    raw: UnsafeCell<T>,
    name: CString,
}

macro_rules! locks {
    ($($type:ty = $initial:ident, $create:ident, $destroy:ident, $name:ident { $($operation:ident: $posix:ident,)* })*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $create(name: Text) -> Box<Named<$type>> {
            Box::new(Named { raw: libc::$initial.into(), name: name.get().into() })
        }

        #[unsafe(no_mangle)]
        extern "C" fn $destroy(_: Option<Box<Named<$type>>>) {}

        #[unsafe(no_mangle)]
        extern "C" fn $name(lock: &Named<$type>) -> *const c_char {
            lock.name.as_ptr()
        }

        $(
            #[unsafe(no_mangle)]
            extern "C" fn $operation(lock: &Named<$type>) -> c_int {
                // SAFETY: it is initialized, and does not move.
                unsafe { libc::$posix(lock.raw.get()) }
            }
        )*
    )*};
}

locks! {
    pthread_mutex_t = PTHREAD_MUTEX_INITIALIZER, enif_mutex_create, enif_mutex_destroy, enif_mutex_name {
        enif_mutex_lock: pthread_mutex_lock,
        enif_mutex_trylock: pthread_mutex_trylock,
        enif_mutex_unlock: pthread_mutex_unlock,
    }
    pthread_cond_t = PTHREAD_COND_INITIALIZER, enif_cond_create, enif_cond_destroy, enif_cond_name {
        enif_cond_signal: pthread_cond_signal,
        enif_cond_broadcast: pthread_cond_broadcast,
    }
    pthread_rwlock_t = PTHREAD_RWLOCK_INITIALIZER, enif_rwlock_create, enif_rwlock_destroy, enif_rwlock_name {
        enif_rwlock_rlock: pthread_rwlock_rdlock,
        enif_rwlock_tryrlock: pthread_rwlock_tryrdlock,
        enif_rwlock_runlock: pthread_rwlock_unlock,
        enif_rwlock_rwlock: pthread_rwlock_wrlock,
        enif_rwlock_tryrwlock: pthread_rwlock_trywrlock,
        enif_rwlock_rwunlock: pthread_rwlock_unlock,
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_cond_wait(condition: &Named<pthread_cond_t>, mutex: &Named<pthread_mutex_t>) {
    // SAFETY: both are initialized, and the library holds the mutex.
    unsafe { libc::pthread_cond_wait(condition.raw.get(), mutex.raw.get()) };
}

/// How many keys there have been, and those that are free again. POSIX's own run out at 1,024.
static KEYS: parking_lot::Mutex<(c_int, Vec<c_int>)> = parking_lot::Mutex::new((0, Vec::new()));

thread_local! {
    static DATA: RefCell<Vec<*mut c_void>> = const { RefCell::new(Vec::new()) };
}

#[unsafe(no_mangle)]
extern "C" fn enif_tsd_key_create(_name: Text, out: Out<c_int>) -> c_int {
    let (made, free) = &mut *KEYS.lock();
    out.give(free.pop().unwrap_or_else(|| std::mem::replace(made, *made + 1)));
    0
}

/// The library has cleared the key in every thread.
#[unsafe(no_mangle)]
extern "C" fn enif_tsd_key_destroy(key: c_int) {
    KEYS.lock().1.push(key);
}

#[unsafe(no_mangle)]
extern "C" fn enif_tsd_set(key: c_int, value: *mut c_void) {
    _ = DATA.try_with(|data| {
        let mut data = data.borrow_mut();
        let length = data.len().max(key as usize + 1);
        data.resize(length, std::ptr::null_mut());
        data[key as usize] = value;
    });
}

#[unsafe(no_mangle)]
extern "C" fn enif_tsd_get(key: c_int) -> *mut c_void {
    DATA.try_with(|data| data.borrow().get(key as usize).copied()).ok().flatten().unwrap_or_default()
}

/// The names of the threads that libraries have made and not yet joined.
static NAMES: parking_lot::Mutex<Vec<(pthread_t, CString)>> = parking_lot::Mutex::new(Vec::new());

/// The one option is the stack size in thousands of words, or -1.
#[unsafe(no_mangle)]
extern "C" fn enif_thread_opts_create(_name: Text) -> Box<c_int> {
    Box::new(-1)
}

#[unsafe(no_mangle)]
extern "C" fn enif_thread_opts_destroy(_: Option<Box<c_int>>) {}

#[unsafe(no_mangle)]
extern "C" fn enif_thread_create(
    name: Text,
    thread: *mut pthread_t,
    body: extern "C" fn(*mut c_void) -> *mut c_void,
    argument: *mut c_void,
    stack: Option<&c_int>,
) -> c_int {
    let mut names = NAMES.lock();
    // SAFETY: the attributes are initialized before they are used, and the library passed room for a thread.
    unsafe {
        let mut attributes = std::mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        if let Some(&kilowords @ 1..) = stack {
            libc::pthread_attr_setstacksize(&mut attributes, kilowords as usize * 1024 * size_of::<usize>());
        }
        let status = libc::pthread_create(thread, &attributes, body, argument);
        libc::pthread_attr_destroy(&mut attributes);
        names.extend((status == 0).then(|| (*thread, name.get().into())));
        status
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_thread_join(thread: pthread_t, result: *mut *mut c_void) -> c_int {
    // SAFETY: the thread came from `enif_thread_create`.
    let status = unsafe { libc::pthread_join(thread, result) };
    let mut names = NAMES.lock();
    names.iter().position(|named| named.0 == thread).map(|index| names.remove(index));
    status
}

#[unsafe(no_mangle)]
extern "C" fn enif_thread_name(thread: pthread_t) -> *const c_char {
    NAMES.lock().iter().find(|named| named.0 == thread).map_or(std::ptr::null(), |named| named.1.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn enif_thread_self() -> pthread_t {
    // SAFETY: it always succeeds.
    unsafe { libc::pthread_self() }
}

#[unsafe(no_mangle)]
extern "C" fn enif_equal_tids(first: pthread_t, second: pthread_t) -> c_int {
    (first == second).into()
}
