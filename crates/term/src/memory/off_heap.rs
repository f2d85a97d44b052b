//! Reference-counted data outside the heaps, and the chains of handles that hold it.

use std::alloc::{self, Layout};
use std::any::Any;
use std::cell::Cell;
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::identifier::next_reference_id;
use crate::layout::Kind;
use crate::layout::handle::{NEXT, TARGET};
use crate::{Heap, Term};

static SHARED_BINARY_BYTES: AtomicIsize = AtomicIsize::new(0);

/// The bytes held by all shared binaries, to within what each thread has not reported yet.
pub fn shared_binary_bytes() -> usize {
    SHARED_BINARY_BYTES.load(Ordering::Relaxed).max(0) as usize
}

#[inline]
fn count_shared_bytes(change: isize) {
    const MOST_UNREPORTED: usize = 32 << 10;
    thread_local!(static UNREPORTED: Cell<isize> = const { Cell::new(0) });
    UNREPORTED.set(UNREPORTED.get() + change);
    if UNREPORTED.get().unsigned_abs() > MOST_UNREPORTED {
        SHARED_BINARY_BYTES.fetch_add(UNREPORTED.take(), Ordering::Relaxed);
    }
}

/// What `process_info(_, binary)` tells of a shared binary.
#[derive(Clone, Copy, Debug)]
pub struct SharedBinary {
    pub address: u64,
    pub bytes: usize,
    pub count: usize,
}

/// The start of a shared binary's allocation. The bytes follow, and never move.
#[repr(C)]
pub(crate) struct Buffer {
    count: AtomicUsize,
    capacity: usize,
}

impl Buffer {
    /// Eight spare bytes let native code load and store whole words at the end.
    fn layout(capacity: usize) -> Layout {
        Layout::from_size_align(size_of::<Buffer>() + capacity + 8, align_of::<Buffer>())
            .expect("a binary fits the address space")
    }

    /// # Safety
    /// `address` is a live buffer's.
    #[inline]
    pub unsafe fn capacity_at(address: u64) -> usize {
        // SAFETY: the caller's promise.
        unsafe { (*(address as *const Buffer)).capacity }
    }
}

/// A Rust value that programs hold as a reference, and that is dropped with the last copy of it.
pub struct Resource {
    id: u64,
    bytes: usize,
    published: std::sync::Once,
    value: Box<dyn Any + Send + Sync>,
}

static PUBLISHED: LazyLock<Mutex<HashMap<u64, Weak<Resource>>>> = LazyLock::new(Default::default);

impl Resource {
    /// `bytes` is the memory that the value holds, which hastens the next collection.
    pub fn new(value: impl Any + Send + Sync, bytes: usize) -> Arc<Resource> {
        let published = std::sync::Once::new();
        Arc::new(Resource { id: next_reference_id(), bytes, published, value: Box::new(value) })
    }

    #[inline]
    pub fn id(&self) -> u64 {
        self.id
    }

    #[inline]
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.value.downcast_ref()
    }

    /// Another count on this resource.
    pub fn share(&self) -> Arc<Resource> {
        // SAFETY: `new` is the only constructor, so `self` is inside a live `Arc`.
        unsafe {
            Arc::increment_strong_count(self);
            Arc::from_raw(self)
        }
    }

    /// Lets [`Resource::find`] find this. Call it when the reference is encoded or printed.
    pub fn publish(&self) {
        self.published.call_once(|| drop(PUBLISHED.lock().insert(self.id, Arc::downgrade(&self.share()))));
    }

    pub fn find(id: u64) -> Option<Arc<Resource>> {
        PUBLISHED.lock().get(&id)?.upgrade()
    }
}

impl Drop for Resource {
    fn drop(&mut self) {
        if self.published.is_completed() {
            PUBLISHED.lock().remove(&self.id);
        }
    }
}

impl<'a> Term<'a> {
    #[inline]
    pub fn as_resource(self) -> Option<&'a Resource> {
        // SAFETY: the handle holds a count for as long as the term lives.
        self.words_of(Kind::Resource).map(|words| unsafe { &*(words[TARGET - 1] as *const Resource) })
    }
}

impl Heap {
    /// The shared binaries that the heap holds.
    pub fn binaries(&self) -> impl Iterator<Item = SharedBinary> {
        self.handles.binaries()
    }

