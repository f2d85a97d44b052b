//! Trace sessions, each with settings that the others do not see.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use parking_lot::{Mutex, RwLock};
use purlin_term::{Atom, Heap, Resource, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif, observer, scheduler};

use crate::match_spec::Filter;
use crate::monitor::Monitor;
use crate::patterns::{self, Pattern};
use crate::system_profile;
use crate::tracee::{self, Attachment};
use crate::tracer::Tracer;

pub struct Session {
    name: Atom,
    /// None for the one that `erlang:trace/3` uses.
    number: Option<u64>,
    pub tracer: Option<Tracer>,
    is_destroyed: AtomicBool,
    pub settings: RwLock<Settings>,
}

#[derive(Default)]
pub struct Settings {
    /// None if these events are off.
    pub send: Option<Filter>,
    pub receive: Option<Filter>,
    pub on_load: Pattern,
    pub new_processes: Option<Attachment>,
    pub new_ports: Option<Attachment>,
    pub monitor: Option<Arc<Monitor>>,
}

/// The strong reference to a session.
struct Handle(Arc<Session>);

impl Drop for Handle {
    fn drop(&mut self) {
        let session = self.0.clone();
        scheduler::defer(move || _ = session.destroy());
    }
}

static LEGACY: LazyLock<Arc<Session>> = LazyLock::new(|| Session::new(atom!("legacy"), None, None));
/// The newest first.
static SESSIONS: LazyLock<RwLock<Arc<[Arc<Session>]>>> =
    LazyLock::new(|| RwLock::new([LEGACY.clone()].into()));

pub fn all() -> Arc<[Arc<Session>]> {
    SESSIONS.read().clone()
}

/// The session that a BIF's argument names. With no argument, that is the legacy one.
pub fn find(term: Option<Term<'_>>) -> BifResult<'static, Arc<Session>> {
    let Some(term) = term.filter(|&term| term != atom!("legacy")) else { return Ok(LEGACY.clone()) };
    let heap = Heap::new();
    let found = match handle(term) {
        Some(handle) => Some(handle.0.clone()).filter(|session| session.is_alive()),
        None => {
            all().iter().find(|session| purlin_term::order::equal_exact(session.term(&heap), term)).cloned()
        }
    };
    found.ok_or(Raise::BADARG.because(atom!("session").term()))
}

fn handle(term: Term<'_>) -> Option<&Handle> {
    term.decode::<(Term<'_>, Term<'_>)>()?.0.as_resource()?.get()
}

/// Tells the VM whether anything is traced. Call it after each change that may alter that.
pub fn refresh() {
    static REFRESHING: Mutex<()> = Mutex::new(());
    let _refreshing = REFRESHING.lock();
    let (mut is_on, mut kinds) =
        (tracee::any() || patterns::any() || system_profile::is_on(), system_profile::kinds());
    for session in all().iter() {
        let settings = session.settings.read();
        is_on |=
            settings.new_processes.is_some() || settings.new_ports.is_some() || settings.monitor.is_some();
        kinds |= settings.monitor.as_ref().map_or(0, |monitor| monitor.kinds());
    }
    if is_on { observer::turn_on(kinds) } else { observer::turn_off() }
}

impl Session {
    fn new(name: Atom, number: Option<u64>, tracer: Option<Tracer>) -> Arc<Session> {
        let settings =
            Settings { send: Some(Filter::ANY), receive: Some(Filter::ANY), ..Settings::default() };
        Arc::new(Session { name, number, tracer, is_destroyed: false.into(), settings: settings.into() })
    }

    pub fn is(&self, other: &Session) -> bool {
        std::ptr::eq(self, other)
    }

    pub fn is_legacy(&self) -> bool {
        self.number.is_none()
    }

    pub fn is_alive(&self) -> bool {
        !self.is_destroyed.load(SeqCst)
    }

    /// Its weak reference.
    pub fn term<'a>(&self, heap: &'a Heap) -> Term<'a> {
        heap.make((self.name, self.number.map_or(atom!("default").term(), |number| heap.make(number))))
    }

    /// False if it was destroyed already.
    fn destroy(self: &Arc<Self>) -> bool {
        if self.is_destroyed.swap(true, SeqCst) {
            return false;
        }
        let mut sessions = SESSIONS.write();
        *sessions = sessions.iter().filter(|other| !other.is(self)).cloned().collect();
        drop(sessions);
        *self.settings.write() = Settings::default();
        tracee::addresses().into_iter().for_each(|address| _ = tracee::update(address, self, |_| None));
        patterns::remove_session(self);
        refresh();
        true
    }
}

#[bif("erts_internal:trace_session_create/3")]
fn create<'a>(cx: &'a Context, name: Atom, tracer: Term<'a>, options: Term<'a>) -> BifResult<'a> {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let tracer =
        (tracer != atom::UNDEFINED).then(|| Tracer::parse(tracer).ok_or(Raise::BADARG)).transpose()?;
    if !options.is_nil() {
        return Err(Raise::BADARG);
    }
    let session = Session::new(name, Some(NEXT.fetch_add(1, SeqCst)), tracer);
    let mut sessions = SESSIONS.write();
    *sessions = [&session].into_iter().chain(sessions.iter()).cloned().collect();
    Ok(cx.make((cx.resource(Resource::new(Handle(session.clone()), 0)), session.term(cx))))
}

#[bif("erts_internal:trace_session_destroy/1")]
fn destroy(session: Term<'_>) -> BifResult<'static, bool> {
    let is_weak = session.decode::<(Atom, u64)>().is_some();
    match find(Some(session)) {
        Ok(found) if !found.is_legacy() => Ok(found.destroy()),
        Err(_) if is_weak || handle(session).is_some() => Ok(false),
        _ => Err(Raise::BADARG),
    }
}
