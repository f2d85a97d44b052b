//! Comprehensions. Each generator, or group of zipped ones, becomes a recursive function.

use purlin_core::{At, Clause, Expr, Format, Kind, Occurrence, Pattern, Primop, Segment, SegmentKind, Var};
use purlin_syntax::ast::{self, ExprKind, Generator, GeneratorPattern, Qualifier};
use purlin_term::{Term, atom};

use super::patterns::Head;
use super::{Lowerer, Place};

/// How many bytes a bitstring comprehension has room for at first.
const INITIAL_BYTES: i32 = 256;

#[derive(Clone, Copy)]
pub(super) enum Output<'e> {
    List(&'e [ast::Expr]),
    /// A list that nothing uses.
    Nothing(&'e [ast::Expr]),
    Bits(&'e ast::Expr),
    Map(&'e [ast::MapField]),
}

/// A generator's function, as it is called again.
#[derive(Clone, Copy)]
struct Loop<'a> {
    at: At,
    function: Var,
    /// The bitstring so far.
    built: Option<Expr<'a>>,
}

/// Keeps only the parts of a pattern that lead to one of the variables.
fn skeleton<'a>(it: &Lowerer<'a, '_>, pattern: Pattern<'a>, vars: &[Var]) -> Pattern<'a> {
    let mut is_needed = false;
    pattern.parts(&mut |part| is_needed |= matches!(part, Occurrence::Binds(var) if vars.contains(&var)));
    let inner =
        |&part: &Pattern<'a>| if let Pattern::Literal(_) = part { part } else { skeleton(it, part, vars) };
    match pattern {
        _ if !is_needed => Pattern::Any,
        Pattern::Cons(cell) => Pattern::Cons(it.arena.one(cell.each_ref().map(inner))),
        Pattern::Tuple(elements) => Pattern::Tuple(it.arena.collect(elements.iter().map(inner))),
        Pattern::Map(pairs) => {
            let pairs = pairs
                .iter()
                .map(|(key, value)| (*key, inner(value)))
                .filter(|pair| !matches!(pair.1, Pattern::Any));
            Pattern::Map(it.arena.many(&pairs.collect::<Vec<_>>()))
        }
        _ => pattern,
    }
}

