//! `-if`, `-ifdef` and their relatives.

use purlin_term::{Atom, Heap, atom};

use super::{Directive, Outcome, Position, Preprocessor, Slot, problem};
use crate::ast::{BinaryOp, Expr, ExprKind};
use crate::parse::parse_expr;
use crate::scan::{Symbol, Token, TokenKind};
use crate::{builtins, evaluate};

pub(super) struct Condition {
    /// The directive that started the present branch.
    pub opener: Atom,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Reading,
    /// No branch has been chosen yet.
    Searching,
    /// A branch has been read, or the whole construct is inside one that is skipped.
    Done,
}

impl Position {
    pub(super) fn is_skipping(&self) -> bool {
        self.conditions.last().is_some_and(|condition| condition.state != State::Reading)
    }
}

impl Preprocessor<'_> {
    /// Carries out the directive, if it is a conditional one.
    pub(super) fn conditional(
        &mut self,
        directive: Directive<'_>,
        position: &mut Position,
    ) -> Option<Outcome> {
        let (name, place) = (directive.name, directive.place);
        let illegal = |how: &str| problem(place, (atom!("illegal"), how, name));
        let state_for =
            |outcome: &Outcome<bool>| if let Ok(true) = outcome { State::Reading } else { State::Searching };
        let is_skipping = position.is_skipping();
        Some(match name.text() {
            "if" | "ifdef" | "ifndef" => {
                let outcome = if is_skipping { Ok(false) } else { self.holds(directive) };
                let state = if is_skipping { State::Done } else { state_for(&outcome) };
                position.conditions.push(Condition { opener: name, state });
                outcome.map(drop)
            }
            "else" | "endif" if !is_skipping && let Err(problem) = directive.check(&[Slot::End]) => {
                Err(problem)
            }
            "endif" => position.conditions.pop().map(drop).ok_or_else(|| illegal("unbalanced")),
            "else" | "elif" => match position.conditions.last_mut() {
                None => Err(illegal("unbalanced")),
                Some(condition) if condition.opener == atom!("else") => match name == atom!("elif") {
                    true if is_skipping => Err(problem(place, atom!("elif_after_else"))),
                    true => Err(illegal("unbalanced")),
                    false => Err(illegal("repeated")),
                },
                Some(condition) => {
                    let is_open = condition.state == State::Searching;
                    let outcome =
                        if is_open && name == atom!("elif") { self.holds(directive) } else { Ok(true) };
                    condition.state = if is_open { state_for(&outcome) } else { State::Done };
                    condition.opener = name;
                    outcome.map(drop)
                }
            },
            _ => return None,
        })
    }

    fn holds(&mut self, directive: Directive<'_>) -> Outcome<bool> {
        if matches!(directive.name.text(), "ifdef" | "ifndef") {
            return Ok(self.macros.is_defined(directive.macro_name()?) == (directive.name == atom!("ifdef")));
        }
        let directive = Directive { name: atom!("if"), ..directive };
        directive.check(&[Slot::Is(Symbol::Open)])?;
        let expanded = self.macros.expand(directive.rest, self.features)?;
        let (mut tokens, mut rest) = (Vec::new(), &expanded[..]);
        while let [first, after @ ..] = rest {
            let (token, remaining) = match after {
                [open, name, close, remaining @ ..]
                    if matches!(first.kind, TokenKind::Atom(word) if word == atom!("defined"))
                        && open.is(Symbol::Open)
                        && close.is(Symbol::Close)
                        && let Some(name) = name.name() =>
                {
                    let answer = if self.macros.is_defined(name) { atom::TRUE } else { atom::FALSE };
                    (Token::new(first.anno(), TokenKind::Atom(answer)), remaining)
                }
                _ => (first.clone(), after),
            };
            tokens.push(token);
            rest = remaining;
        }
        let test = parse_expr(&tokens)?;
        if test.contains(is_foreign_to_guards) {
            return Err(directive.malformed(directive.place));
        }
        Ok(evaluate::constant(&Heap::new(), &test).is_some_and(|value| value == atom::TRUE))
    }
}

fn is_foreign_to_guards(expr: &Expr) -> bool {
    use ExprKind::*;
    match &expr.kind {
        Call(callee, arguments) => {
            let name = match &callee.kind {
                Remote(module, name) if module.as_atom() == Some(atom!("erlang")) => name.as_atom(),
                _ => callee.as_atom(),
            };
            !name.is_some_and(|name| builtins::is_guard_function(name, arguments.len()))
        }
        Binary(op, ..) => matches!(op, BinaryOp::Send | BinaryOp::Append | BinaryOp::Remove),
        Var(_) | Atom(_) | Integer(_) | BigInteger(_) | Char(_) | Float(_) | String(_) | Nil | List(..) => {
            false
        }
        Tuple(_) | Bits(_) | Map(..) | Unary(..) | Remote(..) => false,
        _ => true,
    }
}
