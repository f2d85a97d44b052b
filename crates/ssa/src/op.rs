//! The operations, and what each may do.

use purlin_term::Term;

use crate::text::Spelled;
use crate::{Kinds, Type};

/// Names something outside the function, such as a callee. Whoever builds the function keeps the table.
pub type Symbol = u32;
/// Names the shape of a checkpoint: the frames and registers that its values belong to.
pub type Shape = u32;

/// An immediate or a literal, compared by identity.
#[derive(Clone, Copy)]
pub struct Constant(pub Term<'static>);

impl PartialEq for Constant {
    fn eq(&self, other: &Constant) -> bool {
        self.0.is(other.0)
    }
}

impl Eq for Constant {}

impl std::hash::Hash for Constant {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.word().hash(state);
    }
}

spelled! {
    /// Arithmetic on small integers. Divisors are not 0, and shifts are by 0 to 59.
    pub enum IntOp {
        Add "add", Subtract "sub", Multiply "mul", Divide "div", Remainder "rem",
        And "and", Or "or", Xor "xor", ShiftLeft "shl", ShiftRight "shr", Min "min", Max "max",
    }

    /// What happens to a result that is not small.
    pub enum Overflow {
        Impossible "exact",
        Exits "checked",
        /// The result is the failure that [`Test::Succeeded`] tests for.
        Fails "fallible",
        /// Only the low bits of the result are right.
        Wraps "wrapping",
    }

    pub enum FloatOp {
        Add "add", Subtract "sub", Multiply "mul", Divide "div",
        Negate "neg", Absolute "abs", SquareRoot "sqrt",
    }

    /// Arithmetic modulo 2^64. Divisors are not 0, and shifts are by less than 64.
    pub enum WordOp {
        Add "add", Subtract "sub", Multiply "mul", Divide "div", Remainder "rem",
        And "and", Or "or", Xor "xor", ShiftLeft "shl", ShiftRight "shr",
        /// The bits of a product that `Multiply` drops.
        MultiplyHigh "mul_high",
    }

    /// Why native code is left.
    pub enum Reason {
        Guess "guess",
        Error "error",
        Yield "yield",
    }

    /// What a helper does besides giving its result.
    pub enum Effect {
        Pure "pure", Reads "reads", Writes "writes",
    }

    /// The objects that are a tuple with the names of their fields, and then the values.
    pub enum Keyed {
        /// A small one.
        Map "map",
        Record "record",
    }

    pub enum Callee {
        /// The function that is being compiled.
        Itself "self",
        Function "function" (symbol: Symbol),
        Export "export" (symbol: Symbol),
        Bif "bif" (symbol: Symbol),
        /// The fun that is the last argument.
        Fun "fun",
    }

    pub enum Test {
        /// The term is of these kinds. `among` is what it is known to be beforehand.
        Is "is" (kinds: Kinds, among: Kinds),
        /// The term is a tuple of this arity.
        Arity "arity" (arity: u32, among: Kinds),
        /// The term has this many fields.
        Size "size" (keyed: Keyed, size: u32, among: Kinds),
        /// The fun takes this many arguments.
        FunArity "fun_arity" (arity: u32),
        /// The fun has this code.
        FunIs "fun_is" (callable: Symbol),
        /// The callable still leads to the function.
        Bound "bound" (callable: Symbol, function: Symbol),
        /// The bitstring may be appended to in place, which holds only until it has been.
        Writable "writable",
        /// The term is in the nursery.
        Young "young",
        /// Both are the same word.
        Same "same",
        /// Of two small integers.
        Less "less",
        /// The term is an integer from 0 and below 2^64.
        IsWord "is_word",
        WordLess "word_less",
        WordEqual "word_equal",
        FloatLess "float_less",
        FloatEqual "float_equal",
        Finite "finite",
        /// The result of a helper or of fallible arithmetic is a term.
        Succeeded "succeeded",
        /// Uses up a reduction, and holds unless it was the last.
        HasTime "has_time",
    }

    pub enum Op {
        /// A parameter of a block.
        Parameter "parameter",
        /// Constants belong to no block.
        Constant "constant" (term: Constant),
        FloatConstant "float" (bits: u64),
        WordConstant "word" (bits: u64),
        /// Where guards after it resume. Its arguments are the interpreter's registers there.
        Checkpoint "checkpoint" (shape: Shape),
        /// Leaves unless the test gives `expected`.
        Guard "guard" (reason: Reason, expected: bool, test: Test),
        /// States what is already true of a value.
        Assume "assume" (known: Type),

        Head "head",
        Tail "tail",
        /// The same as `tail`. It does not wait for memory if the next cell follows this one there.
        NearTail "near_tail",
        Element "element" (index: u32),
        /// The element of a tuple at an index from 1, which is in range.
        ElementAt "element_at",
        TupleSize "tuple_size",
        MapSize "map_size",
        Captured "captured" (index: u32),
        /// The tuple that names the fields of a [`Keyed`] object.
        Keys "keys",
        Field "field" (index: u32),
        /// The value of an immediate key in a flat map, or a failure. With `is_dense`, it first looks where the key would
        /// be among consecutive integers.
        MapSearch "map_search" (is_dense: bool),
        /// The low bits of an atom's hash.
        AtomHash "atom_hash" (mask: u32),
        Cons "cons",
        /// A list cell whose tail is nil until it is set.
        OpenCell "open_cell",
        /// Takes an open cell that is young, and its tail.
        SetTail "set_tail",
        Tuple "tuple",
        /// Takes a tuple, then constant indexes and values in turn.
        UpdateTuple "update_tuple" (arity: u32),
        /// Takes a tuple, an index from 1 that is in range, and a value.
        ReplaceElement "replace_element" (arity: u32),
        /// Takes an object, then constant indexes and values in turn.
        UpdateFields "update_fields" (keyed: Keyed, size: u32),
        /// Takes the tuple that names the fields, then the values.
        WithKeys "with_keys" (keyed: Keyed),
        MakeFun "make_fun" (callable: Symbol),

        Int "int" (op: IntOp, overflow: Overflow),
        /// On unboxed floats. The result may not be finite.
        Float "float_op" (op: FloatOp),
        Box "box",
        Unbox "unbox",
        IntToFloat "int_to_float",
        /// Rounds an unboxed float toward zero, and leaves unless that gives a small integer.
        Truncate "truncate",

        Word "word_op" (op: WordOp),
        BoxWord "box_word",
        UnboxWord "unbox_word",
        /// In two's complement.
        SmallToWord "small_to_word",
        /// Of a word below 2^60.
        WordToSmall "word_to_small",
        /// An operator's result on integers, which may have more than 64 bits. It cannot fail.
        Wide "wide" (bif: Symbol),

        BitSize "bit_size",
        /// Takes any bitstring, an offset in it, and a size of 1 to 56 bits that it has from there.
        PeekBits "peek_bits",
        NewCursor "new_cursor",
        /// A cursor's position. Positions count bits from where its bytes start.
        Position "position",
        /// Where a cursor ends.
        End "end",
        SetPosition "set_position",
        /// Takes a cursor, a position and a size of 1 to 56 bits.
        ReadInteger "read_integer" (signed: bool, little: bool),
        /// Takes a cursor and a position of a whole byte. The 64-bit float there may not be finite.
        ReadFloat "read_float" (little: bool),
        /// Takes a cursor, a start and an end that are too far apart for a copy on the heap.
        SharedBits "shared_bits",
        /// Takes a cursor, a start and a size that fits on the heap, both in whole bytes.
        CopiedBytes "copied_bytes",
        /// The bits that a writable bitstring has room for.
        Capacity "capacity",
        /// Takes a writable bitstring and a new length within its capacity.
        Lengthen "lengthen" (in_place: bool),
        /// A bitstring on the heap that is not written yet.
        BlankBits "blank_bits" (len: u32),
        /// Takes a bitstring under construction, a position, a size of 1 to 56 bits and an integer.
        WriteInteger "write_integer" (little: bool),

        /// Takes a bitstring under construction, a position of a whole byte and an unboxed float.
        WriteFloat "write_float" (little: bool),

        /// Calls a BIF with no frame. The result may be a failure.
        Helper "helper" (effect: Effect, bif: Symbol),
        /// Takes `arity` arguments, then the values of `shape`.
        Call "call" (arity: u32, shape: Shape, callee: Callee),

        /// The class, reason or raw trace of the exception that the call just before it has ended in.
        Caught "caught" (index: u32),

        /// Its arguments are the parameters of the one successor.
        Jump "jump",
        /// To the first successor if the test holds, and otherwise to the second.
        Branch "branch" (test: Test),
        /// To the successor whose index is the argument minus `first`, which is in range.
        Switch "switch" (first: i64),
        Return "return",
        TailCall "tail_call" (callee: Callee),
        Exit "exit" (reason: Reason),
    }
}

