//! Characters, strings, quoted atoms and sigils.

use std::sync::Arc;

use purlin_term::{Atom, atom};

use super::{Scan, Scanner, TokenKind, illegal, intern, is_space, problem};
use crate::ast::{Anno, Constant};

/// What is being read, for the error if it never ends.
#[derive(Clone, Copy)]
enum Quoted {
    Atom,
    String,
    Sigil(Atom),
}

fn unterminated(place: Anno, what: Constant, text: &str) -> crate::Problem {
    problem(place, (atom!("unterminated"), &what, text.chars().take(16).collect::<String>()))
}

impl Scanner<'_> {
    pub(super) fn character(&mut self, start: Anno) -> Scan<TokenKind> {
        self.at += 1;
        let character = match self.take() {
            Some('\\') => self.escape(start)?,
            other => other,
        };
        let unterminated = || problem(start, (atom!("unterminated"), atom!("char")));
        character.map(TokenKind::Char).ok_or_else(unterminated)
    }

    pub(super) fn quoted_atom(&mut self, start: Anno) -> Scan<TokenKind> {
        let name = self.delimited('\'', true, Quoted::Atom)?;
        intern(&name).map(TokenKind::Atom).ok_or_else(|| illegal(start, "atom"))
    }

    pub(super) fn string(&mut self) -> Scan<TokenKind> {
        let text = match self.rest().starts_with(b"\"\"\"") {
            true => self.block(false, Quoted::String)?,
            false => self.delimited('"', true, Quoted::String)?,
        };
        self.refuse_adjacent_string()?;
        Ok(TokenKind::String(Arc::new(text)))
    }

    fn refuse_adjacent_string(&self) -> Scan<()> {
        if self.rest().starts_with(b"\"") {
            Err(problem(self.here(), atom!("string_concat")))
        } else {
            Ok(())
        }
    }

    pub(super) fn sigil(&mut self, start: Anno) -> Scan<()> {
        self.at += 1;
        let prefix = intern(self.name()).ok_or_else(|| illegal(start, "sigil_prefix"))?;
        let (opening, what) = (self.here(), Quoted::Sigil(prefix));
        let escapes = matches!(prefix.text(), "b" | "s");
        let text = if self.rest().starts_with(b"\"\"\"") {
            self.block(escapes, what)?
        } else {
            let closer = match self.peek() {
                Some('(') => ')',
                Some('[') => ']',
                Some('{') => '}',
                Some('<') => '>',
                Some(same @ ('/' | '|' | '\'' | '"' | '`' | '#')) => same,
                _ => return Err(illegal(opening, "string")),
            };
            self.delimited(closer, escapes || prefix.text().is_empty(), what)?
        };
        let end = self.here();
        let suffix = intern(self.name()).ok_or_else(|| illegal(end, "sigil_suffix"))?;
        if suffix.text().is_empty() {
            self.refuse_adjacent_string()?;
        }
        self.push(start, TokenKind::SigilPrefix(prefix));
        self.push(opening, TokenKind::String(Arc::new(text)));
        self.push(end, TokenKind::SigilSuffix(suffix));
        Ok(())
    }

    fn delimited(&mut self, closer: char, escapes: bool, what: Quoted) -> Scan<String> {
        let opener = self.take().unwrap_or(closer);
        let (first, mut text) = (self.here(), String::new());
        loop {
            let is_plain = |&&byte: &&u8| byte.is_ascii() && ![closer as u8, b'\\', b'\n'].contains(&byte);
            let length = self.rest().iter().take_while(is_plain).count();
            text.push_str(&self.text[self.at..][..length]);
            self.at += length;
            let place = self.here();
            let next = match self.take() {
                Some(character) if character == closer => return Ok(text),
                Some('\\') if escapes => self.escape(place)?,
                Some('\u{fffe}' | '\u{ffff}') => return Err(illegal(place, "character")),
                other => other,
            };
            let Some(character) = next else {
                let what = match what {
                    Quoted::Atom => Constant::build(atom!("atom")),
                    Quoted::String => Constant::build(atom!("string")),
                    Quoted::Sigil(name) => Constant::build((atom!("sigil"), name, opener, closer)),
                };
                return Err(unterminated(first, what, &text));
            };
            text.push(character);
        }
    }

    /// A triple-quoted string. The white space before its closing quotes is taken off every line.
    fn block(&mut self, escapes: bool, what: Quoted) -> Scan<String> {
        let quotes = self.rest().iter().take_while(|&&byte| byte == b'"').count();
        let closer = &self.text[self.at..][..quotes];
        self.at += quotes;
        let first = self.here();
        let never_ends = |text: &str| {
            let what = match what {
                Quoted::Sigil(name) => Constant::build((atom!("sigil"), name, quotes)),
                _ => Constant::build((atom!("string"), quotes)),
            };
            unterminated(first, what, text)
        };
        let all = &self.text[self.at..];
        let mut lines = Vec::new();
        let (indent, opening) = {
            let opening = all.split_inclusive('\n').next().unwrap_or_default();
            let mut found = None;
            for line in all[opening.len()..].split_inclusive('\n') {
                let content = line.trim_start_matches(is_space);
                if content.starts_with(closer) {
                    found = Some(&line[..line.len() - content.len()]);
                    break;
                }
                lines.push(line);
            }
            (found, opening)
        };
        let Some(indent) = indent else {
            while self.take().is_some() {}
            return Err(never_ends(all));
        };
        let mut fault = opening
            .chars()
            .position(|character| !is_space(character))
            .map(|offset| problem(Anno::at(first.line, first.column + offset as u32), atom!("white_space")));
        let mut text = String::new();
        let mut line_start = self.at + opening.len();
        for (line, number) in lines.iter().zip(first.line + 1..) {
            let content = line.strip_prefix(indent).or(matches!(*line, "\n" | "\r\n").then_some(line));
            let is_last = number == first.line + lines.len() as u32;
            let content = content.map(|content| match is_last {
                true => content.strip_suffix("\r\n").or(content.strip_suffix('\n')).unwrap_or(content),
                false => content,
            });
            match content {
                Some(content) if escapes => {
                    let unescaped = unescape(content, Anno::at(number, indent.chars().count() as u32 + 1));
                    fault = fault.or(unescaped.map(|content| text.push_str(&content)).err());
                }
                Some(content) => text.push_str(content),
                None => {
                    let matching = line.chars().zip(indent.chars()).take_while(|(a, b)| a == b).count();
                    fault =
                        fault.or(Some(problem(Anno::at(number, matching as u32 + 1), atom!("indentation"))));
                }
            }
            line_start += line.len();
        }
        (self.at, self.line_start, self.line) = (line_start, line_start, first.line + lines.len() as u32 + 1);
        indent.chars().chain(closer.chars()).for_each(|_| _ = self.take());
        fault.map_or(Ok(text), Err)
    }

    /// What follows a backslash. It is `None` at the end of the text.
    fn escape(&mut self, place: Anno) -> Scan<Option<char>> {
        let Some(first) = self.take() else { return Ok(None) };
        let code = match first {
            '0'..='7' => {
                self.at -= 1;
                self.code(8, 3).0
            }
            'x' if self.rest().starts_with(b"{") => {
                self.at += 1;
                let (code, length) = self.code(16, usize::MAX);
                match self.peek() {
                    None => return Ok(None),
                    Some('}') => self.at += 1,
                    Some(_) => return Err(illegal(place, "character")),
                }
                if length == 0 { u32::MAX } else { code }
            }
            'x' => match self.code(16, 2) {
                (code, 2) => code,
                _ if self.rest().is_empty() => return Ok(None),
                _ => u32::MAX,
            },
            '^' => match self.take() {
                Some(control @ ('@'..='_' | 'a'..='z')) => u32::from(control) & 31,
                Some('?') => 127,
                Some(_) => u32::MAX,
                None => return Ok(None),
            },
            'b' => 8,
            't' => 9,
            'n' => 10,
            'v' => 11,
            'f' => 12,
            'r' => 13,
            'e' => 27,
            's' => 32,
            'd' => 127,
            other => other.into(),
        };
        let character = char::from_u32(code).filter(|_| !matches!(code, 0xfffe | 0xffff));
        character.map(Some).ok_or_else(|| illegal(place, "character"))
    }

    /// The value of up to `most` digits, and how many there were.
    fn code(&mut self, base: u32, most: usize) -> (u32, usize) {
        let digits = self.rest().iter().take(most).map_while(|&byte| char::from(byte).to_digit(base));
        let (code, length) = digits.fold((0u32, 0), |(code, length), digit| {
            (code.saturating_mul(base).saturating_add(digit), length + 1)
        });
        self.at += length;
        (code, length)
    }
}

fn unescape(text: &str, start: Anno) -> Scan<String> {
    let mut scanner = Scanner { text, at: 0, line: start.line, line_start: 0, tokens: Vec::new() };
    let mut result = String::new();
    loop {
        let place = Anno::at(start.line, start.column + scanner.here().column - 1);
        match scanner.take() {
            Some('\\') => result.extend(scanner.escape(place)?),
            Some(character) => result.push(character),
            None => return Ok(result),
        }
    }
}
