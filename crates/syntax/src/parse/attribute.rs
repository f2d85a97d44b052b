//! Attributes. Most are parsed as expressions, and then checked for the shape that their name calls for.

use purlin_term::{Atom, Heap, Term, atom};

use super::{Parse, Parser, error};
use crate::ast::*;
use crate::scan::{Symbol, TokenKind};
use crate::{Problem, abstract_format, evaluate};

fn bad_declaration(place: Anno, kind: &str) -> Box<Problem> {
    error(place, &format!("bad {kind} declaration"))
}

impl Parser<'_> {
    pub(super) fn attribute(&mut self) -> Parse<Form> {
        let name = self.atom()?;
        let kind = match name.atom.text() {
            "spec" => self.optionally_enclosed(|parser| parser.spec(false))?,
            "callback" => self.optionally_enclosed(|parser| parser.spec(true))?,
            "record" => self.optionally_enclosed(Self::record_definition)?,
            _ => self.general_attribute(name)?,
        };
        self.end()?;
        Ok(Form { anno: name.anno, kind })
    }

    fn optionally_enclosed<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        let is_enclosed = self.eat(Symbol::Open);
        let inner = parse(self)?;
        is_enclosed.then(|| self.expect(Symbol::Close)).transpose()?;
        Ok(inner)
    }

    fn spec(&mut self, callback: bool) -> Parse<FormKind> {
        let first = self.atom()?.atom;
        let (module, name) =
            if self.eat(Symbol::Colon) { (Some(first), self.atom()?.atom) } else { (None, first) };
        let signatures = self.separated(Symbol::Semicolon, Self::signature)?;
        let arguments =
            signatures[0].arguments().ok_or_else(|| bad_declaration(signatures[0].anno, "spec"))?;
        let function = FunctionName { name, arity: arguments.len() as u32 };
        Ok(FormKind::Spec(Spec { callback, module, function, signatures }))
    }

    fn record_definition(&mut self) -> Parse<FormKind> {
        let start = self.here();
        let native = self.eat(Symbol::Hash);
        let name = if native { self.record_name()? } else { self.atom()? }.atom;
        if self.end().is_ok() {
            return Err(bad_declaration(start, "record"));
        }
        if !native {
            self.expect(Symbol::Comma)?;
        }
        let fields = match self.eat(Symbol::OpenBrace) {
            true => self.until(Symbol::CloseBrace, |parser| {
                Ok((parser.expr()?, parser.eat(Symbol::Colons).then(|| parser.top_type()).transpose()?))
            })?,
            false => match self.expr()? {
                Expr { kind: ExprKind::Tuple(fields), .. } => fields.into_iter().map(|f| (f, None)).collect(),
                other => return Err(bad_declaration(other.start(), "record")),
            },
        };
        let fields = fields.into_iter().map(|(field, declared_type)| {
            let start = field.start();
            let (name, default) = match field.kind {
                ExprKind::Match(name, default) => (*name, Some(*default)),
                _ => (field, None),
            };
            let atom = name.as_atom().ok_or_else(|| error(start, "bad record field"))?;
            Ok(FieldDefinition {
                anno: name.anno,
                name: Name { anno: name.anno, atom },
                default,
                declared_type,
            })
        });
        Ok(FormKind::Record(RecordDefinition { name, native, fields: fields.collect::<Parse<_>>()? }))
    }

    fn general_attribute(&mut self, name: Name) -> Parse<FormKind> {
        let start = self.at;
        let mut is_enclosed = self.eat(Symbol::Open);
        let mut values = self.exprs()?;
        // Parentheses around one value may be only the start of it.
        if is_enclosed
            && values.len() == 1
            && self.is(Symbol::Close)
            && !matches!(self.kind_at(1), Some(TokenKind::End))
        {
            (self.at, is_enclosed) = (start, false);
            values = self.exprs()?;
        }
        let body = (values.len() == 1 && self.eat(Symbol::Colons)).then(|| self.top_type()).transpose()?;
        is_enclosed.then(|| self.expect(Symbol::Close)).transpose()?;
        match body {
            Some(body) => type_definition(name, values.remove(0), body),
            None => from_values(name, &values),
        }
    }
}

fn type_definition(attribute: Name, head: Expr, body: Type) -> Parse<FormKind> {
    let visibility = match attribute.atom.text() {
        "type" => Visibility::Transparent,
        "opaque" => Visibility::Opaque,
        "nominal" => Visibility::Nominal,
        _ => return Err(error(attribute.anno, "bad attribute")),
    };
    let bad = || bad_declaration(attribute.anno, attribute.atom.text());
    let ExprKind::Call(name, parameters) = head.kind else { return Err(bad()) };
    let name = name.as_atom().ok_or_else(bad)?;
    let parameters = parameters.iter().map(|parameter| match parameter.as_var() {
        Some(atom) if atom != atom!("_") => Ok(Name { anno: parameter.anno, atom }),
        _ => Err(error(parameter.start(), "bad type variable")),
    });
    let parameters = parameters.collect::<Parse<_>>()?;
    Ok(FormKind::Type(Box::new(TypeDefinition { visibility, name, parameters, body })))
}

