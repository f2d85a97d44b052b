//! Walking lists.

use crate::Term;

/// The heads of a list's cells. It stops at the first tail that is not a cell.
#[derive(Clone, Copy)]
pub struct List<'a>(Term<'a>);

impl<'a> List<'a> {
    /// What has not been walked yet: at the end, nil or an improper tail.
    #[inline]
    pub fn rest(self) -> Term<'a> {
        self.0
    }
}

impl<'a> Iterator for List<'a> {
    type Item = Term<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Term<'a>> {
        let (head, tail) = self.0.as_cons()?;
        self.0 = tail;
        Some(head)
    }
}

impl<'a> Term<'a> {
    #[inline(always)]
    pub fn cells(self) -> List<'a> {
        List(self)
    }

    /// The length, if this is a proper list.
    #[inline]
    pub fn list_length(self) -> Option<usize> {
        let mut cells = self.cells();
        let length = cells.by_ref().count();
        cells.rest().is_nil().then_some(length)
    }

    /// The elements, if this is a proper list.
    #[inline]
    pub fn as_list(self) -> Option<List<'a>> {
        self.list_length().map(|_| self.cells())
    }
}
