//! Tokens.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use purlin_term::Atom;

use crate::ast::{Anno, Constant};
use crate::print;

#[derive(Clone, Debug)]
pub struct Token {
    pub line: u32,
    pub column: u32,
    pub kind: TokenKind,
}

#[derive(Clone, Debug)]
pub enum TokenKind {
    Symbol(Symbol),
    Atom(Atom),
    Var(Atom),
    Integer(i64),
    BigInteger(Arc<Constant>),
    Float(f64),
    Char(char),
    String(Arc<String>),
    SigilPrefix(Atom),
    SigilSuffix(Atom),
    /// A character that the grammar has no use for.
    Stray(char),
    /// The full stop that ends a form.
    End,
}

macro_rules! symbols {
    (words { $($word:ident $word_text:literal)* } marks { $($mark:ident $mark_text:literal)* }) => {
        /// A reserved word or a punctuation mark.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Symbol { $($word,)* $($mark,)* }

        impl Symbol {
            pub fn text(self) -> &'static str {
                match self { $(Symbol::$word => $word_text,)* $(Symbol::$mark => $mark_text,)* }
            }

            pub fn word(text: &str) -> Option<Symbol> {
                match text { $($word_text => Some(Symbol::$word),)* _ => None }
            }

            pub fn is_word(self) -> bool {
                matches!(self, $(Symbol::$word)|*)
            }
        }
    };
}

symbols! {
    words {
        After "after" And "and" AndAlso "andalso" Band "band" Begin "begin" Bnot "bnot" Bor "bor" Bsl "bsl"
        Bsr "bsr" Bxor "bxor" Case "case" Catch "catch" Cond "cond" Div "div" Else "else" End "end" Fun "fun"
        If "if" Let "let" Maybe "maybe" Not "not" Of "of" Or "or" OrElse "orelse" Receive "receive" Rem "rem"
        Try "try" When "when" Xor "xor"
    }
    marks {
        Open "(" Close ")" OpenList "[" CloseList "]" OpenBrace "{" CloseBrace "}" OpenBits "<<" CloseBits ">>"
        Comma "," Semicolon ";" Colon ":" Colons "::" Dot "." Dots ".." Ellipsis "..." Bar "|" Bars "||"
        Arrow "->" Hash "#" HashAny "#_" Question "?" MaybeMatch "?=" Match "=" Send "!" Zip "&&"
        From "<-" StrictlyFrom "<:-" FromBits "<=" StrictlyFromBits "<:=" Associate "=>" Exact ":="
        Plus "+" Minus "-" Star "*" Slash "/" Append "++" Remove "--"
        Equal "==" NotEqual "/=" ExactEqual "=:=" ExactNotEqual "=/="
        Less "<" LessOrEqual "=<" Greater ">" GreaterOrEqual ">="
    }
}

impl Token {
    pub fn new(anno: Anno, kind: TokenKind) -> Token {
        Token { line: anno.line, column: anno.column, kind }
    }

    pub fn anno(&self) -> Anno {
        Anno::at(self.line, self.column)
    }

    #[inline]
    pub fn symbol(&self) -> Option<Symbol> {
        if let TokenKind::Symbol(symbol) = self.kind { Some(symbol) } else { None }
    }

    #[inline]
    pub fn is(&self, symbol: Symbol) -> bool {
        self.symbol() == Some(symbol)
    }

    /// The name of an atom or a variable, either of which can name a macro.
    pub fn name(&self) -> Option<Atom> {
        if let TokenKind::Atom(name) | TokenKind::Var(name) = self.kind { Some(name) } else { None }
    }
}

/// The text that `??Argument` gives a token.
impl Display for TokenKind {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            TokenKind::Symbol(symbol) => out.write_str(symbol.text()),
            TokenKind::Atom(atom) | TokenKind::SigilPrefix(atom) => out.write_str(&print::atom(*atom)),
            TokenKind::Var(name) => out.write_str(name.text()),
            TokenKind::Integer(value) => write!(out, "{value}"),
            TokenKind::BigInteger(value) => write!(out, "{}", value.get()),
            TokenKind::Float(value) => out.write_str(&print::float(*value)),
            TokenKind::Char(value) => out.write_str(&print::character(*value)),
            TokenKind::String(text) => out.write_str(&print::quoted(text, '"')),
            TokenKind::SigilSuffix(suffix) => {
                let codes: Vec<_> = suffix.text().chars().map(|code| u32::from(code).to_string()).collect();
                write!(out, "[{}]", codes.join(","))
            }
            TokenKind::Stray(character) => write!(out, "{character}"),
            TokenKind::End => out.write_str("."),
        }
    }
}
