//! Source text to tokens. The result depends on the text alone, so a header is scanned once for all modules.

mod encoding;
mod number;
mod text;
mod token;

use std::ops::Range;

pub use encoding::{Encoding, decode};
use purlin_term::{Atom, atom};
pub use token::{Symbol, Token, TokenKind};

use crate::ast::Anno;
use crate::{Describe, Problem};

/// A whole file.
#[derive(Debug, Default)]
pub struct Scanned {
    pub tokens: Vec<Token>,
    pub pieces: Vec<Piece>,
    pub end: Anno,
    /// What a `coding:` comment says.
    pub encoding: Option<Encoding>,
}

/// The tokens up to a full stop, or the error that cut them short.
#[derive(Debug)]
pub struct Piece {
    pub tokens: Result<Range<usize>, Problem>,
    /// Where the next piece starts.
    pub next: Anno,
}

pub fn scan(bytes: &[u8]) -> Scanned {
    let (text, encoding, is_whole) = decode(bytes);
    let mut scanned = Scanned { encoding, ..scan_text(&text) };
    if !is_whole {
        let is_cut = |piece: &mut Piece| {
            !piece
                .tokens
                .as_ref()
                .is_ok_and(|range| matches!(scanned.tokens[range.end - 1].kind, TokenKind::End))
        };
        scanned.pieces.pop_if(is_cut);
        let start = scanned.pieces.last().map_or(Anno::at(1, 1), |piece| piece.next);
        let problems = [
            Problem::new(scanned.end, atom!("file_io_server"), atom!("invalid_unicode")),
            Problem::new(scanned.end, atom!("epp"), atom!("cannot_parse")),
        ];
        scanned.pieces.extend(problems.map(|problem| Piece { tokens: Err(problem), next: start }));
    }
    scanned
}

pub fn scan_text(text: &str) -> Scanned {
    let tokens = Vec::with_capacity(text.len() / 6);
    let mut scanner = Scanner { text, at: 0, line: 1, line_start: 0, tokens };
    let mut pieces = Vec::new();
    while scanner.at < text.len() {
        let first = scanner.tokens.len();
        let tokens = scanner.form().map(|()| first..scanner.tokens.len());
        if !tokens.as_ref().is_ok_and(Range::is_empty) {
            pieces.push(Piece { tokens, next: scanner.here() });
        }
    }
    Scanned { end: scanner.here(), tokens: scanner.tokens, pieces, encoding: None }
}

struct Scanner<'s> {
    text: &'s str,
    at: usize,
    line: u32,
    /// Moves forward for each byte that continues a character, so that a column is a subtraction.
    line_start: usize,
    tokens: Vec<Token>,
}

type Scan<T> = Result<T, Problem>;

fn problem(place: Anno, description: impl Describe) -> Problem {
    Problem::new(place, atom!("erl_scan"), description)
}

fn illegal(place: Anno, what: &str) -> Problem {
    problem(place, (atom!("illegal"), Atom::named(what)))
}

pub(crate) fn is_lower(character: char) -> bool {
    matches!(character, 'a'..='z' | 'ß'..='ö' | 'ø'..='ÿ')
}

fn is_upper(character: char) -> bool {
    matches!(character, 'A'..='Z' | '_' | 'À'..='Ö' | 'Ø'..='Þ')
}

pub(crate) fn continues_name(character: char) -> bool {
    is_lower(character) || is_upper(character) || matches!(character, '0'..='9' | '@')
}

fn is_space(character: char) -> bool {
    matches!(character, '\0'..=' ' | '\u{80}'..='\u{a0}')
}

impl<'s> Scanner<'s> {
    fn here(&self) -> Anno {
        Anno::at(self.line, (self.at - self.line_start + 1) as u32)
    }

