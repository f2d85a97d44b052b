//! Which Core variable each Erlang variable stands for.

use std::ops::Range;

use foldhash::HashMap;
use purlin_core::Var;
use purlin_term::Atom;

#[derive(Default)]
pub struct Scope {
    /// Each with its place in the trail.
    bound: HashMap<Atom, (Var, usize)>,
    /// Each binding, with the one that it replaced.
    trail: Vec<(Atom, Option<(Var, usize)>)>,
    /// Parts of the trail that neighbouring operands made.
    siblings: Vec<Range<usize>>,
    /// How many of those are outside the innermost fun.
    hidden: usize,
}

impl Scope {
    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn get(&self, name: Atom) -> Option<Var> {
        self.bound.get(&name).map(|&(var, _)| var)
    }

    /// The variable that a pattern must compare with. Those bound before `shadows` are replaced instead.
    pub fn repeated(&self, name: Atom, shadows: usize) -> Option<Var> {
        let &(var, place) = self.bound.get(&name)?;
        (place >= shadows && !self.siblings[..self.hidden].iter().any(|range| range.contains(&place)))
            .then_some(var)
    }

    pub fn bind(&mut self, name: Atom, var: Var) {
        let replaced = self.bound.insert(name, (var, self.trail.len()));
        self.trail.push((name, replaced));
    }

    /// An operand that matches what its neighbour bound has bound it too, as far as its own funs can tell.
    pub fn claim(&mut self, name: Atom) {
        if let Some(&(var, place)) = self.bound.get(&name)
            && self.siblings.iter().any(|range| range.contains(&place))
        {
            self.bind(name, var);
        }
    }

    pub fn bound_since(&self, mark: usize) -> Vec<(Atom, Var)> {
        self.trail[mark..].iter().filter_map(|&(name, _)| Some((name, self.get(name)?))).collect()
    }

    pub fn roll_back(&mut self, mark: usize) {
        for (name, replaced) in self.trail.drain(mark..).rev() {
            match replaced {
                Some(binding) => self.bound.insert(name, binding),
                None => self.bound.remove(&name),
            };
        }
    }

    pub fn hide_from_funs(&mut self, since: usize) {
        self.siblings.push(since..self.trail.len());
    }

    pub fn unhide(&mut self) {
        self.siblings.pop();
    }

    /// Gives what [`Scope::leave_fun`] needs.
    pub fn enter_fun(&mut self) -> usize {
        std::mem::replace(&mut self.hidden, self.siblings.len())
    }

    pub fn leave_fun(&mut self, outer: usize) {
        self.hidden = outer;
    }
}
