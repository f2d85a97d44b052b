//! Tidies a function's instructions: shortens jumps, drops what is not reached, and joins neighbours.

use purlin_beamfile::Opcode;
use purlin_term::atom;
use purlin_term::order::equal_exact;

use super::{Arg, ENTRY, Instruction};

impl Instruction<'_> {
    fn defined_label(&self) -> Option<u32> {
        if self.opcode == Opcode::Label { self.args[0].as_label() } else { None }
    }

    fn each_label(&mut self, mut visit: impl FnMut(&mut u32)) {
        for arg in &mut self.args {
            let args =
                if let Arg::List(elements) = arg { &mut elements[..] } else { std::slice::from_mut(arg) };
            for arg in args {
                if let Arg::Label(label @ 1..) = arg {
                    visit(label);
                }
            }
        }
    }

    fn falls_through(&self) -> bool {
        use Opcode::*;
        !matches!(
            self.opcode,
            Jump | Return
                | CallOnly
                | CallLast
                | CallExtOnly
                | CallExtLast
                | ApplyLast
                | SelectVal
                | SelectTupleArity
                | Badmatch
                | Badrecord
                | CaseEnd
                | TryCaseEnd
                | IfEnd
                | Raise
                | LoopRecEnd
                | Wait
        )
    }
}

/// Labels are below `labels`. Gives how many are left, after numbering them in order.
pub fn tidy(code: &mut Vec<Instruction<'_>>, labels: u32) -> u32 {
    thread_jumps(code, labels);
    drop_unreached(code, labels);
    rebuild(code, skip_jump);
    drop_unreached(code, labels);
    rebuild(code, join);
    let (mut numbers, mut count) = (vec![0; labels as usize], 0);
    for label in code.iter().filter_map(Instruction::defined_label) {
        count += 1;
        numbers[label as usize] = count;
    }
    code.iter_mut().for_each(|instruction| instruction.each_label(|label| *label = numbers[*label as usize]));
    count
}

