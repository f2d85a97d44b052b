//! `cerl` records to a tree. Each binding gets a variable of its own.

use foldhash::{HashMap, HashSet};
use purlin_term::{Atom, Term, atom};

use super::{MAX_DEPTH, Malformed, concrete, node};
use crate::*;

type Result<T> = std::result::Result<T, Malformed>;

struct Reader<'a> {
    arena: &'a Arena,
    names: Names,
    files: Vec<String>,
    file_numbers: HashMap<u64, u16>,
    scope: HashMap<Key<'a>, Var>,
    trail: Vec<(Key<'a>, Option<Var>)>,
    used: HashSet<Var>,
    depth: usize,
    line: u32,
}

/// The module has no [`Module::records`], since their definitions are Erlang syntax among its attributes.
pub fn module_from_term<'a>(arena: &'a Arena, term: Term<'a>) -> Result<Module<'a>> {
    let mut it = Reader {
        arena,
        names: Names::default(),
        files: vec![String::new()],
        file_numbers: HashMap::default(),
        scope: HashMap::default(),
        trail: Vec::new(),
        used: HashSet::default(),
        depth: 0,
        line: 0,
    };
    let ("c_module", _, &[name, exports, attributes, definitions]) = node(term) else {
        return it.reject("a module", term);
    };
    let name = it.atom(name)?;
    it.files[0] = format!("{}.erl", name.text());
    let exports = it.each(exports, |it, export| it.function_name(export))?;
    let attributes = it.each(attributes, |it, pair| {
        let (name, value) = it.pair(pair)?;
        Ok(Attribute { at: it.at(node(name).1), name: it.atom(name)?, value: it.literal(value)? })
    })?;
    let functions = it.each(definitions, |it, pair| {
        let (name, fun) = it.pair(pair)?;
        let (name, fun) = (it.function_name(name)?, it.fun(fun)?);
        if fun.params.len() == name.arity as usize {
            Ok((name, fun))
        } else {
            it.reject("a function of its name's arity", name.name.term())
        }
    })?;
    Ok(Module { name, files: it.files, exports, attributes, records: Vec::new(), functions, names: it.names })
}

