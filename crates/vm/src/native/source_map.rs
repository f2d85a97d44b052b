//! Which function and line each stretch of native code came from. Only tools that report on code read this.

use serde::{Deserialize, Serialize};

use crate::code::Function;
use crate::code::bytecode::Position;

/// A line of a function that was compiled or inlined.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Place<F = &'static Function> {
    pub function: F,
    pub position: Position,
    /// The place of the call that it was inlined at. A tail call leaves none, as it leaves no frame.
    pub caller: Option<u16>,
}

/// Holds from its offset up to the next mark.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Mark {
    pub offset: u32,
    pub place: u16,
    /// Whether the frame's slots lie between the stack pointer and the return address.
    pub has_frame: bool,
}

/// The first place is the start of the function that was compiled. The last mark ends the instructions.
#[derive(Serialize, Deserialize)]
pub struct SourceMap<F = &'static Function> {
    pub places: Box<[Place<F>]>,
    pub marks: Box<[Mark]>,
}

impl<F: Copy> SourceMap<F> {
    /// The same map, with other names for its functions.
    pub fn renamed<To>(&self, mut rename: impl FnMut(F) -> Option<To>) -> Option<SourceMap<To>> {
        let place = |&Place { function, position, caller }| {
            Some(Place { function: rename(function)?, position, caller })
        };
        let places = self.places.iter().map(place).collect::<Option<_>>()?;
        Some(SourceMap { places, marks: self.marks.clone() })
    }
}

/// What a sample needs to know of linked code.
pub(crate) struct Layout {
    pub start: usize,
    pub frame_words: usize,
    pub is_optimized: bool,
    pub source: SourceMap,
}

impl Layout {
    pub fn mark_at(&self, address: usize) -> Option<Mark> {
        let marks = &self.source.marks;
        marks[..marks.partition_point(|mark| mark.offset as usize <= address - self.start)].last().copied()
    }

    /// The place of a mark, and then those of its callers.
    pub fn places_at(&self, mark: Mark) -> impl Iterator<Item = &Place> {
        let place = |index: u16| self.source.places.get(usize::from(index));
        std::iter::successors(place(mark.place), move |inner| place(inner.caller?))
    }
}
