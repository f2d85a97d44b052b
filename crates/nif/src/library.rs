//! Loading, upgrading and unloading shared libraries.

use std::collections::BTreeMap;
use std::ffi::{OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use purlin_process_bifs::nif_activity::{NIF_ACTIVITY, NifActivity};
use purlin_term::{Atom, Term, atom};
use purlin_vm::code::{self, Module};
use purlin_vm::{BifResult, Context, Raise, bif, scheduler};

use crate::call::{self, Function, IO_BOUND, Job};
use crate::env::Env;
use crate::shared_object::{Declaration, Private, Refusal, SharedObject, Signature};
use crate::text::{LATIN1, atom_from};
use crate::{halt, monitors};

/// The modules whose NIFs are declared as BIFs, and so need no library. `prim_net` calls itself `net`.
const BUILT_IN: [&str; 8] =
    ["erl_tracer", "net", "prim_buffer", "prim_file", "prim_socket", "prim_tty", "zlib", "zstd"];

type Callback = extern "C" fn(*mut c_void);

/// It lives until its module is purged and its resources are gone.
pub struct Library {
    pub module: Atom,
    file: Arc<SharedObject>,
    private: Private,
    is_loaded: AtomicBool,
    pub delays_halt: OnceLock<()>,
    on_halt: OnceLock<Callback>,
    on_unload_thread: OnceLock<Callback>,
}

impl Library {
    fn of(module: &Module) -> Option<Arc<Library>> {
        module.nifs.library.lock().clone()?.downcast().ok()
    }

    pub fn is_purged(&self) -> bool {
        let code::Versions { current, old, awaiting_on_load, .. } = code::versions(self.module);
        let has_it = |module: &Arc<Module>| Library::of(module).is_some_and(|its| std::ptr::eq(&*its, self));
        ![current, old, awaiting_on_load].iter().flatten().any(has_it)
    }

    pub fn tell_of_halt(&self) {
        self.on_halt.get().inspect(|callback| callback(self.private.load(Ordering::Relaxed)));
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        if !*self.is_loaded.get_mut() {
            return;
        }
        let unloading = Unloading { file: self.file.clone(), private: std::mem::take(&mut self.private) };
        match self.on_unload_thread.take() {
            Some(callback) => scheduler::on_each_scheduler(move || callback(unloading.private())),
            None => drop(unloading),
        }
    }
}

/// Has the library's `unload` called once this is dropped.
struct Unloading {
    file: Arc<SharedObject>,
    private: Private,
}

impl Unloading {
    fn private(&self) -> *mut c_void {
        self.private.load(Ordering::Relaxed)
    }
}

impl Drop for Unloading {
    fn drop(&mut self) {
        let (file, private) = (self.file.clone(), std::mem::take(&mut self.private));
        call::defer(move || {
            file.description().unload.inspect(|unload| unload(&Env::apart(None), private.into_inner()));
        });
    }
}

#[bif("erlang:load_nif/2")]
fn load_nif<'a>(cx: &'a Context, path: Term<'a>, information: Term<'a>) -> BifResult<'a> {
    let path = path.decode::<String>().map(String::into_bytes).or_else(|| Some(path.as_binary()?.to_vec()));
    let path = path.ok_or(Raise::BADARG)?;
    if BUILT_IN.iter().any(|name| name.as_bytes() == path) {
        return Ok(atom::OK.term());
    }
    if path.contains(&0) {
        return Err(Raise::BADARG);
    }
    let path = [&path[..], b".so"].concat();
    Ok(match load(cx, Path::new(OsStr::from_bytes(&path)), information) {
        Ok(()) => atom::OK.term(),
        Err((kind, text)) => cx.make((atom::ERROR, (Atom::named(kind), text))),
    })
}

/// The version of a module that may load a library, and the one before it.
fn versions_of(name: Atom) -> Result<(Arc<Module>, Option<Arc<Module>>), Refusal> {
    match code::versions(name) {
        code::Versions { awaiting_on_load: Some(module), current, old, .. } => Ok((module, current.or(old))),
        code::Versions { current: Some(module), old, .. } => Ok((module, old)),
        _ => Err(("old_code", format!("Calling load_nif from old module '{name}' not allowed"))),
    }
}

