//! Text to `cerl` records.

use purlin_term::{Atom, Callable, Heap, Term, atom};

use super::scan::{Token, scan};
use crate::terms::{MAX_DEPTH, concrete, node};
use crate::{BitBuffer, Format, Malformed};

type Parsed<'a> = Result<Term<'a>, Malformed>;

struct Parser<'t, 'a> {
    heap: &'a Heap,
    /// In reverse, so the first is the end.
    tokens: Vec<(Token<'t, 'a>, u32)>,
    in_pattern: bool,
    depth: usize,
}

/// Gives a `c_module`.
pub fn parse<'a>(heap: &'a Heap, text: &str) -> Parsed<'a> {
    let mut parser = Parser { heap, tokens: scan(heap, text)?, in_pattern: false, depth: 0 };
    parser.tokens.reverse();
    let module = parser.annotated(Parser::module)?;
    if let Token::End = parser.peek(0) { Ok(module) } else { parser.unexpected() }
}

impl<'t, 'a> Parser<'t, 'a> {
    fn peek(&self, ahead: usize) -> Token<'t, 'a> {
        self.tokens[self.tokens.len().saturating_sub(ahead + 1)].0
    }

    fn fail<T>(&self, problem: String) -> Result<T, Malformed> {
        Err(Malformed { line: self.tokens[self.tokens.len() - 1].1, problem })
    }

    fn unexpected<T>(&self) -> Result<T, Malformed> {
        self.fail(match self.peek(0) {
            Token::Symbol(text) => format!("syntax error before: '{text}'"),
            Token::Constant(term) | Token::Variable(term) => format!("syntax error before: {term}"),
            Token::End => "the file ends too soon".into(),
        })
    }

    fn sees(&self, ahead: usize, symbol: &str) -> bool {
        matches!(self.peek(ahead), Token::Symbol(text) if text == symbol)
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.sees(0, symbol) && self.tokens.pop().is_some()
    }

    fn expect(&mut self, symbols: &str) -> Result<(), Malformed> {
        if symbols.split(' ').all(|symbol| self.eat(symbol)) { Ok(()) } else { self.unexpected() }
    }

