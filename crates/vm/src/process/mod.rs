//! Processes: their state, and the signals by which they affect each other.
//!
//! A [`Process`] has one owner at a time: a scheduler, a run queue, or its slot in the [`table`] while
//! it waits. Everything else reaches it by a [`Signal`], which it handles itself.

mod dictionary;
mod exit;
mod heap_limit;
mod literals;
mod mailbox;
pub mod ports;
pub mod receive;
pub mod registry;
pub mod relations;
pub mod report;
mod request;
mod signal;
pub mod table;

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::sync::atomic::{AtomicBool, Ordering};

pub use exit::{add_exit_hook, set_wind_down};
pub(crate) use exit::{finish, uncaught_reason};
pub(crate) use literals::release_literals_when_dropped;
pub use mailbox::EncodedMessage;
use parking_lot::RwLock;
use purlin_term::memory::Collector;
use purlin_term::{Atom, Callable, OwnedTerm, Pid, Term, atom};
pub use receive::send;
pub use request::{Responder, request, request_with_priority};
pub use signal::{Address, ExitKind, Signal, send_signal};

use self::dictionary::Dictionary;
use self::mailbox::Mailbox;
use self::relations::Relations;
use crate::execution::Execution;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Low,
    #[default]
    Normal,
    High,
    Max,
}

impl Priority {
    pub const ALL: [Priority; 4] = [Priority::Low, Priority::Normal, Priority::High, Priority::Max];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MaxHeapSize {
    /// In words. 0 is no limit.
    pub size: usize,
    pub kill: bool,
    pub error_logger: bool,
    pub include_shared_binaries: bool,
}

/// The flags that few processes change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flags {
    pub error_handler: Option<Atom>,
    pub min_heap_size: usize,
    pub min_bin_vheap_size: usize,
    pub fullsweep_after: usize,
    pub max_heap_size: MaxHeapSize,
    pub off_heap_messages: bool,
    pub sensitive: bool,
    pub async_dist: bool,
    pub save_calls: u16,
    /// The scheduler that it asked for, or 0. Processes are not bound, so nothing acts on it.
    pub scheduler: u16,
}

impl Flags {
    pub const DEFAULT: Flags = Flags {
        error_handler: None,
        min_heap_size: 233,
        min_bin_vheap_size: 46422,
        fullsweep_after: 65535,
        max_heap_size: MaxHeapSize {
            size: 0,
            kill: true,
            error_logger: true,
            include_shared_binaries: false,
        },
        off_heap_messages: false,
        sensitive: false,
        async_dist: false,
        save_calls: 0,
        scheduler: 0,
    };
}

static INITIAL_FLAGS: RwLock<Flags> = RwLock::new(Flags::DEFAULT);
static HAS_INITIAL_FLAGS: AtomicBool = AtomicBool::new(false);

/// The flags that a spawned process starts with.
#[inline]
pub fn initial_flags() -> Flags {
    if HAS_INITIAL_FLAGS.load(Ordering::Acquire) { *INITIAL_FLAGS.read() } else { Flags::DEFAULT }
}

pub fn set_initial_flags(flags: Flags) {
    let mut initial = INITIAL_FLAGS.write();
    *initial = flags;
    HAS_INITIAL_FLAGS.store(flags != Flags::DEFAULT, Ordering::Release);
}

/// The state of a process that only the scheduler running it touches.
pub struct Process {
    pub pid: Pid,
    pub execution: Execution,
    pub parent: Option<Pid>,
    pub initial_call: &'static Callable,
    pub priority: Cell<Priority>,
    pub traps_exits: Cell<bool>,
    /// The node ends if a system process does.
    pub is_system: bool,
    pub is_hibernating: Cell<bool>,
    /// The process does not run while this is above 0, but still handles signals.
    pub suspensions: Cell<u32>,
    /// Set by `Pause::Wait`, and cleared by a message, a timeout or an answer.
    pub(crate) waiting: Cell<bool>,
    /// Its next turn is only for handling signals, since processes of this priority are waiting.
    pub(crate) held_back_by: Cell<Option<Priority>>,
    slot: &'static table::Slot,
    group_leader: RefCell<OwnedTerm>,
    mailbox: RefCell<Mailbox>,
    timeout: receive::Timeout,
    dictionary: RefCell<Option<Box<Dictionary>>>,
    relations: RefCell<Option<Box<Relations>>>,
    flags: RefCell<Option<Box<Flags>>>,
    /// Present while there is something to do at rest.
    pending: RefCell<Option<Box<Pending>>>,
    answer: Cell<Option<request::Answer>>,
}