fn load(cx: &Context, path: &Path, information: Term<'_>) -> Result<(), Refusal> {
    static LOADING: Mutex<()> = Mutex::new(());
    let _loading = LOADING.lock();
    NIF_ACTIVITY.get_or_init(|| NifActivity { monitors: monitors::resources, dirty_call: call::dirty_call });
    let caller = cx.calling_function().map(|caller| caller.0);
    let file = Arc::new(SharedObject::open(path, caller.map_or("", Atom::text))?);
    let description = file.description();
    let name = atom_from(description.name.bytes(), LATIN1).unwrap_or(atom::UNDEFINED);
    if let Some(caller) = caller.filter(|&caller| caller != name) {
        let (name, caller) = (name.text(), caller.text());
        return Err((
            "bad_lib",
            format!("Library module name '{name}' does not match calling module '{caller}'"),
        ));
    }
    let (module, previous) = versions_of(name)?;
    if Library::of(&module).is_some() {
        return Err(("reload", "NIF library already loaded (reload disallowed since OTP 20).".into()));
    }
    let mut jobs = BTreeMap::new();
    for declared in description.declarations() {
        add_job(&mut jobs, &module, declared)?;
    }

    let library = Arc::new(Library {
        module: name,
        file: file.clone(),
        private: Private::default(),
        is_loaded: AtomicBool::new(false),
        delays_halt: OnceLock::new(),
        on_halt: OnceLock::new(),
        on_unload_thread: OnceLock::new(),
    });
    call::mark_scheduler_thread();
    let env = Env { takeovers: Some(Default::default()), ..Env::of_process(cx, &library) };
    let previous = previous.as_deref().and_then(Library::of);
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
        module.nifs.replace(index, Some(Box::new(Function { library: library.clone(), job })));
    }
    if library.on_halt.get().is_some() || library.delays_halt.get().is_some() {
        halt::enrol(&library);
    }
    *module.nifs.library.lock() = Some(library);
    let mut taints = purlin_system_bifs::TAINTS.lock();
    if !taints.contains(&name) {
        taints.insert(0, name);
    }
    Ok(())
}

/// Files a declaration under the index of the function that it replaces.
fn add_job(jobs: &mut BTreeMap<u32, Job>, module: &Module, declared: Declaration) -> Result<(), Refusal> {
    let Declaration { signature: Signature { name, arity, entry }, flags } = declared;
    let refuse = |problem: &str| {
        ("bad_lib", format!("{problem} {}:{}/{arity}", module.name, name.get().to_string_lossy()))
    };
    let name = atom_from(name.bytes(), LATIN1);
    let function = (module.functions.iter())
        .find(|function| Some(function.name) == name && function.arity == arity)
        .ok_or_else(|| refuse("Function not found"))?;
    if !module.nifs.can_replace(function.index) {
        return Err(refuse("Function not declared as nif"));
    }
    if flags > IO_BOUND {
        return Err(refuse(&format!("Illegal flags field value {flags} for NIF")));
    }
    match jobs.insert(function.index, Job { name: function.name, entry, flags }) {
        Some(_) => Err(refuse("Duplicate NIF entry for")),
        None => Ok(()),
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_priv_data(env: &Env) -> *mut c_void {
    env.library.map_or(std::ptr::null_mut(), |library| library.private.load(Ordering::Relaxed))
}

#[unsafe(no_mangle)]
extern "C" fn purlin_nif_set_option(env: &Env, option: c_int, callback: Option<Callback>) -> c_int {
    let (Some(library), Some(_)) = (env.library, &env.takeovers) else { return libc::EINVAL };
    let is_new = match (option, callback) {
        (1, _) => library.delays_halt.set(()).is_ok(),
        (2, Some(callback)) => library.on_halt.set(callback).is_ok(),
        (3, Some(callback)) => library.on_unload_thread.set(callback).is_ok(),
        _ => return libc::EINVAL,
    };
    if is_new { 0 } else { libc::EEXIST }
}
