//! Visiting the parts of a tree.

use std::ops::ControlFlow::{self, Break, Continue};

use super::*;

type Visit<'v, 'e, T> = &'v mut dyn FnMut(&'e T) -> ControlFlow<()>;

impl Anno {
    /// The location alone.
    pub const fn plain(self) -> Anno {
        Anno::at(self.line, self.column)
    }
}

fn clauses<'e>(clauses: &'e [Clause], visit: Visit<'_, 'e, Expr>) -> ControlFlow<()> {
    clauses.iter().try_for_each(|clause| {
        let guards = clause.guards.iter().flatten();
        clause.patterns.iter().chain(guards).chain(&clause.body).try_for_each(&mut *visit)
    })
}

fn fields<'e>(fields: &'e [MapField], visit: Visit<'_, 'e, Expr>) -> ControlFlow<()> {
    fields.iter().flat_map(|field| [&field.key, &field.value]).try_for_each(visit)
}

fn qualifiers<'e>(all: &'e [Qualifier], visit: Visit<'_, 'e, Expr>) -> ControlFlow<()> {
    all.iter().try_for_each(|qualifier| match qualifier {
        Qualifier::Filter(test) => visit(test),
        Qualifier::Zip(_, inner) => qualifiers(inner, visit),
        Qualifier::Generator(generator) => {
            match &generator.pattern {
                GeneratorPattern::List(pattern) | GeneratorPattern::Bits(pattern) => visit(pattern)?,
                GeneratorPattern::Map(field) => fields(std::slice::from_ref(field), visit)?,
            }
            visit(&generator.source)
        }
    })
}

impl Expr {
    /// Visits the expressions, patterns and guards directly inside this one, in the order of the source.
    pub fn try_children<'e>(&'e self, visit: Visit<'_, 'e, Expr>) -> ControlFlow<()> {
        use ExprKind::*;
        match &self.kind {
            Var(_) | Atom(_) | Integer(_) | BigInteger(_) | Char(_) | Float(_) | String(_) | Nil => {
                Continue(())
            }
            RecordIndex(..) | LocalFun(..) => Continue(()),
            List(elements, tail) => elements.iter().chain([&**tail]).try_for_each(visit),
            Tuple(elements) | Block(elements) => elements.iter().try_for_each(visit),
            Bits(segments) => segments.iter().try_for_each(|segment| {
                [&segment.value].into_iter().chain(segment.size.as_deref()).try_for_each(&mut *visit)
            }),
            Map(base, all) => {
                base.as_deref().into_iter().try_for_each(&mut *visit)?;
                fields(all, visit)
            }
            Record(base, _, all) => {
                base.as_deref().into_iter().chain(all.iter().map(|field| &field.value)).try_for_each(visit)
            }
            RecordAccess(inner, ..) | Unary(_, inner) | Catch(inner) => visit(inner),
            Binary(_, left, right) | Match(left, right) | MaybeMatch(left, right) | Remote(left, right) => {
                visit(left)?;
                visit(right)
            }
            Call(callee, arguments) => [&**callee].into_iter().chain(arguments).try_for_each(visit),
            If(all) | Fun(_, all) => clauses(all, visit),
            Case(subject, all) => {
                visit(subject)?;
                clauses(all, visit)
            }
            Receive(all, after) => {
                clauses(all, visit)?;
                after
                    .iter()
                    .flat_map(|after| [&after.timeout].into_iter().chain(&after.body))
                    .try_for_each(visit)
            }
            Try(parts) => {
                parts.body.iter().try_for_each(&mut *visit)?;
                clauses(&parts.clauses, visit)?;
                clauses(&parts.handlers, visit)?;
                parts.after.iter().try_for_each(visit)
            }
            Maybe(body, otherwise) => {
                body.iter().try_for_each(&mut *visit)?;
                clauses(otherwise.as_ref().map_or(&[], |otherwise| &otherwise.clauses), visit)
            }
            RemoteFun(parts) => parts.iter().try_for_each(visit),
            Comprehension(parts) => {
                match &parts.template {
                    Template::List(elements) => elements.iter().try_for_each(&mut *visit)?,
                    Template::Bits(element) => visit(element)?,
                    Template::Map(all) => fields(all, visit)?,
                }
                qualifiers(&parts.qualifiers, visit)
            }
        }
    }

    /// Visits this expression and all inside it, outermost first.
    pub fn try_walk<'e>(&'e self, visit: Visit<'_, 'e, Expr>) -> ControlFlow<()> {
        visit(self)?;
        self.try_children(&mut |child| child.try_walk(visit))
    }

    /// Whether `test` holds for this expression or one inside it.
    pub fn contains(&self, mut test: impl FnMut(&Expr) -> bool) -> bool {
        self.try_walk(&mut |part| if test(part) { Break(()) } else { Continue(()) }).is_break()
    }

    /// Where the expression starts. Its own place may be that of an operator.
    pub fn start(&self) -> Anno {
        let mut first = self.anno;
        _ = self.try_walk(&mut |part| descend(&mut first, part.anno));
        first
    }

    /// Where its last part starts.
    pub fn last(&self) -> Anno {
        let mut last = self.anno;
        _ = self.try_walk(&mut |part| {
            let field = if let ExprKind::RecordIndex(_, field) = part.kind { field.anno } else { part.anno };
            last = last.max(field);
            Continue(())
        });
        last
    }
}

fn descend(first: &mut Anno, next: Anno) -> ControlFlow<()> {
    if next.plain() > first.plain() {
        return Break(());
    }
    *first = next;
    Continue(())
}

impl Type {
    /// Visits this type and all inside it, outermost first.
    pub fn try_walk<'e>(&'e self, visit: Visit<'_, 'e, Type>) -> ControlFlow<()> {
        use TypeKind::*;
        visit(self)?;
        match &self.kind {
            Var(_) | Atom(_) | Integer(_) | Char(_) | AnyOf(_) | AnyArguments | RecordName(..) => {
                Continue(())
            }
            Unary(_, inner) | Annotated(_, inner) => inner.try_walk(visit),
            Binary(_, left, right) => [left, right].into_iter().try_for_each(|part| part.try_walk(visit)),
            Builtin(_, parts) | User(_, parts) | Remote(_, _, parts) => {
                parts.iter().try_for_each(|part| part.try_walk(visit))
            }
            Bounded(signature, constraints) => {
                let bounds =
                    constraints.iter().flat_map(|constraint| [&constraint.variable, &constraint.bound]);
                [&**signature].into_iter().chain(bounds).try_for_each(|part| part.try_walk(visit))
            }
        }
    }

    pub fn start(&self) -> Anno {
        let mut first = self.anno;
        _ = self.try_walk(&mut |part| descend(&mut first, part.anno));
        first
    }

    /// The argument types of a signature, unless they are `(...)`.
    pub fn arguments(&self) -> Option<&[Type]> {
        match &self.kind {
            TypeKind::Bounded(signature, _) => signature.arguments(),
            TypeKind::Builtin(_, parts) => match &parts.first()?.kind {
                TypeKind::Builtin(_, arguments) => Some(arguments),
                _ => None,
            },
            _ => None,
        }
    }
}
