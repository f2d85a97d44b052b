//! Directives and macros. It hands each form to the parser as soon as that is expanded.

mod conditions;
mod features;
mod includes;
mod macros;

use std::sync::Arc;

pub use features::Features;
pub use includes::{base_name, directory_of, join};
use purlin_term::{Atom, Heap, atom};

use crate::ast::{Anno, Constant, Form, FormKind};
use crate::parse::{parse_expr, parse_form};
use crate::scan::{Encoding, Scanned, Symbol, Token, TokenKind};
use crate::{Describe, Problem, evaluate};
use conditions::Condition;
use macros::Macros;

/// The world outside the source.
pub trait Files {
    /// The tokens of a file, which may come from a cache.
    fn scanned(&self, path: &str) -> Option<Arc<Scanned>>;
    fn bytes(&self, path: &str) -> Option<Vec<u8>>;
    /// The directory of an application.
    fn library(&self, name: &str) -> Option<String>;
    fn environment(&self, name: &str) -> Option<String>;
}

#[derive(Default)]
pub struct Settings {
    /// Searched after the directory of the file that includes.
    pub include_path: Vec<String>,
    pub macros: Vec<(Atom, Constant)>,
    pub features: Features,
    /// The name that the forms give the file, if not its path.
    pub source_name: Option<String>,
    /// Names files without their directories.
    pub deterministic: bool,
    pub lines_only: bool,
}

pub struct Preprocessed {
    pub forms: Vec<Form>,
    pub features: Features,
    pub encoding: Option<Encoding>,
}

/// Reads a module. It fails only for the macros of `settings`; other errors are among the forms.
pub fn preprocess(
    path: &str,
    source: &Scanned,
    settings: &Settings,
    files: &dyn Files,
) -> Result<Preprocessed, Problem> {
    let mut preprocessor = Preprocessor {
        settings,
        files,
        macros: Macros::new(&settings.macros)?,
        features: settings.features,
        in_prefix: true,
        open_files: Vec::new(),
        has_hit_include_limit: false,
        forms: Vec::new(),
    };
    let end = preprocessor.file(path, settings.source_name.as_deref().unwrap_or(path), source);
    preprocessor.emit(end, FormKind::Eof);
    Ok(Preprocessed { forms: preprocessor.forms, features: preprocessor.features, encoding: source.encoding })
}

struct Preprocessor<'p> {
    settings: &'p Settings,
    files: &'p dyn Files,
    macros: Macros,
    features: Features,
    /// Whether `-feature` is still allowed.
    in_prefix: bool,
    open_files: Vec<String>,
    has_hit_include_limit: bool,
    forms: Vec<Form>,
}

/// A file that is being read.
struct Position {
    path: String,
    name: String,
    /// What `-file` has made of its name, and has added to its lines.
    alias: String,
    shift: i64,
    conditions: Vec<Condition>,
    /// Where the next form starts, before any shift.
    next: Anno,
}

type Outcome<T = ()> = Result<T, Problem>;

fn problem(place: Anno, description: impl Describe) -> Problem {
    Problem::new(place, atom!("epp"), description)
}

/// One element of a directive's fixed shape.
#[derive(Clone, Copy)]
enum Slot {
    Is(Symbol),
    Name,
    Atom,
    String,
    Integer,
    End,
}

/// A form that starts with `-` and a word.
#[derive(Clone, Copy)]
struct Directive<'t> {
    name: Atom,
    place: Anno,
    rest: &'t [Token],
}

impl<'t> Directive<'t> {
    fn of(tokens: &'t [Token]) -> Option<Self> {
        let [minus, word, rest @ ..] = tokens else { return None };
        let name = match word.kind {
            _ if !minus.is(Symbol::Minus) => return None,
            TokenKind::Atom(name) => name,
            TokenKind::Symbol(Symbol::If) => atom!("if"),
            TokenKind::Symbol(Symbol::Else) => atom!("else"),
            _ => return None,
        };
        Some(Directive { name, place: word.anno(), rest })
    }

    fn malformed(&self, place: Anno) -> Problem {
        problem(place, (atom!("bad"), self.name))
    }

