//! Resources: a library's memory, held by programs as references.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{c_int, c_void};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use purlin_term::{Atom, Resource};

use crate::call::defer;
use crate::env::Env;
use crate::ffi::{Array, Out, Term, Text, Word};
use crate::library::Library;
use crate::monitors::{self, Monitor};
use crate::text::{LATIN1, atom_from};

const CREATE: c_int = 1;
const TAKE_OVER: c_int = 2;

static TYPES: Mutex<BTreeMap<(Atom, Atom), &'static Type>> = Mutex::new(BTreeMap::new());

type Destructor = extern "C" fn(&Env, Object);

/// The start of `ErlNifResourceTypeInit`, which every version has.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Callbacks {
    destructor: Option<Destructor>,
    pub stop: Option<extern "C" fn(&Env, Object, c_int, c_int)>,
    pub down: Option<extern "C" fn(&Env, Object, &Word, &Monitor)>,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct AllCallbacks {
    pub first: Callbacks,
    members: c_int,
    dynamic_call: Option<extern "C" fn(&Env, Object, *mut c_void)>,
}

#[derive(Default)]
pub struct Type(Mutex<Owner>);

#[derive(Default)]
struct Owner {
    callbacks: AllCallbacks,
    library: Weak<Library>,
    objects: usize,
    /// Keeps the callbacks in memory while there are objects.
    held: Option<Arc<Library>>,
}

impl Owner {
    fn hold_library(&mut self) {
        let Callbacks { destructor, stop, down } = self.callbacks.first;
        let is_called =
            destructor.is_some() || stop.is_some() || down.is_some() || self.callbacks.dynamic_call.is_some();
        self.held = self.library.upgrade().filter(|_| is_called && self.objects > 0);
    }
}

impl Type {
    pub fn owner(&self) -> (AllCallbacks, Option<Arc<Library>>) {
        let owner = self.0.lock();
        (owner.callbacks, owner.library.upgrade())
    }

    fn count(&self, change: isize) {
        let mut owner = self.0.lock();
        owner.objects = owner.objects.wrapping_add_signed(change);
        owner.hold_library();
    }
}

/// A change of a type's owner, which waits until the new library has loaded.
pub struct Takeover(&'static Type, AllCallbacks);

impl Takeover {
    pub fn commit(self, library: &Arc<Library>) {
        let mut owner = self.0.0.lock();
        (owner.callbacks, owner.library) = (self.1, Arc::downgrade(library));
        owner.hold_library();
    }
}

/// What precedes an object in its allocation.
#[repr(C, align(16))]
pub struct Header {
    pub kind: &'static Type,
    size: usize,
    pub resource: Weak<Resource>,
    pub monitors: Mutex<BTreeSet<Monitor>>,
}

/// The address of the library's part.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Object(usize);

impl Object {
    fn start(self) -> *mut Header {
        (self.0 as *mut Header).wrapping_sub(1)
    }

    pub fn header(&self) -> &Header {
        // SAFETY: objects come from `enif_alloc_resource`, and are used only until they are destroyed.
        unsafe { &*self.start() }
    }

    pub fn of(resource: &Resource) -> Option<Object> {
        resource.get::<Owned>().map(|owned| owned.0)
    }
}

struct Owned(Object);

impl Drop for Owned {
    fn drop(&mut self) {
        let object = self.0;
        defer(move || {
            monitors::forget_all(object);
            let kind = object.header().kind;
            let (callbacks, library) = kind.owner();
            callbacks.first.destructor.inspect(|destroy| destroy(&Env::apart(library.as_ref()), object));
            // SAFETY: the last count is gone, and the destructor has returned.
            unsafe {
                object.start().drop_in_place();
                libc::free(object.start().cast());
            }
            kind.count(-1);
        });
    }
}

fn open(
    env: &Env,
    name: Text,
    callbacks: AllCallbacks,
    flags: c_int,
    tried: Out<c_int>,
) -> Option<&'static Type> {
    let opened = open_while_loading(env, name, callbacks, flags);
    tried.give(opened.map_or(flags, |(_, action)| action));
    opened.map(|(kind, _)| kind)
}

/// The type, and whether it was created or taken over.
fn open_while_loading(
    env: &Env,
    name: Text,
    callbacks: AllCallbacks,
    flags: c_int,
) -> Option<(&'static Type, c_int)> {
    let (library, takeovers) = (env.library?, env.takeovers.as_ref()?);
    let key = (library.module, atom_from(name.bytes(), LATIN1)?);
    let mut types = TYPES.lock();
    // A purge frees the name, though objects of the type may live on.
    let is_named = |owner: Arc<Library>| Arc::ptr_eq(&owner, library) || !owner.is_purged();
    match types.get(&key).copied().filter(|kind| kind.owner().1.is_some_and(is_named)) {
        Some(kind) if flags & TAKE_OVER != 0 => {
            takeovers.borrow_mut().push(Takeover(kind, callbacks));
            Some((kind, TAKE_OVER))
        }
        None if flags & CREATE != 0 => {
            let kind = &*Box::leak(Box::default());
            types.insert(key, kind);
            Takeover(kind, callbacks).commit(library);
            Some((kind, CREATE))
        }
        _ => None,
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_open_resource_type(
    env: &Env,
    _module: Text,
    name: Text,
    destructor: Option<Destructor>,
    flags: c_int,
    tried: Out<c_int>,
) -> Option<&'static Type> {
    enif_open_resource_type_x(env, name, &Callbacks { destructor, ..Callbacks::default() }, flags, tried)
}

#[unsafe(no_mangle)]
extern "C" fn enif_open_resource_type_x(
    env: &Env,
    name: Text,
    first: &Callbacks,
    flags: c_int,
    tried: Out<c_int>,
) -> Option<&'static Type> {
    open(env, name, AllCallbacks { first: *first, ..AllCallbacks::default() }, flags, tried)
}

