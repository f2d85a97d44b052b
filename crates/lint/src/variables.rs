//! Which variables are bound, on which paths, and which have been used.
//!
//! There is one scope, with a log of its changes. A construct checks a part, takes that part's bindings back
//! out, and then puts in what the language says they amount to.

use foldhash::{HashMap, HashSet};
use purlin_syntax::ast::Anno;
use purlin_term::{Atom, atom};

use crate::{Linter, closest};

/// A construct that a variable was bound in.
pub(crate) type Origin = (Atom, Anno);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Bound,
    /// Bound in every clause of a construct.
    Exported(Origin),
    /// Bound in an operand, an argument or an element.
    Escaped(Origin),
    Unsafe(Origin),
    /// A handler's stack trace, while its guard is checked.
    Stacktrace,
}

#[derive(Clone)]
pub(crate) struct Variable {
    pub status: Status,
    /// Where it has been bound and not used since.
    pub unused: Vec<Anno>,
}

enum Change {
    /// With the variable that it hides.
    Bound(Option<Variable>),
    /// A complaint about its status has been made, and should not be repeated on this path.
    Settled(Status),
}

#[derive(Default)]
pub(crate) struct Variables {
    scope: HashMap<Atom, Variable>,
    log: Vec<(Atom, Change)>,
    /// Whether the default of a record field is being checked, where only a fun may have variables.
    pub in_record_default: bool,
}

/// What a part of the code did to the scope.
#[derive(Default)]
pub(crate) struct Effects {
    pub bound: Vec<(Atom, Variable)>,
    settled: Vec<Atom>,
}

#[derive(Clone, Copy)]
pub(crate) struct Mark(usize);

impl Effects {
    pub fn with_status(mut self, status: Status) -> Effects {
        self.bound.iter_mut().for_each(|(_, variable)| variable.status = status);
        self
    }
}

impl Variables {
    pub fn mark(&self) -> Mark {
        Mark(self.log.len())
    }

    pub fn get(&mut self, name: Atom) -> Option<&mut Variable> {
        self.scope.get_mut(&name)
    }

    pub fn bind(&mut self, name: Atom, variable: Variable) {
        self.log.push((name, Change::Bound(self.scope.insert(name, variable))));
    }

    pub fn settle(&mut self, name: Atom) {
        if let Some(variable) = self.scope.get_mut(&name) {
            self.log.push((name, Change::Settled(std::mem::replace(&mut variable.status, Status::Bound))));
        }
    }

    /// Undoes what has happened since `mark`, except that uses stay counted.
    pub fn take(&mut self, mark: Mark) -> Effects {
        let mut effects = Effects::default();
        let mut settled = HashSet::default();
        for (name, change) in self.log.drain(mark.0..).rev() {
            match change {
                Change::Settled(status) => {
                    self.scope.entry(name).and_modify(|variable| variable.status = status);
                    settled.insert(name);
                }
                Change::Bound(hidden) => {
                    let mut variable = match hidden {
                        Some(hidden) => self.scope.insert(name, hidden),
                        None => self.scope.remove(&name),
                    };
                    if !settled.is_empty() && settled.remove(&name) {
                        variable.iter_mut().for_each(|variable| variable.status = Status::Bound);
                    }
                    effects.bound.extend(variable.map(|variable| (name, variable)));
                }
            }
        }
        effects.settled.extend(settled);
        effects
    }

    /// A variable that is bound already has been matched, which uses it.
    pub fn put(&mut self, effects: Effects) {
        effects.settled.into_iter().for_each(|name| self.settle(name));
        for (name, variable) in effects.bound {
            match self.scope.get_mut(&name) {
                Some(other) => {
                    other.unused.clear();
                    if other.status == Status::Bound || matches!(variable.status, Status::Unsafe(_)) {
                        other.status = variable.status;
                    }
                }
                None => self.bind(name, variable),
            }
        }
    }

    /// Makes what has been bound since `mark` unsafe.
    pub fn taint(&mut self, mark: Mark, origin: Origin) {
        let effects = self.take(mark);
        self.put(effects.with_status(Status::Unsafe(origin)));
    }

