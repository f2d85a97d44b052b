//! `system_profile`: when processes and ports have work, and when schedulers sleep.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use purlin_term::callable::CallableName;
use purlin_term::identifier::next_reference_id;
use purlin_term::{Atom, Heap, OwnedTerm, Pid, Port, Term, atom};
use purlin_vm::observer::{Event, PortEvent, kinds};
use purlin_vm::process::{Address, Process};
use purlin_vm::timer::{self, Action, TimerId};
use purlin_vm::{BifResult, Context, Raise, bif, scheduler, time};

use crate::flags::{self, Flags};
use crate::tracer::{deliver, timestamp};
use crate::{events, session};

/// In the order in which they are listed.
const OPTIONS: [&str; 4] = ["scheduler", "runnable_procs", "runnable_ports", "exclusive"];
/// A message about a scheduler wakes one, which makes more of them. Holding them back bounds that.
const SCHEDULER_DELAY: u64 = 5 * time::MILLISECOND;

type Place = Option<(Atom, Atom, usize)>;

struct Profiler {
    receiver: Address,
    /// By [`OPTIONS`].
    options: [bool; 4],
    clock: Flags,
    processes: Mutex<BTreeMap<Pid, State>>,
    /// Messages wait here until the time slice ends. Waking the receiver sooner would change what runs where.
    outbox: Mutex<Vec<OwnedTerm>>,
    /// Whether each scheduler was last seen awake.
    schedulers: Mutex<Vec<bool>>,
}

#[derive(Clone, Copy)]
enum State {
    Active,
    Inactive(Place),
}

static PROFILER: RwLock<Option<Arc<Profiler>>> = RwLock::new(None);

pub fn is_on() -> bool {
    PROFILER.read().is_some()
}

/// What it needs to hear of every process.
pub fn kinds() -> u16 {
    wanting("runnable_procs").map_or(0, |_| kinds::SCHEDULING | kinds::RELATIONS)
}

fn wanting(option: &str) -> Option<Arc<Profiler>> {
    PROFILER.read().clone().filter(|profiler| profiler.names().any(|name| name == option))
}

fn activity(is_active: bool) -> Atom {
    if is_active { atom!("active") } else { atom!("inactive") }
}

impl Profiler {
    fn names(&self) -> impl Iterator<Item = &'static str> {
        OPTIONS.into_iter().zip(self.options).filter_map(|(name, is_set)| is_set.then_some(name))
    }

    fn tell(self: &Arc<Self>, subject: Address, is_active: bool, place: Place) {
        let heap = Heap::new();
        let place = place.map_or(Term::int(0), |function| heap.make(function));
        if let Some(stamp) = timestamp(&heap, self.clock).filter(|_| subject != self.receiver) {
            let message = heap.make((atom!("profile"), subject, activity(is_active), place, stamp));
            self.outbox.lock().push(OwnedTerm::new(message));
            let this = self.clone();
            scheduler::defer(move || this.flush());
        }
    }

    fn flush(&self) {
        self.outbox.lock().drain(..).for_each(|message| deliver(self.receiver, message.get()));
    }

    /// `place` gives where the process goes on, from what is known of it. With none, nothing changes.
    fn activate(self: &Arc<Self>, pid: Pid, place: impl FnOnce(Option<State>) -> Option<Place>) {
        let mut processes = self.processes.lock();
        if let Some(place) = place(processes.get(&pid).copied()) {
            processes.insert(pid, State::Active);
            self.tell(pid.into(), true, place);
        }
    }
}

pub fn notify(cx: &Context, event: &Event<'_>) {
    let (Some(profiler), process) = (wanting("runnable_procs"), cx.process()) else { return };
    match event {
        Event::In => profiler.activate(process.pid, |state| {
            (!matches!(state, Some(State::Active))).then(|| events::place(cx))
        }),
        Event::Out if process.is_waiting() || process.suspensions.get() > 0 => {
            let (mut processes, place) = (profiler.processes.lock(), events::place(cx));
            processes.insert(process.pid, State::Inactive(place));
            profiler.tell(process.pid.into(), false, place);
        }
        _ => (),
    }
}