    fn after(&mut self, symbol: &str) -> Parsed<'a> {
        self.expect(symbol)?;
        self.expr()
    }

    fn make(&self, tag: Atom, fields: &[Term<'a>]) -> Term<'a> {
        self.heap.tuple(&[&[tag.term(), Term::NIL], fields].concat())
    }

    fn literal(&self, value: Term<'a>) -> Term<'a> {
        self.make(atom!("c_literal"), &[value])
    }

    fn items(
        &mut self,
        end: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<'a>,
    ) -> Result<Vec<Term<'a>>, Malformed> {
        let mut items = Vec::new();
        while if items.is_empty() { !self.sees(0, end) } else { self.eat(",") } {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn list(&mut self, start: &str, end: &str, item: impl FnMut(&mut Self) -> Parsed<'a>) -> Parsed<'a> {
        self.expect(start)?;
        let items = self.items(end, item)?;
        self.expect(end).map(|()| self.heap.make(items))
    }

    fn until(&mut self, end: &str, item: fn(&mut Self) -> Parsed<'a>) -> Parsed<'a> {
        let mut items = Vec::new();
        while !self.eat(end) {
            items.push(item(self)?);
        }
        Ok(self.heap.make(items))
    }

    /// Reads `-| [...] )`.
    fn annotate(&mut self, term: Term<'a>) -> Parsed<'a> {
        let annotations = self.after("-|")?;
        let (Some(annotations), Some([tag, _, fields @ ..])) = (concrete(annotations), term.as_tuple())
        else {
            return self.unexpected();
        };
        self.expect(")").map(|()| self.heap.tuple(&[&[*tag, annotations], fields].concat()))
    }

    fn annotated(&mut self, inner: fn(&mut Self) -> Parsed<'a>) -> Parsed<'a> {
        if self.depth == MAX_DEPTH {
            return self.fail(format!("expressions nest more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let term = if self.eat("(") {
            self.annotated(inner).and_then(|term| self.annotate(term))
        } else {
            inner(self)
        };
        self.depth -= 1;
        term
    }

    /// Something that starts with an expression. A parenthesis before it may annotate either.
    fn compound(
        &mut self,
        first: fn(&mut Self) -> Parsed<'a>,
        rest: fn(&mut Self, Term<'a>) -> Parsed<'a>,
    ) -> Parsed<'a> {
        let is_open = self.eat("(");
        let start = first(self)?;
        if is_open && self.sees(0, "-|") {
            let start = self.annotate(start)?;
            return rest(self, start);
        }
        let whole = rest(self, start)?;
        if is_open { self.annotate(whole) } else { Ok(whole) }
    }

    fn module(&mut self) -> Parsed<'a> {
        let (name, exports) = (self.after("module")?, self.list("[", "]", Self::expr)?);
        let attributes = self.list("attributes [", "]", Self::definition)?;
        let functions = self.until("end", Self::definition)?;
        Ok(self.make(atom!("c_module"), &[name, exports, attributes, functions]))
    }

    fn definition(&mut self) -> Parsed<'a> {
        Ok(self.heap.tuple(&[self.expr()?, self.after("=")?]))
    }

    fn expr(&mut self) -> Parsed<'a> {
        let term = self.annotated(Self::bare)?;
        self.alias(term)
    }

    fn alias(&mut self, term: Term<'a>) -> Parsed<'a> {
        if !(self.in_pattern && node(term).0 == "c_var" && self.eat("=")) {
            return Ok(term);
        }
        let inner = self.expr()?;
        Ok(self.make(atom!("c_alias"), &[term, inner]))
    }

    fn variables(&mut self) -> Parsed<'a> {
        if self.sees(0, "<") { self.list("<", ">", Self::expr) } else { Ok(self.heap.list([self.expr()?])) }
    }

    fn args(&mut self) -> Parsed<'a> {
        self.list("(", ")", Self::expr)
    }

    fn clause(&mut self) -> Parsed<'a> {
        let patterns = |it: &mut Self| {
            it.in_pattern = true;
            it.expr()
        };
        self.compound(patterns, |it, patterns| {
            let patterns = it.alias(patterns)?;
            let patterns =
                if let ("c_values", _, &[all]) = node(patterns) { all } else { it.heap.list([patterns]) };
            it.in_pattern = false;
            let fields = [patterns, it.after("when")?, it.after("->")?];
            Ok(it.make(atom!("c_clause"), &fields))
        })
    }

    fn bare(&mut self) -> Parsed<'a> {
        let token = self.peek(0);
        let word = match token {
            Token::Symbol(word) => word,
            Token::End => return self.unexpected(),
            Token::Constant(term) | Token::Variable(term) => {
                self.tokens.pop();
                return match (token, self.peek(1)) {
                    (Token::Variable(_), _) => self.alias(self.make(atom!("c_var"), &[term])),
                    (_, Token::Constant(arity)) if self.eat("/") => {
                        self.tokens.pop();
                        Ok(self.make(atom!("c_var"), &[self.heap.tuple(&[term, arity])]))
                    }
                    _ => Ok(self.literal(term)),
                };
            }
        };
        let (tag, fields) = match word {
            "<" => (atom!("c_values"), vec![self.list("<", ">", Self::expr)?]),
            "{" => {
                let elements = self.list("{", "}", Self::expr)?;
                if let Some(values) = elements.cells().map(concrete).collect::<Option<Vec<_>>>() {
                    return Ok(self.literal(self.heap.tuple(&values)));
                }
                (atom!("c_tuple"), vec![elements])
            }
            "[" => return self.cells(),
            "#" => return self.binary(),
            "~" if self.sees(1, "{") => return self.map(),
            "~" => return self.record(),
            "fun" if !self.sees(1, "(") => return self.external_fun(),
            "fun" => (atom!("c_fun"), vec![self.list("fun (", ")", Self::expr)?, self.after("->")?]),
            "do" => (atom!("c_seq"), vec![self.after(word)?, self.expr()?]),
            "let" => (
                atom!("c_let"),
                vec![self.expect(word).and_then(|()| self.variables())?, self.after("=")?, self.after("in")?],
            ),
            "letrec" => (
                atom!("c_letrec"),
                vec![self.expect(word).and_then(|()| self.until("in", Self::definition))?, self.expr()?],
            ),
            "case" => (
                atom!("c_case"),
                vec![self.after(word)?, self.expect("of").and_then(|()| self.until("end", Self::clause))?],
            ),
            "receive" => (
                atom!("c_receive"),
                vec![
                    self.expect(word).and_then(|()| self.until("after", Self::clause))?,
                    self.expr()?,
                    self.after("->")?,
                ],
            ),
            "apply" => (atom!("c_apply"), vec![self.after(word)?, self.args()?]),
            "call" => (atom!("c_call"), vec![self.after(word)?, self.after(":")?, self.args()?]),
            "primop" => (atom!("c_primop"), vec![self.after(word)?, self.args()?]),
            "catch" => (atom!("c_catch"), vec![self.after(word)?]),
            "try" => {
                let mut fields = vec![self.after(word)?];
                for keyword in ["of", "catch"] {
                    fields.extend([self.expect(keyword).and_then(|()| self.variables())?, self.after("->")?]);
                }
                (atom!("c_try"), fields)
            }
            _ => return self.unexpected(),
        };
        Ok(self.make(tag, &fields))
    }

    fn external_fun(&mut self) -> Parsed<'a> {
        let (module, name) = (self.after("fun")?, self.after(":")?);
        match (concrete(module).and_then(Term::as_atom), node(name)) {
            (Some(module), ("c_var", _, [name])) if let Some((name, arity)) = name.decode::<(Atom, u8)>() => {
                Ok(self.literal(self.heap.fun(Callable::export(module, name, arity.into()), [])))
            }
            _ => self.unexpected(),
        }
    }

    fn cells(&mut self) -> Parsed<'a> {
        self.expect("[")?;
        let elements = self.items("]", Self::expr)?;
        let tail = if self.eat("|") { self.expr()? } else { self.literal(Term::NIL) };
        self.expect("]")?;
        Ok(elements.into_iter().rfold(tail, |tail, head| match concrete(head).zip(concrete(tail)) {
            Some((head, tail)) => self.literal(self.heap.cons(head, tail)),
            None => self.make(atom!("c_cons"), &[head, tail]),
        }))
    }

    fn map(&mut self) -> Parsed<'a> {
        self.expect("~ {")?;
        let pairs = self.items("}", |it| {
            it.compound(Self::expr, |it, key| {
                let (operator, name) =
                    if it.sees(0, ":=") { (":=", atom!("exact")) } else { ("=>", atom!("assoc")) };
                let fields = [it.literal(name.term()), key, it.after(operator)?];
                Ok(it.make(atom!("c_map_pair"), &fields))
            })
        })?;
        let base = self.eat("|").then(|| self.expr()).transpose()?;
        self.expect("} ~")?;
        let constant = |&pair: &Term<'a>| match *node(pair).2 {
            [operator, key, value] if concrete(operator)? == atom!("assoc") => {
                concrete(key).zip(concrete(value))
            }
            _ => None,
        };
        if let Some(all) = pairs
            .iter()
            .map(constant)
            .collect::<Option<Vec<_>>>()
            .filter(|_| base.is_none() && !self.in_pattern)
        {
            return Ok(self.literal(self.heap.map_from(all)));
        }
        let base = base.unwrap_or_else(|| self.literal(self.heap.map_from([])));
        Ok(self.make(atom!("c_map"), &[base, self.heap.make(pairs), Term::bool(self.in_pattern)]))
    }

    fn record(&mut self) -> Parsed<'a> {
        self.expect("~")?;
        let base = if self.sees(0, "#") { self.literal(atom!("empty").term()) } else { self.expr()? };
        self.expect("#")?;
        let mut name = if self.eat("/") { Some(Term::NIL) } else { concrete(self.expr()?) };
        if self.eat(":") {
            name = name.zip(concrete(self.expr()?)).map(|both| self.heap.make(both));
        }
        let Some(name) = name else { return self.unexpected() };
        let pairs = self.list("{", "}", |it| {
            it.compound(Self::expr, |it, field| {
                it.after("=").map(|value| it.make(atom!("c_record_pair"), &[field, value]))
            })
        })?;
        Ok(self.make(atom!("c_record"), &[base, self.literal(name), pairs]))
    }

    fn binary(&mut self) -> Parsed<'a> {
        let segments = self.list("# {", "}", |it| {
            it.annotated(|it| {
                let mut fields = vec![it.after("# <")?];
                fields.extend(it.list("> (", ")", Self::expr)?.cells());
                if fields.len() == 5 { Ok(it.make(atom!("c_bitstr"), &fields)) } else { it.unexpected() }
            })
        })?;
        self.expect("#")?;
        // This is how a literal is written, which an attribute must be.
        let mut buffer = BitBuffer::default();
        let mut push = |segment: Term<'a>| {
            let [value, size, unit, kind, flags] = <[_; 5]>::try_from(node(segment).2).ok()?.map(concrete);
            let is_plain = unit?.is(Term::int(1))
                && kind? == atom!("integer")
                && flags?.cells().any(|flag| flag == atom!("big"));
            is_plain.then(|| buffer.push(value?, Some(size?), Format::INTEGER).ok())?
        };
        if !self.in_pattern && segments.cells().all(|segment| push(segment).is_some()) {
            return Ok(self.literal(buffer.take(self.heap)));
        }
        Ok(self.make(atom!("c_binary"), &[segments]))
    }
}
