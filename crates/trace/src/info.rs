//! `trace_info`.

use purlin_term::identifier::this_node;
use purlin_term::{Atom, Term, atom};
use purlin_vm::process::Address;
use purlin_vm::{BifResult, Context, Raise, bif, code, scheduler};

use crate::control::bad_option;
use crate::match_spec::Filter;
use crate::patterns::{self, Pattern, Patterns};
use crate::profile::{self, MEASURES, NAMES};
use crate::session::{self, Session};
use crate::tracee::{self, Attachment};
use crate::{flags, monitor};

const FALSE: Term<'static> = Term::bool(false);

enum Subject {
    /// A process or port that has ended.
    Gone,
    Tracee(Address),
    NewProcesses,
    NewPorts,
    /// None if there is no such function.
    Function(Option<Patterns>),
    OnLoad,
    Send,
    Receive,
    System,
    Any,
}

impl Subject {
    fn parse(term: Term<'_>) -> Option<Subject> {
        if let Some(address) = term.decode::<Address>() {
            return Some(if address.exists() { Subject::Tracee(address) } else { Subject::Gone });
        } else if let Some(other) = term.as_external() {
            return (other.node == this_node().0 && !term.is_reference()).then_some(Subject::Gone);
        } else if let Some((module, name, arity)) = term.decode::<(Atom, Atom, i64)>() {
            return Some(Subject::Function(code::current(module).and_then(|module| {
                let function =
                    module.functions.iter().find(|each| each.name == name && arity == each.arity.into())?;
                Some(patterns::of(function).unwrap_or_default())
            })));
        }
        Some(match term.as_atom()?.text() {
            "new" | "new_processes" => Subject::NewProcesses,
            "new_ports" => Subject::NewPorts,
            "on_load" => Subject::OnLoad,
            "send" => Subject::Send,
            "receive" => Subject::Receive,
            "system" => Subject::System,
            "any" => Subject::Any,
            _ => return None,
        })
    }

    fn attachment(&self, cx: &Context, session: &Session) -> Option<Attachment> {
        let default = match *self {
            Subject::Tracee(address) => return tracee::attachment(cx, address, session),
            Subject::NewProcesses => session.settings.read().new_processes.clone(),
            _ => session.settings.read().new_ports.clone(),
        };
        default.filter(|default| default.tracer.is_alive(cx, atom::UNDEFINED.term()))
    }

    fn pattern(&self, session: &Session) -> Pattern {
        let Subject::Function(Some(all)) = self else { return session.settings.read().on_load.clone() };
        all.iter().find(|entry| entry.0.is(session)).map(|entry| entry.1.clone()).unwrap_or_default()
    }

    fn filter(&self, session: &Session) -> Option<Filter> {
        let settings = session.settings.read();
        if matches!(self, Subject::Send) { settings.send.clone() } else { settings.receive.clone() }
    }

    fn is_traced_by(&self, cx: &Context, session: &Session) -> bool {
        match self {
            Subject::Tracee(_) | Subject::NewProcesses | Subject::NewPorts => {
                self.attachment(cx, session).is_some()
            }
            Subject::Function(_) | Subject::OnLoad => !self.pattern(session).is_empty(),
            Subject::Send | Subject::Receive => self.filter(session).is_some(),
            Subject::System => !monitor::options(cx, session).is_nil(),
            Subject::Any | Subject::Gone => true,
        }
    }

    fn value<'a>(&self, cx: &'a Context, session: &Session, item: &str) -> Option<Term<'a>> {
        Some(match (self, item) {
            (Subject::Tracee(_) | Subject::NewProcesses | Subject::NewPorts, _) => {
                let own = self.attachment(cx, session);
                match item {
                    "flags" => cx.list(flags::names(own.map_or(0, |own| own.flags))),
                    "tracer" => own.map_or(Term::NIL, |own| own.tracer.term(cx)),
                    _ => return None,
                }
            }
            (Subject::Function(None), _) => {
                describe(cx, &Pattern::default(), item, false).map(|_| atom::UNDEFINED.term())?
            }
            (Subject::Function(_) | Subject::OnLoad, _) => {
                describe(cx, &self.pattern(session), item, matches!(self, Subject::OnLoad))?
            }
            (Subject::Send | Subject::Receive, "match_spec") => match self.filter(session) {
                Some(filter) if !filter.is_any() => filter.source(cx),
                filter => Term::bool(filter.is_some()),
            },
            (Subject::System, "all") => monitor::options(cx, session),
            _ => return None,
        })
    }
}

