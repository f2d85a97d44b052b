//! How to get the interpreter's registers back at each site. There are many sites and few are ever left
//! from, so each stays packed in a few bytes until it is.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Location, Recipe, Symbol};

pub struct State {
    /// Indexes into `values`. For each frame: the Y registers from the last, the X registers, the float registers.
    pub registers: Box<[u32]>,
    pub values: Box<[Recipe]>,
    wrong_guesses: AtomicU32,
}

impl State {
    /// The count races, and need not be exact.
    pub fn count_wrong_guess(&self) {
        self.wrong_guesses.store(self.wrong_guesses.load(Relaxed).saturating_add(1), Relaxed);
    }
}

/// A recipe whose symbols are indexes into those of its table.
type Numbered = Recipe<Location, u32, u32, u32>;

/// The states of one piece of code.
#[derive(Default)]
pub struct StateTable {
    pub bytes: Vec<u8>,
    pub symbols: Vec<Symbol>,
}

#[derive(Default)]
pub struct StatePacker {
    table: StateTable,
    indexes: HashMap<usize, u32>,
}

#[derive(Serialize, Deserialize)]
pub struct PackedState {
    offset: u32,
    /// Set when the code is linked.
    #[serde(skip)]
    table: Option<Arc<StateTable>>,
    #[serde(skip)]
    unpacked: OnceLock<Box<State>>,
}

impl StatePacker {
    pub fn pack(&mut self, registers: &[u32], values: impl Iterator<Item = Recipe>) -> PackedState {
        let StateTable { bytes, symbols } = &mut self.table;
        let mut number = |symbol: Symbol| {
            let add = || {
                symbols.push(symbol);
                symbols.len() as u32 - 1
            };
            // No term is the address of a callable or of a BIF.
            Some(*self.indexes.entry(symbol.value(&[])).or_insert_with(add))
        };
        let values: Vec<Numbered> =
            values.filter_map(|value| value.converted(|place| place, &mut number)).collect();
        let offset = bytes.len() as u32;
        *bytes = postcard::to_extend(&(registers, values), std::mem::take(bytes))
            .expect("a vector takes any length");
        PackedState { offset, table: None, unpacked: OnceLock::new() }
    }

    pub fn finish(mut self) -> StateTable {
        self.table.bytes.shrink_to_fit();
        self.table
    }
}

impl PackedState {
    pub(super) fn link(&mut self, table: &Arc<StateTable>) {
        self.table = Some(table.clone());
    }

    pub(super) fn unlinked(&self) -> PackedState {
        PackedState { offset: self.offset, table: None, unpacked: OnceLock::new() }
    }

    #[inline]
    pub(crate) fn get(&self) -> &State {
        self.unpacked.get_or_init(|| Box::new(self.unpack().expect("this build packed and linked it")))
    }

    /// None if its site has never been left from.
    pub(super) fn wrong_guesses(&self) -> Option<u32> {
        Some(self.unpacked.get()?.wrong_guesses.load(Relaxed))
    }

    fn unpack(&self) -> Option<State> {
        let table = self.table.as_ref()?;
        let ((registers, values), _): ((_, Vec<Numbered>), _) =
            postcard::take_from_bytes(&table.bytes[self.offset as usize..]).ok()?;
        let mut symbol = |index: u32| table.symbols.get(index as usize).copied();
        let values = values.into_iter().map(|value| value.converted(|place| place, &mut symbol));
        Some(State { registers, values: values.collect::<Option<_>>()?, wrong_guesses: 0.into() })
    }
}
