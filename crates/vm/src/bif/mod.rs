//! Built-in functions: how they are declared, found and called.

mod raise;

use std::marker::PhantomData;
use std::sync::LazyLock;

use foldhash::HashMap;
#[doc(hidden)]
pub use linkme;
/// Declares a BIF, or a NIF that stock has built in.
///
/// ```ignore
/// #[bif("binary:at/2", pure)]
/// fn at(subject: Binary<'_>, position: usize) -> BifResult<'static, u8> { ... }
///
/// #[bif("binary:split/2,3")]
/// fn split<'a>(cx: &'a Context, subject: Binary<'a>, pattern: Term<'a>, options: Option<List<'a>>) -> BifResult<'a> { ... }
/// ```
///
/// - The context comes first, if it is wanted. Every other parameter is [`FromTerm`], and an
///   argument that does not fit is a `badarg`. Trailing `Option`s are absent in the lower arities.
/// - The result is [`IntoTerm`], or a `Result` of such a value and a [`Raise`].
/// - Several names may be given. A BIF replaces the Erlang function of its name.
/// - With no name, programs cannot call it, and the attribute makes a `static` [`Bif`] with the
///   function's name in capitals. Continuations and the slow paths of instructions are of this kind.
/// - `pure`, `reads` and `writes` are its [`Effects`].
/// - `variadic` passes all arguments as one slice. Only instructions call such a BIF.
pub use purlin_macros::bif;
#[doc(hidden)]
pub use purlin_term::Term as Argument;
use purlin_term::{Atom, FromTerm, IntoTerm, Term};
pub use raise::{Class, Raise};
pub(crate) use raise::{Schedule, Stop, Target};

use crate::Context;

pub type BifResult<'a, T = Term<'a>> = Result<T, Raise<'a>>;

/// What a BIF does besides computing its result. All but `Any` end only in a value or in an error
/// that changed nothing, and never look at the stack, so native code calls them without a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effects {
    /// The result depends on the arguments alone.
    Pure,
    /// It changes nothing, and may be repeated.
    Reads,
    Writes,
    Any,
}

pub struct Bif {
    /// Empty if programs cannot call it.
    pub module: &'static str,
    pub name: &'static str,
    pub arity: usize,
    /// Whether the arguments are preceded by their number.
    pub variadic: bool,
    pub effects: Effects,
    /// Returns nothing if it has left a [`Raise`] in the context.
    pub entry: for<'a> extern "C" fn(&'a Context, Arguments<'a>) -> Option<Term<'a>>,
}

#[doc(hidden)]
#[linkme::distributed_slice]
pub static DECLARED: [Bif];

static BY_NAME: LazyLock<HashMap<(Atom, Atom, usize), &'static Bif>> = LazyLock::new(|| {
    DECLARED.iter().map(|bif| ((Atom::named(bif.module), Atom::named(bif.name), bif.arity), bif)).collect()
});

impl Bif {
    pub fn find(module: Atom, name: Atom, arity: usize) -> Option<&'static Bif> {
        BY_NAME.get(&(module, name, arity)).copied()
    }

    /// Every BIF that programs can call.
    pub fn all() -> &'static [Bif] {
        &DECLARED
    }

    pub fn is_internal(&self) -> bool {
        self.module.is_empty()
    }

    /// Calls a BIF that is not variadic. Its effects should not be `Any`.
    #[inline]
    pub fn call<'a>(&self, cx: &'a Context, arguments: &[Term<'a>]) -> BifResult<'a> {
        assert!(arguments.len() == self.arity && !self.variadic);
        (self.entry)(cx, Arguments(arguments.as_ptr(), PhantomData)).ok_or_else(|| cx.take_raise())
    }
}

/// The address of as many terms as the BIF that gets it takes.
#[repr(transparent)]
pub struct Arguments<'a>(*const Term<'a>, PhantomData<&'a ()>);

impl<'a> Arguments<'a> {
    /// # Safety
    /// `first` points at the arguments of the BIF that this is passed to.
    #[inline(always)]
    pub(crate) unsafe fn new(first: *const Term<'a>) -> Self {
        Arguments(first, PhantomData)
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn apply(
        self,
        cx: &'a Context,
        arity: usize,
        variadic: bool,
        body: impl FnOnce(&'a Context, &'a [Term<'a>]) -> BifResult<'a>,
    ) -> Option<Term<'a>> {
        // SAFETY: whoever made this supplied the arguments that the BIF declares.
        let arguments = unsafe {
            match variadic {
                true => std::slice::from_raw_parts(self.0.add(1), (*self.0).as_small().unwrap_or(0) as usize),
                false => std::slice::from_raw_parts(self.0, arity),
            }
        };
        body(cx, arguments).map_err(|raise| cx.put_raise(raise)).ok()
    }
}

#[doc(hidden)]
#[inline(always)]
pub fn argument<'a, T: FromTerm<'a>>(term: Term<'a>) -> BifResult<'a, T> {
    T::from_term(term).ok_or(Raise::BADARG)
}

/// What a BIF may return. `Shape` only keeps the two implementations apart.
#[doc(hidden)]
pub trait Outcome<'a, Shape> {
    fn finish(self, cx: &'a Context) -> BifResult<'a>;
}

impl<'a, T: IntoTerm<'a>> Outcome<'a, ()> for T {
    #[inline(always)]
    fn finish(self, cx: &'a Context) -> BifResult<'a> {
        Ok(self.into_term(cx))
    }
}

impl<'a, 'b: 'a, T: IntoTerm<'a>> Outcome<'a, [(); 1]> for BifResult<'b, T> {
    #[inline(always)]
    fn finish(self, cx: &'a Context) -> BifResult<'a> {
        self.map(|value| value.into_term(cx))
    }
}

/// Returns its argument: the continuation of a BIF that pauses with its result already known.
#[bif]
pub fn identity(value: Term<'_>) -> Term<'_> {
    value
}
