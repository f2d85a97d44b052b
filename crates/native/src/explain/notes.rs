//! What was inlined and unboxed, what was not and why, and which guesses have failed.

use purlin_ssa::cfg::Cfg;
use purlin_ssa::{self as ssa, Op, Repr, Value};
use purlin_vm::code::Function;
use purlin_vm::native::{FailedGuess, failed_guesses};

use super::{Line, location, location_of};
use crate::build::{Refusal, Tables};

pub fn all(function: &Function, ssa: &ssa::Function, tables: &Tables) -> Vec<Line> {
    let mut notes = Vec::new();
    if function.calls() == 0 {
        notes.push(Line::Note(None, "has not run, so there is no profile to guess or inline from".into()));
    }
    let decisions = tables.origins.decisions.iter().flatten().map(|decision| {
        let text = match decision.outcome {
            Ok(()) => format!("inlined {}", decision.callee),
            Err(refusal) => format!("did not inline {}: {}", decision.callee, reason(refusal)),
        };
        Line::Note(location_of(tables, Some(decision.place)), text)
    });
    for note in decisions.chain(boxes(ssa, tables)).chain(failed_guesses(function).iter().map(failure)) {
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
    notes
}

fn reason(refusal: Refusal) -> String {
    match refusal {
        Refusal::Quick => "one of the two gets only quick code".into(),
        Refusal::NeverRan => "the call has not run".into(),
        Refusal::Traced => "it is traced".into(),
        Refusal::TooDeep => "inlined calls are nested too deep here".into(),
        Refusal::TooLarge { size, limit } => {
            format!("it has {size} instructions, and the limit here is {limit}")
        }
        Refusal::Receives => "it has a receive".into(),
        Refusal::Loops => "it is a loop, and gets no known fun".into(),
    }
}

fn failure(guess: &FailedGuess) -> Line {
    let text = format!(
        "a guess of version {} failed {} times, at or soon after this line",
        guess.version, guess.count
    );
    Line::Note(location(&guess.module.functions[guess.function], guess.position), text)
}

fn boxes(ssa: &ssa::Function, tables: &Tables) -> Vec<Line> {
    let cfg = Cfg::new(ssa);
    let exists = ssa::passes::exists_at_run_time(ssa, &cfg);
    let note = |value: Value, text| Line::Note(location_of(tables, tables.origins.place_of(value)), text);
    let number = |repr| if repr == Repr::Float { "a float" } else { "a 64-bit integer" };
    let mut notes = Vec::new();
    for &block in &cfg.order {
        for &param in ssa[block].params.iter().filter(|&&param| ssa[param].repr != Repr::Term) {
            let text =
                format!("{} stays unboxed on its way into b{}", number(ssa[param].repr), cfg.rank(block));
            notes.push(note(param, text));
        }
        for &value in &ssa[block].insts {
            let inst = &ssa[value];
            if matches!(inst.op, Op::Float { .. }) {
                notes.push(note(value, "float arithmetic is unboxed".into()));
            }
            let use_of_term = match inst.op {
                Op::Return => "it is returned",
                Op::Call { .. } | Op::TailCall { .. } => "a call takes it",
                Op::Helper { .. } => "a BIF takes it",
                Op::Jump => "it joins values that may be other terms",
                op if op.can_be_rebuilt() && !exists[value.index()] => continue,
                op if op.allocates() => "it goes into another term",
                _ => "an operation needs a term",
            };
            for boxed in inst.split_args().0.iter().map(|&arg| &ssa[arg]) {
                if matches!(boxed.op, Op::Box | Op::BoxWord) {
                    notes.push(note(
                        value,
                        format!("{} is boxed: {use_of_term}", number(ssa[boxed.args[0]].repr)),
                    ));
                }
            }
        }
    }
    notes
}