/// How a value is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Repr {
    Term,
    Float,
    /// 64 bits with no sign.
    Word,
    Nothing,
}

impl Op {
    pub fn is_terminator(self) -> bool {
        matches!(
            self,
            Op::Jump
                | Op::Branch { .. }
                | Op::Switch { .. }
                | Op::Return
                | Op::TailCall { .. }
                | Op::Exit { .. }
        )
    }

    pub fn repr(self) -> Repr {
        match self {
            Op::FloatConstant { .. }
            | Op::Float { .. }
            | Op::Unbox
            | Op::IntToFloat
            | Op::ReadFloat { .. } => Repr::Float,
            Op::WordConstant { .. } | Op::Word { .. } | Op::UnboxWord | Op::SmallToWord => Repr::Word,
            Op::Checkpoint { .. }
            | Op::Guard { .. }
            | Op::Assume { .. }
            | Op::SetPosition
            | Op::SetTail
            | Op::WriteInteger { .. }
            | Op::WriteFloat { .. } => Repr::Nothing,
            _ if self.is_terminator() => Repr::Nothing,
            _ => Repr::Term,
        }
    }

    /// Whether the interpreter cannot start again from before it.
    pub fn has_side_effect(self) -> bool {
        matches!(
            self,
            Op::SetPosition
                | Op::SetTail
                | Op::Lengthen { .. }
                | Op::Helper { effect: Effect::Writes, .. }
                | Op::Call { .. }
        )
    }

