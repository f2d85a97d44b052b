//! The behaviours that a module follows, and the callbacks that it declares.

use std::collections::BTreeMap;

use foldhash::HashMap;
use purlin_syntax::ast::{Anno, Constant, FunctionName};
use purlin_term::{Atom, Term, atom};

use crate::calls::Subject;
use crate::{Linter, Place};

#[derive(Default)]
pub(crate) struct Behaviours<'m> {
    pub followed: Vec<(Term<'m>, Place<'m>)>,
    callbacks: HashMap<FunctionName, Place<'m>>,
    optional: HashMap<FunctionName, Place<'m>>,
}

impl<'m> Behaviours<'m> {
    pub fn has_callbacks(&self) -> bool {
        !self.callbacks.is_empty()
    }

    /// Says whether it is new.
    pub fn add_callback(&mut self, name: FunctionName, place: Place<'m>) -> bool {
        self.callbacks.insert(name, place).is_none()
    }
}

impl<'m> Linter<'m> {
    pub(crate) fn optional_callbacks(&mut self, anno: Anno, value: Term<'_>) {
        for name in value.decode::<Vec<FunctionName>>().unwrap_or_default() {
            if self.behaviours.optional.insert(name, self.place(anno)).is_some() {
                self.error(anno, (atom!("redefine_optional_callback"), name));
            }
        }
    }

    pub(crate) fn finish_behaviours(&mut self) {
        let Behaviours { followed, callbacks, optional } = std::mem::take(&mut self.behaviours);
        let module = self.module.unwrap_or(atom::UNDEFINED);
        for (name, place) in optional.into_iter().filter(|(name, _)| !callbacks.contains_key(name)) {
            self.error(place, (atom!("undefined_callback"), (module, name.name, name.arity)));
        }
        if self.functions.local.contains(&FunctionName { name: atom!("behaviour_info"), arity: 1 }) {
            for (name, place) in callbacks {
                self.error(place, (atom!("behaviour_info"), (module, name.name, name.arity)));
            }
        }
        if !self.options.warns("behaviours") {
            return;
        }
        let mut claimed: BTreeMap<FunctionName, (Atom, Anno)> = BTreeMap::new();
        for (behaviour, place) in followed {
            let Some(behaviour) = behaviour.as_atom() else {
                self.warn_of(
                    "undefined_behaviour",
                    place,
                    (atom!("undefined_behaviour"), &Constant::new(behaviour)),
                );
                continue;
            };
            self.check_module_name(place, behaviour);
            for name in self.follow(behaviour, place) {
                let (first, first_place) = *claimed.entry(name).or_insert((behaviour, place.anno.plain()));
                if (first, first_place) != (behaviour, place.anno.plain()) {
                    let conflict = (atom!("conflicting_behaviours"), name, behaviour, first_place, first);
                    self.warn_of("conflicting_behaviours", place, conflict);
                }
            }
        }
    }

    /// Gives the callbacks that the module must have or does have.
    fn follow(&mut self, behaviour: Atom, place: Place<'m>) -> Vec<FunctionName> {
        let [all, optional] = [atom!("callbacks"), atom!("optional_callbacks")]
            .map(|question| self.libraries.behaviour_info(behaviour, question));
        let mut complain = |kind: &str| {
            self.warn_of(kind, place, (Atom::named(kind), behaviour));
            Vec::new()
        };
        let mut all = match all.as_ref().map(Constant::get) {
            None => return complain("undefined_behaviour"),
            Some(answer) if answer == atom::UNDEFINED => return complain("undefined_behaviour_callbacks"),
            Some(answer) => answer.decode().unwrap_or_else(|| complain("ill_defined_behaviour_callbacks")),
        };
        let optional = optional.as_ref().map(Constant::get).filter(|answer| *answer != atom::UNDEFINED);
        let optional: Vec<FunctionName> = optional.map_or(Vec::new(), |answer| {
            answer.decode().unwrap_or_else(|| complain("ill_defined_optional_callbacks"))
        });
        all.retain(|&name| self.is_exported(name) || !optional.contains(&name));
        for &name in &all {
            match self.is_exported(name) {
                true => self.check_status(place, Subject::Callback, behaviour, name),

                false => self.warn_of(
                    "undefined_behaviour_func",
                    place,
                    (atom!("undefined_behaviour_func"), name, behaviour),
                ),
            }
        }
        all
    }
}
