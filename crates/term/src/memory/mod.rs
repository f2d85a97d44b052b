//! Where terms live: heaps, self-contained copies, literal areas, and shared data off the heap.

mod block;
mod collector;
mod copy;
mod heap;
pub mod literal;
mod off_heap;
mod owned;
mod ranges;

pub use block::{prefer_huge_pages, prefetch, release_spare_blocks};
pub use collector::{Collector, OldSpace};
pub use copy::{copied_size, flat_size};
pub use heap::Heap;
pub use literal::LiteralArea;
pub(crate) use off_heap::Buffer;
pub use off_heap::{Resource, SharedBinary, shared_binary_bytes};
pub use owned::OwnedTerm;
pub use ranges::RangeAllocator;