#[derive(Default)]
struct Pending {
    requests: Vec<request::Request>,
    tasks: crate::scheduler::Levels<request::Request>,
    exit_reason: Option<OwnedTerm>,
}

// SAFETY: a process owns all the memory that it points at, apart from literals and code.
unsafe impl Send for Process {}

impl Process {
    /// A process that has a pid and takes signals, and that runs once it is given to
    /// [`scheduler::make_runnable`](crate::scheduler::make_runnable). None if the table is full.
    pub fn new(
        callable: &'static Callable,
        arguments: &[Term<'_>],
        parent: Option<&Process>,
    ) -> Option<Box<Process>> {
        let (pid, slot) = table::allocate()?;
        Some(Box::new(Process {
            pid,
            execution: Execution::new(callable, arguments),
            parent: parent.map(|parent| parent.pid),
            initial_call: callable,
            priority: Cell::default(),
            traps_exits: Cell::new(false),
            is_system: false,
            is_hibernating: Cell::new(false),
            suspensions: Cell::new(0),
            waiting: Cell::new(false),
            held_back_by: Cell::new(None),
            slot,
            group_leader: RefCell::new(
                parent.map_or_else(|| OwnedTerm::new(pid.term()), |parent| parent.group_leader().clone()),
            ),
            mailbox: RefCell::default(),
            timeout: receive::Timeout::default(),
            dictionary: RefCell::default(),
            relations: RefCell::default(),
            flags: RefCell::default(),
            pending: RefCell::default(),
            answer: Cell::new(None),
        }))
    }

    /// Shows the collector every heap term that this struct holds outside `execution`.
    pub fn visit_roots(&mut self, collector: &mut Collector, full: bool) {
        self.mailbox.get_mut().visit_roots(full, |root| collector.visit(root));
        if let Some(dictionary) = self.dictionary.get_mut() {
            dictionary.visit_roots(full, |root| collector.visit(root));
        }
    }

    /// The module that is called for undefined functions.
    pub fn error_handler(&self) -> Atom {
        self.flags().error_handler.unwrap_or_else(|| atom!("error_handler"))
    }

    #[inline]
    pub fn flags(&self) -> Flags {
        self.flags.borrow().as_deref().copied().unwrap_or(Flags::DEFAULT)
    }

    pub fn set_flags(&self, flags: Flags) {
        if flags.min_heap_size != self.flags().min_heap_size {
            self.execution.set_min_heap_words(flags.min_heap_size);
        }
        self.flags.replace((flags != Flags::DEFAULT).then(|| Box::new(flags)));
    }

    pub fn group_leader(&self) -> Ref<'_, OwnedTerm> {
        self.group_leader.borrow()
    }

    pub fn set_group_leader(&self, leader: OwnedTerm) {
        self.group_leader.replace(leader);
    }

    /// Release this before handling signals.
    #[inline]
    pub fn relations(&self) -> RefMut<'_, Relations> {
        RefMut::map(self.relations.borrow_mut(), |relations| &mut **relations.get_or_insert_default())
    }

    /// Like `relations`, but allocates nothing for a process that never had any.
    pub fn existing_relations(&self) -> Option<Ref<'_, Relations>> {
        Ref::filter_map(self.relations.borrow(), Option::as_deref).ok()
    }

    #[inline]
    pub fn observed_kinds(&self) -> u16 {
        self.slot.observed.load(Ordering::Relaxed)
    }

    pub fn is_waiting(&self) -> bool {
        self.waiting.get()
    }

    /// Whether an exit signal has ended the process, which stops when it next comes to rest.
    #[inline]
    pub fn is_doomed(&self) -> bool {
        self.pending.borrow().as_ref().is_some_and(|pending| pending.exit_reason.is_some())
    }

    #[inline]
    pub(crate) fn can_run(&self) -> bool {
        !self.waiting.get() && self.suspensions.get() == 0
    }

    pub(crate) fn has_signals(&self) -> bool {
        self.slot.has_signals()
    }

    #[inline]
    pub(crate) fn has_work_at_rest(&self) -> bool {
        self.pending.borrow().is_some()
    }
}
