//! Small maps and native records. Where an instruction always meets one layout, a key costs what an
//! element of a tuple does.

use purlin_ssa::{Keyed, Kinds, Op, Reason, Test, Value};
use purlin_term::{Record, Term};
use purlin_vm::code::profile::MapLayout;

use super::Builder;

/// A record's definition has its module, its name and whether it is exported, and then its fields.
const FIRST_FIELD_NAME: u32 = 3;

impl Builder {
    /// The inline part of a helper for maps or records, by its name.
    pub(super) fn keyed_helper(&mut self, name: &str, args: &[Value]) -> Option<Value> {
        match (name, args) {
            ("get_key", &[map, key]) => {
                self.known_field(Keyed::Map, map, key).or_else(|| self.search_map(map, key))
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

    /// An update keeps the keys, so what is known of the original's still holds.
    fn keys_of(&mut self, mut object: Value) -> Value {
        while let Op::UpdateFields { .. } = self.ssa[object].op {
            object = self.ssa[object].args[0];
        }
        self.emit(Op::Keys, &[object])
    }

    fn require_name(&mut self, record: Value, module_and_name: [Value; 2]) {
        let definition = self.keys_of(record);
        for (expected, index) in module_and_name.into_iter().zip(0..) {
            let found = self.emit(Op::Element { index }, &[definition]);
            self.require(true, Test::Same, &[found, expected]);
        }
    }

    /// Guesses that the object has the layout that the profile shows, with these keys in their places.
    fn guess_layout(&mut self, keyed: Keyed, object: Value, keys: &[Value]) -> Option<MapLayout> {
        let are_constant =
            keys.iter().all(|&key| self.ssa.as_constant(key).is_some_and(|key| key.is_immediate()));
        let layout =
            self.instruction().profile.only_layout().filter(|_| self.effort.speculate && are_constant)?;
        self.guard(
            Reason::Guess,
            true,
            Test::Size { keyed, size: layout.size(), among: Kinds::ANY },
            &[object],
        );
        let (present, first) =
            (self.keys_of(object), if keyed == Keyed::Record { FIRST_FIELD_NAME } else { 0 });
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

    pub(super) fn search_map(&mut self, map: Value, key: Value) -> Option<Value> {
        self.type_of(key).kinds.within(!Kinds::POINTER).then_some(())?;
        self.usually(true, Test::is(Kinds::FLAT_MAP), &[map]);
        let found = self.emit(Op::MapSearch, &[map, key]);
        self.require(true, Test::Succeeded, &[found]);
        Some(found)
    }
}
