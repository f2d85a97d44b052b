//! Carries facts between the functions of a module.
//!
//! A function that only this module calls, and only directly, gets what all its callers know of the arguments.
//! A loop over a record then tests it once, outside.

use std::collections::BTreeSet;

use super::instructions;
use super::simplify::{self, Program};
use crate::fact::Fact;
use crate::ir::{Op, Routine, RoutineId};

/// `order` has each routine before those that it calls, except in a recursion.
pub fn infer_params<'a>(
    program: &Program<'a>,
    routines: &mut [Routine<'a>],
    order: &[RoutineId],
    roots: &[RoutineId],
) {
    let (mut is_closed, mut rank) = (vec![true; routines.len()], vec![0; routines.len()]);
    roots.iter().for_each(|&id| is_closed[id] = false);
    for (place, &id) in order.iter().enumerate() {
        rank[id] = place;
        for value in instructions(&routines[id].code) {
            if let Op::MakeFun(fun) = routines[id].code[value].op {
                is_closed[fun] = false;
            }
        }
    }
    order.iter().filter(|&&id| is_closed[id]).for_each(|&id| routines[id].params.fill(Fact::NOTHING));
    let mut pending: BTreeSet<_> = order
        .iter()
        .filter(|&&id| !is_closed[id] || routines[id].params.is_empty())
        .map(|&id| rank[id])
        .collect();
    while let Some(place) = pending.pop_first() {
        let caller = &routines[order[place]];
        let can_gain = |callee: RoutineId| {
            is_closed[callee] && routines[callee].params.iter().any(|&fact| fact != Fact::ANY)
        };
        if !super::callees(&caller.code).any(can_gain) {
            continue;
        }
        // What is known may still grow, so the folding is done on a copy.
        for (callee, args) in simplify::run(program, order[place], &mut caller.clone()).calls {
            for (param, arg) in routines[callee].params.iter_mut().zip(args) {
                let wider =
                    if rank[callee] <= place { param.widen(arg) } else { param.join(arg) }.for_signature();
                if std::mem::replace(param, wider) != wider {
                    pending.insert(rank[callee]);
                }
            }
        }
    }
    let params = routines.iter_mut().flat_map(|routine| &mut routine.params);
    params.filter(|fact| fact.is_nothing()).for_each(|fact| *fact = Fact::ANY);
}
