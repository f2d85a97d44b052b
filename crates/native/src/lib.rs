//! The native-code compiler: bytecode, SSA, low-level IR, register allocation, x86-64.

mod build;
pub mod explain;
mod lir;
mod x64;

use std::io;
use std::sync::OnceLock;

use purlin_vm::code::Function;
use purlin_vm::native::{Artifact, Backend, Effort};

/// Larger functions stay interpreted, since compiling them would take seconds.
const MOST_INSTRUCTIONS: usize = 50_000;

/// Settings for finding out what the compiler does.
#[derive(Default)]
pub struct Debugging {
    /// The names of passes to leave out.
    pub skipped_passes: Vec<String>,
    /// Prints the SSA of the functions whose `module:name/arity` starts with this.
    pub print: Option<String>,
    /// Compiles only the functions whose name starts with this.
    pub only: Option<String>,
    /// Checks the SSA after each pass, and ends the node if it is broken.
    pub verify: bool,
}

static DEBUGGING: OnceLock<Debugging> = OnceLock::new();

/// The back end for this processor, if there is one.
pub fn backend(debugging: Debugging) -> io::Result<Option<Backend>> {
    if !x64::is_supported() {
        return Ok(None);
    }
    DEBUGGING.get_or_init(|| debugging);
    let (stubs, stub_addresses) = x64::install_stubs()?;
    Ok(Some(Backend { stubs, stub_addresses, compile }))
}

/// Whether a pass, or an optimization that is made while building, has been left on.
fn is_on(name: &str) -> bool {
    DEBUGGING.get().is_none_or(|debugging| !debugging.skipped_passes.iter().any(|skipped| skipped == name))
}

fn compile(function: &'static Function, effort: Effort) -> Option<Artifact> {
    let debugging = DEBUGGING.get()?;
    let is_named = |prefix: &String| function.to_string().starts_with(prefix);
    if function.code().instructions.len() > MOST_INSTRUCTIONS || !debugging.only.as_ref().is_none_or(is_named)
    {
        return None;
    }
    let effort = Effort { trust: if is_on("pruning") { effort.trust } else { u32::MAX }, ..effort };
    let (mut ssa, tables) = build::build(function, effort, false);
    let verify = |ssa: &purlin_ssa::Function, stage: &str| {
        if debugging.verify
            && let Err(fault) = purlin_ssa::verify(ssa)
        {
            panic!("{function} after {stage}: {fault}\n{ssa}");
        }
    };
    verify(&ssa, "building");
    for (name, pass) in purlin_ssa::passes::PIPELINE {
        if is_on(name) {
            pass(&mut ssa);
            verify(&ssa, name);
        }
    }
    if debugging.print.as_ref().is_some_and(is_named) {
        eprintln!("{function}, version {}:\n{ssa}", effort.generation + 1);
    }
    let lir = lir::lower(&ssa, &tables.symbols, x64::ARGUMENTS.len());
    let artifact = lir::allocate::allocate(&lir, x64::machine(), |allocation| {
        x64::emit(&lir, allocation, &tables, function, effort)
    });
    assert!(artifact.is_ok() || !debugging.verify, "{function}: {:?}\n{ssa}", artifact.as_ref().err());
    artifact.ok()
}
