//! Recursion over terms that nest to any depth.

/// How many levels a walk has gone down.
#[derive(Clone, Copy, Default)]
pub struct Depth(u32);

impl Depth {
    /// Runs `walk` one level down, on a new stack if this one is running low.
    #[inline(always)]
    pub fn deeper<R>(self, walk: impl FnOnce(Depth) -> R) -> R {
        const LEVELS_BETWEEN_CHECKS: u32 = 64;
        let next = Depth(self.0.wrapping_add(1));
        if next.0.is_multiple_of(LEVELS_BETWEEN_CHECKS) { with_room(|| walk(next)) } else { walk(next) }
    }
}

#[cold]
#[inline(never)]
pub(crate) fn with_room<R>(walk: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(128 << 10, 2 << 20, walk)
}