    /// Blames the first token that does not fit.
    fn check(&self, shape: &[Slot]) -> Outcome {
        let fits = |slot: &Slot, token: &Token| match (slot, &token.kind) {
            (Slot::Is(symbol), _) => token.is(*symbol),
            (Slot::Name, _) => token.name().is_some(),
            (Slot::Atom, TokenKind::Atom(_)) | (Slot::String, TokenKind::String(_)) => true,
            (Slot::Integer, TokenKind::Integer(_)) | (Slot::End, TokenKind::End) => true,
            _ => false,
        };
        match shape.iter().zip(self.rest).take_while(|(slot, token)| fits(slot, token)).count() {
            all if all == shape.len() => Ok(()),
            good => {
                Err(self.malformed(self.rest.get(good).or(self.rest.last()).map_or(self.place, Token::anno)))
            }
        }
    }

    fn macro_name(&self) -> Outcome<Atom> {
        self.check(&[Slot::Is(Symbol::Open), Slot::Name, Slot::Is(Symbol::Close), Slot::End])?;
        self.rest[1].name().ok_or_else(|| self.malformed(self.place))
    }
}

impl Preprocessor<'_> {
    fn emit(&mut self, anno: Anno, kind: FormKind) {
        self.forms.push(Form { anno, kind });
    }

    fn report(&mut self, problem: &Problem) {
        self.emit(problem.location.unwrap_or_default(), FormKind::Error(Constant::build(problem)));
    }

    fn shifted(&self, place: Anno, shift: i64) -> Anno {
        let line = (i64::from(place.line) + shift).try_into().unwrap_or(u32::MAX);
        Anno::at(line, if self.settings.lines_only { 0 } else { place.column })
    }

    fn shown_name(&self, name: &str) -> String {
        if self.settings.deterministic { base_name(name) } else { name }.to_owned()
    }

    /// Reads a whole file, and gives the place of its end.
    fn file(&mut self, path: &str, name: &str, source: &Scanned) -> Anno {
        let (name, next) = (self.shown_name(name), Anno::at(1, 1));
        self.emit(self.shifted(next, 0), FormKind::File(name.clone(), 1));
        self.macros.set_file(&name);
        self.open_files.push(path.to_owned());
        let mut position = Position {
            path: path.to_owned(),
            alias: name.clone(),
            name,
            shift: 0,
            conditions: Vec::new(),
            next,
        };
        for piece in &source.pieces {
            position.next = piece.next;
            let outcome = match &piece.tokens {
                Ok(range) => self.piece(&source.tokens[range.clone()], &mut position),
                Err(_) if position.is_skipping() => Ok(()),
                Err(problem) => {
                    let location = problem.location.map(|place| self.shifted(place, position.shift));
                    Err(Problem { location, ..problem.clone() })
                }
            };
            outcome.unwrap_or_else(|problem| self.report(&problem));
        }
        let end = self.shifted(source.end, position.shift);
        for condition in position.conditions.iter().rev() {
            self.report(&problem(end, (atom!("illegal"), "unterminated", condition.opener)));
        }
        self.open_files.pop();
        end
    }

    fn piece(&mut self, tokens: &[Token], position: &mut Position) -> Outcome {
        let adjusted: Vec<_>;
        let mut tokens = tokens;
        if position.shift != 0 || self.settings.lines_only || !self.features.maybe_expr {
            let adjust = |token: &Token| {
                let kind = match token.symbol() {
                    Some(word @ (Symbol::Maybe | Symbol::Else)) if !self.features.maybe_expr => {
                        TokenKind::Atom(Atom::named(word.text()))
                    }
                    _ => token.kind.clone(),
                };
                Token::new(self.shifted(token.anno(), position.shift), kind)
            };
            adjusted = tokens.iter().map(adjust).collect();
            tokens = &adjusted;
        }
        let directive = Directive::of(tokens);
        if let Some(outcome) = directive.and_then(|directive| self.conditional(directive, position)) {
            return outcome;
        }
        if position.is_skipping() {
            return Ok(());
        }
        let Some(directive) = directive else { return self.form(tokens, position) };
        match directive.name.text() {
            "define" => self.macros.define(directive),
            "undef" => directive.macro_name().map(|name| self.macros.undefine(name)),
            "include" | "include_lib" => self.include(directive, position),
            "feature" => self.feature(directive),
            "file" => self.rename(directive, position),
            "error" | "warning" => self.complain(directive),
            _ => self.form(tokens, position),
        }
    }

    fn form(&mut self, tokens: &[Token], position: &Position) -> Outcome {
        let was_in_prefix = std::mem::take(&mut self.in_prefix);
        let form = parse_form(&self.macros.expand(tokens, self.features)?)?;
        match &form.kind {
            FormKind::Module(name) => {
                self.macros.set_module(*name);
                self.in_prefix = was_in_prefix;
            }
            FormKind::Attribute(name, value) if *name == atom!("extends") => {
                value.get().as_atom().into_iter().for_each(|base| self.macros.set_base_module(base));
            }
            FormKind::Attribute(name, value) if matches!(name.text(), "doc" | "moduledoc") => {
                self.in_prefix = was_in_prefix;
                if let Some((_, file)) = value.get().decode::<(Atom, String)>() {
                    let end = tokens.last().map_or(form.anno, Token::anno);
                    self.documentation_file(*name, &file, [form.anno, end], position);
                    return Ok(());
                }
            }
            _ => {}
        }
        self.forms.push(form);
        Ok(())
    }

    /// `-file(Name, Line)`.
    fn rename(&mut self, directive: Directive<'_>, position: &mut Position) -> Outcome {
        use Symbol::{Close, Comma, Open};
        let tokens = includes::with_joined_strings(&self.macros.expand(directive.rest, self.features)?);
        let shape =
            [Slot::Is(Open), Slot::String, Slot::Is(Comma), Slot::Integer, Slot::Is(Close), Slot::End];
        Directive { rest: &tokens, ..directive }.check(&shape)?;
        if let (TokenKind::String(name), &TokenKind::Integer(line)) = (&tokens[1].kind, &tokens[3].kind) {
            let line = u32::try_from(line).map_err(|_| directive.malformed(tokens[3].anno()))?;
            position.alias = self.shown_name(name);
            position.shift += i64::from(line) - i64::from(directive.place.line);
            self.macros.set_file(&position.alias);
            self.emit(
                Anno { generated: true, ..directive.place },
                FormKind::File(position.alias.clone(), line),
            );
        }
        Ok(())
    }

    /// `-error(Term)` or `-warning(Term)`.
    fn complain(&mut self, directive: Directive<'_>) -> Outcome {
        directive.check(&[Slot::Is(Symbol::Open)])?;
        let heap = Heap::new();
        let expr = parse_expr(&self.macros.expand(directive.rest, self.features)?).ok();
        let value = expr.and_then(|expr| evaluate::literal(&heap, &expr));
        let value = Constant::new(value.ok_or_else(|| directive.malformed(directive.place))?);
        let complaint = problem(directive.place, (directive.name, &value));
        if directive.name == atom::ERROR {
            return Err(complaint);
        }
        self.emit(directive.place, FormKind::Warning(Constant::build(&complaint)));
        Ok(())
    }

    fn feature(&mut self, directive: Directive<'_>) -> Outcome {
        use Symbol::{Close, Comma, Open};
        directive.check(&[
            Slot::Is(Open),
            Slot::Atom,
            Slot::Is(Comma),
            Slot::Atom,
            Slot::Is(Close),
            Slot::End,
        ])?;
        if !self.in_prefix {
            return Err(problem(directive.place, atom!("ftr_after_prefix")));
        }
        let (Some(name), Some(switch)) = (directive.rest[1].name(), directive.rest[3].name()) else {
            return Ok(());
        };
        if !matches!(switch.text(), "enable" | "disable") {
            return Err(directive.malformed(directive.rest[3].anno()));
        }
        let outcome = self.features.set(name, switch == atom!("enable"));
        outcome.map_err(|problem| Problem { location: Some(directive.place), ..problem })
    }
}
