//! Calling a NIF: on the scheduler, on a dirty thread, or again later.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_uint};
use std::sync::Arc;

use parking_lot::Mutex;
use purlin_term::{Atom, OwnedTerm, Pid, Resource, atom};
use purlin_vm::code::nif::Nif;
use purlin_vm::execution::TIME_SLICE;
use purlin_vm::scheduler::{self, DIRTY_CPU, DIRTY_IO};
use purlin_vm::{BifResult, Context, Raise, bif};
use smallvec::SmallVec;

use crate::env::{Env, Place, enif_make_badarg};
use crate::ffi::{Array, Term, Text, Word};
use crate::halt;
use crate::library::Library;
use crate::text::{LATIN1, atom_from};

pub type Entry = extern "C" fn(&Env, c_int, *const Word) -> Word;

pub const CPU_BOUND: c_uint = 1;
pub const IO_BOUND: c_uint = 2;

thread_local! {
    /// One more than the flags of the jobs that this thread runs, and 0 if it has run none.
    static THREAD_TYPE: Cell<c_uint> = const { Cell::new(0) };
}

/// The processes that wait for a dirty thread, with the function that each has called.
static DIRTY_CALLS: Mutex<BTreeMap<Pid, (Atom, Atom, usize)>> = Mutex::new(BTreeMap::new());

pub fn dirty_call(pid: Pid) -> Option<(Atom, Atom, usize)> {
    DIRTY_CALLS.lock().get(&pid).copied()
}

#[derive(Clone, Copy)]
pub struct Job {
    pub name: Atom,
    pub entry: Entry,
    pub flags: c_uint,
}

#[derive(Clone)]
pub struct Function {
    pub library: Arc<Library>,
    pub job: Job,
}

/// What the term that comes with it means.
enum Ending {
    Value,
    /// `{Reason, StackTraceEntry}`.
    Exception,
    /// The tuple of the arguments.
    Scheduled(Function),
}

impl Nif for Function {
    fn call<'a>(&self, cx: &'a Context, arguments: &'a [purlin_term::Term<'a>]) -> BifResult<'a> {
        let pool = match self.job.flags {
            CPU_BOUND => &DIRTY_CPU,
            IO_BOUND => &DIRTY_IO,
            _ => {
                let (ending, term) = self.run(&Env::of_process(cx, &self.library), arguments);
                return finish(cx, ending, term);
            }
        };
        // The job works on copies, so the process may be collected or killed meanwhile.
        let (function, caller) = (self.clone(), cx.process().pid);
        DIRTY_CALLS.lock().insert(caller, (self.library.module, self.job.name, arguments.len()));
        let arguments = OwnedTerm::new(cx.tuple(arguments));
        let work = move || {
            let env = Env { caller: Some(caller), ..Env::apart(Some(&function.library)) };
            let (ending, term) = function.run(&env, arguments.get().as_tuple().unwrap_or_default());
            DIRTY_CALLS.lock().remove(&caller);
            (ending, OwnedTerm::new(term))
        };
        Err(cx.run_dirty(pool, work, |cx, (ending, term)| finish(cx, ending, term.move_to(cx))))
    }
}

impl Function {
    fn run<'a>(&self, env: &Env, arguments: &[purlin_term::Term<'a>]) -> (Ending, purlin_term::Term<'a>) {
        THREAD_TYPE.set(self.job.flags + 1);
        let words: SmallVec<[Word; 8]> = arguments.iter().map(|&argument| argument.into()).collect();
        let call = || (self.job.entry)(env, words.len() as c_int, words.as_ptr());
        let result = if self.library.delays_halt.get().is_some() { halt::delaying(call) } else { call() };
        let reason = match (env.exception.get(), env.scheduled.get()) {
            (Some(reason), ..) => reason,
            (_, Some((job, arguments))) => {
                return (Ending::Scheduled(Function { library: self.library.clone(), job }), arguments);
            }
            _ if result != Word::NONE => return (Ending::Value, result.get()),
            _ => atom!("nif_returned_no_term").term(),
        };
        let heap = env.heap();
        let entry = (self.library.module, self.job.name, heap.list(arguments.iter().copied()), Term::NIL);
        (Ending::Exception, heap.make((reason, entry)))
    }
}

fn finish<'a>(cx: &'a Context, ending: Ending, term: purlin_term::Term<'a>) -> BifResult<'a> {
    match ending {
        Ending::Value => Ok(term),
        Ending::Exception => {
            Err(term.decode().map_or(Raise::BADARG, |(reason, entry)| Raise::error_as(reason, entry)))
        }
        Ending::Scheduled(next) => Err(cx.yield_then(&RESUME, &[cx.resource(Resource::new(next, 0)), term])),
    }
}

#[bif]
fn resume<'a>(
    cx: &'a Context,
    function: purlin_term::Term<'a>,
    arguments: &'a [purlin_term::Term<'a>],
) -> BifResult<'a> {
    function.as_resource().and_then(Resource::get::<Function>).ok_or(Raise::BADARG)?.call(cx, arguments)
}

/// Runs a callback later, when no lock of the runtime or of a library is held.
pub fn defer(callback: impl FnOnce() + Send + 'static) {
    scheduler::defer(|| {
        mark_scheduler_thread();
        callback();
    });
}

pub fn mark_scheduler_thread() {
    THREAD_TYPE.set(1);
}

#[unsafe(no_mangle)]
extern "C" fn enif_thread_type() -> c_uint {
    THREAD_TYPE.get()
}

#[unsafe(no_mangle)]
extern "C" fn enif_schedule_nif(
    env: &Env,
    name: Text,
    flags: c_uint,
    entry: Entry,
    count: c_uint,
    arguments: Array<Word>,
) -> Word {
    let Some(name) = atom_from(name.bytes(), LATIN1).filter(|_| flags <= IO_BOUND) else {
        return enif_make_badarg(env);
    };
    env.scheduled.set(Some((
        Job { name, entry, flags },
        env.heap().tuple_from(count as usize, arguments.terms(count as usize)),
    )));
    Word::NONE
}

#[unsafe(no_mangle)]
extern "C" fn enif_consume_timeslice(env: &Env, percent: c_int) -> c_int {
    let Place::Process(cx) = env.place else { return 0 };
    cx.charge(TIME_SLICE as usize * percent.clamp(1, 100) as usize / 100);
    (cx.reductions_left() <= 0).into()
}
