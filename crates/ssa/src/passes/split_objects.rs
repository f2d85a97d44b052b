//! Passes the fields of a tuple, a record or a small map to a block, instead of the object.
//!
//! In `lists:foldl(fun(X, {Sum, Count}) -> {Sum + X, Count + 1} end, ...)` the pair then lives in two
//! registers, and a record that a loop updates is built once, after the loop.

use super::unbox::settle;
use super::{redundant_params, simplify, sink};
use crate::cfg::Cfg;
use crate::{Function, Keyed, Op, Test, Type, Value};

/// More fields than this would only move from the heap to the stack.
const MOST_FIELDS: u32 = 12;

/// A tuple, unless it is keyed.
#[derive(Clone, Copy, PartialEq)]
struct Form {
    keyed: Option<Keyed>,
    size: u32,
}

impl Form {
    fn built_by(function: &Function, value: Value) -> Option<Form> {
        let (keyed, size) = match (function[value].op, function[value].args.len() as u32) {
            (Op::Tuple, size) | (Op::UpdateTuple { arity: size }, _) => (None, size),
            (Op::WithKeys { keyed }, args) => (Some(keyed), args - 1),
            (Op::UpdateFields { keyed, size }, _) => (Some(keyed), size),
            _ => return None,
        };
        (size <= MOST_FIELDS).then_some(Form { keyed, size })
    }

    fn of_literal(function: &Function, value: Value) -> Option<Form> {
        let (keys, _) = function.as_constant(value)?.as_map()?.flat()?;
        Some(Form { keyed: Some(Keyed::Map), size: keys.len() as u32 })
    }

    /// What reads each argument of the constructor.
    fn readers(self) -> impl Iterator<Item = Op> {
        let field =
            move |index| if self.keyed.is_some() { Op::Field { index } } else { Op::Element { index } };
        self.keyed.map(|_| Op::Keys).into_iter().chain((0..self.size).map(field))
    }
}

pub fn run(function: &mut Function) {
    let cfg = Cfg::new(function);
    let forms = forms_to_split(function, &cfg);
    if forms.iter().all(Option::is_none) {
        return;
    }
    for &block in &cfg.order {
        let jump = function.terminator(block);
        if function[jump].op != Op::Jump {
            continue;
        }
        let params = function[function[block].successors[0]].params.clone();
        for (param, arg) in params.into_iter().zip(std::mem::take(&mut function[jump].args)) {
            let parts = forms[param.index()].map_or(vec![arg], |form| {
                form.readers()
                    .map(|reader| function.insert_before_terminator(block, reader, &[arg]))
                    .collect()
            });
            function[jump].args.extend(parts);
        }
    }
    // Each such parameter becomes an object that is made of new ones.
    for &block in &cfg.order {
        for param in std::mem::take(&mut function[block].params) {
            let Some(form) = forms[param.index()] else {
                function[block].params.push(param);
                continue;
            };
            function[param].args =
                form.readers().map(|_| function.add_param(block, crate::Repr::Term)).collect();
            function[param].op = form.keyed.map_or(Op::Tuple, |keyed| Op::WithKeys { keyed });
            function[block].insts.insert(0, param);
        }
    }
    sink::copy_to_uses(function, &cfg.order, &forms.iter().map(Option::is_some).collect::<Vec<_>>());
    simplify::run(function);
    redundant_params::run(function);
}

fn forms_to_split(function: &mut Function, cfg: &Cfg) -> Vec<Option<Form>> {
    let passed = cfg.passed(function);
    let mut forms = vec![None; function.values.len()];
    settle(&passed, &mut forms, |forms, param, arg| {
        forms[param.index()].is_none().then(|| Form::built_by(function, arg).or(forms[arg.index()]))
    });
    reject_escaping(function, cfg, &mut forms);
    if forms.iter().all(Option::is_none) {
        return forms;
    }
    let types = simplify::parameter_types(function);
    let is_typed =
        |param: Value, form: Form| form.keyed.is_none() && types[param.index()] == Type::tuple(form.size);
    loop {
        let before = forms.clone();
        settle(&passed, &mut forms, |forms, param, arg| {
            let own =
                Form::built_by(function, arg).or(Form::of_literal(function, arg)).or(forms[arg.index()]);
            forms[param.index()].filter(|&form| own != Some(form) && !is_typed(param, form)).map(|_| None)
        });
        reject_escaping(function, cfg, &mut forms);
        if forms == before {
            return forms;
        }
    }
}

/// Gives up the parameters that would have to be built as often as they are passed, or where nothing can be.
fn reject_escaping(function: &Function, cfg: &Cfg, forms: &mut [Option<Form>]) {
    if forms.iter().all(Option::is_none) {
        return;
    }
    let depths = cfg.loop_depths();
    let mut homes = vec![0; forms.len()];
    for &block in &cfg.order {
        function[block].params.iter().for_each(|param| homes[param.index()] = depths[block.index()]);
    }
    for &block in &cfg.order {
        for (user, has_checkpoint) in sink::with_checkpoints(function, block) {
            for (index, &arg) in function[user].split_args().0.iter().enumerate() {
                let Some(form) = forms[arg.index()] else { continue };
                let only_reads = match function[user].op {
                    Op::Jump => {
                        forms[function[function[block].successors[0]].params[index].index()] == Some(form)
                    }
                    Op::UpdateTuple { .. } | Op::UpdateFields { .. } => {
                        index == 0 && Form::built_by(function, user) == Some(form)
                    }
                    Op::Guard { test, .. } | Op::Branch { test } => {
                        matches!(test, Test::Is { .. } | Test::Arity { .. } | Test::Size { .. })
                    }
                    op => form.readers().any(|reader| reader == op),
                };
                let is_rarer = function[block].is_cold || depths[block.index()] < homes[arg.index()];
                if !(only_reads || is_rarer && has_checkpoint) {
                    forms[arg.index()] = None;
                }
            }
        }
    }
}
