//! `receive`, which Core spells as a loop over the mailbox.

use purlin_term::atom;

use crate::{Arena, At, Clause, Expr, Names, Pattern, Primop};

impl Arena {
    /// `timeout` is a variable or a literal.
    pub fn receive<'a>(
        &'a self,
        at: At,
        names: &mut Names,
        clauses: &[Clause<'a>],
        timeout: Expr<'a>,
        after: Expr<'a>,
    ) -> Expr<'a> {
        let quiet = at.generated();
        let label = names.named(atom!("recv$^0"));
        let again = self.apply(quiet, Expr::var(quiet, label), &[]);
        let [expired, found, message] = [(); 3].map(|()| names.fresh());
        let wait = self.primop(at, Primop::WaitTimeout, &[timeout]);
        let mut body = self.bind(&[expired], wait, self.either(Expr::var(at, expired), after, again));
        if !clauses.is_empty() {
            let first = |primop, then| self.bind(&[], self.primop(quiet, primop, &[]), then);
            let taking =
                |clause: &Clause<'a>| Clause { body: first(Primop::RemoveMessage, clause.body), ..*clause };
            let skip = self.clause(quiet, &[Pattern::Any], first(Primop::NextMessage, again));
            let clauses: Vec<_> = clauses.iter().map(taking).chain([skip]).collect();
            let choose =
                self.either(Expr::var(at, found), self.case(at, Expr::var(at, message), &clauses), body);
            body = self.bind(&[found, message], self.primop(at, Primop::PeekMessage, &[]), choose);
        }
        self.letrec(label, self.fun(at, &[], body), again, true)
    }
}
