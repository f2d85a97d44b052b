//! The text of each error and warning. Tools match these texts, so they are OTP's word for word.
//!
//! A table has a line for each shape of description: `module tag size text`. In the text, `<1>` is the
//! description's element 1 as a term, `<1.0>` is an element of that, and a letter after the path picks another
//! form (see [`render`]).

use purlin_syntax::ast::{BinaryOp, UnaryOp};
use purlin_syntax::{Problem, builtins, print};
use purlin_term::{Atom, Term};

const TEXTS: &str = include_str!("texts.txt");

/// What the module's `format_error/1` would give, if it is one of the compiler's.
pub fn message(problem: &Problem) -> Option<String> {
    describe(problem.module.text(), problem.description.get())
}

fn describe(module: &str, description: Term<'_>) -> Option<String> {
    let single = [description];
    let parts = description.as_tuple().unwrap_or(&single);
    let Some(tag) = parts.first()?.as_atom() else { return text_of(description) };
    let is_any = |name: Term<'_>| name.as_atom().is_some_and(|name| name.text() == "_");
    let tag = match (tag.text(), parts) {
        ("format_error", &[_, call]) => {
            return call.decode().and_then(|(format, values)| format_call(format, values));
        }
        ("failed" | "nomatch" | "ignored", &[_, inner]) => return describe(module, inner),
        ("epp", &[_, inner]) => return describe("epp", inner).or_else(|| describe("posix", inner)),
        ("bad_removed", &[_, name]) if name.as_tuple()?.iter().copied().any(is_any) => "bad_removed_pattern",
        ("unterminated", &[_, what, head]) => return unterminated(what, &head.decode::<String>()?),
        ("invalid_metadata", &[_, key]) if key == Atom::named("authors") => "invalid_authors",
        (tag, _) => tag,
    };
    let key = format!("{module} {tag} {} ", parts.len());
    let mut rest = TEXTS.lines().find_map(|line| line.strip_prefix(&key))?;
    let mut text = String::new();
    while let Some((before, after)) =
        rest.split_once('<').filter(|(_, after)| after.starts_with(char::is_numeric))
    {
        let (slot, after) = after.split_once('>')?;
        let path = slot.trim_end_matches(char::is_alphabetic);
        let value = path.split('.').try_fold(description, |term, index| {
            term.as_tuple()?.get(index.parse::<usize>().ok()?).copied()
        })?;
        text.extend([before, &render(value, &slot[path.len()..])?]);
        rest = after;
    }
    Some((text + rest).replace("\\n", "\n"))
}

fn render(value: Term<'_>, form: &str) -> Option<String> {
    let written = |term| print::term(term, false);
    Some(match (form, value.as_tuple()) {
        // Plain text.
        ("s", _) => text_of(value)?,
        // With strings shown as such.
        ("p", _) => print::term(value, true),
        // A map key.
        ("k", _) if value.is_atom() => format!("'{}'", written(value)),
        ("k", _) => print::term(value, true),
        // A function.
        ("f", Some(&[name, arity])) => format!("{}/{arity}", written(name)),
        ("f", Some(&[module, name, arity])) => format!("{}:{}/{arity}", written(module), written(name)),
        // A function with no quotes, and perhaps several arities.
        ("g", Some([names @ .., arities])) => {
            let names = names.iter().map(|&name| text_of(name)).collect::<Option<Vec<_>>>()?;
            format!("{}/{}", names.join(":"), written(*arities).trim_matches(['[', ']']))
        }
        // A type.
        ("t", Some([names @ .., arity])) => {
            let names: Vec<_> = names.iter().copied().map(written).collect();
            format!("{}({})", names.join(":"), vec!["_"; arity.decode::<u8>()?.into()].join(","))
        }
        // Where something is.
        ("w", Some([line, column])) => format!("(line {line}, column {column})"),
        ("w", _) => format!("(line {value})"),
        // A record.
        ("r", Some(&[module, name])) => format!("#{}:{}", written(module), written(name)),
        ("r", _) => text_of(value)?,
        // A macro's arity, if it has one.
        ("a", _) => value.as_small().map_or(String::new(), |arity| format!("/{arity}")),
        // A call as a noun, as a verb, and where it has no effect.
        ("c", Some(&[module, name, arity])) => {
            call(module, name, arity, ["the call to", "evaluation of operator"])
        }
        ("v", Some(&[module, name, arity])) => call(module, name, arity, ["calling", "evaluating operator"]),
        ("n", Some(&[_, name, _]))
            if BinaryOp::from_text(name.as_atom()?.text()).is_some_and(BinaryOp::is_comparison) =>
        {
            format!("use of operator {}", written(name))
        }
        ("n", Some(&[module, name, arity])) => call(module, name, arity, ["the call to"; 2]),
        // `signed` or `unsigned`, with its article.
        ("i", _) => format!("{} '{value}'", if text_of(value)?.starts_with('u') { "an" } else { "a" }),
        // An error of the file system.
        ("e", _) => describe("posix", value)?,
        // Advice about a deprecation.
        ("d", _) => describe("advice", value)?,
        _ => written(value),
    })
}

