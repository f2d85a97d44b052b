use std::fmt;

use super::Spelled;
use crate::cfg::Cfg;
use crate::{Function, Op, Repr, Value};

fn spell(item: &impl Spelled) -> String {
    let mut words = Vec::new();
    item.write(&mut words);
    words.join(".")
}

fn name_of(function: &Function, numbers: &[usize], value: Value) -> String {
    let inst = &function[value];
    match (inst.op, numbers[value.index()]) {
        (Op::Constant { term }, _) => spell(&term),
        (Op::FloatConstant { bits }, _) => format!("{:?}f", f64::from_bits(bits)),
        (Op::WordConstant { bits }, _) => format!("{bits}w"),
        (op, usize::MAX) if op.can_be_rebuilt() => {
            let parts: Vec<_> = inst.args.iter().map(|&arg| name_of(function, numbers, arg)).collect();
            format!("{}({})", spell(&op), parts.join(" "))
        }
        (_, number) => match inst.repr {
            Repr::Float => format!("f{number}"),
            Repr::Word => format!("w{number}"),
            _ => format!("v{number}"),
        },
    }
}

impl fmt::Display for Function {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cfg = Cfg::new(self);
        let mut numbers = vec![usize::MAX; self.values.len()];
        let defined = cfg.order.iter().flat_map(|&block| self[block].params.iter().chain(&self[block].insts));
        defined
            .filter(|&&value| self[value].repr != Repr::Nothing)
            .enumerate()
            .for_each(|(number, value)| numbers[value.index()] = number);
        let name = |value: &Value| name_of(self, &numbers, *value);
        let list = |values: &[Value]| values.iter().map(name).collect::<Vec<_>>().join(", ");

        for (number, &block) in cfg.order.iter().enumerate() {
            let data = &self[block];
            writeln!(out, "b{number}({}):{}", list(&data.params), if data.is_cold { " cold" } else { "" })?;
            for value in &data.insts {
                let inst = &self[*value];
                let result =
                    if inst.repr == Repr::Nothing { String::new() } else { format!("{} = ", name(value)) };
                write!(out, "  {}", format!("{result}{} {}", spell(&inst.op), list(&inst.args)).trim_end())?;
                if inst.op.is_terminator() && !data.successors.is_empty() {
                    let successors: Vec<_> =
                        data.successors.iter().map(|&next| format!("b{}", cfg.rank(next))).collect();
                    write!(out, " -> {}", successors.join(", "))?;
                }
                writeln!(out)?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for crate::FloatOp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&spell(self))
    }
}
