//! From terms, which may be anything, to the tree.

use std::cell::Cell;

use purlin_term::{Atom, Term, atom};

use crate::ast::*;

/// A form that is not in the abstract format, or nests deeper than [`MAX_DEPTH`].
#[derive(Debug)]
pub struct Malformed<'a>(pub Term<'a>);

pub fn forms_from_term(forms: Term<'_>) -> Result<Vec<Form>, Malformed<'_>> {
    let reader = Reader { depth: Cell::new(0) };
    forms.as_list().ok_or(Malformed(forms))?.map(|form| reader.form(form).ok_or(Malformed(form))).collect()
}

pub fn expr_from_term(expr: Term<'_>) -> Option<Expr> {
    Reader { depth: Cell::new(0) }.expr(expr)
}

struct Reader {
    depth: Cell<usize>,
}

/// The tag, place and other parts of a node.
fn parts<'a>(term: Term<'a>) -> Option<(&'static str, Anno, &'a [Term<'a>])> {
    let [tag, anno, rest @ ..] = term.as_tuple()? else { return None };
    Some((tag.as_atom()?.text(), anno.decode()?, rest))
}

fn tagged_name(term: Term<'_>, wanted: &str) -> Option<Name> {
    let (tag, anno, [name]) = parts(term)? else { return None };
    (tag == wanted).then_some(Name { anno, atom: name.as_atom()? })
}

fn name(term: Term<'_>) -> Option<Name> {
    tagged_name(term, "atom")
}

fn record_name(term: Term<'_>) -> Option<RecordName> {
    let remote = || term.decode().map(|(module, name)| RecordName::Remote(module, name));
    term.as_atom().map(RecordName::Local).or_else(remote).or(term.is_nil().then_some(RecordName::Any))
}

fn file_name(term: Term<'_>) -> Option<String> {
    let from_binary = || Some(String::from_utf8_lossy(&term.as_binary()?).into_owned());
    term.decode().or_else(from_binary).or_else(|| Some(term.as_atom()?.text().to_owned()))
}

impl Reader {
    fn all<'a, T>(&self, list: Term<'a>, read: impl Fn(&Self, Term<'a>) -> Option<T>) -> Option<Vec<T>> {
        list.as_list()?.map(|element| read(self, element)).collect()
    }

    fn some<'a, T>(&self, list: Term<'a>, read: impl Fn(&Self, Term<'a>) -> Option<T>) -> Option<Vec<T>> {
        self.all(list, read).filter(|all| !all.is_empty())
    }

    fn nested<T>(&self, read: impl FnOnce() -> Option<T>) -> Option<T> {
        let outer = self.depth.replace(self.depth.get() + 1);
        let result = (outer < MAX_DEPTH).then(read).flatten();
        self.depth.set(outer);
        result
    }

    fn form(&self, term: Term<'_>) -> Option<Form> {
        if let Some((tag, problem)) = term.decode::<(Atom, Term)>().filter(|(tag, _)| *tag != atom!("eof")) {
            let anno = crate::Problem::from_term(problem)?.location.unwrap_or_default();
            let kind = if tag == atom::ERROR { FormKind::Error } else { FormKind::Warning };
            return Some(Form { anno, kind: kind(Constant::new(problem)) });
        }
        let (tag, anno, rest) = parts(term)?;
        let kind = match (tag, rest) {
            ("eof", []) => FormKind::Eof,
            ("function", &[name, arity, clauses]) => {
                let name = FunctionName { name: name.decode()?, arity: arity.decode()? };
                FormKind::Function(Function {
                    name,
                    clauses: self.clauses(clauses, Some(name.arity as usize))?,
                })
            }
            ("attribute", &[name, value]) => self.attribute(name.as_atom()?, value)?,
            _ => return None,
        };
        Some(Form { anno, kind })
    }

    fn attribute(&self, name: Atom, value: Term<'_>) -> Option<FormKind> {
        Some(match name.text() {
            "module" if let Some(module) = value.as_atom() => FormKind::Module(module),
            "export_record" if let Some(names) = value.decode() => FormKind::ExportRecord(names),
            "file" => value
                .decode()
                .and_then(|(file, line): (_, Anno)| Some(FormKind::File(file_name(file)?, line.line)))?,
            "export" => FormKind::Export(value.decode()?),
            "import" => value.decode().map(|(module, names)| FormKind::Import(module, names))?,
            "import_record" => value.decode().map(|(module, names)| FormKind::ImportRecord(module, names))?,
            kind @ ("record" | "native_record") => {
                let (name, fields) = value.decode()?;
                let fields = self.all(fields, Self::field_definition)?;
                FormKind::Record(RecordDefinition { name, native: kind != "record", fields })
            }
            kind @ ("type" | "opaque" | "nominal") => {
                let (name, body, parameters) = value.decode()?;
                let visibility = match kind {
                    "type" => Visibility::Transparent,
                    "opaque" => Visibility::Opaque,
                    _ => Visibility::Nominal,
                };
                let parameters = self.all(parameters, |_, parameter| tagged_name(parameter, "var"))?;
                FormKind::Type(Box::new(TypeDefinition {
                    visibility,
                    name,
                    parameters,
                    body: self.a_type(body)?,
                }))
            }
            kind @ ("spec" | "callback") => {
                let (target, signatures): (Term, Term) = value.decode()?;
                let (module, function) = match target.decode() {
                    Some((module, name, arity)) => (Some(module), FunctionName { name, arity }),
                    None => (None, target.decode()?),
                };
                let signatures = self.all(signatures, Self::a_type)?;
                FormKind::Spec(Spec { callback: kind == "callback", module, function, signatures })
            }
            _ => FormKind::Attribute(name, Constant::new(value)),
        })
    }

    fn field_definition(&self, term: Term<'_>) -> Option<FieldDefinition> {
        let (field, declared_type) = match term.decode::<(Atom, Term, Term)>() {
            Some((tag, field, declared)) if tag == atom!("typed_record_field") => {
                (field, Some(self.a_type(declared)?))
            }
            _ => (term, None),
        };
        let (anno, field_name, default) = match parts(field)? {
            ("record_field", anno, &[field]) => (anno, field, None),
            ("record_field", anno, &[field, default]) => (anno, field, Some(self.expr(default)?)),
            _ => return None,
        };
        Some(FieldDefinition { anno, name: name(field_name)?, default, declared_type })
    }

    /// At least one clause, all with `arity` patterns, or else with as many as the first.
    fn clauses(&self, list: Term<'_>, arity: Option<usize>) -> Option<Vec<Clause>> {
        let clauses = self.some(list, |_, clause| {
            let ("clause", anno, &[patterns, guards, body]) = parts(clause)? else { return None };
            let mut guards = self.all(guards, Self::exprs)?;
            // An alternative with no tests always holds.
            guards
                .iter_mut()
                .filter(|tests| tests.is_empty())
                .for_each(|tests| tests.push(Expr::new(anno, ExprKind::Atom(atom::TRUE))));
            Some(Clause { anno, patterns: self.exprs(patterns)?, guards, body: self.body(body)? })
        })?;
        let arity = arity.unwrap_or(clauses[0].patterns.len());
        clauses.iter().all(|clause| clause.patterns.len() == arity).then_some(clauses)
    }

    fn optional_clauses(&self, list: Term<'_>) -> Option<Vec<Clause>> {
        if list.is_nil() { Some(Vec::new()) } else { self.clauses(list, Some(1)) }
    }

    fn exprs(&self, list: Term<'_>) -> Option<Vec<Expr>> {
        self.all(list, Self::expr)
    }

    fn body(&self, list: Term<'_>) -> Option<Vec<Expr>> {
        self.some(list, Self::expr)
    }

    fn boxed(&self, term: Term<'_>) -> Option<Box<Expr>> {
        self.expr(term).map(Box::new)
    }

    fn expr(&self, term: Term<'_>) -> Option<Expr> {
        let (tag, anno, rest) = parts(term)?;
        Some(Expr::new(anno, self.nested(|| self.expr_kind(term, tag, anno, rest))?))
    }

    fn expr_kind(&self, term: Term<'_>, tag: &str, anno: Anno, rest: &[Term<'_>]) -> Option<ExprKind> {
        use ExprKind::*;
        let integer = |value: Term<'_>| match value.decode() {
            Some(value) => Some(Integer(value)),
            None => value.is_integer().then(|| BigInteger(Box::new(Constant::new(value)))),
        };
        let comprehension = |template, qualifiers| {
            let qualifiers = self.all(qualifiers, Self::qualifier)?;
            Some(Comprehension(Box::new(crate::ast::Comprehension { template, qualifiers })))
        };
        Some(match (tag, rest) {
            ("var", &[name]) => Var(name.as_atom()?),
            ("atom", &[name]) => Atom(name.as_atom()?),
            ("integer", &[value]) => integer(value)?,
            ("char", &[code]) => Char(code.decode()?),
            ("float", &[value]) => Float(value.as_float()?),
            ("string", &[text]) if let Some(text) = text.decode() => String(text),
            ("string", &[codes]) => List(
                self.all(codes, |_, code| Some(Expr::new(anno, integer(code)?)))?,
                Box::new(Expr::new(anno, Nil)),
            ),
            ("nil", []) => Nil,
            ("cons", [_, _]) => {
                let (mut elements, mut list) = (Vec::new(), term);
                while let Some(("cons", _, &[head, tail])) = parts(list) {
                    elements.push(self.expr(head)?);
                    list = tail;
                }
                List(elements, self.boxed(list)?)
            }
            ("tuple", &[elements]) => Tuple(self.exprs(elements)?),
            ("bin", &[segments]) => Bits(self.all(segments, Self::segment)?),
            ("map", &[fields]) => Map(None, self.all(fields, Self::map_field)?),
            ("map", &[base, fields]) => Map(Some(self.boxed(base)?), self.all(fields, Self::map_field)?),
            ("record", &[name, fields]) => {
                Record(None, record_name(name)?, self.all(fields, Self::record_field)?)
            }
            ("record", &[base, name, fields]) => {
                Record(Some(self.boxed(base)?), record_name(name)?, self.all(fields, Self::record_field)?)
            }
            ("record_field", &[base, record, field]) => {
                RecordAccess(self.boxed(base)?, record_name(record)?, name(field)?)
            }
            ("record_index", &[record, field]) => RecordIndex(record.as_atom()?, name(field)?),
            ("op", &[op, operand]) => Unary(UnaryOp::from_text(op.as_atom()?.text())?, self.boxed(operand)?),
            ("op", &[op, left, right]) => {
                Binary(BinaryOp::from_text(op.as_atom()?.text())?, self.boxed(left)?, self.boxed(right)?)
            }
            ("match", &[pattern, value]) => Match(self.boxed(pattern)?, self.boxed(value)?),
            ("maybe_match", &[pattern, value]) => MaybeMatch(self.boxed(pattern)?, self.boxed(value)?),
            ("call", &[callee, arguments]) => Call(self.boxed(callee)?, self.exprs(arguments)?),
            ("remote", &[module, function]) => Remote(self.boxed(module)?, self.boxed(function)?),
            ("block", &[body]) => Block(self.body(body)?),
            ("if", &[clauses]) => If(self.clauses(clauses, Some(0))?),
            ("case", &[subject, clauses]) => Case(self.boxed(subject)?, self.clauses(clauses, Some(1))?),
            ("receive", &[clauses]) => Receive(self.optional_clauses(clauses)?, None),
            ("receive", &[clauses, timeout, body]) => {
                let after = After { timeout: self.expr(timeout)?, body: self.body(body)? };
                Receive(self.optional_clauses(clauses)?, Some(Box::new(after)))
            }
            ("try", &[body, clauses, handlers, after]) => {
                let (clauses, handlers) = (self.optional_clauses(clauses)?, self.optional_clauses(handlers)?);
                let is_triple =
                    |clause: &Clause| matches!(&clause.patterns[0].kind, Tuple(three) if three.len() == 3);
                handlers.iter().all(is_triple).then_some(())?;
                Try(Box::new(crate::ast::Try {
                    body: self.body(body)?,
                    clauses,
                    handlers,
                    after: self.exprs(after)?,
                }))
            }
            ("catch", &[inner]) => Catch(self.boxed(inner)?),
            ("maybe", &[body]) => Maybe(self.body(body)?, None),
            ("maybe", &[body, other]) => {
                let ("else", anno, &[clauses]) = parts(other)? else { return None };
                Maybe(
                    self.body(body)?,
                    Some(Box::new(Else { anno, clauses: self.clauses(clauses, Some(1))? })),
                )
            }
            ("fun", &[what]) => match *what.as_tuple()?.get(1..)? {
                [clauses] => Fun(None, self.clauses(clauses, None)?),
                [name, arity] => LocalFun(name.as_atom()?, arity.decode()?),
                [module, name, arity] => {
                    RemoteFun(Box::new([self.expr(module)?, self.expr(name)?, self.expr(arity)?]))
                }
                _ => return None,
            },
            ("named_fun", &[name, clauses]) => Fun(Some(name.as_atom()?), self.clauses(clauses, None)?),
            ("lc", &[elements, qualifiers]) => {
                comprehension(Template::List(self.one_or_more(elements, Self::expr)?), qualifiers)?
            }
            ("mc", &[fields, qualifiers]) => {
                comprehension(Template::Map(self.one_or_more(fields, Self::map_field)?), qualifiers)?
            }
            ("bc", &[element, qualifiers]) => comprehension(Template::Bits(self.expr(element)?), qualifiers)?,
            _ => return None,
        })
    }

    fn one_or_more<'a, T>(
        &self,
        term: Term<'a>,
        read: impl Fn(&Self, Term<'a>) -> Option<T>,
    ) -> Option<Vec<T>> {
        if term.is_cons() { self.all(term, read) } else { Some(vec![read(self, term)?]) }
    }

    fn segment(&self, term: Term<'_>) -> Option<Segment> {
        let ("bin_element", anno, &[value, size, specifiers]) = parts(term)? else { return None };
        let specifier = |_: &Self, term: Term<'_>| match term.decode() {
            Some((name, value)) => Some(Specifier { name, value: Some(value) }),
            None => Some(Specifier { name: term.as_atom()?, value: None }),
        };
        let size = if size == atom!("default") { None } else { Some(self.boxed(size)?) };
        let specifiers =
            if specifiers == atom!("default") { Vec::new() } else { self.all(specifiers, specifier)? };
        Some(Segment { anno, value: self.expr(value)?, size, specifiers })
    }

    fn map_field(&self, term: Term<'_>) -> Option<MapField> {
        let (tag @ ("map_field_assoc" | "map_field_exact"), anno, &[key, value]) = parts(term)? else {
            return None;
        };
        Some(MapField {
            anno,
            exact: tag == "map_field_exact",
            key: self.expr(key)?,
            value: self.expr(value)?,
        })
    }

    fn record_field(&self, term: Term<'_>) -> Option<RecordField> {
        let ("record_field", anno, &[field, value]) = parts(term)? else { return None };
        let variable = tagged_name(field, "var");
        Some(RecordField {
            anno,
            name: variable.or(name(field))?,
            is_variable: variable.is_some(),
            value: self.expr(value)?,
        })
    }

    fn qualifier(&self, term: Term<'_>) -> Option<Qualifier> {
        let (tag, anno, rest) = parts(term)?;
        let (pattern, source) = match (tag.trim_end_matches("_strict"), rest) {
            ("zip", &[zipped]) => {
                return Some(Qualifier::Zip(anno, self.nested(|| self.some(zipped, Self::qualifier))?));
            }
            ("generate", &[pattern, source]) => (GeneratorPattern::List(self.expr(pattern)?), source),
            ("m_generate", &[field, source]) => (GeneratorPattern::Map(self.map_field(field)?), source),
            ("b_generate", &[pattern, source]) => {
                let pattern =
                    self.expr(pattern).filter(|pattern| matches!(pattern.kind, ExprKind::Bits(_)))?;
                (GeneratorPattern::Bits(pattern), source)
            }
            _ => return self.expr(term).map(Qualifier::Filter),
        };
        Some(Qualifier::Generator(Generator {
            anno,
            strict: tag.ends_with("_strict"),
            pattern,
            source: self.expr(source)?,
        }))
    }

    fn a_type(&self, term: Term<'_>) -> Option<Type> {
        let (tag, anno, rest) = parts(term)?;
        if let ("paren_type", &[inner]) = (tag, rest) {
            return self.nested(|| self.a_type(inner.as_cons()?.0));
        }
        Some(Type { anno, kind: self.nested(|| self.type_kind(tag, rest))? })
    }

    fn type_kind<'a>(&self, tag: &str, rest: &[Term<'a>]) -> Option<TypeKind> {
        use TypeKind::*;
        let boxed = |term| self.a_type(term).map(Box::new);
        let list = |term: Term<'a>| term.decode::<Vec<Term<'a>>>();
        Some(match (tag, rest) {
            ("var", &[name]) => Var(name.as_atom()?),
            ("atom", &[name]) => Atom(name.as_atom()?),
            ("integer", &[value]) if value.is_integer() => Integer(Constant::new(value)),
            ("char", &[code]) => Char(code.decode()?),
            ("op", &[op, operand]) => Unary(UnaryOp::from_text(op.as_atom()?.text())?, boxed(operand)?),
            ("op", &[op, left, right]) => {
                Binary(BinaryOp::from_text(op.as_atom()?.text())?, boxed(left)?, boxed(right)?)
            }
            ("ann_type", &[both]) if let [variable, inner] = list(both)?[..] => {
                Annotated(tagged_name(variable, "var")?, boxed(inner)?)
            }
            ("tuple", &[both]) if let [module, record] = list(both)?[..] => {
                RecordName(name(module)?, name(record)?)
            }
            ("remote_type", &[three]) if let [module, remote, arguments] = list(three)?[..] => {
                Remote(name(module)?, name(remote)?, self.all(arguments, Self::a_type)?)
            }
            ("user_type", &[name, arguments]) => User(name.as_atom()?, self.all(arguments, Self::a_type)?),
            ("type", &[any]) if any == atom!("any") => AnyArguments,
            ("type", &[name, any]) if any == atom!("any") => AnyOf(name.as_atom()?),
            ("type", &[name, both])
                if name == atom!("bounded_fun")
                    && let [signature, constraints] = list(both)?[..] =>
            {
                Bounded(boxed(signature)?, self.all(constraints, Self::constraint)?)
            }
            ("type", &[name, arguments]) => Builtin(name.as_atom()?, self.all(arguments, Self::a_type)?),
            _ => return None,
        })
    }

    fn constraint(&self, term: Term<'_>) -> Option<Constraint> {
        let ("type", anno, &[_, arguments]) = parts(term)? else { return None };
        let [variable, bound] = self.all(arguments.cells().nth(1)?, Self::a_type)?.try_into().ok()?;
        Some(Constraint { anno, variable, bound })
    }
}
