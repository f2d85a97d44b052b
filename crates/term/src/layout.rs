//! The bit patterns of terms, shared by the runtime and the native compiler.
//!
//! The three low bits of a word are its tag. Small integers, list cells and boxed objects each own
//! one bit, so that testing for one of them is a single instruction. No term is the word 0.

pub const TAG_BITS: u32 = 3;
pub const TAG_MASK: u64 = 0b111;
pub const SMALL: u64 = 0b001;
pub const CONS: u64 = 0b010;
pub const BOXED: u64 = 0b100;
/// Either pointer bit.
pub const POINTER: u64 = CONS | BOXED;
/// The tag of an object's first word, which is never a term.
pub const HEADER: u64 = 0b111;

/// The other immediates have tag 0, are told apart by their low byte, and keep a payload above it.
pub const PAYLOAD_SHIFT: u32 = 8;
pub const ATOM: u64 = 0x08;
pub const PID: u64 = 0x10;
pub const PORT: u64 = 0x18;
pub const NIL: u64 = 0x20;
/// Marks an exception handler in a stack frame. Programs never see one.
pub const CATCH: u64 = 0x28;

pub const MAX_SMALL: i64 = (1 << 60) - 1;
pub const MIN_SMALL: i64 = -(1 << 60);
pub const MAX_TUPLE_ARITY: usize = (1 << 24) - 1;
/// Longer bitstrings are kept off the heap and shared.
pub const MAX_HEAP_BITS: usize = 64 * 8;

/// What a boxed object is. Each comment gives the words that follow the header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[repr(u8)]
pub enum Kind {
    /// The elements.
    Tuple,
    /// The tuple `{Module, Name, IsExported, Field...}`, then the values.
    Record,
    /// The tuple of keys in order, then the values.
    FlatMap,
    /// The root of a hash trie. Its first word is the number of keys, as a small integer.
    HashMap,
    /// An inner node of a hash trie.
    MapNode,
    /// The address of a `Callable` (which looks like an immediate), then the captured values.
    Fun,
    /// The length in bits, then the bytes.
    HeapBits,
    /// End and start in bits, the address of the bytes, and the `Buffer` object that owns them.
    SharedBits,
    /// A `SharedBits` that alone may append to its buffer.
    WritableBits,
    /// A `SharedBits` whose start advances during matching. Its owner may be a `HeapBits`.
    Cursor,
    /// The bits of an `f64`.
    Float,
    /// The magnitude, least significant word first.
    PositiveBig,
    /// The magnitude, least significant word first.
    NegativeBig,
    /// A unique number, and the pid that it is an alias of, or nil.
    Ref,
    /// The next off-heap handle, and a counted pointer to a `Resource`. Programs see a reference.
    Resource,
    /// Node, creation and numbers.
    ExternalRef,
    /// Node, creation and numbers.
    ExternalPid,
    /// Node, creation and number.
    ExternalPort,
    /// The next off-heap handle, and a counted pointer to a `Buffer`. Programs never see one.
    Buffer,
}

impl Kind {
    /// The low byte of this kind's headers.
    #[inline(always)]
    pub const fn byte(self) -> u8 {
        (self as u8) << TAG_BITS | HEADER as u8
    }

    /// The header of an object with `size` words after it.
    #[inline(always)]
    pub const fn header(self, size: usize) -> u64 {
        (size as u64) << PAYLOAD_SHIFT | self.byte() as u64
    }

    /// # Safety
    /// `header` was made by [`Kind::header`].
    #[inline(always)]
    pub(crate) unsafe fn of(header: u64) -> Kind {
        // SAFETY: the byte holds a discriminant, by the caller's promise.
        unsafe { std::mem::transmute(header as u8 >> TAG_BITS) }
    }

    /// How many of an object's `size` words come before those that are terms.
    #[inline(always)]
    pub(crate) fn raw_words(self, size: usize) -> usize {
        if self <= Kind::Fun {
            0
        } else if self.is_bits_view() {
            bits::OWNER - 1
        } else {
            size
        }
    }

    #[inline(always)]
    pub(crate) fn is_bits_view(self) -> bool {
        matches!(self, Kind::SharedBits | Kind::WritableBits | Kind::Cursor)
    }

    #[inline(always)]
    pub(crate) fn is_handle(self) -> bool {
        matches!(self, Kind::Resource | Kind::Buffer)
    }
}

/// The number of words after a header.
#[inline(always)]
pub const fn size_of_object(header: u64) -> usize {
    (header >> PAYLOAD_SHIFT) as usize
}

/// Word indexes in bitstring objects, the header being 0.
pub mod bits {
    pub const END: usize = 1;
    pub const HEAP_DATA: usize = 2;
    pub const START: usize = 2;
    pub const BASE: usize = 3;
    pub const OWNER: usize = 4;
    /// The size of a view, header included.
    pub const VIEW_WORDS: usize = 5;
    /// Where a buffer keeps its capacity in bytes, relative to its first byte.
    pub const CAPACITY_OFFSET: i32 = -8;
}

/// Word indexes in off-heap handles.
pub(crate) mod handle {
    pub const NEXT: usize = 1;
    pub const TARGET: usize = 2;
}