fn from_values(attribute: Name, values: &[Expr]) -> Parse<FormKind> {
    let (name, heap) = (attribute.atom, Heap::new());
    let (first, second) = (&values[0], values.get(1).unwrap_or(&values[0]));
    let value = match (name.text(), values, first.as_atom()) {
        ("module", [_], Some(module)) => return Ok(FormKind::Module(module)),
        ("module", [_, parameters], Some(module)) => {
            heap.make((module, elements(parameters, "bad variable list", |part| Ok(part.as_var()))?))
        }
        ("export", [list], _) => return Ok(FormKind::Export(function_names(list)?)),
        ("import", [_, list], Some(module)) => return Ok(FormKind::Import(module, function_names(list)?)),
        ("import_record", [_, list], Some(module)) => {
            let names = elements(list, "bad native record name", |part| Ok(part.as_atom()))?;
            return Ok(FormKind::ImportRecord(module, names));
        }
        (
            "file",
            [Expr { kind: ExprKind::String(file), .. }, Expr { kind: ExprKind::Integer(line), .. }],
            _,
        ) => {
            return Ok(FormKind::File(file.clone(), (*line).try_into().unwrap_or(u32::MAX)));
        }
        ("module" | "file", ..) => return Err(bad_declaration(first.start(), name.text())),
        ("export" | "import" | "import_record", ..) => {
            return Err(bad_declaration(second.start(), name.text()));
        }
        ("native_record", ..) => return Err(error(attribute.anno, "bad native record definition")),
        ("doc" | "moduledoc", [value], _) => documentation(&heap, name, value)?,
        ("doc" | "moduledoc", ..) => return Err(bad_declaration(first.start(), "doc")),
        (_, [value], _) => {
            evaluate::attribute_value(&heap, value).ok_or_else(|| error(value.start(), "bad attribute"))?
        }
        _ => return Err(error(second.start(), "bad attribute")),
    };
    Ok(match value.decode().filter(|_| name == atom!("export_record")) {
        Some(names) => FormKind::ExportRecord(names),
        None => FormKind::Attribute(name, Constant::new(value)),
    })
}

/// The elements of a proper list. `complaint` is for the rest of the list from one that `read` does not know.
fn elements<T>(mut list: &Expr, complaint: &str, read: impl Fn(&Expr) -> Parse<Option<T>>) -> Parse<Vec<T>> {
    let mut all = Vec::new();
    while let ExprKind::List(parts, tail) = &list.kind {
        for (index, part) in parts.iter().enumerate() {
            all.push(
                read(part)?.ok_or_else(|| error(if index == 0 { list } else { part }.start(), complaint))?,
            );
        }
        list = tail;
    }
    if matches!(list.kind, ExprKind::Nil) { Ok(all) } else { Err(error(list.start(), complaint)) }
}

fn function_names(list: &Expr) -> Parse<Vec<FunctionName>> {
    elements(list, "bad Name/Arity", |part| {
        let ExprKind::Binary(BinaryOp::Divide, name, arity) = &part.kind else { return Ok(None) };
        let name = name.as_atom().ok_or_else(|| error(name.start(), "bad function name"))?;
        match arity.kind {
            ExprKind::Integer(arity) => {
                Ok(Some(FunctionName { name, arity: arity.try_into().unwrap_or(u32::MAX) }))
            }
            _ => Err(error(arity.start(), "bad function arity")),
        }
    })
}

fn documentation<'a>(heap: &'a Heap, attribute: Atom, value: &Expr) -> Parse<Term<'a>> {
    let bad = |place| error(place, "bad attribute");
    let is_allowed = match &value.kind {
        ExprKind::Atom(word) => matches!(word.text(), "true" | "false" | "hidden"),
        ExprKind::String(_) | ExprKind::Bits(_) => true,
        ExprKind::Tuple(parts) => {
            matches!(&parts[..], [tag, Expr { kind: ExprKind::String(_), .. }] if tag.as_atom() == Some(atom!("file")))
        }
        ExprKind::Map(None, fields) => {
            let pairs = fields.iter().map(|field| {
                let key = evaluate::literal(heap, &field.key).ok_or_else(|| bad(field.key.start()))?;
                let is_call = matches!(field.value.kind, ExprKind::Call(..));
                match key == atom!("equiv") && attribute == atom!("doc") && is_call {
                    _ if field.exact => Err(bad(field.key.start())),
                    true => Ok((key, abstract_format::expr_to_term(heap, &field.value))),
                    false => Ok((
                        key,
                        evaluate::attribute_value(heap, &field.value)
                            .ok_or_else(|| bad(field.value.start()))?,
                    )),
                }
            });
            return Ok(heap.map_from(pairs.collect::<Parse<Vec<_>>>()?));
        }
        _ => false,
    };
    let term =
        is_allowed.then(|| evaluate::literal(heap, value).ok_or_else(|| bad(value.start()))).transpose()?;
    term.filter(|term| term.is_binary() || !term.is_bitstring())
        .ok_or_else(|| bad_declaration(value.start(), "doc"))
}
