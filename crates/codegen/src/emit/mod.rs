//! SSA to BEAM instructions, with registers chosen on the way.
//!
//! Blocks are visited in order, each with a [`State`] that says what every register holds. A value stays where
//! it was made until a call forces it into the stack frame, which is allocated then. Where paths join, the
//! registers that they agree on are kept, and each path moves the rest.

mod bits;
mod calls;
mod edges;
mod operations;
mod registers;

use purlin_beamfile::Opcode;
use purlin_core::{At, FunctionName};
use purlin_ssa::cfg::Cfg;
use purlin_ssa::{Block, Value};
use purlin_term::{Atom, Heap};

use self::edges::Arrival;
use self::registers::{Cell, Frames, State};
use crate::Error;
use crate::asm::{self, Arg, ENTRY, FUNC_INFO, Instruction};
use crate::ir::{Code, Op, Routine};
use crate::passes::liveness::live_in;

const MAX_ARITY: u32 = 255;
const MAX_X_REGISTERS: usize = 1023;
const MAX_FRAME_SIZE: u32 = 1024;
/// The last use of a value that outlives its block.
const LATER: u32 = u32::MAX;

macro_rules! emit {
    ($emitter:expr, $opcode:expr $(, $arg:expr)* $(,)?) => {{
        #[allow(unused_imports)]
        use purlin_beamfile::Opcode::*;
        let args = vec![$($crate::asm::Arg::from($arg)),*];
        $emitter.out.push($crate::asm::Instruction { opcode: $opcode, args });
    }};
}
use emit;

struct Emitter<'a, 'r> {
    heap: &'a Heap,
    routine: &'r Routine<'a>,
    code: &'r Code<'a>,
    cfg: Cfg,
    live_in: Vec<Vec<Value>>,
    /// By value, the place in the current block of the last instruction that needs it, counting from 1.
    last_use: Vec<u32>,
    /// By value, the X register that it will be wanted in.
    hints: Vec<Option<u8>>,
    block: Block,
    /// The place of the current instruction.
    now: u32,
    /// The place of the next instruction in the block that destroys the registers.
    next_call: Option<u32>,
    /// The place of the last instruction that the heap has room for.
    reserved_until: u32,
    /// What the float registers hold.
    floats: Vec<Value>,
    state: State,
    frames: Frames,
    /// By block, the edges that have reached it.
    arrivals: Vec<Vec<Arrival>>,
    /// For the start of each loop, what its registers hold.
    loop_states: Vec<(Block, State)>,
    /// The finished pieces of code, in order. A jump's piece gets its end when the target is visited.
    pieces: Vec<Vec<Instruction<'a>>>,
    out: Vec<Instruction<'a>>,
    labels: u32,
    is_too_large: bool,
}

/// Gives the instructions, and how many labels they have.
pub fn function<'a>(
    heap: &'a Heap,
    module: Atom,
    routine: &Routine<'a>,
) -> Result<(Vec<Instruction<'a>>, u32), Error> {
    let (code, FunctionName { name, arity }) = (&routine.code, routine.name);
    if arity > MAX_ARITY {
        return Err(Error::TooManyArguments(routine.name));
    }
    let cfg = Cfg::new(code);
    let mut it = Emitter {
        heap,
        routine,
        code,
        live_in: live_in(code, &cfg),
        last_use: vec![0; code.values.len()],
        hints: hints(code, &cfg),
        block: Block::ENTRY,
        now: 0,
        next_call: None,
        reserved_until: 0,
        floats: Vec::new(),
        state: State::default(),
        frames: Frames::default(),
        arrivals: (0..code.blocks.len()).map(|_| Vec::new()).collect(),
        loop_states: Vec::new(),
        pieces: Vec::new(),
        out: Vec::new(),
        labels: label_of(Block(code.blocks.len() as u32)),
        is_too_large: false,
        cfg,
    };
    emit!(it, Label, Arg::Label(FUNC_INFO));
    emit!(it, Line, Arg::Line(routine.at));
    emit!(it, FuncInfo, Arg::atom(module), Arg::atom(name), Arg::count(arity));
    emit!(it, Label, Arg::Label(ENTRY));
    if routine.is_nif {
        emit!(it, NifStart);
    }
    it.state.x = code[Block::ENTRY].params.iter().map(|&param| Cell::Holds(param)).collect();
    for place in 0..it.cfg.order.len() {
        it.visit(it.cfg.order[place]);
    }
    let mut instructions: Vec<_> = it.pieces.into_iter().flatten().collect();
    if it.is_too_large || it.frames.resolve(&mut instructions) > MAX_FRAME_SIZE {
        return Err(Error::TooManyRegisters(routine.name));
    }
    let labels = asm::tidy(&mut instructions, it.labels);
    Ok((instructions, labels))
}

fn label_of(block: Block) -> u32 {
    ENTRY + 1 + block.0
}

/// The first use decides. A block's parameter passes its own hint on to its arguments.
fn hints(code: &Code<'_>, cfg: &Cfg) -> Vec<Option<u8>> {
    let mut hints = vec![None; code.values.len()];
    for &block in cfg.order.iter().rev() {
        for inst in code[block].insts.iter().rev().map(|&value| &code[value]) {
            for (index, arg) in inst.args.iter().enumerate() {
                let hint = match inst.op {
                    Op::Call(_) | Op::Return => u8::try_from(index).ok(),
                    Op::Jump => hints[code[code[block].successors[0]].params[index].index()],
                    _ => None,
                };
                hints[arg.index()] = hint.or(hints[arg.index()]);
            }
        }
    }
    hints
}

impl<'a> Emitter<'a, '_> {
    fn visit(&mut self, block: Block) {
        let (code, data) = (self.code, &self.code[block]);
        if block != Block::ENTRY {
            self.enter(block);
        }
        (self.block, self.now, self.reserved_until, self.next_call) = (block, 0, 0, Some(0));
        self.floats.clear();
        for value in self.live_in[block.index()].iter().chain(&data.params) {
            self.last_use[value.index()] = 0;
        }
        for (&value, place) in data.insts.iter().zip(1..) {
            code[value].args.iter().chain([&value]).for_each(|value| self.last_use[value.index()] = place);
        }
        for value in data.successors.iter().flat_map(|next| &self.live_in[next.index()]) {
            self.last_use[value.index()] = LATER;
        }
        for (index, &value) in data.insts.iter().enumerate() {
            self.now = index as u32 + 1;
            if self.next_call.is_some_and(|place| place <= self.now) {
                let later = data.insts[index + 1..].iter().position(|&it| code[it].op.destroys_registers());
                self.next_call = later.map(|offset| self.now + 1 + offset as u32);
            }
            if index + 1 == data.insts.len() {
                self.prepare_to_leave();
            }
            if self.instruction(value).is_break() {
                break;
            }
        }
        self.is_too_large |= self.state.x.len() > MAX_X_REGISTERS;
        self.pieces.push(std::mem::take(&mut self.out));
    }

    /// The instructions of the block after the current one.
    fn upcoming(&self) -> &'_ [Value] {
        &self.code[self.block].insts[self.now as usize..]
    }

    fn new_label(&mut self) -> u32 {
        self.labels += 1;
        self.labels - 1
    }

    fn line(&mut self, value: Value) {
        let at = self.routine.places.get(value.index()).copied().unwrap_or(At::NOWHERE);
        if at.line > 0 {
            emit!(self, Line, Arg::Line(at));
        }
    }

    fn push(&mut self, opcode: Opcode, args: Vec<Arg<'a>>) {
        self.out.push(Instruction { opcode, args });
    }
}