fn describe<'a>(cx: &'a Context, pattern: &Pattern, item: &str, is_default: bool) -> Option<Term<'a>> {
    let profile = |index: usize| pattern.profiles[index].as_ref();
    Some(match item {
        "traced" if pattern.global.is_some() => atom!("global").term(),
        "traced" => pattern.local.as_ref().map_or(FALSE, |_| atom!("local").term()),
        "match_spec" => {
            pattern.global.as_ref().or(pattern.local.as_ref()).map_or(FALSE, |filter| filter.source(cx))
        }
        "meta" => match &pattern.meta {
            Some(_) if pattern.is_meta_tracer_gone.load(std::sync::atomic::Ordering::Relaxed) => Term::NIL,
            meta => meta.as_ref().map_or(FALSE, |meta| meta.0.term(cx)),
        },
        "meta_match_spec" => pattern.meta.as_ref().map_or(FALSE, |meta| meta.1.source(cx)),
        "all" if pattern.is_empty() => FALSE,
        "all" => {
            let profiles = NAMES[..if is_default { 1 } else { 3 }].iter().rev();
            let items = ["traced", "match_spec", "meta", "meta_match_spec"].iter().chain(profiles);
            cx.list(
                items
                    .filter_map(|item| Some((Atom::named(item), describe(cx, pattern, item, is_default)?)))
                    .collect::<Vec<_>>(),
            )
        }
        _ => match NAMES.iter().position(|&name| name == item)? {
            index if is_default => Term::bool(profile(index).is_some()),
            index => profile(index).map_or(FALSE, |profile| profile.term(cx, MEASURES[index])),
        },
    })
}

#[bif("erlang:trace_info/2")]
fn trace_info<'a>(cx: &'a Context, subject: Term<'a>, item: Term<'a>) -> BifResult<'a> {
    answer(cx, None, subject, item)
}

#[bif("erts_internal:trace_info/3")]
fn trace_info_in<'a>(cx: &'a Context, session: Term<'a>, subject: Term<'a>, item: Term<'a>) -> BifResult<'a> {
    answer(cx, Some(session).filter(|&session| session != atom!("any")), subject, item)
}

fn answer<'a>(
    cx: &'a Context,
    session: Option<Term<'a>>,
    subject: Term<'a>,
    item: Term<'a>,
) -> BifResult<'a> {
    let (session, subject) = (session::find(session)?, Subject::parse(subject).ok_or_else(bad_option)?);
    let item = item.as_atom().ok_or(Raise::BADARG)?;
    let is_by_process = matches!(item.text(), "call_time" | "call_memory" | "all")
        && matches!(subject, Subject::Function(Some(_)))
        && subject.pattern(&session).profiles[1..].iter().any(Option::is_some);
    if !is_by_process {
        return answer_now(cx, &session, &subject, item);
    }
    // Calls that are under way may not have seen the latest change.
    Err(cx.wait_for_answer(|caller| {
        scheduler::after_epoch(move || {
            caller.respond(move |cx| {
                let _still = profile::COUNTING.write();
                answer_now(cx, &session, &subject, item)
            })
        })
    }))
}

fn answer_now<'a>(cx: &'a Context, session: &Session, subject: &Subject, item: Atom) -> BifResult<'a> {
    let value = match (subject, item.text()) {
        (Subject::Gone, "flags" | "tracer" | "session") | (Subject::Function(None), "session") => {
            return Ok(atom::UNDEFINED.term());
        }
        (_, "session") => {
            let all = session::all();
            cx.list(
                all.iter()
                    .filter(|each| subject.is_traced_by(cx, each))
                    .map(|each| each.term(cx))
                    .collect::<Vec<_>>(),
            )
        }
        (Subject::Any, _) => return Err(bad_option()),
        (_, name) => subject.value(cx, session, name).ok_or(Raise::BADARG)?,
    };
    Ok(cx.make((if matches!(subject, Subject::System) { atom!("system") } else { item }, value)))
}
