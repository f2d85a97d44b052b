//! The control flow of a function's bytecode, and which registers are live where.

use purlin_ssa::cfg::reverse_postorder;
use purlin_vm::code::Function;
use purlin_vm::code::bytecode::{Bank, Callee, Code, Op, Operand, Position, Span};
use smallvec::SmallVec;

/// A set of registers of one bank. Those past the first 128 always count as members.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Bits(u128);

impl Bits {
    fn only(index: usize) -> u128 {
        1u128.checked_shl(index as u32).unwrap_or(0)
    }

    pub fn has(self, index: usize) -> bool {
        index >= 128 || self.0 & Bits::only(index) != 0
    }

    /// One more than the highest of the first 128 members.
    pub fn extent(self) -> usize {
        128 - self.0.leading_zeros() as usize
    }

    pub fn union(self, other: Bits) -> Bits {
        Bits(self.0 | other.0)
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Live {
    pub x: Bits,
    pub y: Bits,
    pub floats: Bits,
}

impl Live {
    fn union(self, other: Live) -> Live {
        Live { x: self.x.union(other.x), y: self.y.union(other.y), floats: self.floats.union(other.floats) }
    }

    fn change(&mut self, operand: Operand, is_live: bool) {
        let bank = match operand.bank() {
            Bank::X => &mut self.x,
            Bank::Y => &mut self.y,
            Bank::Constant => return,
        };
        bank.0 = if is_live {
            bank.0 | Bits::only(operand.index())
        } else {
            bank.0 & !Bits::only(operand.index())
        };
    }
}

pub struct Flow {
    /// By position: its place in an order where only loops lead backward.
    pub rank: Vec<u32>,
    /// The positions in that order.
    pub order: Vec<usize>,
    pub is_merge: Vec<bool>,
    pub is_loop_header: Vec<bool>,
    /// Before each position. The Y registers that handlers need are not counted inside their `try`.
    pub live: Vec<Live>,
    pub calls_itself_last: bool,
    pub builds_list: bool,
    pub has_receive: bool,
}

impl Flow {
    pub fn of(function: &Function) -> Flow {
        let code = function.code();
        let len = code.instructions.len();
        let successors = |position: usize| {
            let next = Some(position + 1)
                .filter(|&next| next < len && code.instructions[position].op.falls_through());
            next.into_iter()
                .chain(code.targets(position as Position).map(|target| target as usize))
                .collect::<SmallVec<[usize; 4]>>()
                .into_iter()
        };
        let order = reverse_postorder(len, successors);
        let mut rank = vec![u32::MAX; len];
        order.iter().zip(0..).for_each(|(&position, place)| rank[position] = place);
        let (mut is_reached, mut is_merge, mut is_loop_header) =
            (vec![false; len], vec![false; len], vec![false; len]);
        for &position in &order {
            for next in successors(position) {
                is_merge[next] |= std::mem::replace(&mut is_reached[next], true);
                is_loop_header[next] |= rank[next] <= rank[position];
            }
        }
        let has_receive = is_loop_header.contains(&true);
        let mut live = vec![Live::default(); len];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &position in order.iter().rev() {
                let before = live_before(code, position, &live);
                changed |= std::mem::replace(&mut live[position], before) != before && has_receive;
            }
        }
        let is_own_call =
            |op| matches!(op, Op::TailCall { callee: Callee::Local(index), .. } if index == function.index);
        let calls_itself_last = code.instructions.iter().any(|instruction| is_own_call(instruction.op));
        let builds_list =
            code.instructions.iter().any(|instruction| matches!(instruction.op, Op::FinishList { .. }));
        Flow { builds_list, rank, order, is_merge, is_loop_header, live, calls_itself_last, has_receive }
    }
}

fn live_before(code: &Code, position: usize, all: &[Live]) -> Live {
    let op = code.instructions[position].op;
    let mut live = all.get(position + 1).copied().filter(|_| op.falls_through()).unwrap_or_default();
    let span = |span: Span| &code.operands[span.range()];
    let mut step = |written: &[Operand], read: &[Operand], more: &[Operand]| {
        written.iter().for_each(|&operand| live.change(operand, false));
        read.iter().chain(more).for_each(|&operand| live.change(operand, true));
    };
    match op {
        Op::Move { src, dst }
        | Op::GetHead { src, dst }
        | Op::GetTail { src, dst }
        | Op::GetElement { src, dst, .. } => step(&[dst], &[src], &[]),
        Op::Swap { first: left, second: right } | Op::Compare { left, right, .. } => {
            step(&[], &[left, right], &[])
        }
        Op::Is { src, .. }
        | Op::IsTuple { src, .. }
        | Op::IsTaggedTuple { src, .. }
        | Op::IsFunction { src, .. }
        | Op::SelectValue { src, .. }
        | Op::SelectArity { src, .. }
        | Op::ToFloat { src, .. } => step(&[], &[src], &[]),
        Op::GetList { src, head, tail } => step(&[head, tail], &[src], &[]),
        Op::Cons { head, tail, dst } => step(&[dst], &[head, tail], &[]),
        Op::Tuple { elements: all, dst }
        | Op::MakeFun { captured: all, dst, .. }
        | Op::Helper { arguments: all, dst, .. } => step(&[dst], span(all), &[]),
        Op::UpdateTuple { src, updates, dst, .. } => step(&[dst], &[src], span(updates)),
        Op::Fail { arguments, .. } => step(&[], span(arguments), &[]),
        Op::Try { slot: dst, .. } | Op::FromFloat { dst, .. } => step(&[dst], &[], &[]),
        Op::Return => step(&[], &[Operand::x(0)], &[]),
        Op::Call { callee, arity } | Op::TailCall { callee, arity } => {
            let count = arity as usize + usize::from(matches!(callee, Callee::Fun));
            live = Live { x: Bits(Bits::only(count).wrapping_sub(1)), y: live.y, floats: Bits(0) };
        }
        Op::Allocate { slots } => live.y.0 = live.y.0.checked_shr(slots).unwrap_or(0),
        Op::Deallocate { slots } => live.y.0 = live.y.0.checked_shl(slots).unwrap_or(0),
        Op::TestHeap { .. }
        | Op::FinishList { .. }
        | Op::Jump { .. }
        | Op::MoveFloat { .. }
        | Op::Float { .. } => (),
    }
    let float = |index: u32| Bits::only(index as usize);
    match op {
        Op::ToFloat { dst, .. } => live.floats.0 &= !float(dst),
        Op::FromFloat { src, .. } => live.floats.0 |= float(src),
        Op::MoveFloat { src, dst } => live.floats.0 = live.floats.0 & !float(dst) | float(src),
        Op::Float { left, right, dst, .. } => {
            live.floats.0 = live.floats.0 & !float(dst) | float(left) | float(right)
        }
        // The interpreter collects here, with this many registers as roots, so none may be left stale.
        Op::TestHeap { live: count, .. } => live.x.0 |= Bits::only(count as usize).wrapping_sub(1),
        _ => (),
    }
    code.targets(position as Position).map(|target| all[target as usize]).fold(
        live,
        |live, target| match op {
            Op::Try { .. } => Live { y: live.y.union(target.y), ..live },
            _ => live.union(target),
        },
    )
}