    /// Puts in the effects of a part that may not run.
    pub fn put_optional(&mut self, effects: Effects, origin: Origin) {
        self.put(Effects { settled: Vec::new(), ..effects }.with_status(Status::Unsafe(origin)));
    }

    /// Puts in what holds after exactly one of `branches` has run.
    pub fn join(&mut self, branches: Vec<Effects>, origin: Origin) {
        let total = branches.len();
        let mut merged: HashMap<Atom, (usize, Variable)> = HashMap::default();
        for branch in branches {
            branch.settled.into_iter().for_each(|name| self.settle(name));
            for (name, variable) in branch.bound {
                let fresh = Variable { status: Status::Exported(origin), unused: Vec::new() };
                let (count, joined) = merged.entry(name).or_insert((0, fresh));
                *count += 1;
                joined.unused.extend(variable.unused);
                joined.status = match (joined.status, variable.status) {
                    (Status::Unsafe(_), Status::Unsafe(_)) => Status::Unsafe(origin),
                    (_, inner @ Status::Unsafe(_)) => inner,
                    (status, _) => status,
                };
            }
        }
        let bound = merged.into_iter().map(|(name, (count, variable))| match count == total {
            true => (name, variable),
            false => (name, Variable { status: Status::Unsafe(origin), ..variable }),
        });
        self.put(Effects { bound: bound.collect(), settled: Vec::new() });
    }
}

impl Linter<'_> {
    pub(crate) fn read_variable(&mut self, name: Atom, anno: Anno) {
        let Some(variable) = self.variables.get(name) else {
            match self.offers_guesses().then(|| closest(name, self.variables.scope.keys().copied())).flatten()
            {
                Some(guess) => self.error(anno, (atom!("unbound_var"), name, guess)),
                None => self.error(anno, (atom!("unbound_var"), name)),
            }
            return self.variables.bind(name, Variable { status: Status::Bound, unused: Vec::new() });
        };
        variable.unused.clear();
        match variable.status {
            Status::Bound => {}
            Status::Stacktrace => self.error(anno, (atom!("stacktrace_guard"), name)),
            Status::Exported(_) if !self.options.warns("export_vars") => {}
            status => self.complain_of_origin(name, anno, status),
        }
    }

    pub(crate) fn complain_of_origin(&mut self, name: Atom, anno: Anno, status: Status) {
        let about = |tag, (construct, place): Origin| (tag, name, (construct, place.plain()));
        match status {
            Status::Unsafe(origin) => self.error(anno, about(atom!("unsafe_var"), origin)),
            Status::Exported(origin) => self.warn(anno, about(atom!("exported_var"), origin)),
            Status::Escaped(origin) if self.options.warns("export_var_subexpr") => {
                self.warn(anno, about(atom!("export_var_subexpr"), origin));
            }
            Status::Escaped(origin) => {
                self.warn_of("export_vars", anno, about(atom!("exported_var"), origin))
            }
            Status::Bound | Status::Stacktrace => return,
        }
        self.variables.settle(name);
    }

    /// Ends the scope of what has been bound since `mark`.
    pub(crate) fn close_scope(&mut self, mark: Mark) {
        let effects = self.variables.take(mark);
        for (name, variable) in effects.bound {
            for anno in variable.unused.into_iter().filter(|_| !name.text().starts_with('_')) {
                self.warn_of("unused_vars", anno, (atom!("unused_var"), name));
            }
        }
        effects.settled.into_iter().for_each(|name| self.variables.settle(name));
    }

    /// Checks parts that are evaluated in no set order, so that none sees the variables of another.
    pub(crate) fn side_by_side<T>(
        &mut self,
        origin: Option<Origin>,
        parts: impl IntoIterator<Item = T>,
        mut check: impl FnMut(&mut Self, T),
    ) {
        let (mark, mut all) = (self.variables.mark(), Vec::new());
        for part in parts {
            check(self, part);
            if self.variables.log.len() > mark.0 {
                all.push(self.variables.take(mark));
            }
        }
        for mut effects in all {
            for (_, variable) in &mut effects.bound {
                if let (Some(origin), false) = (origin, matches!(variable.status, Status::Unsafe(_))) {
                    variable.status = Status::Escaped(origin);
                }
            }
            self.variables.put(effects);
        }
    }
}