    fn rest(&self) -> &'s [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn peek(&self) -> Option<char> {
        self.text[self.at..].chars().next()
    }

    fn take(&mut self) -> Option<char> {
        let character = self.peek()?;
        self.at += character.len_utf8();
        self.line_start += character.len_utf8() - 1;
        if character == '\n' {
            (self.line, self.line_start) = (self.line + 1, self.at);
        }
        Some(character)
    }

    fn push(&mut self, place: Anno, kind: TokenKind) {
        self.tokens.push(Token::new(place, kind));
    }

    fn form(&mut self) -> Scan<()> {
        while let Some(&byte) = self.rest().first() {
            let start = self.here();
            let kind = match byte {
                b' ' | b'\t' | b'\r' => {
                    self.at += 1 + self.rest()[1..].iter().take_while(|&&byte| byte == b' ').count();
                    continue;
                }
                b'\n' => {
                    self.at += 1;
                    (self.line, self.line_start) = (self.line + 1, self.at);
                    continue;
                }
                b'%' => {
                    match memchr::memchr(b'\n', self.rest()) {
                        Some(length) => self.at += length,
                        None => while self.take().is_some() {},
                    }
                    continue;
                }
                b'a'..=b'z' => self.word(start)?,
                b'A'..=b'Z' | b'_' => TokenKind::Var(self.variable(start)?),
                b'0'..=b'9' => self.number(start)?,
                b'"' => self.string()?,
                b'\'' => self.quoted_atom(start)?,
                b'$' => self.character(start)?,
                b'~' => {
                    self.sigil(start)?;
                    continue;
                }
                b'.' if self.text[self.at + 1..].chars().next().is_none_or(|c| is_space(c) || c == '%') => {
                    self.at += 1;
                    self.push(start, TokenKind::End);
                    if self.peek().is_some_and(is_space) {
                        self.take();
                    }
                    return Ok(());
                }
                _ => match self.mark() {
                    Some(symbol) => TokenKind::Symbol(symbol),
                    None => match self.peek() {
                        Some(first) if is_lower(first) => self.word(start)?,
                        Some(first) if is_upper(first) => TokenKind::Var(self.variable(start)?),
                        _ => match self.take() {
                            Some(space) if is_space(space) => continue,
                            Some(stray @ ..='ÿ') => TokenKind::Stray(stray),
                            _ => return Err(illegal(start, "character")),
                        },
                    },
                },
            };
            self.push(start, kind);
        }
        Ok(())
    }

    fn name(&mut self) -> &'s str {
        let start = self.at;
        let is_plain = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'@');
        loop {
            self.at += self.rest().iter().take_while(is_plain).count();
            if self.rest().first().is_none_or(u8::is_ascii) || !self.peek().is_some_and(continues_name) {
                return &self.text[start..self.at];
            }
            self.take();
        }
    }

    fn word(&mut self, start: Anno) -> Scan<TokenKind> {
        let name = self.name();
        Ok(match Symbol::word(name) {
            Some(symbol) => TokenKind::Symbol(symbol),
            None => TokenKind::Atom(intern(name).ok_or_else(|| illegal(start, "atom"))?),
        })
    }

    fn variable(&mut self, start: Anno) -> Scan<Atom> {
        intern(self.name()).ok_or_else(|| illegal(start, "var"))
    }

    fn mark(&mut self) -> Option<Symbol> {
        use Symbol::*;
        let symbol = match self.rest() {
            [b',', ..] => Comma,
            [b'(', ..] => Open,
            [b')', ..] => Close,
            [b'{', ..] => OpenBrace,
            [b'}', ..] => CloseBrace,
            [b'[', ..] => OpenList,
            [b']', ..] => CloseList,
            [b';', ..] => Semicolon,
            [b'!', ..] => Send,
            [b'*', ..] => Star,
            [b'-', b'>', ..] => Arrow,
            [b'-', b'-', ..] => Remove,
            [b'-', ..] => Minus,
            [b'+', b'+', ..] => Append,
            [b'+', ..] => Plus,
            [b'=', b':', b'=', ..] => ExactEqual,
            [b'=', b'/', b'=', ..] => ExactNotEqual,
            [b'=', b'=', ..] => Equal,
            [b'=', b'<', ..] => LessOrEqual,
            [b'=', b'>', ..] => Associate,
            [b'=', ..] => Match,
            [b'<', b':', b'-', ..] => StrictlyFrom,
            [b'<', b':', b'=', ..] => StrictlyFromBits,
            [b'<', b'<', ..] => OpenBits,
            [b'<', b'-', ..] => From,
            [b'<', b'=', ..] => FromBits,
            [b'<', ..] => Less,
            [b'>', b'>', ..] => CloseBits,
            [b'>', b'=', ..] => GreaterOrEqual,
            [b'>', ..] => Greater,
            [b':', b':', ..] => Colons,
            [b':', b'=', ..] => Exact,
            [b':', ..] => Colon,
            [b'/', b'=', ..] => NotEqual,
            [b'/', ..] => Slash,
            [b'|', b'|', ..] => Bars,
            [b'|', ..] => Bar,
            [b'&', b'&', ..] => Zip,
            [b'?', b'=', ..] => MaybeMatch,
            [b'?', ..] => Question,
            [b'#', b'_', ..] if !self.text[self.at + 2..].starts_with(continues_name) => HashAny,
            [b'#', ..] => Hash,
            [b'.', b'.', b'.', ..] => Ellipsis,
            [b'.', b'.', ..] => Dots,
            [b'.', ..] => Dot,
            _ => return None,
        };
        self.at += symbol.text().len();
        Some(symbol)
    }
}

fn intern(name: &str) -> Option<Atom> {
    Atom::recalled(name.as_bytes(), |name| Atom::new(name).ok())
}
