//! The rule that tells `make` which files a module is made from.

use purlin_syntax::Problem;
use purlin_syntax::ast::{Form, FormKind};
use purlin_term::{Atom, atom};

use crate::Environment;
use crate::options::Options;

const LINE_LENGTH: usize = 76;

fn escaped(name: &str) -> String {
    name.replace('#', "\\#").replace('$', "$$").replace(' ', "\\ ")
}

fn missing_header(form: &Form) -> Option<String> {
    let FormKind::Error(problem) = &form.kind else { return None };
    let (tag, _, name): (Atom, Atom, String) =
        Problem::from_term(problem.get())?.description.get().decode()?;
    (tag == atom!("include")).then_some(name)
}

pub fn rule(forms: &[Form], beam: &str, options: &Options<'_>, environment: &Environment) -> String {
    let here = format!("{}/", environment.absolute("."));
    let shortened =
        |name: &str| name.strip_prefix(&here).or(name.strip_prefix("./")).unwrap_or(name).to_owned();
    let target = options.name("makedep_target").unwrap_or_else(|| shortened(beam));
    let mut rule = if options.has("makedep_quote_target") { escaped(&target) } else { target } + ":";

    let mut files = Vec::new();
    for form in forms {
        let file = match &form.kind {
            FormKind::File(name, _) => Some(name.clone()),
            _ => missing_header(form).filter(|_| options.has("makedep_add_missing")),
        };
        files.extend(file.map(|file| escaped(&shortened(&file))).filter(|file| !files.contains(file)));
    }
    let mut column = rule.chars().count();
    for file in &files {
        let width = file.chars().count() + 1;
        if column + width > LINE_LENGTH {
            rule.push_str(" \\\n ");
            column = 1;
        }
        rule.extend([" ", file]);
        column += width;
    }
    if options.has("makedep_phony") {
        rule.extend(files.iter().skip(1).flat_map(|header| ["\n\n", header, ":"]));
    }
    rule + "\n"
}
