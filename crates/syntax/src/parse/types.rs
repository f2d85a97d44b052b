//! Types and signatures.

use purlin_term::{Atom, Term, atom};

use super::expr::{ADD, PREFIX, binary_operator, unary_operator};
use super::{Parse, Parser, error};
use crate::ast::*;
use crate::scan::{Symbol, TokenKind};
use crate::{builtins, print};

fn builtin(anno: Anno, name: Atom, parts: Vec<Type>) -> Type {
    Type { anno, kind: TypeKind::Builtin(name, parts) }
}

fn atom_type(name: Name) -> Type {
    Type { anno: name.anno, kind: TypeKind::Atom(name.atom) }
}

impl Parser<'_> {
    pub(super) fn top_type(&mut self) -> Parse<Type> {
        self.nested(|parser| {
            let mut members = Vec::new();
            let last = loop {
                if let (Some(TokenKind::Var(_)), Some(Symbol::Colons)) =
                    (parser.kind_at(0), parser.symbol_at(1))
                {
                    let name = parser.variable()?;
                    parser.at += 1;
                    break Type {
                        anno: name.anno,
                        kind: TypeKind::Annotated(name, Box::new(parser.top_type()?)),
                    };
                }
                let member = parser.range()?;
                if !parser.eat(Symbol::Bar) {
                    break member;
                }
                members.push(member);
            };
            let Some(start) = members.first().map(Type::start) else { return Ok(last) };
            match last.kind {
                TypeKind::Builtin(name, more) if name == atom!("union") => members.extend(more),
                _ => members.push(last),
            }
            Ok(builtin(start, atom!("union"), members))
        })
    }

    fn range(&mut self) -> Parse<Type> {
        let low = self.type_operators(ADD)?;
        match self.eat(Symbol::Dots) {
            true => Ok(builtin(low.anno, atom!("range"), vec![low, self.type_operators(ADD)?])),
            false => Ok(low),
        }
    }

    fn type_operators(&mut self, least: u8) -> Parse<Type> {
        let mut left = match self.symbol_at(0).and_then(unary_operator) {
            Some(op) => {
                let anno = self.advance();
                let operand = self.nested(|parser| parser.type_operators(PREFIX))?;
                Type { anno, kind: TypeKind::Unary(op, Box::new(operand)) }
            }
            None => self.simple_type()?,
        };
        while let Some((op, level)) = self.symbol_at(0).and_then(binary_operator).filter(|op| op.1 >= least) {
            let anno = self.advance();
            let right = self.nested(|parser| parser.type_operators(level + 1))?;
            left = Type { anno, kind: TypeKind::Binary(op, Box::new(left), Box::new(right)) };
            self.grow()?;
        }
        Ok(left)
    }

    fn simple_type(&mut self) -> Parse<Type> {
        let kind = match self.kind_at(0) {
            Some(&TokenKind::Var(name)) => TypeKind::Var(name),
            Some(TokenKind::Atom(_)) => return self.named_type(),
            Some(&TokenKind::Integer(value)) => TypeKind::Integer(Constant::build(value)),
            Some(TokenKind::BigInteger(value)) => TypeKind::Integer((**value).clone()),
            Some(&TokenKind::Char(value)) => TypeKind::Char(value.into()),
            Some(&TokenKind::Symbol(opener)) => return self.bracketed_type(opener),
            _ => return Err(self.unexpected()),
        };
        Ok(Type { anno: self.advance(), kind })
    }

    fn type_arguments(&mut self) -> Parse<Vec<Type>> {
        self.expect(Symbol::Open)?;
        self.until(Symbol::Close, Self::top_type)
    }

    fn named_type(&mut self) -> Parse<Type> {
        let name = self.atom()?;
        let kind = match self.symbol_at(0) {
            Some(Symbol::Colon) => {
                self.at += 1;
                TypeKind::Remote(name, self.atom()?, self.type_arguments()?)
            }
            Some(Symbol::Open) => match self.type_arguments()? {
                none if none.is_empty() && matches!(name.atom.text(), "tuple" | "map") => {
                    TypeKind::AnyOf(name.atom)
                }
                arguments if builtins::is_type(name.atom, arguments.len()) => {
                    TypeKind::Builtin(name.atom, arguments)
                }
                arguments => TypeKind::User(name.atom, arguments),
            },
            _ => TypeKind::Atom(name.atom),
        };
        Ok(Type { anno: name.anno, kind })
    }

    fn bracketed_type(&mut self, opener: Symbol) -> Parse<Type> {
        use Symbol::*;
        if !matches!(opener, Open | OpenList | OpenBrace | OpenBits | Hash | Fun) {
            return Err(self.unexpected());
        }
        let anno = self.advance();
        let (parsed, closer) = match opener {
            Open => (self.top_type()?, Close),
            OpenList if self.is(CloseList) => (builtin(anno, atom!("nil"), Vec::new()), CloseList),
            OpenList => {
                let element = self.top_type()?;
                let more = self.eat(Comma).then(|| self.expect(Ellipsis)).transpose()?;
                let name = if more.is_some() { atom!("nonempty_list") } else { atom!("list") };
                (builtin(anno, name, vec![element]), CloseList)
            }
            OpenBrace => return Ok(builtin(anno, atom!("tuple"), self.until(CloseBrace, Self::top_type)?)),
            OpenBits => (self.nested(|parser| parser.bits_type(anno))?, CloseBits),
            Hash if self.eat(OpenBrace) => {
                return Ok(builtin(anno, atom!("map"), self.until(CloseBrace, Self::association_type)?));
            }
            Hash => return self.record_type(anno),
            _ => {
                self.expect(Open)?;
                (
                    if self.is(Close) { builtin(anno, atom!("fun"), Vec::new()) } else { self.fun_type()? },
                    Close,
                )
            }
        };
        self.expect(closer)?;
        Ok(parsed)
    }

    fn association_type(&mut self) -> Parse<Type> {
        let key = self.top_type()?;
        let (anno, name) = match self.is(Symbol::Exact) {
            true => (self.advance(), atom!("map_field_exact")),
            false => (self.expect(Symbol::Associate)?, atom!("map_field_assoc")),
        };
        Ok(builtin(anno, name, vec![key, self.top_type()?]))
    }

    fn record_type(&mut self, anno: Anno) -> Parse<Type> {
        let first = self.atom()?;
        let mut parts = vec![match self.eat(Symbol::Colon) {
            true => Type { anno, kind: TypeKind::RecordName(first, self.record_name()?) },
            false => atom_type(first),
        }];
        self.expect(Symbol::OpenBrace)?;
        parts.extend(self.until(Symbol::CloseBrace, |parser| {
            let field = parser.atom()?;
            parser.expect(Symbol::Colons)?;
            Ok(builtin(field.anno, atom!("field_type"), vec![atom_type(field), parser.top_type()?]))
        })?);
        Ok(builtin(anno, atom!("record"), parts))
    }

    /// The inside of `<<_:Size, _:_*Unit>>`.
    fn bits_type(&mut self, anno: Anno) -> Parse<Type> {
        let zero =
            Type { anno: Anno::at(anno.line, 0), kind: TypeKind::Integer(Constant::new(Term::int(0))) };
        let (mut size, mut unit, mut names) = (zero.clone(), zero, Vec::new());
        let mut has_unit = !self.is(Symbol::CloseBits);
        let starts_with_unit =
            matches!((self.kind_at(2), self.symbol_at(3)), (Some(TokenKind::Var(_)), Some(Symbol::Star)));
        if has_unit && !starts_with_unit {
            names.push(self.variable()?);
            self.expect(Symbol::Colon)?;
            size = self.range()?;
            has_unit = self.eat(Symbol::Comma);
        }
        if has_unit {
            for separator in [Symbol::Colon, Symbol::Star] {
                names.push(self.variable()?);
                self.expect(separator)?;
            }
            unit = self.range()?;
        }
        match names.iter().find(|name| name.atom != atom!("_")) {
            Some(name) => Err(error(name.anno, "Bad binary type")),
            None => Ok(builtin(anno, atom!("binary"), vec![size, unit])),
        }
    }

    fn fun_type(&mut self) -> Parse<Type> {
        let anno = self.expect(Symbol::Open)?;
        let arguments = match self.eat(Symbol::Ellipsis) {
            true => self.expect(Symbol::Close).map(|_| Type { anno, kind: TypeKind::AnyArguments })?,
            false => builtin(anno, atom!("product"), self.until(Symbol::Close, Self::top_type)?),
        };
        self.expect(Symbol::Arrow)?;
        Ok(builtin(anno, atom!("fun"), vec![arguments, self.top_type()?]))
    }

    pub(super) fn signature(&mut self) -> Parse<Type> {
        let signature = self.fun_type()?;
        if !self.eat(Symbol::When) {
            return Ok(signature);
        }
        let constraints = self.separated(Symbol::Comma, Self::constraint)?;
        Ok(Type { anno: signature.anno, kind: TypeKind::Bounded(Box::new(signature), constraints) })
    }

    fn constraint(&mut self) -> Parse<Constraint> {
        let [variable, bound] = if let Some(TokenKind::Atom(_)) = self.kind_at(0) {
            let name = self.atom()?;
            let arguments =
                self.type_arguments()?.try_into().ok().filter(|_| name.atom == atom!("is_subtype"));
            let unsupported = format!("unsupported constraint {}", print::atom(name.atom));
            arguments.ok_or_else(|| error(name.anno, &unsupported))?
        } else {
            let name = self.variable()?;
            self.expect(Symbol::Colons)?;
            [Type { anno: name.anno, kind: TypeKind::Var(name.atom) }, self.top_type()?]
        };
        match variable.kind {
            TypeKind::Var(name) if name != atom!("_") => {
                Ok(Constraint { anno: variable.anno, variable, bound })
            }
            _ => Err(error(variable.start(), "bad type variable")),
        }
    }
}
