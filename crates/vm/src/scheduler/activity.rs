//! What the runtime's threads spend their time on, for microstate accounting and scheduler wall time.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::{observer, time};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Emulator,
    Collection,
    Port,
    CheckIo,
    Auxiliary,
    Other,
    Sleep,
}

/// Nanoseconds, by [`Activity`].
pub type Times = [u64; 7];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ThreadKind {
    Scheduler,
    DirtyCpu,
    DirtyIo,
    Poll,
    Auxiliary,
}

struct Account {
    current: Activity,
    since: u64,
    times: Times,
}

impl Account {
    fn switch(&mut self, next: Activity) -> Activity {
        let now = time::monotonic();
        self.times[self.current as usize] += now - std::mem::replace(&mut self.since, now);
        std::mem::replace(&mut self.current, next)
    }
}

static ACCOUNTS: Mutex<Vec<(ThreadKind, usize, &'static Mutex<Account>)>> = Mutex::new(Vec::new());
static IS_DETAILED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static SCHEDULER_INDEX: Cell<Option<usize>> = const { Cell::new(None) };
    static OWN: Cell<Option<&'static Mutex<Account>>> = const { Cell::new(None) };
}

/// Starts to account for this thread, which must live as long as the node. It counts as having slept until now.
pub fn open_account(kind: ThreadKind, index: usize, usual: Activity) {
    let mut account = Account { current: Activity::Sleep, since: time::START, times: Times::default() };
    account.switch(usual);
    let account = &*Box::leak(Box::new(Mutex::new(account)));
    OWN.set(Some(account));
    SCHEDULER_INDEX.set((kind == ThreadKind::Scheduler).then_some(index));
    ACCOUNTS.lock().push((kind, index, account));
}

/// What a thread has done since the node started. One that has not been needed yet has only slept.
pub fn times(kind: ThreadKind, index: usize) -> Times {
    let account = ACCOUNTS.lock().iter().find(|it| (it.0, it.1) == (kind, index)).map(|it| it.2);
    let mut unused = Account { current: Activity::Sleep, since: time::START, times: Times::default() };
    let mut locked = account.map(Mutex::lock);
    let account = locked.as_deref_mut().unwrap_or(&mut unused);
    account.switch(account.current);
    account.times
}

/// Decides whether [`measure`] does anything.
pub fn set_detailed(is_detailed: bool) {
    IS_DETAILED.store(is_detailed, Relaxed);
}

/// The thread goes back to its former activity when this is dropped.
#[must_use]
pub struct Period(Option<Activity>);

impl Drop for Period {
    #[inline]
    fn drop(&mut self) {
        if let Some(former) = self.0 {
            switch(former);
        }
    }
}

#[cold]
fn switch(next: Activity) -> Option<Activity> {
    OWN.get().map(|account| account.lock().switch(next))
}

/// For short and frequent work, which reads no clock unless details are wanted.
#[inline]
pub fn measure(activity: Activity) -> Period {
    Period(if IS_DETAILED.load(Relaxed) { switch(activity) } else { None })
}

/// The thread wakes up when this is dropped.
#[must_use]
pub struct Sleep {
    _period: Period,
}

impl Drop for Sleep {
    fn drop(&mut self) {
        announce(true);
    }
}

fn announce(is_awake: bool) {
    if let Some(observer) = observer::active()
        && let Some(index) = SCHEDULER_INDEX.get()
    {
        observer.notify_of_scheduler(index, is_awake);
    }
}

/// Always measured, since a sleep may have begun long before anyone asks.
pub fn sleep() -> Sleep {
    announce(false);
    Sleep { _period: Period(switch(Activity::Sleep)) }
}
