//! What is kept about each process and port that is traced.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use purlin_vm::Context;
use purlin_vm::observer::kinds;
use purlin_vm::process::{Address, table};

use crate::flags::{self, Flags};
use crate::profile::Meter;
use crate::sequential::Tokens;
use crate::session::{self, Session};
use crate::tracer::{Report, Tracer};

/// How one session traces one tracee.
#[derive(Clone)]
pub struct Attachment {
    pub session: Arc<Session>,
    pub tracer: Tracer,
    pub flags: Flags,
}

/// A change makes a new one, so that no lock is held while an event is reported.
#[derive(Clone, Default)]
pub struct Tracee {
    pub attachments: Vec<Attachment>,
    /// Whether it has come across a sequential trace token, and so must report what it receives.
    pub has_tokens: bool,
    /// Whether it has called a function with `call_memory`, and so must report what its messages take.
    pub books_memory: bool,
    pub private: Arc<Private>,
}

#[derive(Default)]
pub struct Private {
    pub meter: Mutex<Meter>,
    pub tokens: Mutex<Tokens>,
}

static TRACEES: LazyLock<RwLock<HashMap<Address, Arc<Tracee>>>> = LazyLock::new(Default::default);
static COUNT: AtomicUsize = AtomicUsize::new(0);

pub fn any() -> bool {
    COUNT.load(SeqCst) != 0
}

pub fn addresses() -> Vec<Address> {
    TRACEES.read().keys().copied().collect()
}

pub fn get(address: Address) -> Option<Arc<Tracee>> {
    TRACEES.read().get(&address).cloned()
}

/// The running process, if it is traced.
pub fn current(cx: &Context) -> Option<Arc<Tracee>> {
    (cx.process().observed_kinds() != 0).then(|| get(cx.process().pid.into()))?
}

/// The attachment of a session, unless its tracer has gone.
pub fn attachment(cx: &Context, address: Address, session: &Session) -> Option<Attachment> {
    let found = get(address)?.of(session)?.clone();
    if found.tracer.is_alive(cx, address.term()) {
        return Some(found);
    }
    update(address, session, |now| now.filter(|now| now.tracer != found.tracer));
    None
}

/// Changes what is kept. False if the tracee has gone.
pub fn change(address: Address, change: impl FnOnce(&mut Tracee)) -> bool {
    let mut tracees = TRACEES.write();
    let former = tracees.remove(&address);
    let mut tracee = former.as_deref().cloned().unwrap_or_default();
    change(&mut tracee);
    let is_traced = tracee.has_tokens || !tracee.attachments.is_empty();
    let kinds = if is_traced { tracee.kinds() } else { 0 };
    let is_alive = address.as_pid().map_or_else(|| address.exists(), |pid| table::observe(pid, kinds));
    if is_traced && is_alive {
        tracees.insert(address, Arc::new(tracee));
    }
    let is_turning = (COUNT.swap(tracees.len(), SeqCst) != 0) != any();
    drop(tracees);
    is_turning.then(session::refresh);
    is_alive
}

/// Replaces the attachment of one session. One with no flags is removed.
pub fn update(
    address: Address,
    session: &Session,
    new: impl FnOnce(Option<Attachment>) -> Option<Attachment>,
) -> bool {
    change(address, |Tracee { attachments, .. }| {
        let index = attachments.iter().position(|attachment| attachment.session.is(session));
        let new = new(index.map(|index| attachments.remove(index)));
        attachments.extend(new.filter(|new| new.flags != 0 && session.is_alive()));
    })
}

/// Adds flags, and sets the tracer.
pub fn attach(address: Address, added: Attachment) -> bool {
    update(address, &added.session.clone(), |former| {
        Some(Attachment { flags: added.flags | former.map_or(0, |former| former.flags), ..added })
    })
}

pub fn clear_flags(address: Address, session: &Session, flags: Flags) -> bool {
    update(address, session, |former| {
        former.map(|former| Attachment { flags: former.flags & !flags, ..former })
    })
}

pub fn forget(address: Address) {
    change(address, |tracee| *tracee = Tracee::default());
}

impl Tracee {
    fn kinds(&self) -> u16 {
        let for_messages =
            |is_needed, kind| if is_needed { kinds::ARRIVALS | kinds::REMOVALS | kind } else { 0 };
        flags::kinds_of(self.flags())
            | for_messages(self.has_tokens, kinds::TOKENS)
            | for_messages(self.books_memory && self.flags() & flags::CALL != 0, kinds::ALLOCATION)
            | kinds::RELATIONS
    }

    pub fn flags(&self) -> Flags {
        self.attachments.iter().fold(0, |all, attachment| all | attachment.flags)
    }

    pub fn of(&self, session: &Session) -> Option<&Attachment> {
        self.attachments.iter().find(|attachment| attachment.session.is(session))
    }

    /// The attachments that have any of these flags.
    pub fn with(&self, flags: Flags) -> impl Iterator<Item = &Attachment> {
        self.attachments.iter().filter(move |attachment| attachment.flags & flags != 0)
    }

    pub fn report(&self, cx: &Context, flags: Flags, report: Report<'_>) {
        self.with(flags).for_each(|attachment| attachment.report(cx, report));
    }
}

impl Attachment {
    pub fn report(&self, cx: &Context, report: Report<'_>) {
        if let (Tracer::Receiver(tracer), Some(address)) = (&self.tracer, report.tracee.decode())
            && !tracer.exists()
        {
            // This ends the tracing, and so its cost.
            attachment(cx, address, &self.session);
        } else if !(cx.process().flags().sensitive && report.tracee.is(cx.process().pid.term())) {
            self.tracer.report(cx, self.flags, report);
        }
    }
}
