//! Loading, upgrading and unloading shared libraries.

use std::ffi::{CString, c_int, c_uint, c_void};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use purlin_term::{Atom, Term, atom};
use purlin_vm::code::{self, Module};
use purlin_vm::{BifResult, Context, Raise, bif, scheduler};

use crate::call::{self, Entry, Function, IO_BOUND, Job};
use crate::env::Env;
use crate::ffi::{Array, Text, Word};
use crate::text::{LATIN1, atom_from};

/// The modules whose NIFs are declared as BIFs, and so need no library. `prim_net` calls itself `net`.
const BUILT_IN: [&str; 8] =
    ["erl_tracer", "net", "prim_buffer", "prim_file", "prim_socket", "prim_tty", "zlib", "zstd"];
pub const VERSION: (c_int, c_int) = (2, 18);

#[repr(C)]
#[derive(Clone, Copy)]
struct Declaration {
    name: Text,
    arity: c_uint,
    entry: Entry,
    flags: c_uint,
}

type Private = AtomicPtr<c_void>;

/// The start of `ErlNifEntry`, which every version has.
#[repr(C)]
struct Description {
    major: c_int,
    minor: c_int,
    name: Text,
    count: c_uint,
    functions: Array<Declaration>,
    load: Option<extern "C" fn(&Env, &Private, Word) -> c_int>,
    reload: *const c_void,
    upgrade: Option<extern "C" fn(&Env, &Private, &Private, Word) -> c_int>,
    unload: Option<extern "C" fn(&Env, *mut c_void)>,
}

/// An open shared object.
struct Handle(usize);

impl Handle {
    fn open(path: &CString) -> Result<Handle, String> {
        // SAFETY: whoever loads a library trusts it.
        unsafe {
            let handle = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            if handle.is_null() {
                return Err(Text(libc::dlerror()).get().to_string_lossy().into());
            }
            Ok(Handle(handle as usize))
        }
    }

    fn description(&self) -> Option<&Description> {
        type Init = Option<extern "C" fn() -> *const Description>;
        // SAFETY: `ERL_NIF_INIT` defines this function, whose result lasts as long as the library.
        unsafe {
            let init = libc::dlsym(self.0 as *mut c_void, c"nif_init".as_ptr());
            std::mem::transmute::<*mut c_void, Init>(init)?().as_ref()
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: every function and resource of the library holds the handle.
        unsafe { libc::dlclose(self.0 as *mut c_void) };
    }
}

type Callback = extern "C" fn(*mut c_void);

/// It lives until its module is purged and its resources are gone.
pub struct Library {
    pub module: Atom,
    handle: Arc<Handle>,
    private: Private,
    is_loaded: AtomicBool,
    on_halt: OnceLock<Callback>,
    on_unload_thread: OnceLock<Callback>,
}

impl Drop for Library {
    fn drop(&mut self) {
        if !*self.is_loaded.get_mut() {
            return;
        }
        let (handle, private) = (self.handle.clone(), std::mem::take(&mut self.private));
        let on_unload_thread = self.on_unload_thread.take();
        call::defer(move || {
            let private = private.into_inner();
            on_unload_thread.into_iter().for_each(|callback| callback(private));
            if let Some(unload) = handle.description().and_then(|description| description.unload) {
                unload(&Env::apart(None), private);
            }
        });
    }
}

type Refusal = (&'static str, String);

#[bif("erlang:load_nif/2")]
fn load_nif<'a>(cx: &'a Context, path: Term<'a>, information: Term<'a>) -> BifResult<'a> {
    let path = path.decode::<String>().map(String::into_bytes).or_else(|| Some(path.as_binary()?.to_vec()));
    let path = path.ok_or(Raise::BADARG)?;
    if BUILT_IN.iter().any(|name| name.as_bytes() == path) {
        return Ok(atom::OK.term());
    }
    let path = CString::new([&path[..], b".so"].concat()).map_err(|_| Raise::BADARG)?;
    Ok(match load(cx, &path, information) {
        Ok(()) => atom::OK.term(),
        Err((kind, text)) => cx.make((atom::ERROR, (Atom::named(kind), text))),
    })
}