    pub fn resource(&self, resource: Arc<Resource>) -> Term<'_> {
        self.handle(Kind::Resource, Arc::into_raw(resource) as u64)
    }

    /// A handle to `capacity` new bytes, and their address.
    pub(crate) fn buffer(&self, capacity: usize) -> (Term<'_>, *mut u8) {
        let layout = Buffer::layout(capacity);
        count_shared_bytes(capacity as isize);
        // SAFETY: the layout is not empty, and starts with room for a `Buffer`.
        unsafe {
            let buffer = alloc::alloc(layout).cast::<Buffer>();
            if buffer.is_null() {
                alloc::handle_alloc_error(layout);
            }
            super::prefer_huge_pages(buffer.cast(), capacity);
            buffer.write(Buffer { count: AtomicUsize::new(1), capacity });
            (self.handle(Kind::Buffer, buffer as u64), buffer.add(1).cast())
        }
    }

    fn handle(&self, kind: Kind, target: u64) -> Term<'_> {
        let term = self.raw_object(kind, &[0, target]);
        // SAFETY: a new handle that owns its count.
        self.add_off_heap(unsafe { self.handles.link(term.address()) });
        term
    }
}

/// A chain of handle objects, each of which owns a count. Drop it before the memory that holds them.
#[derive(Default)]
pub(crate) struct Handles(Cell<usize>);

impl Handles {
    /// Takes over a handle's count, and returns the bytes behind it.
    ///
    /// # Safety
    /// `handle` is in no other chain, and outlives this one.
    #[inline]
    pub unsafe fn link(&self, handle: *mut u64) -> usize {
        // SAFETY: the caller's promise.
        unsafe {
            *handle.add(NEXT) = self.0.replace(handle as usize) as u64;
            let target = *handle.add(TARGET);
            match Kind::of(*handle) {
                Kind::Buffer => Buffer::capacity_at(target),
                _ => (*(target as *const Resource)).bytes,
            }
        }
    }

    /// Like `link`, for a copy that has no count of its own yet.
    ///
    /// # Safety
    /// As for `link`, and the original is alive.
    #[inline]
    pub unsafe fn link_copy(&self, handle: *mut u64) -> usize {
        // SAFETY: the caller's promise.
        unsafe {
            let target = *handle.add(TARGET);
            match Kind::of(*handle) {
                Kind::Buffer => _ = (*(target as *const Buffer)).count.fetch_add(1, Ordering::Relaxed),
                _ => Arc::increment_strong_count(target as *const Resource),
            }
            self.link(handle)
        }
    }

    /// The shared binaries that the chain holds.
    pub fn binaries(&self) -> impl Iterator<Item = SharedBinary> {
        let linked = |address: u64| Some(address as *const u64).filter(|handle| !handle.is_null());
        let handles = std::iter::successors(linked(self.0.get() as u64), move |handle| {
            // SAFETY: a linked handle outlives the chain, and holds a count on its target.
            linked(unsafe { *handle.add(NEXT) })
        });
        // SAFETY: as above.
        handles.filter_map(|handle| unsafe {
            let address = (Kind::of(*handle) == Kind::Buffer).then(|| *handle.add(TARGET))?;
            let Buffer { count, capacity } = &*(address as *const Buffer);
            Some(SharedBinary { address, bytes: *capacity, count: count.load(Ordering::Relaxed) })
        })
    }

    /// Removes a handle, whose count the caller now owns.
    #[inline]
    pub fn pop(&self) -> Option<*mut u64> {
        let handle = Some(self.0.get() as *mut u64).filter(|handle| !handle.is_null())?;
        // SAFETY: a linked handle outlives the chain.
        self.0.set(unsafe { *handle.add(NEXT) } as usize);
        Some(handle)
    }

    /// # Safety
    /// The caller owns the handle's count, and gives it up.
    pub unsafe fn release(handle: *mut u64) {
        // SAFETY: the caller's promise. The last count frees the buffer, with the layout it was made with.
        unsafe {
            let target = *handle.add(TARGET);
            if Kind::of(*handle) == Kind::Resource {
                return Arc::decrement_strong_count(target as *const Resource);
            }
            // Nobody else can raise a count of one, so that case needs no locked instruction.
            let count = &(*(target as *const Buffer)).count;
            if count.load(Ordering::Acquire) == 1 || count.fetch_sub(1, Ordering::AcqRel) == 1 {
                let capacity = Buffer::capacity_at(target);
                count_shared_bytes(-(capacity as isize));
                alloc::dealloc(target as *mut u8, Buffer::layout(capacity));
            }
        }
    }
}

impl Drop for Handles {
    #[inline]
    fn drop(&mut self) {
        while let Some(handle) = self.pop() {
            // SAFETY: the chain owned this count.
            unsafe { Handles::release(handle) }
        }
    }
}
