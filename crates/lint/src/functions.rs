//! Which functions there are, which are exported or imported, and which are reached.

use foldhash::{HashMap, HashSet};
use purlin_syntax::ast::*;
use purlin_syntax::builtins;
use purlin_term::{Atom, atom};

use crate::{Linter, Place, closest};

const MAX_ARGUMENTS: u32 = 255;

#[derive(Default)]
pub(crate) struct Functions<'m> {
    /// Those of the whole module, known before any form is checked.
    pub local: HashSet<FunctionName>,
    pub defined: HashMap<FunctionName, (Place<'m>, Vec<FunctionName>)>,
    pub exported: HashMap<FunctionName, Place<'m>>,
    pub imported: HashMap<FunctionName, Import<'m>>,
    pub not_auto_imported: HashSet<FunctionName>,
    pub none_auto_imported: bool,
    pub exports_all: bool,
    /// What the function that is being checked calls.
    pub callees: Vec<FunctionName>,
    /// Uses of functions that do not exist.
    pub missing: Vec<(FunctionName, Place<'m>)>,
    /// Calls of the form `?MODULE:name(…)`.
    pub called_by_module: Vec<(FunctionName, Place<'m>)>,
    /// Those that the runtime calls.
    pub entry_points: Vec<FunctionName>,
}

pub(crate) struct Import<'m> {
    pub module: Atom,
    place: Place<'m>,
    pub is_used: bool,
}

/// The functions that the compiler adds to every module.
pub(crate) fn is_implicit(function: FunctionName) -> bool {
    matches!((function.name.text(), function.arity), ("module_info", 0 | 1) | ("record_info", 2))
}

impl<'m> Linter<'m> {
    pub(crate) fn survey(&mut self, forms: &'m [Form]) {
        for form in forms {
            match &form.kind {
                FormKind::Function(function) => _ = self.functions.local.insert(function.name),
                FormKind::Type(definition) => self.types.declare(definition),
                _ => {}
            }
        }
        self.functions.not_auto_imported = self.options.listed(atom!("no_auto_import")).collect();
        self.functions.none_auto_imported = self.options.has(atom!("no_auto_import"));
        self.functions.exports_all = self.options.has(atom!("export_all"));
    }

    pub(crate) fn is_own_function(&self, function: FunctionName) -> bool {
        self.functions.local.contains(&function) || self.functions.imported.contains_key(&function)
    }

    pub(crate) fn is_auto_imported(&self, function: FunctionName) -> bool {
        builtins::is_auto_imported(function.name, function.arity as usize)
            && !self.functions.none_auto_imported
            && !self.functions.not_auto_imported.contains(&function)
    }

    /// Whether a call by this name alone goes to the module `erlang`.
    pub(crate) fn reaches_erlang(&self, function: FunctionName) -> bool {
        match self.functions.imported.get(&function) {
            Some(import) => import.module == atom!("erlang"),
            None => !self.functions.local.contains(&function) && self.is_auto_imported(function),
        }
    }

    pub(crate) fn is_exported(&self, function: FunctionName) -> bool {
        self.functions.exported.contains_key(&function)
            || self.functions.exports_all && self.functions.local.contains(&function)
    }

    pub(crate) fn function(&mut self, anno: Anno, function: &'m Function) {
        let name = function.name;
        if self.functions.defined.contains_key(&name) || is_implicit(name) {
            self.error(anno, (atom!("redefine_function"), name));
        } else if self.functions.imported.contains_key(&name) {
            self.error(anno, (atom!("define_import"), name));
        }
        if name.arity > MAX_ARGUMENTS {
            self.error(anno, (atom!("too_many_arguments"), name.arity));
        }
        function.clauses.iter().for_each(|clause| self.function_clause(clause));
        let place = self.place(anno);
        self.functions
            .defined
            .entry(name)
            .or_insert((place, Vec::new()))
            .1
            .append(&mut self.functions.callees);
    }

    pub(crate) fn export(&mut self, anno: Anno, names: &[FunctionName]) {
        for &name in names {
            let place = self.place(anno);
            if self.functions.exported.insert(name, place).is_some() {
                self.warn(anno, (atom!("duplicated_export"), name));
            }
        }
    }

    pub(crate) fn import(&mut self, anno: Anno, module: Atom, names: &[FunctionName]) {
        self.check_module_name(anno, module);
        let mut is_accepted = true;
        for &name in &names.iter().copied().collect::<std::collections::BTreeSet<_>>() {
            if let Some(earlier) = self.functions.imported.get(&name) {
                is_accepted = false;
                self.error(anno, (atom!("redefine_import"), (name, earlier.module)));
            } else if self.is_auto_imported(name) && !self.options.lists(atom!("nowarn_bif_clash"), name) {
                self.warn_of("bif_clash", anno, (atom!("redefine_bif_import"), name));
            }
        }
        let place = self.place(anno);
        let imports = names
            .iter()
            .filter(|_| is_accepted)
            .map(|&name| (name, Import { module, place, is_used: false }));
        self.functions.imported.extend(imports);
    }

    /// Reports `{Tag, Function}`, with a guess at what was meant if there is one.
    pub(crate) fn report_undefined(&mut self, place: Place<'m>, tag: Atom, function: FunctionName) {
        let is_candidate =
            |local: &&FunctionName| local.name == function.name || local.arity == function.arity;
        let names = self.functions.local.iter().filter(is_candidate).map(|local| local.name);
        let Some(name) = self.offers_guesses().then(|| closest(function.name, names)).flatten() else {
            return self.error(place, (tag, function));
        };
        let mut arities: Vec<_> =
            self.functions.local.iter().filter(|local| local.name == name).map(|local| local.arity).collect();
        arities.sort_unstable();
        if arities.contains(&function.arity) {
            arities = vec![function.arity];
        }
        self.error(place, (tag, function, (name, arities)));
    }

    pub(crate) fn finish_functions(&mut self) {
        let exported: Vec<_> = self.functions.exported.iter().map(|(&name, &place)| (name, place)).collect();
        let is_generated = |name: FunctionName| {
            name.name == atom!("behaviour_info") && name.arity == 1 && self.behaviours.has_callbacks()
        };
        let mut missing = std::mem::take(&mut self.functions.missing);
        missing.extend(&exported);
        missing.retain(|&(name, _)| {
            !self.functions.local.contains(&name) && !is_implicit(name) && !is_generated(name)
        });
        let mut hidden = std::mem::take(&mut self.functions.called_by_module);
        hidden.retain(|&(name, _)| !self.is_exported(name) && !is_implicit(name) && !is_generated(name));
        for (name, place) in missing {
            self.report_undefined(place, atom!("undefined_function"), name);
        }
        for (function, place) in hidden {
            let module = self.module.unwrap_or(atom::UNDEFINED);
            self.warn_of(
                "unexported_function",
                place,
                (atom!("unexported_function"), (module, function.name, function.arity)),
            );
        }
        for (name, import) in
            std::mem::take(&mut self.functions.imported).into_iter().filter(|(_, import)| !import.is_used)
        {
            self.warn_of("unused_import", import.place, (atom!("unused_import"), (name, import.module)));
        }
        if !self.functions.exports_all && self.options.warns("unused_function") {
            self.report_unreached(exported.into_iter().map(|(name, _)| name).collect());
        }
    }

    fn report_unreached(&mut self, mut pending: Vec<FunctionName>) {
        pending.extend(&self.functions.entry_points);
        pending.extend(self.options.listed::<FunctionName>(atom!("nowarn_unused_function")));
        let mut unreached: HashMap<_, _> = self.functions.defined.iter().collect();
        while let Some(name) = pending.pop() {
            pending.extend(unreached.remove(&name).into_iter().flat_map(|(_, callees)| callees));
        }
        let unreached: Vec<_> = unreached.into_iter().map(|(&name, &(place, _))| (name, place)).collect();
        for (name, place) in unreached.into_iter().filter(|&(name, _)| !is_implicit(name)) {
            self.warn(place, (atom!("unused_function"), name));
        }
    }
}
