//! Tuple records and native records.

use foldhash::{HashMap, HashSet};
use purlin_syntax::ast::*;
use purlin_syntax::evaluate;
use purlin_term::{Atom, Heap, atom};

use crate::{Linter, Place, closest};

#[derive(Default)]
pub(crate) struct Records<'m> {
    defined: HashMap<Atom, Defined<'m>>,
    imported: HashMap<Atom, Atom>,
    exported: HashMap<Atom, Place<'m>>,
    used: HashSet<Atom>,
}

type Needs = (Vec<FunctionName>, HashSet<Atom>);

struct Defined<'m> {
    place: Place<'m>,
    /// How many records were defined before it.
    order: usize,
    definition: &'m RecordDefinition,
    positions: HashMap<Atom, usize>,
    /// By position, the local functions and the records that a field's default uses.
    needs: Vec<Needs>,
}

#[derive(Clone, Copy)]
pub(crate) enum Use<'m> {
    Create,
    CreateInGuard,
    Update(&'m Expr),
    Match,
}

/// What a record's name leads to.
#[derive(Clone, Copy)]
enum Found<'m> {
    Defined(&'m RecordDefinition),
    /// A native record whose fields are known only at run time.
    Foreign,
}

impl<'m> Linter<'m> {
    pub(crate) fn record_definition(&mut self, anno: Anno, definition: &'m RecordDefinition) {
        let name = definition.name;
        if self.records.defined.contains_key(&name) {
            return self.error(anno, (atom!("redefine_record"), name));
        }
        if let Some(&module) = self.records.imported.get(&name) {
            return self.error(anno, (atom!("redefine_imported_record"), (module, name)));
        }
        if definition.native && self.file.ends_with(".hrl") {
            self.warn_of("native_record_header", anno, (atom!("native_record_header"), name));
        }
        let (mut positions, mut needs) = (HashMap::default(), Vec::new());
        for (position, field) in definition.fields.iter().enumerate() {
            if *positions.entry(field.name.atom).or_insert(position) != position {
                self.error(field.anno, (atom!("redefine_field"), name, field.name.atom));
            }
            needs.push(
                field
                    .default
                    .as_ref()
                    .map_or(Needs::default(), |default| self.field_default(definition, field, default)),
            );
        }
        let defined = Defined {
            place: self.place(anno),
            definition,
            positions,
            needs,
            order: self.records.defined.len(),
        };
        self.records.defined.insert(name, defined);
        self.field_types(definition);
        if definition.fields.iter().any(|field| field.declared_type.is_none()) {
            self.warn_of("untyped_record", anno, (atom!("untyped_record"), name));
        }
    }

    /// What it uses counts only where the record is made without that field.
    fn field_default(
        &mut self,
        record: &RecordDefinition,
        field: &FieldDefinition,
        default: &'m Expr,
    ) -> Needs {
        if record.native {
            let has_call = default.contains(|part| matches!(part.kind, ExprKind::Call(..)));
            if has_call || evaluate::constant(&Heap::new(), default).is_none() {
                self.error(
                    field.anno,
                    (atom!("illegal_native_record_default"), record.name, field.name.atom),
                );
            }
            return Needs::default();
        }
        let (mark, used) = (self.variables.mark(), std::mem::take(&mut self.records.used));
        let remote_calls = self.functions.called_by_module.len();
        self.variables.in_record_default = true;
        self.expr(default);
        self.variables.in_record_default = false;
        self.close_scope(mark);
        self.functions.called_by_module.truncate(remote_calls);
        (std::mem::take(&mut self.functions.callees), std::mem::replace(&mut self.records.used, used))
    }

    pub(crate) fn import_records(&mut self, anno: Anno, module: Atom, names: &[Atom]) {
        for &name in names {
            if self.records.defined.contains_key(&name) {
                self.error(anno, (atom!("redefine_local_record"), name));
            } else if let Some(earlier) = self.records.imported.insert(name, module) {
                self.error(anno, (atom!("redefine_imported_record"), (earlier, name)));
            }
        }
    }

    pub(crate) fn export_records(&mut self, anno: Anno, names: &[Atom]) {
        let place = self.place(anno);
        self.records.exported.extend(names.iter().map(|&name| (name, place)));
    }

