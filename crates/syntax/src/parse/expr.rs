//! Operators and the simple expressions between them.

use purlin_term::atom;

use super::{Parse, Parser, error};
use crate::ast::*;
use crate::scan::{Symbol, TokenKind};

/// The head of a function, fun or handler allows less at its top level than an expression does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Grammar {
    Expression,
    Pattern,
}

const MATCH: u8 = 1;
const COMPARE: u8 = 4;
pub(super) const ADD: u8 = 6;
pub(super) const PREFIX: u8 = 8;
const CALL: u8 = 9;
const REMOTE: u8 = 10;

/// An operator and how tightly it binds.
pub(super) fn binary_operator(symbol: Symbol) -> Option<(BinaryOp, u8)> {
    use BinaryOp as Op;
    use Symbol::*;
    Some(match symbol {
        Send => (Op::Send, MATCH),
        OrElse => (Op::OrElse, 2),
        AndAlso => (Op::AndAlso, 3),
        Equal => (Op::Equal, COMPARE),
        NotEqual => (Op::NotEqual, COMPARE),
        ExactEqual => (Op::ExactEqual, COMPARE),
        ExactNotEqual => (Op::ExactNotEqual, COMPARE),
        Less => (Op::Less, COMPARE),
        LessOrEqual => (Op::LessOrEqual, COMPARE),
        Greater => (Op::Greater, COMPARE),
        GreaterOrEqual => (Op::GreaterOrEqual, COMPARE),
        Append => (Op::Append, 5),
        Remove => (Op::Remove, 5),
        Plus => (Op::Add, ADD),
        Minus => (Op::Subtract, ADD),
        Bor => (Op::Bor, ADD),
        Bxor => (Op::Bxor, ADD),
        Bsl => (Op::Bsl, ADD),
        Bsr => (Op::Bsr, ADD),
        Or => (Op::Or, ADD),
        Xor => (Op::Xor, ADD),
        Star => (Op::Multiply, 7),
        Slash => (Op::Divide, 7),
        Div => (Op::Div, 7),
        Rem => (Op::Rem, 7),
        Band => (Op::Band, 7),
        And => (Op::And, 7),
        _ => return None,
    })
}

