//! Memory for native code. It is mapped executable only, and written through its file descriptor,
//! so no page of it is ever writable.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use purlin_term::memory::RangeAllocator;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::mm::{self, MapFlags, ProtFlags};

use super::Site;

/// Small enough for any code to reach any other with a 32-bit offset.
const BYTES: usize = 1 << 30;
const ALIGNMENT: usize = 64;

struct Arena {
    file: File,
    code: usize,
    free: Mutex<RangeAllocator>,
}

static ARENA: OnceLock<io::Result<Arena>> = OnceLock::new();
/// The distance from code to its table of sites, which has one pointer for each eight bytes of code.
static TO_SITES: AtomicUsize = AtomicUsize::new(0);

impl Arena {
    fn new() -> io::Result<Arena> {
        let file = File::from(memfd_create("purlin-code", MemfdFlags::CLOEXEC)?);
        file.set_len(BYTES as u64)?;
        let anywhere = std::ptr::null_mut();
        // SAFETY: new mappings, at addresses of the kernel's choice.
        let (code, sites) = unsafe {
            let code =
                mm::mmap(anywhere, BYTES, ProtFlags::READ | ProtFlags::EXEC, MapFlags::SHARED, &file, 0)?;
            let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
            (
                code as usize,
                mm::mmap_anonymous(anywhere, BYTES, ProtFlags::READ | ProtFlags::WRITE, flags)? as usize,
            )
        };
        TO_SITES.store(sites.wrapping_sub(code), Relaxed);
        Ok(Arena { file, code, free: Mutex::new(RangeAllocator::new(BYTES)) })
    }
}

/// A piece of executable memory.
pub struct Executable {
    arena: &'static Arena,
    offsets: Range<usize>,
}

impl Executable {
    pub fn reserve(bytes: usize) -> io::Result<Executable> {
        let arena = ARENA
            .get_or_init(Arena::new)
            .as_ref()
            .map_err(|error| io::Error::new(error.kind(), error.to_string()))?;
        // One byte more, so that a return address at the very end still belongs to this piece.
        let offsets = arena.free.lock().allocate((bytes + 1).next_multiple_of(ALIGNMENT));
        Ok(Executable { arena, offsets: offsets.ok_or(io::ErrorKind::OutOfMemory)? })
    }

    pub fn address(&self) -> usize {
        self.arena.code + self.offsets.start
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        assert!(bytes.len() <= self.offsets.len());
        self.arena.file.write_all_at(bytes, self.offsets.start as u64)
    }

    /// `site` must stay where it is for as long as the code can run.
    pub(super) fn register(&self, offset: usize, site: &Site) {
        assert!(offset < self.offsets.len());
        // SAFETY: this part of the table belongs to this piece, and nobody runs its code yet.
        unsafe { entry_for(self.address() + offset).write(site) }
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        self.arena.free.lock().free(self.offsets.clone());
    }
}

#[inline(always)]
fn entry_for(return_address: usize) -> *mut *const Site {
    (return_address & !7).wrapping_add(TO_SITES.load(Relaxed)) as *mut _
}

/// # Safety
/// `return_address` is on a process's stack, which keeps its code from being purged.
#[inline(always)]
pub(crate) unsafe fn site_at(return_address: usize) -> &'static Site {
    // SAFETY: every return address in native code was registered.
    unsafe { &**entry_for(return_address) }
}
