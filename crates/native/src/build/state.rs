//! The interpreter's registers as SSA values, and the checkpoints that record them.

use purlin_ssa::{Block, Op, Value};
use purlin_term::Term;
use purlin_vm::code::bytecode::{Bank, DISCARD, Operand, Position};
use purlin_vm::native::{FrameState, Handler};
use smallvec::SmallVec;

use super::Builder;
use super::exceptions::Catch;
use super::flow::Live;

/// The frames that the values of a checkpoint or a call belong to, the outermost first.
pub struct Shape {
    pub frames: SmallVec<[FrameState; 2]>,
    pub handler: Handler,
}

pub type Slots = SmallVec<[Option<Value>; 8]>;

/// `None` is a register with nothing of use in it.
#[derive(Clone, Default)]
pub struct Registers {
    pub x: Slots,
    /// In the order of the stack, so that Y0 is last.
    pub y: Slots,
    pub floats: Vec<Option<Value>>,
    /// A cursor whose position is known, and that position.
    pub cursor: Option<(Value, Value)>,
}

/// A frame that waits for inlined code to return.
pub struct Suspended {
    pub frame: FrameState,
    pub values: Vec<Value>,
    /// The blocks that return to it, each with its result.
    pub returns: Vec<(Block, Value)>,
    pub catches: Vec<Catch>,
    /// Whether it stands for a recursion that builds a list. Its last values are then the last cell and the first.
    pub is_list: bool,
}

impl Registers {
    pub fn with_arguments(arguments: &[Value]) -> Registers {
        Registers { x: arguments.iter().copied().map(Some).collect(), ..Registers::default() }
    }

    pub fn get(&self, operand: Operand) -> Option<Value> {
        match operand.bank() {
            Bank::X => *self.x.get(operand.index())?,
            _ => *self.y.iter().rev().nth(operand.index())?,
        }
    }

    pub fn set(&mut self, operand: Operand, value: Value) {
        if operand.bank() == Bank::Y {
            self.y.iter_mut().rev().nth(operand.index()).into_iter().for_each(|slot| *slot = Some(value));
        } else if operand != DISCARD {
            self.x.resize(self.x.len().max(operand.index() + 1), None);
            self.x[operand.index()] = Some(value);
        }
    }

    pub fn float(&self, index: u32) -> Option<Value> {
        *self.floats.get(index as usize)?
    }

    pub fn set_float(&mut self, index: u32, value: Value) {
        self.floats.resize(self.floats.len().max(index as usize + 1), None);
        self.floats[index as usize] = Some(value);
    }

    pub fn allocate(&mut self, slots: usize) {
        self.y.resize(self.y.len() + slots, None);
    }

    pub fn deallocate(&mut self, slots: usize) {
        self.y.truncate(self.y.len().saturating_sub(slots));
    }

    /// Leaves only what survives a call, and its result.
    pub fn after_call(&mut self, result: Value) {
        *self = Registers { y: std::mem::take(&mut self.y), ..Registers::with_arguments(&[result]) };
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Option<Value>> {
        self.x.iter_mut().chain(&mut self.y).chain(&mut self.floats)
    }
}

impl Builder {
    pub(super) fn handler_in(&self, slot: Option<Value>) -> Option<Position> {
        self.ssa.as_constant(slot?)?.as_catch()
    }

    /// The current registers without those that are dead at `position`. Equal positions give equal lengths.
    pub(super) fn live_registers(&self, position: Position) -> Registers {
        let (all, registers) = (&self.now.flow.live, &self.now.registers);
        let Live { x, y, floats } = all[position as usize];
        let handlers = registers.y.iter().filter_map(|&slot| self.handler_in(slot));
        let y = handlers.fold(y, |y, handler| y.union(all[handler as usize].y));
        let last_y = registers.y.len().wrapping_sub(1);
        let keep = |slots: &[Option<Value>], live: super::flow::Bits| {
            let len = (0..slots.len().max(live.extent()))
                .rfind(|&index| live.has(index))
                .map_or(0, |last| last + 1);
            (0..len)
                .map(|index| slots.get(index).copied().flatten().filter(|_| live.has(index)))
                .collect::<Slots>()
        };
        Registers {
            x: keep(&registers.x, x),
            y: (registers.y.iter().enumerate())
                .map(|(place, &slot)| {
                    slot.filter(|_| y.has(last_y - place) || self.handler_in(slot).is_some())
                })
                .collect(),
            floats: keep(&registers.floats, floats).into_vec(),
            cursor: registers.cursor,
        }
    }

    /// The current frame as the interpreter would have it at `position`.
    pub(super) fn frame_at(&mut self, position: Position, is_calling: bool) -> Suspended {
        let mut live = self.live_registers(position);
        if is_calling {
            live = Registers { y: live.y, ..Registers::default() };
        }
        let nil = self.ssa.constant(Term::NIL);
        let values =
            live.y.iter().chain(&live.x).chain(&live.floats).map(|slot| slot.unwrap_or(nil)).collect();
        let [y, x, floats] = [live.y.len(), live.x.len(), live.floats.len()].map(|len| len as u32);
        Suspended {
            frame: FrameState { function: self.now.function, position, y, x, floats },
            values,
            returns: Vec::new(),
            catches: Vec::new(),
            is_list: false,
        }
    }

    /// The current frame while its instruction, which never goes on, calls a BIF.
    pub(super) fn frame_raising(&mut self) -> Suspended {
        let mut top = self.frame_at(self.now.position, true);
        top.frame.position += 1;
        top
    }

    /// The shape and values of the callers' frames, and of `top` if there is one.
    pub(super) fn describe(&mut self, top: Option<Suspended>) -> (u32, Vec<Value>) {
        let all = || self.callers.iter().chain(&top);
        let values: Vec<_> = all().flat_map(|frame| &frame.values).copied().collect();
        let handler = self.innermost_handler(top.as_ref()).0;
        self.tables.shapes.push(Shape { frames: all().map(|suspended| suspended.frame).collect(), handler });
        (self.tables.shapes.len() as u32 - 1, values)
    }

    /// Makes sure that the block has a checkpoint to leave to. An older one serves if nothing has
    /// changed since, but it keeps older values alive.
    pub(super) fn ensure_checkpoint(&mut self) {
        const OLDEST: u32 = 10;
        let is_amid_floats = self.now.registers.floats.iter().any(Option::is_some)
            && self.now.flow.live[self.now.position as usize].floats.extent() > 0;
        if self.is_committed
            || !self.is_reachable
            || self.checkpoint_age.is_some_and(|age| age <= OLDEST || is_amid_floats)
        {
            return;
        }
        let top = self.frame_at(self.now.position, false);
        let (shape, values) = self.describe(Some(top));
        self.ssa.append(self.block, Op::Checkpoint { shape }, &values);
        self.checkpoint_age = Some(0);
    }
}
