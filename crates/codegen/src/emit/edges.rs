//! Carries the state of the registers from block to block.

use purlin_ssa::{Block, Value, Values};

use super::registers::{Cell, State};
use super::{Emitter, emit, label_of};
use crate::asm::{Arg, Register};

/// An edge whose target has not been visited.
pub(super) struct Arrival {
    state: State,
    args: Values,
    from: Origin,
}

enum Origin {
    /// The end of this piece of code.
    Jump(usize),
    /// A branch to this label.
    Branch(u32),
}

impl<'a> Emitter<'a, '_> {
    /// The label for a branch to `target` from the present state.
    pub(super) fn branch_to(&mut self, target: Block) -> Arg<'a> {
        let label = self.new_label();
        let arrival = Arrival { state: self.state.clone(), args: Values::new(), from: Origin::Branch(label) };
        if self.has_visited(target) {
            let (out, state) = (std::mem::take(&mut self.out), self.state.clone());
            // This goes before the piece that is being made, where nothing falls into it.
            emit!(self, Label, Arg::Label(label));
            self.go_back(target, &[]);
            let piece = std::mem::replace(&mut self.out, out);
            self.pieces.push(piece);
            self.state = state;
        } else {
            self.arrivals[target.index()].push(arrival);
        }
        Arg::Label(label)
    }

    /// Ends the block.
    pub(super) fn jump_to(&mut self, target: Block, args: &[Value]) {
        if self.has_visited(target) {
            return self.go_back(target, args);
        }
        let arrival = Arrival {
            state: std::mem::take(&mut self.state),
            args: args.into(),
            from: Origin::Jump(self.pieces.len()),
        };
        self.arrivals[target.index()].push(arrival);
    }

    fn has_visited(&self, block: Block) -> bool {
        self.cfg.rank(block) <= self.cfg.rank(self.block)
    }

    fn go_back(&mut self, target: Block, args: &[Value]) {
        let Some((_, wanted)) = self.loop_states.iter().rfind(|(block, _)| *block == target) else { return };
        self.conform(&wanted.clone(), target, args);
        emit!(self, Jump, Arg::Label(label_of(target)));
    }

    /// Starts a block, once all the edges from earlier ones have arrived.
    pub(super) fn enter(&mut self, block: Block) {
        let mut arrivals = std::mem::take(&mut self.arrivals[block.index()]);
        let is_loop = self.cfg.is_loop_header(block);
        let is_plain = arrivals.len() == 1 && !is_loop && self.code[block].params.is_empty();
        let mut wanted = if is_plain { State::default() } else { self.agree(block, &arrivals, is_loop) };
        for arrival in arrivals.drain(..) {
            self.state = arrival.state;
            match arrival.from {
                Origin::Jump(piece) => self.out = std::mem::take(&mut self.pieces[piece]),
                Origin::Branch(label) => emit!(self, Label, Arg::Label(label)),
            }
            if !is_plain {
                self.conform(&wanted, block, &arrival.args);
                self.note_leftovers(&mut wanted, is_loop);
            }
            emit!(self, Jump, Arg::Label(label_of(block)));
            let out = std::mem::take(&mut self.out);
            if let Origin::Jump(piece) = arrival.from {
                self.pieces[piece] = out
            } else {
                self.pieces.push(out)
            }
        }
        if is_plain {
            let live = &self.live_in[block.index()];
            let is_dead = |value: &Value| live.binary_search(value).is_err();
            for cell in self.state.x.iter_mut().chain(&mut self.state.y) {
                if matches!(cell, Cell::Holds(value) if is_dead(value)) {
                    *cell = Cell::Junk;
                }
            }
            self.state.cursors.retain(|(context, _)| !is_dead(context));
        } else {
            self.loop_states.extend(is_loop.then(|| (block, wanted.clone())));
            self.state = wanted;
        }
        emit!(self, Label, Arg::Label(label_of(block)));
    }

    /// Where the values will be at the start of a block. Its other X registers are junk until an edge shows that
    /// they are blank. A loop waits for messages, so it has everything in the frame.
    fn agree(&mut self, block: Block, arrivals: &[Arrival], is_loop: bool) -> State {
        let (first, live) = (&arrivals[0].state, &self.live_in[block.index()]);
        let mut frames = arrivals.iter().filter_map(|arrival| arrival.state.frame);
        let frame = frames.next().or_else(|| is_loop.then(|| self.frames.add()));
        frame.into_iter().for_each(|kept| frames.by_ref().for_each(|other| self.frames.unite(kept, other)));
        let mut wanted =
            State { frame, protection: first.protection, pins: first.pins.clone(), ..State::default() };
        let mut is_placed = vec![false; live.len()];
        for register in first.registers().filter(|register| !is_loop || matches!(register, Register::Y(_))) {
            let cell = first.cell(register);
            if let Cell::Holds(value) = cell
                && let Ok(index) = live.binary_search(&value)
                && arrivals.iter().all(|arrival| arrival.state.cell(register) == cell)
            {
                wanted.set(register, cell);
                is_placed[index] = true;
            }
        }
        let is_common =
            |cursor: &(Value, Value)| arrivals.iter().all(|arrival| arrival.state.cursors.contains(cursor));
        wanted.cursors = first
            .cursors
            .iter()
            .copied()
            .filter(|it| !is_loop && is_common(it) && live.contains(&it.0))
            .collect();
        let params = self.code[block].params.iter().enumerate().map(|(index, &param)| (param, Some(index)));
        let others = live.iter().zip(is_placed).filter(|it| !it.1).map(|(&value, _)| (value, None));
        for (value, index) in params.chain(others) {
            let places =
                arrivals.iter().filter_map(|it| it.state.locate(index.map_or(value, |index| it.args[index])));
            let is_slot = |register: &Register| matches!(register, Register::Y(_));
            let in_frame = is_loop || index.is_none() && places.clone().any(|place| is_slot(&place));
            let hint =
                self.hints[value.index()].filter(|&hint| hint < 4).map(|hint| Register::X(hint.into()));
            let any = (0..).map(if in_frame { Register::Y } else { Register::X });
            let is_free = |&register: &Register| {
                is_slot(&register) == in_frame
                    && wanted.cell(register) == Cell::Blank
                    && !matches!(register, Register::Y(slot) if wanted.is_pinned(slot))
            };
            if let Some(register) = places.chain(hint).chain(any).find(is_free) {
                wanted.set(register, Cell::Holds(value));
            }
        }
        wanted.x.iter_mut().filter(|cell| **cell == Cell::Blank).for_each(|cell| *cell = Cell::Junk);
        wanted
    }

    /// Moves the values of the present state to where a block wants them.
    fn conform(&mut self, wanted: &State, block: Block, args: &[Value]) {
        let params = &self.code[block].params;
        let passed =
            |value| params.iter().position(|&param| param == value).map_or(value, |index| args[index]);
        let moves: Vec<_> = wanted
            .registers()
            .filter_map(|register| {
                if let Cell::Holds(value) = wanted.cell(register) {
                    Some((register, passed(value)))
                } else {
                    None
                }
            })
            .collect();
        match (self.state.frame, wanted.frame) {
            (None, Some(frame)) => {
                let live = self.keep_x(|_, cell| moves.iter().any(|&(_, value)| cell == Cell::Holds(value)));
                self.allocate(frame, live);
            }
            (Some(own), Some(frame)) => self.frames.unite(frame, own),
            _ => {}
        }
        self.assign(moves);
        self.settle_frame();
    }

    fn note_leftovers(&self, wanted: &mut State, is_loop: bool) {
        for register in wanted.registers().chain(self.state.registers()) {
            match (register, wanted.cell(register), self.state.cell(register)) {
                (Register::X(_), Cell::Junk, here) if here == Cell::Blank || is_loop => {
                    wanted.set(register, Cell::Blank)
                }
                (Register::Y(_), Cell::Blank, Cell::Junk | Cell::Holds(_)) => {
                    wanted.set(register, Cell::Junk)
                }
                _ => {}
            }
        }
    }

    /// What must be done before any instruction that ends a block.
    pub(super) fn prepare_to_leave(&mut self) {
        self.settle_frame();
        for (context, position) in self.state.cursors.clone() {
            let is_join = |&next: &Block| {
                let is_handler = matches!(
                    self.code[self.code.terminator(self.block)].op,
                    crate::ir::Op::Try | crate::ir::Op::Catch
                );
                let is_doubled = self.code[self.block].successors.len() == 2
                    && self.code[self.block].successors.iter().all(|&it| it == next);
                (self.cfg.predecessors(next).len() > 1
                    || is_handler
                    || is_doubled
                    || !self.code[next].params.is_empty())
                    && self.live_in[next.index()].binary_search(&position).is_ok()
            };
            if self.code[self.block].successors.iter().any(is_join) {
                self.save_position(context, position);
            }
        }
    }
}
