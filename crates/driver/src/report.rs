//! Errors and warnings as text.

use std::fmt::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use foldhash::HashMap;
use purlin_lint::Finding;
use purlin_lint::messages::{hint, message};
use purlin_syntax::ast::Anno;
use purlin_syntax::preprocess::Files;
use purlin_syntax::{print, scan};

use crate::{Environment, Outcome};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Stock's, which editors and build tools read.
    Plain,
    /// Stock's without the source.
    Brief,
    /// For a person, with the span marked and a hint.
    Terminal { has_color: bool },
}

pub fn report(outcome: &Outcome, shows_warnings: bool, style: Style, environment: &Environment) -> String {
    let (errors, warnings): (Vec<_>, Vec<_>) = outcome.findings.iter().partition(|finding| finding.is_error);
    let mut out = String::new();
    if outcome.fails_on_warnings && !warnings.is_empty() {
        out.push_str("compile: warnings being treated as errors\n");
    }
    let mut sources: HashMap<&str, Vec<String>> = HashMap::default();
    let shows_warnings = shows_warnings || outcome.fails_on_warnings;
    for finding in errors.into_iter().chain(warnings.into_iter().filter(|_| shows_warnings)) {
        let lines = sources.entry(&finding.file).or_insert_with(|| {
            let bytes = environment.bytes(&finding.file).unwrap_or_default();
            scan::decode(&bytes).0.lines().map(String::from).collect()
        });
        let place = finding.problem.location.filter(|place| place.column > 0 && style != Style::Brief);
        let excerpt =
            place.and_then(|place| Some((place, lines.get((place.line as usize).checked_sub(1)?)?.as_str())));
        let problem = &finding.problem;
        let text = message(problem).unwrap_or_else(|| {
            format!("{}: {}", problem.module, print::term(problem.description.get(), true))
        });
        let is_error = finding.is_error || outcome.fails_on_warnings;
        out += &match style {
            Style::Terminal { has_color } => annotated(finding, &text, is_error, excerpt, has_color),
            _ => plain(finding, &text, is_error, excerpt),
        };
    }
    out
}

fn plain(finding: &Finding, text: &str, is_error: bool, excerpt: Option<(Anno, &str)>) -> String {
    let place = match finding.problem.location {
        None => String::new(),
        Some(Anno { line, column: 0, .. }) => format!(":{line}"),
        Some(Anno { line, column, .. }) => format!(":{line}:{column}"),
    };
    let mut out = format!("{}{place}: {}{text}\n", finding.file, if is_error { "" } else { "Warning: " });
    if let Some((Anno { line, column, .. }, source)) = excerpt {
        let before = source.chars().chain(std::iter::repeat(' ')).take(column as usize - 1);
        let indent: String = before.map(|character| if character == '\t' { '\t' } else { ' ' }).collect();
        let width = line.to_string().len().max(4);
        _ = write!(out, "% {line:width$}| {source}\n% {:width$}| {indent}^\n\n", "");
    }
    out
}

/// The length of the token that `text` starts with, near enough to underline it.
fn token_length(text: &str) -> usize {
    let is_in_name = |character: char| character.is_alphanumeric() || matches!(character, '_' | '@');
    match text.chars().next() {
        None => 0,
        Some(quote @ ('"' | '\'')) => text[1..].find(quote).map_or(text.len(), |end| end + 2),
        Some(first) if is_in_name(first) || first == '#' => {
            first.len_utf8()
                + text[first.len_utf8()..]
                    .find(|next| !is_in_name(next))
                    .unwrap_or(text.len() - first.len_utf8())
        }
        Some(mark) => mark.len_utf8(),
    }
}

fn annotated(
    finding: &Finding,
    text: &str,
    is_error: bool,
    excerpt: Option<(Anno, &str)>,
    has_color: bool,
) -> String {
    let title = Group::with_title(if is_error { Level::ERROR } else { Level::WARNING }.primary_title(text));
    let group = match (excerpt, finding.problem.location) {
        (Some((place, source)), _) => {
            let start =
                source.char_indices().nth(place.column as usize - 1).map_or(source.len(), |(start, _)| start);
            let span = AnnotationKind::Primary.span(start..start + token_length(&source[start..]));
            title.element(
                Snippet::source(source).path(&finding.file).line_start(place.line as usize).annotation(span),
            )
        }
        (None, Some(place)) => title.element(Origin::path(&finding.file).line(place.line as usize)),
        (None, None) => title.element(Origin::path(&finding.file)),
    };
    let group = group.elements(hint(&finding.problem).map(|hint| Level::HELP.message(hint)));
    (if has_color { Renderer::styled() } else { Renderer::plain() }).render(&[group]) + "\n\n"
}
