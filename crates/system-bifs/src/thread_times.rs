//! Scheduler wall time and microstate accounting: two views of what the threads have spent their time on.

use parking_lot::Mutex;
use purlin_term::{Atom, Term, atom};
use purlin_vm::scheduler::activity::{self, Activity, ThreadKind, Times};
use purlin_vm::scheduler::{self, DIRTY_IO};
use purlin_vm::{Context, bif, time};

const STATES: [(&str, Activity); 7] = [
    ("aux", Activity::Auxiliary),
    ("check_io", Activity::CheckIo),
    ("emulator", Activity::Emulator),
    ("gc", Activity::Collection),
    ("other", Activity::Other),
    ("port", Activity::Port),
    ("sleep", Activity::Sleep),
];

/// While wall time is measured: when that began, and how long each scheduler had been busy by then.
static WALL_TIME_ORIGIN: Mutex<Option<(u64, Vec<u64>)>> = Mutex::new(None);

struct Microstates {
    /// For each thread, its times when `counted` was last brought up to date. None while accounting is off.
    latest: Option<Vec<Times>>,
    counted: Vec<Times>,
}

static MICROSTATES: Mutex<Microstates> = Mutex::new(Microstates { latest: None, counted: Vec::new() });

/// Each with its index among its kind, in the order in which schedulers are numbered.
fn threads() -> impl Iterator<Item = (ThreadKind, usize)> {
    let counts = [
        (ThreadKind::Scheduler, scheduler::count()),
        (ThreadKind::DirtyCpu, crate::flags::dirty_cpu_schedulers()),
        (ThreadKind::DirtyIo, DIRTY_IO.size()),
        (ThreadKind::Poll, 1),
        (ThreadKind::Auxiliary, 1),
    ];
    counts.into_iter().flat_map(|(kind, count)| (0..count).map(move |index| (kind, index)))
}

fn busy_times(last: ThreadKind) -> Vec<u64> {
    let uptime = time::monotonic() - time::START;
    let normal = scheduler::statistics().map(|one| uptime.saturating_sub(one.idle_time));
    let dirty =
        threads().filter(|&(kind, _)| (ThreadKind::DirtyCpu..=last).contains(&kind)).map(|(kind, index)| {
            let times = activity::times(kind, index);
            times.iter().sum::<u64>() - times[Activity::Sleep as usize]
        });
    normal.chain(dirty).collect()
}

pub fn wall_times(cx: &Context, with_dirty_io: bool) -> Term<'_> {
    let Some((start, before)) = &*WALL_TIME_ORIGIN.lock() else { return atom::UNDEFINED.term() };
    let busy = busy_times(if with_dirty_io { ThreadKind::DirtyIo } else { ThreadKind::DirtyCpu });
    let total = time::monotonic() - start;
    let active = busy.into_iter().zip(before).map(|(now, &before)| now.saturating_sub(before).min(total));
    cx.list(active.zip(1..).map(|(active, number)| (number, active, total)))
}

/// Says whether it was on.
#[bif("erts_internal:scheduler_wall_time/1", writes)]
fn scheduler_wall_time(enable: bool) -> bool {
    let mut origin = WALL_TIME_ORIGIN.lock();
    let was_on = origin.is_some();
    if enable != was_on {
        *origin = enable.then(|| (time::monotonic(), busy_times(ThreadKind::DirtyIo)));
    }
    was_on
}

impl Microstates {
    /// Counts the time since the last update if accounting was on, and turns it on or off.
    fn update(&mut self, is_on: bool) {
        let now: Vec<_> = threads().map(|(kind, index)| activity::times(kind, index)).collect();
        self.counted.resize(now.len(), Times::default());
        let changes = now.iter().flatten().zip(self.latest.iter().flatten().flatten());
        for (counted, (now, before)) in self.counted.iter_mut().flatten().zip(changes) {
            *counted += now.saturating_sub(*before);
        }
        self.latest = is_on.then_some(now);
        activity::set_detailed(is_on);
    }
}

/// Takes `true`, `false` or `reset`, and says whether accounting was on.
pub fn set_microstate_accounting(request: Term<'_>) -> Option<bool> {
    let mut microstates = MICROSTATES.lock();
    let (was_on, resets) = (microstates.latest.is_some(), request == atom!("reset"));
    microstates.update(if resets { was_on } else { request.as_bool()? });
    if resets {
        microstates.counted.fill(Times::default());
    }
    Some(was_on)
}

pub fn microstates(cx: &Context) -> Term<'_> {
    let mut microstates = MICROSTATES.lock();
    let is_on = microstates.latest.is_some();
    microstates.update(is_on);
    cx.list(threads().zip(&microstates.counted).map(|((kind, index), times)| {
        let (kind, id) = match kind {
            ThreadKind::Scheduler => (atom!("scheduler"), index + 1),
            ThreadKind::DirtyCpu => (atom!("dirty_cpu_scheduler"), index + 1),
            ThreadKind::DirtyIo => (atom!("dirty_io_scheduler"), index + 1),
            ThreadKind::Poll => (atom!("poll"), index),
            ThreadKind::Auxiliary => (atom!("aux"), index + 1),
        };
        let counters = STATES.map(|(name, state)| (Atom::named(name).term(), cx.make(times[state as usize])));
        cx.map_from([
            (atom!("type").term(), kind.term()),
            (atom!("id").term(), Term::size(id)),
            (atom!("counters").term(), cx.map_from(counters)),
        ])
    }))
}

/// `heart` calls this to learn that every scheduler still responds.
#[bif("erts_internal:system_check/1")]
fn system_check(cx: &Context, what: Atom) -> purlin_vm::BifResult<'_> {
    if what != atom!("schedulers") {
        return Err(purlin_vm::Raise::BADARG);
    }
    Err(cx.wait_for_answer(|responder| scheduler::after_epoch(|| responder.respond(|_| Ok(atom::OK.term())))))
}