/// A process is sending a message to `pid`. Other causes show only when the process runs.
pub fn waking(pid: Pid) {
    if let Some(profiler) = wanting("runnable_procs") {
        profiler.activate(pid, |state| if let State::Inactive(place) = state? { Some(place) } else { None });
    }
}

pub fn spawned(child: &Process) {
    let call = child.initial_call;
    if let (Some(profiler), CallableName::Export(name)) = (wanting("runnable_procs"), call.name) {
        profiler.activate(child.pid, |_| Some(Some((call.module, name, call.arity as usize))));
    }
}

pub fn exited(pid: Pid) {
    if let Some(profiler) = wanting("runnable_procs")
        && let Some(State::Active) = profiler.processes.lock().remove(&pid)
    {
        profiler.tell(pid.into(), false, None);
        profiler.flush();
    }
}

pub fn notify_of_port(port: Port, event: PortEvent<'_>) {
    let PortEvent::Run { caller, is_start, .. } = event else { return };
    if let Some(profiler) = wanting("exclusive").and(wanting("runnable_procs")) {
        profiler.tell(caller.into(), !is_start, None);
    }
    if let Some(profiler) = wanting("runnable_ports") {
        profiler.tell(port.into(), is_start, None);
    }
}

pub fn notify_of_scheduler(index: usize, is_awake: bool) {
    let Some(profiler) = wanting("scheduler").filter(|profiler| profiler.receiver.exists()) else { return };
    let (heap, receiver, mut schedulers) = (Heap::new(), profiler.receiver, profiler.schedulers.lock());
    let Some(stamp) = timestamp(&heap, profiler.clock) else { return };
    schedulers[index] = is_awake;
    let awake = schedulers.iter().filter(|&&is_awake| is_awake).count();
    let head = [atom!("profile").term(), atom!("scheduler").term(), Term::size(index + 1)];
    let message =
        OwnedTerm::new(heap.tuple(&[head, [activity(is_awake).term(), Term::size(awake), stamp]].concat()));
    // A scheduler on its way to sleep would keep the receiver to itself, so the timer thread sends this.
    let send = Action::Call(Box::new(move || deliver(receiver, message.get())));
    timer::set(TimerId { owner: None, id: next_reference_id() }, time::monotonic() + SCHEDULER_DELAY, send);
}

#[bif("erlang:system_profile/0")]
fn settings(cx: &Context) -> Term<'_> {
    let profiler = PROFILER.read().clone().filter(|profiler| profiler.receiver.exists());
    profiler.map_or(atom::UNDEFINED.term(), |it| cx.make((it.receiver, cx.list(it.names().map(Atom::named)))))
}

#[bif("erlang:system_profile/2")]
fn system_profile<'a>(cx: &'a Context, receiver: Term<'a>, list: Term<'a>) -> BifResult<'a> {
    let profiler = if receiver == atom::UNDEFINED || list.is_nil() {
        None
    } else {
        Some(Arc::new(parse(receiver, list).ok_or(Raise::BADARG)?))
    };
    let former = settings(cx);
    *PROFILER.write() = profiler;
    session::refresh();
    Ok(former)
}

fn parse(receiver: Term<'_>, list: Term<'_>) -> Option<Profiler> {
    let (mut options, mut clock) = ([false; 4], flags::TIMESTAMP);
    for option in list.decode::<Vec<Atom>>()? {
        match option.text() {
            "timestamp" => clock = flags::TIMESTAMP,
            "monotonic_timestamp" => clock = flags::MONOTONIC_TIMESTAMP,
            "strict_monotonic_timestamp" => clock = flags::STRICT_TIMESTAMP,
            name => options[OPTIONS.iter().position(|&known| known == name)?] = true,
        }
    }
    let receiver = receiver.decode::<Address>().filter(|receiver| receiver.exists())?;
    let schedulers = Mutex::new(scheduler::statistics().map(|scheduler| scheduler.is_active).collect());
    Some(Profiler {
        receiver,
        options,
        clock,
        processes: Mutex::default(),
        outbox: Mutex::default(),
        schedulers,
    })
}
