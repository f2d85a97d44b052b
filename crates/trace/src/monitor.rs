//! The system monitor, which hears of long collections, long time slices, large heaps, long queues and busy ports.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use purlin_term::{Atom, Heap, OwnedTerm, Pid, Term, atom};
use purlin_vm::observer::{Event, kinds};
use purlin_vm::{BifResult, Context, Raise, bif, process, time};

use crate::session::{self, Session};
use crate::tracer::Tracer;

pub struct Monitor {
    pid: Pid,
    limits: Limits,
    long_queues: Mutex<BTreeSet<Pid>>,
}

/// 0 is no limit. Times are in milliseconds.
#[derive(Clone, Copy, Default, PartialEq)]
struct Limits {
    long_gc: u64,
    long_schedule: u64,
    large_heap: u64,
    /// The lengths at which a queue stops and starts being long.
    long_message_queue: (u64, u64),
    busy_port: bool,
    busy_dist_port: bool,
}

type Name = (Atom, Atom, usize);

thread_local! {
    static COLLECTION_START: Cell<Option<u64>> = const { Cell::new(None) };
    static SLICE_START: Cell<Option<(u64, Option<Name>)>> = const { Cell::new(None) };
}

impl Limits {
    /// `false` turns a limit off only for `trace:system/3`.
    fn set(&mut self, option: Term<'_>, is_of_session: bool) -> Option<()> {
        let (name, value) = match option.as_atom() {
            Some(name) => (name, None),
            None => option.decode::<(Atom, Term<'_>)>().map(|(name, value)| (name, Some(value)))?,
        };
        let is_off = is_of_session && value.is_some_and(|value| value == atom::FALSE);
        let number = || if is_off { Some(0) } else { value?.decode::<u64>().map(|number| number.max(1)) };
        let switch = || value.map_or(Some(true), |value| value.as_bool().filter(|_| is_of_session));
        match name.text() {
            "long_gc" => self.long_gc = number()?,
            "long_schedule" => self.long_schedule = number()?,
            "large_heap" => self.large_heap = number()?,
            "long_message_queue" if is_off => self.long_message_queue = (0, 0),
            "long_message_queue" => self.long_message_queue = value?.decode().filter(|(off, on)| off < on)?,
            "busy_port" => self.busy_port = switch()?,
            "busy_dist_port" => self.busy_dist_port = switch()?,
            _ => return None,
        }
        Some(())
    }

    fn options<'a>(&self, heap: &'a Heap) -> Term<'a> {
        let limit = |name: Atom, limit: u64| (limit != 0).then(|| heap.make((name, limit)));
        let options = [
            self.busy_dist_port.then_some(atom!("busy_dist_port").term()),
            self.busy_port.then_some(atom!("busy_port").term()),
            limit(atom!("large_heap"), self.large_heap),
            limit(atom!("long_gc"), self.long_gc),
            (self.long_message_queue.1 != 0)
                .then(|| heap.make((atom!("long_message_queue"), self.long_message_queue))),
            limit(atom!("long_schedule"), self.long_schedule),
        ];
        heap.list(options.into_iter().flatten())
    }
}

impl Monitor {
    /// What it needs to hear of every process.
    pub fn kinds(&self) -> u16 {
        let Limits { long_gc, long_schedule, large_heap, long_message_queue, .. } = self.limits;
        let needs = [
            (long_gc | large_heap, kinds::COLLECTIONS),
            (long_schedule, kinds::SCHEDULING),
            (long_message_queue.1, kinds::ARRIVALS | kinds::REMOVALS | kinds::RELATIONS),
        ];
        needs.iter().filter(|need| need.0 != 0).fold(0, |all, need| all | need.1)
    }

