//! From the tree to terms.

use purlin_term::{Heap, IntoTerm, Term, atom};

use crate::ast::*;

pub fn forms_to_term<'a>(heap: &'a Heap, forms: &[Form]) -> Term<'a> {
    all(heap, forms)
}

pub fn form_to_term<'a>(heap: &'a Heap, form: &Form) -> Term<'a> {
    form.into_term(heap)
}

pub fn expr_to_term<'a>(heap: &'a Heap, expr: &Expr) -> Term<'a> {
    expr.into_term(heap)
}

/// The tuple of a tag and some parts.
macro_rules! node {
    ($heap:expr, $tag:literal $(, $part:expr)*) => {
        $heap.tuple(&[atom!($tag).term() $(, $part.into_term($heap))*])
    };
}

fn all<'a, 'n, T: 'n>(heap: &'a Heap, nodes: impl IntoIterator<Item = &'n T>) -> Term<'a>
where
    &'n T: IntoTerm<'a>,
{
    heap.list(nodes.into_iter().map(|node| node.into_term(heap)).collect::<Vec<_>>())
}

impl<'a> IntoTerm<'a> for &Form {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        let (name, value) = match &self.kind {
            FormKind::Function(Function { name, clauses }) => {
                return node!(heap, "function", self.anno, name.name, name.arity, all(heap, clauses));
            }
            FormKind::Error(problem) => return node!(heap, "error", problem),
            FormKind::Warning(problem) => return node!(heap, "warning", problem),
            FormKind::Eof => return node!(heap, "eof", self.anno),
            FormKind::Module(name) => (atom!("module"), name.term()),
            FormKind::File(name, line) => (atom!("file"), heap.make((name.as_str(), *line))),
            FormKind::Export(names) => (atom!("export"), heap.make(names.clone())),
            FormKind::Import(module, names) => (atom!("import"), heap.make((*module, names.clone()))),
            FormKind::ExportRecord(names) => (atom!("export_record"), heap.make(names.clone())),
            FormKind::ImportRecord(module, names) => {
                (atom!("import_record"), heap.make((*module, names.clone())))
            }
            FormKind::Record(record) => {
                let kind = if record.native { atom!("native_record") } else { atom!("record") };
                (kind, heap.make((record.name, all(heap, &record.fields))))
            }
            FormKind::Type(definition) => {
                let kind = match definition.visibility {
                    Visibility::Transparent => atom!("type"),
                    Visibility::Opaque => atom!("opaque"),
                    Visibility::Nominal => atom!("nominal"),
                };
                let parameters =
                    definition.parameters.iter().map(|name| node!(heap, "var", name.anno, name.atom));
                (kind, heap.make((definition.name, &definition.body, parameters.collect::<Vec<_>>())))
            }
            FormKind::Spec(Spec { callback, module, function, signatures }) => {
                let name = match module {
                    Some(module) => heap.make((*module, function.name, function.arity)),
                    None => heap.make(*function),
                };
                (
                    if *callback { atom!("callback") } else { atom!("spec") },
                    heap.make((name, all(heap, signatures))),
                )
            }
            FormKind::Attribute(name, value) => (*name, heap.make(value)),
        };
        node!(heap, "attribute", self.anno, name, value)
    }
}

impl<'a> IntoTerm<'a> for Name {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        node!(heap, "atom", self.anno, self.atom)
    }
}

impl<'a> IntoTerm<'a> for RecordName {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        match self {
            RecordName::Local(name) => name.term(),
            RecordName::Remote(module, name) => heap.make((module, name)),
            RecordName::Any => Term::NIL,
        }
    }
}

impl<'a> IntoTerm<'a> for &FieldDefinition {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        let field = match &self.default {
            Some(default) => node!(heap, "record_field", self.anno, self.name, default),
            None => node!(heap, "record_field", self.anno, self.name),
        };
        self.declared_type
            .as_ref()
            .map_or(field, |declared| node!(heap, "typed_record_field", field, declared))
    }
}

