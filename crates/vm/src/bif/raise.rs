//! The ways in which a BIF ends other than with a value.

use purlin_term::atom::AtomError;
use purlin_term::{Atom, Callable, Term, atom};

use crate::{Bif, Context};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Error,
    Exit,
    Throw,
}

impl Class {
    pub fn atom(self) -> Atom {
        match self {
            Class::Error => atom::ERROR,
            Class::Exit => atom!("exit"),
            Class::Throw => atom!("throw"),
        }
    }

    pub fn from_term(term: Term<'_>) -> Option<Class> {
        [Class::Error, Class::Exit, Class::Throw].into_iter().find(|class| term == class.atom())
    }
}

/// An exception, or a transfer of control made by a method of [`Context`].
#[derive(Clone, Copy)]
#[must_use]
pub struct Raise<'a>(pub(crate) Stop<'a>);

#[derive(Clone, Copy)]
pub(crate) enum Stop<'a> {
    /// The BIF itself fails, and tops the stack trace.
    Fail {
        reason: Term<'a>,
        cause: Option<Term<'a>>,
    },
    /// Like `Fail`, with the top entry of the stack trace given.
    FailAs {
        reason: Term<'a>,
        entry: Term<'a>,
    },
    /// The BIF's caller fails. `details` is `{Arguments | none, ExtraLocationItems}`.
    Exception {
        class: Class,
        reason: Term<'a>,
        details: Option<Term<'a>>,
    },
    Again {
        class: Class,
        reason: Term<'a>,
        trace: Term<'a>,
    },
    /// A `receive` waits, and then gets `false`.
    AwaitMessage,
    /// The arguments are in the context.
    Transfer {
        target: Target,
        schedule: Schedule,
    },
    Terminate {
        reason: Term<'a>,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    Callable(&'static Callable),
    Function(&'static crate::code::Function),
    Bif(&'static Bif),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Schedule {
    Continue,
    Yield,
    Wait,
    Hibernate,
}

impl<'a> Raise<'a> {
    pub const BADARG: Raise<'static> = Raise::error(atom::BADARG.term());
    pub const BADARITH: Raise<'static> = Raise::error(atom::BADARITH.term());
    pub const SYSTEM_LIMIT: Raise<'static> = Raise::error(atom::SYSTEM_LIMIT.term());

    /// The BIF fails with this reason. It tops the stack trace, with its arguments and `error_info`.
    #[inline]
    pub const fn error(reason: Term<'a>) -> Self {
        Raise(Stop::Fail { reason, cause: None })
    }

    /// Like [`Raise::error`], with `entry` at the top of the stack trace.
    pub const fn error_as(reason: Term<'a>, entry: Term<'a>) -> Self {
        Raise(Stop::FailAs { reason, entry })
    }

    /// The reason of an error made by [`Raise::error`].
    pub fn reason(self) -> Option<Term<'a>> {
        if let Stop::Fail { reason, .. } = self.0 { Some(reason) } else { None }
    }

    /// Sets the `cause` in the `error_info` of an error made by [`Raise::error`].
    pub fn because(mut self, why: Term<'a>) -> Self {
        if let Stop::Fail { cause, .. } = &mut self.0 {
            *cause = Some(why);
        }
        self
    }

    /// The BIF's caller raises this, as with `throw/1`.
    pub const fn exception(class: Class, reason: Term<'a>) -> Self {
        Raise(Stop::Exception { class, reason, details: None })
    }

    /// Raises with a given stack trace, as `erlang:raise/3` does.
    pub fn with_trace(class: Class, reason: Term<'a>, trace: Term<'a>) -> Self {
        Raise(Stop::Again { class, reason, trace })
    }

    /// The process exits at once, whatever handlers it has.
    pub fn terminate(reason: Term<'a>) -> Self {
        Raise(Stop::Terminate { reason })
    }
}

impl From<AtomError> for Raise<'_> {
    fn from(_: AtomError) -> Self {
        Raise::SYSTEM_LIMIT
    }
}

impl Context {
    /// The BIF's result is that of calling an exported function.
    pub fn tail_call<'a>(&'a self, module: Atom, function: Atom, arguments: &[Term<'a>]) -> Raise<'a> {
        let callable = self.export(module, function, arguments.len() as u32);
        self.transfer(Target::Callable(callable), arguments, Schedule::Continue)
    }

    /// The BIF's result is that of `next`. A collection may come between, and other processes run first
    /// if the reductions are used up. Should `next` fail, the stack trace shows the original call.
    /// To keep Rust state meanwhile, pass a resource.
    pub fn continue_with<'a>(&'a self, next: &'static Bif, arguments: &[Term<'a>]) -> Raise<'a> {
        self.transfer(Target::Bif(next), arguments, Schedule::Continue)
    }

    /// Like `continue_with`, but always returns to the scheduler first, with `Pause::Yield`.
    pub fn yield_then<'a>(&'a self, next: &'static Bif, arguments: &[Term<'a>]) -> Raise<'a> {
        self.transfer(Target::Bif(next), arguments, Schedule::Yield)
    }

    /// Like `continue_with`, but returns to the scheduler first, with `Pause::Wait`.
    pub fn wait_then<'a>(&'a self, next: &'static Bif, arguments: &[Term<'a>]) -> Raise<'a> {
        self.transfer(Target::Bif(next), arguments, Schedule::Wait)
    }

    /// Like `wait_then`, but first discards the stack and shrinks the process.
    pub fn hibernate_then<'a>(&'a self, next: &'static Bif, arguments: &[Term<'a>]) -> Raise<'a> {
        self.transfer(Target::Bif(next), arguments, Schedule::Hibernate)
    }
}
