//! Runs of words from the allocator.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use parking_lot::Mutex;

/// The allocator returns a block of this size to the OS, and the next one faults all its pages in again.
const LARGE_WORDS: usize = 1 << 18;
const MOST_SPARE_BLOCKS: usize = 2;

/// Large blocks that have just been given up, the latest last. A growing heap wants none of them again.
static SPARE: Mutex<Vec<Block>> = Mutex::new(Vec::new());

pub fn release_spare_blocks() {
    SPARE.lock().clear();
}

#[repr(C)]
struct Header {
    words: usize,
    next: Option<Block>,
}

/// Uninitialized words, and the blocks chained behind them.
pub(crate) struct Block(NonNull<Header>);

// SAFETY: a block is plain memory with one owner.
unsafe impl Send for Block {}
// SAFETY: a shared block hands out only its address and size.
unsafe impl Sync for Block {}

/// Asks for huge pages in a large allocation, where they save many page faults.
#[inline]
pub fn prefer_huge_pages(start: *mut u8, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    if bytes >= 2 * HUGE_PAGE {
        let (first, last) =
            ((start as usize).next_multiple_of(HUGE_PAGE), (start as usize + bytes) / HUGE_PAGE * HUGE_PAGE);
        // SAFETY: this advice changes no contents, and is harmless where it is refused.
        _ = unsafe { rustix::mm::madvise(first as *mut _, last - first, rustix::mm::Advice::LinuxHugepage) };
    }
}

/// Starts to bring memory into the cache. Any address will do.
#[inline(always)]
pub fn prefetch(address: u64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it reads nothing, and cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address as *const i8)
    };
    _ = address;
}

impl Block {
    /// One spare word lets native code load eight bytes at the end of any bitstring.
    #[inline]
    fn layout(words: usize) -> Layout {
        Layout::array::<u64>(size_of::<Header>() / 8 + words + 1).expect("a block fits the address space")
    }

    #[inline]
    pub fn new(words: usize) -> Block {
        let layout = Block::layout(words);
        // SAFETY: the layout is not empty, and starts with room for the header.
        unsafe {
            let header = NonNull::new(alloc::alloc(layout).cast::<Header>());
            let header = header.unwrap_or_else(|| alloc::handle_alloc_error(layout));
            prefer_huge_pages(header.as_ptr().cast(), layout.size());
            header.write(Header { words, next: None });
            Block(header)
        }
    }

    /// Like `new`, but a large one may have been used before.
    #[inline]
    pub fn reused(words: usize) -> Block {
        if words >= LARGE_WORDS {
            let mut spare = SPARE.lock();
            match spare.iter().position(|block| block.words() == words) {
                Some(index) => return spare.remove(index),
                None => spare.clear(),
            }
        }
        Block::new(words)
    }

    /// Frees it, unless it is large enough to keep for `reused`.
    #[inline]
    pub fn give_up(self) {
        if self.words() >= LARGE_WORDS {
            let mut spare = SPARE.lock();
            if spare.len() == MOST_SPARE_BLOCKS {
                spare.remove(0);
            }
            spare.push(self);
        }
    }

    #[inline]
    pub fn words(&self) -> usize {
        // SAFETY: the header lives as long as the block.
        unsafe { self.0.as_ref().words }
    }

    #[inline]
    pub fn start(&self) -> *mut u64 {
        self.0.as_ptr().wrapping_add(1).cast()
    }

    #[inline]
    pub fn end(&self) -> *mut u64 {
        self.start().wrapping_add(self.words())
    }

    #[inline]
    pub fn next(&mut self) -> &mut Option<Block> {
        // SAFETY: the block owns its header.
        unsafe { &mut self.0.as_mut().next }
    }
}

impl Drop for Block {
    #[inline]
    fn drop(&mut self) {
        let mut rest = self.next().take();
        while let Some(mut block) = rest {
            rest = block.next().take();
        }
        // SAFETY: allocated in `new` with this layout.
        unsafe { alloc::dealloc(self.0.as_ptr().cast(), Block::layout(self.words())) }
    }
}
