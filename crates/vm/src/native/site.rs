//! What native code records about each place where it can be suspended or left.

use purlin_term::layout::Kind;
use purlin_term::{Callable, Term};

use crate::Bif;
use crate::code::Function;
use crate::code::bytecode::Position;

/// A call or an exit. It describes the native frame in terms of the interpreter's, inlined ones included.
pub struct Site {
    /// The frame's size, its return address aside.
    pub frame_words: u32,
    /// At a call, the slots that hold terms.
    pub roots: Box<[u32]>,
    pub kind: SiteKind,
    pub handler: Handler,
    /// The function that was compiled, and how many times it had been before.
    pub owner: &'static Function,
    pub generation: u32,
    /// The outermost first.
    pub frames: Box<[FrameState]>,
    /// Indexes into `values`. For each frame: the Y registers from the last, the X registers, the float registers.
    pub registers: Box<[u32]>,
    pub values: Box<[Recipe]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SiteKind {
    Call,
    /// A speculation failed. Enough of these get the function compiled again.
    GuessedWrong,
    /// The interpreter is about to raise an exception.
    Raises,
    NeedsHeap(u32),
    /// A loop has used up the time slice. The innermost frame is at its function's entry.
    Yields,
}

/// Where the innermost `try` or `catch` that any of a site's frames is inside has its handler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handler {
    None,
    Interpreted,
    /// The call returns [`CAUGHT`], with the class, reason and raw trace in the X registers after it.
    Native,
}

/// No program can return this.
pub const CAUGHT: Term<'static> = Term::catch(0);

/// Where an interpreted frame would be, and how many registers of each kind it has.
#[derive(Clone, Copy)]
pub struct FrameState {
    pub function: &'static Function,
    pub position: Position,
    pub y: u32,
    pub x: u32,
    pub floats: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Location {
    /// An index into the processor's registers, as the exit stub saves them.
    Register(u8),
    Slot(u32),
}

/// How to get a term. Indexes name earlier values, so an allocation that was optimized away can be made up for.
#[derive(Clone)]
pub enum Recipe<Place = Location> {
    Term(Place),
    Constant(Term<'static>),
    Float(Place),
    FloatConstant(f64),
    /// An integer from its 64 unsigned bits.
    Word(Place),
    WordConstant(u64),
    Cons(u32, u32),
    /// A tuple, a small map or a native record, from all its fields.
    Object(Kind, Box<[u32]>),
    /// A copy of one of those, with other values in the fields at these indexes.
    Updated(u32, Box<[(u32, u32)]>),
    Fun(&'static Callable, Box<[u32]>),
    /// The result of an operator that cannot fail.
    Computed(&'static Bif, u32, u32),
}

impl<Place> Recipe<Place> {
    pub fn located(self, locate: impl FnOnce(Place) -> Location) -> Recipe {
        match self {
            Recipe::Term(place) => Recipe::Term(locate(place)),
            Recipe::Float(place) => Recipe::Float(locate(place)),
            Recipe::Word(place) => Recipe::Word(locate(place)),
            Recipe::Constant(term) => Recipe::Constant(term),
            Recipe::FloatConstant(value) => Recipe::FloatConstant(value),
            Recipe::WordConstant(value) => Recipe::WordConstant(value),
            Recipe::Cons(head, tail) => Recipe::Cons(head, tail),
            Recipe::Object(kind, fields) => Recipe::Object(kind, fields),
            Recipe::Updated(source, changes) => Recipe::Updated(source, changes),
            Recipe::Fun(callable, captured) => Recipe::Fun(callable, captured),
            Recipe::Computed(operator, left, right) => Recipe::Computed(operator, left, right),
        }
    }
}
