//! What the registers hold, and how values get into them.

use purlin_beamfile::Opcode;
use purlin_ssa::Value;
use smallvec::SmallVec;

use super::{Emitter, MAX_X_REGISTERS, emit};
use crate::asm::{Arg, FramePart, Instruction, Register};
use crate::ir::{Op, as_constant};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cell {
    /// An X register that the collector must not see, or a slot that holds nil.
    Blank,
    /// Some term that is no longer needed.
    Junk,
    Holds(Value),
}

#[derive(Clone, Default)]
pub(super) struct State {
    pub x: SmallVec<[Cell; 6]>,
    pub y: SmallVec<[Cell; 4]>,
    /// An index into [`Frames`].
    pub frame: Option<u32>,
    /// The frame has slots that the collector must not see yet.
    pub is_frame_raw: bool,
    /// How many `try` and `catch` expressions are open.
    pub protection: u32,
    /// The slots that handlers will read, each with the protection that it is for.
    pub pins: Vec<(u32, u32)>,
    /// Match contexts with the positions that they are at, which need not be in any register.
    pub cursors: SmallVec<[(Value, Value); 1]>,
}

impl State {
    pub fn cell(&self, register: Register) -> Cell {
        let cell = match register {
            Register::X(number) => self.x.get(number as usize),
            Register::Y(number) => self.y.get(number as usize),
        };
        cell.copied().unwrap_or(Cell::Blank)
    }

    pub fn set(&mut self, register: Register, cell: Cell) {
        let (Register::X(number) | Register::Y(number)) = register;
        let len = number as usize + 1;
        match register {
            Register::X(_) if self.x.len() < len => self.x.resize(len, Cell::Blank),
            Register::Y(_) if self.y.len() < len => self.y.resize(len, Cell::Blank),
            _ => {}
        }
        *if let Register::X(_) = register { &mut self.x[len - 1] } else { &mut self.y[len - 1] } = cell;
    }

    pub fn registers(&self) -> impl Iterator<Item = Register> + use<> {
        (0..self.x.len() as u32).map(Register::X).chain((0..self.y.len() as u32).map(Register::Y))
    }

    pub fn slot_of(&self, value: Value) -> Option<u32> {
        self.y.iter().position(|&cell| cell == Cell::Holds(value)).map(|slot| slot as u32)
    }

    pub fn locate(&self, value: Value) -> Option<Register> {
        let x = self.x.iter().position(|&cell| cell == Cell::Holds(value));
        x.map(|number| Register::X(number as u32)).or_else(|| self.slot_of(value).map(Register::Y))
    }

    pub fn is_pinned(&self, slot: u32) -> bool {
        self.pins.iter().any(|&(pinned, _)| pinned == slot)
    }
}

/// The sizes of stack frames. Frames that meet where paths join must have the same.
#[derive(Default)]
pub(super) struct Frames(Vec<Frame>);

#[derive(Clone, Copy)]
struct Frame {
    same_as: u32,
    slots: u32,
    tags: u32,
}

impl Frames {
    pub fn add(&mut self) -> u32 {
        self.0.push(Frame { same_as: self.0.len() as u32, slots: 0, tags: 0 });
        self.0.len() as u32 - 1
    }

    fn find(&mut self, mut frame: u32) -> &mut Frame {
        while self.0[frame as usize].same_as != frame {
            let above = self.0[self.0[frame as usize].same_as as usize].same_as;
            (self.0[frame as usize].same_as, frame) = (above, above);
        }
        &mut self.0[frame as usize]
    }

    pub fn need(&mut self, frame: u32, slots: u32, tags: u32) {
        let frame = self.find(frame);
        (frame.slots, frame.tags) = (frame.slots.max(slots), frame.tags.max(tags));
    }

    pub fn unite(&mut self, kept: u32, other: u32) {
        let (kept, other) = (self.find(kept).same_as, self.find(other));
        let Frame { slots, tags, .. } = *other;
        other.same_as = kept;
        self.need(kept, slots, tags);
    }

    /// Fills in what depends on the sizes, and gives the largest. An inner `try` must have a lower slot.
    pub fn resolve(&mut self, code: &mut Vec<Instruction<'_>>) -> u32 {
        let mut largest = 0;
        code.retain_mut(|instruction| {
            for arg in &mut instruction.args {
                let Arg::Frame(frame, part) = arg else { continue };
                let Frame { slots, tags, .. } = *self.find(*frame);
                largest = largest.max(slots + tags);
                *arg = match part {
                    FramePart::Size => Arg::count(slots + tags),
                    FramePart::Tag(outer) => Register::Y(slots + tags - 1 - *outer).into(),
                    FramePart::Except(written) => {
                        let others = (0..slots + tags).filter(|slot| written.binary_search(slot).is_err());
                        Arg::List(others.map(|slot| Register::Y(slot).into()).collect())
                    }
                };
            }
            !matches!((instruction.opcode, &instruction.args[..]), (Opcode::InitYregs, [Arg::List(slots)]) if slots.is_empty())
        });
        largest
    }
}

