//! A process's stack, which both tiers share. It grows downward, and nothing points into it.
//!
//! A suspended frame starts with a return address. For native code that leads to a [`Site`], which
//! describes the slots that follow. An interpreted frame has the address of a stub, its function, its
//! position and size, and its Y registers.
//!
//! A *barrier* replaces a return address. While it stands, the frames from there on have not run, so
//! what was learned of them still holds: that they hold nothing young, or that a stack trace can skip them.

use std::mem::{MaybeUninit, offset_of};

use purlin_term::Term;

use crate::code::Function;
use crate::code::bytecode::Position;
use crate::native::{self, Site};

/// Words that may be pushed past the limit: a frame's header, or a return address and an exit's.
const MARGIN: usize = 4;
const HEADER_WORDS: usize = 3;
/// The depth of the frame that has no function.
pub const BOTTOM_DEPTH: usize = HEADER_WORDS;
const INITIAL_WORDS: usize = 16;

#[derive(Default)]
#[repr(C)]
pub(super) struct Stack {
    pointer: usize,
    limit: usize,
    memory: Box<[MaybeUninit<u64>]>,
    /// The outermost first.
    barriers: Vec<Barrier>,
}

/// Depths count the words from a frame's return address to the bottom of the stack.
struct Barrier {
    return_address: usize,
    depth: usize,
    is_collected: bool,
    /// The frames from here down to this depth are all at one place in one function.
    repeats_until: usize,
}

pub(super) enum FrameKind {
    /// `position` is that of the instruction after the call.
    Interpreted {
        function: &'static Function,
        position: Position,
    },
    Native(&'static Site),
}

pub(super) struct Frame {
    pub kind: FrameKind,
    /// Where its return address is.
    pub start: *mut u64,
    /// The real one, if a barrier is in its place.
    pub return_address: usize,
    pub slots: *mut Term<'static>,
    pub len: usize,
    /// How many barriers lie beyond this frame's return address.
    pub barriers_beyond: usize,
}

/// What a return leads to.
pub(super) enum Caller {
    /// Its header has been popped.
    Interpreted {
        function: &'static Function,
        position: Position,
        slots: usize,
    },
    Native,
    Nobody,
}

impl Stack {
    pub const POINTER_OFFSET: usize = offset_of!(Stack, pointer);
    pub const LIMIT_OFFSET: usize = offset_of!(Stack, limit);

    /// A stack whose only frame ends the process when it is returned to.
    pub fn new() -> Stack {
        let mut stack = Stack::default();
        stack.resize(INITIAL_WORDS);
        stack.push_header(0, 0);
        stack
    }

    #[inline(always)]
    pub fn pointer(&self) -> *mut Term<'static> {
        self.pointer as *mut _
    }

    pub fn capacity(&self) -> usize {
        self.memory.len()
    }

    pub fn used(&self) -> usize {
        if self.memory.is_empty() { 0 } else { (self.memory.as_ptr_range().end as usize - self.pointer) / 8 }
    }

    /// Makes room for `words`, and says whether the stack had to move.
    #[inline(always)]
    pub fn reserve(&mut self, words: usize) -> bool {
        let is_full = self.pointer < self.limit + words * 8;
        if is_full {
            self.resize((self.used() + words + MARGIN).max(self.capacity() * 2));
        }
        is_full
    }

    /// Leaves room for `spare` more words, and no more.
    pub fn shrink(&mut self, spare: usize) {
        self.resize(self.used() + spare + MARGIN);
    }

    #[cold]
    fn resize(&mut self, words: usize) {
        let (used, mut memory) = (self.used(), Box::<[u64]>::new_uninit_slice(words));
        purlin_term::memory::prefer_huge_pages(memory.as_mut_ptr().cast(), words * 8);
        memory[words - used..].copy_from_slice(&self.memory[self.capacity() - used..]);
        self.memory = memory;
        let start = self.memory.as_mut_ptr() as usize;
        (self.pointer, self.limit) = (start + (words - used) * 8, start + MARGIN * 8);
    }

