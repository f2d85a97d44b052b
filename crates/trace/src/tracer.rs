//! Those who get trace events: processes, ports and tracer modules.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use purlin_process_bifs::{next_unique_integer, time::now, time::split_microseconds};
use purlin_term::{Atom, Heap, OwnedTerm, Term, atom, external};
use purlin_vm::process::{self, Address};
use purlin_vm::{Context, bif, code, time};

use crate::flags::{self, Flags};

/// Whether `timestamp` means the processor time of the thread.
pub static USES_CPU_TIME: AtomicBool = AtomicBool::new(false);

thread_local!(static IS_RUNNING: Cell<bool> = const { Cell::new(false) });

/// Whether this thread is in a callback of a tracer module, whose own messages are not traced.
pub fn is_running() -> bool {
    IS_RUNNING.get()
}

#[derive(Clone)]
pub enum Tracer {
    Receiver(Address),
    Module(Atom, Arc<OwnedTerm>),
}

/// One event, as `erl_tracer` describes it.
#[derive(Clone, Copy)]
pub struct Report<'a> {
    pub tag: Atom,
    /// The end of the names of the callbacks that a tracer module may have for it.
    pub family: &'static str,
    pub tracee: Term<'a>,
    pub subject: Term<'a>,
    pub extra: Option<Term<'a>>,
    pub spec_result: Option<Term<'a>>,
}

impl<'a> Report<'a> {
    /// An event of the running process.
    pub fn new(cx: &Context, family: &'static str, tag: Atom, subject: Term<'a>) -> Self {
        Report { tag, family, tracee: cx.process().pid.term(), subject, extra: None, spec_result: None }
    }

    pub fn with(self, extra: Term<'a>) -> Self {
        Report { extra: Some(extra), ..self }
    }

    /// What a process or a port gets.
    fn message(self, heap: &'a Heap, scheduler: Option<Term<'a>>, stamp: Option<Term<'a>>) -> Term<'a> {
        let Report { tag, tracee, subject, extra, spec_result, .. } = self;
        let parts: Vec<_> = if tag == atom!("seq_trace") {
            [tag.term(), tracee, subject].into_iter().chain(stamp).collect()
        } else {
            let head = if stamp.is_some() { atom!("trace_ts") } else { atom!("trace") };
            let rest = [extra, spec_result, scheduler, stamp].into_iter().flatten();
            [head.term(), tracee, tag.term(), subject].into_iter().chain(rest).collect()
        };
        heap.tuple(&parts)
    }
}

impl PartialEq for Tracer {
    fn eq(&self, other: &Tracer) -> bool {
        let heap = Heap::new();
        purlin_term::order::equal_exact(self.term(&heap), other.term(&heap))
    }
}

impl Tracer {
    /// From a pid, a port or `{Module, State}`.
    pub fn parse(term: Term<'_>) -> Option<Tracer> {
        Tracer::from_parts(term.as_tuple().filter(|pair| pair.len() == 2).unwrap_or(&[term]))
    }

    pub fn from_parts(parts: &[Term<'_>]) -> Option<Tracer> {
        match *parts {
            [receiver] => Some(Tracer::Receiver(receiver.decode()?)),
            [module, receiver] if module == atom!("erl_tracer") => Tracer::from_parts(&[receiver]),
            [module, state] => {
                let module = code::current(module.as_atom()?)?;
                callback(&module, "enabled", 3).and(callback(&module, "trace", 5))?;
                Some(Tracer::Module(module.name, Arc::new(OwnedTerm::new(state))))
            }
            _ => None,
        }
    }

    pub fn term<'a>(&self, heap: &'a Heap) -> Term<'a> {
        match self {
            Tracer::Receiver(address) => address.term(),
            Tracer::Module(module, state) => heap.make((*module, state.copy_to(heap))),
        }
    }

    /// False if it wants no more of this tracee.
    pub fn is_alive(&self, cx: &Context, tracee: Term<'_>) -> bool {
        match self {
            Tracer::Receiver(address) => address.exists(),
            Tracer::Module(module, state) => {
                call(cx, *module, "enabled", "", &[atom!("trace_status").term(), state.get(), tracee])
                    .is_some_and(|answer| answer != atom!("remove"))
            }
        }
    }

