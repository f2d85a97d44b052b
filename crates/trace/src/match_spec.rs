//! The trace dialect of match specifications.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use purlin_ets::spec::{Actions, Dialect, Spec, SpecError};
use purlin_term::{Atom, Heap, OwnedTerm, Term, atom};
use purlin_vm::process::{Address, registry};
use purlin_vm::{Bif, BifResult, Context, Raise, bif};

use crate::flags::{self, Request};
use crate::sequential;
use crate::session::Session;
use crate::tracee::{self, Attachment};

pub static CONTROL_WORD: AtomicU32 = AtomicU32::new(0);

/// What may be called for a message that is received.
pub fn for_receiving(name: &str, arity: usize, in_body: bool) -> bool {
    match (name, arity) {
        ("get_tcw", 0) => true,
        ("message" | "display" | "set_tcw", 1) | ("return_trace" | "exception_trace", 0) => in_body,
        _ => false,
    }
}

pub fn for_sending(name: &str, arity: usize, in_body: bool) -> bool {
    match (name, arity) {
        ("is_seq_trace", 0) => true,
        ("get_seq_token" | "process_dump", 0) | ("silent", 1) | ("set_seq_token", 2) => in_body,
        ("enable_trace" | "disable_trace", 1 | 2) | ("trace", 2 | 3) => in_body,
        _ => for_receiving(name, arity, in_body),
    }
}

pub fn for_calls(name: &str, arity: usize, in_body: bool) -> bool {
    in_body && matches!((name, arity), ("caller" | "caller_line", 0) | ("current_stacktrace", 0 | 1))
        || for_sending(name, arity, in_body)
}

/// A specification with its source, or nothing, which lets everything through.
#[derive(Clone)]
pub struct Filter(Option<Arc<(Spec, OwnedTerm)>>);

/// What a specification that matched has asked for.
#[derive(Default)]
pub struct Verdict {
    /// Absent for `true`.
    message: Option<OwnedTerm>,
    pub traces_return: bool,
    pub traces_exception: bool,
}

impl Verdict {
    pub fn is_muted(&self) -> bool {
        self.message().is_some_and(|message| message == atom::FALSE)
    }

    pub fn message(&self) -> Option<Term<'_>> {
        self.message.as_ref().map(OwnedTerm::get)
    }
}

impl Filter {
    pub const ANY: Filter = Filter(None);

    pub fn compile(source: Term<'_>, dialect: Dialect) -> BifResult<'static, Filter> {
        match Spec::compile_for_tracing(source, dialect) {
            _ if source.is_nil() => Ok(Filter::ANY),
            Ok(spec) if has_valid_depths(source) => {
                Ok(Filter(Some(Arc::new((spec, OwnedTerm::new(source))))))
            }
            Err(SpecError::TooDeep) => Err(Raise::SYSTEM_LIMIT),
            _ => Err(Raise::BADARG.because(atom!("match_spec").term())),
        }
    }

    pub fn is_any(&self) -> bool {
        self.0.is_none()
    }

    pub fn source<'a>(&self, heap: &'a Heap) -> Term<'a> {
        self.0.as_ref().map_or(Term::NIL, |compiled| compiled.1.copy_to(heap))
    }

    /// None if it does not match.
    pub fn run(&self, cx: &Context, session: &Arc<Session>, arguments: &[Term<'_>]) -> Option<Verdict> {
        let Some(compiled) = &self.0 else { return Some(Verdict::default()) };
        let heap = Heap::new();
        run(&compiled.0, cx, Some(session), heap.list(arguments.iter().copied()))
    }
}

/// The argument of `current_stacktrace` must be a plain number.
fn has_valid_depths(source: Term<'_>) -> bool {
    let mut pending: Vec<_> =
        source.cells().filter_map(|clause| clause.as_tuple()?.last().copied()).collect();
    while let Some(term) = pending.pop() {
        match term.as_tuple() {
            Some(&[name, depth])
                if name == atom!("current_stacktrace") && depth.decode::<usize>().is_none() =>
            {
                return false;
            }
            Some(&[name, _]) if name == atom!("const") => (),
            Some(&[built]) => pending.extend(built.as_tuple().unwrap_or_default()),
            Some(call) => pending.extend(call),
            None => pending.extend(term.as_cell().into_iter().flatten()),
        }
    }
    true
}

fn run<'a>(
    spec: &'a Spec,
    cx: &'a Context,
    owner: Option<&Arc<Session>>,
    arguments: Term<'a>,
) -> Option<Verdict> {
    let run = Run { owner, verdict: RefCell::default(), silence: Cell::new(None) };
    spec.run_with(cx, arguments, Some(&run))?;
    if let (Some(is_silent), Some(session)) = (run.silence.get(), owner) {
        let silent = if is_silent { flags::SILENT } else { 0 };
        tracee::update(cx.process().pid.into(), session, |former| {
            former.map(|former| Attachment { flags: former.flags & !flags::SILENT | silent, ..former })
        });
    }
    Some(run.verdict.into_inner())
}

struct Run<'r> {
    /// None in a test, which changes nothing.
    owner: Option<&'r Arc<Session>>,
    verdict: RefCell<Verdict>,
    silence: Cell<Option<bool>>,
}