    /// The room must have been reserved.
    #[inline(always)]
    pub fn push(&mut self, word: u64) {
        debug_assert!(self.pointer > self.memory.as_ptr() as usize);
        self.pointer -= 8;
        // SAFETY: the word lies within the reserved room.
        unsafe { (self.pointer as *mut u64).write(word) }
    }

    #[inline(always)]
    pub fn pop(&mut self, words: usize) {
        self.pointer += words * 8;
    }

    #[inline(always)]
    fn push_header(&mut self, function: usize, position_and_size: u64) {
        self.reserve(HEADER_WORDS);
        self.push(position_and_size);
        self.push(function as u64);
        self.push(native::stubs().return_to_interpreter as u64);
    }

    /// Suspends the interpreted frame whose `slots` Y registers are on top.
    #[inline(always)]
    pub fn suspend(&mut self, function: &Function, position: Position, slots: usize) {
        self.push_header(std::ptr::from_ref(function) as usize, u64::from(position) | (slots as u64) << 32);
    }

    /// Finds where the frame on top resumes.
    #[inline(always)]
    pub fn resume(&mut self) -> Caller {
        let (top, stubs) = (self.pointer as *mut u64, native::stubs());
        // SAFETY: a suspended frame is on top, and the function of one is loaded.
        unsafe {
            if *top == stubs.barrier as u64 {
                *top = self.barriers.pop().map_or(0, |barrier| barrier.return_address) as u64;
            }
            if *top != stubs.return_to_interpreter as u64 {
                return Caller::Native;
            }
            let Some(function) = (*top.add(1) as *const Function).as_ref() else { return Caller::Nobody };
            self.pop(HEADER_WORDS);
            Caller::Interpreted {
                function,
                position: *top.add(2) as Position,
                slots: (*top.add(2) >> 32) as usize,
            }
        }
    }

    /// The suspended frames, from the top. The top one must be suspended too.
    #[inline]
    pub fn frames(&self) -> Frames<'_> {
        Frames { start: self.pointer as *mut u64, barriers: &self.barriers, passed: None }
    }

    /// # Safety
    /// A suspended frame of this stack starts there, and no barrier is above it.
    pub unsafe fn frames_from(&self, start: *mut u64) -> Frames<'_> {
        Frames { start, barriers: &self.barriers, passed: None }
    }

    pub fn contains(&self, address: usize) -> bool {
        self.memory.as_ptr_range().contains(&(address as *const _))
    }

    pub fn depth_of(&self, frame: &Frame) -> usize {
        (self.memory.as_ptr_range().end as usize - frame.start as usize) / 8
    }

    /// The barrier at the suspended frame of this depth, which is put there if need be.
    fn barrier_at(&mut self, depth: usize) -> &mut Barrier {
        let index = self.barriers.partition_point(|barrier| barrier.depth < depth);
        if self.barriers.get(index).is_none_or(|barrier| barrier.depth != depth) {
            let slot = self.memory.len() - depth;
            let address =
                std::mem::replace(&mut self.memory[slot], MaybeUninit::new(native::stubs().barrier as u64));
            // SAFETY: a frame starts with its return address.
            let return_address = unsafe { address.assume_init() } as usize;
            self.barriers
                .insert(index, Barrier { return_address, depth, is_collected: false, repeats_until: depth });
        }
        &mut self.barriers[index]
    }

    /// Notes that the frames from one depth down to another are all at one place in one function.
    pub fn mark_repeats(&mut self, from: usize, until: usize) {
        self.barrier_at(from).repeats_until = until;
    }

    /// Discards the frames above `frame`, and its header, leaving its slots on top.
    pub fn unwind_to(&mut self, frame: &Frame) {
        self.barriers.truncate(frame.barriers_beyond);
        self.pointer = frame.slots as usize;
    }

    /// Shows `visit` each slot that holds a term: in all frames, or only in those that have run since
    /// the last call. Then marks the frames as not having run.
    #[inline]
    pub fn visit_terms(&mut self, all: bool, mut visit: impl FnMut(&mut Term<'static>)) {
        const BARRIER_SPACING: usize = 512;
        let collected = self.barriers.iter().rposition(|barrier| barrier.is_collected);
        let collected_depth = collected.map_or(0, |index| self.barriers[index].depth);
        let (mut new_barriers, mut last_barrier) = (Vec::new(), self.used());
        for frame in self.frames() {
            let depth = self.depth_of(&frame);
            if depth <= collected_depth && !all {
                break;
            }
            if depth > collected_depth && depth + BARRIER_SPACING <= last_barrier {
                new_barriers.push(depth);
                last_barrier = depth;
            }
            // SAFETY: all Y registers are terms, and a site lists the slots of its frame that are.
            unsafe {
                match frame.kind {
                    FrameKind::Interpreted { .. } => {
                        (0..frame.len).for_each(|slot| visit(&mut *frame.slots.add(slot)))
                    }
                    FrameKind::Native(site) => {
                        site.roots.iter().for_each(|&slot| visit(&mut *frame.slots.add(slot as usize)))
                    }
                }
            }
        }
        new_barriers.into_iter().rev().for_each(|depth| _ = self.barrier_at(depth));
        self.barriers[collected.unwrap_or(0)..].iter_mut().for_each(|barrier| barrier.is_collected = true);
    }
}

