//! What native code records about each place where it can be suspended or left.

use purlin_term::layout::Kind;
use purlin_term::{Callable, Term};
use serde::{Deserialize, Serialize};

use super::PackedState;
use crate::Bif;
use crate::code::Function;
use crate::code::bytecode::Position;

/// A call or an exit. It describes the native frame in terms of the interpreter's, inlined ones included.
///
/// The parameter is how it refers to functions. Stored code numbers them.
#[derive(Serialize, Deserialize)]
pub struct Site<F = &'static Function> {
    /// The frame's size, its return address aside.
    pub frame_words: u32,
    /// At a call, the slots that hold terms.
    pub roots: Box<[u32]>,
    pub kind: SiteKind,
    pub handler: Handler,
    /// The function that was compiled, and how many times it had been before.
    pub owner: F,
    pub generation: u32,
    /// The outermost first.
    pub frames: Box<[FrameState<F>]>,
    pub state: PackedState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Handler {
    None,
    Interpreted,
    /// The call returns [`CAUGHT`], with the class, reason and raw trace in the X registers after it.
    Native,
}

/// No program can return this.
pub const CAUGHT: Term<'static> = Term::catch(0);

/// Where an interpreted frame would be, and how many registers of each kind it has.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct FrameState<F = &'static Function> {
    pub function: F,
    pub position: Position,
    pub y: u32,
    pub x: u32,
    pub floats: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Location {
    /// An index into the processor's registers, as the exit stub saves them.
    Register(u8),
    Slot(u32),
}

/// How to get a term. Indexes name earlier values, so an allocation that was optimized away can be made up for.
#[derive(Clone, Serialize, Deserialize)]
pub enum Recipe<Place = Location, T = Term<'static>, C = &'static Callable, B = &'static Bif> {
    Term(Place),
    Constant(T),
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
    Fun(C, Box<[u32]>),
    /// The result of an operator that cannot fail.
    Computed(B, u32, u32),
}

fn renamed<From, To, Result: TryFrom<To>>(
    name: impl Into<From>,
    rename: &mut impl FnMut(From) -> Option<To>,
) -> Option<Result> {
    rename(name.into())?.try_into().ok()
}

impl<Place, T, C, B> Recipe<Place, T, C, B> {
    /// The same recipe, with its place and what it refers to in other terms.
    pub fn converted<From, To, P2, T2: TryFrom<To>, C2: TryFrom<To>, B2: TryFrom<To>>(
        self,
        locate: impl FnOnce(Place) -> P2,
        rename: &mut impl FnMut(From) -> Option<To>,
    ) -> Option<Recipe<P2, T2, C2, B2>>
    where
        T: Into<From>,
        C: Into<From>,
        B: Into<From>,
    {
        Some(match self {
            Recipe::Term(place) => Recipe::Term(locate(place)),
            Recipe::Float(place) => Recipe::Float(locate(place)),
            Recipe::Word(place) => Recipe::Word(locate(place)),
            Recipe::Constant(term) => Recipe::Constant(renamed(term, rename)?),
            Recipe::FloatConstant(value) => Recipe::FloatConstant(value),
            Recipe::WordConstant(value) => Recipe::WordConstant(value),
            Recipe::Cons(head, tail) => Recipe::Cons(head, tail),
            Recipe::Object(kind, fields) => Recipe::Object(kind, fields),
            Recipe::Updated(source, changes) => Recipe::Updated(source, changes),
            Recipe::Fun(callable, captured) => Recipe::Fun(renamed(callable, rename)?, captured),
            Recipe::Computed(operator, left, right) => {
                Recipe::Computed(renamed(operator, rename)?, left, right)
            }
        })
    }
}

impl<F: Copy> Site<F> {
    /// The same site, with other names for its functions.
    pub fn renamed<To>(&self, mut rename: impl FnMut(F) -> Option<To>) -> Option<Site<To>> {
        let &Site { frame_words, kind, handler, owner, generation, .. } = self;
        let frame = |&FrameState { function, position, y, x, floats }| {
            Some(FrameState { function: rename(function)?, position, y, x, floats })
        };
        let frames = self.frames.iter().map(frame).collect::<Option<_>>()?;
        let (roots, state) = (self.roots.clone(), self.state.unlinked());
        Some(Site { frame_words, roots, kind, handler, owner: rename(owner)?, generation, frames, state })
    }
}