impl<'a> Emitter<'a, '_> {
    /// Whether it is needed after the current instruction.
    pub(super) fn survives(&self, value: Value) -> bool {
        self.last_use[value.index()] > self.now
    }

    fn is_free(&self, register: Register) -> bool {
        !matches!(self.state.cell(register), Cell::Holds(value) if self.survives(value))
            && !matches!(register, Register::Y(slot) if self.state.is_pinned(slot))
    }

    /// Whether the current instruction or a later one needs it.
    fn is_busy(&self, cell: Cell) -> bool {
        matches!(cell, Cell::Holds(value) if self.last_use[value.index()] >= self.now)
    }

    pub(super) fn write(&mut self, register: Register, cell: Cell) {
        match (register, self.state.frame) {
            (Register::Y(slot), Some(frame)) => self.frames.need(frame, slot + 1, 0),
            (Register::X(number) | Register::Y(number), _) => {
                self.is_too_large |= number as usize >= MAX_X_REGISTERS
            }
        }
        self.state.set(register, cell);
    }

    pub(super) fn source(&self, value: Value) -> Arg<'a> {
        match as_constant(self.code, value) {
            Some(term) => Arg::Term(term),
            None => self.state.locate(value).expect("a live value is in a register").into(),
        }
    }

    pub(super) fn sources(&self, values: &[Value]) -> Arg<'a> {
        Arg::List(values.iter().map(|&value| self.source(value)).collect())
    }

    /// An argument of an instruction, with its type if that is known.
    pub(super) fn typed(&self, user: Value, index: usize) -> Arg<'a> {
        let known = self.routine.operand_facts.get(&user).and_then(|facts| facts.get(index)?.as_type());
        match (self.source(self.code[user].args[index]), known) {
            (Arg::Register(register), Some(known)) => Arg::Typed(register, known),
            (source, _) => source,
        }
    }

    /// A register that the current instruction does not need.
    pub(super) fn scratch(&self) -> Register {
        Register::X(
            self.state.x.iter().position(|&cell| !self.is_busy(cell)).unwrap_or(self.state.x.len()) as u32
        )
    }

    /// For an operand that cannot be a constant.
    pub(super) fn in_register(&mut self, value: Value) -> Register {
        self.state.locate(value).filter(|_| as_constant(self.code, value).is_none()).unwrap_or_else(|| {
            let register = self.scratch();
            emit!(self, Move, self.source(value), register);
            self.write(register, Cell::Holds(value));
            register
        })
    }

    /// Picks the X register for a result. It may be one that the instruction reads, unless that holds `spared`.
    pub(super) fn choose_x(&self, value: Value, spared: Option<Value>) -> Register {
        let fits = |&register: &Register| {
            self.is_free(register) && Some(self.state.cell(register)) != spared.map(Cell::Holds)
        };
        // A gap below it would have to be filled for the next collection.
        let hint =
            self.hints[value.index()].map(u32::from).filter(|&hint| hint as usize <= self.state.x.len());
        hint.into_iter().chain(0..).map(Register::X).find(fits).unwrap_or(Register::X(0))
    }

    /// Whether a value would have to be saved for the next call. Part of a message cannot be, until it is taken.
    pub(super) fn belongs_in_frame(&self, value: Value) -> bool {
        self.next_call.is_some_and(|call| {
            let between = self.upcoming()[..(call - self.now) as usize].iter().take(32);
            self.last_use[value.index()] > call
                && call - self.now <= 32
                && between.into_iter().all(|&other| self.code[other].op != Op::RemoveMessage)
        })
    }

    pub(super) fn free_slot(&self) -> Register {
        (0..).map(Register::Y).find(|&slot| self.is_free(slot)).unwrap_or(Register::Y(0))
    }

    /// Picks the register for the result of an instruction that does not branch.
    pub(super) fn define(&mut self, value: Value) -> Register {
        let in_frame = self.state.frame.is_some() && self.belongs_in_frame(value);
        let register = if in_frame { self.free_slot() } else { self.choose_x(value, None) };
        self.write(register, Cell::Holds(value));
        register
    }

    /// Keeps only the X registers up to the last that `is_needed`, makes those valid, and gives their number.
    pub(super) fn keep_x(&mut self, is_needed: impl Fn(&Self, Cell) -> bool) -> Arg<'a> {
        let live = self.state.x.iter().rposition(|&cell| is_needed(self, cell)).map_or(0, |last| last + 1);
        self.state.x.truncate(live);
        for number in 0..live {
            if self.state.x[number] == Cell::Blank {
                emit!(self, Move, Arg::Term(purlin_term::Term::NIL), Register::X(number as u32));
                self.state.x[number] = Cell::Junk;
            }
        }
        Arg::count(live)
    }

    /// Gets ready for an instruction that may collect garbage, and gives its count of live registers.
    pub(super) fn live(&mut self) -> Arg<'a> {
        self.settle_frame();
        self.keep_x(Self::is_busy)
    }

    pub(super) fn ensure_frame(&mut self) -> u32 {
        self.state.frame.unwrap_or_else(|| {
            let (frame, live) = (self.frames.add(), self.keep_x(Self::is_busy));
            self.allocate(frame, live);
            frame
        })
    }

    pub(super) fn allocate(&mut self, frame: u32, live: Arg<'a>) {
        emit!(self, Allocate, Arg::Frame(frame, FramePart::Size), live);
        (self.state.frame, self.state.is_frame_raw) = (Some(frame), true);
    }

    /// Clears the slots of a new frame that have not been given values.
    pub(super) fn settle_frame(&mut self) {
        if let (true, Some(frame)) = (std::mem::take(&mut self.state.is_frame_raw), self.state.frame) {
            let written =
                (0..self.state.y.len() as u32).filter(|&slot| self.state.y[slot as usize] != Cell::Blank);
            emit!(self, InitYregs, Arg::Frame(frame, FramePart::Except(written.collect())));
        }
    }

    /// Puts the values in the registers, as if all at once. If some are X registers, the others may be overwritten.
    pub(super) fn assign(&mut self, wanted: impl IntoIterator<Item = (Register, Value)>) {
        let (mut moves, mut constants) = (SmallVec::<[(Register, Register, Value); 8]>::new(), Vec::new());
        let mut filled = SmallVec::<[Register; 8]>::new();
        for (target, value) in wanted {
            filled.push(target);
            match as_constant(self.code, value) {
                Some(term) => constants.push((target, term)),
                None if self.state.cell(target) == Cell::Holds(value) => {}
                None => moves.push((
                    self.state.locate(value).expect("a live value is in a register"),
                    target,
                    value,
                )),
            }
        }
        while !moves.is_empty() {
            let is_read = |register| moves.iter().any(|&(from, ..)| from == register);
            let ready = moves.iter().position(|&(_, target, _)| !is_read(target));
            let Some(ready) = ready else {
                // Only cycles are left. `swap` would do, but stock reads neighbouring registers for it as one wide
                // word, which stalls after narrow writes.
                let (from, _, value) = moves[0];
                let is_spare = |&register: &Register| !is_read(register) && !filled.contains(&register);
                let spare = (0..).map(Register::X).find(is_spare).unwrap_or(from);
                emit!(self, Move, from, spare);
                self.write(spare, Cell::Holds(value));
                moves.iter_mut().filter(|other| other.0 == from).for_each(|other| other.0 = spare);
                continue;
            };
            let (from, target, value) = moves.remove(ready);
            emit!(self, Move, from, target);
            self.write(target, Cell::Holds(value));
        }
        for (target, term) in constants {
            emit!(self, Move, Arg::Term(term), target);
            self.write(target, Cell::Junk);
        }
    }

    /// Free slots for those of the values that are not in the frame yet.
    pub(super) fn slots_for(
        &self,
        values: impl IntoIterator<Item = Value>,
    ) -> SmallVec<[(Register, Value); 8]> {
        let mut free = (0..).map(Register::Y).filter(|&slot| self.is_free(slot));
        let mut slots = SmallVec::<[(Register, Value); 8]>::new();
        for value in values {
            if self.state.slot_of(value).is_none() && slots.iter().all(|slot| slot.1 != value) {
                slots.extend(free.next().map(|slot| (slot, value)));
            }
        }
        slots
    }

    /// Saves what outlives the current instruction, and passes its arguments.
    pub(super) fn save_and_pass(&mut self, args: &[Value]) {
        self.ensure_frame();
        let held = self
            .state
            .x
            .iter()
            .filter_map(|&cell| if let Cell::Holds(value) = cell { Some(value) } else { None });
        let saves = self
            .slots_for(held.filter(|&value| self.survives(value) && as_constant(self.code, value).is_none()));
        self.assign(saves.into_iter().chain((0..).map(Register::X).zip(args.iter().copied())));
        self.settle_frame();
    }

    /// Lets go of what the frame no longer needs, since a call may last for ever.
    pub(super) fn clear_dead_slots(&mut self) {
        let slots = (0..self.state.y.len() as u32).map(Register::Y);
        let dead: Vec<_> =
            slots.filter(|&slot| self.state.cell(slot) != Cell::Blank && self.is_free(slot)).collect();
        dead.iter().for_each(|&slot| self.state.set(slot, Cell::Blank));
        if !dead.is_empty() {
            emit!(self, InitYregs, Arg::List(dead.into_iter().map(Arg::from).collect()));
        }
    }

    pub(super) fn forget_registers(&mut self) {
        self.state.x.clear();
        self.floats.clear();
    }
}
