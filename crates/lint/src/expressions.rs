//! Expressions, and how variables flow through them.

use purlin_syntax::ast::*;
use purlin_term::atom;

use crate::Linter;
use crate::records::Use;
use crate::variables::{Effects, Origin, Status, Variable};

impl<'m> Linter<'m> {
    pub(crate) fn body(&mut self, body: &'m [Expr]) {
        body.iter().for_each(|expr| self.expr(expr));
    }

    pub(crate) fn parts(&mut self, origin: Origin, parts: impl IntoIterator<Item = &'m Expr>) {
        self.side_by_side(Some(origin), parts, Self::expr);
    }

    pub(crate) fn expr(&mut self, expr: &'m Expr) {
        use ExprKind::*;
        let (anno, mark) = (expr.anno, self.variables.mark());
        match &expr.kind {
            Var(name) => self.read_variable(*name, anno),
            Atom(_) | Integer(_) | BigInteger(_) | Char(_) | Float(_) | String(_) | Nil => {}
            List(elements, tail) => self.parts((atom!("list"), anno), elements.iter().chain([&**tail])),
            Tuple(elements) => self.parts((atom!("tuple"), anno), elements),
            Bits(segments) => {
                let parts = self.bits_construction(segments);
                self.parts((atom!("binary"), anno), parts);
            }
            Map(base, fields) => {
                base.iter().for_each(|base| self.check_updated(anno, base));
                let parts = self.map_parts(base.as_deref(), fields);
                self.parts((atom!("map"), anno), parts);
            }
            Record(base, name, fields) => {
                let purpose = base.as_deref().map_or(Use::Create, Use::Update);
                let values = self.record_fields(anno, *name, fields, purpose);
                self.side_by_side(None, base.as_deref().into_iter().chain(values), Self::expr);
            }
            RecordAccess(base, name, field) => {
                self.check_record_value(anno, base);
                self.record_access(anno, *name, *field);
                self.expr(base);
            }
            RecordIndex(name, field) => self.record_index(anno, *name, *field),
            Unary(op, operand) => self.parts((op.atom(), anno), [&**operand]),
            Binary(op @ (BinaryOp::AndAlso | BinaryOp::OrElse), left, right) => {
                self.parts((op.atom(), anno), [&**left]);
                let effects = self.effects_of(|linter| linter.expr(right));
                self.variables.put_optional(effects, (op.atom(), anno));
            }
            Binary(op, left, right) => {
                self.check_operator(anno, *op, [left, right]);
                self.parts((op.atom(), anno), [&**left, right]);
            }
            Match(pattern, value) | MaybeMatch(pattern, value) => {
                self.expr(value);
                self.bind_patterns([&**pattern], None);
            }
            Call(callee, arguments) => self.call(anno, callee, arguments),
            Remote(..) => self.error(expr.start(), atom!("illegal_expr")),
            Block(body) => self.body(body),
            If(clauses) => self.branch((atom!("if"), anno), clauses),
            Case(subject, clauses) => {
                self.expr(subject);
                self.branch((atom!("case"), anno), clauses);
            }
            Receive(clauses, after) => self.receive((atom!("receive"), anno), clauses, after.as_deref()),
            Try(parts) => self.try_expr((atom!("try"), anno), parts),
            Catch(inner) => {
                if !anno.generated {
                    self.warn_of("deprecated_catch", anno, atom!("deprecated_catch"));
                }
                self.expr(inner);
                self.variables.taint(mark, (atom!("catch"), anno));
            }
            Maybe(body, otherwise) => {
                self.body(body);
                self.variables.taint(mark, (atom!("maybe"), anno));
                if let Some(otherwise) = otherwise {
                    let origin = (atom!("else"), otherwise.anno);
                    let effects = self.effects_of(|linter| linter.branch(origin, &otherwise.clauses));
                    self.variables.put_optional(effects, origin);
                }
            }
            &LocalFun(name, arity) => self.local_fun(anno, FunctionName { name, arity }),
            RemoteFun(parts) => self.remote_fun(anno, parts),
            Fun(name, clauses) => self.with_own_variables(|linter| {
                if let Some(name) = name.filter(|name| name.text() != "_") {
                    linter.introduce(name, anno, false, Some(atom!("named fun")));
                }
                clauses.iter().for_each(|clause| linter.function_clause(clause));
            }),
            Comprehension(parts) => self.with_own_variables(|linter| linter.comprehension(parts)),
        }
    }

