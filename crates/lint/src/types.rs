//! Type definitions, specs and callbacks.

use foldhash::{HashMap, HashSet};
use purlin_syntax::ast::*;
use purlin_syntax::{builtins, evaluate};
use purlin_term::{Atom, Heap, Term, atom, order};

use crate::calls::Subject;
use crate::functions::is_implicit;
use crate::{Linter, Place};

/// A type's name and number of parameters.
type TypeName = FunctionName;

#[derive(Default)]
pub(crate) struct Types<'m> {
    /// Those of the whole module, known before any form is checked.
    declared: HashSet<TypeName>,
    defined: HashMap<TypeName, (Place<'m>, Visibility)>,
    exported: HashMap<TypeName, Place<'m>>,
    /// Each use, and the definition that it is in, if any.
    uses: Vec<(TypeName, Place<'m>, Option<TypeName>)>,
    owner: Option<TypeName>,
    specs: HashMap<FunctionName, Place<'m>>,
}

/// The type variables of one definition or signature, each with its place while it has occurred only once.
type Occurrences = HashMap<Atom, Option<Anno>>;

fn name_of(definition: &TypeDefinition) -> TypeName {
    TypeName { name: definition.name, arity: definition.parameters.len() as u32 }
}

fn occur(seen: &mut Occurrences, name: Atom, anno: Anno) {
    seen.entry(name).and_modify(|only| *only = None).or_insert(Some(anno));
}

fn integer_value<'a>(heap: &'a Heap, of: &Type) -> Option<Term<'a>> {
    let value = match &of.kind {
        TypeKind::Integer(value) => heap.make(value),
        TypeKind::Char(code) => heap.make(*code),
        TypeKind::Unary(op, operand) => evaluate::unary(heap, *op, integer_value(heap, operand)?)?,
        TypeKind::Binary(op, left, right) => {
            evaluate::binary(heap, *op, integer_value(heap, left)?, integer_value(heap, right)?)?
        }
        _ => return None,
    };
    value.is_integer().then_some(value)
}

impl Types<'_> {
    pub fn declare(&mut self, definition: &TypeDefinition) {
        self.declared.insert(name_of(definition));
    }
}

impl<'m> Linter<'m> {
    pub(crate) fn type_definition(&mut self, anno: Anno, definition: &'m TypeDefinition) {
        let name = name_of(definition);
        if self.types.defined.contains_key(&name) {
            return self.error(anno, (atom!("redefine_type"), name));
        }
        if builtins::is_type(name.name, name.arity as usize)
            && self.module != Some(atom!("erlang"))
            && !self.options.lists(atom!("nowarn_redefined_builtin_type"), name)
        {
            self.warn_of("redefined_builtin_type", anno, (atom!("redefine_builtin_type"), name));
        }
        self.types.defined.insert(name, (self.place(anno), definition.visibility));
        let mut seen = Occurrences::default();
        definition.parameters.iter().for_each(|parameter| occur(&mut seen, parameter.atom, parameter.anno));
        self.types.owner = Some(name);
        self.check_type(&definition.body, &mut seen);
        self.types.owner = None;
        self.report_singletons(seen);
    }

    pub(crate) fn field_types(&mut self, record: &'m RecordDefinition) {
        let mut seen = Occurrences::default();
        record
            .fields
            .iter()
            .flat_map(|field| &field.declared_type)
            .for_each(|declared| self.check_type(declared, &mut seen));
        self.report_singletons(seen);
    }

    fn report_singletons(&mut self, seen: Occurrences) {
        for (name, only) in seen {
            if let Some(anno) = only.filter(|_| !name.text().starts_with('_')) {
                self.error(anno, (atom!("singleton_typevar"), name));
            }
        }
    }

