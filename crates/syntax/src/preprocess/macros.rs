//! Defining and expanding macros.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use purlin_term::{Atom, Term, atom};

use super::{Directive, Features, Outcome, Slot, problem};
use crate::ast::{Anno, Constant};
use crate::scan::{Symbol, Token, TokenKind, scan_text};
use crate::{Problem, print};

/// The most tokens that macros may produce for one form, on the way or in the end.
pub const MAX_EXPANSION: usize = 1 << 24;
const OTP_RELEASE: i64 = 29;

/// `None` for a macro without parentheses.
type Arity = Option<usize>;

struct Definition {
    parameters: Option<Vec<Atom>>,
    body: Vec<Token>,
}

#[derive(Default)]
pub(super) struct Macros {
    definitions: HashMap<Atom, Vec<Rc<Definition>>>,
    /// Those known not to lead back to themselves, as things are defined now.
    acyclic: HashSet<(Atom, Arity)>,
    /// What is left of [`MAX_EXPANSION`] for the present form.
    budget: usize,
}

fn is_predefined(name: Atom) -> bool {
    matches!(
        name.text(),
        "FILE"
            | "LINE"
            | "MODULE"
            | "MODULE_STRING"
            | "BASE_MODULE"
            | "BASE_MODULE_STRING"
            | "FUNCTION_NAME"
            | "FUNCTION_ARITY"
            | "MACHINE"
            | "BEAM"
            | "OTP_RELEASE"
            | "FEATURE_AVAILABLE"
            | "FEATURE_ENABLED"
    )
}

fn arity_term(arity: Arity) -> Constant {
    Constant::new(arity.map_or(atom!("none").term(), Term::size))
}

fn string(text: String) -> TokenKind {
    TokenKind::String(Arc::new(text))
}

/// Where the arguments are in `(A, B)`, and the length of the whole.
type Arguments = (Vec<std::ops::Range<usize>>, usize);

/// Splits the arguments that `token_at` starts with. An error is the index of the token to blame.
fn arguments<'t>(token_at: impl Fn(usize) -> Option<&'t Token>) -> Result<Option<Arguments>, usize> {
    use Symbol::*;
    let symbol_at = |index| token_at(index).and_then(Token::symbol);
    if symbol_at(0) != Some(Open) {
        return Ok(None);
    }
    let (mut ranges, mut start, mut closers) = (Vec::new(), 1, Vec::new());
    for index in 1.. {
        let Some(symbol) = token_at(index).ok_or(0usize)?.symbol() else { continue };
        match symbol {
            Close if index == 1 => return Ok(Some((ranges, 2))),
            Comma | Close if closers.is_empty() => {
                if start == index {
                    return Err(index);
                }
                ranges.push(start..index);
                start = index + 1;
                if symbol == Close {
                    break;
                }
            }
            Open => closers.push(Close),
            OpenList => closers.push(CloseList),
            OpenBrace => closers.push(CloseBrace),
            OpenBits => closers.push(CloseBits),
            Begin | If | Case | Receive | Try | Cond | Maybe => closers.push(End),
            Fun => {
                let is_named =
                    matches!(token_at(index + 1).map(|token| &token.kind), Some(TokenKind::Var(_)));
                closers.extend((symbol_at(index + 1 + usize::from(is_named)) == Some(Open)).then_some(Fun));
            }
            _ => {
                let has_closed = closers.pop_if(|closer| *closer == symbol).is_some();
                // What follows the parentheses tells a fun from a fun's type, which has no `end`.
                if has_closed && closers.pop_if(|closer| *closer == Fun).is_some() {
                    closers.extend(matches!(symbol_at(index + 1), Some(Arrow | When)).then_some(End));
                }
            }
        }
    }
    Ok(Some((ranges, start)))
}

