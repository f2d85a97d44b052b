//! `enif_select`: one message when a descriptor becomes ready.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::sync::Arc;

use parking_lot::Mutex;
use purlin_term::{Atom, OwnedTerm, Pid, Resource, atom};
use purlin_vm::{process, scheduler};

use crate::env::Env;
use crate::ffi::Word;
use crate::resources::Object;

const STOP: c_int = 1 << 2;
const CANCEL: c_int = 1 << 3;
const CUSTOM_MESSAGE: c_int = 1 << 4;

const STOP_CALLED: c_int = 1;
const INVALID_EVENT: c_int = c_int::MIN | 1 << 2;
const FAILED: c_int = c_int::MIN | 1 << 3;

/// What can be waited for: its flag, the result bit of its cancellation, its `poll` event and its name.
const KINDS: [(c_int, c_int, i16, &str); 3] = [
    (1, 1 << 4, libc::POLLIN, "ready_input"),
    (2, 1 << 5, libc::POLLOUT, "ready_output"),
    (1 << 5, 1 << 6, libc::POLLERR, "ready_error"),
];

struct Watch {
    /// Tells a descriptor's number from a later use of it.
    serial: u64,
    /// A selected resource lives until it is stopped.
    _resource: Arc<Resource>,
    messages: [Option<(Pid, OwnedTerm)>; KINDS.len()],
}

struct Selector {
    watches: BTreeMap<c_int, Watch>,
    serial: u64,
    /// Interrupts the thread's wait. It holds at most one byte.
    waker: Option<PipeWriter>,
    is_woken: bool,
}

static SELECTOR: Mutex<Selector> =
    Mutex::new(Selector { watches: BTreeMap::new(), serial: 0, waker: None, is_woken: false });

impl Selector {
    fn wake(&mut self) -> io::Result<()> {
        let waker = match &mut self.waker {
            Some(waker) => waker,
            None => {
                let (reader, writer) = io::pipe()?;
                scheduler::spawn_thread("nif select", || watch(reader));
                self.waker.insert(writer)
            }
        };
        if std::mem::replace(&mut self.is_woken, true) { Ok(()) } else { waker.write_all(&[0]) }
    }
}

fn watch(mut waker: PipeReader) {
    loop {
        let (mut polled, mut serials) = (Vec::new(), Vec::new());
        for (&fd, watch) in &SELECTOR.lock().watches {
            let wanted = KINDS.iter().zip(&watch.messages).filter(|(_, message)| message.is_some());
            if let Some(events) = wanted.map(|(kind, _)| kind.2).reduce(|all, event| all | event) {
                polled.push(libc::pollfd { fd, events, revents: 0 });
                serials.push(watch.serial);
            }
        }
        polled.push(libc::pollfd { fd: waker.as_raw_fd(), events: libc::POLLIN, revents: 0 });
        // SAFETY: the array has this length.
        unsafe { libc::poll(polled.as_mut_ptr(), polled.len() as libc::nfds_t, -1) };

        let mut selector = SELECTOR.lock();
        if std::mem::take(&mut selector.is_woken) {
            _ = waker.read_exact(&mut [0]);
        }
        for (ready, serial) in polled.iter().zip(serials) {
            let Some(watch) = selector.watches.get_mut(&ready.fd).filter(|watch| watch.serial == serial)
            else {
                continue;
            };
            for (kind, message) in KINDS.iter().zip(&mut watch.messages) {
                let events = kind.2 | libc::POLLERR | libc::POLLHUP | libc::POLLNVAL;
                if let Some((pid, message)) = message.take_if(|_| ready.revents & events != 0) {
                    process::send(pid, message);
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
    let mut selector = SELECTOR.lock();
    if selector.wake().is_err() {
        return FAILED;
    }
    if flags & (STOP | CANCEL) != 0 {
        let mut result = 0;
        let messages =
            selector.watches.get_mut(&descriptor).into_iter().flat_map(|watch| &mut watch.messages);
        for (kind, message) in KINDS.iter().zip(messages) {
            result |= message.take_if(|_| flags & (STOP | kind.0) != 0).map_or(0, |_| kind.1);
        }
        if flags & STOP == 0 {
            return result;
        }
        let _watch = selector.watches.remove(&descriptor);
        drop(selector);
        object.header().kind.owner().0.first.stop.inspect(|stop| stop(env, object, descriptor, 1));
        return result | STOP_CALLED;
    }
    let pid = to.map_or(env.caller, |to| to.get().as_pid());
    let (Some(pid), Some(resource)) = (pid, object.header().resource.upgrade()) else { return FAILED };
    selector.serial += 1;
    let new = Watch { serial: selector.serial, _resource: resource.clone(), messages: Default::default() };
    let watch = selector.watches.entry(descriptor).or_insert(new);
    for (kind, place) in KINDS.iter().zip(&mut watch.messages).filter(|(kind, _)| flags & kind.0 != 0) {
        let message = OwnedTerm::build(|heap| match flags & CUSTOM_MESSAGE {
            0 => {
                heap.make((atom!("select"), heap.resource(resource.clone()), term.get(), Atom::named(kind.3)))
            }
            _ => term.get(),
        });
        *place = Some((pid, message));
    }
    0
}