    pub(crate) fn spec(&mut self, anno: Anno, spec: &'m Spec) {
        let FunctionName { name, arity } = spec.function;
        spec.module.into_iter().for_each(|module| self.check_module_name(anno, module));
        match spec.module {
            Some(module) if spec.callback => {
                return self.error(anno, (atom!("bad_callback"), (module, name, arity)));
            }
            Some(module) if Some(module) != self.module => {
                self.error(anno, (atom!("bad_module"), (module, name, arity)))
            }
            _ if spec.callback => {
                if !self.behaviours.add_callback(spec.function, self.place(anno)) {
                    return self.error(anno, (atom!("redefine_callback"), spec.function));
                }
            }
            module => match (self.types.specs.insert(spec.function, self.place(anno)), module) {
                (Some(_), Some(module)) => {
                    return self.error(anno, (atom!("redefine_spec"), (module, name, arity)));
                }
                (Some(_), None) => return self.error(anno, (atom!("redefine_spec"), spec.function)),
                (None, _) => {}
            },
        }
        for signature in &spec.signatures {
            if signature.arguments().is_none_or(|arguments| arguments.len() != arity as usize) {
                self.error(
                    signature.anno,
                    if spec.callback { atom!("callback_wrong_arity") } else { atom!("spec_wrong_arity") },
                );
            }
            let mut seen = Occurrences::default();
            self.check_type(signature, &mut seen);
            self.report_singletons(seen);
        }
    }

    fn use_type(&mut self, anno: Anno, name: Atom, arguments: &[Type]) {
        self.types.uses.push((
            TypeName { name, arity: arguments.len() as u32 },
            self.place(anno),
            self.types.owner,
        ));
    }

    fn check_type(&mut self, checked: &'m Type, seen: &mut Occurrences) {
        let anno = checked.anno;
        let parts = match &checked.kind {
            TypeKind::Var(name) => return occur(seen, *name, anno),
            TypeKind::Unary(..) | TypeKind::Binary(..) if integer_value(&Heap::new(), checked).is_none() => {
                return self.error(anno, (atom!("type_syntax"), atom!("integer")));
            }
            TypeKind::Annotated(_, inner) => return self.check_type(inner, seen),
            TypeKind::Bounded(signature, constraints) => {
                let bounds =
                    constraints.iter().flat_map(|constraint| [&constraint.variable, &constraint.bound]);
                return [&**signature].into_iter().chain(bounds).for_each(|part| self.check_type(part, seen));
            }
            TypeKind::AnyOf(name) if self.types.declared.contains(&TypeName { name: *name, arity: 0 }) => {
                return self.use_type(anno, *name, &[]);
            }
            TypeKind::User(name, arguments) => {
                self.use_type(anno, *name, arguments);
                arguments
            }
            TypeKind::Remote(module, name, arguments) => {
                self.check_module_name(anno, module.atom);
                self.check_status(
                    anno,
                    Subject::Type,
                    module.atom,
                    TypeName { name: name.atom, arity: arguments.len() as u32 },
                );
                if Some(module.atom) == self.module {
                    self.use_type(anno, name.atom, arguments);
                }
                arguments
            }
            TypeKind::Builtin(name, parts) => return self.check_builtin(anno, *name, parts, seen),
            _ => return,
        };
        parts.iter().for_each(|part| self.check_type(part, seen));
    }