impl Macros {
    pub fn new(given: &[(Atom, Constant)]) -> Outcome<Macros> {
        let mut macros = Macros::default();
        macros.set(atom!("MACHINE"), TokenKind::Atom(atom!("BEAM")));
        macros.set(atom!("BEAM"), TokenKind::Atom(atom::TRUE));
        macros.set(atom!("OTP_RELEASE"), TokenKind::Integer(OTP_RELEASE));
        for (name, value) in given {
            if is_predefined(*name) || macros.is_defined(*name) {
                let tag = if is_predefined(*name) { atom!("redefine_predef") } else { atom!("redefine") };
                return Err(Problem::new(None, atom!("compile"), (atom!("epp"), (tag, *name))));
            }
            let body = scan_text(&print::term(value.get(), true)).tokens;
            macros.definitions.insert(*name, vec![Rc::new(Definition { parameters: None, body })]);
        }
        Ok(macros)
    }

    fn set(&mut self, name: Atom, value: TokenKind) {
        let body = vec![Token::new(Anno::default(), value)];
        self.definitions.insert(name, vec![Rc::new(Definition { parameters: None, body })]);
    }

    pub fn set_file(&mut self, name: &str) {
        self.set(atom!("FILE"), string(name.to_owned()));
    }

    pub fn set_module(&mut self, name: Atom) {
        self.set(atom!("MODULE"), TokenKind::Atom(name));
        self.set(atom!("MODULE_STRING"), string(name.text().to_owned()));
    }

    pub fn set_base_module(&mut self, name: Atom) {
        self.set(atom!("BASE_MODULE"), TokenKind::Atom(name));
        self.set(atom!("BASE_MODULE_STRING"), string(name.text().to_owned()));
    }

    pub fn is_defined(&self, name: Atom) -> bool {
        self.definitions.contains_key(&name)
            || matches!(name.text(), "LINE" | "FEATURE_AVAILABLE" | "FEATURE_ENABLED")
    }

    pub fn undefine(&mut self, name: Atom) {
        self.definitions.remove(&name);
    }

    pub fn define(&mut self, directive: Directive<'_>) -> Outcome {
        directive.check(&[Slot::Is(Symbol::Open), Slot::Name])?;
        let (head, mut rest) = (&directive.rest[1], &directive.rest[2..]);
        let name = head.name().ok_or_else(|| directive.malformed(head.anno()))?;
        let place_of = |tokens: &[Token]| tokens.first().map_or(directive.place, Token::anno);
        let mut parameters = None;
        if rest.first().is_some_and(|open| open.is(Symbol::Open)) {
            let names: &mut Vec<Atom> = parameters.insert(Vec::new());
            rest = &rest[1..];
            while !(names.is_empty() && rest.first().is_some_and(|close| close.is(Symbol::Close))) {
                let [Token { kind: TokenKind::Var(parameter), .. }, next, ..] = rest else {
                    return Err(directive.malformed(place_of(rest)));
                };
                if names.contains(parameter) {
                    return Err(problem(place_of(rest), (atom!("duplicated_argument"), *parameter)));
                }
                names.push(*parameter);
                match next.symbol() {
                    Some(Symbol::Comma) => rest = &rest[2..],
                    Some(Symbol::Close) => {
                        rest = &rest[1..];
                        break;
                    }
                    _ => return Err(directive.malformed(next.anno())),
                }
            }
            rest = &rest[1..];
        }
        let body = match rest {
            [comma, body @ .., close, Token { kind: TokenKind::End, .. }]
                if comma.is(Symbol::Comma) && close.is(Symbol::Close) =>
            {
                body.to_vec()
            }
            [comma, .., last] if comma.is(Symbol::Comma) => {
                return Err(problem(last.anno(), atom!("missing_parenthesis")));
            }
            _ if parameters.is_some() => return Err(problem(place_of(rest), atom!("missing_comma"))),
            _ => return Err(directive.malformed(place_of(rest))),
        };
        if is_predefined(name)
            && (self.is_defined(name) || !matches!(name.text(), "FILE" | "MACHINE" | "BEAM" | "OTP_RELEASE"))
        {
            return Err(problem(head.anno(), (atom!("redefine_predef"), name)));
        }
        let definition = Definition { parameters, body };
        let same_name = self.definitions.entry(name).or_default();
        if same_name.iter().any(|other| other.arity() == definition.arity()) {
            return Err(problem(head.anno(), (atom!("redefine"), name)));
        }
        same_name.push(Rc::new(definition));
        if !self.acyclic.is_empty() {
            self.acyclic = HashSet::default();
        }
        Ok(())
    }

