//! The line that shows how to call a documented function.

use purlin_syntax::abstract_format::expr_from_term;
use purlin_syntax::ast::*;
use purlin_syntax::{evaluate, parse_expression, print};
use purlin_term::{Atom, Heap, Term};

use super::{Entry, Text};

/// The signature, and the rest of the text if the signature was its first line.
pub(super) fn of(entry: &Entry<'_>, spec: Option<&Spec>) -> (String, Option<Text>) {
    let FunctionName { name, arity } = entry.name;
    if let Some((_, Text::Written(text))) = &entry.notes.text {
        let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
        let is_call = |line: Expr| matches!(&line.kind, ExprKind::Call(callee, arguments) if callee.as_atom() == Some(name) && arguments.len() == arity as usize);
        if first.contains(name.text()) && parse_expression(first).is_ok_and(is_call) {
            return (first.trim().to_owned(), Some(Text::Written(rest.trim().to_owned())));
        }
    }
    let parameters = match &entry.form.kind {
        FormKind::Type(definition) => {
            Some(definition.parameters.iter().map(|parameter| parameter.atom).collect())
        }
        FormKind::Spec(callback) => named_in(callback),
        FormKind::Function(function) => spec.and_then(named_in).or_else(|| match &function.clauses[..] {
            [only] => only
                .patterns
                .iter()
                .map(|pattern| pattern.as_var().filter(|name| name.text() != "_"))
                .collect(),
            _ => None,
        }),
        _ => None,
    };
    let signature = parameters.map_or_else(
        || format!("{}/{arity}", print::atom(name)),
        |names: Vec<Atom>| {
            format!(
                "{}({})",
                print::atom(name),
                names
                    .into_iter()
                    .map(|name| name.text().strip_prefix('_').unwrap_or(name.text()))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        },
    );
    (signature, None)
}

fn named_in(spec: &Spec) -> Option<Vec<Atom>> {
    let [only] = &spec.signatures[..] else { return None };
    let name = |argument: &Type| match argument.kind {
        TypeKind::Var(name) | TypeKind::Annotated(Name { atom: name, .. }, _) if name.text() != "_" => {
            Some(name)
        }
        _ => None,
    };
    only.arguments()?.iter().map(name).collect()
}

/// The text of an `equiv`, which is a function's name or a call.
pub(super) fn equivalent(value: Term<'_>) -> Option<String> {
    match value.decode() {
        Some(FunctionName { name, arity }) => Some(format!("{}/{arity}", print::atom(name))),
        None => source(&expr_from_term(value)?),
    }
}

fn source(expr: &Expr) -> Option<String> {
    let all = |parts: &[Expr]| Some(parts.iter().map(source).collect::<Option<Vec<_>>>()?.join(", "));
    Some(match &expr.kind {
        ExprKind::Var(name) => name.text().to_owned(),
        ExprKind::Char(code) => print::character(char::from_u32(*code)?),
        ExprKind::String(text) => print::quoted(text, '"'),
        ExprKind::Tuple(elements) => format!("{{{}}}", all(elements)?),
        ExprKind::List(elements, tail) if matches!(tail.kind, ExprKind::Nil) => {
            format!("[{}]", all(elements)?)
        }
        ExprKind::List(elements, tail) => format!("[{} | {}]", all(elements)?, source(tail)?),
        ExprKind::Call(callee, arguments) => format!("{}({})", source(callee)?, all(arguments)?),
        ExprKind::Remote(module, name) => format!("{}:{}", source(module)?, source(name)?),
        ExprKind::Binary(op, left, right) => format!("{} {} {}", source(left)?, op.text(), source(right)?),
        ExprKind::Map(None, fields) => {
            let pairs = fields
                .iter()
                .map(|field| Some(format!("{} => {}", source(&field.key)?, source(&field.value)?)));
            format!("#{{{}}}", pairs.collect::<Option<Vec<_>>>()?.join(", "))
        }
        _ => print::term(evaluate::literal(&Heap::new(), expr)?, true),
    })
}
