//! What native code records about each place where it can be suspended or left.

use purlin_term::{Callable, Term};

use crate::code::Function;
use crate::code::bytecode::Position;

/// A call or an exit. It describes the native frame in terms of the interpreter's, inlined ones included.
pub struct Site {
    /// The frame's size, its return address aside.
    pub frame_words: u32,
    /// At a call, the slots that hold terms.
    pub roots: Box<[u32]>,
    pub kind: SiteKind,
    /// Whether any of the frames is inside a `try` or `catch`.
    pub has_handler: bool,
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
pub enum Recipe {
    Term(Location),
    Constant(Term<'static>),
    Float(Location),
    FloatConstant(f64),
    Cons(u32, u32),
    Tuple(Box<[u32]>),
    Fun(&'static Callable, Box<[u32]>),
}