fn load(cx: &Context, path: &CString, information: Term<'_>) -> Result<(), Refusal> {
    static LOADING: Mutex<()> = Mutex::new(());
    let _loading = LOADING.lock();
    let handle = Handle::open(path)
        .map_err(|reason| ("load_failed", format!("Failed to load NIF library: '{reason}'")))?;
    let handle = Arc::new(handle);
    let description = (handle.description())
        .ok_or(("bad_lib", "Failed to find library init function: 'nif_init'".into()))?;
    let Description { major, minor, .. } = *description;
    if major != VERSION.0 || minor > VERSION.1 {
        let ours = format!("{}.{}", VERSION.0, VERSION.1);
        return Err((
            "bad_lib",
            format!("That NIF library needs version {major}.{minor} of the API, not {ours}."),
        ));
    }
    let name = atom_from(description.name.bytes(), LATIN1).unwrap_or(atom::UNDEFINED);
    let is_caller = cx.calling_function().is_none_or(|caller| caller.0 == name);
    let (module, previous) = match if is_caller { code::versions(name) } else { Default::default() } {
        code::Versions { awaiting_on_load: Some(module), current, .. } => (module, current),
        code::Versions { current: Some(module), old, .. } => (module, old),
        _ => return Err(("bad_lib", format!("Library module name '{name}' does not match calling module"))),
    };
    if module.nifs.library.get().is_some() {
        return Err(("reload", "NIF library already loaded (reload disallowed since OTP 20).".into()));
    }
    let declarations = description.functions.first(description.count as usize);
    let jobs =
        declarations.iter().map(|declared| locate(&module, declared)).collect::<Result<Vec<_>, _>>()?;

    let library = Arc::new(Library {
        module: name,
        handle: handle.clone(),
        private: Private::default(),
        is_loaded: AtomicBool::new(false),
        on_halt: OnceLock::new(),
        on_unload_thread: OnceLock::new(),
    });
    call::mark_scheduler_thread();
    let env = Env { takeovers: Some(Default::default()), ..Env::of_process(cx, &library) };
    let previous = previous.as_ref().and_then(|module| module.nifs.library.get()?.downcast_ref::<Library>());
    let (step, status) = match (previous, description.upgrade) {
        (None, _) => {
            ("load", description.load.map_or(0, |load| load(&env, &library.private, information.into())))
        }
        (Some(old), Some(upgrade)) => {
            ("upgrade", upgrade(&env, &library.private, &old.private, information.into()))
        }
        (Some(_), None) => return Err(("upgrade", "Upgrade not supported by this NIF library.".into())),
    };
    if status != 0 {
        return Err((step, format!("Library {step}-call unsuccessful ({status}).")));
    }
    library.is_loaded.store(true, Ordering::Relaxed);
    env.takeovers.into_iter().flat_map(|all| all.into_inner()).for_each(|takeover| takeover.commit(&library));
    for (index, job) in jobs {
        module.nifs.replace(index, Box::new(Function { library: library.clone(), job }));
    }
    if library.on_halt.get().is_some() {
        call_at_halt(&library);
    }
    module.nifs.library.get_or_init(|| library);
    Ok(())
}

fn call_at_halt(library: &Arc<Library>) {
    static LIBRARIES: Mutex<Vec<std::sync::Weak<Library>>> = Mutex::new(Vec::new());
    let mut libraries = LIBRARIES.lock();
    if libraries.is_empty() {
        scheduler::add_flush_hook(|| {
            for library in LIBRARIES.lock().iter().filter_map(|library| library.upgrade()) {
                library.on_halt.get().inspect(|callback| callback(library.private.load(Ordering::Relaxed)));
            }
        });
    }
    libraries.push(Arc::downgrade(library));
}

/// The index of the function that a declaration replaces.
fn locate(module: &Module, declared: &Declaration) -> Result<(u32, Job), Refusal> {
    let Declaration { name, arity, entry, flags } = *declared;
    let refuse =
        |problem| ("bad_lib", format!("{problem} {}:{}/{arity}", module.name, name.get().to_string_lossy()));
    let name = atom_from(name.bytes(), LATIN1);
    let function = (module.functions.iter())
        .find(|function| Some(function.name) == name && function.arity == arity)
        .ok_or_else(|| refuse("Function not found"))?;
    if !module.nifs.can_replace(function.index) {
        return Err(refuse("Function not declared as nif"));
    }
    if flags > IO_BOUND {
        return Err(refuse("Illegal flags field value for NIF"));
    }
    Ok((function.index, Job { name: function.name, entry, flags }))
}

#[unsafe(no_mangle)]
extern "C" fn enif_priv_data(env: &Env) -> *mut c_void {
    env.library.map_or(std::ptr::null_mut(), |library| library.private.load(Ordering::Relaxed))
}

/// `ERL_NIF_OPT_DELAY_HALT` is refused.
#[unsafe(no_mangle)]
extern "C" fn purlin_nif_set_option(env: &Env, option: c_int, callback: Option<Callback>) -> c_int {
    let (Some(library), Some(_), Some(callback)) = (env.library, &env.takeovers, callback) else {
        return libc::EINVAL;
    };
    let place = match option {
        2 => &library.on_halt,
        3 => &library.on_unload_thread,
        _ => return libc::EINVAL,
    };
    place.set(callback).map_or(libc::EEXIST, |()| 0)
}