    fn check(&self, cx: &Context, event: &Event<'_>) {
        let (heap, limits, pid) = (Heap::new(), &self.limits, cx.process().pid);
        let tell = |kind: Atom, details: Term<'_>| {
            process::send(self.pid, OwnedTerm::new(heap.make((atom!("monitor"), pid, kind, details))));
        };
        let overrun = |start: u64, limit: u64| {
            let elapsed = (time::monotonic() - start) / time::MILLISECOND;
            (limit != 0 && elapsed >= limit).then(|| heap.make((atom!("timeout"), elapsed)))
        };
        let ((short, long), queued) = (limits.long_message_queue, cx.process().message_count() as u64);
        match event {
            Event::CollectionEnd { .. } => {
                let (memory, sizes) = (cx.memory_use(), || heap_sizes(&heap, cx));
                if let Some(timeout) = COLLECTION_START.get().and_then(|start| overrun(start, limits.long_gc))
                {
                    tell(atom!("long_gc"), heap.cons(timeout, sizes()));
                }
                if (1..=(memory.young_capacity + memory.old_capacity) as u64).contains(&limits.large_heap) {
                    tell(atom!("large_heap"), sizes());
                }
            }
            Event::Out if let Some((start, from)) = SLICE_START.get() => {
                let place = |tag: Atom, function: Option<_>| {
                    heap.make((tag, function.map_or(atom::UNDEFINED.term(), |name| heap.make(name))))
                };
                if let Some(timeout) = overrun(start, limits.long_schedule) {
                    tell(
                        atom!("long_schedule"),
                        heap.list([
                            timeout,
                            place(atom!("in"), from),
                            place(atom!("out"), cx.current_function()),
                        ]),
                    );
                }
            }
            Event::Arrival { .. }
                if long != 0 && queued + 1 >= long && self.long_queues.lock().insert(pid) =>
            {
                tell(atom!("long_message_queue"), Term::bool(true))
            }
            Event::Removal { .. }
                if long != 0 && queued <= short + 1 && self.long_queues.lock().remove(&pid) =>
            {
                tell(atom!("long_message_queue"), Term::bool(false))
            }
            Event::Busy { port, is_connection: false } if limits.busy_port => {
                tell(atom!("busy_port"), port.term())
            }
            Event::Busy { port, is_connection: true } if limits.busy_dist_port => {
                tell(atom!("busy_dist_port"), port.term())
            }
            _ => (),
        }
    }
}

/// Fewer than a trace event has.
fn heap_sizes<'a>(heap: &'a Heap, cx: &Context) -> Term<'a> {
    let all =
        purlin_process_bifs::collection_sizes(heap, cx).cells().filter_map(Term::decode::<(Atom, usize)>);
    heap.list(all.filter(|size| size.0 != atom!("recent_size") && !size.0.text().starts_with("bin_")))
}

pub fn notify(cx: &Context, event: &Event<'_>) {
    match event {
        Event::CollectionStart { .. } => COLLECTION_START.set(Some(time::monotonic())),
        Event::In => SLICE_START.set(Some((time::monotonic(), cx.current_function()))),
        _ => each(|monitor| (monitor.pid != cx.process().pid).then(|| monitor.check(cx, event))),
    }
    matches!(event, Event::CollectionEnd { .. }).then(|| COLLECTION_START.take());
    matches!(event, Event::Out).then(|| SLICE_START.take());
}

pub fn exited(pid: Pid) {
    each(|monitor| monitor.long_queues.lock().remove(&pid));
    SLICE_START.take();
}

fn each<T>(visit: impl Fn(&Monitor) -> T) {
    let sessions = session::all();
    sessions
        .iter()
        .filter_map(|session| session.settings.read().monitor.clone())
        .for_each(|it| _ = visit(&it));
}

fn current(session: &Session) -> Option<Arc<Monitor>> {
    session.settings.read().monitor.clone().filter(|monitor| process::table::exists(monitor.pid))
}

pub fn options<'a>(heap: &'a Heap, session: &Session) -> Term<'a> {
    current(session).map_or(Term::NIL, |monitor| monitor.limits.options(heap))
}

fn settings<'a>(heap: &'a Heap, session: &Session) -> Term<'a> {
    current(session)
        .map_or(atom::UNDEFINED.term(), |monitor| heap.make((monitor.pid, monitor.limits.options(heap))))
}

#[bif("erts_internal:system_monitor/1")]
fn system_monitor<'a>(cx: &'a Context, session: Term<'a>) -> BifResult<'a> {
    Ok(settings(cx, &*session::find(Some(session))?))
}

/// With `session` for a receiver, it changes the limits of the session's tracer, and keeps the rest.
#[bif("erts_internal:system_monitor/3")]
fn set_system_monitor<'a>(
    cx: &'a Context,
    session: Term<'a>,
    receiver: Term<'a>,
    options: Vec<Term<'a>>,
) -> BifResult<'a> {
    let (session, is_of_session) = (session::find(Some(session))?, receiver == atom!("session"));
    let pid = match session.tracer {
        Some(Tracer::Receiver(tracer)) if is_of_session => tracer.as_pid(),
        _ => receiver.as_pid(),
    };
    let pid = pid.filter(|&pid| process::table::exists(pid));
    let former = current(&session).filter(|_| is_of_session);
    let mut limits = former.as_ref().map(|former| former.limits).unwrap_or_default();
    if receiver != atom::UNDEFINED {
        pid.and(options.into_iter().try_for_each(|option| limits.set(option, is_of_session)))
            .ok_or(Raise::BADARG)?;
    }
    let result = if is_of_session { atom::OK.term() } else { settings(cx, &session) };
    let long_queues = Mutex::new(former.map(|former| former.long_queues.lock().clone()).unwrap_or_default());
    session.settings.write().monitor =
        pid.filter(|_| limits != Limits::default()).map(|pid| Arc::new(Monitor { pid, limits, long_queues }));
    session::refresh();
    Ok(result)
}