pub(super) fn unary_operator(symbol: Symbol) -> Option<UnaryOp> {
    Some(match symbol {
        Symbol::Plus => UnaryOp::Plus,
        Symbol::Minus => UnaryOp::Minus,
        Symbol::Bnot => UnaryOp::Bnot,
        Symbol::Not => UnaryOp::Not,
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Parse<Expr> {
        self.operators(0, Grammar::Expression)
    }

    pub(super) fn exprs(&mut self) -> Parse<Vec<Expr>> {
        self.separated(Symbol::Comma, Self::expr)
    }

    pub(super) fn pattern(&mut self) -> Parse<Expr> {
        self.operators(0, Grammar::Pattern)
    }

    /// An operand, and the operators after it that bind at least as tightly as `least`.
    fn operators(&mut self, least: u8, grammar: Grammar) -> Parse<Expr> {
        self.nested(|parser| {
            let mut left = parser.operand(grammar)?;
            while let Some(symbol) = parser.symbol_at(0) {
                let is_expression = grammar == Grammar::Expression;
                left = match symbol {
                    Symbol::Comma => break,
                    Symbol::Open if is_expression && least <= CALL => {
                        parser.at += 1;
                        let arguments = parser.until(Symbol::Close, Self::expr)?;
                        let is_chained = matches!(left.kind, ExprKind::Call(..));
                        let start = if is_chained { left.anno } else { left.start() };
                        Expr::new(start, ExprKind::Call(Box::new(left), arguments))
                    }
                    Symbol::Colon if is_expression && least <= REMOTE => {
                        let place = parser.advance();
                        let function = parser.operators(REMOTE + 1, grammar)?;
                        if parser.is(Symbol::Colon) {
                            return Err(parser.unexpected());
                        }
                        Expr::new(place, ExprKind::Remote(Box::new(left), Box::new(function)))
                    }
                    Symbol::Match if least <= MATCH => {
                        parser.at += 1;
                        let value = parser.operators(MATCH, grammar)?;
                        Expr::new(left.start(), ExprKind::Match(Box::new(left), Box::new(value)))
                    }
                    _ => match binary_operator(symbol) {
                        Some((op, level)) if level >= least && (is_expression || level >= COMPARE) => {
                            parser.binary(left, op, level, grammar)?
                        }
                        _ => break,
                    },
                };
                parser.grow()?;
            }
            Ok(left)
        })
    }

    fn binary(&mut self, left: Expr, op: BinaryOp, level: u8, grammar: Grammar) -> Parse<Expr> {
        let place = self.advance();
        let groups_right = level < ADD && level != COMPARE;
        let right = self.operators(level + u8::from(!groups_right), grammar)?;
        if level == COMPARE
            && self.symbol_at(0).and_then(binary_operator).is_some_and(|next| next.1 == COMPARE)
        {
            return Err(self.unexpected());
        }
        Ok(Expr::new(place, ExprKind::Binary(op, Box::new(left), Box::new(right))))
    }

    fn operand(&mut self, grammar: Grammar) -> Parse<Expr> {
        let symbol = self.symbol_at(0);
        if let Some(op) = symbol.and_then(unary_operator) {
            let place = self.advance();
            return Ok(Expr::new(place, ExprKind::Unary(op, Box::new(self.operators(PREFIX, grammar)?))));
        }
        match (symbol, grammar) {
            (Some(Symbol::Catch), Grammar::Expression) => {
                let place = self.advance();
                Ok(Expr::new(place, ExprKind::Catch(Box::new(self.expr()?))))
            }
            (Some(Symbol::Hash | Symbol::HashAny), Grammar::Pattern) => self.hash(None, grammar),
            (_, Grammar::Pattern) => self.primary(grammar),
            (Some(Symbol::Hash | Symbol::HashAny), _) => {
                let first = self.hash(None, grammar)?;
                let is_primary = matches!(first.kind, ExprKind::Comprehension(_));
                self.updates(first, is_primary)
            }
            _ => {
                let first = self.primary(grammar)?;
                self.updates(first, true)
            }
        }
    }

    /// A chain such as `A#r.b#s{}`. Without parentheses, it is all of maps or all of named local records.
    fn updates(&mut self, mut base: Expr, mut is_primary: bool) -> Parse<Expr> {
        while let Some(symbol @ (Symbol::Hash | Symbol::HashAny)) = self.symbol_at(0) {
            if !is_primary {
                let is_map = matches!(base.kind, ExprKind::Map(..));
                let offset = match (self.symbol_at(1), self.symbol_at(2)) {
                    _ if symbol == Symbol::HashAny => Some(0),
                    (next, _) if is_map != (next == Some(Symbol::OpenBrace)) => Some(1),
                    (_, Some(Symbol::Colon)) if !is_map => Some(2),
                    _ => None,
                };
                if let Some(offset) = offset {
                    self.at += offset;
                    return Err(self.unexpected());
                }
            }
            base = self.hash(Some(Box::new(base)), Grammar::Expression)?;
            is_primary = false;
            self.grow()?;
        }
        Ok(base)
    }

    /// What needs no parentheses anywhere.
    pub(super) fn primary(&mut self, grammar: Grammar) -> Parse<Expr> {
        let kind = match self.kind_at(0) {
            Some(&TokenKind::Var(name)) => ExprKind::Var(name),
            Some(&TokenKind::Atom(atom)) => ExprKind::Atom(atom),
            Some(&TokenKind::Integer(value)) => ExprKind::Integer(value),
            Some(TokenKind::BigInteger(value)) => ExprKind::BigInteger(Box::new((**value).clone())),
            Some(&TokenKind::Float(value)) => ExprKind::Float(value),
            Some(&TokenKind::Char(value)) => ExprKind::Char(value.into()),
            Some(TokenKind::String(_)) => return Ok(self.strings()),
            Some(TokenKind::SigilPrefix(_)) => return self.sigil(),
            Some(&TokenKind::Symbol(symbol)) => return self.bracketed(symbol, grammar),
            _ => return Err(self.unexpected()),
        };
        Ok(Expr::new(self.advance(), kind))
    }

    fn bracketed(&mut self, opener: Symbol, grammar: Grammar) -> Parse<Expr> {
        let place = self.here();
        let kind = match opener {
            Symbol::Open => {
                self.at += 1;
                let inner = self.operators(0, grammar)?;
                self.expect(Symbol::Close)?;
                return Ok(inner);
            }
            Symbol::OpenBrace => {
                self.at += 1;
                ExprKind::Tuple(self.until(Symbol::CloseBrace, Self::expr)?)
            }
            Symbol::OpenList => self.list(grammar)?,
            Symbol::OpenBits => self.nested(|parser| parser.bits(grammar))?,
            _ if grammar == Grammar::Pattern => return Err(self.unexpected()),
            Symbol::Hash => return self.map_comprehension(),
            _ => self.keyword_expr(opener)?,
        };
        Ok(Expr::new(place, kind))
    }

    fn strings(&mut self) -> Expr {
        let (place, mut text) = (self.here(), String::new());
        while let Some(TokenKind::String(part)) = self.kind_at(0) {
            text.push_str(part);
            self.at += 1;
        }
        Expr::new(place, ExprKind::String(text))
    }

    fn sigil(&mut self) -> Parse<Expr> {
        let (Some(TokenKind::SigilPrefix(prefix)), Some(TokenKind::SigilSuffix(suffix))) =
            (self.kind_at(0), self.kind_at(2))
        else {
            return Err(self.unexpected());
        };
        let (place, value, end) = (self.advance(), self.strings(), self.advance());
        match prefix.text() {
            "s" | "S" | "" | "b" | "B" if !suffix.text().is_empty() => {
                Err(error(end, "illegal sigil suffix"))
            }
            "s" | "S" => Ok(value),
            "" | "b" | "B" => {
                let specifiers = vec![Specifier { name: atom!("utf8"), value: None }];
                let segment = Segment { anno: value.anno, value, size: None, specifiers };
                Ok(Expr::new(place, ExprKind::Bits(vec![segment])))
            }
            _ => Err(error(place, "illegal sigil prefix")),
        }
    }
}