impl<'a> IntoTerm<'a> for &Clause {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        let guards: Vec<_> = self.guards.iter().map(|tests| all(heap, tests)).collect();
        node!(heap, "clause", self.anno, all(heap, &self.patterns), guards, all(heap, &self.body))
    }
}

impl<'a> IntoTerm<'a> for &Expr {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        use ExprKind::*;
        let anno = self.anno.into_term(heap);
        match &self.kind {
            Var(name) => node!(heap, "var", anno, name),
            Atom(name) => node!(heap, "atom", anno, name),
            Integer(value) => node!(heap, "integer", anno, value),
            BigInteger(value) => node!(heap, "integer", anno, value),
            Char(code) => node!(heap, "char", anno, code),
            Float(value) => node!(heap, "float", anno, value),
            String(text) => node!(heap, "string", anno, text.as_str()),
            Nil => node!(heap, "nil", anno),
            List(elements, tail) => {
                elements.iter().enumerate().rfold(tail.into_term(heap), |rest, (index, head)| {
                    node!(heap, "cons", if index == 0 { self.anno } else { head.start() }, head, rest)
                })
            }
            Tuple(elements) => node!(heap, "tuple", anno, all(heap, elements)),
            Bits(segments) => node!(heap, "bin", anno, all(heap, segments)),
            Map(None, fields) => node!(heap, "map", anno, all(heap, fields)),
            Map(Some(base), fields) => node!(heap, "map", anno, base, all(heap, fields)),
            Record(None, name, fields) => node!(heap, "record", anno, name, all(heap, fields)),
            Record(Some(base), name, fields) => node!(heap, "record", anno, base, name, all(heap, fields)),
            RecordAccess(base, name, field) => node!(heap, "record_field", anno, base, name, field),
            RecordIndex(name, field) => node!(heap, "record_index", anno, name, field),
            Unary(op, operand) => node!(heap, "op", anno, op.atom(), operand),
            Binary(op, left, right) => node!(heap, "op", anno, op.atom(), left, right),
            Match(pattern, value) => node!(heap, "match", anno, pattern, value),
            MaybeMatch(pattern, value) => node!(heap, "maybe_match", anno, pattern, value),
            Call(callee, arguments) => node!(heap, "call", anno, callee, all(heap, arguments)),
            Remote(module, function) => node!(heap, "remote", anno, module, function),
            Block(body) => node!(heap, "block", anno, all(heap, body)),
            If(clauses) => node!(heap, "if", anno, all(heap, clauses)),
            Case(subject, clauses) => node!(heap, "case", anno, subject, all(heap, clauses)),
            Receive(clauses, None) => node!(heap, "receive", anno, all(heap, clauses)),
            Receive(clauses, Some(after)) => {
                node!(heap, "receive", anno, all(heap, clauses), &after.timeout, all(heap, &after.body))
            }
            Try(parts) => {
                let (clauses, handlers) = (all(heap, &parts.clauses), all(heap, &parts.handlers));
                node!(heap, "try", anno, all(heap, &parts.body), clauses, handlers, all(heap, &parts.after))
            }
            Catch(inner) => node!(heap, "catch", anno, inner),
            Maybe(body, None) => node!(heap, "maybe", anno, all(heap, body)),
            Maybe(body, Some(other)) => {
                node!(
                    heap,
                    "maybe",
                    anno,
                    all(heap, body),
                    node!(heap, "else", other.anno, all(heap, &other.clauses))
                )
            }
            LocalFun(name, arity) => node!(heap, "fun", anno, node!(heap, "function", name, arity)),
            RemoteFun(parts) => {
                node!(heap, "fun", anno, node!(heap, "function", &parts[0], &parts[1], &parts[2]))
            }
            Fun(None, clauses) => node!(heap, "fun", anno, node!(heap, "clauses", all(heap, clauses))),
            Fun(Some(name), clauses) => node!(heap, "named_fun", anno, name, all(heap, clauses)),
            Comprehension(parts) => {
                let (tag, template) = match &parts.template {
                    Template::List(elements) => (atom!("lc"), all(heap, elements)),
                    Template::Bits(element) => (atom!("bc"), all(heap, [element])),
                    Template::Map(fields) => (atom!("mc"), all(heap, fields)),
                };
                let only = template.as_cons().filter(|(_, rest)| rest.is_nil());
                heap.make((tag, anno, only.map_or(template, |(only, _)| only), all(heap, &parts.qualifiers)))
            }
        }
    }
}