fn call(module: Term<'_>, name: Term<'_>, arity: Term<'_>, [of_function, of_operator]: [&str; 2]) -> String {
    let function = format!("{}/{arity}", print::term(name, false));
    match name.as_atom().filter(|_| module == Atom::named("erlang")).zip(arity.decode::<usize>()) {
        Some((name, 3)) if name.text() == "make_fun" => "fun construction".to_owned(),
        Some((name, 1)) if UnaryOp::from_text(name.text()).is_some() => format!("{of_operator} {function}"),
        Some((name, 2)) if BinaryOp::from_text(name.text()).is_some() => format!("{of_operator} {function}"),
        Some((name, arity)) if builtins::is_auto_imported(name, arity) => format!("{of_function} {function}"),
        _ => format!("{of_function} {}:{function}", print::term(module, false)),
    }
}

/// An atom, or characters in lists and binaries of any depth.
fn text_of(term: Term<'_>) -> Option<String> {
    let piece = |part: Term<'_>| {
        let from_binary = || Some(String::from_utf8_lossy(&part.as_binary()?).into_owned());
        part.decode::<char>()
            .map(String::from)
            .or_else(from_binary)
            .or_else(|| Some(part.as_atom()?.text().to_owned()))
    };
    crate::options::flatten(term).into_iter().map(piece).collect()
}

/// A format whose only controls are `~s` and `~ts`.
fn format_call(format: String, values: Vec<Term<'_>>) -> Option<String> {
    let format = format.replace("~ts", "~s");
    let values = values.into_iter().map(text_of).chain([Some(String::new())]);
    format.split("~s").zip(values).map(|(text, value)| Some(text.to_owned() + &value?)).collect()
}

fn unterminated(what: Term<'_>, head: &str) -> Option<String> {
    let what = match what.as_tuple() {
        Some(&[_, name, opener, closer]) => {
            format!("~{}{}{} sigil string", text_of(name)?, text_of(opener)?, text_of(closer)?)
        }
        Some(&[_, name, _]) => format!("triple-quoted ~{} sigil string", text_of(name)?),
        Some(_) => "triple-quoted string".to_owned(),
        None => text_of(what)?,
    };
    Some(format!(
        "unterminated {what} starting with {}",
        print::quoted(head, if what == "atom" { '\'' } else { '"' })
    ))
}

/// What to do about a problem, where the message does not say.
pub fn hint(problem: &Problem) -> Option<&'static str> {
    let description = problem.description.get();
    let tag = description.as_tuple().and_then(<[_]>::first).unwrap_or(&description).as_atom()?;
    Some(match tag.text() {
        "unbound_var" => "bind it in a pattern before this point, or pass it as an argument",
        "unsafe_var" => "bind it on every path, or return it from the construct that binds it",
        "exported_var" => "return the value from the construct, and bind the variable outside it",
        "unused_var" => "start its name with `_` if that is meant",
        "shadowed_var" => "a fun or generator binds a new variable; to compare, use another name and a guard",
        "undefined_function" => "define it, or put its module's name before it",
        "unused_function" => "export it, call it or remove it",
        "undefined_record" => "define the record before this point, or include the header that does",
        "undefined" => "define the macro, or include the header that does",
        "include" => "add its directory with `-I`, or its application to the code path",
        "illegal_guard_expr" | "illegal_guard_local_call" => {
            "work the value out before the guard, in a `case`"
        }
        "illegal_pattern" => "match a variable here, and test it in a guard",
        "redefine_function" => "join the clauses of one function with `;`",
        "attribute" => "move it above the first function",
        "undefined_module" => "start the file with `-module(name).`",
        _ => return None,
    })
}
