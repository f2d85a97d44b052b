//! Memory for native code. It is mapped executable only, and written through its file descriptor,
//! so no page of it is ever writable.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use purlin_term::memory::RangeAllocator;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::mm::{self, MapFlags, ProtFlags};

use super::{Layout, Site};

/// Small enough for any code to reach any other with a 32-bit offset.
const BYTES: usize = 1 << 30;
const ALIGNMENT: usize = 64;

struct Arena {
    file: File,
    /// Where in the file the code starts.
    file_offset: usize,
    code: usize,
    /// The address of a table with a layout for each `ALIGNMENT` bytes of code.
    layouts: usize,
    free: Mutex<RangeAllocator>,
}

static ARENA: OnceLock<io::Result<Arena>> = OnceLock::new();
/// The distance from code to its table of sites, which has one pointer for each eight bytes of code.
static TO_SITES: AtomicUsize = AtomicUsize::new(0);
static IS_ANONYMOUS: AtomicBool = AtomicBool::new(false);

/// Linux `perf` looks up names only for code that no file is behind. Call this before any code is made.
pub fn use_anonymous_memory() {
    IS_ANONYMOUS.store(true, Relaxed);
}

fn map_anonymous(bytes: usize, protection: ProtFlags) -> io::Result<usize> {
    let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
    // SAFETY: a new mapping, at an address of the kernel's choice.
    Ok(unsafe { mm::mmap_anonymous(std::ptr::null_mut(), bytes, protection, flags) }? as usize)
}

impl Arena {
    fn new() -> io::Result<Arena> {
        let executable = ProtFlags::READ | ProtFlags::EXEC;
        let (file, file_offset, code) = if IS_ANONYMOUS.load(Relaxed) {
            let code = map_anonymous(BYTES, executable)?;
            (File::options().write(true).open("/proc/self/mem")?, code, code)
        } else {
            let file = File::from(memfd_create("purlin-code", MemfdFlags::CLOEXEC)?);
            file.set_len(BYTES as u64)?;
            // SAFETY: a new mapping, at an address of the kernel's choice.
            let code =
                unsafe { mm::mmap(std::ptr::null_mut(), BYTES, executable, MapFlags::SHARED, &file, 0) }?;
            (file, 0, code as usize)
        };
        let sites = map_anonymous(BYTES + BYTES / ALIGNMENT * 8, ProtFlags::READ | ProtFlags::WRITE)?;
        TO_SITES.store(sites.wrapping_sub(code), Relaxed);
        let free = Mutex::new(RangeAllocator::new(BYTES));
        Ok(Arena { file, file_offset, code, layouts: sites + BYTES, free })
    }

    fn layout_entry(&self, offset: usize) -> *mut *const Layout {
        (self.layouts as *mut *const Layout).wrapping_add(offset / ALIGNMENT)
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
        self.arena.file.write_all_at(bytes, (self.arena.file_offset + self.offsets.start) as u64)
    }

    /// `layout` must stay where it is for as long as the code can run.
    pub(super) fn describe(&self, layout: &Layout) {
        for offset in self.offsets.clone().step_by(ALIGNMENT) {
            // SAFETY: this part of the table belongs to this piece, and nobody runs its code yet.
            unsafe { self.arena.layout_entry(offset).write(layout) }
        }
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

fn arena_with(address: usize) -> Option<&'static Arena> {
    ARENA.get()?.as_ref().ok().filter(|arena| address.wrapping_sub(arena.code) < BYTES)
}

pub(crate) fn is_code(address: usize) -> bool {
    arena_with(address).is_some()
}

/// There is none for the stubs, nor for an address outside native code. A signal handler may call this.
///
/// # Safety
/// If the address is in native code, that is running or is on a process's stack.
pub(crate) unsafe fn layout_at(address: usize) -> Option<&'static Layout> {
    let arena = arena_with(address)?;
    // SAFETY: code that can run keeps its layout, and the entries of the stubs are never written.
    unsafe { (*arena.layout_entry(address - arena.code)).as_ref() }
}