#[unsafe(no_mangle)]
extern "C" fn enif_init_resource_type(
    env: &Env,
    name: Text,
    given: &AllCallbacks,
    flags: c_int,
    tried: Out<c_int>,
) -> Option<&'static Type> {
    let mut callbacks = *given;
    callbacks.first.destructor.take_if(|_| given.members < 1);
    callbacks.first.stop.take_if(|_| given.members < 2);
    callbacks.first.down.take_if(|_| given.members < 3);
    callbacks.dynamic_call.take_if(|_| given.members < 4);
    open(env, name, callbacks, flags, tried)
}

#[unsafe(no_mangle)]
extern "C" fn enif_alloc_resource(kind: &'static Type, size: usize) -> Object {
    // SAFETY: the allocation has room for the header, and `malloc` aligns it. The first count is the library's.
    unsafe {
        let start = libc::malloc(size_of::<Header>().saturating_add(size)).cast::<Header>();
        if start.is_null() {
            return Object(0);
        }
        let object = Object(start.add(1) as usize);
        let resource = Resource::new(Owned(object), size_of::<Header>() + size);
        start.write(Header { kind, size, resource: Arc::downgrade(&resource), monitors: Mutex::default() });
        std::mem::forget(resource);
        kind.count(1);
        object
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_keep_resource(object: Object) {
    std::mem::forget(object.header().resource.upgrade());
}

#[unsafe(no_mangle)]
extern "C" fn enif_release_resource(object: Object) {
    let resource = object.header().resource.as_ptr();
    // SAFETY: the library gives up a count that it got from allocating or keeping the object.
    unsafe { Arc::decrement_strong_count(resource) }
}

#[unsafe(no_mangle)]
extern "C" fn enif_sizeof_resource(object: Object) -> usize {
    object.header().size
}

/// In a destructor, the result is a reference to nothing.
#[unsafe(no_mangle)]
extern "C" fn enif_make_resource(env: &Env, object: Object) -> Word {
    env.heap().resource(object.header().resource.upgrade().unwrap_or_else(|| Resource::new((), 0))).into()
}

fn object_in(term: Term, kind: &Type) -> Option<Object> {
    let lender = || Some(&*term.as_bits()?.lender()?.get::<Loan>()?.resource);
    Object::of(term.as_resource().or_else(lender)?).filter(|object| std::ptr::eq(object.header().kind, kind))
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_resource(_: Option<&Env>, term: Word, kind: Option<&Type>, out: Out<Object>) -> c_int {
    out.give(kind.and_then(|kind| object_in(term.get(), kind)))
}

/// What a resource binary keeps alive.
struct Loan {
    resource: Arc<Resource>,
    /// Stands in for bytes that end too near the end of a page.
    copy: Option<Vec<u8>>,
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_resource_binary(env: &Env, object: Object, data: Array<u8>, size: usize) -> Word {
    const PAGE: usize = 4096;
    const OVERREAD: usize = 8;
    let bytes = data.first(size);
    let Some(resource) = object.header().resource.upgrade() else { return env.heap().binary(bytes).into() };
    // Native code reads whole words, and the next page may not be mapped.
    let can_overread = size > 0 && (bytes.as_ptr_range().end as usize - 1) % PAGE < PAGE - OVERREAD;
    let copy = (!can_overread).then(|| [bytes, &[0; OVERREAD]].concat());
    let lender = Resource::new(Loan { resource, copy }, size);
    let bytes =
        lender.get::<Loan>().and_then(|loan| loan.copy.as_deref()).map_or(bytes, |copy| &copy[..size]);
    // SAFETY: the library keeps the bytes until the resource is destroyed, and the loan keeps the copy.
    unsafe { env.heap().lent_binary(lender.clone(), bytes) }.into()
}

#[unsafe(no_mangle)]
extern "C" fn enif_dynamic_resource_call(
    env: &Env,
    module: Word,
    name: Word,
    term: Word,
    data: *mut c_void,
) -> c_int {
    let call = || {
        let kind = *TYPES.lock().get(&(module.get().as_atom()?, name.get().as_atom()?))?;
        kind.owner().0.dynamic_call?(env, object_in(term.get(), kind)?, data);
        Some(())
    };
    call().is_none().into()
}
