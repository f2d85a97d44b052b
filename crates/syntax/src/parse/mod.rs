//! Tokens to forms, by recursive descent. An error names the first token that nothing could follow.

mod attribute;
mod clause;
mod collection;
mod expr;
mod types;

use purlin_term::{Atom, Heap, atom};

use crate::ast::*;
use crate::scan::{Symbol, Token, TokenKind, scan_text};
use crate::{Problem, evaluate, print};

/// Boxed, so that results stay small.
type Parse<T> = Result<T, Box<Problem>>;

struct Parser<'t> {
    tokens: &'t [Token],
    at: usize,
    /// How many constructs are open.
    depth: usize,
    /// The height of the tallest tree within the construct that is open.
    height: usize,
}

pub(crate) fn parse_form(tokens: &[Token]) -> Result<Form, Problem> {
    let mut parser = Parser::new(tokens);
    let form = if parser.eat(Symbol::Minus) { parser.attribute() } else { parser.function() };
    form.map_err(|problem| *problem)
}

/// One expression and a full stop.
pub(crate) fn parse_expr(tokens: &[Token]) -> Result<Expr, Problem> {
    let mut parser = Parser::new(tokens);
    parser.expr().and_then(|expr| parser.end().map(|()| expr)).map_err(|problem| *problem)
}

/// One expression, with no full stop.
pub fn parse_expression(text: &str) -> Result<Expr, Problem> {
    let scanned = scan_text(&format!("{text} ."));
    if let Some(problem) = scanned.pieces.into_iter().find_map(|piece| piece.tokens.err()) {
        return Err(problem);
    }
    parse_expr(&scanned.tokens)
}

/// A literal term with no full stop, such as an option on a command line.
pub fn parse_term(text: &str) -> Result<Constant, Problem> {
    let expr = parse_expression(text)?;
    let value = evaluate::literal(&Heap::new(), &expr).map(Constant::new);
    value.ok_or_else(|| *error(expr.start(), "bad term"))
}

fn error(place: Anno, message: &str) -> Box<Problem> {
    Box::new(Problem::new(place.plain(), atom!("erl_parse"), message))
}

impl<'t> Parser<'t> {
    fn new(tokens: &'t [Token]) -> Self {
        Parser { tokens, at: 0, depth: 0, height: 0 }
    }

    #[inline]
    fn kind_at(&self, offset: usize) -> Option<&'t TokenKind> {
        self.tokens.get(self.at + offset).map(|token| &token.kind)
    }

    #[inline]
    fn symbol_at(&self, offset: usize) -> Option<Symbol> {
        self.tokens.get(self.at + offset)?.symbol()
    }

    #[inline]
    fn is(&self, symbol: Symbol) -> bool {
        self.symbol_at(0) == Some(symbol)
    }

    #[inline]
    fn here(&self) -> Anno {
        self.tokens.get(self.at).or(self.tokens.last()).map_or(Anno::default(), Token::anno)
    }

    /// Passes a token, and gives its place.
    #[inline]
    fn advance(&mut self) -> Anno {
        let place = self.here();
        self.at += 1;
        place
    }

    #[inline]
    fn eat(&mut self, symbol: Symbol) -> bool {
        let found = self.is(symbol);
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn expect(&mut self, symbol: Symbol) -> Parse<Anno> {
        if self.is(symbol) { Ok(self.advance()) } else { Err(self.unexpected()) }
    }

    fn end(&mut self) -> Parse<()> {
        if matches!(self.kind_at(0), Some(TokenKind::End)) { Ok(()) } else { Err(self.unexpected()) }
    }

    #[cold]
    fn unexpected(&self) -> Box<Problem> {
        let text = match self.kind_at(0) {
            None => String::new(),
            Some(kind @ (TokenKind::Symbol(_) | TokenKind::Stray(_) | TokenKind::End)) => {
                print::quoted(&kind.to_string(), '\'')
            }
            Some(kind) => kind.to_string(),
        };
        Box::new(Problem::new(self.here(), atom!("erl_parse"), vec!["syntax error before: ", &text]))
    }

    fn atom(&mut self) -> Parse<Name> {
        match self.kind_at(0) {
            Some(&TokenKind::Atom(atom)) => Ok(Name { anno: self.advance(), atom }),
            _ => Err(self.unexpected()),
        }
    }

    fn variable(&mut self) -> Parse<Name> {
        match self.kind_at(0) {
            Some(&TokenKind::Var(atom)) => Ok(Name { anno: self.advance(), atom }),
            _ => Err(self.unexpected()),
        }
    }

    /// A record's name may look like a variable or a reserved word.
    fn record_name(&mut self) -> Parse<Name> {
        let atom = match self.kind_at(0) {
            Some(&(TokenKind::Atom(name) | TokenKind::Var(name))) => name,
            Some(TokenKind::Symbol(word)) if word.is_word() => Atom::named(word.text()),
            _ => return Err(self.unexpected()),
        };
        Ok(Name { anno: self.advance(), atom })
    }

    fn separated<T>(&mut self, by: Symbol, mut item: impl FnMut(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(by) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items with commas between, and then `closer`.
    fn until<T>(&mut self, closer: Symbol, item: impl FnMut(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        let items = if self.is(closer) { Vec::new() } else { self.separated(Symbol::Comma, item)? };
        self.expect(closer)?;
        Ok(items)
    }

    /// Parses one level further in, within the limit.
    #[inline]
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        let siblings = std::mem::take(&mut self.height);
        self.depth += 1;
        self.check_depth()?;
        let result = parse(self);
        self.depth -= 1;
        self.height = siblings.max(self.height + 1);
        result
    }

    /// Counts a node that is put above what has been parsed, as by an operator.
    #[inline]
    fn grow(&mut self) -> Parse<()> {
        self.height += 1;
        self.check_depth()
    }

    #[inline]
    fn check_depth(&self) -> Parse<()> {
        if self.depth + self.height > MAX_DEPTH {
            return Err(error(self.here(), &format!("nested more than {MAX_DEPTH} levels deep")));
        }
        Ok(())
    }
}
