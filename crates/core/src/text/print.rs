//! `cerl` records to text.

use std::fmt::Write;

use purlin_term::callable::CallableName;
use purlin_term::{Term, View, atom};

use crate::Readable;
use crate::term_text::write_quoted;
use crate::terms::{concrete, node};

/// Deeper code is not indented further, so that the text stays linear in the size of the tree.
const MAX_INDENT: usize = 40;

#[derive(Default)]
struct Printer {
    out: String,
    depth: usize,
    line: Option<u32>,
}

/// `module` is a `c_module`.
pub fn print(module: Term<'_>) -> String {
    let mut printer = Printer::default();
    printer.node(module);
    printer.out + "\n"
}

fn line_of(annotation: Term<'_>) -> Option<u32> {
    annotation.decode().or(annotation.decode::<(u32, u32)>().map(|place| place.0))
}

impl Printer {
    fn new_line(&mut self) {
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n("  ", self.depth.min(MAX_INDENT)));
    }

    fn separated<'a>(&mut self, items: impl IntoIterator<Item = Term<'a>>, write: fn(&mut Self, Term<'a>)) {
        for (index, item) in items.into_iter().enumerate() {
            self.out.push_str(if index == 0 { "" } else { ", " });
            write(self, item);
        }
    }

    /// Writes a template, in which `@` is the next part, `*` the next list of parts, `%` the next list with a line
    /// for each, `$` the next constant, and a new line followed by a tab indents the part after it.
    fn fill(&mut self, template: &str, parts: &[Term<'_>]) {
        let (mut parts, outer) = (parts.iter().copied(), self.depth);
        for character in template.chars() {
            match character {
                '@' => parts.next().into_iter().for_each(|part| self.node(part)),
                '$' => parts.next().into_iter().for_each(|part| self.constant(part)),
                '*' => self.separated(parts.next().into_iter().flat_map(Term::cells), Self::node),
                '%' => {
                    for part in parts.next().into_iter().flat_map(Term::cells) {
                        self.depth = outer + 1;
                        self.note_line(part);
                        self.new_line();
                        self.node(part);
                    }
                }
                '\n' | '\t' => {
                    self.depth = outer + usize::from(character == '\t');
                    parts.clone().next().into_iter().for_each(|part| self.note_line(part));
                    self.new_line();
                }
                _ => self.out.push(character),
            }
        }
        self.depth = outer;
    }

    fn note_line(&mut self, part: Term<'_>) {
        if let Some(line) =
            node(part).1.cells().find_map(line_of).filter(|&line| self.line.replace(line) != Some(line))
        {
            self.new_line();
            _ = write!(self.out, "%% Line {line}");
        }
    }

    fn constant(&mut self, term: Term<'_>) {
        match term.view() {
            View::Atom(atom) => _ = write_quoted(&mut self.out, atom.text().chars(), '\''),
            View::Tuple(elements) => {
                self.out.push('{');
                self.separated(elements.iter().copied(), Self::constant);
                self.out.push('}');
            }
            View::Cons(..) => {
                let mut cells = term.cells();
                self.out.push('[');
                self.separated(cells.by_ref(), Self::constant);
                self.fill(if cells.rest().is_nil() { "]" } else { "|$]" }, &[cells.rest()]);
            }
            View::Map => {
                self.out.push_str("~{");
                for (index, (key, value)) in
                    term.as_map().into_iter().flat_map(|map| map.sorted()).enumerate()
                {
                    self.fill(if index == 0 { "$ => $" } else { ", $ => $" }, &[key, value]);
                }
                self.out.push_str("}~");
            }
            View::Bits(bits) => {
                self.out.push_str("#{");
                for start in (0..bits.len()).step_by(8) {
                    let (len, comma) = ((bits.len() - start).min(8), if start == 0 { "" } else { ", " });
                    _ = write!(
                        self.out,
                        "{comma}#<{}>({len}, 1, 'integer', ['unsigned', 'big'])",
                        bits.data().read(start, len)
                    );
                }
                self.out.push_str("}#");
            }
            View::Fun(fun) if let CallableName::Export(name) = fun.callable.name => {
                self.fill(
                    "fun $:$/$",
                    &[fun.callable.module.term(), name.term(), Term::size(fun.callable.arity as usize)],
                );
            }
            _ => _ = write!(self.out, "{}", Readable(term)),
        }
    }

    fn node(&mut self, term: Term<'_>) {
        if let Some((name, value)) = term.decode::<(Term, Term)>() {
            return self.fill(if node(value).0 == "c_fun" { "@ =\t@" } else { "@ = @" }, &[name, value]);
        }
        let (tag, annotations, fields) = node(term);
        let is_place = |item: &Term<'_>| {
            line_of(*item).is_some()
                || item.decode::<(Term, Term)>().is_some_and(|pair| pair.0 == atom!("file"))
        };
        let is_noise = |item: &Term<'_>| {
            matches!(tag, "c_var" | "c_literal" | "c_values" | "c_tuple")
                && *item == atom!("compiler_generated")
        };
        let mut kept = annotations.cells().filter(|item| !is_place(item) && !is_noise(item)).peekable();
        if kept.peek().is_none() {
            return self.bare(tag, fields);
        }
        self.out.push_str("( ");
        self.bare(tag, fields);
        self.out.push_str(" -| [");
        self.separated(kept, Self::constant);
        self.out.push_str("] )");
    }

    fn bare(&mut self, tag: &str, fields: &[Term<'_>]) {
        let template = match (tag, fields) {
            ("c_module", _) => "module @ [*]\tattributes [",
            ("c_literal", _) => "$",
            ("c_var", &[name]) => return self.variable(name),
            ("c_values", _) => "<*>",
            ("c_tuple", _) => "{*}",
            ("c_cons", _) => "[@|@]",
            ("c_alias", _) => "@ = @",
            ("c_map", &[base, pairs, _]) => {
                let is_new = concrete(base).and_then(Term::as_map).is_some_and(|map| map.is_empty());
                return self.fill(if is_new { "~{*}~" } else { "~{*|@}~" }, &[pairs, base]);
            }
            ("c_map_pair", [operator, pair @ ..]) => {
                return self.fill(
                    if concrete(*operator).is_some_and(|it| it == atom!("exact")) {
                        "@ := @"
                    } else {
                        "@ => @"
                    },
                    pair,
                );
            }
            ("c_record", &[base, name, pairs]) => {
                self.fill(if concrete(base).is_some() { "~#" } else { "~@#" }, &[base]);
                let name = concrete(name).unwrap_or(Term::NIL);
                self.fill(
                    if name.is_nil() {
                        "/"
                    } else if name.is_atom() {
                        "$"
                    } else {
                        "$:$"
                    },
                    name.as_tuple().unwrap_or(&[name]),
                );
                return self.fill("{*}", &[pairs]);
            }
            ("c_record_pair", _) => "@ = @",
            ("c_binary", _) => "#{*}#",
            ("c_bitstr", _) => "#<@>(@, @, @, @)",
            ("c_fun", _) => "fun (*) ->\t@",
            ("c_seq", _) => "do\t@\n@",
            ("c_let", _) => "let <*> =\t@\nin @",
            ("c_letrec", _) => "letrec%\nin @",
            ("c_case", _) => "case @ of%\nend",
            ("c_clause", _) => "<*> when @ ->\t@",
            ("c_receive", _) => "receive%\nafter @ ->\t@",
            ("c_apply", _) => "apply @(*)",
            ("c_call", _) => "call @:@(*)",
            ("c_primop", _) => "primop @(*)",
            ("c_try", _) => "try\t@\nof <*> ->\t@\ncatch <*> ->\t@",
            ("c_catch", _) => "catch\t@",
            _ => "'ok'",
        };
        self.fill(template, fields);
        if let ("c_module", &[_, _, attributes, functions]) = (tag, fields) {
            for (index, attribute) in attributes.cells().enumerate() {
                self.fill(if index == 0 { "@" } else { ",\t@" }, &[attribute]);
            }
            self.out.push(']');
            functions.cells().for_each(|function| self.fill("\n\n@", &[function]));
            self.out.push_str("\nend");
        }
    }

    fn variable(&mut self, name: Term<'_>) {
        match (name.as_tuple(), name.as_atom().map(|atom| atom.text())) {
            (Some(function), _) => self.fill("$/$", function),
            (_, Some(text)) if text.starts_with(|first: char| first.is_uppercase() || first == '_') => {
                self.out.push_str(text)
            }
            (_, Some(text)) => _ = write!(self.out, "_@{text}"),
            _ => _ = write!(self.out, "_{name}"),
        }
    }
}
