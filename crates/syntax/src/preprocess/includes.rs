//! `-include`, `-include_lib`, and documentation that is in a file of its own.

use std::sync::Arc;

use purlin_term::{Atom, Term, atom};

use super::{Directive, Outcome, Position, Preprocessor, Slot, problem};
use crate::ast::{Anno, Constant, FormKind};
use crate::scan::{self, Symbol, Token, TokenKind};

/// How many includes may be open at once, as on stock.
const MAX_INCLUDE_DEPTH: usize = 8;

pub fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

pub fn directory_of(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some(("", _)) => "/",
        Some((directory, _)) => directory,
        None => ".",
    }
}

/// As `filename:join/2`.
pub fn join(directory: &str, name: &str) -> String {
    let whole = if name.starts_with('/') { name.to_owned() } else { format!("{directory}/{name}") };
    let parts = whole.split('/').enumerate().filter(|&(index, part)| index == 0 || !matches!(part, "" | "."));
    parts.map(|(_, part)| part).collect::<Vec<_>>().join("/")
}

pub(super) fn with_joined_strings(tokens: &[Token]) -> Vec<Token> {
    let mut joined: Vec<Token> = Vec::new();
    for token in tokens {
        match (joined.last_mut().map(|last| &mut last.kind), &token.kind) {
            (Some(TokenKind::String(text)), TokenKind::String(more)) => Arc::make_mut(text).push_str(more),
            _ => joined.push(token.clone()),
        }
    }
    joined
}

impl Preprocessor<'_> {
    fn search<T>(
        &self,
        name: &str,
        position: &Position,
        open: impl Fn(&str) -> Option<T>,
    ) -> Option<(String, T)> {
        let directories = self.settings.include_path.iter().map(String::as_str);
        [directory_of(&position.path)].into_iter().chain(directories).find_map(|directory| {
            let path = if directory == "." || name.starts_with('/') {
                name.to_owned()
            } else {
                join(directory, name)
            };
            open(&path).map(|found| (path, found))
        })
    }

    pub(super) fn include(&mut self, directive: Directive<'_>, position: &Position) -> Outcome {
        let tokens = with_joined_strings(directive.rest);
        let shape = [Slot::Is(Symbol::Open), Slot::String, Slot::Is(Symbol::Close), Slot::End];
        Directive { rest: &tokens, ..directive }.check(&shape)?;
        let (TokenKind::String(written), place) = (&tokens[1].kind, tokens[1].anno()) else { return Ok(()) };
        let (first, rest) = written.split_once('/').unwrap_or((written, ""));
        let variable = first.strip_prefix('$').and_then(|variable| self.files.environment(variable));
        let name = variable.map_or_else(|| written.to_string(), |value| join(&value, rest));

        let is_library = directive.name == atom!("include_lib");
        let found = self.search(&name, position, |path| self.files.scanned(path)).or_else(|| {
            let (application, rest) = name.split_once('/').filter(|_| is_library)?;
            let path = join(&self.files.library(application)?, rest);
            self.files.scanned(&path).map(|source| (path, source))
        });
        let kind = if is_library { atom!("lib") } else { atom!("file") };
        let (path, source) = found.ok_or_else(|| problem(place, (atom!("include"), kind, name.as_str())))?;
        // Once a cycle has hit the limit, following it again would only multiply the errors.
        let repeats_failure = self.open_files.contains(&path) && self.has_hit_include_limit;
        if self.open_files.len() > MAX_INCLUDE_DEPTH || repeats_failure {
            self.has_hit_include_limit = true;
            return Err(problem(directive.place, (atom!("depth"), directive.name.text())));
        }
        self.file(&path, &path, &source);

        let next = self.shifted(position.next, 0);
        self.emit(next, FormKind::File(position.name.clone(), next.line));
        if position.alias != position.name {
            let line = self.shifted(next, position.shift).line;
            self.emit(Anno { generated: true, ..next }, FormKind::File(position.alias.clone(), line));
        }
        self.macros.set_file(&position.alias);
        Ok(())
    }

    /// `-doc {file, Name}`, which spans from `start` to `end`.
    pub(super) fn documentation_file(
        &mut self,
        tag: Atom,
        name: &str,
        [start, end]: [Anno; 2],
        position: &Position,
    ) {
        let Some((path, bytes)) = self.search(name, position, |path| self.files.bytes(path)) else {
            self.emit(start, FormKind::Warning(Constant::build(&problem(start, (tag, atom!("file"), name)))));
            return self.emit(start, FormKind::Attribute(tag, Constant::new(Term::NIL)));
        };
        let (first, (text, _, is_whole)) = (self.shifted(Anno::at(1, 1), 0), scan::decode(&bytes));
        self.emit(first, FormKind::File(self.shown_name(&path), 1));
        self.emit(first, FormKind::Attribute(tag, Constant::build(&*text)));
        if !is_whole {
            self.report(&crate::Problem::new(first, atom!("file_io_server"), atom!("invalid_unicode")));
        }
        self.emit(end, FormKind::File(position.alias.clone(), end.line));
    }
}
