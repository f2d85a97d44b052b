//! Calls, returns, exceptions and the mailbox.

use std::ops::ControlFlow;

use purlin_beamfile::Opcode;
use purlin_ssa::Value;
use purlin_term::atom;

use super::registers::Cell;
use super::{Emitter, emit};
use crate::asm::{Arg, FUNC_INFO, FramePart, Register};
use crate::ir::{Callee, Exception, MarkerOp, Op};

impl<'a> Emitter<'a, '_> {
    fn pass(&mut self, args: &[Value]) {
        self.assign((0..).map(Register::X).zip(args.iter().copied()));
        self.settle_frame();
    }

    fn frame_size(&self) -> Option<Arg<'a>> {
        self.state.frame.map(|frame| Arg::Frame(frame, FramePart::Size))
    }

    fn deallocate(&mut self) {
        if let Some(size) = self.frame_size() {
            emit!(self, Deallocate, size);
        }
    }

    /// Breaks if the call also ends the block.
    pub(super) fn call(&mut self, value: Value, callee: Callee, args: &[Value]) -> ControlFlow<()> {
        let is_last = self.state.protection == 0
            && matches!(*self.upcoming(), [next] if match self.code[next].op {
                Op::Return => self.code[next].args[0] == value,
                // A function of `erlang` raises its error before the frame goes.
                op => op == Op::Raise(Exception::Unreachable) && matches!(callee, Callee::Remote(module, _) if module == atom!("erlang")),
            });
        let count = Arg::count(args.len());
        let (opcodes, mut operands) = match callee {
            Callee::Local(id) => {
                ([Opcode::Call, Opcode::CallLast, Opcode::CallOnly], vec![count, Arg::Entry(id)])
            }
            Callee::Remote(module, name) => {
                let import = Arg::Import(module, name, args.len() as u32);
                ([Opcode::CallExt, Opcode::CallExtLast, Opcode::CallExtOnly], vec![count, import])
            }
            Callee::Apply => {
                ([Opcode::Apply, Opcode::ApplyLast, Opcode::ApplyLast], vec![Arg::count(args.len() - 2)])
            }
            // The loader makes a last call of this when a return follows.
            Callee::Fun => ([Opcode::CallFun; 3], vec![Arg::count(args.len() - 1)]),
            Callee::Send => ([Opcode::Send; 3], vec![]),
            Callee::InitWritable => ([Opcode::BsInitWritable; 3], vec![]),
            Callee::BuildStacktrace => ([Opcode::BuildStacktrace; 3], vec![]),
            Callee::RawRaise => ([Opcode::RawRaise; 3], vec![]),
            Callee::CatchEnd => {
                self.save_and_pass(args);
                self.close_protection(Opcode::CatchEnd);
                self.receive_result(value);
                return ControlFlow::Continue(());
            }
        };
        self.is_too_large |= args.len() > 257;
        if is_last && opcodes[0] != opcodes[1] {
            if callee == Callee::Apply {
                self.ensure_frame();
            }
            self.pass(args);
            if !matches!(callee, Callee::Local(_)) {
                self.line(value);
            }
            operands.extend(self.frame_size());
            self.push(opcodes[if self.state.frame.is_some() { 1 } else { 2 }], operands);
            return ControlFlow::Break(());
        }
        self.save_and_pass(args);
        if !is_last {
            self.clear_dead_slots();
        }
        self.line(value);
        self.push(opcodes[0], operands);
        self.receive_result(value);
        ControlFlow::Continue(())
    }

    fn receive_result(&mut self, value: Value) {
        self.forget_registers();
        self.write(Register::X(0), Cell::Holds(value));
    }

    pub(super) fn leave(&mut self, result: Value) {
        self.pass(&[result]);
        self.deallocate();
        emit!(self, Return);
    }

    pub(super) fn raise(&mut self, value: Value, exception: Exception, args: &[Value]) {
        let opcode = match exception {
            Exception::FunctionClause => {
                self.pass(args);
                self.deallocate();
                return emit!(self, Jump, Arg::Label(FUNC_INFO));
            }
            Exception::Badmatch => Opcode::Badmatch,
            Exception::Badrecord => Opcode::Badrecord,
            Exception::CaseClause => Opcode::CaseEnd,
            Exception::TryClause => Opcode::TryCaseEnd,
            Exception::Again => Opcode::Raise,
            Exception::IfClause | Exception::Unreachable => Opcode::IfEnd,
        };
        emit!(self, Line, Arg::Line(self.routine.places[value.index()]));
        self.push(opcode, args.iter().map(|&arg| self.source(arg)).collect());
    }

    /// What the handler needs stays in the same slots for as long as it may run.
    pub(super) fn protect(&mut self, opcode: Opcode) {
        let [body, handler] = self.code[self.block].successors[..] else { return };
        let (frame, needed) = (self.ensure_frame(), self.live_in[handler.index()].clone());
        self.assign(self.slots_for(needed.iter().copied()));
        self.settle_frame();
        let outer = self.state.protection;
        self.state.protection += 1;
        self.frames.need(frame, 0, outer + 1);
        let pins: Vec<_> =
            needed.iter().filter_map(|&value| self.state.slot_of(value)).map(|slot| (slot, outer)).collect();
        self.state.pins.extend(pins);
        let inside = self.state.clone();
        self.state.x.clear();
        self.state.cursors.clear();
        for slot in 0..self.state.y.len() {
            if !self.state.is_pinned(slot as u32) {
                self.state.y[slot] = Cell::Junk;
            }
        }
        let handler = self.branch_to(handler);
        self.state = inside;
        emit!(self, opcode, Arg::Frame(frame, FramePart::Tag(outer)), handler);
        self.jump_to(body, &[]);
    }

    pub(super) fn close_protection(&mut self, opcode: Opcode) {
        let (frame, outer) = (self.ensure_frame(), self.state.protection - 1);
        self.state.protection = outer;
        self.state.pins.retain(|&(_, level)| level < outer);
        emit!(self, opcode, Arg::Frame(frame, FramePart::Tag(outer)));
    }

    /// Starts the block, if it is the handler of a `try`.
    pub(super) fn start_handler(&mut self) {
        if let &[from] = self.cfg.predecessors(self.block)
            && self.code[self.code.terminator(from)].op == Op::Try
            && self.code[from].successors[1] == self.block
        {
            self.close_protection(Opcode::TryCase);
            self.state.x = [Cell::Junk; 3].into_iter().collect();
        }
    }

    pub(super) fn mailbox(&mut self, value: Value, op: Op<'a>, args: &[Value]) {
        let successors = &self.code[self.block].successors;
        self.save_and_pass(&[]);
        // No line goes here: the loader aligns these, and keeps the mailbox locked, only right after their labels.
        let timeout = args.first().map(|&timeout| self.source(timeout));
        self.forget_registers();
        match (op, timeout) {
            (Op::Peek, _) => {
                emit!(self, LoopRec, self.branch_to(successors[1]), Register::X(0));
                self.write(Register::X(0), Cell::Holds(value));
                self.jump_to(successors[0], &[]);
            }
            (Op::Wait, Some(timeout)) => {
                emit!(self, WaitTimeout, self.branch_to(successors[1]), timeout);
                self.jump_to(successors[0], &[]);
            }
            (Op::Timeout, _) => emit!(self, Timeout),
            _ => {
                let resume = Arg::Label(self.new_label());
                emit!(self, if op == Op::NextMessage { LoopRecEnd } else { Wait }, resume.clone());
                emit!(self, Label, resume);
            }
        }
    }

    pub(super) fn marker(&mut self, value: Value, op: MarkerOp, args: &[Value]) {
        let opcode = match op {
            MarkerOp::Reserve => return emit!(self, RecvMarkerReserve, self.define(value)),
            MarkerOp::Bind => Opcode::RecvMarkerBind,
            MarkerOp::Use => Opcode::RecvMarkerUse,
            MarkerOp::Clear => Opcode::RecvMarkerClear,
        };
        self.push(opcode, args.iter().map(|&arg| self.source(arg)).collect());
    }
}