fn annotation(annotations: Term<'_>, key: Atom) -> Option<Term<'_>> {
    annotations.cells().filter_map(Term::decode::<(Atom, Term)>).find(|pair| pair.0 == key).map(|pair| pair.1)
}

impl<'a> Reader<'a> {
    fn reject<T>(&self, wanted: &str, found: Term<'_>) -> Result<T> {
        let found = if let (tag @ ("c_var" | "c_literal"), _, [value]) = node(found) {
            format!("{tag} {value}")
        } else {
            found.to_string()
        };
        Err(Malformed {
            line: self.line,
            problem: format!("expected {wanted}, found {}", &found[..found.floor_char_boundary(200)]),
        })
    }

    fn each<T>(
        &mut self,
        list: Term<'a>,
        mut read: impl FnMut(&mut Self, Term<'a>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let Some(items) = list.as_list() else { return self.reject("a list", list) };
        items.map(|item| read(self, item)).collect()
    }

    fn slice<T: Copy>(
        &mut self,
        list: Term<'a>,
        read: impl FnMut(&mut Self, Term<'a>) -> Result<T>,
    ) -> Result<&'a [T]> {
        Ok(self.arena.many(&self.each(list, read)?))
    }

    fn pair(&self, term: Term<'a>) -> Result<(Term<'a>, Term<'a>)> {
        term.decode().map_or_else(|| self.reject("a pair", term), Ok)
    }

    fn literal(&self, term: Term<'a>) -> Result<Term<'a>> {
        concrete(term).map_or_else(|| self.reject("a literal", term), Ok)
    }

    fn atom(&self, term: Term<'a>) -> Result<Atom> {
        self.literal(term)?.as_atom().map_or_else(|| self.reject("an atom", term), Ok)
    }

    fn function_name(&self, term: Term<'a>) -> Result<FunctionName> {
        match node(term) {
            ("c_var", _, &[name]) if let Some((name, arity)) = name.decode() => {
                Ok(FunctionName { name, arity })
            }
            _ => self.reject("a function name", term),
        }
    }

    fn record_name(&self, term: Term<'a>) -> Result<RecordName> {
        RecordName::from_term(self.literal(term)?).map_or_else(|| self.reject("a record name", term), Ok)
    }

    fn at(&mut self, annotations: Term<'a>) -> At {
        let mut at = At::default();
        for item in annotations.cells() {
            at.generated |= item == atom!("compiler_generated");
            if let Some((line, column)) =
                item.decode().or(item.decode().map(|line| (line, 0))).filter(|_| at.line == 0)
            {
                (at.line, at.column, self.line) = (line, column, line);
            }
        }
        if let Some(file) = annotation(annotations, atom!("file")) {
            at.file = *self.file_numbers.entry(file.word()).or_insert_with(|| {
                let name: String = file.cells().filter_map(Term::decode::<char>).collect();
                let number = self.files.iter().position(|known| *known == name).unwrap_or(self.files.len());
                self.files.extend((number == self.files.len()).then_some(name));
                u16::try_from(number).unwrap_or(0)
            });
        }
        at
    }

    fn bind(&mut self, term: Term<'a>) -> Result<Var> {
        let ("c_var", _, &[name]) = node(term) else { return self.reject("a variable", term) };
        let written = name.as_atom().or(name.decode::<(Atom, u32)>().map(|function| function.0));
        let var = if let Some(written) = written { self.names.named(written) } else { self.names.fresh() };
        self.trail.push((Key(name), self.scope.insert(Key(name), var)));
        Ok(var)
    }

    fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mark = self.trail.len();
        let result = read(self);
        for (name, outer) in self.trail.drain(mark..).rev() {
            match outer {
                Some(var) => self.scope.insert(name, var),
                None => self.scope.remove(&name),
            };
        }
        result
    }

    fn under(&mut self, vars: Term<'a>, body: Term<'a>) -> Result<(&'a [Var], Expr<'a>)> {
        self.scoped(|it| Ok((it.slice(vars, Self::bind)?, it.expr(body)?)))
    }

    fn fun(&mut self, term: Term<'a>) -> Result<&'a Fun<'a>> {
        let ("c_fun", annotations, &[params, body]) = node(term) else { return self.reject("a fun", term) };
        let id = annotation(annotations, atom!("id"))
            .and_then(Term::decode::<(Term, Term, Atom)>)
            .map(|id| self.names.named(id.2));
        let (at, (params, body)) = (self.at(annotations), self.under(params, body)?);
        Ok(self.arena.one(Fun { at, id, params, body }))
    }

    fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(Malformed {
                line: self.line,
                problem: format!("expressions nest more than {MAX_DEPTH} deep"),
            });
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn expr(&mut self, term: Term<'a>) -> Result<Expr<'a>> {
        self.deeper(|it| it.node(term))
    }

    fn node(&mut self, term: Term<'a>) -> Result<Expr<'a>> {
        let (arena, (tag, annotations, fields)) = (self.arena, node(term));
        let at = self.at(annotations);
        let kind = match (tag, fields) {
            ("c_literal", &[value]) => Kind::Literal(value),
            ("c_opaque", _) => Kind::Literal(atom::OK.term()),
            ("c_var", &[name]) => match self.scope.get(&Key(name)) {
                Some(&var) => {
                    self.used.insert(var);
                    Kind::Var(var)
                }
                None => Kind::Function(
                    self.function_name(term).or_else(|_| self.reject("a bound variable", term))?,
                ),
            },
            ("c_values", &[values]) => return Ok(arena.values(at, &self.each(values, Self::expr)?)),
            ("c_tuple", &[elements]) => return Ok(arena.tuple(at, &self.each(elements, Self::expr)?)),
            ("c_cons", [_, _]) => {
                let (mut elements, mut rest) = (Vec::new(), term);
                while let ("c_cons", _, &[head, tail]) = node(rest) {
                    elements.push(self.expr(head)?);
                    rest = tail;
                }
                return Ok(arena.list(at, &elements, self.expr(rest)?));
            }
            ("c_map", &[base, pairs, _]) => {
                Kind::Map(arena.one(self.expr(base)?), self.slice(pairs, Self::map_pair)?)
            }
            ("c_record", &[base, name, fields]) => {
                let base = concrete(base).is_none().then(|| self.expr(base)).transpose()?;
                Kind::Record(arena.one(Record {
                    base,
                    name: self.record_name(name)?,
                    fields: self.fields(fields, Self::expr)?,
                }))
            }
            ("c_binary", &[segments]) => Kind::Binary {
                segments: self.slice(segments, |it, segment| it.segment(segment, Self::expr))?,
                appends_in_place: false,
            },
            ("c_fun", _) => Kind::Fun(self.fun(term)?),
            ("c_seq", &[first, second]) => Kind::Let(&[], arena.one([self.expr(first)?, self.expr(second)?])),
            ("c_let", &[vars, value, body]) => {
                let (value, (vars, body)) = (self.expr(value)?, self.under(vars, body)?);
                Kind::Let(vars, arena.one([value, body]))
            }
            ("c_letrec", &[definitions, body]) => self.scoped(|it| {
                let definitions = it.each(definitions, |it, pair| {
                    it.pair(pair).and_then(|(name, fun)| Ok((it.bind(name)?, fun)))
                })?;
                let functions: Vec<_> = definitions
                    .into_iter()
                    .map(|(name, fun)| Ok((name, it.fun(fun)?)))
                    .collect::<Result<_>>()?;
                let is_goto = annotations.cells().any(|item| item == atom!("letrec_goto"));
                Ok(Kind::LetRec(arena.one(LetRec {
                    functions: arena.many(&functions),
                    body: it.expr(body)?,
                    is_goto,
                })))
            })?,
            ("c_case", &[subject, clauses]) => {
                Kind::Case(arena.one(self.expr(subject)?), self.slice(clauses, Self::clause)?)
            }
            ("c_receive", &[clauses, timeout, after]) => {
                let (clauses, timeout, after) =
                    (self.each(clauses, Self::clause)?, self.expr(timeout)?, self.expr(after)?);
                let held = self.names.fresh();
                return Ok(arena.bind(
                    &[held],
                    timeout,
                    arena.receive(at, &mut self.names, &clauses, Expr::var(at, held), after),
                ));
            }
            ("c_apply", &[fun, args]) => {
                Kind::Apply(arena.one(self.expr(fun)?), self.slice(args, Self::expr)?)
            }
            ("c_call", &[module, name, args]) => {
                Kind::Call(arena.one([self.expr(module)?, self.expr(name)?]), self.slice(args, Self::expr)?)
            }
            ("c_primop", &[name, args]) => match Primop::from_atom(self.atom(name)?) {
                Some(primop) => Kind::Primop(primop, self.slice(args, Self::expr)?),
                None => return self.reject("a known primop", name),
            },
            ("c_try", &[protected, results, body, caught, handler]) => {
                let (protected, (results, body)) = (self.expr(protected)?, self.under(results, body)?);
                let (caught, handler) = self.under(caught, handler)?;
                Kind::Try(arena.one(Try { protected, results, body, caught, handler }))
            }
            ("c_catch", &[body]) => Kind::Catch(arena.one(self.expr(body)?)),
            _ => return self.reject("an expression", term),
        };
        Ok(Expr::new(at, kind))
    }

    fn map_pair(&mut self, term: Term<'a>) -> Result<Pair<'a>> {
        let ("c_map_pair", annotations, &[operator, key, value]) = node(term) else {
            return self.reject("a map's pair", term);
        };
        Ok(Pair {
            at: self.at(annotations),
            exact: self.atom(operator)? == atom!("exact"),
            key: self.expr(key)?,
            value: self.expr(value)?,
        })
    }

    fn fields<T: Copy>(
        &mut self,
        list: Term<'a>,
        read: fn(&mut Self, Term<'a>) -> Result<T>,
    ) -> Result<&'a [(Atom, T)]> {
        self.slice(list, |it, pair| match node(pair) {
            ("c_record_pair", _, &[name, value]) => Ok((it.atom(name)?, read(it, value)?)),
            _ => it.reject("a record's field", pair),
        })
    }

    fn segment<V>(
        &mut self,
        term: Term<'a>,
        read: fn(&mut Self, Term<'a>) -> Result<V>,
    ) -> Result<Segment<'a, V>> {
        let ("c_bitstr", annotations, &[value, size, unit, kind, flags]) = node(term) else {
            return self.reject("a segment", term);
        };
        let Some(kind) = SegmentKind::from_atom(self.atom(kind)?) else {
            return self.reject("a segment's type", kind);
        };
        let step = if kind.is_character() {
            Some(0)
        } else {
            self.literal(unit)?.decode().filter(|unit| (1..=256).contains(unit))
        };
        let Some(unit) = step else { return self.reject("a unit from 1 to 256", unit) };
        let mut flags = self.literal(flags)?.cells().filter_map(Term::as_atom);
        let endian = flags.clone().find_map(Endian::from_atom).unwrap_or(Endian::Big);
        let format = Format { kind, unit, signed: flags.any(|flag| flag == atom!("signed")), endian };
        let size = self.expr(size)?;
        let is_implied =
            kind.is_character() || kind == SegmentKind::Binary && size.as_atom() == Some(atom!("all"));
        let number = annotation(annotations, atom!("segment")).and_then(Term::decode).unwrap_or(0);
        Ok(Segment {
            at: self.at(annotations),
            number,
            size: (!is_implied).then(|| self.arena.one(size)),
            value: read(self, value)?,
            format,
        })
    }

    fn clause(&mut self, term: Term<'a>) -> Result<Clause<'a>> {
        let ("c_clause", annotations, &[patterns, guard, body]) = node(term) else {
            return self.reject("a clause", term);
        };
        self.scoped(|it| {
            let (at, patterns, guard) =
                (it.at(annotations), it.slice(patterns, Self::pattern)?, it.expr(guard)?);
            let guard = (guard.as_atom() != Some(atom::TRUE)).then(|| it.arena.one(guard));
            let body = it.expr(body)?;
            Ok(Clause {
                at,
                patterns: it.arena.collect(patterns.iter().map(|&pattern| it.pruned(pattern))),
                guard,
                body,
            })
        })
    }

    /// Core has no wildcard, but a match need not load what an unused variable stands for.
    fn pruned(&self, pattern: Pattern<'a>) -> Pattern<'a> {
        let arena = self.arena;
        match pattern {
            Pattern::Var(var) if !self.used.contains(&var) => Pattern::Any,
            Pattern::Cons(cell) => Pattern::Cons(arena.one(cell.map(|part| self.pruned(part)))),
            Pattern::Both(&[var, inner]) => Pattern::Both(arena.one([var, self.pruned(inner)])),
            Pattern::Tuple(parts) => {
                Pattern::Tuple(arena.collect(parts.iter().map(|&part| self.pruned(part))))
            }
            Pattern::Binary(segments) => Pattern::Binary(
                arena.collect(segments.iter().map(|it| Segment { value: self.pruned(it.value), ..*it })),
            ),
            _ => pattern,
        }
    }

    fn pattern(&mut self, term: Term<'a>) -> Result<Pattern<'a>> {
        let (arena, (tag, _, fields)) = (self.arena, node(term));
        self.deeper(|it| {
            Ok(match (tag, fields) {
                ("c_literal", &[value]) => Pattern::Literal(value),
                ("c_var", _) => Pattern::Var(it.bind(term)?),
                ("c_alias", &[var, inner]) => {
                    Pattern::Both(arena.one([it.pattern(var)?, it.pattern(inner)?]))
                }
                ("c_cons", &[head, tail]) => Pattern::Cons(arena.one([it.pattern(head)?, it.pattern(tail)?])),
                ("c_tuple", &[elements]) => Pattern::Tuple(it.slice(elements, Self::pattern)?),
                ("c_map", &[_, pairs, _]) => Pattern::Map(it.slice(pairs, |it, pair| match node(pair) {
                    ("c_map_pair", _, &[_, key, value]) => Ok((it.expr(key)?, it.pattern(value)?)),
                    _ => it.reject("a map's pair", pair),
                })?),
                ("c_record", &[_, name, fields]) => {
                    Pattern::Record(arena.one((it.record_name(name)?, it.fields(fields, Self::pattern)?)))
                }
                ("c_binary", &[segments]) => {
                    Pattern::Binary(it.slice(segments, |it, segment| it.segment(segment, Self::pattern))?)
                }
                _ => return it.reject("a pattern", term),
            })
        })
    }
}
