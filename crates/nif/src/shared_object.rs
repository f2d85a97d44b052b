//! A library's file, and what it says of itself.

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicPtr;
use std::sync::{Once, OnceLock};

use crate::call::Entry;
use crate::env::Env;
use crate::ffi::{Array, Text, Word};

pub const VERSION: (c_int, c_int) = (2, 18);
/// This version had an experimental interface for maps, which no later one supports.
const WITHDRAWN: (c_int, c_int) = (2, 5);
const VARIANT: &str = "beam.vanilla";

static LIBCRYPTO: OnceLock<PathBuf> = OnceLock::new();

/// OTP's `crypto` looks for this file by a relative path, which leads nowhere in a release.
pub fn set_libcrypto(file: PathBuf) {
    LIBCRYPTO.get_or_init(|| file);
}

/// The two parts of `{error, {Kind, Text}}`, which programs match as stock words them.
pub type Refusal = (&'static str, String);

pub type Private = AtomicPtr<c_void>;

/// `ErlNifFunc` before version 2.7.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Signature {
    pub name: Text,
    pub arity: c_uint,
    pub entry: Entry,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Declaration {
    pub signature: Signature,
    pub flags: c_uint,
}

/// The start of `ErlNifEntry`, which every version has.
#[repr(C)]
pub struct Description {
    major: c_int,
    minor: c_int,
    pub name: Text,
    count: c_uint,
    functions: *mut c_void,
    pub load: Option<extern "C" fn(&Env, &Private, Word) -> c_int>,
    reload: *const c_void,
    pub upgrade: Option<extern "C" fn(&Env, &Private, &Private, Word) -> c_int>,
    pub unload: Option<extern "C" fn(&Env, *mut c_void)>,
}

/// All of `ErlNifEntry`. A field is there only from the minor version that it names.
#[repr(C)]
struct FullDescription {
    start: Description,
    variant_since_1: *const c_char,
    options: c_uint,
    callbacks_size: usize,
    least_erts_since_14: *const c_char,
}

impl Description {
    pub fn declarations(&self) -> Vec<Declaration> {
        let count = self.count as usize;
        if self.minor >= 7 {
            return Array(self.functions.cast()).first(count).to_vec();
        }
        let signatures = Array::<Signature>(self.functions.cast());
        signatures.first(count).iter().map(|&signature| Declaration { signature, flags: 0 }).collect()
    }
}

/// An open library that suits this runtime.
pub struct SharedObject {
    _handle: Handle,
    description: usize,
}

struct Handle(usize);

impl Handle {
    fn open(path: &Path) -> Result<Handle, String> {
        let path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: whoever loads a library trusts it.
        unsafe {
            let handle = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            if handle.is_null() {
                return Err(text(libc::dlerror()));
            }
            Ok(Handle(handle as usize))
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: every function and resource of the library holds the handle.
        unsafe { libc::dlclose(self.0 as *mut c_void) };
    }
}

fn text(start: *const c_char) -> String {
    Text(start).get().to_string_lossy().into()
}

impl SharedObject {
    pub fn open(path: &Path, module: &str) -> Result<SharedObject, Refusal> {
        static PRELOAD: Once = Once::new();
        if let Some(file) = LIBCRYPTO.get().filter(|_| module == "crypto") {
            // If this fails, the system's may do. If that does not, the error below names what is missing.
            PRELOAD.call_once(|| std::mem::forget(Handle::open(file)));
        }
        let handle = Handle::open(path)
            .map_err(|reason| ("load_failed", format!("Failed to load NIF library: '{reason}'")))?;
        type Init = Option<extern "C" fn() -> *const FullDescription>;
        // SAFETY: `ERL_NIF_INIT` defines this function.
        let init = unsafe {
            let found = libc::dlsym(handle.0 as *mut c_void, c"nif_init".as_ptr());
            let reason = || format!("Failed to find library init function: '{}'", text(libc::dlerror()));
            std::mem::transmute::<*mut c_void, Init>(found).ok_or_else(|| ("bad_lib", reason()))?
        };
        let description = init();
        if description.is_null() {
            return Err(("bad_lib", "Library init-call unsuccessful".into()));
        }
        // SAFETY: it lasts as long as the library.
        unsafe { check_version(description, module) }.map_err(|reason| ("bad_lib", reason))?;
        Ok(SharedObject { _handle: handle, description: description as usize })
    }

    pub fn description(&self) -> &Description {
        // SAFETY: it lasts as long as the library.
        unsafe { &*(self.description as *const Description) }
    }
}

/// # Safety
/// `description` is what a library's `nif_init` returned.
unsafe fn check_version(description: *const FullDescription, module: &str) -> Result<(), String> {
    // SAFETY: each field is read only if the version has it.
    unsafe {
        let version @ (major, minor) = ((*description).start.major, (*description).start.minor);
        if version > VERSION {
            let erts = text((*description).least_erts_since_14);
            return Err(format!(
                "That '{module}' NIF library needs {erts} or newer. Either try to recompile the NIF lib or \
                 use a newer erts runtime."
            ));
        }
        if major < VERSION.0 || version == WITHDRAWN {
            return Err(format!(
                "That old NIF library ({major}.{minor}) is not compatible with this erts runtime ({}.{}). \
                 Try recompile the NIF lib.",
                VERSION.0, VERSION.1
            ));
        }
        match (minor >= 1).then(|| text((*description).variant_since_1)) {
            Some(other) if other != VARIANT => {
                Err(format!("Library ({other}) not compiled for this vm variant ({VARIANT})."))
            }
            _ => Ok(()),
        }
    }
}
