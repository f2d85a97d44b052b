//! Small maps. Where an instruction always meets one layout, its keys cost what a record's fields do.

use purlin_ssa::{Kinds, Op, Reason, Test, Value};
use purlin_vm::code::profile::MapLayout;

use super::Builder;

impl Builder {
    /// Guesses that the map has the layout that the profile shows, with these keys in their places.
    fn guess_layout(&mut self, map: Value, keys: &[Value]) -> Option<MapLayout> {
        let are_constant =
            keys.iter().all(|&key| self.ssa.as_constant(key).is_some_and(|key| key.is_immediate()));
        let layout =
            self.instruction().profile.only_layout().filter(|_| self.effort.speculate && are_constant)?;
        self.guard(Reason::Guess, true, Test::MapSize { size: layout.size(), among: Kinds::ANY }, &[map]);
        // An update keeps the keys, so what is known of the original's still holds.
        let is_update = |value: &Value| matches!(self.ssa[*value].op, Op::UpdateMap { .. });
        let original =
            std::iter::successors(Some(map), |map| is_update(map).then(|| self.ssa[*map].args[0])).last()?;
        let present = self.emit(Op::MapKeys, &[original]);
        for (nth, &key) in keys.iter().enumerate() {
            let found = self.emit(Op::Element { index: layout.index(nth) }, &[present]);
            self.guard(Reason::Guess, true, Test::Same, &[found, key]);
        }
        Some(layout)
    }

    pub(super) fn known_field(&mut self, map: Value, key: Value) -> Option<Value> {
        let index = self.guess_layout(map, &[key])?.index(0);
        Some(self.emit(Op::MapValue { index }, &[map]))
    }

    /// `pairs` alternates keys and values.
    pub(super) fn update_known_fields(&mut self, map: Value, pairs: &[Value]) -> Option<Value> {
        let layout = self.guess_layout(map, &pairs.iter().copied().step_by(2).collect::<Vec<_>>())?;
        let mut args = vec![map];
        for (nth, pair) in pairs.chunks_exact(2).enumerate() {
            args.extend([self.small(layout.index(nth) as usize), pair[1]]);
        }
        Some(self.emit(Op::UpdateMap { size: layout.size() }, &args))
    }

    pub(super) fn search_map(&mut self, map: Value, key: Value) -> Option<Value> {
        self.type_of(key).kinds.within(!Kinds::POINTER).then_some(())?;
        self.usually(true, Test::is(Kinds::FLAT_MAP), &[map]);
        let found = self.emit(Op::MapSearch, &[map, key]);
        self.require(true, Test::Succeeded, &[found]);
        Some(found)
    }
}
