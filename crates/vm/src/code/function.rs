//! One function of a loaded module.

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use purlin_term::{Atom, Callable};

use super::bytecode::{Code, Position};
use super::{Module, translate};
use crate::native::{self, Tiering};

#[repr(C)]
pub struct Function {
    /// Where native code jumps to call this: its own native code, or a stub into the interpreter.
    pub(crate) native: AtomicUsize,
    pub name: Atom,
    /// Captured values included.
    pub arity: u32,
    /// Its place among the module's functions.
    pub index: u32,
    /// How many of the arguments a fun captures, if this is the code of one.
    pub captured: Option<u32>,
    pub(crate) tiering: Tiering,
    /// A [`Watch`](super::watch::Watch).
    pub(super) watch: AtomicU8,
    /// The address of the module that owns this.
    module: usize,
    code: OnceLock<Box<Code>>,
}

impl Function {
    pub(super) fn new(module: *const Module, index: u32, name: Atom, arity: u32) -> Function {
        Function {
            native: AtomicUsize::new(native::stubs().interpret_function),
            name,
            arity,
            index,
            captured: None,
            tiering: Tiering::default(),
            watch: AtomicU8::new(0),
            module: module as usize,
            code: OnceLock::new(),
        }
    }

    /// Bytecode of the runtime's own, which keeps `module` for good but is not among its functions.
    pub(crate) fn outside_module(module: Arc<Module>, code: Code) -> Function {
        let function = Function::new(Arc::into_raw(module), u32::MAX, purlin_term::atom::UNDEFINED, 0);
        Function { code: Box::new(code).into(), ..function }
    }

    /// Whether it was made by `outside_module`, and so never shows in a stack trace.
    #[inline]
    pub(crate) fn is_hidden(&self) -> bool {
        self.index == u32::MAX
    }

    /// The function that `callable` leads to now.
    ///
    /// Use the result only within the current time slice, or while holding the code table's lock.
    #[inline(always)]
    pub(crate) fn bound_to(callable: &Callable) -> Option<&'static Function> {
        // SAFETY: a target is a function of a loaded module, and a purged module outlives the time
        // slices that could have read its address here.
        unsafe { callable.target.load(Ordering::Acquire).cast::<Function>().as_ref() }
    }

    #[inline(always)]
    pub fn module(&self) -> &Module {
        // SAFETY: a function is part of its module, which stays where it was made.
        unsafe { &*(self.module as *const Module) }
    }

    /// The function that `callable` leads to now, and what keeps it in memory.
    ///
    /// # Safety
    /// The reference is used only while that module is held.
    pub unsafe fn resolve(callable: &Callable) -> Option<(&'static Function, Arc<Module>)> {
        let (module, index) = super::resolve(callable)?;
        // SAFETY: the caller's promise.
        Some((unsafe { &*std::ptr::from_ref(&module.functions[index]) }, module))
    }

    /// Keeps this function's module in memory.
    pub fn hold(&self) -> Arc<Module> {
        self.module().this.upgrade().expect("a borrowed module is alive")
    }

    #[inline(always)]
    pub fn code(&self) -> &Code {
        self.code.get_or_init(|| Box::new(translate::function(self)))
    }

    /// How often the interpreter has entered it.
    pub fn calls(&self) -> u32 {
        self.tiering.calls()
    }

    /// What its latest native code was made with, or else what its first optimized code would be.
    pub fn effort(&self) -> native::Effort {
        self.tiering.latest_effort(self)
    }

    /// Whether it has been called, and so has bytecode already.
    pub fn has_code(&self) -> bool {
        self.code.get().is_some()
    }

    /// The file and line of the instruction at `position`.
    pub fn location(&self, position: Position) -> Option<(&str, u32)> {
        self.module().file.location(self.line_operand(position)?)
    }

    /// Instructions of one line have the same.
    pub fn line_operand(&self, position: Position) -> Option<u32> {
        let lines = &self.code().lines;
        Some(lines[..lines.partition_point(|line| line.0 <= position)].last()?.1)
    }
}

impl std::fmt::Display for Function {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}/{}", self.module().name, self.name, self.arity)
    }
}
