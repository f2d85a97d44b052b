//! Calling a NIF: on the scheduler, on a dirty thread, or again later.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_uint};
use std::sync::Arc;

use parking_lot::Mutex;
use purlin_term::{Atom, OwnedTerm, Pid, Resource, Term, atom};
use purlin_vm::code::nif::Nif;
use purlin_vm::execution::TIME_SLICE;
use purlin_vm::scheduler::{self, DIRTY_CPU, DIRTY_IO};
use purlin_vm::{BifResult, Context, Raise, bif};
use smallvec::SmallVec;

use crate::env::{Env, Place, enif_make_badarg};
use crate::ffi::{Array, Text, Word};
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
    /// `{Reason, Origin}`.
    Exception,
    /// `{ArgumentsTuple, Origin}`.
    Scheduled(Function),
}

impl Nif for Function {
    fn call<'a>(&self, cx: &'a Context, arguments: &'a [Term<'a>]) -> BifResult<'a> {
        self.proceed(cx, arguments, Term::NIL)
    }
}

impl Function {
    /// `origin` is the stack trace entry of the call that Erlang code made, or `[]` if this is that call.
    fn proceed<'a>(&self, cx: &'a Context, arguments: &'a [Term<'a>], origin: Term<'a>) -> BifResult<'a> {
        let pool = match self.job.flags {
            CPU_BOUND => &DIRTY_CPU,
            IO_BOUND => &DIRTY_IO,
            _ => {
                let (ending, term) = self.run(&Env::of_process(cx, &self.library), arguments, origin);
                return finish(cx, ending, term);
            }
        };
        // The job works on copies, so the process may be collected or killed meanwhile.
        let (function, caller) = (self.clone(), cx.process().pid);
        DIRTY_CALLS.lock().insert(caller, (self.library.module, self.job.name, arguments.len()));
        let (arguments, origin) = (OwnedTerm::new(cx.tuple(arguments)), OwnedTerm::new(origin));
        let work = move || {
            let env = Env { caller: Some(caller), ..Env::apart(Some(&function.library)) };
            let (ending, term) =
                function.run(&env, arguments.get().as_tuple().unwrap_or_default(), origin.get());
            DIRTY_CALLS.lock().remove(&caller);
            (ending, OwnedTerm::new(term))
        };
        Err(cx.run_dirty(pool, work, |cx, (ending, term)| finish(cx, ending, term.move_to(cx))))
    }

    fn run<'a>(&self, env: &Env, arguments: &[Term<'a>], origin: Term<'a>) -> (Ending, Term<'a>) {
        THREAD_TYPE.set(self.job.flags + 1);
        let words: SmallVec<[Word; 8]> = arguments.iter().map(|&argument| argument.into()).collect();
        let call = || (self.job.entry)(env, words.len() as c_int, words.as_ptr());
        let result = if self.library.delays_halt.get().is_some() { halt::delaying(call) } else { call() };
        let (ending, term) = match (env.exception.get(), env.scheduled.get()) {
            (Some(reason), ..) => (Ending::Exception, reason),
            (_, Some((job, next))) => {
                (Ending::Scheduled(Function { library: self.library.clone(), job }), next)
            }
            _ if result != Word::NONE => return (Ending::Value, result.get()),
            _ => (Ending::Exception, atom!("nif_returned_no_term").term()),
        };
        let heap = env.heap();
        let entry = || (self.library.module, self.job.name, heap.list(arguments.iter().copied()), Term::NIL);
        (ending, heap.make((term, if origin.is_nil() { heap.make(entry()) } else { origin })))
    }
}

fn finish<'a>(cx: &'a Context, ending: Ending, term: Term<'a>) -> BifResult<'a> {
    let parts = || term.decode::<(Term<'a>, Term<'a>)>().ok_or(Raise::BADARG);
    match ending {
        Ending::Value => Ok(term),
        Ending::Exception => parts().and_then(|(reason, origin)| Err(Raise::error_as(reason, origin))),
        Ending::Scheduled(next) => {
            let (arguments, origin) = parts()?;
            Err(cx.yield_then(&RESUME, &[cx.resource(Resource::new(next, 0)), arguments, origin]))
        }
    }
}

#[bif]
fn resume<'a>(
    cx: &'a Context,
    function: Term<'a>,
    arguments: &'a [Term<'a>],
    origin: Term<'a>,
) -> BifResult<'a> {
    let function = function.as_resource().and_then(Resource::get::<Function>).ok_or(Raise::BADARG)?;
    function.proceed(cx, arguments, origin)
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
