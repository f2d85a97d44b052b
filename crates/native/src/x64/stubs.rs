//! The code that switches between a process's stack and its scheduler's.

use std::io;
use std::mem::offset_of;

use purlin_vm::Bif;
use purlin_vm::execution::offsets;
use purlin_vm::native::{Executable, Left, Stubs, Symbol};

use super::assembler::*;
use super::convention::{ARGUMENTS, CONTEXT, HEAP, REDUCTIONS, SCRATCH};

/// The stubs that compiled functions use. All but `Exit` take what they are to call in the scratch register.
#[derive(Clone, Copy, Debug)]
pub enum Stub {
    /// Has the runtime call a function, after yielding or growing the stack.
    CallFunction,
    CallBif,
    /// Keeps the general registers, and leaves the result in the scratch register.
    CallHelper,
    Exit,
}

impl Stub {
    pub fn symbol(self) -> Symbol {
        Symbol::Stub(self as u8)
    }
}

const SAVED_FOR_C: [Reg; 6] = [RBX, RBP, R12, R13, R14, R15];
/// Where the float registers start among the context's machine registers.
pub const FIRST_FLOAT: u8 = 16;

fn context(offset: i32) -> Place {
    memory(CONTEXT, offset)
}

fn x(index: usize) -> Place {
    context(offsets::X + 8 * index as i32)
}

fn save_pinned(asm: &mut Assembler) {
    asm.store(context(offsets::HEAP_TOP), HEAP);
    asm.store(context(offsets::REDUCTIONS), REDUCTIONS);
}

fn load_pinned(asm: &mut Assembler) {
    asm.load(HEAP, context(offsets::HEAP_TOP));
    asm.load(REDUCTIONS, context(offsets::REDUCTIONS));
}

fn switch_to_host(asm: &mut Assembler) {
    save_pinned(asm);
    asm.store(context(offsets::STACK_POINTER), RSP);
    asm.load(RSP, context(offsets::HOST_STACK));
}

/// Returns from `enter`, once on the scheduler's stack.
fn finish(asm: &mut Assembler, reason: Left) {
    asm.constant(RAX, reason as u64);
    asm.pop(RCX);
    SAVED_FOR_C.into_iter().rev().for_each(|register| asm.pop(register));
    asm.ret();
}

fn leave(asm: &mut Assembler, reason: Left) {
    switch_to_host(asm);
    finish(asm, reason);
}

fn leave_returning(asm: &mut Assembler) {
    asm.basic_immediate(Basic::Sub, RSP, 8);
    asm.store(x(0), RAX);
    leave(asm, Left::Returning);
}

fn leave_calling(asm: &mut Assembler, reason: Left) {
    asm.store(context(offsets::CALLEE), SCRATCH);
    ARGUMENTS.into_iter().enumerate().for_each(|(index, register)| asm.store(x(index), register));
    leave(asm, reason);
}

/// Ends in the call whose return address marks an interpreted frame.
fn enter(asm: &mut Assembler, return_to_interpreter: Label) {
    // One more push keeps the stack aligned for C.
    SAVED_FOR_C.into_iter().chain([RCX]).for_each(|register| asm.push(register));
    asm.load(CONTEXT, RDI);
    asm.load(SCRATCH, RSI);
    asm.store(context(offsets::HOST_STACK), RSP);
    asm.load(RSP, context(offsets::STACK_POINTER));
    load_pinned(asm);
    asm.load(RAX, x(0));
    asm.basic_immediate(Basic::Cmp, SCRATCH, 0);
    asm.skip_if(!Flag::EQUAL, Assembler::ret);
    ARGUMENTS.into_iter().enumerate().skip(1).for_each(|(index, register)| asm.load(register, x(index)));
    // Pushing the same address again with a real call keeps the processor's return prediction right.
    asm.address_of(RBX, return_to_interpreter);
    asm.basic(Basic::Cmp, RBX, memory(RSP, 0));
    asm.skip_if(Flag::EQUAL, |asm| asm.call_indirect(true, SCRATCH));
    asm.pop(RBX);
    asm.call_indirect(false, SCRATCH);
}

fn call_bif(asm: &mut Assembler) {
    asm.basic_immediate(Basic::Sub, REDUCTIONS, 1);
    switch_to_host(asm);
    asm.load(RBX, SCRATCH);
    asm.load(RDI, CONTEXT);
    asm.lea(RSI, x(0));
    asm.call_indirect(false, memory(RBX, offset_of!(Bif, entry) as i32));
    asm.basic_immediate(Basic::Cmp, RAX, 0);
    asm.skip_if(Flag::EQUAL, |asm| {
        asm.load(RSP, context(offsets::STACK_POINTER));
        load_pinned(asm);
        asm.ret();
    });
    asm.store(context(offsets::CALLEE), RBX);
    finish(asm, Left::BifStopped);
}

/// Calls the helper in the scratch register. With no registers to keep, the result is where C leaves it.
pub fn call_helper(asm: &mut Assembler, kept: &[Reg]) {
    switch_to_host(asm);
    kept.iter().for_each(|&register| asm.push(register));
    asm.load(RDI, CONTEXT);
    asm.lea(RSI, context(offsets::HELPER_ARGUMENTS));
    asm.call_indirect(false, SCRATCH);
    asm.load(if kept.is_empty() { RAX } else { SCRATCH }, RAX);
    kept.iter().rev().for_each(|&register| asm.pop(register));
    asm.load(RSP, context(offsets::STACK_POINTER));
    load_pinned(asm);
}

fn call_rare_helper(asm: &mut Assembler) {
    call_helper(asm, &ARGUMENTS);
    asm.ret();
}

fn exit(asm: &mut Assembler) {
    let saved = |number: u8| context(offsets::MACHINE_REGISTERS + 8 * i32::from(number));
    for register in 0..FIRST_FLOAT {
        asm.store(saved(register), register);
        asm.double(0x11, register, 0, saved(FIRST_FLOAT + register));
    }
    leave(asm, Left::AtExit);
}

/// Puts the stubs in executable memory for good. Also returns their addresses by [`Stub`].
pub fn install_stubs() -> io::Result<(Stubs, Vec<usize>)> {
    let mut asm = Assembler::default();
    let after_call = asm.label();
    enter(&mut asm, after_call);
    asm.place(after_call);
    let return_to_interpreter = asm.offset();
    leave_returning(&mut asm);
    let mut stub = |emit: fn(&mut Assembler)| {
        asm.align(32);
        let start = asm.offset();
        emit(&mut asm);
        start
    };
    let (barrier, interpret_callable) =
        (stub(leave_returning), stub(|asm| leave_calling(asm, Left::CallingCallable)));
    let numbered = [
        stub(|asm| leave_calling(asm, Left::CallingFunction)),
        stub(call_bif),
        stub(call_rare_helper),
        stub(exit),
    ];
    asm.finish();

    let memory = Executable::reserve(asm.offset())?;
    memory.write(&asm.bytes)?;
    let start = memory.address();
    std::mem::forget(memory);
    let stubs = Stubs {
        // SAFETY: the first stub follows the C convention, with these two arguments.
        enter: unsafe {
            std::mem::transmute::<usize, unsafe extern "C" fn(*mut purlin_vm::Context, usize) -> Left>(start)
        },
        return_to_interpreter: start + return_to_interpreter,
        barrier: start + barrier,
        interpret_function: start + numbered[Stub::CallFunction as usize],
        interpret_callable: start + interpret_callable,
    };
    Ok((stubs, numbered.map(|offset| start + offset).to_vec()))
}
