//! The head of a clause.

use std::collections::BTreeMap;

use purlin_term::depth::Depth;
use purlin_term::order::equal_exact;
use purlin_term::{OwnedTerm, Term, atom};
use smallvec::SmallVec;

use super::{MAX_DEPTH, SpecError, invalid};

/// For each `'$N'`, its place among the bindings, which are in the order of first occurrence.
pub type Variables = BTreeMap<u32, usize>;
pub type Bindings<'t> = SmallVec<[Term<'t>; 8]>;

pub enum Pattern {
    Any,
    /// The first occurrence of a variable.
    Bind(usize),
    Bound(usize),
    Constant(OwnedTerm),
    Tuple(Vec<Pattern>),
    /// The elements, then the tail.
    List(Vec<Pattern>),
    Map(Vec<(OwnedTerm, Pattern)>),
}

/// The number of `'$N'`.
pub fn variable(term: Term<'_>) -> Option<u32> {
    let digits = term.as_atom()?.text().strip_prefix('$')?;
    let is_plain = digits == "0" || digits.starts_with(|first| matches!(first, '1'..='9'));
    digits.parse().ok().filter(|_| is_plain)
}

/// Whether the pattern matches nothing but itself. A map also matches larger maps.
pub fn is_ground(pattern: Term<'_>) -> bool {
    is_ground_at(pattern, Depth::default())
}

fn is_ground_at(mut term: Term<'_>, depth: Depth) -> bool {
    while let Some([others @ .., last]) = term.as_tuple().or(term.as_cell().map(|cell| &cell[..])) {
        if !others.iter().all(|&part| depth.deeper(|depth| is_ground_at(part, depth))) {
            return false;
        }
        term = *last;
    }
    term.as_atom().map_or(!term.is_map(), |name| name != atom!("_") && variable(term).is_none())
}

/// The elements of a list, then its tail.
pub fn list_parts(list: Term<'_>) -> Vec<Term<'_>> {
    let mut cells = list.cells();
    let mut parts: Vec<_> = cells.by_ref().collect();
    parts.push(cells.rest());
    parts
}

impl Pattern {
    pub fn compile(term: Term<'_>, variables: &mut Variables) -> Result<Pattern, SpecError> {
        Pattern::compile_at(term, variables, 0)
    }

    fn compile_at(term: Term<'_>, variables: &mut Variables, depth: usize) -> Result<Pattern, SpecError> {
        if is_ground(term) {
            return Ok(Pattern::Constant(OwnedTerm::new(term)));
        } else if depth > MAX_DEPTH {
            return Err(SpecError::TooDeep);
        } else if let Some(number) = variable(term) {
            let next = variables.len();
            let place = *variables.entry(number).or_insert(next);
            return Ok(if place == next { Pattern::Bind(place) } else { Pattern::Bound(place) });
        }
        let mut compile = |part| Pattern::compile_at(part, variables, depth + 1);
        if let Some(elements) = term.as_tuple() {
            elements.iter().copied().map(compile).collect::<Result<_, _>>().map(Pattern::Tuple)
        } else if term.is_cons() {
            list_parts(term).into_iter().map(compile).collect::<Result<_, _>>().map(Pattern::List)
        } else if let Some(map) = term.as_map() {
            let pairs = map.iter().map(|(key, value)| match key == atom!("_") || variable(key).is_some() {
                true => invalid("A variable is the key of a map in a head."),
                false => Ok((OwnedTerm::new(key), compile(value)?)),
            });
            pairs.collect::<Result<_, _>>().map(Pattern::Map)
        } else {
            Ok(Pattern::Any)
        }
    }

    pub fn as_constant(&self) -> Option<Term<'_>> {
        if let Pattern::Constant(constant) = self { Some(constant.get()) } else { None }
    }

    #[inline]
    pub fn matches<'t>(&self, term: Term<'t>, bindings: &mut Bindings<'t>) -> bool {
        match self {
            Pattern::Any => true,
            Pattern::Bind(_) => {
                bindings.push(term);
                true
            }
            Pattern::Bound(place) => equal_exact(bindings[*place], term),
            Pattern::Constant(constant) => equal_exact(constant.get(), term),
            _ => self.matches_parts(term, bindings).is_some(),
        }
    }

    fn matches_parts<'t>(&self, term: Term<'t>, bindings: &mut Bindings<'t>) -> Option<()> {
        let mut matches = |pattern: &Pattern, part| pattern.matches(part, bindings).then_some(());
        match self {
            Pattern::Tuple(patterns) => {
                let elements = term.as_tuple().filter(|elements| elements.len() == patterns.len())?;
                patterns.iter().zip(elements).try_for_each(|(pattern, &element)| matches(pattern, element))
            }
            Pattern::List(patterns) => {
                let (mut cells, (tail, elements)) = (term.cells(), patterns.split_last()?);
                elements.iter().try_for_each(|pattern| matches(pattern, cells.next()?))?;
                matches(tail, cells.rest())
            }
            Pattern::Map(pairs) => {
                let map = term.as_map()?;
                pairs.iter().try_for_each(|(key, pattern)| matches(pattern, map.get(key.get())?))
            }
            _ => None,
        }
    }
}
