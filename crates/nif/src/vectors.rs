//! I/O vectors and I/O queues.

use std::collections::VecDeque;
use std::ffi::c_int;

use purlin_term::{OwnedTerm, Resource, Term};

use crate::binaries::Binary;
use crate::env::Env;
use crate::ffi::{Array, Out, OutTerm, Word};

/// `SysIOVec`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Slice {
    address: usize,
    length: usize,
}

impl Slice {
    fn of(bytes: &[u8]) -> Slice {
        Slice { address: bytes.as_ptr() as usize, length: bytes.len() }
    }

    fn bytes(&self) -> &[u8] {
        if self.length == 0 {
            return &[];
        }
        // SAFETY: the vector that it is in keeps the bytes alive.
        unsafe { std::slice::from_raw_parts(self.address as *const u8, self.length) }
    }
}

/// The start of `ErlNifIOVec`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Vector {
    count: c_int,
    size: usize,
    slices: usize,
    /// The address of the `Backing`.
    backing: usize,
}

struct Backing {
    /// For a library that brings no room of its own.
    vector: Vector,
    slices: Vec<Slice>,
    _binaries: OwnedTerm,
}

/// Without an environment, the vector lives until `enif_free_iovec`.
#[unsafe(no_mangle)]
extern "C" fn enif_inspect_iovec(
    env: Option<&Env>,
    most: usize,
    list: Word,
    tail: OutTerm,
    place: &mut *mut Vector,
) -> c_int {
    let mut cells = list.get().cells();
    let parts: Vec<_> = cells.by_ref().take(most).collect();
    if !cells.rest().is_list() || !parts.iter().all(|part| part.is_binary()) {
        return 0;
    }
    let binaries = OwnedTerm::build(|heap| {
        heap.list(parts.iter().filter_map(|part| part.as_bits()).filter(|bits| !bits.is_empty()).map(
            |bits| {
                if bits.data().as_bytes().is_some() { bits.term() } else { heap.bitstring(bits.data()) }
            },
        ))
    });
    let bytes = binaries.get().cells().filter_map(Term::as_bits).filter_map(|bits| bits.data().as_bytes());
    let slices: Vec<_> = bytes.map(Slice::of).collect();
    let size = slices.iter().map(|slice| slice.length).sum();
    let vector = Vector { count: slices.len() as c_int, size, slices: 0, backing: 0 };
    let mut backing = Box::new(Backing { vector, slices, _binaries: binaries });
    (backing.vector.slices, backing.vector.backing) =
        (backing.slices.as_mut_ptr() as usize, &raw mut *backing as usize);
    if place.is_null() {
        *place = &raw mut backing.vector;
    } else {
        // SAFETY: the library brought room for a vector.
        unsafe { place.write(backing.vector) }
    }
    match env {
        Some(env) => _ = env.heap().resource(Resource::new(backing, size)),
        None => _ = Box::into_raw(backing),
    }
    tail.give(cells.rest())
}

#[unsafe(no_mangle)]
extern "C" fn enif_free_iovec(vector: *const Vector) {
    // SAFETY: `enif_inspect_iovec` made it, with no environment.
    drop(unsafe { Box::from_raw((*vector).backing as *mut Backing) });
}

#[derive(Default)]
struct Queue {
    parts: VecDeque<Vec<u8>>,
    /// What is left of each part.
    slices: VecDeque<Slice>,
    size: usize,
}

impl Queue {
    fn push<'a>(&mut self, parts: impl Iterator<Item = &'a [u8]> + Clone, mut skip: usize) -> c_int {
        if skip > parts.clone().map(<[u8]>::len).sum() {
            return 0;
        }
        for part in parts {
            let kept = part[skip.min(part.len())..].to_vec();
            skip = skip.saturating_sub(part.len());
            if !kept.is_empty() {
                self.size += kept.len();
                self.slices.push_back(Slice::of(&kept));
                self.parts.push_back(kept);
            }
        }
        1
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_ioq_create(kind: c_int) -> Option<Box<Queue>> {
    (kind == 1).then(Box::default)
}

#[unsafe(no_mangle)]
extern "C" fn enif_ioq_destroy(_: Option<Box<Queue>>) {}

#[unsafe(no_mangle)]
extern "C" fn enif_ioq_size(queue: &Queue) -> usize {
    queue.size
}

#[unsafe(no_mangle)]
extern "C" fn enif_ioq_enq_binary(queue: &mut Queue, binary: &mut Binary, skip: usize) -> c_int {
    let done = queue.push([binary.bytes()].into_iter(), skip);
    crate::binaries::enif_release_binary(binary);
    done
}

#[unsafe(no_mangle)]
extern "C" fn enif_ioq_enqv(queue: &mut Queue, vector: &Vector, skip: usize) -> c_int {
    queue.push(Array(vector.slices as *mut Slice).first(vector.count as usize).iter().map(Slice::bytes), skip)
}

#[unsafe(no_mangle)]
extern "C" fn enif_ioq_deq(queue: &mut Queue, mut count: usize, left: Out<usize>) -> c_int {
    let Some(size) = queue.size.checked_sub(count) else { return 0 };
    while let Some(whole) = queue.slices.pop_front_if(|slice| slice.length <= count) {
        count -= whole.length;
        queue.parts.pop_front();
    }
    if let Some(first) = queue.slices.front_mut() {
        *first = Slice::of(&first.bytes()[count..]);
    }
    queue.size = size;
    left.give(size)
}

#[unsafe(no_mangle)]
extern "C" fn enif_ioq_peek(queue: &mut Queue, count: Out<c_int>) -> *mut Slice {
    count.give(queue.slices.len() as c_int);
    if queue.slices.is_empty() { std::ptr::null_mut() } else { queue.slices.make_contiguous().as_mut_ptr() }
}

#[unsafe(no_mangle)]
extern "C" fn enif_ioq_peek_head(env: &Env, queue: &Queue, size: Out<usize>, head: OutTerm) -> c_int {
    let Some(first) = queue.slices.front() else { return 0 };
    size.give(first.length);
    head.give(env.heap().binary(first.bytes()))
}