    fn with_own_variables(&mut self, check: impl FnOnce(&mut Self)) {
        let (mark, outer) = (self.variables.mark(), std::mem::take(&mut self.variables.in_record_default));
        check(self);
        self.variables.in_record_default = outer;
        self.close_scope(mark);
    }

    pub(crate) fn check_operator(&mut self, anno: Anno, op: BinaryOp, operands: [&Expr; 2]) {
        match op {
            BinaryOp::ExactEqual | BinaryOp::ExactNotEqual => {
                operands.into_iter().for_each(|side| self.check_float_zero(side))
            }
            BinaryOp::And | BinaryOp::Or if !anno.generated => {
                let (old, new) =
                    if op == BinaryOp::And { ("'and'", "'andalso'") } else { ("'or'", "'orelse'") };
                self.warn_of("obsolete_bool_op", anno, (atom!("obsolete_bool_op"), old, new));
            }
            _ => {}
        }
    }

    /// Checks the shape of a map expression, and gives the expressions in it.
    pub(crate) fn map_parts(&mut self, base: Option<&'m Expr>, fields: &'m [MapField]) -> Vec<&'m Expr> {
        for field in fields.iter().filter(|field| field.exact && base.is_none()) {
            self.error(field.anno, atom!("illegal_map_construction"));
        }
        base.into_iter().chain(fields.iter().flat_map(|field| [&field.key, &field.value])).collect()
    }

    pub(crate) fn check_updated(&mut self, anno: Anno, base: &Expr) {
        let mut root = base;
        while let ExprKind::Map(Some(inner), _) | ExprKind::Record(Some(inner), ..) = &root.kind {
            root = inner;
        }
        let is_literal = match &root.kind {
            ExprKind::Map(_, fields) => fields.iter().all(|field| !field.exact),
            kind => matches!(kind, ExprKind::Record(..)),
        };
        if is_literal && !anno.generated {
            self.warn_of("update_literal", anno, atom!("update_literal"));
        }
    }

    pub(crate) fn function_clause(&mut self, clause: &'m Clause) {
        let mark = self.variables.mark();
        self.bind_patterns(&clause.patterns, Some(atom!("fun")));
        self.guards(clause);
        self.body(&clause.body);
        self.close_scope(mark);
    }

    fn guards(&mut self, clause: &'m Clause) {
        self.side_by_side(None, clause.guards.iter().flatten(), Self::guard_test);
    }

    fn effects_of(&mut self, check: impl FnOnce(&mut Self)) -> Effects {
        let mark = self.variables.mark();
        check(self);
        self.variables.take(mark)
    }

    fn clauses(&mut self, clauses: &'m [Clause]) -> Vec<Effects> {
        let effects = clauses.iter().map(|clause| {
            self.effects_of(|linter| {
                linter.bind_patterns(&clause.patterns, None);
                linter.guards(clause);
                linter.body(&clause.body);
            })
        });
        effects.collect()
    }

    fn branch(&mut self, origin: Origin, clauses: &'m [Clause]) {
        let branches = self.clauses(clauses);
        self.variables.join(branches, origin);
    }

    fn receive(&mut self, origin: Origin, clauses: &'m [Clause], after: Option<&'m After>) {
        let timeout = after.map(|after| self.effects_of(|linter| linter.expr(&after.timeout)));
        let mut branches = self.clauses(clauses);
        branches.extend(after.map(|after| self.effects_of(|linter| linter.body(&after.body))));
        self.variables.join(branches, origin);
        self.variables.put(timeout.unwrap_or_default());
    }

    fn try_expr(&mut self, origin: Origin, parts: &'m Try) {
        let mark = self.variables.mark();
        self.body(&parts.body);
        let mut branches = self.clauses(&parts.clauses);
        self.variables.taint(mark, origin);
        branches
            .extend(parts.handlers.iter().map(|handler| self.effects_of(|linter| linter.handler(handler))));
        self.variables.join(branches, origin);
        self.variables.taint(mark, origin);
        self.body(&parts.after);
        self.variables.taint(mark, origin);
    }

    fn handler(&mut self, clause: &'m Clause) {
        let [Expr { kind: ExprKind::Tuple(parts), .. }] = &clause.patterns[..] else { return };
        let trace = parts
            .last()
            .and_then(|trace| Some((trace.as_var().filter(|name| name.text() != "_")?, trace.anno)));
        self.bind_patterns(&parts[..parts.len() - usize::from(trace.is_some())], None);
        if let Some((name, anno)) = trace {
            match self.variables.get(name) {
                Some(earlier) => {
                    earlier.unused.clear();
                    self.error(anno, (atom!("stacktrace_bound"), name));
                }
                None => {
                    self.variables.bind(name, Variable { status: Status::Stacktrace, unused: vec![anno] })
                }
            }
        }
        self.guards(clause);
        trace.into_iter().for_each(|(name, _)| self.variables.settle(name));
        self.body(&clause.body);
    }

    fn comprehension(&mut self, parts: &'m Comprehension) {
        for qualifier in &parts.qualifiers {
            match qualifier {
                Qualifier::Generator(_) => self.generators(std::slice::from_ref(qualifier)),
                Qualifier::Zip(_, zipped) => self.generators(zipped),
                Qualifier::Filter(Expr { kind: ExprKind::Match(pattern, value), .. })
                    if self.features.compr_assign =>
                {
                    self.expr(value);
                    self.bind_patterns([&**pattern], Some(atom!("generate")));
                }
                Qualifier::Filter(test) if self.is_guard_test(test) => self.guard_test(test),
                Qualifier::Filter(test) => {
                    if matches!(test.kind, ExprKind::Match(..)) {
                        self.error(test.anno, atom!("compr_assign"));
                    }
                    self.expr(test);
                }
            }
        }
        match &parts.template {
            Template::Bits(element) => self.expr(element),
            Template::List(elements) => self.side_by_side(None, elements, Self::expr),
            Template::Map(fields) => {
                for field in fields.iter().filter(|field| field.exact) {
                    self.error(field.anno, atom!("illegal_map_exact_in_comprehension"));
                }
                self.side_by_side(
                    None,
                    fields.iter().flat_map(|field| [&field.key, &field.value]),
                    Self::expr,
                );
            }
        }
    }

    /// Generators that advance together.
    fn generators(&mut self, zipped: &'m [Qualifier]) {
        let mut patterns = Vec::new();
        for qualifier in zipped {
            let generator = match qualifier {
                Qualifier::Generator(generator) => generator,
                Qualifier::Filter(Expr { anno, .. }) | Qualifier::Zip(anno, _) => {
                    self.error(*anno, atom!("illegal_zip_generator"));
                    continue;
                }
            };
            self.with_own_variables(|linter| linter.expr(&generator.source));
            match &generator.pattern {
                GeneratorPattern::List(pattern) => patterns.push(pattern),
                GeneratorPattern::Map(field) => patterns.extend([&field.key, &field.value]),
                GeneratorPattern::Bits(pattern) => {
                    self.check_generator_segments(pattern);
                    patterns.push(pattern);
                }
            }
        }
        self.bind_patterns(patterns, Some(atom!("generate")));
    }
}
