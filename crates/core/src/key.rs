//! Terms as the keys of tables.

use std::hash::{Hash, Hasher};

use purlin_term::Term;
use purlin_term::order::equal_exact;

/// A term, compared by what it is.
#[derive(Clone, Copy)]
pub struct Key<'a>(pub Term<'a>);

impl PartialEq for Key<'_> {
    fn eq(&self, other: &Self) -> bool {
        equal_exact(self.0, other.0)
    }
}

impl Eq for Key<'_> {}

impl Hash for Key<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        purlin_term::hash::internal(self.0).hash(state);
    }
}
