//! `save_calls`. A process with that flag is interpreted, so no other pays for it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::LazyLock;

use parking_lot::Mutex;
use purlin_term::callable::CallableName;
use purlin_term::{Atom, Callable, Pid, Term, atom};

use super::Context;
use crate::code::bytecode::{Callee, Op, Position};
use crate::code::{Function, watch};
use crate::process::{Flags, add_exit_hook, receive, table};

#[derive(Clone, Copy)]
enum Saved {
    Call(Atom, Atom, usize),
    /// `send`, `receive` or `timeout`.
    Event(Atom),
}

/// The oldest first.
static SAVED: LazyLock<Mutex<BTreeMap<Pid, VecDeque<Saved>>>> = LazyLock::new(|| {
    add_exit_hook(|cx, _| forget(cx.process().pid));
    Mutex::default()
});

fn forget(pid: Pid) {
    if SAVED.lock().remove(&pid).is_some() {
        watch::count_saving_process(false);
    }
}

/// None for the code of a fun, which is not called by name.
fn call_of(callable: &Callable) -> Option<Saved> {
    let CallableName::Export(name) = callable.name else { return None };
    Some(Saved::Call(callable.module, name, callable.arity as usize))
}

impl Context {
    /// Empties the list of a process at rest, and sets its length. Returns the former length.
    pub fn set_saved_calls(&mut self, save_calls: u16) -> u16 {
        let (pid, former) = (self.process().pid, self.process().flags());
        self.process().set_flags(Flags { save_calls, ..former });
        forget(pid);
        if save_calls != 0 && table::watch_exit(pid) {
            SAVED.lock().insert(pid, VecDeque::new());
            watch::count_saving_process(true);
            self.leave_native_frames(|_| true);
        }
        former.save_calls
    }

    /// As `process_info(_, last_calls)` gives them.
    pub fn saved_calls(&self) -> Term<'_> {
        let saved = self.saves_calls().then(|| SAVED.lock().get(&self.process().pid).cloned()).flatten();
        saved.map_or(Term::bool(false), |saved| {
            self.list(saved.into_iter().map(|saved| match saved {
                Saved::Call(module, name, arity) => self.make((module, name, arity)),
                Saved::Event(name) => name.term(),
            }))
        })
    }

    #[inline(always)]
    pub(super) fn saves_calls(&self) -> bool {
        watch::is_any_bif_watched() && self.process().flags().save_calls != 0
    }

    /// Saves what the instruction at `position` is about to do, if that is of interest.
    pub(super) fn save_call(&self, function: &Function, position: Position) {
        let flags = self.process().flags();
        let Some(saved) = self.describe_call(function, position) else { return };
        if let Some(list) = SAVED.lock().get_mut(&self.process().pid)
            && !(flags.sensitive && matches!(saved, Saved::Call(..)))
        {
            if list.len() >= flags.save_calls.into() {
                list.pop_front();
            }
            list.push_back(saved);
        }
    }

    fn describe_call(&self, function: &Function, position: Position) -> Option<Saved> {
        if let Some(callable) = function.bif_called_at(position) {
            return call_of(callable);
        }
        // SAFETY: the instruction is a call, whose arguments and fun are in the X registers.
        let x = |index: u32| unsafe { *self.registers().add(index as usize) };
        match function.code().instructions[position as usize].op {
            Op::Helper { bif, .. } if std::ptr::eq(bif, &receive::REMOVE_MESSAGE) => {
                Some(Saved::Event(atom!("receive")))
            }
            Op::Helper { bif, .. } if std::ptr::eq(bif, &receive::END_TIMED_OUT_RECEIVE) => {
                Some(Saved::Event(atom!("timeout")))
            }
            Op::Helper { bif, .. } if (bif.module, bif.name) == ("erlang", "send") => {
                Some(Saved::Event(atom!("send")))
            }
            Op::Call { callee, arity } | Op::TailCall { callee, arity } => match callee {
                Callee::Export(callable) => call_of(callable),
                Callee::Fun => call_of(x(arity).as_fun()?.callable),
                Callee::Bif(bif) if (bif.name, arity) == ("apply", 3) => {
                    Some(Saved::Call(x(0).as_atom()?, x(1).as_atom()?, x(2).list_length()?))
                }
                Callee::Bif(bif) if bif.name == "apply" => call_of(x(0).as_fun()?.callable),
                Callee::Bif(_) | Callee::Local(_) => None,
            },
            _ => None,
        }
    }
}
