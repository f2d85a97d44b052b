//! Small maps and native records. Where an instruction always meets one layout, a key costs what an
//! element of a tuple does.

use purlin_ssa::passes::fold;
use purlin_ssa::{Keyed, Kinds, Op, Reason, Test, Value};
use purlin_term::{Record, Term, atom};
use purlin_vm::code::profile::{Forms, MapLayout};
use purlin_vm::instructions::maps::GET_KEY;

use super::Builder;
use super::control::Rare;

/// A record's definition has its module, its name and whether it is exported, and then its fields.
const FIRST_FIELD_NAME: u32 = 3;

impl Builder {
    /// The inline part of a helper for maps or records, by its name.
    pub(super) fn keyed_helper(&mut self, name: &str, args: &[Value]) -> Option<Value> {
        match (name, args) {
            ("get_key", &[map, key]) => {
                self.known_field(Keyed::Map, map, key).or_else(|| self.search_map(map, key, [0, 1]))
            }
            ("put_keys" | "update_keys", [map, pairs @ ..]) => {
                self.update_known_fields(Keyed::Map, *map, pairs)
            }
            ("new_map", fields) => Some(self.emit(Op::WithKeys { keyed: Keyed::Map }, fields)),
            ("field", &[record, name]) => self.known_field(Keyed::Record, record, name),
            ("update_fields", [record, pairs @ ..]) => {
                self.update_known_fields(Keyed::Record, *record, pairs)
            }
            ("create_local", [definition, defaults, pairs @ ..]) => {
                self.create_record(*definition, *defaults, pairs)
            }
            ("has_name", &[record, module, name]) => {
                self.require(true, Test::is(Kinds::RECORD), &[record]);
                self.require_name(record, [module, name]);
                Some(record)
            }
            ("checked_field", &[record, field, module, name]) => {
                self.ssa
                    .as_constant(name)
                    .filter(|&name| name.is_atom() && name != purlin_term::atom!("_"))?;
                let value = self.known_field(Keyed::Record, record, field)?;
                self.require_name(record, [module, name]);
                Some(value)
            }
            _ => None,
        }
    }

    fn require_name(&mut self, record: Value, module_and_name: [Value; 2]) {
        let definition = self.emit(Op::Keys, &[record]);
        for (expected, index) in module_and_name.into_iter().zip(0..) {
            let found = self.emit(Op::Element { index }, &[definition]);
            self.require(true, Test::Same, &[found, expected]);
        }
    }

    /// The layout of a map that is a literal or has just been built, if it has these keys.
    fn evident_layout(&mut self, keyed: Keyed, mut object: Value, keys: &[Value]) -> Option<MapLayout> {
        while let Op::UpdateFields { .. } = self.ssa[object].op {
            object = self.ssa[object].args[0];
        }
        (keyed == Keyed::Map && self.type_of(object).kinds == Kinds::FLAT_MAP).then_some(())?;
        let present = fold::to_value(&mut self.ssa, Op::Keys, &[object])?;
        let keys = keys
            .iter()
            .map(|&key| self.ssa.as_constant(key).filter(|key| key.is_immediate()))
            .collect::<Option<Vec<_>>>()?;
        MapLayout::among(self.ssa.as_constant(present)?.as_tuple()?, keys.into_iter())
    }

    /// Guesses that the object has the layout that the profile shows, with these keys in their places.
    fn guess_layout(&mut self, keyed: Keyed, object: Value, keys: &[Value]) -> Option<MapLayout> {
        if let Some(layout) = self.evident_layout(keyed, object, keys) {
            return Some(layout);
        }
        let are_constant =
            keys.iter().all(|&key| self.ssa.as_constant(key).is_some_and(|key| key.is_immediate()));
        let layout = self
            .instruction()
            .profile
            .only_layout()
            .filter(|_| self.effort.speculate && are_constant && super::is_on("layouts"))?;
        self.guard(
            Reason::Guess,
            true,
            Test::Size { keyed, size: layout.size(), among: Kinds::ANY },
            &[object],
        );
        let (present, first) =
            (self.emit(Op::Keys, &[object]), if keyed == Keyed::Record { FIRST_FIELD_NAME } else { 0 });
        for (nth, &key) in keys.iter().enumerate() {
            let found = self.emit(Op::Element { index: first + layout.index(nth) }, &[present]);
            self.guard(Reason::Guess, true, Test::Same, &[found, key]);
        }
        Some(layout)
    }

