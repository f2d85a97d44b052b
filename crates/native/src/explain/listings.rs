//! The text of each stage, with the source locations in between.

use purlin_ssa::cfg::Cfg;
use purlin_ssa::{self as ssa, Callee, Op, Test};
use purlin_vm::native::{Artifact, Symbol};

use super::{Line, Location, location_of};
use crate::build::Tables;
use crate::lir::{self, Input};
use crate::x64::Stub;

struct Listing<'a> {
    tables: &'a Tables,
    lines: Vec<Line>,
    latest: Option<Location>,
}

impl Listing<'_> {
    fn new(tables: &Tables) -> Listing<'_> {
        Listing { tables, lines: Vec::new(), latest: None }
    }

    fn add(&mut self, place: Option<u16>, line: Line) {
        if let Some(location) =
            location_of(self.tables, place).filter(|new| Some(new) != self.latest.as_ref())
        {
            self.lines.push(Line::Source(self.latest.insert(location).clone()));
        }
        self.lines.push(line);
    }
}

fn symbol_of(op: Op) -> Option<ssa::Symbol> {
    match op {
        Op::Call { callee, .. } | Op::TailCall { callee } => match callee {
            Callee::Function { symbol } | Callee::Export { symbol } | Callee::Bif { symbol } => Some(symbol),
            Callee::Itself | Callee::Fun => None,
        },
        Op::Guard { test: Test::FunIs { callable } | Test::Bound { callable, .. }, .. }
        | Op::MakeFun { callable } => Some(callable),
        Op::Helper { bif, .. } | Op::Wide { bif } => Some(bif),
        _ => None,
    }
}

pub fn ssa(function: &ssa::Function, tables: &Tables) -> Vec<Line> {
    // The text has a line for each block, and then one for each of its instructions.
    let (cfg, text, mut listing) = (Cfg::new(function), function.to_string(), Listing::new(tables));
    let mut texts = text.lines().map(str::trim);
    for &block in &cfg.order {
        let successors = function[block].successors.iter().map(|&next| cfg.rank(next)).collect();
        listing.add(None, Line::Block { heading: texts.next().unwrap_or_default().into(), successors });
        for (&value, text) in function[block].insts.iter().zip(&mut texts) {
            let name =
                symbol_of(function[value].op).map(|it| format!("  ; {:?}", tables.symbols[it as usize]));
            listing
                .add(tables.origins.place_of(value), Line::Code(text.to_owned() + &name.unwrap_or_default()));
        }
    }
    listing.lines
}

pub fn lir(function: &lir::Function, tables: &Tables) -> Vec<Line> {
    let input = |input: &Input| match input {
        Input::Register(register) => register.to_string(),
        Input::Immediate(value) => value.to_string(),
        Input::Atom(atom) => atom.to_string(),
        Input::Heap => "heap".into(),
        Input::Context => "context".into(),
    };
    let mut listing = Listing::new(tables);
    for (number, block) in function.blocks.iter().enumerate() {
        let params: Vec<_> = block.params.iter().map(ToString::to_string).collect();
        let heading =
            format!("b{number}({}):{}", params.join(", "), if block.is_cold { " cold" } else { "" });
        let successors: Vec<_> = block.successors.iter().map(|next| next.index()).collect();
        let names: Vec<_> = successors.iter().map(|next| format!("b{next}")).collect();
        listing.add(None, Line::Block { heading, successors });
        for (inst, count) in block.insts.iter().zip(1..) {
            let output = inst.output.map(|register| format!("{register} = ")).unwrap_or_default();
            let inputs: Vec<_> = inst.inputs.iter().map(input).collect();
            let mut text = format!("{output}{:?} {}", inst.op, inputs.join(", ")).trim_end().to_owned();
            if count == block.insts.len() && !names.is_empty() {
                text += &format!(" -> {}", names.join(", "));
            }
            text.extend(inst.state.map(|(_, kind)| format!("  ; {kind:?}")));
            listing.add(tables.origins.place_of(inst.origin), Line::Code(text));
        }
    }
    listing.lines
}

pub fn machine(artifact: &Artifact, tables: &Tables) -> Vec<Line> {
    let stubs = [Stub::CallFunction, Stub::CallBif, Stub::CallHelper, Stub::Exit];
    let name = |symbol| match symbol {
        Symbol::Stub(number) => format!("stub {:?}", stubs[usize::from(number)]),
        other => format!("{other:?}"),
    };
    let relocated = artifact.relocations.iter().map(|it| (it.offset, name(it.symbol)));
    let sites = artifact.sites.iter().map(|(end, site)| (end - 1, format!("{:?}", site.kind)));
    let mut names: Vec<_> = relocated.chain(sites).collect();
    names.sort();
    let (mut names, mut listing) = (names.into_iter().peekable(), Listing::new(tables));
    for pair in artifact.source.marks.windows(2) {
        let (offset, end) = ((pair[0].offset as usize).max(artifact.fun_entry), pair[1].offset as usize);
        let names = std::iter::from_fn(|| names.next_if(|name| name.0 < end)).collect();
        listing.add(
            Some(pair[0].place),
            Line::Machine { offset, bytes: artifact.bytes[offset..end].into(), names },
        );
    }
    listing.lines
}
