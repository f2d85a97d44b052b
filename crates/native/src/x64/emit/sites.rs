//! Exits, and the descriptions of the frame that they and calls leave for the runtime.

use purlin_vm::native::{Handler, Location, Recipe, Site, SiteKind, Symbol};
use regalloc2::{Allocation, RegClass};

use super::{Emitter, Placed};
use crate::lir::Inst;
use crate::x64::assembler::{Basic, Label, Reg};
use crate::x64::stubs::{FIRST_FLOAT, Stub};

/// An operation that gives back a register's value from before it overflowed.
pub type Undo = (Basic, Reg, i32);

pub struct PendingExit<'a> {
    label: Label,
    inst: &'a Inst,
    kept: &'a [Allocation],
    undo: Option<Undo>,
}

impl<'a> Emitter<'a> {
    /// Where to jump to leave from this instruction. Neighbouring guards often share one.
    pub(super) fn exit(&mut self, placed: &Placed<'a>, undo: Option<Undo>) -> Label {
        let is_same = |exit: &&PendingExit<'_>| {
            exit.inst.state == placed.inst.state && exit.kept == placed.kept && exit.undo == undo
        };
        self.exits.iter().rev().take(4).find(is_same).map(|exit| exit.label).unwrap_or_else(|| {
            let label = self.asm.label();
            self.exits.push(PendingExit { label, inst: placed.inst, kept: placed.kept, undo });
            label
        })
    }

    pub(super) fn emit_exits(&mut self) {
        for PendingExit { label, inst, kept, undo } in std::mem::take(&mut self.exits) {
            self.keep_sites_apart();
            self.asm.place(label);
            self.mark(self.tables.origins.place_of(inst.origin), true);
            undo.into_iter()
                .for_each(|(op, register, amount)| self.asm.basic_immediate(op, register, amount));
            self.asm.call_symbol(false, Stub::Exit.symbol());
            self.record_site(inst, kept);
        }
    }

    /// The table of sites has one entry for eight bytes, and a call takes at least five.
    pub(super) fn keep_sites_apart(&mut self) {
        let earliest = self.sites.last().map_or(0, |last| (last.0 | 7) + 1);
        self.asm.nops(earliest.saturating_sub(self.asm.offset() + 5));
    }

    pub(super) fn record_site(&mut self, inst: &Inst, kept: &[Allocation]) {
        let Some((state, kind)) = inst.state else { return };
        let state = &self.lir.states[state as usize];
        let location = |allocation: Allocation| match allocation.as_reg() {
            Some(register) if register.class() == RegClass::Float => {
                Location::Register(FIRST_FLOAT + register.hw_enc() as u8)
            }
            Some(register) => Location::Register(register.hw_enc() as u8),
            None => Location::Slot(allocation.index() as u32),
        };
        let recipe = |part: &Recipe<usize>| {
            part.clone()
                .converted(|index| location(kept[index]), &mut Some::<Symbol>)
                .expect("each symbol keeps its kind")
        };
        let mut roots = Vec::new();
        if kind == SiteKind::Call {
            assert!(kept.iter().all(|allocation| allocation.is_stack()), "a call leaves no register");
            let terms =
                self.lir.kept_by(inst).zip(kept).filter(|(register, _)| self.lir.is_term[register.vreg()]);
            roots.extend(terms.map(|(_, allocation)| allocation.index() as u32));
            roots.sort_unstable();
            roots.dedup();
        }
        let shape = &self.tables.shapes[state.shape as usize];
        let site = Site {
            frame_words: self.frame_bytes as u32 / 8,
            roots: roots.into(),
            kind,
            handler: if kind == SiteKind::Call { shape.handler } else { Handler::None },
            owner: self.function,
            generation: self.effort.generation,
            frames: shape.frames[..].into(),
            state: self.states.pack(&state.values, state.parts.iter().map(recipe)),
        };
        self.sites.push((self.asm.offset(), site));
    }
}
