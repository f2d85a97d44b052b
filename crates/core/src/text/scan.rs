//! The tokens of Core Erlang.

use purlin_term::number::text::{parse_float_prefix, parse_integer};
use purlin_term::{Atom, Heap, Term};

use crate::Malformed;

#[derive(Clone, Copy)]
pub enum Token<'t, 'a> {
    /// A keyword or a piece of punctuation.
    Symbol(&'t str),
    /// An atom, a number or a string.
    Constant(Term<'a>),
    /// Its name, which is an atom or an integer.
    Variable(Term<'a>),
    End,
}

struct Scanner<'t> {
    rest: &'t str,
}

/// Each with its line.
pub fn scan<'t, 'a>(heap: &'a Heap, text: &'t str) -> Result<Vec<(Token<'t, 'a>, u32)>, Malformed> {
    let (mut scanner, mut tokens, mut line) =
        (Scanner { rest: text.trim_start_matches('\u{feff}') }, Vec::new(), 1);
    while let Some(first) = scanner.rest.chars().next() {
        let before = scanner.rest;
        if first == '%' || first.is_whitespace() {
            scanner.take_while(|next| if first == '%' { next != '\n' } else { next.is_whitespace() });
        } else {
            let problem = || Malformed { line, problem: format!("illegal token starting with {first}") };
            tokens.push((scanner.token(heap, first).ok_or_else(problem)?, line));
        }
        line += before[..before.len() - scanner.rest.len()].matches('\n').count() as u32;
    }
    tokens.push((Token::End, line));
    Ok(tokens)
}

impl<'t> Scanner<'t> {
    fn take(&mut self, bytes: usize) -> &'t str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'t str {
        self.take(self.rest.find(|next| !test(next)).unwrap_or(self.rest.len()))
    }

    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.take(next.len_utf8());
        Some(next)
    }

    fn token<'a>(&mut self, heap: &'a Heap, first: char) -> Option<Token<'t, 'a>> {
        let unsigned = self.rest.strip_prefix(['-', '+']).unwrap_or(self.rest);
        Some(match first {
            _ if unsigned.starts_with(|next: char| next.is_ascii_digit()) => {
                Token::Constant(self.number(heap, self.rest.len() - unsigned.len())?)
            }
            '$' => Token::Constant(
                self.next().and_then(|_| self.character()).map(|code| Term::int(code as i32))?,
            ),
            '"' => Token::Constant(heap.string(&self.quoted(first)?)),
            '\'' => Token::Constant(Atom::new(&self.quoted(first)?).ok()?.term()),
            _ if first.is_alphabetic() || first == '_' => {
                let word = self.take_while(|next| next.is_alphanumeric() || matches!(next, '_' | '@'));
                match word.strip_prefix('_').and_then(|digits| digits.parse::<u32>().ok()) {
                    Some(number) => Token::Variable(heap.make(number)),
                    None if first.is_lowercase() => Token::Symbol(word),
                    None => Token::Variable(Atom::new(word).ok()?.term()),
                }
            }
            _ if ["->", "-|", "=>", ":="].iter().any(|pair| self.rest.starts_with(pair)) => {
                Token::Symbol(self.take(2))
            }
            _ => Token::Symbol(self.take(first.len_utf8())),
        })
    }

    fn number<'a>(&mut self, heap: &'a Heap, sign: usize) -> Option<Term<'a>> {
        // `list_to_float` also takes a comma for the point, which here parts two integers.
        let has_point =
            self.rest[sign..].trim_start_matches(|next: char| next.is_ascii_digit()).starts_with('.');
        if has_point && let Some((float, len)) = parse_float_prefix(self.rest.as_bytes()) {
            self.take(len);
            return Some(heap.float(float));
        }
        let (sign, mut digits, mut base) =
            (self.take(sign), self.take_while(|next| next.is_ascii_digit()), 10);
        if self
            .rest
            .strip_prefix('#')
            .is_some_and(|rest| rest.starts_with(|next: char| next.is_ascii_alphanumeric()))
        {
            self.next();
            (base, digits) = (
                digits.parse().ok().filter(|base| (2..=36).contains(base))?,
                self.take_while(|next| next.is_ascii_alphanumeric()),
            );
        }
        parse_integer(heap, format!("{sign}{digits}").as_bytes(), base).ok()
    }

    fn quoted(&mut self, quote: char) -> Option<String> {
        let mut text = String::new();
        self.next();
        while !self.rest.starts_with(quote) {
            text.push(self.character()?);
        }
        self.next().map(|_| text)
    }

    fn character(&mut self) -> Option<char> {
        let first = self.next()?;
        if first != '\\' {
            return Some(first);
        }
        let octal = self.rest.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        if octal > 0 {
            return char::from_u32(u32::from_str_radix(self.take(octal), 8).ok()?);
        }
        Some(match self.next()? {
            'x' if self.rest.starts_with('{') => {
                let digits = self.take(self.rest.find('}')? + 1).trim_matches(['{', '}']);
                char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
            }
            '^' => char::from(self.next()? as u8 & 31),
            other => "bdefnrstv"
                .find(other)
                .map_or(other, |index| char::from(b"\x08\x7f\x1b\x0c\n\r \t\x0b"[index])),
        })
    }
}
