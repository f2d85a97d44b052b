//! The optional features of the language.

use purlin_term::{Atom, atom};

use crate::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Features {
    pub maybe_expr: bool,
    pub compr_assign: bool,
}

impl Default for Features {
    fn default() -> Features {
        Features { maybe_expr: true, compr_assign: false }
    }
}

impl Features {
    pub const ALL: Features = Features { maybe_expr: true, compr_assign: true };

    pub fn set(&mut self, name: Atom, enabled: bool) -> Result<(), Problem> {
        match name.text() {
            "maybe_expr" => self.maybe_expr = enabled,
            "compr_assign" => self.compr_assign = enabled,
            _ => {
                return Err(Problem::new(
                    None,
                    atom!("erl_features"),
                    (atom!("invalid_features"), vec![name]),
                ));
            }
        }
        Ok(())
    }

    pub fn enabled(self) -> Vec<Atom> {
        let all = [(self.compr_assign, atom!("compr_assign")), (self.maybe_expr, atom!("maybe_expr"))];
        all.into_iter().filter_map(|(enabled, name)| enabled.then_some(name)).collect()
    }
}
