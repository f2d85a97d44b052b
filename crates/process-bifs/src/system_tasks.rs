//! Collecting a process, and checking what code it runs, on request.

use purlin_term::{Atom, OwnedTerm, Pid, Term, atom};
use purlin_vm::execution::Collection;
use purlin_vm::process::{request, request_with_priority, send};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::flags::parse_priority;
use crate::identity::local_pid;

#[derive(Clone, Copy)]
enum Task {
    Collect(Collection),
    CheckCode(Atom),
    /// It only shows when a task of its priority is served.
    Empty,
}

impl Task {
    fn collect(kind: Atom) -> BifResult<'static, Task> {
        match kind.text() {
            "major" => Ok(Task::Collect(Collection::Full)),
            "minor" => Ok(Task::Collect(Collection::Minor)),
            _ => Err(Raise::BADARG),
        }
    }

    fn run(self, target: Option<&mut Context>) -> bool {
        target.is_some_and(|cx| match self {
            Task::Collect(collection) => {
                cx.collect(collection);
                true
            }
            Task::CheckCode(module) => cx.runs_old_code(module),
            Task::Empty => true,
        })
    }

    fn run_on_caller(self, cx: &Context) -> Raise<'_> {
        cx.ask(cx.process().pid, move |cx| self.run(cx), |_, result| Ok(Term::bool(result)))
    }
}

#[bif("erts_internal:garbage_collect/1")]
fn garbage_collect(cx: &Context, kind: Atom) -> BifResult<'_> {
    Err(Task::collect(kind)?.run_on_caller(cx))
}

#[bif("erts_internal:check_process_code/1")]
fn check_process_code(cx: &Context, module: Atom) -> BifResult<'_> {
    Err(Task::CheckCode(module).run_on_caller(cx))
}

#[bif("erts_internal:request_system_task/3")]
fn request_task<'a>(
    cx: &'a Context,
    target: Term<'a>,
    priority: Term<'a>,
    task: Term<'a>,
) -> BifResult<'a, Atom> {
    request_task_for(cx.process().pid, target, priority, task)
}

/// A task that inherits its priority is served like any signal.
#[bif("erts_internal:request_system_task/4")]
fn request_task_for(
    requester: Pid,
    target: Term<'_>,
    priority: Term<'_>,
    task: Term<'_>,
) -> BifResult<'static, Atom> {
    let priority =
        (priority != atom!("inherit")).then(|| parse_priority(priority).ok_or(Raise::BADARG)).transpose()?;
    let Some([name, id, arguments @ ..]) = task.as_tuple() else { return Err(Raise::BADARG) };
    let (name, id) = (name.as_atom().ok_or(Raise::BADARG)?, OwnedTerm::new(*id));
    let task = match (name.text(), arguments) {
        ("garbage_collect", [kind]) => Task::collect(kind.as_atom().ok_or(Raise::BADARG)?)?,
        ("check_process_code", [module]) => Task::CheckCode(module.as_atom().ok_or(Raise::BADARG)?),
        ("system_task_test", []) => Task::Empty,
        _ => return Err(Raise::BADARG),
    };
    let serve = move |target: Option<&mut Context>| {
        let result = task.run(target);
        send(requester, OwnedTerm::build(|heap| heap.make((name, id.copy_to(heap), result))));
    };
    match (local_pid(target)?, priority) {
        (Some(pid), Some(priority)) => request_with_priority(pid, priority, serve),
        (Some(pid), None) => request(pid, serve),
        (None, _) => serve(None),
    }
    Ok(atom::OK)
}