    fn find_record(&mut self, anno: Anno, name: RecordName) -> Option<Found<'m>> {
        let local = match name {
            RecordName::Local(name) if !self.records.imported.contains_key(&name) => name,
            RecordName::Remote(module, name) if Some(module) == self.module => {
                self.records.used.insert(name);
                let native = self.records.defined.get(&name).filter(|defined| defined.definition.native);
                return Some(native.map_or(Found::Foreign, |defined| Found::Defined(defined.definition)));
            }
            _ => return Some(Found::Foreign),
        };
        if let Some(defined) = self.records.defined.get(&local) {
            self.records.used.insert(local);
            return Some(Found::Defined(defined.definition));
        }
        match self.offers_guesses().then(|| closest(local, self.records.defined.keys().copied())).flatten() {
            Some(guess) => self.error(anno, (atom!("undefined_record"), local, guess)),
            None => self.error(anno, (atom!("undefined_record"), local)),
        }
        None
    }

    /// Whether the field may be there. A native record's value has its own list of fields.
    fn check_field(
        &mut self,
        record: &RecordDefinition,
        name: RecordName,
        field: Name,
        is_fatal: bool,
    ) -> bool {
        if self.records.defined[&record.name].positions.contains_key(&field.atom) {
            return true;
        }
        let (tag, is_fatal) = (atom!("undefined_field"), is_fatal || !record.native);
        match closest(field.atom, record.fields.iter().map(|field| field.name.atom)) {
            _ if !is_fatal => self.warn_of("undefined_field", field.anno, (tag, name, field.atom)),
            Some(guess) => self.error(field.anno, (tag, name, field.atom, guess)),
            None => self.error(field.anno, (tag, name, field.atom)),
        }
        !is_fatal
    }

    pub(crate) fn record_test(&mut self, anno: Anno, name: Atom) {
        self.find_record(anno, RecordName::Local(name));
    }

    pub(crate) fn record_index(&mut self, anno: Anno, name: Atom, field: Name) {
        match self.find_record(anno, RecordName::Local(name)) {
            Some(Found::Defined(record)) if !record.native => {
                _ = self.check_field(record, RecordName::Local(name), field, true)
            }
            Some(_) => self.error(anno, (atom!("native_record_illegal_record_index"), name, field.atom)),
            None => {}
        }
    }

    pub(crate) fn record_access(&mut self, anno: Anno, name: RecordName, field: Name) {
        if let Some(Found::Defined(record)) = self.find_record(anno, name) {
            self.check_field(record, name, field, false);
        }
    }

    pub(crate) fn check_record_value(&mut self, anno: Anno, value: &Expr) {
        use ExprKind::*;
        let is_no_record = matches!(
            value.kind,
            Atom(_)
                | Integer(_)
                | Char(_)
                | Float(_)
                | String(_)
                | Nil
                | List(..)
                | RecordIndex(..)
                | LocalFun(..)
                | RemoteFun(_)
                | Fun(..)
        ) || matches!(&value.kind, Comprehension(parts) if matches!(parts.template, Template::List(_)));
        if is_no_record {
            self.warn(anno, atom!("invalid_record"));
        }
    }

    /// As on stock, this is not a use of the record.
    pub(crate) fn record_info(&mut self, anno: Anno, arguments: &[Expr]) {
        let [Expr { kind: ExprKind::Atom(question), anno: first }, Expr { kind: ExprKind::Atom(name), .. }] =
            arguments
        else {
            return self.error(anno, atom!("illegal_record_info"));
        };
        if !matches!(question.text(), "fields" | "size") {
            return self.error(*first, atom!("illegal_record_info"));
        }
        let was_used = self.records.used.contains(name);
        if let Some(Found::Foreign | Found::Defined(RecordDefinition { native: true, .. })) =
            self.find_record(*first, RecordName::Local(*name))
        {
            self.error(*first, atom!("native_record_illegal_record_info"));
        }
        if !was_used {
            self.records.used.remove(name);
        }
    }

    /// Checks the names in `#name{…}`, and gives the values that are still to be checked.
    pub(crate) fn record_fields(
        &mut self,
        anno: Anno,
        name: RecordName,
        fields: &'m [RecordField],
        purpose: Use<'m>,
    ) -> Vec<&'m Expr> {
        let creates = matches!(purpose, Use::Create | Use::CreateInGuard);
        if let Use::Update(base) = purpose {
            self.check_record_value(anno, base);
            self.check_updated(anno, base);
        }
        if creates && name == RecordName::Any {
            self.error(anno, (atom!("undefined_native_record"), atom!("_")));
        }
        let record = match self.find_record(anno, name) {
            None => return Vec::new(),
            Some(Found::Defined(record)) => Some(record),
            Some(Found::Foreign) => None,
        };
        let is_native = record.is_none_or(|record| record.native);
        if is_native && matches!(purpose, Use::CreateInGuard) {
            self.error(anno, atom!("native_record_in_guard"));
            return Vec::new();
        }
        let is_checked_now = creates && matches!(name, RecordName::Local(_));
        let (mut given, mut values, mut others) = (HashSet::default(), Vec::new(), None);
        for field in fields {
            let Name { anno, atom } = field.name;
            match (field.is_variable, atom.text(), purpose) {
                (false, ..) if !given.insert(atom) => {
                    self.error(field.anno, (atom!("redefine_field"), name, atom))
                }
                (false, ..)
                    if record.is_some_and(|record| {
                        !self.check_field(record, name, field.name, is_checked_now)
                    }) => {}
                (false, ..) => values.push(&field.value),
                (_, "_", _) if is_native => self.error(anno, atom!("native_record_illegal_multi_field_init")),
                (_, "_", Use::Update(_)) => self.error(anno, (atom!("wildcard_in_update"), name)),
                (_, "_", _) if others.replace(anno).is_some() => {
                    self.error(anno, atom!("bad_multi_field_init"))
                }
                (_, "_", _) => values.push(&field.value),
                _ => self.error(anno, (atom!("field_name_is_variable"), name, atom)),
            }
        }
        let Some(record) = record.filter(|_| creates || others.is_some()) else { return values };
        let mut omitted =
            record.fields.iter().enumerate().filter(|(_, field)| !given.contains(&field.name.atom));
        match others {
            Some(place) if !creates && omitted.next().is_none() => {
                self.error(place, atom!("bad_multi_field_init"))
            }
            Some(_) => {}
            None if is_native && values.len() < fields.len() => {}
            None => omitted.for_each(|(position, field)| match &field.default {
                None if is_native && is_checked_now => {
                    self.error(anno, (atom!("novalue"), name, field.name.atom))
                }
                None if is_native => self.warn_of("novalue", anno, (atom!("novalue"), name, field.name.atom)),

                None => {}
                Some(default) => {
                    let (calls, records) = &self.records.defined[&record.name].needs[position];
                    self.functions.callees.extend(calls);
                    self.records.used.extend(records);
                    if matches!(purpose, Use::CreateInGuard) {
                        self.default_in_guard(anno, default);
                    }
                }
            }),
        }
        values
    }

    fn default_in_guard(&mut self, anno: Anno, default: &'m Expr) {
        let Some(part) = self.part_foreign_to_guards(default) else { return };
        let function = match &part.kind {
            ExprKind::Call(callee, arguments) => {
                callee.as_atom().map(|name| FunctionName { name, arity: arguments.len() as u32 })
            }
            _ => None,
        };
        match function.filter(|&function| self.is_own_function(function)) {
            Some(function) => self.error(anno, (atom!("illegal_guard_local_call"), function)),
            None => self.error(anno, atom!("illegal_guard_expr")),
        }
    }

    /// Whether the defaults that `#name{fields}` takes are all fit for a guard.
    pub(crate) fn is_created_in_guards(&self, name: RecordName, fields: &[RecordField]) -> bool {
        let RecordName::Local(name) = name else { return false };
        let Some(defined) = self.records.defined.get(&name).filter(|defined| !defined.definition.native)
        else {
            return false;
        };
        defined.definition.fields.iter().all(|field| {
            // A default that names its own record is an error already, and must not be followed for ever.
            let is_fit = |default: &'m Expr| {
                !default.contains(|part| matches!(part.kind, ExprKind::Record(_, RecordName::Local(inner), _) if !self.is_defined_before(inner, defined)))
                    && self.part_foreign_to_guards(default).is_none()
            };
            fields.iter().any(|given| given.is_variable || given.name.atom == field.name.atom) || field.default.as_ref().is_none_or(is_fit)
        })
    }

    fn is_defined_before(&self, name: Atom, later: &Defined<'m>) -> bool {
        self.records.defined.get(&name).is_some_and(|defined| defined.order < later.order)
    }

    /// `#name{field :: Type}` in a type. Gives whether there is such a record.
    pub(crate) fn record_type(&mut self, anno: Anno, name: RecordName, fields: &[Name]) -> bool {
        let found = self.find_record(anno, name);
        match found {
            Some(Found::Defined(record)) if !record.native => {
                let mut seen = HashSet::default();
                for &field in fields {
                    if !seen.insert(field.atom) {
                        self.error(field.anno, (atom!("redefine_field"), name, field.atom));
                    } else {
                        self.check_field(record, name, field, true);
                    }
                }
            }
            Some(_) if !fields.is_empty() => self.error(fields[0].anno, atom!("native_record_field_types")),
            _ => {}
        }
        found.is_some()
    }

    pub(crate) fn finish_records(&mut self) {
        let Records { defined, exported, mut used, .. } = std::mem::take(&mut self.records);
        for (&name, &place) in &exported {
            match defined.get(&name) {
                Some(defined) if defined.definition.native => {}
                Some(_) => self.error(place, atom!("tuple_record_export")),
                None => self.error(place, (atom!("undefined_native_record"), name)),
            }
        }
        used.extend(exported.into_keys());
        used.extend(self.options.listed::<Atom>(atom!("nowarn_unused_record")));
        for (name, defined) in defined {
            if !used.contains(&name) && Some(defined.place.file) == self.source {
                self.warn_of("unused_record", defined.place, (atom!("unused_record"), name));
            }
        }
    }
}