    /// Whether it must stay even if nothing uses its result.
    pub fn is_required(self) -> bool {
        self.has_side_effect()
            || self.is_terminator()
            || self.may_exit()
            || matches!(self, Op::WriteInteger { .. } | Op::WriteFloat { .. })
    }

    pub fn may_exit(self) -> bool {
        matches!(
            self,
            Op::Guard { .. } | Op::Int { overflow: Overflow::Exits, .. } | Op::Truncate | Op::Exit { .. }
        )
    }

    /// Whether it takes room on the heap, and so leaves when there is none.
    pub fn allocates(self) -> bool {
        use Op::*;
        self.can_be_rebuilt()
            || matches!(
                self,
                OpenCell
                    | ReplaceElement { .. }
                    | NewCursor
                    | SharedBits
                    | CopiedBytes
                    | Lengthen { in_place: false }
                    | BlankBits { .. }
            )
    }

    /// Whether it runs Rust that may allocate, and so first leaves if a collection is due.
    pub fn enters_runtime(self) -> bool {
        matches!(self, Op::Helper { .. } | Op::Wide { .. } | Op::Call { callee: Callee::Bif { .. }, .. })
    }

    /// Whether an exit can make the object, so that native code need not if only checkpoints use it.
    pub fn can_be_rebuilt(self) -> bool {
        use Op::*;
        matches!(
            self,
            Cons | Tuple
                | UpdateTuple { .. }
                | WithKeys { .. }
                | UpdateFields { .. }
                | MakeFun { .. }
                | Box
                | BoxWord
                | Wide { .. }
        )
    }

    /// Whether it copies its first argument with changes. What stands in for such a copy needs the original,
    /// and so would keep what was replaced alive. That is allowed only until the next call.
    pub fn is_update(self) -> bool {
        matches!(self, Op::UpdateTuple { .. } | Op::UpdateFields { .. })
    }

    /// Whether two with the same arguments give the same result.
    pub fn is_repeatable(self) -> bool {
        match self {
            Op::Int { .. } | Op::Truncate | Op::Helper { effect: Effect::Pure, .. } => true,
            Op::Helper { .. }
            | Op::Position
            | Op::Capacity
            | Op::BitSize
            | Op::Parameter
            | Op::Caught { .. }
            | Op::PeekBits => false,
            _ => self.repr() != Repr::Nothing && !self.is_required() && !self.allocates(),
        }
    }
}

impl Repr {
    /// The operations that make a term of such a value, and the other way round.
    pub fn boxing(self) -> Option<(Op, Op)> {
        match self {
            Repr::Float => Some((Op::Box, Op::Unbox)),
            Repr::Word => Some((Op::BoxWord, Op::UnboxWord)),
            Repr::Term | Repr::Nothing => None,
        }
    }
}

impl Keyed {
    pub fn kinds(self) -> Kinds {
        if self == Keyed::Map { Kinds::FLAT_MAP } else { Kinds::RECORD }
    }
}

impl Test {
    pub fn is(kinds: Kinds) -> Test {
        Test::Is { kinds, among: Kinds::ANY }
    }
}
