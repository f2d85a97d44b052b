//! Where each value came from, and which calls were inlined. Nothing here changes the code.

use foldhash::HashMap;
use purlin_ssa::Value;
use purlin_vm::code::Function;
use purlin_vm::code::bytecode::Position;
use purlin_vm::native::Place;

/// Why a call was not inlined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    Quick,
    NeverRan,
    Traced,
    TooDeep,
    TooLarge { size: usize, limit: usize },
    Receives,
    Loops,
}

pub struct Decision {
    pub place: u16,
    pub callee: String,
    pub outcome: Result<(), Refusal>,
}

#[derive(Default)]
pub struct Origins {
    pub places: Vec<Place>,
    /// Present if they are wanted.
    pub decisions: Option<Vec<Decision>>,
    /// The call that the current code is inlined at.
    pub(super) caller: Option<u16>,
    pub(super) current: u16,
    by_value: Vec<u16>,
    indexes: HashMap<(usize, Option<u32>, Option<u16>), u16>,
}

impl Origins {
    /// The values after the first `values` come from this instruction.
    pub(super) fn move_to(&mut self, function: &'static Function, position: Position, values: usize) {
        self.close(values);
        let key = (std::ptr::from_ref(function) as usize, function.line_operand(position), self.caller);
        let Ok(next) = u16::try_from(self.places.len()) else { return };
        self.current = *self.indexes.entry(key).or_insert(next);
        self.places.extend((self.current == next).then_some(Place {
            function,
            position,
            caller: self.caller,
        }));
    }

    pub(super) fn close(&mut self, values: usize) {
        self.by_value.resize(values, self.current);
    }

    pub(super) fn decide(&mut self, callee: &Function, outcome: Result<(), Refusal>) {
        if let Some(decisions) = &mut self.decisions {
            decisions.push(Decision { place: self.current, callee: callee.to_string(), outcome });
        }
    }

    /// A value that a pass has made has none.
    pub fn place_of(&self, value: Value) -> Option<u16> {
        self.by_value.get(value.index()).copied()
    }
}
