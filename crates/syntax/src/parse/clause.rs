//! Functions, and the expressions that start with a reserved word.

use purlin_term::{Atom, atom};

use super::expr::Grammar;
use super::{Parse, Parser, error};
use crate::ast::*;
use crate::scan::{Symbol, TokenKind};

/// The clauses of one function, which must agree on its name and arity.
fn one_function(clauses: Vec<(Atom, Clause)>) -> Parse<Function> {
    let (name, arity) = (clauses[0].0, clauses[0].1.patterns.len());
    let stranger = clauses.iter().find(|(other, clause)| (*other, clause.patterns.len()) != (name, arity));
    if let Some((other, clause)) = stranger {
        let count = clause.patterns.len();
        let message = match *other == name {
            true => format!(
                "head mismatch: function {name} with arities {arity} and {count} is regarded as two distinct \
                 functions. Is the number of arguments incorrect or is the semicolon in {name}/{arity} unwanted?"
            ),
            false => format!(
                "head mismatch: previous function {name}/{arity} is distinct from {other}/{count}. \
                 Is the semicolon in {name}/{arity} unwanted?"
            ),
        };
        return Err(error(clause.anno, &message));
    }
    let clauses = clauses.into_iter().map(|(_, clause)| clause).collect();
    Ok(Function { name: FunctionName { name, arity: arity as u32 }, clauses })
}

