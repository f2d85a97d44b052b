//! Encoding instructions whose operands are known only at run time.

use purlin_vm::native::{Relocation, RelocationKind, Symbol};

/// The number of a general register, or of an XMM register.
pub type Reg = u8;

pub const RAX: Reg = 0;
pub const RCX: Reg = 1;
pub const RDX: Reg = 2;
pub const RBX: Reg = 3;
pub const RSP: Reg = 4;
pub const RBP: Reg = 5;
pub const RSI: Reg = 6;
pub const RDI: Reg = 7;
pub const R8: Reg = 8;
pub const R9: Reg = 9;
pub const R10: Reg = 10;
pub const R11: Reg = 11;
pub const R12: Reg = 12;
pub const R13: Reg = 13;
pub const R14: Reg = 14;
pub const R15: Reg = 15;

/// A register or a place in memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Reg(Reg),
    Memory { base: Option<Reg>, index: Option<(Reg, u8)>, offset: i32 },
}

pub fn memory(base: Reg, offset: i32) -> Place {
    Place::Memory { base: Some(base), index: None, offset }
}

pub fn indexed(base: Reg, index: Reg, scale: u8, offset: i32) -> Place {
    Place::Memory { base: Some(base), index: Some((index, scale)), offset }
}

impl From<Reg> for Place {
    fn from(register: Reg) -> Place {
        Place::Reg(register)
    }
}

/// The operations that share an encoding, by their number in it.
#[derive(Clone, Copy, PartialEq)]
pub enum Basic {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

#[derive(Clone, Copy)]
pub enum Shift {
    Left = 4,
    Right = 5,
    RightSigned = 7,
}

/// A condition code.
#[derive(Clone, Copy)]
pub struct Flag(u8);

impl Flag {
    pub const OVERFLOW: Flag = Flag(0);
    pub const BELOW: Flag = Flag(2);
    pub const EQUAL: Flag = Flag(4);
    pub const ABOVE: Flag = Flag(7);
    pub const SIGN: Flag = Flag(8);
    pub const PARITY: Flag = Flag(10);
    pub const LESS: Flag = Flag(12);
    pub const GREATER: Flag = Flag(15);
}

impl std::ops::Not for Flag {
    type Output = Flag;

    fn not(self) -> Flag {
        Flag(self.0 ^ 1)
    }
}

/// The prefix that a VEX encoding stands for.
#[derive(Clone, Copy)]
pub enum Prefix {
    None = 0,
    X66 = 1,
    F3 = 2,
    F2 = 3,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Label(usize);

#[derive(Default)]
pub struct Assembler {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    labels: Vec<Option<usize>>,
    /// Where a distance to a label goes, how wide it is, and where it is measured from.
    references: Vec<(usize, Label, usize)>,
}

impl Assembler {
    pub fn offset(&self) -> usize {
        self.bytes.len()
    }

    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() - 1)
    }