impl<'a> Lowerer<'a, '_> {
    /// A list comprehension may be given the `tail` that it ends in.
    pub(super) fn comprehension(
        &mut self,
        at: At,
        qualifiers: &[Qualifier],
        output: Output<'_>,
        tail: Option<Expr<'a>>,
    ) -> Expr<'a> {
        let outer = self.scope.enter_fun();
        let whole = self.enclosed(|it| {
            let start = match output {
                Output::Bits(_) => it.hold(it.arena.primop(
                    at.generated(),
                    Primop::InitWritable,
                    &[Expr::literal(at, Term::int(INITIAL_BYTES))],
                )),
                _ => tail.unwrap_or(Expr::literal(at.generated(), Term::NIL)),
            };
            let result = it.qualifiers(at, qualifiers, output, start);
            match output {
                Output::Map(_) => it.arena.call(at, atom!("maps"), atom!("from_list"), &[it.hold(result)]),
                _ => result,
            }
        });
        self.scope.leave_fun(outer);
        whole
    }

    /// `rest` gives the elements that follow these, or is the bitstring so far.
    fn qualifiers(
        &mut self,
        at: At,
        qualifiers: &[Qualifier],
        output: Output<'_>,
        rest: Expr<'a>,
    ) -> Expr<'a> {
        let Some((first, later)) = qualifiers.split_first() else { return self.template(at, output, rest) };
        let inner = |it: &mut Self| it.enclosed(|it| it.qualifiers(at, later, output, rest));
        match first {
            Qualifier::Generator(generator) => {
                self.generate(at, self.at(generator.anno), &[generator], later, output, rest)
            }
            Qualifier::Zip(anno, zipped) => {
                let generators = zipped
                    .iter()
                    .filter_map(|it| if let Qualifier::Generator(it) = it { Some(it) } else { None });
                self.generate(at, self.at(*anno), &generators.collect::<Vec<_>>(), later, output, rest)
            }
            Qualifier::Filter(ast::Expr { anno, kind: ExprKind::Match(pattern, value) }) => {
                let (at, mark) = (self.at(*anno), self.scope.mark());
                let (value, otherwise) = (self.held(value), self.failing(at, atom!("badmatch")));
                self.scope.roll_back(mark);
                self.match_step(at, value, pattern, mark, otherwise);
                inner(self)
            }
            Qualifier::Filter(filter) if self.is_guard(filter) => {
                let (at, guard) = (self.at(filter.anno), Some(self.arena.one(self.filter_guard(filter))));
                let clauses = [
                    Clause { guard, ..self.arena.clause(at, &[], inner(self)) },
                    self.arena.clause(at.generated(), &[], rest),
                ];
                self.arena.case(at, self.arena.values(at, &[]), &clauses)
            }
            Qualifier::Filter(filter) => {
                let (at, test) = (self.at(filter.anno), self.expr(filter, Place::Inner));
                let [yes, no] = [true, false].map(|value| [Pattern::Literal(Term::bool(value))]);
                let (yes, no) =
                    (self.arena.clause(at, &yes, inner(self)), self.arena.clause(at.generated(), &no, rest));
                let otherwise = self.failing(at, atom!("bad_filter"));
                self.arena.case(at, test, &[yes, no, otherwise])
            }
        }
    }

    fn template(&mut self, at: At, output: Output<'_>, rest: Expr<'a>) -> Expr<'a> {
        let elements = match output {
            Output::List(elements) => self.operands(elements),
            Output::Nothing(elements) => {
                self.operands(elements);
                return rest;
            }
            Output::Map(fields) => self.siblings(fields, |it, field| {
                let (value, key) = (it.simple(&field.value), it.simple(&field.key));
                it.arena.tuple(it.at(field.anno), &[key, value])
            }),
            Output::Bits(ast::Expr { anno, kind: ExprKind::Bits(segments) }) => {
                return self.bitstring(self.at(*anno), Some(rest), segments);
            }
            Output::Bits(element) => {
                let segments = [(rest, 1), (self.held(element), 2)].map(|(value, number)| Segment {
                    at,
                    number,
                    value,
                    size: None,
                    format: Format::BITS,
                });
                return Expr::new(
                    at,
                    Kind::Binary { segments: self.arena.many(&segments), appends_in_place: true },
                );
            }
        };
        self.arena.list(at.generated(), &elements, self.settle(rest))
    }

    /// What a generator walks over: its list or bitstring, or an iterator over its map.
    fn source(&mut self, generator: &Generator) -> Expr<'a> {
        let (at, mark) = (self.at(generator.anno), self.scope.mark());
        let source = self.held(&generator.source);
        self.scope.roll_back(mark);
        let GeneratorPattern::Map(_) = generator.pattern else { return source };
        let (quiet, arena) = (at.generated(), self.arena);
        let not_map = arena.clause(
            quiet,
            &[Pattern::Literal(Term::NIL)],
            self.error(at, atom!("bad_generator"), source),
        );
        let clauses = [not_map, self.otherwise(at, |_, iterator| iterator)];
        self.hold(arena.case(
            quiet,
            arena.call(quiet, atom!("erts_internal"), atom!("mc_iterator"), &[source]),
            &clauses,
        ))
    }

    fn generate(
        &mut self,
        whole: At,
        at: At,
        generators: &[&Generator],
        later: &[Qualifier],
        output: Output<'_>,
        rest: Expr<'a>,
    ) -> Expr<'a> {
        let (arena, quiet, count) = (self.arena, at.generated(), generators.len());
        let is_bits = matches!(output, Output::Bits(_));
        let mut sources: Vec<_> = generators.iter().map(|generator| self.source(generator)).collect();
        let function =
            self.numbered([["lc", "zlc"], ["lbc", "bzip"]][usize::from(is_bits)][usize::from(count > 1)]);
        let (params, args) = self.fresh_vars(at, count + usize::from(is_bits));
        let this = Loop { at: quiet, function, built: args.get(count).copied() };
        let mut clauses = vec![self.round(whole, generators, this, later, output)];
        if generators.iter().any(|generator| !generator.strict) {
            clauses.push(self.skip(generators, this));
        }
        let ends: Vec<_> = generators.iter().map(|generator| self.end_pattern(at, generator)).collect();
        clauses.push(arena.clause(quiet, &ends, this.built.unwrap_or(rest)));
        if let [only @ Generator { strict: true, .. }] = generators {
            clauses.push(self.mismatch(quiet, only));
        }
        for index in (0..count).filter(|&index| matches!(generators[index].pattern, GeneratorPattern::Map(_)))
        {
            let (mut patterns, mut next, refilled) =
                (vec![Pattern::Any; count], args[..count].to_vec(), self.names.fresh());
            (patterns[index], next[index]) = (Pattern::Cons(&[Pattern::Any; 2]), Expr::var(quiet, refilled));
            let refill = arena.call(quiet, atom!("erts_internal"), atom!("mc_refill"), &args[index..=index]);
            clauses.push(arena.clause(
                quiet,
                &patterns,
                arena.bind(&[refilled], refill, self.again(this, &next)),
            ));
        }
        let blamed = sources[0].at;
        clauses.push(self.catch_all(at, count, |it, values| match values {
            [only] => it.error(blamed, atom!("bad_generator"), *only),
            _ => it.error(blamed, atom!("bad_generators"), arena.tuple(quiet, values)),
        }));
        sources.extend(is_bits.then_some(rest));
        let body = arena.case(quiet, arena.values(quiet, &args[..count]), &clauses);
        arena.letrec(
            function,
            arena.fun(at, &params, body),
            arena.apply(quiet, Expr::var(quiet, function), &sources),
            false,
        )
    }

    fn again(&self, this: Loop<'a>, sources: &[Expr<'a>]) -> Expr<'a> {
        self.arena.apply(
            this.at,
            Expr::var(this.at, this.function),
            &[sources, this.built.as_slice()].concat(),
        )
    }

    fn rest_segment(at: At, value: Pattern<'a>) -> Segment<'a, Pattern<'a>> {
        Segment { at, number: 0, value, size: None, format: Format::BITS }
    }

    /// The pattern for a source with an element that matches, and what is left after that.
    fn element_pattern(&mut self, generator: &Generator, head: &mut Head<'a>) -> (Pattern<'a>, Expr<'a>) {
        let (at, rest) = (self.at(generator.anno).generated(), self.names.fresh());
        let pattern = match &generator.pattern {
            GeneratorPattern::List(element) => {
                Pattern::Cons(self.arena.one([self.pattern(element, head), Pattern::Var(rest)]))
            }
            GeneratorPattern::Map(field) => Pattern::Tuple(self.arena.one([
                self.pattern(&field.key, head),
                self.pattern(&field.value, head),
                Pattern::Var(rest),
            ])),
            GeneratorPattern::Bits(bits) => {
                let mut segments = if let ExprKind::Bits(segments) = &bits.kind {
                    self.segment_patterns(segments, head)
                } else {
                    Vec::new()
                };
                segments.push(Self::rest_segment(at, Pattern::Var(rest)));
                Pattern::Binary(self.arena.many(&segments))
            }
        };
        (pattern, Expr::var(at, rest))
    }

    fn round(
        &mut self,
        whole: At,
        generators: &[&Generator],
        this: Loop<'a>,
        later: &[Qualifier],
        output: Output<'_>,
    ) -> Clause<'a> {
        let mark = self.scope.mark();
        let mut head = self.head(mark);
        let (patterns, rests): (Vec<_>, Vec<_>) =
            generators.iter().map(|it| self.element_pattern(it, &mut head)).unzip();
        let (at, guard) = self.guard(whole, &head, &[]);
        let body = self.enclosed(|it| match this.built {
            Some(built) => {
                let longer = it.qualifiers(whole, later, output, built);
                let built = Some(it.hold(longer));
                it.again(Loop { built, ..this }, &rests)
            }
            None => it.qualifiers(whole, later, output, it.again(this, &rests)),
        });
        self.scope.roll_back(mark);
        Clause { guard, ..self.arena.clause(at.generated(), &patterns, body) }
    }

    /// Passes over elements that do not match. Those of strict generators still must, and so must the variables
    /// that the others share with them.
    fn skip(&mut self, generators: &[&Generator], this: Loop<'a>) -> Clause<'a> {
        let (mark, findings) = (self.scope.mark(), self.findings.len());
        let mut head = self.head(mark);
        let strict: Vec<_> =
            generators.iter().map(|it| it.strict.then(|| self.element_pattern(it, &mut head))).collect();
        let strict_vars: Vec<_> = self.scope.bound_since(mark).into_iter().map(|(_, var)| var).collect();
        let (mut patterns, mut rests) = (Vec::new(), Vec::new());
        for (generator, strict) in generators.iter().zip(strict) {
            let (pattern, rest) = strict.unwrap_or_else(|| {
                let mut own = Head { start: mark, ..self.head(mark) };
                let (pattern, rest) = self.element_pattern(generator, &mut own);
                own.equalities.retain(|(_, other)| {
                    !own.is_impossible && other.as_var().is_some_and(|other| strict_vars.contains(&other))
                });
                let mut kept: Vec<_> = own.equalities.iter().map(|&(var, _)| var).collect();
                kept.extend(rest.as_var());
                head.equalities.append(&mut own.equalities);
                (self.loosened(pattern, &kept), rest)
            });
            patterns.push(pattern);
            rests.push(rest);
        }
        let (_, guard) = self.guard(this.at, &head, &[]);
        self.scope.roll_back(mark);
        self.findings.truncate(findings);
        Clause { guard, ..self.arena.clause(this.at, &patterns, self.again(this, &rests)) }
    }

    fn loosened(&self, pattern: Pattern<'a>, kept: &[Var]) -> Pattern<'a> {
        let any_bits = |segment: &Segment<'a, Pattern<'a>>| {
            let kind = if segment.format.kind == SegmentKind::Float {
                SegmentKind::Integer
            } else {
                segment.format.kind
            };
            let value = if let Pattern::Var(_) = segment.value { segment.value } else { Pattern::Any };
            Segment { value, format: Format { kind, ..segment.format }, ..*segment }
        };
        match pattern {
            Pattern::Binary(segments) => Pattern::Binary(self.arena.collect(segments.iter().map(any_bits))),
            Pattern::Cons(cell) => Pattern::Cons(self.arena.one(cell.map(|part| skeleton(self, part, kept)))),
            Pattern::Tuple(parts) => {
                Pattern::Tuple(self.arena.collect(parts.iter().map(|&part| skeleton(self, part, kept))))
            }
            _ => pattern,
        }
    }

    fn end_pattern(&self, at: At, generator: &Generator) -> Pattern<'a> {
        match generator.pattern {
            GeneratorPattern::List(_) => Pattern::Literal(Term::NIL),
            GeneratorPattern::Map(_) => Pattern::Literal(atom!("none").term()),
            GeneratorPattern::Bits(_) if generator.strict => Pattern::Binary(&[]),
            GeneratorPattern::Bits(_) => {
                Pattern::Binary(self.arena.many(&[Self::rest_segment(at, Pattern::Any)]))
            }
        }
    }

    /// The error for an element of a strict generator that does not match.
    fn mismatch(&mut self, at: At, generator: &Generator) -> Clause<'a> {
        let (vars, values) = self.fresh_vars(at, 2);
        let [first, second] = [vars[0], vars[1]].map(Pattern::Var);
        let (pattern, element) = match generator.pattern {
            GeneratorPattern::List(_) => (Pattern::Cons(self.arena.one([first, Pattern::Any])), values[0]),
            GeneratorPattern::Map(_) => {
                (Pattern::Tuple(self.arena.one([first, second, Pattern::Any])), self.arena.tuple(at, &values))
            }
            GeneratorPattern::Bits(_) => {
                (Pattern::Binary(self.arena.many(&[Self::rest_segment(at, first)])), values[0])
            }
        };
        self.arena.clause(at, &[pattern], self.error(at, atom!("badmatch"), element))
    }
}
