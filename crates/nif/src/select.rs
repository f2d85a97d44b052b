//! `enif_select`: one message when a descriptor becomes ready.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use purlin_term::{Atom, OwnedTerm, Pid, Resource, atom};
use purlin_vm::{process, scheduler};
use rustix::buffer::spare_capacity;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::io::Errno;

use crate::env::Env;
use crate::ffi::Word;
use crate::resources::Object;

const STOP: c_int = 1 << 2;
const CANCEL: c_int = 1 << 3;
const CUSTOM_MESSAGE: c_int = 1 << 4;

const STOP_CALLED: c_int = 1;
const INVALID_EVENT: c_int = c_int::MIN | 1 << 2;
const FAILED: c_int = c_int::MIN | 1 << 3;

/// What can be waited for: its flag, the result bit of its cancellation, its event and its name.
const KINDS: [(c_int, c_int, EventFlags, &str); 3] = [
    (1, 1 << 4, EventFlags::IN, "ready_input"),
    (2, 1 << 5, EventFlags::OUT, "ready_output"),
    (1 << 5, 1 << 6, EventFlags::ERR, "ready_error"),
];

struct Watch {
    /// Tells an event from one for an earlier request, or for an earlier use of the descriptor's number.
    serial: u32,
    /// A selected resource lives until it is stopped.
    resource: Arc<Resource>,
    messages: [Option<(Pid, OwnedTerm)>; KINDS.len()],
}

struct Selector {
    watches: BTreeMap<c_int, Watch>,
    serial: u32,
}

static SELECTOR: Mutex<Selector> = Mutex::new(Selector { watches: BTreeMap::new(), serial: 0 });

static POLLER: LazyLock<Option<OwnedFd>> = LazyLock::new(|| {
    let poller = epoll::create(CreateFlags::CLOEXEC).ok()?;
    scheduler::spawn_thread("nif select", || POLLER.iter().for_each(deliver_events));
    Some(poller)
});

fn borrow(descriptor: c_int) -> BorrowedFd<'static> {
    // SAFETY: it is not -1, and the library keeps it open until it is stopped.
    unsafe { BorrowedFd::borrow_raw(descriptor) }
}

impl Watch {
    /// Asks for one event, if a message waits for any.
    fn arm(&mut self, poller: &OwnedFd, descriptor: c_int) -> Result<(), Errno> {
        let wanted = KINDS.iter().zip(&self.messages).filter(|(_, message)| message.is_some());
        let Some(events) = wanted.map(|(kind, _)| kind.2).reduce(EventFlags::union) else { return Ok(()) };
        let (source, flags) = (borrow(descriptor), events | EventFlags::ONESHOT);
        let data = EventData::new_u64(u64::from(self.serial) << 32 | descriptor as u64);
        let outcome = match epoll::modify(poller, source, data, flags) {
            Err(Errno::NOENT) => epoll::add(poller, source, data, flags),
            outcome => outcome,
        };
        if outcome == Err(Errno::PERM) {
            // A regular file cannot be polled, and is always ready.
            self.fire(EventFlags::IN | EventFlags::OUT);
            return Ok(());
        }
        outcome
    }

    fn fire(&mut self, events: EventFlags) {
        for (kind, message) in KINDS.iter().zip(&mut self.messages) {
            let is_due = events.intersects(kind.2 | EventFlags::ERR | EventFlags::HUP);
            if let Some((pid, message)) = message.take_if(|_| is_due) {
                process::send(pid, message);
            }
        }
    }

    /// Drops the messages that `flags` name, and returns the bits that say which there were.
    fn cancel(&mut self, flags: c_int) -> c_int {
        let named = KINDS.iter().zip(&mut self.messages).filter(|(kind, _)| flags & (STOP | kind.0) != 0);
        named.filter_map(|(kind, message)| message.take().map(|_| kind.1)).sum()
    }
}

fn deliver_events(poller: &OwnedFd) {
    let mut events = Vec::with_capacity(256);
    loop {
        _ = epoll::wait(poller, spare_capacity(&mut events), None);
        let mut selector = SELECTOR.lock();
        for event in events.drain(..) {
            let (serial, descriptor) = ((event.data.u64() >> 32) as u32, event.data.u64() as c_int);
            if let Some(watch) = selector.watches.get_mut(&descriptor).filter(|watch| watch.serial == serial)
            {
                watch.fire(event.flags);
                if watch.arm(poller, descriptor).is_err() {
                    watch.fire(EventFlags::ERR);
                }
            }
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_select(
    env: &Env,
    descriptor: c_int,
    flags: c_int,
    object: Object,
    to: Option<&Word>,
    reference: Word,
) -> c_int {
    enif_select_x(env, descriptor, flags, object, to, reference, None)
}

#[unsafe(no_mangle)]
extern "C" fn enif_select_x(
    env: &Env,
    descriptor: c_int,
    flags: c_int,
    object: Object,
    to: Option<&Word>,
    term: Word,
    _: Option<&Env>,
) -> c_int {
    if descriptor < 0 {
        return INVALID_EVENT;
    }
    let Some(poller) = &*POLLER else { return FAILED };
    let mut selector = SELECTOR.lock();
    if flags & (STOP | CANCEL) != 0 {
        let cancelled = selector.watches.get_mut(&descriptor).map_or(0, |watch| watch.cancel(flags));
        if flags & STOP == 0 {
            return cancelled;
        }
        let _watch = selector.watches.remove(&descriptor);
        _ = epoll::delete(poller, borrow(descriptor));
        drop(selector);
        let (callbacks, library) = object.header().kind.owner();
        callbacks.first.stop.inspect(|stop| stop(&Env::apart(library.as_ref()), object, descriptor, 1));
        return cancelled | STOP_CALLED;
    }
    let pid = to.map_or(env.caller, |to| to.get().as_pid());
    let (Some(pid), Some(resource)) = (pid, object.header().resource.upgrade()) else { return FAILED };
    selector.serial = selector.serial.wrapping_add(1);
    let serial = selector.serial;
    let fresh = || Watch { serial, resource: resource.clone(), messages: Default::default() };
    let watch = selector.watches.entry(descriptor).or_insert_with(fresh);
    if !Arc::ptr_eq(&watch.resource, &resource) {
        *watch = fresh();
    }
    watch.serial = serial;
    for (kind, place) in KINDS.iter().zip(&mut watch.messages).filter(|(kind, _)| flags & kind.0 != 0) {
        let message = OwnedTerm::build(|heap| match flags & CUSTOM_MESSAGE {
            0 => {
                heap.make((atom!("select"), heap.resource(resource.clone()), term.get(), Atom::named(kind.3)))
            }
            _ => term.get(),
        });
        *place = Some((pid, message));
    }
    let Err(error) = watch.arm(poller, descriptor) else { return 0 };
    watch.cancel(flags);
    if error == Errno::BADF { INVALID_EVENT } else { FAILED }
}