impl<'a> IntoTerm<'a> for &Segment {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        let default = atom!("default").term();
        let specifiers = self.specifiers.iter().map(|specifier| match specifier.value {
            Some(value) => heap.make((specifier.name, value)),
            None => specifier.name.term(),
        });
        let specifiers =
            if self.specifiers.is_empty() { default } else { heap.list(specifiers.collect::<Vec<_>>()) };
        let size = self.size.as_ref().map_or(default, |size| size.into_term(heap));
        node!(heap, "bin_element", self.anno, &self.value, size, specifiers)
    }
}

impl<'a> IntoTerm<'a> for &MapField {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        let tag = if self.exact { atom!("map_field_exact") } else { atom!("map_field_assoc") };
        heap.make((tag, self.anno, &self.key, &self.value))
    }
}

impl<'a> IntoTerm<'a> for &RecordField {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        let tag = if self.is_variable { atom!("var") } else { atom!("atom") };
        node!(heap, "record_field", self.anno, (tag, self.name.anno, self.name.atom), &self.value)
    }
}

impl<'a> IntoTerm<'a> for &Qualifier {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        let generator = match self {
            Qualifier::Filter(test) => return test.into_term(heap),
            Qualifier::Zip(anno, zipped) => return node!(heap, "zip", anno, all(heap, zipped)),
            Qualifier::Generator(generator) => generator,
        };
        let (tags, pattern) = match &generator.pattern {
            GeneratorPattern::List(pattern) => {
                ([atom!("generate"), atom!("generate_strict")], heap.make(pattern))
            }
            GeneratorPattern::Bits(pattern) => {
                ([atom!("b_generate"), atom!("b_generate_strict")], heap.make(pattern))
            }
            GeneratorPattern::Map(field) => {
                ([atom!("m_generate"), atom!("m_generate_strict")], heap.make(field))
            }
        };
        heap.make((tags[usize::from(generator.strict)], generator.anno, pattern, &generator.source))
    }
}

impl<'a> IntoTerm<'a> for &Type {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        use TypeKind::*;
        let anno = self.anno.into_term(heap);
        match &self.kind {
            Var(name) => node!(heap, "var", anno, name),
            Atom(name) => node!(heap, "atom", anno, name),
            Integer(value) => node!(heap, "integer", anno, value),
            Char(code) => node!(heap, "char", anno, code),
            Unary(op, operand) => node!(heap, "op", anno, op.atom(), operand),
            Binary(op, left, right) => node!(heap, "op", anno, op.atom(), left, right),
            Annotated(name, inner) => {
                node!(
                    heap,
                    "ann_type",
                    anno,
                    vec![node!(heap, "var", name.anno, name.atom), inner.into_term(heap)]
                )
            }
            Builtin(name, parts) => node!(heap, "type", anno, name, all(heap, parts)),
            AnyOf(name) => node!(heap, "type", anno, name, atom!("any")),
            AnyArguments => node!(heap, "type", anno, atom!("any")),
            User(name, parts) => node!(heap, "user_type", anno, name, all(heap, parts)),
            Remote(module, name, parts) => {
                node!(heap, "remote_type", anno, vec![heap.make(*module), heap.make(*name), all(heap, parts)])
            }
            RecordName(module, name) => node!(heap, "tuple", anno, vec![*module, *name]),
            Bounded(signature, constraints) => {
                node!(
                    heap,
                    "type",
                    anno,
                    atom!("bounded_fun"),
                    vec![signature.into_term(heap), all(heap, constraints)]
                )
            }
        }
    }
}

impl<'a> IntoTerm<'a> for &Constraint {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        let parts = vec![
            node!(heap, "atom", self.anno, atom!("is_subtype")),
            all(heap, [&self.variable, &self.bound]),
        ];
        node!(heap, "type", self.anno, atom!("constraint"), parts)
    }
}