fn thread_jumps(code: &mut [Instruction<'_>], labels: u32) {
    let mut targets: Vec<u32> = (0..labels).collect();
    for pair in code.windows(2).rev() {
        if let Some(label) = pair[0].defined_label().filter(|&label| label > ENTRY)
            && matches!(pair[1].opcode, Opcode::Label | Opcode::Jump)
            && let Some(next) = pair[1].args[0].as_label()
        {
            targets[label as usize] = targets[next as usize];
        }
    }
    // A jump backwards leads to a label that was resolved after it.
    let resolve = |label: u32| targets[targets[label as usize] as usize];
    for instruction in code.iter_mut().filter(|instruction| instruction.opcode != Opcode::Label) {
        instruction.each_label(|label| *label = resolve(*label));
    }
}

fn drop_unreached(code: &mut Vec<Instruction<'_>>, labels: u32) {
    let (mut is_target, mut is_defined) = (vec![false; labels as usize], vec![false; labels as usize]);
    is_target[..=ENTRY as usize].fill(true);
    for instruction in code.iter_mut() {
        match instruction.defined_label() {
            Some(label) => is_defined[label as usize] = true,
            None => {
                instruction.each_label(|&mut label| is_target[label as usize] |= is_defined[label as usize])
            }
        }
    }
    let mut is_reached = true;
    code.retain_mut(|instruction| {
        if let Some(label) = instruction.defined_label() {
            is_reached |= is_target[label as usize];
            return is_target[label as usize];
        }
        let keeps = is_reached;
        if keeps {
            instruction.each_label(|&mut label| is_target[label as usize] = true);
            is_reached = instruction.falls_through();
        }
        keeps
    });
}

/// Lets `step` change the end of the code after each instruction is added to it.
fn rebuild<'a>(code: &mut Vec<Instruction<'a>>, step: fn(&mut Vec<Instruction<'a>>)) {
    let mut done = Vec::with_capacity(code.len());
    for instruction in code.drain(..) {
        done.push(instruction);
        step(&mut done);
    }
    *code = done;
}

fn skip_jump(code: &mut Vec<Instruction<'_>>) {
    use Opcode::*;
    let [.., before, jump, label] = &mut code[..] else { return };
    let Some(here) = label.defined_label().filter(|_| jump.opcode == Jump) else { return };
    if jump.args[0].as_label() != Some(here) {
        let opposites = [(IsEqExact, IsNeExact), (IsEq, IsNe), (IsLt, IsGe)];
        let mut opposites = opposites.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
        match opposites.find(|&(opcode, _)| opcode == before.opcode) {
            Some((_, opposite)) if before.args[0].as_label() == Some(here) => {
                (before.opcode, before.args[0]) = (opposite, jump.args[0].clone());
            }
            _ => return,
        }
    }
    code.remove(code.len() - 2);
}

fn join(code: &mut Vec<Instruction<'_>>) {
    use Opcode::*;
    // Both ways out of a `catch` can share its end.
    if let [.., first, jump, _, second, last] = &code[..]
        && (first.opcode, jump.opcode, second.opcode) == (CatchEnd, Jump, CatchEnd)
        && last.defined_label() == jump.args[0].as_label()
        && first.args[0].as_register() == second.args[0].as_register()
    {
        code.drain(code.len() - 5..code.len() - 3);
        return;
    }
    let [.., first, second] = &mut code[..] else { return };
    let same = |a: &Arg<'_>, b: &Arg<'_>| a.as_register() == b.as_register() && a.as_label() == b.as_label();
    match (first.opcode, second.opcode, &mut first.args[..], &mut second.args[..]) {
        (GetHd, GetTl, [list, head], [other, tail]) | (GetTl, GetHd, [other, tail], [list, head])
            if same(list, other) && !same(head, tail) =>
        {
            let args = vec![list.clone(), head.clone(), tail.clone()];
            // The second reads another list if the first overwrote this one.
            if same(&first.args[0], &first.args[1]) {
                return;
            }
            *first = Instruction { opcode: GetList, args };
        }
        (
            GetMapElements,
            GetMapElements,
            [fail, map, Arg::List(pairs)],
            [other_fail, other, Arg::List(more)],
        )
        | (
            GetRecordElements,
            GetRecordElements,
            [fail, map, Arg::List(pairs)],
            [other_fail, other, Arg::List(more)],
        ) if same(fail, other_fail)
            && same(map, other)
            && pairs.chunks(2).all(|pair| are_apart(pair, more)) =>
        {
            pairs.append(more);
        }
        (BsMatch, BsMatch, [fail, context, Arg::List(commands)], [other_fail, other, Arg::List(more)])
            if same(fail, other_fail) && same(context, other) =>
        {
            if !join_commands(commands, more) {
                return;
            }
        }
        _ => return,
    }
    code.pop();
}

/// Whether two keys are different constants, fetched into different registers.
fn are_apart(pair: &[Arg<'_>], other: &[Arg<'_>]) -> bool {
    matches!((&pair[0], &other[0]), (&Arg::Term(a), &Arg::Term(b)) if !equal_exact(a, b))
        && pair[1].as_register() != other[1].as_register()
}

/// Each list starts with a test of the size, and consumes the bits that it asked for.
fn join_commands<'a>(first: &mut Vec<Arg<'a>>, second: &mut Vec<Arg<'a>>) -> bool {
    let at_least = |name: &Arg<'_>| matches!(*name, Arg::Term(name) if name == atom!("ensure_at_least"));
    let (
        [name, Arg::Unsigned(earlier @ ..0x1_0000), Arg::Unsigned(1), ..],
        [later_name, Arg::Unsigned(later), ..],
    ) = (&first[..], &mut second[..])
    else {
        return false;
    };
    if !at_least(name) {
        return false;
    }
    *later += *earlier;
    let test = if at_least(later_name) { 3 } else { 2 };
    first.splice(..3, second.drain(..test));
    first.append(second);
    true
}