    fn find(&self, name: Atom, arity: Arity) -> Option<&Rc<Definition>> {
        let all = self.definitions.get(&name)?;
        all.iter()
            .find(|definition| definition.arity() == arity || all.len() == 1 && definition.arity().is_none())
    }

    /// The first macro that is reached from itself.
    fn cycle(&mut self, used: (Atom, Arity), path: &mut HashSet<(Atom, Arity)>) -> Option<(Atom, Arity)> {
        if self.acyclic.contains(&used) {
            return None;
        }
        let definition = self.find(used.0, used.1)?.clone();
        if !path.insert(used) {
            return Some(used);
        }
        for (index, pair) in definition.body.windows(2).enumerate() {
            let Some(name) = pair[1].name().filter(|_| pair[0].is(Symbol::Question)) else { continue };
            let is_parameter = definition.parameters.iter().flatten().any(|&parameter| parameter == name);
            let given = arguments(|offset| definition.body.get(index + 2 + offset)).ok().flatten();
            if !is_parameter && let Some(found) = self.cycle((name, given.map(|given| given.0.len())), path) {
                return Some(found);
            }
        }
        path.remove(&used);
        self.acyclic.insert(used);
        None
    }

    pub fn expand<'t>(&mut self, tokens: &'t [Token], features: Features) -> Outcome<Cow<'t, [Token]>> {
        let Some(first) = tokens.iter().position(|token| token.is(Symbol::Question)) else {
            return Ok(tokens.into());
        };
        let mut out = Vec::with_capacity(tokens.len() * 2);
        out.extend_from_slice(&tokens[..first]);
        let mut deferred = Vec::new();
        self.budget = MAX_EXPANSION;
        self.expand_all(tokens[first..].iter().rev().cloned().collect(), &mut out, &mut deferred, features)?;
        name_function(&mut out, &deferred)?;
        Ok(out.into())
    }

    /// `input` has the next token last. `deferred` gets the positions of `?FUNCTION_NAME` and `?FUNCTION_ARITY`.
    fn expand_all(
        &mut self,
        mut input: Vec<Token>,
        out: &mut Vec<Token>,
        deferred: &mut Vec<usize>,
        features: Features,
    ) -> Outcome {
        while let Some(token) = input.pop() {
            if !token.is(Symbol::Question) {
                out.push(token);
                continue;
            }
            let Some(head) = input.pop() else { return Err(problem(token.anno(), (atom!("call"), "?"))) };
            let place = head.anno();
            let name =
                head.name().ok_or_else(|| problem(place, (atom!("call"), format!("?{}", head.kind))))?;
            let only_plain =
                self.definitions.get(&name).map(|all| matches!(&all[..], [one] if one.parameters.is_none()));
            match (name.text(), only_plain) {
                ("LINE", None) => {
                    out.push(Token::new(place, TokenKind::Integer(place.line.into())));
                    continue;
                }
                ("FUNCTION_NAME" | "FUNCTION_ARITY", None) => {
                    deferred.push(out.len());
                    out.push(head);
                    continue;
                }
                _ => {}
            }
            let token_at = |index: usize| input.len().checked_sub(index + 1).map(|index| &input[index]);
            let given = if only_plain == Some(true) { Ok(None) } else { arguments(token_at) };
            let given = given.map_err(|_| problem(place, (atom!("arg_error"), name)))?;
            let arity = given.as_ref().map(|given| given.0.len());
            let definition = match (self.find(name, arity), name.text(), arity) {
                (Some(definition), ..) => definition.clone(),
                (None, "FEATURE_AVAILABLE", Some(1)) => membership(Features::ALL),
                (None, "FEATURE_ENABLED", Some(1)) => membership(features),
                _ if only_plain.is_some() => return Err(problem(place, (atom!("mismatch"), name))),
                _ => return Err(problem(place, (atom!("undefined"), name, &arity_term(arity)))),
            };
            if let Some((name, arity)) = self.cycle((name, definition.arity()), &mut HashSet::default()) {
                return Err(problem(place, (atom!("circular"), name, &arity_term(arity))));
            }
            let (ranges, length) = given.filter(|_| definition.parameters.is_some()).unwrap_or_default();
            let call: Vec<_> = input.drain(input.len() - length..).rev().collect();
            let argument = |name| {
                let index =
                    definition.parameters.as_ref()?.iter().position(|&parameter| parameter == name)?;
                Some(&call[ranges[index].clone()])
            };
            let mut body = self.substitute(&definition.body, place, argument)?;
            body.reverse();
            match definition.parameters {
                Some(_) => input.append(&mut body),
                None => self.expand_all(body, out, deferred, features)?,
            }
        }
        Ok(())
    }

    /// The body's own tokens take the place of the call, or of the latest token of an argument.
    fn substitute<'t>(
        &mut self,
        mut body: &[Token],
        mut place: Anno,
        argument: impl Fn(Atom) -> Option<&'t [Token]>,
    ) -> Outcome<Vec<Token>> {
        let mut out = Vec::with_capacity(body.len());
        let bound = |token: &Token| if let TokenKind::Var(name) = token.kind { argument(name) } else { None };
        while let [first, rest @ ..] = body {
            body = rest;
            if let Some(tokens) = bound(first) {
                out.extend_from_slice(tokens);
                place = tokens.last().map_or(place, Token::anno);
            } else if let [second, name, rest @ ..] = rest
                && first.is(Symbol::Question)
                && second.is(Symbol::Question)
                && matches!(name.kind, TokenKind::Var(_))
            {
                let Some(tokens) = bound(name) else {
                    body = &body[1..];
                    continue;
                };
                let text = tokens.iter().map(|token| token.kind.to_string()).collect::<Vec<_>>().join(" ");
                self.budget = self.budget.saturating_sub(text.len());
                out.push(Token::new(place, string(text)));
                body = rest;
            } else {
                out.push(Token::new(place, first.kind.clone()));
            }
            if out.len() >= self.budget {
                return Err(problem(place, (atom!("depth"), "macro expansion")));
            }
        }
        self.budget -= out.len();
        Ok(out)
    }
}

