//! Checks a chain of float operations for overflow once, at its end.
//!
//! A sum, difference or product of something that is not finite is not finite either. So a check can
//! go if its float flows into another that is checked before the next checkpoint or side effect:
//! the interpreter then starts from the same place, and raises where it should.

use foldhash::HashSet;

use crate::{FloatOp, Function, Op, Test};

pub fn run(function: &mut Function) {
    let mut covered = HashSet::default();
    let (blocks, values) = (&mut function.blocks, &function.values);
    for block in blocks {
        covered.clear();
        block.insts.reverse();
        block.insts.retain(|value| {
            let inst = &values[value.index()];
            match inst.op {
                Op::Guard { test: Test::Finite, .. } => return covered.insert(inst.args[0]),
                Op::Float { op: FloatOp::Divide } if covered.contains(value) => {
                    _ = covered.insert(inst.args[0])
                }
                Op::Float { .. } if covered.contains(value) => covered.extend(inst.args.iter().copied()),
                op if op.has_side_effect() || matches!(op, Op::Checkpoint { .. } | Op::Helper { .. }) => {
                    covered.clear()
                }
                _ => (),
            }
            true
        });
        block.insts.reverse();
    }
}