    fn check_builtin(&mut self, anno: Anno, name: Atom, parts: &'m [Type], seen: &mut Occurrences) {
        match (name.text(), parts) {
            (kind @ ("range" | "binary"), [first, second]) => {
                let heap = Heap::new();
                let is_natural = |value| order::compare(value, Term::int(0)).is_ge();
                let is_valid = integer_value(&heap, first).zip(integer_value(&heap, second)).is_some_and(
                    |(first, second)| {
                        if kind == "range" {
                            order::compare(first, second).is_lt()
                        } else {
                            is_natural(first) && is_natural(second)
                        }
                    },
                );
                if !is_valid {
                    self.error(anno, (atom!("type_syntax"), name));
                }
            }
            ("record", [record, fields @ ..]) => {
                let record = match record.kind {
                    TypeKind::Atom(name) => RecordName::Local(name),
                    TypeKind::RecordName(module, name) => RecordName::Remote(module.atom, name.atom),
                    _ => return self.error(anno, (atom!("type_syntax"), name)),
                };
                let names = fields.iter().filter_map(|field| match &field.kind {
                    TypeKind::Builtin(_, parts)
                        if let Some(&Type { anno, kind: TypeKind::Atom(atom) }) = parts.first() =>
                    {
                        Some(Name { anno, atom })
                    }
                    _ => None,
                });
                if self.record_type(anno, record, &names.collect::<Vec<_>>()) {
                    fields.iter().for_each(|field| self.check_type(field, seen));
                }
            }
            // A variable that occurs once in each of two members is still unbound in both.
            ("union", _) => {
                let mut joined = Occurrences::default();
                for part in parts {
                    let mut own = Occurrences::default();
                    self.check_type(part, &mut own);
                    for (name, only) in own {
                        joined.entry(name).and_modify(|other| *other = only.and(*other)).or_insert(only);
                    }
                }
                for (name, only) in joined {
                    seen.entry(name).and_modify(|other| *other = None).or_insert(only);
                }
            }
            _ => {
                if builtins::is_type(name, parts.len())
                    && self.types.declared.contains(&TypeName { name, arity: parts.len() as u32 })
                {
                    self.use_type(anno, name, parts);
                }
                parts.iter().for_each(|part| self.check_type(part, seen));
            }
        }
    }

    pub(crate) fn export_types(&mut self, anno: Anno, value: Term<'_>) {
        let Some(names) = value.decode::<Vec<TypeName>>() else {
            return self.error(anno, (atom!("bad_export_type"), &Constant::new(value)));
        };
        for name in names {
            if self.types.exported.insert(name, self.place(anno)).is_some() {
                self.warn(anno, (atom!("duplicated_export_type"), name));
            }
        }
    }

    pub(crate) fn finish_types(&mut self) {
        let Types { defined, exported, mut uses, specs, .. } = std::mem::take(&mut self.types);
        uses.extend(exported.iter().map(|(&name, &place)| (name, place, None)));
        let mut needs: HashMap<Option<TypeName>, Vec<TypeName>> = HashMap::default();
        for (name, place, owner) in uses {
            needs.entry(owner).or_default().push(name);
            if !defined.contains_key(&name) {
                self.error(place, (atom!("undefined_type"), name));
            }
        }
        let (mut pending, mut used) = (needs.remove(&None).unwrap_or_default(), HashSet::default());
        pending.extend(self.options.listed::<TypeName>(atom!("nowarn_unused_type")));
        while let Some(name) = pending.pop() {
            used.insert(name);
            pending.extend(needs.remove(&Some(name)).unwrap_or_default());
        }
        for (name, (place, visibility)) in defined {
            if !used.contains(&name) && Some(place.file) == self.source {
                self.warn_of("unused_type", place, (atom!("unused_type"), name));
            }
            if visibility == Visibility::Opaque && !exported.contains_key(&name) {
                self.warn(place, (atom!("not_exported_opaque"), name));
            }
        }
        self.match_specs(&specs);
    }

    fn match_specs(&mut self, specs: &HashMap<FunctionName, Place<'m>>) {
        for (&name, &place) in specs {
            if !self.functions.local.contains(&name) && !is_implicit(name) {
                self.error(place, (atom!("spec_fun_undefined"), name));
            }
        }
        let [all, exported, documented] = ["missing_spec_all", "missing_spec", "missing_spec_documented"]
            .map(|kind| self.options.warns(kind));
        let needs_spec = |name| {
            all || self.is_exported(name)
                && (exported || documented && !self.attributes.hidden.contains(&name))
        };
        let lacking = self
            .functions
            .defined
            .iter()
            .filter(|&(&name, _)| needs_spec(name) && !specs.contains_key(&name));
        for (name, place) in lacking.map(|(&name, &(place, _))| (name, place)).collect::<Vec<_>>() {
            self.warn(place, (atom!("missing_spec"), name));
        }
    }
}
