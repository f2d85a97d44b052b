//! The functions of `erlang` that the compiler knows.

use purlin_term::{Atom, atom};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltinKind {
    /// Gives a boolean for any arguments.
    Predicate,
    /// An instruction that needs no memory.
    Plain,
    /// An instruction that may collect garbage.
    Collecting,
    /// An ordinary call, which the compiler may still evaluate.
    Called,
}

macro_rules! builtins {
    ($($kind:ident { $($variant:ident $name:literal $arity:literal)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Builtin { $($($variant,)*)* }

        impl Builtin {
            pub fn find(module: Atom, name: Atom, arity: usize) -> Option<Builtin> {
                if module != atom!("erlang") {
                    return None;
                }
                match (name.text(), arity) { $($(($name, $arity) => Some(Builtin::$variant),)*)* _ => None }
            }

            pub fn name(self) -> Atom {
                match self { $($(Builtin::$variant => atom!($name),)*)* }
            }

            pub fn kind(self) -> BuiltinKind {
                match self { $($(Builtin::$variant)|* => BuiltinKind::$kind,)* }
            }
        }
    };
}

builtins! {
    Predicate {
        IsAtom "is_atom" 1  IsBinary "is_binary" 1  IsBitstring "is_bitstring" 1  IsBoolean "is_boolean" 1
        IsFloat "is_float" 1  IsFunction "is_function" 1  IsInteger "is_integer" 1  IsList "is_list" 1
        IsMap "is_map" 1  IsNumber "is_number" 1  IsPid "is_pid" 1  IsPort "is_port" 1
        IsReference "is_reference" 1  IsTuple "is_tuple" 1  IsAnyRecord "is_record" 1
        Exact "=:=" 2  NotExact "=/=" 2  Equal "==" 2  NotEqual "/=" 2
        Less "<" 2  AtMost "=<" 2  Greater ">" 2  AtLeast ">=" 2
    }
    Plain {
        And "and" 2  Or "or" 2  Xor "xor" 2  Not "not" 1
        Element "element" 2  Hd "hd" 1  Tl "tl" 1  TupleSize "tuple_size" 1
        MapGet "map_get" 2  IsMapKey "is_map_key" 2  Min "min" 2  Max "max" 2
        IsFunctionOf "is_function" 2  IsIntegerIn "is_integer" 3  IsRecordOf "is_record" 3
        NodeOf "node" 1  Node "node" 0  OwnPid "self" 0  Get "get" 1
    }
    Collecting {
        Add "+" 2  Subtract "-" 2  Multiply "*" 2  Divide "/" 2  Div "div" 2  Rem "rem" 2
        Band "band" 2  Bor "bor" 2  Bxor "bxor" 2  Bsl "bsl" 2  Bsr "bsr" 2  Bnot "bnot" 1
        Plus "+" 1  Negate "-" 1  Abs "abs" 1
        Float "float" 1  Round "round" 1  Trunc "trunc" 1  Ceil "ceil" 1  Floor "floor" 1
        Length "length" 1  Size "size" 1  BitSize "bit_size" 1  ByteSize "byte_size" 1  MapSize "map_size" 1
        BinaryPart "binary_part" 3  BinaryPartAt "binary_part" 2
    }
    Called {
        Append "++" 2  SetElement "setelement" 3  MakeFun "make_fun" 3
        AtomToList "atom_to_list" 1  AtomToBinary "atom_to_binary" 1  IntegerToList "integer_to_list" 1
        TupleToList "tuple_to_list" 1  ListToTuple "list_to_tuple" 1
    }
}

impl Builtin {
    /// Its result depends on the process and the moment.
    pub fn reads_state(self) -> bool {
        matches!(self, Builtin::Node | Builtin::NodeOf | Builtin::Get)
    }

    pub fn never_fails(self) -> bool {
        use Builtin::*;
        self.kind() == BuiltinKind::Predicate || matches!(self, Min | Max | Node | OwnPid | Get)
    }
}
