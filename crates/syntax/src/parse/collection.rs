//! Lists, bitstrings, maps, records and comprehensions.

use super::expr::{Grammar, unary_operator};
use super::{Parse, Parser};
use crate::ast::*;
use crate::scan::{Symbol, TokenKind};

impl Parser<'_> {
    pub(super) fn list(&mut self, grammar: Grammar) -> Parse<ExprKind> {
        self.at += 1;
        if self.eat(Symbol::CloseList) {
            return Ok(ExprKind::Nil);
        }
        let elements = self.exprs()?;
        if grammar == Grammar::Expression && self.is(Symbol::Bars) {
            return self.comprehension(Template::List(elements), Symbol::CloseList);
        }
        let tail = if self.eat(Symbol::Bar) { self.expr()? } else { Expr::new(self.here(), ExprKind::Nil) };
        self.expect(Symbol::CloseList)?;
        Ok(ExprKind::List(elements, Box::new(tail)))
    }

    pub(super) fn bits(&mut self, grammar: Grammar) -> Parse<ExprKind> {
        self.at += 1;
        let mut segments = Vec::new();
        while !(segments.is_empty() && self.is(Symbol::CloseBits)) {
            let op = self.symbol_at(0).and_then(unary_operator).map(|op| (op, self.advance()));
            let mut value = self.primary(Grammar::Expression)?;
            if let Some((op, place)) = op {
                value = Expr::new(place, ExprKind::Unary(op, Box::new(value)));
            } else if segments.is_empty() && grammar == Grammar::Expression && self.is(Symbol::Bars) {
                return self.comprehension(Template::Bits(value), Symbol::CloseBits);
            }
            let size = self.eat(Symbol::Colon).then(|| self.primary(Grammar::Expression)).transpose()?;
            let specifiers = match self.eat(Symbol::Slash) {
                true => self.separated(Symbol::Minus, Self::specifier)?,
                false => Vec::new(),
            };
            segments.push(Segment { anno: value.start(), value, size: size.map(Box::new), specifiers });
            if !self.eat(Symbol::Comma) {
                break;
            }
        }
        self.expect(Symbol::CloseBits)?;
        Ok(ExprKind::Bits(segments))
    }

    fn specifier(&mut self) -> Parse<Specifier> {
        let name = self.atom()?.atom;
        Ok(Specifier { name, value: self.eat(Symbol::Colon).then(|| self.integer()).transpose()? })
    }

    pub(super) fn integer(&mut self) -> Parse<i64> {
        let Some(&TokenKind::Integer(value)) = self.kind_at(0) else { return Err(self.unexpected()) };
        self.at += 1;
        Ok(value)
    }

    /// Whatever starts with `#`, after `base` if there is one.
    pub(super) fn hash(&mut self, base: Option<Box<Expr>>, grammar: Grammar) -> Parse<Expr> {
        let is_any = self.is(Symbol::HashAny);
        let place = self.advance();
        if !is_any && self.eat(Symbol::OpenBrace) {
            let fields = if self.is(Symbol::CloseBrace) { Vec::new() } else { self.map_fields()? };
            if base.is_none() && grammar == Grammar::Expression && self.is(Symbol::Bars) {
                return Ok(Expr::new(place, self.comprehension(Template::Map(fields), Symbol::CloseBrace)?));
            }
            self.expect(Symbol::CloseBrace)?;
            return Ok(Expr::new(place, ExprKind::Map(base, fields)));
        }
        let is_atom = matches!(self.kind_at(0), Some(TokenKind::Atom(_)));
        let name = match is_any {
            true => RecordName::Any,
            false => match self.record_name()?.atom {
                module if is_atom && self.eat(Symbol::Colon) => {
                    RecordName::Remote(module, self.record_name()?.atom)
                }
                name => RecordName::Local(name),
            },
        };
        let kind = match (base, name) {
            (Some(base), _) if self.eat(Symbol::Dot) => ExprKind::RecordAccess(base, name, self.atom()?),
            (None, RecordName::Local(name)) if is_atom && self.eat(Symbol::Dot) => {
                ExprKind::RecordIndex(name, self.atom()?)
            }
            (base, _) => {
                self.expect(Symbol::OpenBrace)?;
                ExprKind::Record(base, name, self.until(Symbol::CloseBrace, Self::record_field)?)
            }
        };
        Ok(Expr::new(place, kind))
    }

    /// In a segment, the only thing that `#` can start.
    pub(super) fn map_comprehension(&mut self) -> Parse<Expr> {
        let place = self.advance();
        self.expect(Symbol::OpenBrace)?;
        let template = Template::Map(self.map_fields()?);
        Ok(Expr::new(place, self.comprehension(template, Symbol::CloseBrace)?))
    }

    fn map_fields(&mut self) -> Parse<Vec<MapField>> {
        self.separated(Symbol::Comma, |parser| {
            let key = parser.expr()?;
            parser.map_field(key)
        })
    }

    fn map_field(&mut self, key: Expr) -> Parse<MapField> {
        let exact = self.is(Symbol::Exact);
        let anno = self.expect(if exact { Symbol::Exact } else { Symbol::Associate })?;
        Ok(MapField { anno, exact, key, value: self.expr()? })
    }

    fn record_field(&mut self) -> Parse<RecordField> {
        let is_variable = matches!(self.kind_at(0), Some(TokenKind::Var(_)));
        let name = if is_variable { self.variable()? } else { self.atom()? };
        self.expect(Symbol::Match)?;
        Ok(RecordField { anno: name.anno, name, is_variable, value: self.expr()? })
    }

    fn comprehension(&mut self, template: Template, closer: Symbol) -> Parse<ExprKind> {
        self.expect(Symbol::Bars)?;
        let qualifiers = self.separated(Symbol::Comma, |parser| {
            let mut zipped = parser.separated(Symbol::Zip, Self::qualifier)?;
            let place = match &zipped[..] {
                [_] => return Ok(zipped.remove(0)),
                [Qualifier::Filter(first), ..] if !parser.is(Symbol::Comma) => first.anno,
                [Qualifier::Generator(first), ..] if !parser.is(Symbol::Comma) => first.anno,
                _ => parser.here(),
            };
            Ok(Qualifier::Zip(place, zipped))
        })?;
        self.expect(closer)?;
        Ok(ExprKind::Comprehension(Box::new(Comprehension { template, qualifiers })))
    }

    fn qualifier(&mut self) -> Parse<Qualifier> {
        let starts_as_bits = self.is(Symbol::OpenBits);
        let first = self.expr()?;
        let pattern = match self.symbol_at(0) {
            Some(Symbol::From | Symbol::StrictlyFrom) => GeneratorPattern::List(first),
            Some(Symbol::FromBits | Symbol::StrictlyFromBits)
                if starts_as_bits && matches!(first.kind, ExprKind::Bits(_)) =>
            {
                GeneratorPattern::Bits(first)
            }
            Some(Symbol::Exact) => {
                let field = self.map_field(first)?;
                if !self.is(Symbol::From) && !self.is(Symbol::StrictlyFrom) {
                    return Err(self.unexpected());
                }
                GeneratorPattern::Map(field)
            }
            _ => return Ok(Qualifier::Filter(first)),
        };
        let strict = self.is(Symbol::StrictlyFrom) || self.is(Symbol::StrictlyFromBits);
        Ok(Qualifier::Generator(Generator { anno: self.advance(), strict, pattern, source: self.expr()? }))
    }
}