impl Definition {
    fn arity(&self) -> Arity {
        self.parameters.as_ref().map(Vec::len)
    }
}

/// A macro that tests whether its argument names one of these features.
fn membership(features: Features) -> Rc<Definition> {
    let tests: Vec<_> = features.enabled().iter().rev().map(|name| format!("(X) == {name}")).collect();
    let text = if tests.is_empty() { "(false)".to_owned() } else { format!("({})", tests.join(" orelse ")) };
    Rc::new(Definition { parameters: Some(vec![atom!("X")]), body: scan_text(&text).tokens })
}

/// Fills in the macros that depend on the head of the expanded form.
fn name_function(tokens: &mut [Token], deferred: &[usize]) -> Outcome {
    let Some(&first) = deferred.first() else { return Ok(()) };
    let head = arguments(|index| tokens.get(index + 1)).ok().flatten();
    let (TokenKind::Atom(name), Some((ranges, _)), 1..) = (tokens[0].kind.clone(), head, first) else {
        let tag = if first == 0 { atom!("illegal_function_usage") } else { atom!("illegal_function") };
        return Err(problem(tokens[first].anno(), (tag, tokens[first].name().unwrap_or(tag))));
    };
    for &index in deferred {
        let is_name = tokens[index].name() == Some(atom!("FUNCTION_NAME"));
        tokens[index].kind =
            if is_name { TokenKind::Atom(name) } else { TokenKind::Integer(ranges.len() as i64) };
    }
    Ok(())
}