    pub fn place(&mut self, label: Label) {
        self.labels[label.0] = Some(self.offset());
    }

    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.place(label);
        label
    }

    /// Fills in the distances to labels.
    pub fn finish(&mut self) {
        for &(offset, label, from) in &self.references {
            let distance = self.labels[label.0].expect("every label is placed").wrapping_sub(from) as u32;
            self.bytes[offset..offset + 4].copy_from_slice(&distance.to_le_bytes());
        }
    }

    /// Four bytes that will hold the distance from `from` to the label.
    pub fn distance(&mut self, label: Label, from: usize) {
        self.references.push((self.offset(), label, from));
        self.raw(&[0; 4]);
    }

    /// Makes the last bytes stand for a symbol.
    pub fn relocate(&mut self, kind: RelocationKind, symbol: Symbol) {
        let width = if matches!(kind, RelocationKind::Absolute64) { 8 } else { 4 };
        self.relocations.push(Relocation { offset: self.offset() - width, kind, symbol });
    }

    pub fn nops(&mut self, mut count: usize) {
        const LONG: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0],
            &[0x0f, 0x1f, 0x40, 0],
            &[0x0f, 0x1f, 0x44, 0, 0],
            &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
            &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        ];
        while count > 0 {
            self.raw(LONG[count.min(8) - 1]);
            count -= count.min(8);
        }
    }

    pub fn align(&mut self, boundary: usize) {
        self.nops(self.offset().next_multiple_of(boundary) - self.offset());
    }

    /// The bits that extend the register, index and base fields.
    fn extensions(reg: Reg, place: Place) -> u8 {
        let (base, index) = match place {
            Place::Reg(base) => (base, 0),
            Place::Memory { base, index, .. } => (base.unwrap_or(0), index.map_or(0, |index| index.0)),
        };
        reg >> 3 << 2 | index >> 3 << 1 | base >> 3
    }

    fn operands(&mut self, reg: Reg, place: Place) {
        let reg = (reg & 7) << 3;
        let (base, index, offset) = match place {
            Place::Reg(other) => return self.raw(&[0xc0 | reg | other & 7]),
            Place::Memory { base, index, offset } => (base, index, offset),
        };
        let (mode, width) = match base {
            None => (0, 4),
            Some(base) if offset == 0 && base & 7 != RBP => (0, 0),
            _ if i8::try_from(offset).is_ok() => (0x40, 1),
            _ => (0x80, 4),
        };
        let base = base.unwrap_or(RBP) & 7;
        match index {
            None if base != RSP => self.raw(&[mode | reg | base]),
            None => self.raw(&[mode | reg | RSP, RSP << 3 | base]),
            Some((index, scale)) => {
                self.raw(&[mode | reg | RSP, (scale.ilog2() as u8) << 6 | (index & 7) << 3 | base])
            }
        }
        self.raw(&offset.to_le_bytes()[..width]);
    }

    /// An instruction on 64 bits. `reg` is a register, or an extension of the opcode.
    pub fn wide(&mut self, opcode: &[u8], reg: Reg, place: impl Into<Place>) {
        let place = place.into();
        self.raw(&[0x48 | Assembler::extensions(reg, place)]);
        self.raw(opcode);
        self.operands(reg, place);
    }

    /// An instruction on 8 or 32 bits, or one whose size is implied.
    pub fn narrow(&mut self, opcode: &[u8], reg: Reg, place: impl Into<Place>) {
        let place = place.into();
        let extensions = Assembler::extensions(reg, place);
        // Without a prefix, the low bytes of these registers would mean AH to BH.
        if extensions != 0 || matches!(place, Place::Reg(RSP..=RDI)) {
            self.raw(&[0x40 | extensions]);
        }
        self.raw(opcode);
        self.operands(reg, place);
    }

    /// `map` is 1 for opcodes after `0F` and 2 for those after `0F 38`.
    pub fn vex(
        &mut self,
        (prefix, map, is_wide, opcode): (Prefix, u8, bool, u8),
        reg: Reg,
        other: Reg,
        place: impl Into<Place>,
    ) {
        let place = place.into();
        let (extensions, rest) = (Assembler::extensions(reg, place), (!other & 15) << 3 | prefix as u8);
        if map == 1 && !is_wide && extensions & 3 == 0 {
            self.raw(&[0xc5, !extensions >> 2 << 7 | rest, opcode]);
        } else {
            self.raw(&[0xc4, !extensions << 5 | map, u8::from(is_wide) << 7 | rest, opcode]);
        }
        self.operands(reg, place);
    }

    /// Scalar double-precision arithmetic, or with `left` as 0 a load or store.
    pub fn double(&mut self, opcode: u8, reg: Reg, left: Reg, right: impl Into<Place>) {
        self.vex((Prefix::F2, 1, false, opcode), reg, left, right);
    }

    pub fn load(&mut self, to: Reg, from: impl Into<Place>) {
        let from = from.into();
        if from != Place::Reg(to) {
            self.wide(&[0x8b], to, from);
        }
    }

    pub fn store(&mut self, to: Place, from: Reg) {
        self.wide(&[0x89], from, to);
    }

    pub fn lea(&mut self, to: Reg, address: Place) {
        self.wide(&[0x8d], to, address);
    }

    pub fn address_of(&mut self, to: Reg, label: Label) {
        self.raw(&[0x48 | to >> 3 << 2, 0x8d, (to & 7) << 3 | RBP]);
        self.distance(label, self.offset() + 4);
    }

    /// Leaves the flags alone.
    pub fn constant(&mut self, to: Reg, value: u64) {
        if let Ok(value) = u32::try_from(value) {
            self.with_register(0xb8, to);
            self.raw(&value.to_le_bytes());
        } else if let Ok(value) = i32::try_from(value as i64) {
            self.store_immediate(to.into(), value);
        } else {
            self.raw(&[0x48 | to >> 3, 0xb8 | to & 7]);
            self.raw(&value.to_le_bytes());
        }
    }

    pub fn symbol(&mut self, to: Reg, symbol: Symbol) {
        let is_atom = matches!(symbol, Symbol::Term(term) if term.is_atom());
        self.constant(to, if is_atom { 0 } else { 1 << 32 });
        self.relocate(if is_atom { RelocationKind::Absolute32 } else { RelocationKind::Absolute64 }, symbol);
    }

    pub fn store_immediate(&mut self, to: Place, value: i32) {
        self.wide(&[0xc7], 0, to);
        self.raw(&value.to_le_bytes());
    }

    pub fn basic(&mut self, op: Basic, left: Reg, right: impl Into<Place>) {
        self.wide(&[(op as u8) << 3 | 3], left, right);
    }

    pub fn basic_immediate(&mut self, op: Basic, left: impl Into<Place>, right: i32) {
        let is_short = i8::try_from(right).is_ok();
        self.wide(&[if is_short { 0x83 } else { 0x81 }], op as u8, left);
        self.raw(&right.to_le_bytes()[..if is_short { 1 } else { 4 }]);
    }

    pub fn compare_byte(&mut self, left: impl Into<Place>, right: u8) {
        self.narrow(&[0x80], Basic::Cmp as u8, left);
        self.raw(&[right]);
    }

    pub fn test_bits(&mut self, register: Reg, bits: u8) {
        self.narrow(&[0xf6], 0, register);
        self.raw(&[bits]);
    }

    pub fn shift(&mut self, shift: Shift, register: Reg, amount: u8) {
        if amount > 0 {
            self.wide(&[0xc1], shift as u8, register);
            self.raw(&[amount]);
        }
    }

    pub fn move_if(&mut self, flag: Flag, to: Reg, from: Reg) {
        self.wide(&[0x0f, 0x40 | flag.0], to, from);
    }

    fn with_register(&mut self, opcode: u8, register: Reg) {
        self.bytes.extend((register >= R8).then_some(0x41).into_iter().chain([opcode | register & 7]));
    }

    pub fn push(&mut self, register: Reg) {
        self.with_register(0x50, register);
    }

    pub fn pop(&mut self, register: Reg) {
        self.with_register(0x58, register);
    }

    fn branch(&mut self, short: u8, long: &[u8], label: Label) {
        match self.labels[label.0]
            .and_then(|target| i8::try_from(target as i64 - self.offset() as i64 - 2).ok())
        {
            Some(distance) => self.raw(&[short, distance as u8]),
            None => {
                self.raw(long);
                self.distance(label, self.offset() + 4);
            }
        }
    }

    pub fn jump(&mut self, label: Label) {
        self.branch(0xeb, &[0xe9], label);
    }

    pub fn jump_if(&mut self, flag: Flag, label: Label) {
        self.branch(0x70 | flag.0, &[0x0f, 0x80 | flag.0], label);
    }

    /// Runs what `body` emits, which is under 128 bytes, unless the flag is set.
    pub fn skip_if(&mut self, flag: Flag, body: impl FnOnce(&mut Assembler)) {
        self.raw(&[0x70 | flag.0, 0]);
        let start = self.offset();
        body(self);
        self.bytes[start - 1] = i8::try_from(self.offset() - start).expect("a short body") as u8;
    }

    /// Calls, or with `is_tail` jumps to, the address in a place.
    pub fn call_indirect(&mut self, is_tail: bool, target: impl Into<Place>) {
        self.narrow(&[0xff], if is_tail { 4 } else { 2 }, target);
    }

    pub fn call_label(&mut self, is_tail: bool, label: Label) {
        self.raw(&[0xe8 + u8::from(is_tail)]);
        self.distance(label, self.offset() + 4);
    }

    pub fn call_symbol(&mut self, is_tail: bool, symbol: Symbol) {
        self.raw(&[0xe8 + u8::from(is_tail), 0, 0, 0, 0]);
        self.relocate(RelocationKind::Relative32, symbol);
    }

    pub fn ret(&mut self) {
        self.raw(&[0xc3]);
    }
}
