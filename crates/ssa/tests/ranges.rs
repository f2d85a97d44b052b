//! The bounds that are inferred for arithmetic hold every result.

use purlin_ssa::IntOp::{self, *};
use purlin_ssa::passes::infer::exact_bounds;

const EDGES: [i128; 13] = [-(1 << 60), -(1 << 59) - 1, -9, -8, -2, -1, 0, 1, 2, 7, 8, 59, (1 << 60) - 1];

fn apply(op: IntOp, left: i128, right: i128) -> Option<i128> {
    let shift = (0..60).contains(&right).then_some(right);
    Some(match op {
        Add => left + right,
        Subtract => left - right,
        Multiply => left * right,
        Divide => left.checked_div(right)?,
        Remainder => left.checked_rem(right)?,
        And => left & right,
        Or => left | right,
        Xor => left ^ right,
        ShiftLeft => left << shift?,
        ShiftRight => left >> shift?,
        Min => left.min(right),
        Max => left.max(right),
    })
}

#[test]
fn bounds_hold_at_the_edges() {
    let ranges = || (0..EDGES.len()).flat_map(|low| (low..EDGES.len()).map(move |high| &EDGES[low..=high]));
    let ends = |range: &[i128]| (range[0], range[range.len() - 1]);
    for op in [Add, Subtract, Multiply, Divide, Remainder, And, Or, Xor, ShiftLeft, ShiftRight, Min, Max] {
        for (lefts, rights) in ranges().flat_map(|lefts| ranges().map(move |rights| (lefts, rights))) {
            let bounds = exact_bounds(op, ends(lefts), ends(rights));
            for (&left, &right) in lefts.iter().flat_map(|left| rights.iter().map(move |right| (left, right)))
            {
                let holds = |result| bounds.is_some_and(|(min, max)| (min..=max).contains(&result));
                let result = apply(op, left, right);
                assert!(result.is_none_or(holds), "{left} and {right} give {result:?}, outside {bounds:?}");
            }
        }
    }
}
