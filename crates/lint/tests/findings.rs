//! Each case of `findings.txt` is a module, then a line of dashes, then what OTP's `erl_lint` says of it.

use std::sync::Arc;

use purlin_lint::messages::message;
use purlin_lint::{Libraries, lint};
use purlin_syntax::ast::Constant;
use purlin_syntax::parse_term;
use purlin_syntax::preprocess::{Files, Settings, preprocess};
use purlin_syntax::scan::{Scanned, scan_text};
use purlin_term::Atom;

/// No files, and a little of what OTP knows.
struct World;

impl Files for World {
    fn scanned(&self, _: &str) -> Option<Arc<Scanned>> {
        None
    }

    fn bytes(&self, _: &str) -> Option<Vec<u8>> {
        None
    }

    fn library(&self, _: &str) -> Option<String> {
        None
    }

    fn environment(&self, _: &str) -> Option<String> {
        None
    }
}

impl Libraries for World {
    fn status(&self, _: Atom, module: Atom, name: Atom, _: u32) -> Option<Constant> {
        parse_term(r#"{removed, "use erlang:phash2/2 instead"}"#)
            .ok()
            .filter(|_| (module.text(), name.text()) == ("erlang", "hash"))
    }

    fn behaviour_info(&self, module: Atom, question: Atom) -> Option<Constant> {
        let answer = if question.text() == "callbacks" { "[{init, 1}]" } else { "[]" };
        parse_term(answer).ok().filter(|_| module.text() == "supervisor")
    }
}

#[test]
fn findings_are_those_of_stock() {
    for case in include_str!("findings.txt").split("====\n") {
        let (source, expected) = case.split_once("----\n").unwrap();
        let read = preprocess("m.erl", &scan_text(source), &Settings::default(), &World).unwrap();
        let findings = lint(&read.forms, "m.erl", &[], read.features, &World).into_iter().map(|finding| {
            let (place, text) = (finding.problem.location.unwrap(), message(&finding.problem).unwrap());
            (place.line, place.column, if finding.is_error { "" } else { "Warning: " }, text)
        });
        let mut findings: Vec<_> = findings.collect();
        findings.sort();
        let lines =
            findings.iter().map(|(line, column, kind, text)| format!("{line}:{column}: {kind}{text}\n"));
        assert_eq!(lines.collect::<String>(), expected, "\n{source}");
    }
}