impl Parser<'_> {
    pub(super) fn function(&mut self) -> Parse<Form> {
        let anno = self.here();
        let clauses = self.separated(Symbol::Semicolon, |parser| {
            let name = parser.atom()?;
            Ok((name.atom, parser.function_clause(name.anno)?))
        })?;
        let function = one_function(clauses)?;
        self.end()?;
        Ok(Form { anno, kind: FormKind::Function(function) })
    }

    fn function_clause(&mut self, anno: Anno) -> Parse<Clause> {
        self.expect(Symbol::Open)?;
        let patterns = self.until(Symbol::Close, Self::pattern)?;
        self.clause(anno, patterns)
    }

    /// What follows the patterns.
    fn clause(&mut self, anno: Anno, patterns: Vec<Expr>) -> Parse<Clause> {
        let guards = if self.eat(Symbol::When) { self.guards()? } else { Vec::new() };
        Ok(Clause { anno, patterns, guards, body: self.body()? })
    }

    fn guards(&mut self) -> Parse<Vec<Vec<Expr>>> {
        self.separated(Symbol::Semicolon, Self::exprs)
    }

    fn body(&mut self) -> Parse<Vec<Expr>> {
        self.expect(Symbol::Arrow)?;
        self.exprs()
    }

    fn case_clauses(&mut self) -> Parse<Vec<Clause>> {
        self.separated(Symbol::Semicolon, |parser| {
            let pattern = parser.expr()?;
            parser.clause(pattern.start(), vec![pattern])
        })
    }

    pub(super) fn keyword_expr(&mut self, keyword: Symbol) -> Parse<ExprKind> {
        let parse = match keyword {
            Symbol::Begin => |parser: &mut Self| parser.exprs().map(ExprKind::Block),
            Symbol::If => Self::if_expr,
            Symbol::Case => Self::case_expr,
            Symbol::Receive => Self::receive_expr,
            Symbol::Try => Self::try_expr,
            Symbol::Maybe => Self::maybe_expr,
            Symbol::Fun => {
                self.at += 1;
                return self.fun_expr();
            }
            _ => return Err(self.unexpected()),
        };
        self.at += 1;
        let kind = parse(self)?;
        self.expect(Symbol::End)?;
        Ok(kind)
    }

    fn if_expr(&mut self) -> Parse<ExprKind> {
        let clauses = self.separated(Symbol::Semicolon, |parser| {
            let guards = parser.guards()?;
            Ok(Clause { anno: guards[0][0].start(), patterns: Vec::new(), guards, body: parser.body()? })
        });
        clauses.map(ExprKind::If)
    }

    fn case_expr(&mut self) -> Parse<ExprKind> {
        let subject = self.expr()?;
        self.expect(Symbol::Of)?;
        Ok(ExprKind::Case(Box::new(subject), self.case_clauses()?))
    }

    fn receive_expr(&mut self) -> Parse<ExprKind> {
        let clauses = if self.is(Symbol::After) { Vec::new() } else { self.case_clauses()? };
        let after = match self.eat(Symbol::After) {
            true => Some(Box::new(After { timeout: self.expr()?, body: self.body()? })),
            false => None,
        };
        Ok(ExprKind::Receive(clauses, after))
    }

    fn try_expr(&mut self) -> Parse<ExprKind> {
        let body = self.exprs()?;
        let clauses = if self.eat(Symbol::Of) { self.case_clauses()? } else { Vec::new() };
        let handlers = if self.eat(Symbol::Catch) {
            self.separated(Symbol::Semicolon, Self::handler)?
        } else {
            Vec::new()
        };
        let after = if self.eat(Symbol::After) { self.exprs()? } else { Vec::new() };
        if handlers.is_empty() && after.is_empty() {
            return Err(self.unexpected());
        }
        Ok(ExprKind::Try(Box::new(Try { body, clauses, handlers, after })))
    }

    fn handler(&mut self) -> Parse<Clause> {
        let has_class = matches!(self.kind_at(0), Some(TokenKind::Atom(_) | TokenKind::Var(_)))
            && self.symbol_at(1) == Some(Symbol::Colon);
        let class = has_class.then(|| self.primary(Grammar::Pattern)).transpose()?;
        self.at += usize::from(has_class);
        let reason = self.pattern()?;
        let trace = match has_class && self.eat(Symbol::Colon) {
            true => self.variable()?,
            false => Name { anno: reason.last(), atom: atom!("_") },
        };
        let class = class.unwrap_or_else(|| Expr::new(reason.start(), ExprKind::Atom(atom!("throw"))));
        let (anno, trace) = (class.anno, Expr::new(trace.anno, ExprKind::Var(trace.atom)));
        self.clause(anno, vec![Expr::new(anno, ExprKind::Tuple(vec![class, reason, trace]))])
    }

    fn maybe_expr(&mut self) -> Parse<ExprKind> {
        let body = self.separated(Symbol::Comma, |parser| {
            let first = parser.expr()?;
            if !parser.is(Symbol::MaybeMatch) {
                return Ok(first);
            }
            let place = parser.advance();
            Ok(Expr::new(place, ExprKind::MaybeMatch(Box::new(first), Box::new(parser.expr()?))))
        })?;
        let otherwise = match self.is(Symbol::Else) {
            true => Some(Box::new(Else { anno: self.advance(), clauses: self.case_clauses()? })),
            false => None,
        };
        Ok(ExprKind::Maybe(body, otherwise))
    }

    fn fun_expr(&mut self) -> Parse<ExprKind> {
        match (self.kind_at(0), self.symbol_at(1)) {
            (Some(TokenKind::Atom(_) | TokenKind::Var(_)), Some(Symbol::Colon)) => {
                let module = self.primary(Grammar::Pattern)?;
                self.at += 1;
                let name = self.variable_or(|kind| matches!(kind, TokenKind::Atom(_)))?;
                self.expect(Symbol::Slash)?;
                let arity = self
                    .variable_or(|kind| matches!(kind, TokenKind::Integer(_) | TokenKind::BigInteger(_)))?;
                Ok(ExprKind::RemoteFun(Box::new([module, name, arity])))
            }
            (Some(TokenKind::Atom(_)), _) => {
                let name = self.atom()?.atom;
                self.expect(Symbol::Slash)?;
                Ok(ExprKind::LocalFun(name, self.integer()?.try_into().unwrap_or(u32::MAX)))
            }
            _ => {
                let clauses = self.separated(Symbol::Semicolon, |parser| {
                    let anno = parser.here();
                    let name = if parser.is(Symbol::Open) { atom!("fun") } else { parser.variable()?.atom };
                    Ok((name, parser.function_clause(anno)?))
                })?;
                self.expect(Symbol::End)?;
                let Function { name, clauses } = one_function(clauses)?;
                Ok(ExprKind::Fun(Some(name.name).filter(|&name| name != atom!("fun")), clauses))
            }
        }
    }

    fn variable_or(&mut self, is_allowed: fn(&TokenKind) -> bool) -> Parse<Expr> {
        match self.kind_at(0) {
            Some(kind) if matches!(kind, TokenKind::Var(_)) || is_allowed(kind) => {
                self.primary(Grammar::Pattern)
            }
            _ => Err(self.unexpected()),
        }
    }
}
