//! Funs, and the permanent entries through which they and remote calls reach code.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

use foldhash::HashMap;
use parking_lot::RwLock;

use crate::layout::Kind;
use crate::{Atom, Heap, Term};

/// An exported function or the code of a fun, loaded or not. Like atoms, these are never freed.
#[repr(C)]
pub struct Callable {
    /// Where native code jumps to call this.
    pub native: AtomicUsize,
    /// How many arguments a caller passes.
    pub arity: u32,
    pub module: Atom,
    /// What the runtime has bound to it, or null.
    pub target: AtomicPtr<()>,
    pub name: CallableName,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallableName {
    Export(Atom),
    Lambda(Lambda),
}

/// What identifies the code of a local fun, here and in the external format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lambda {
    pub module_md5: [u8; 16],
    pub index: u32,
    pub old_uniq: u32,
    pub captured: u32,
}

type Key = (Atom, CallableName, u32);

static TABLE: LazyLock<RwLock<HashMap<Key, &'static Callable>>> = LazyLock::new(Default::default);
static UNBOUND_ENTRY: AtomicUsize = AtomicUsize::new(0);

/// Sets what `native` holds in new callables. Call it before any is made.
pub fn set_default_entry(address: usize) {
    UNBOUND_ENTRY.store(address, Relaxed);
}

impl Callable {
    pub fn export(module: Atom, function: Atom, arity: u32) -> &'static Callable {
        Callable::intern((module, CallableName::Export(function), arity))
    }

    pub fn existing_export(module: Atom, function: Atom, arity: u32) -> Option<&'static Callable> {
        TABLE.read().get(&(module, CallableName::Export(function), arity)).copied()
    }

    pub fn lambda(module: Atom, lambda: Lambda, arity: u32) -> &'static Callable {
        Callable::intern((module, CallableName::Lambda(lambda), arity))
    }

    fn intern(key: Key) -> &'static Callable {
        if let Some(callable) = TABLE.read().get(&key) {
            return callable;
        }
        let (module, name, arity) = key;
        TABLE.write().entry(key).or_insert_with(|| {
            let native = AtomicUsize::new(UNBOUND_ENTRY.load(Relaxed));
            Box::leak(Box::new(Callable { native, arity, module, target: AtomicPtr::default(), name }))
        })
    }

    /// How many values a fun of this code captures.
    #[inline]
    pub fn captured(&self) -> usize {
        match self.name {
            CallableName::Export(_) => 0,
            CallableName::Lambda(lambda) => lambda.captured as usize,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Fun<'a> {
    pub callable: &'static Callable,
    pub captured: &'a [Term<'a>],
}

impl<'a> Term<'a> {
    #[inline(always)]
    pub fn as_fun(self) -> Option<Fun<'a>> {
        let (callable, captured) = self.fields_of(Kind::Fun)?.split_first()?;
        // SAFETY: a fun's first word is the address of a callable, and those are never freed.
        Some(Fun { callable: unsafe { &*(callable.word() as *const Callable) }, captured })
    }
}

impl Heap {
    /// Takes as many values from `captured` as the callable needs.
    #[inline]
    pub fn fun<'a>(
        &'a self,
        callable: &'static Callable,
        captured: impl IntoIterator<Item = Term<'a>>,
    ) -> Term<'a> {
        // SAFETY: an aligned address has tag 0, so it passes for an immediate.
        let address = unsafe { Term::from_word(std::ptr::from_ref(callable) as u64) };
        self.object(Kind::Fun, 1 + callable.captured(), [address].into_iter().chain(captured))
    }
}