    pub fn report(&self, cx: &Context, flags: Flags, report: Report<'_>) {
        let Report { tag, family, tracee, subject, extra, spec_result } = report;
        let heap = Heap::new();
        let scheduler = (flags & flags::SCHEDULER_ID != 0).then(|| Term::size(cx.scheduler.index + 1));
        match self {
            Tracer::Receiver(address) if address.term().is(tracee) => (),
            Tracer::Receiver(address) => {
                deliver(*address, report.message(&heap, scheduler, timestamp(&heap, flags)))
            }
            Tracer::Module(module, state) => {
                let asked =
                    if matches!(tag.text(), "return_from" | "exception_from") { atom!("call") } else { tag };
                let answer = call(cx, *module, "enabled", family, &[asked.term(), state.get(), tracee]);
                if answer.is_none_or(|answer| answer != atom!("trace")) {
                    return;
                }
                let options = [
                    (atom!("extra"), extra),
                    (atom!("match_spec_result"), spec_result),
                    (atom!("scheduler_id"), scheduler),
                    (atom!("timestamp"), clock(flags).map(Atom::term)),
                ];
                let options =
                    heap.map_from(options.into_iter().filter_map(|(key, value)| Some((key.term(), value?))));
                call(cx, *module, "trace", family, &[tag.term(), state.get(), tracee, subject, options]);
            }
        }
    }
}

pub fn deliver(to: Address, message: Term<'_>) {
    if let Some(pid) = to.as_pid() {
        process::send(pid, OwnedTerm::new(message));
    } else if let (Some(port), Ok(bytes)) = (to.as_port(), external::encode(message, Default::default())) {
        purlin_io::port::command(port, None, &bytes);
    }
}

fn callback<'m>(module: &'m code::Module, name: &str, arity: u32) -> Option<&'m dyn code::nif::Nif> {
    let function =
        module.functions.iter().find(|function| function.arity == arity && function.name.text() == name)?;
    module.nifs.get(function.index)
}

/// Calls the most specific callback that the module has, and gives its result if that is an atom.
fn call(cx: &Context, module: Atom, name: &str, family: &str, arguments: &[Term<'_>]) -> Option<Atom> {
    let (module, arity) = (code::current(module)?, arguments.len() as u32);
    let nif =
        callback(&module, &format!("{name}_{family}"), arity).or_else(|| callback(&module, name, arity))?;
    IS_RUNNING.set(true);
    let answer = nif.call(cx, arguments);
    IS_RUNNING.set(false);
    Some(answer.ok().and_then(Term::as_atom).unwrap_or(atom::UNDEFINED))
}

fn clock(flags: Flags) -> Option<Atom> {
    Some(match flags {
        _ if flags & flags::TIMESTAMP != 0 && USES_CPU_TIME.load(Relaxed) => atom!("cpu_timestamp"),
        _ if flags & flags::TIMESTAMP != 0 => atom!("timestamp"),
        _ if flags & flags::STRICT_TIMESTAMP != 0 => atom!("strict_monotonic"),
        _ if flags & flags::MONOTONIC_TIMESTAMP != 0 => atom!("monotonic"),
        _ => return None,
    })
}

pub fn timestamp(heap: &Heap, flags: Flags) -> Option<Term<'_>> {
    read_clock(heap, clock(flags)?)
}

fn read_clock(heap: &Heap, clock: Atom) -> Option<Term<'_>> {
    Some(match clock.text() {
        "cpu_timestamp" => heap.make(split_microseconds(cpu_microseconds())),
        "timestamp" => heap.make(now()),
        "monotonic" => heap.make(time::monotonic()),
        "strict_monotonic" => heap.make((time::monotonic(), next_unique_integer(true))),
        _ => return None,
    })
}

fn cpu_microseconds() -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec * 1_000_000 + time.tv_nsec / 1000
}

/// The state of this tracer module is the process or port that gets the messages.
#[bif("erl_tracer:enabled/3")]
fn enabled(tag: Term<'_>, state: Term<'_>, tracee: Term<'_>) -> Atom {
    match state.decode::<Address>().filter(|receiver| receiver.exists()) {
        Some(_) if !state.is(tracee) => atom!("trace"),
        _ if tag == atom!("trace_status") => atom!("remove"),
        _ => atom!("discard"),
    }
}

#[bif("erl_tracer:trace/5")]
fn trace<'a>(
    cx: &'a Context,
    tag: Atom,
    state: Term<'a>,
    tracee: Term<'a>,
    subject: Term<'a>,
    options: Term<'a>,
) -> Atom {
    let option = |name: Atom| options.as_map()?.get(name.term());
    let (extra, spec_result) = (option(atom!("extra")), option(atom!("match_spec_result")));
    let stamp = option(atom!("timestamp")).and_then(|clock| read_clock(cx, clock.as_atom()?));
    let report = Report { tag, family: "", tracee, subject, extra, spec_result };
    if let Some(receiver) = state.decode() {
        deliver(receiver, report.message(cx, option(atom!("scheduler_id")), stamp));
    }
    atom::OK
}