    fn known_field(&mut self, keyed: Keyed, object: Value, key: Value) -> Option<Value> {
        let index = self.guess_layout(keyed, object, &[key])?.index(0);
        Some(self.emit(Op::Field { index }, &[object]))
    }

    /// `pairs` alternates keys and values.
    fn update_known_fields(&mut self, keyed: Keyed, object: Value, pairs: &[Value]) -> Option<Value> {
        let layout =
            self.guess_layout(keyed, object, &pairs.iter().copied().step_by(2).collect::<Vec<_>>())?;
        let mut args = vec![object];
        for (nth, pair) in pairs.chunks_exact(2).enumerate() {
            args.extend([self.small(layout.index(nth) as usize), pair[1]]);
        }
        Some(self.emit(Op::UpdateFields { keyed, size: layout.size() }, &args))
    }

    fn create_record(&mut self, definition: Value, defaults: Value, pairs: &[Value]) -> Option<Value> {
        let record = Record { definition: self.ssa.as_constant(definition)?, values: &[] };
        let defaults = self.ssa.as_constant(defaults)?.as_tuple()?.iter();
        let mut values: Vec<_> = defaults
            .map(|default| default.decode().map(|(value,): (Term<'_>,)| self.ssa.constant(value)))
            .collect();
        for pair in pairs.chunks_exact(2) {
            values[record.position(self.ssa.as_constant(pair[0])?)?] = Some(pair[1]);
        }
        let fields = [Some(definition)].into_iter().chain(values).collect::<Option<Vec<_>>>()?;
        Some(self.emit(Op::WithKeys { keyed: Keyed::Record }, &fields))
    }

    /// `slots` are where the profile has the map and the key.
    pub(super) fn search_map(&mut self, map: Value, key: Value, slots: [usize; 2]) -> Option<Value> {
        let found = self.searched(map, key, slots)?;
        self.require(true, Test::Succeeded, &[found]);
        Some(found)
    }

    /// The key's value or a failure, where keys have been immediate and maps small.
    fn searched(&mut self, map: Value, key: Value, slots: [usize; 2]) -> Option<Value> {
        let [maps, keys] = slots.map(|slot| self.forms(slot));
        let is_constant = self.ssa.as_constant(key).is_some_and(|key| key.is_atom());
        let is_immediate = self.type_of(key).kinds.within(!Kinds::POINTER) || keys.only(Forms::IMMEDIATE);
        (is_constant || is_immediate && maps.only(Forms::FLAT_MAP)).then_some(())?;
        self.usually_or_always(keys.only(Forms::IMMEDIATE), false, Test::is(Kinds::POINTER), &[key]);
        self.usually_or_always(maps.only(Forms::FLAT_MAP), true, Test::is(Kinds::FLAT_MAP), &[map]);
        Some(self.emit(Op::MapSearch { is_dense: keys.only(Forms::SMALL) }, &[map, key]))
    }

    /// `maps:find/2`, or else `maps:is_key/2`. Each outcome has its own edge, so that a test of it is skipped.
    pub(super) fn find_key(&mut self, map: Value, key: Value, wants_value: bool) -> Value {
        let found = self.searched(map, key, [1, 0]).unwrap_or_else(|| {
            self.require(true, Test::is(Kinds::MAP), &[map]);
            self.call_helper(&GET_KEY, &[map, key])
        });
        let [ok, error, yes, no] =
            [atom::OK, atom::ERROR, atom!("true"), atom!("false")].map(|atom| self.ssa.constant(atom.term()));
        let missing = self.fork(true, Test::Succeeded, &[found], Rare::Neither);
        self.other_results.extend(missing.map(|block| (block, if wants_value { error } else { no })));
        if wants_value { self.emit(Op::Tuple, &[ok, found]) } else { yes }
    }
}