impl Run<'_> {
    /// Says whether anything changed.
    fn change_flags<'t>(
        &self,
        cx: &'t Context,
        who: &[Term<'t>],
        off: Term<'t>,
        on: Term<'t>,
    ) -> Option<bool> {
        let address = match who {
            [name] if let Some(name) = name.as_atom() => registry::whereis(name)?,
            [pid] => Address::from(pid.as_pid()?),
            _ => cx.process().pid.into(),
        };
        let (off, on) = (Request::parse(off)?, Request::parse(on)?);
        let Some(session) = self.owner else { return Some(false) };
        let former = tracee::attachment(cx, address, session);
        let caller = tracee::attachment(cx, cx.process().pid.into(), session).map(|caller| caller.tracer);
        let Some(tracer) = on.tracer.or(off.tracer).or(session.tracer.clone()).or(caller) else {
            return tracee::update(address, session, |_| None).then_some(former.is_some());
        };
        let before = former.as_ref().map_or(0, |former| former.flags);
        let flags = before & !off.flags | on.flags;
        let is_changed = flags != before || former.is_some_and(|former| former.tracer != tracer);
        tracee::update(address, session, |_| Some(Attachment { session: session.clone(), tracer, flags }))
            .then_some(is_changed)
    }
}

impl Actions for Run<'_> {
    fn perform<'t>(&self, cx: &'t Context, name: &str, arguments: &[Term<'t>]) -> Option<Term<'t>> {
        match (name, arguments) {
            ("message", &[message]) => {
                self.verdict.borrow_mut().message = (message != atom::TRUE).then(|| OwnedTerm::new(message))
            }
            ("return_trace", _) => self.verdict.borrow_mut().traces_return = true,
            ("exception_trace", _) => {
                let mut verdict = self.verdict.borrow_mut();
                (verdict.traces_return, verdict.traces_exception) = (true, true);
            }
            ("silent", &[value]) => self.silence.set(value.as_bool().or(self.silence.get())),
            ("display", &[value]) => _ = Bif::find(atom!("erlang"), atom!("display"), 1)?.call(cx, &[value]),
            ("enable_trace", [who @ .., flag]) => {
                _ = self.change_flags(cx, who, Term::NIL, cx.list([*flag]))?
            }
            ("disable_trace", [who @ .., flag]) => {
                _ = self.change_flags(cx, who, cx.list([*flag]), Term::NIL)?
            }
            ("trace", [who @ .., off, on]) => return self.change_flags(cx, who, *off, *on).map(Term::bool),
            ("set_seq_token", [part, _]) if self.owner.is_none() => {
                sequential::is_part(part.as_atom()?).then_some(())?
            }
            ("set_seq_token", &[part, value]) => {
                _ = sequential::set_token(cx, part.as_atom()?, value).ok()?
            }
            ("set_tcw", &[word]) => {
                let word = word.decode()?;
                return Some(
                    cx.make(
                        self.owner
                            .map_or_else(|| CONTROL_WORD.load(Relaxed), |_| CONTROL_WORD.swap(word, Relaxed)),
                    ),
                );
            }
            _ => return inspect(cx, name, arguments),
        }
        Some(Term::bool(true))
    }
}

/// The functions that change nothing.
fn inspect<'t>(cx: &'t Context, name: &str, arguments: &[Term<'t>]) -> Option<Term<'t>> {
    let stack = || cx.current_stacktrace().cells();
    let places = || stack().filter_map(Term::decode::<(Atom, Atom, usize, Vec<(Atom, Term<'t>)>)>);
    Some(match (name, arguments) {
        ("get_tcw", _) => cx.make(CONTROL_WORD.load(Relaxed)),
        ("is_seq_trace", _) => Term::bool(!sequential::token(cx).is_nil()),
        ("get_seq_token", _) => sequential::token(cx),
        ("caller", _) => cx.calling_function().map_or(atom::UNDEFINED.term(), |caller| cx.make(caller)),
        ("caller_line", _) => {
            places().next().map_or(atom::UNDEFINED.term(), |(module, function, arity, place)| {
                let place = if let [(_, file), (_, line)] = place[..] {
                    cx.make((file, line))
                } else {
                    atom::UNDEFINED.term()
                };
                cx.make((module, function, arity, place))
            })
        }
        ("current_stacktrace", [depth]) => cx.list(stack().take(depth.decode()?)),
        ("current_stacktrace", _) => cx.list(stack()),
        ("process_dump", _) => {
            let lines =
                places().map(|(module, function, arity, _)| format!("({module}:{function}/{arity})\n"));
            cx.binary(lines.collect::<String>().as_bytes())
        }
        _ => return None,
    })
}

#[bif("erlang:match_spec_test/3")]
fn match_spec_test<'a>(cx: &'a Context, object: Term<'a>, source: Term<'a>, kind: Atom) -> BifResult<'a> {
    let compiled = match kind.text() {
        "table" => Spec::compile(source),
        "trace" if object.as_list().is_some() => Spec::compile_for_tracing(source, for_calls),
        _ => return Err(Raise::BADARG),
    };
    let (result, returns) = match compiled {
        Ok(spec) if kind == atom!("table") => (spec.run(cx, object).map(|result| cx.copy(result)), false),
        Ok(spec) => run(&spec, cx, None, object).map_or((None, false), |verdict| {
            (
                Some(verdict.message.map_or(Term::bool(true), |message| message.move_to(cx))),
                verdict.traces_return,
            )
        }),
        Err(error) => {
            let problem = match error {
                SpecError::Invalid(problem) => problem,
                SpecError::TooDeep => "Excessive nesting; system limit reached".to_owned(),
            };
            return Ok(cx.make((atom::ERROR, vec![(atom::ERROR, problem)])));
        }
    };
    let flags = cx.list(returns.then_some(atom!("return_trace")));
    Ok(cx.make((atom::OK, result.unwrap_or(Term::bool(false)), flags, Term::NIL)))
}
