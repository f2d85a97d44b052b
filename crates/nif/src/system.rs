//! Memory, time, and the system around the node.

use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::sync::LazyLock;

use purlin_process_bifs::time::{now, split_microseconds};
use purlin_vm::{scheduler, time};

use crate::env::{Env, enif_make_badarg};
use crate::ffi::{Array, Text, Word};
use crate::shared_object::VERSION;

#[unsafe(no_mangle)]
extern "C" fn enif_alloc(size: usize) -> *mut c_void {
    // SAFETY: any size will do.
    unsafe { libc::malloc(size) }
}

#[unsafe(no_mangle)]
extern "C" fn enif_realloc(memory: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: it came from `enif_alloc`.
    unsafe { libc::realloc(memory, size.max(1)) }
}

#[unsafe(no_mangle)]
extern "C" fn enif_free(memory: *mut c_void) {
    // SAFETY: it came from `enif_alloc`.
    unsafe { libc::free(memory) }
}

type Complain = Option<extern "C" fn(*mut c_void, *const c_char)>;

fn found(address: *mut c_void, complain: Complain, argument: *mut c_void) -> *mut c_void {
    if let Some(complain) = complain.filter(|_| address.is_null()) {
        // SAFETY: it only reads this thread's last error.
        complain(argument, unsafe { libc::dlerror() });
    }
    address
}

#[unsafe(no_mangle)]
extern "C" fn enif_dlopen(path: Text, complain: Complain, argument: *mut c_void) -> *mut c_void {
    let path = [path.bytes(), b".so\0"].concat();
    // SAFETY: the path is terminated, and the library trusts what it loads.
    found(unsafe { libc::dlopen(path.as_ptr().cast(), libc::RTLD_NOW) }, complain, argument)
}

#[unsafe(no_mangle)]
extern "C" fn enif_dlsym(
    handle: *mut c_void,
    name: Text,
    complain: Complain,
    argument: *mut c_void,
) -> *mut c_void {
    // SAFETY: the handle came from `enif_dlopen`.
    found(unsafe { libc::dlsym(handle, name.0) }, complain, argument)
}

#[unsafe(no_mangle)]
extern "C" fn enif_getenv(name: Text, buffer: Array<u8>, size: &mut usize) -> c_int {
    let Some(value) = purlin_io::VARIABLES.read().get(OsStr::from_bytes(name.bytes())).cloned() else {
        return -1;
    };
    if value.len() >= *size {
        *size = value.len() + 1;
        return 1;
    }
    *size = value.len();
    buffer.fill(value.into_vec().into_iter().chain([0]));
    0
}

const NANOSECONDS: u32 = 3;

#[unsafe(no_mangle)]
extern "C" fn enif_convert_time_unit(value: i64, from: u32, to: u32) -> i64 {
    if from.max(to) > NANOSECONDS {
        return i64::MIN;
    }
    (i128::from(value) * 1000_i128.pow(to)).div_euclid(1000_i128.pow(from)) as i64
}

#[unsafe(no_mangle)]
extern "C" fn enif_monotonic_time(unit: u32) -> i64 {
    enif_convert_time_unit(time::monotonic() as i64, NANOSECONDS, unit)
}

#[unsafe(no_mangle)]
extern "C" fn enif_time_offset(unit: u32) -> i64 {
    enif_convert_time_unit(time::offset(), NANOSECONDS, unit)
}

#[unsafe(no_mangle)]
extern "C" fn enif_now_time(env: &Env) -> Word {
    env.make(now())
}

#[unsafe(no_mangle)]
extern "C" fn enif_cpu_time(env: &Env) -> Word {
    let mut used = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes one `timespec`.
    match unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut used) } {
        0 => env.make(split_microseconds(used.tv_sec * 1_000_000 + used.tv_nsec / 1000)),
        _ => enif_make_badarg(env),
    }
}

/// They are all positive.
#[unsafe(no_mangle)]
extern "C" fn enif_make_unique_integer(env: &Env, properties: c_int) -> Word {
    const MONOTONIC: c_int = 2;
    env.make(purlin_process_bifs::next_unique_integer(properties & MONOTONIC != 0))
}

#[repr(C)]
struct SystemInfo {
    driver_version: [c_int; 2],
    erts_version: *const c_char,
    otp_release: *const c_char,
    has_threads: c_int,
    has_smp: c_int,
    async_threads: c_int,
    schedulers: c_int,
    nif_version: [c_int; 2],
    has_dirty_schedulers: c_int,
}

/// Older libraries pass a shorter structure.
#[unsafe(no_mangle)]
extern "C" fn enif_system_info(out: *mut u8, size: usize) {
    static ERTS_VERSION: LazyLock<CString> = LazyLock::new(|| {
        CString::new(purlin_system_bifs::settings().erts_version.as_str()).unwrap_or_default()
    });
    let info = SystemInfo {
        driver_version: [3, 3],
        erts_version: ERTS_VERSION.as_ptr(),
        otp_release: c"29".as_ptr(),
        has_threads: 1,
        has_smp: 1,
        async_threads: 1,
        schedulers: scheduler::count() as c_int,
        nif_version: VERSION.into(),
        has_dirty_schedulers: 1,
    };
    // SAFETY: the library passed `size` bytes.
    unsafe { out.copy_from((&raw const info).cast(), size.min(size_of::<SystemInfo>())) }
}