pub(super) struct Frames<'a> {
    start: *mut u64,
    barriers: &'a [Barrier],
    /// The barrier of the latest frame, if it had one.
    passed: Option<&'a Barrier>,
}

impl Iterator for Frames<'_> {
    type Item = Frame;

    #[inline(always)]
    fn next(&mut self) -> Option<Frame> {
        let (start, stubs) = (self.start, native::stubs());
        // SAFETY: frames follow each other as the module's comment says, down to one with no function.
        unsafe {
            self.passed =
                if *start as usize == stubs.barrier { self.barriers.split_off_last() } else { None };
            let address = self.passed.map_or(*start as usize, |barrier| barrier.return_address);
            let (kind, slots, len) = if address == stubs.return_to_interpreter {
                let (function, details) = ((*start.add(1) as *const Function).as_ref()?, *start.add(2));
                (
                    FrameKind::Interpreted { function, position: details as Position },
                    start.add(HEADER_WORDS),
                    (details >> 32) as usize,
                )
            } else {
                let site = native::site_at(address);
                (FrameKind::Native(site), start.add(1), site.frame_words as usize)
            };
            self.start = slots.add(len);
            let barriers_beyond = self.barriers.len();
            Some(Frame { kind, start, return_address: address, slots: slots.cast(), len, barriers_beyond })
        }
    }
}

impl Frames<'_> {
    /// Skips the frames that are known to repeat `latest`, which is what `next` has just given.
    #[inline]
    pub fn skip_repeats_of(&mut self, latest: &Frame) {
        if let Some(barrier) = self.passed.filter(|barrier| barrier.repeats_until < barrier.depth) {
            self.start = latest.start.wrapping_add(barrier.depth - barrier.repeats_until);
            self.barriers = &self.barriers
                [..self.barriers.partition_point(|beyond| beyond.depth <= barrier.repeats_until)];
        }
    }
}

impl Frame {
    /// The function whose native code this frame returns to. After an inlined tail call, it is not
    /// among the activations.
    pub fn code_owner(&self) -> Option<&'static Function> {
        if let FrameKind::Native(site) = self.kind { Some(site.owner) } else { None }
    }

    /// The functions that are running in this frame, the innermost first, each with its position.
    pub fn activations(&self) -> impl Iterator<Item = (&'static Function, Position)> + use<> {
        let (own, inlined) = match self.kind {
            FrameKind::Interpreted { function, position } => {
                ((!function.is_hidden()).then_some((function, position)), &[][..])
            }
            FrameKind::Native(site) => (None, &site.frames[..]),
        };
        own.into_iter().chain(inlined.iter().rev().map(|frame| (frame.function, frame.position)))
    }
}
