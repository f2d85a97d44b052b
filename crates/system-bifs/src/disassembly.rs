//! The listing of a loaded function that `erts_debug:df/1` and the compiler's `to_dis` write.

use purlin_beamfile::{Instruction, Operand};
use purlin_term::{Atom, Heap, Term, atom};
use purlin_vm::code::{self, Module};
use purlin_vm::{BifResult, Context, Raise, bif};

/// A listing covers a whole function, so the address to continue at always has nothing more.
const END: usize = 0;

#[bif("erts_debug:disassemble/1", reads)]
fn disassemble<'a>(cx: &'a Context, what: Term<'a>) -> BifResult<'a> {
    if what.decode() == Some(END) {
        return Ok(Term::bool(false));
    }
    let (module, name, arity): (Atom, Atom, u32) = what.decode().ok_or(Raise::BADARG)?;
    let listing = code::current(module).and_then(|module| {
        let index =
            module.functions.iter().position(|function| (function.name, function.arity) == (name, arity))?;
        let instructions = module.file.decode(&module.file.functions[index]);
        let lines = instructions.iter().map(|each| instruction_text(cx, &module, each) + "\n");
        Some(lines.collect::<String>())
    });
    Ok(listing.map_or(atom!("undef").term(), |listing| cx.make((END, cx.binary(listing.as_bytes()), what))))
}

pub fn instruction_text(heap: &Heap, module: &Module, instruction: &Instruction) -> String {
    format!("{} {}", instruction.opcode.name(), all(heap, module, &instruction.operands))
}

fn all(heap: &Heap, module: &Module, operands: &[Operand]) -> String {
    let text = |operand: &Operand| match operand {
        Operand::X(index, _) => format!("x({index})"),
        Operand::Y(index, _) => format!("y({index})"),
        Operand::FloatRegister(index) => format!("fr({index})"),
        Operand::Label(index) => format!("f({index})"),
        Operand::List(elements) => format!("[{}]", all(heap, module, elements)),
        Operand::Alloc { words, floats, funs } => format!("alloc({words}, {floats}, {funs})"),
        Operand::Unsigned(value) => value.to_string(),
        constant => format!("`{}`", module.constant(heap, constant)),
    };
    operands.iter().map(text).collect::<Vec<_>>().join(" ")
}
