//! Counts the processes. One that sleeps is read where it lies, and the others are asked to describe themselves.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use purlin_term::callable::CallableName;
use purlin_term::{Atom, Pid, atom};
use purlin_vm::process::{self, table};
use purlin_vm::{Context, scheduler, time};

use crate::inspection::brief;
use crate::protocol;

/// A process that takes longer has its answer used by the next census.
const PATIENCE: Duration = Duration::from_millis(500);
/// Measuring a longer mailbox would hold up its senders.
const SHORT_MAILBOX: usize = 256;

type Call = (Atom, Atom, usize);

/// A process, before any text is made of it.
#[derive(Clone)]
pub struct Entry {
    pub pid: Pid,
    /// Its parent, if they are linked.
    pub keeper: Option<Pid>,
    label: Option<String>,
    initial_call: Option<Call>,
    current_function: Option<Call>,
    reductions: u64,
    pub rate: u64,
    pub memory: usize,
    pub messages: usize,
    has_answered: bool,
}

impl Entry {
    fn unanswered(pid: Pid) -> Entry {
        Entry {
            pid,
            keeper: None,
            label: None,
            initial_call: None,
            current_function: None,
            reductions: 0,
            rate: 0,
            memory: 0,
            messages: 0,
            has_answered: false,
        }
    }

    fn of(cx: &Context) -> Entry {
        let process = cx.process();
        let noted = |key: Atom| cx.dictionary_get(key.term()).filter(|_| !process.flags().sensitive);
        let spawned_as = match (process.initial_call.module, process.initial_call.name) {
            (module, CallableName::Export(name)) => Some((module, name, process.initial_call.arity as usize)),
            (_, CallableName::Lambda(_)) => None,
        };
        let is_linked = |parent: &Pid| {
            process
                .existing_relations()
                .is_some_and(|relations| relations.links.contains_key(&(*parent).into()))
        };
        Entry {
            pid: process.pid,
            keeper: process.parent.filter(is_linked),
            label: noted(atom!("$process_label")).map(brief),
            initial_call: noted(atom!("$initial_call")).and_then(|call| call.decode()).or(spawned_as),
            current_function: cx.current_function(),
            reductions: cx.reductions_used(),
            rate: 0,
            memory: purlin_system_bifs::process_bytes(cx),
            messages: process.message_count(),
            has_answered: true,
        }
    }

    pub fn is_supervisor(&self) -> bool {
        self.initial_call
            .is_some_and(|call| call.0 == atom!("supervisor") || call.0 == atom!("supervisor_bridge"))
    }

    pub fn row(&self) -> protocol::Process {
        let call = |(module, name, arity): Call| format!("{module}:{name}/{arity}");
        protocol::Process {
            id: self.pid.0,
            pid: self.pid.term().to_string(),
            name: table::name_of(self.pid).map(|name| name.text().into()).or_else(|| self.label.clone()),
            initial_call: self.initial_call.map(call),
            current_function: self.current_function.map(call),
            reductions: self.reductions,
            reductions_per_second: self.rate,
            memory: self.memory,
            messages: self.messages,
            has_answered: self.has_answered,
        }
    }
}

/// What is remembered of a slot of the process table.
#[derive(Clone, Copy, Default)]
struct Former {
    pid: Option<Pid>,
    reductions: u64,
    time: u64,
    is_asked: bool,
}

/// The slot, the time, and the process unless it has ended.
type Answer = (usize, u64, Option<Entry>);

pub struct Census {
    cx: Box<Context>,
    slots: Vec<Former>,
    latest: Option<u64>,
    sender: mpsc::Sender<Answer>,
    answers: mpsc::Receiver<Answer>,
    unanswered: usize,
}

impl Census {
    pub fn new() -> Census {
        let (cx, (sender, answers)) = (Context::new(scheduler::Local { index: 0 }), mpsc::channel());
        Census { cx, slots: Vec::new(), latest: None, sender, answers, unanswered: 0 }
    }

    /// Shows `visit` each process once.
    pub fn take(&mut self, mut visit: impl FnMut(Entry)) {
        let start = time::monotonic();
        let used = table::slot_count();
        self.slots.resize(used, Former::default());
        for (slot, pid) in table::pids_from(0).take_while(|&(slot, _)| slot < used) {
            if self.slots[slot].is_asked {
                continue;
            }
            let look = |cx: &Context| (cx.process().message_count() <= SHORT_MAILBOX).then(|| Entry::of(cx));
            match table::look_at_sleeper(pid, &mut self.cx, look).flatten() {
                Some(entry) => visit(self.with_rate(slot, time::monotonic(), entry)),
                None => self.ask(slot, pid),
            }
        }
        let deadline = Instant::now() + PATIENCE;
        while self.unanswered > 0
            && let Ok((slot, time, entry)) =
                self.answers.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            (self.slots[slot].is_asked, self.unanswered) = (false, self.unanswered - 1);
            entry.into_iter().for_each(|entry| visit(self.with_rate(slot, time, entry)));
        }
        if self.unanswered > 0 {
            let is_silent = |&(slot, _): &(usize, Pid)| self.slots.get(slot).is_some_and(|it| it.is_asked);
            table::pids_from(0).filter(is_silent).for_each(|(_, pid)| visit(Entry::unanswered(pid)));
        }
        self.latest = Some(start);
    }

    fn ask(&mut self, slot: usize, pid: Pid) {
        /// Answers even if the process exits with the request unserved.
        struct Reply(mpsc::Sender<Answer>, usize, Option<Entry>);

        impl Drop for Reply {
            fn drop(&mut self) {
                _ = self.0.send((self.1, time::monotonic(), self.2.take()));
            }
        }

        (self.slots[slot].is_asked, self.unanswered) = (true, self.unanswered + 1);
        let reply = Reply(self.sender.clone(), slot, None);
        process::request(pid, move |target| {
            let mut reply = reply;
            reply.2 = target.map(|cx| Entry::of(cx));
            drop(reply);
        });
    }

    fn with_rate(&mut self, slot: usize, time: u64, entry: Entry) -> Entry {
        let now = Former { pid: Some(entry.pid), reductions: entry.reductions, time, is_asked: false };
        let former = std::mem::replace(&mut self.slots[slot], now);
        let (before, since) = match former.pid == now.pid {
            true => (former.reductions, Some(former.time)),
            false => (0, self.latest),
        };
        let rate = since
            .map_or(0, |since| rate(entry.reductions.saturating_sub(before), time.saturating_sub(since)));
        Entry { rate, ..entry }
    }
}

pub fn rate(count: u64, nanoseconds: u64) -> u64 {
    (count as f64 * 1e9 / nanoseconds.max(1) as f64) as u64
}
