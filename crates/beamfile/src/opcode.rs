//! The instruction set: numbers, names and the operands that each instruction takes.

macro_rules! opcodes {
    ($($number:literal $variant:ident $name:literal $signature:literal,)*) => {
        /// An instruction that OTP 29 loads.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Opcode {
            $($variant = $number,)*
        }

        impl Opcode {
            #[inline]
            pub fn from_number(number: u8) -> Option<Opcode> {
                static OPCODES: [Option<Opcode>; 256] = {
                    let mut opcodes = [None; 256];
                    $(opcodes[$number] = Some(Opcode::$variant);)*
                    opcodes
                };
                OPCODES[usize::from(number)]
            }

            /// The name in the compiler's `genop.tab`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Opcode::$variant => $name,)*
                }
            }

            #[inline]
            pub(crate) fn signature(self) -> &'static [u8] {
                static SIGNATURES: [&[u8]; 256] = {
                    let mut signatures: [&[u8]; 256] = [b""; 256];
                    $(signatures[$number] = $signature.as_bytes();)*
                    signatures
                };
                SIGNATURES[self as usize]
            }
        }
    };
}

// A signature has a letter for each operand. A list comes last, as the letters that repeat in it.
//
//   s  source: a register or a constant   u  unsigned             L  label in this function
//   d  X or Y register                    b  arity, to 255        f  the same, or 0
//   r  float register                     v  count of registers   c  entry label of a function
//   m  source or float register           h  heap need            i  import index
//   a  atom                               l  line index           n  lambda index
//   ?  anything but a list                                        N  lambda index or atom
opcodes! {
    1 Label "label" "u",
    2 FuncInfo "func_info" "aab",
    3 IntCodeEnd "int_code_end" "",
    4 Call "call" "bc",
    5 CallLast "call_last" "bcv",
    6 CallOnly "call_only" "bc",
    7 CallExt "call_ext" "bi",
    8 CallExtLast "call_ext_last" "biv",
    9 Bif0 "bif0" "id",
    10 Bif1 "bif1" "fisd",
    11 Bif2 "bif2" "fissd",
    12 Allocate "allocate" "vv",
    13 AllocateHeap "allocate_heap" "vhv",
    16 TestHeap "test_heap" "hv",
    18 Deallocate "deallocate" "v",
    19 Return "return" "",
    20 Send "send" "",
    21 RemoveMessage "remove_message" "",
    22 Timeout "timeout" "",
    23 LoopRec "loop_rec" "Ld",
    24 LoopRecEnd "loop_rec_end" "L",
    25 Wait "wait" "L",
    26 WaitTimeout "wait_timeout" "Ls",
    39 IsLt "is_lt" "Lss",
    40 IsGe "is_ge" "Lss",
    41 IsEq "is_eq" "Lss",
    42 IsNe "is_ne" "Lss",
    43 IsEqExact "is_eq_exact" "Lss",
    44 IsNeExact "is_ne_exact" "Lss",
    45 IsInteger "is_integer" "Ls",
    46 IsFloat "is_float" "Ls",
    47 IsNumber "is_number" "Ls",
    48 IsAtom "is_atom" "Ls",
    49 IsPid "is_pid" "Ls",
    50 IsReference "is_reference" "Ls",
    51 IsPort "is_port" "Ls",
    52 IsNil "is_nil" "Ls",
    53 IsBinary "is_binary" "Ls",
    55 IsList "is_list" "Ls",
    56 IsNonemptyList "is_nonempty_list" "Ls",
    57 IsTuple "is_tuple" "Ls",
    58 TestArity "test_arity" "Lsu",
    59 SelectVal "select_val" "sL[sL]",
    60 SelectTupleArity "select_tuple_arity" "sL[uL]",
    61 Jump "jump" "L",
    62 Catch "catch" "dL",
    63 CatchEnd "catch_end" "d",
    64 Move "move" "sd",
    65 GetList "get_list" "sdd",
    66 GetTupleElement "get_tuple_element" "sud",
    67 SetTupleElement "set_tuple_element" "ssu",
    69 PutList "put_list" "ssd",
    72 Badmatch "badmatch" "s",
    73 IfEnd "if_end" "",
    74 CaseEnd "case_end" "s",
    75 CallFun "call_fun" "b",
    77 IsFunction "is_function" "Ls",
    78 CallExtOnly "call_ext_only" "bi",
    96 Fmove "fmove" "mm",
    97 Fconv "fconv" "sr",
    98 Fadd "fadd" "frrr",
    99 Fsub "fsub" "frrr",
    100 Fmul "fmul" "frrr",
    101 Fdiv "fdiv" "frrr",
    102 Fnegate "fnegate" "frr",
    104 Try "try" "dL",
    105 TryEnd "try_end" "d",
    106 TryCase "try_case" "d",
    107 TryCaseEnd "try_case_end" "s",
    108 Raise "raise" "ss",
    112 Apply "apply" "b",
    113 ApplyLast "apply_last" "bv",
    114 IsBoolean "is_boolean" "Ls",
    115 IsFunction2 "is_function2" "Lss",
    117 BsGetInteger2 "bs_get_integer2" "Lsvsuud",
    118 BsGetFloat2 "bs_get_float2" "Lsvsuud",
    119 BsGetBinary2 "bs_get_binary2" "Lsvsuud",
    120 BsSkipBits2 "bs_skip_bits2" "Lssuu",
    121 BsTestTail2 "bs_test_tail2" "Lsu",
    124 GcBif1 "gc_bif1" "fvisd",
    125 GcBif2 "gc_bif2" "fvissd",
    129 IsBitstr "is_bitstr" "Ls",
    132 BsMatchString "bs_match_string" "Lsuu",
    133 BsInitWritable "bs_init_writable" "",
    136 Trim "trim" "vv",
    138 BsGetUtf8 "bs_get_utf8" "Lsvud",
    139 BsSkipUtf8 "bs_skip_utf8" "Lsvu",
    140 BsGetUtf16 "bs_get_utf16" "Lsvud",
    141 BsSkipUtf16 "bs_skip_utf16" "Lsvu",
    142 BsGetUtf32 "bs_get_utf32" "Lsvud",
    143 BsSkipUtf32 "bs_skip_utf32" "Lsvu",
    149 OnLoad "on_load" "",
    152 GcBif3 "gc_bif3" "fvisssd",
    153 Line "line" "l",
    154 PutMapAssoc "put_map_assoc" "fsdv[ss]",
    155 PutMapExact "put_map_exact" "fsdv[ss]",
    156 IsMap "is_map" "Ls",
    157 HasMapFields "has_map_fields" "Ls[s]",
    158 GetMapElements "get_map_elements" "Ls[sd]",
    159 IsTaggedTuple "is_tagged_tuple" "Lsua",
    160 BuildStacktrace "build_stacktrace" "",
    161 RawRaise "raw_raise" "",
    162 GetHd "get_hd" "sd",
    163 GetTl "get_tl" "sd",
    164 PutTuple2 "put_tuple2" "d[s]",
    165 BsGetTail "bs_get_tail" "sdv",
    166 BsStartMatch3 "bs_start_match3" "fsvd",
    167 BsGetPosition "bs_get_position" "sdv",
    168 BsSetPosition "bs_set_position" "ss",
    169 Swap "swap" "dd",
    170 BsStartMatch4 "bs_start_match4" "?vsd",
    171 MakeFun3 "make_fun3" "nd[s]",
    172 InitYregs "init_yregs" "[d]",
    173 RecvMarkerBind "recv_marker_bind" "ss",
    174 RecvMarkerClear "recv_marker_clear" "s",
    175 RecvMarkerReserve "recv_marker_reserve" "d",
    176 RecvMarkerUse "recv_marker_use" "s",
    177 BsCreateBin "bs_create_bin" "fhvud[auu???]",
    178 CallFun2 "call_fun2" "Nbs",
    179 NifStart "nif_start" "",
    180 Badrecord "badrecord" "s",
    181 UpdateRecord "update_record" "ausd[us]",
    182 BsMatch "bs_match" "fs[?]",
    183 ExecutableLine "executable_line" "lu",
    184 DebugLine "debug_line" "?luv",
    185 Bif3 "bif3" "fisssd",
    186 IsAnyNativeRecord "is_any_native_record" "Ls",
    187 IsNativeRecord "is_native_record" "Lsaa",
    188 GetRecordElements "get_record_elements" "Ls[ad]",
    189 PutRecord "put_record" "fssdv[as]",
    190 IsRecordAccessible "is_record_accessible" "Lsa",
    191 GetRecordField "get_record_field" "fssad",
}

/// Numbers are never reused, so a gap below the highest one is an instruction that was retired.
pub(crate) const HIGHEST: u8 = Opcode::GetRecordField as u8;

impl Opcode {
    /// The number of operands, counting a list as one.
    pub fn arity(self) -> usize {
        let signature = self.signature();
        signature.iter().position(|&letter| letter == b'[').map_or(signature.len(), |list| list + 1)
    }
}
