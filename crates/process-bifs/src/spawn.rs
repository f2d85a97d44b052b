//! Starting processes.

use purlin_term::identifier::next_reference_id;
use purlin_term::{Atom, List, Pid, Term, atom};
use purlin_vm::process::relations::Watched;
use purlin_vm::process::{Flags, Priority, Process, initial_flags, report};
use purlin_vm::{BifResult, Context, Raise, bif, scheduler};

use crate::flags::{parse_priority, write_flag};
use crate::monitors::MonitorOptions;
use crate::options::{bad_option, call_arguments, has_priority, name_of, option_list};

const SPAWN_REDUCTIONS: usize = 40;

struct Options<'a> {
    /// Present for a link, and true if that has priority.
    link: Option<bool>,
    monitor: Option<MonitorOptions<'a>>,
    priority: Priority,
    flags: Flags,
}

impl<'a> Options<'a> {
    fn new() -> Self {
        Options { link: None, monitor: None, priority: Priority::Normal, flags: initial_flags() }
    }

    /// None if the option is not valid.
    fn add(&mut self, option: Term<'a>) -> Option<()> {
        let (name, value) = option
            .as_atom()
            .map(|name| (name, None))
            .or_else(|| option.decode::<(Atom, Term<'a>)>().map(|(name, value)| (name, Some(value))))?;
        match name.text() {
            "link" => self.link = Some(has_priority(value).ok()?),
            "monitor" => self.monitor = Some(MonitorOptions::parse(value.unwrap_or(Term::NIL))?),
            "priority" => self.priority = parse_priority(value?)?,
            "error_handler" | "sensitive" | "save_calls" => return None,
            name => write_flag(&mut self.flags, name, value?)?,
        }
        Some(())
    }
}

/// A child that is not yet runnable, and is linked if the options say so.
fn create(
    cx: &Context,
    call: (Atom, Atom, List<'_>),
    options: &Options<'_>,
) -> BifResult<'static, Box<Process>> {
    let (parent, arguments) = (cx.process(), call_arguments(call.2)?);
    let Some(child) =
        Process::new(cx.export(call.0, call.1, arguments.len() as u32), &arguments, Some(parent))
    else {
        report::error(parent, cx, "~s~n", &[cx.string("Too many processes\n")]);
        return Err(Raise::SYSTEM_LIMIT);
    };
    cx.charge(SPAWN_REDUCTIONS);
    child.priority.set(options.priority);
    child.set_flags(options.flags);
    if let Some(priority) = options.link {
        parent.add_link(child.pid.into(), priority);
        child.add_link(parent.pid.into(), false);
    }
    Ok(child)
}

fn watch<'a>(cx: &'a Context, child: &Process, options: MonitorOptions<'a>) -> Term<'a> {
    let id = next_reference_id();
    child.relations().watchers.insert(id, cx.process().pid.into());
    options.install(cx, id, Watched::Local { target: child.pid.into(), name: None })
}

fn start(child: Box<Process>) -> Pid {
    let pid = child.pid;
    scheduler::make_runnable(child);
    pid
}

#[bif("erlang:spawn/3", writes)]
fn spawn<'a>(cx: &'a Context, module: Atom, function: Atom, arguments: List<'a>) -> BifResult<'a, Pid> {
    create(cx, (module, function, arguments), &Options::new()).map(start)
}

#[bif("erlang:spawn_link/3", writes)]
fn spawn_link<'a>(cx: &'a Context, module: Atom, function: Atom, arguments: List<'a>) -> BifResult<'a, Pid> {
    create(cx, (module, function, arguments), &Options { link: Some(false), ..Options::new() }).map(start)
}

#[bif("erlang:spawn_opt/4", writes)]
fn spawn_opt<'a>(
    cx: &'a Context,
    module: Atom,
    function: Atom,
    arguments: List<'a>,
    list: Term<'a>,
) -> BifResult<'a> {
    let mut options = Options::new();
    option_list(Some(list))?.try_for_each(|option| options.add(option)).ok_or_else(bad_option)?;
    let child = create(cx, (module, function, arguments), &options)?;
    let monitor = options.monitor.map(|monitor| watch(cx, &child, monitor));
    let pid = start(child);
    Ok(monitor.map_or(pid.term(), |monitor| cx.make((pid, monitor))))
}

#[bif("erts_internal:spawn_system_process/3", writes)]
fn spawn_system_process<'a>(
    cx: &'a Context,
    module: Atom,
    function: Atom,
    arguments: List<'a>,
) -> BifResult<'a, Pid> {
    let mut child = create(cx, (module, function, arguments), &Options::new())?;
    child.is_system = true;
    Ok(start(child))
}

/// Its caller turns the atoms `badarg` and `badopt` into errors.
#[bif("erts_internal:spawn_request/4", writes)]
fn spawn_request<'a>(
    cx: &'a Context,
    module: Term<'a>,
    function: Term<'a>,
    arguments: Term<'a>,
    list: Term<'a>,
) -> Term<'a> {
    let (Some(module), Some(function), Some(arguments)) =
        (module.as_atom(), function.as_atom(), arguments.as_list())
    else {
        return atom::BADARG.term();
    };
    let Some(list) = list.as_list() else { return atom!("badopt").term() };
    let (mut options, mut are_valid) = (Options::new(), true);
    let (mut tag, mut replies) = (atom!("spawn_reply").term(), "yes");
    for option in list {
        match option.decode::<(Atom, Term<'a>)>().map(|(name, value)| (name.text(), value, name_of(value))) {
            Some(("reply_tag", value, _)) => tag = value,
            Some(("reply", _, Some(when @ ("yes" | "no" | "error_only" | "success_only")))) => replies = when,
            _ => are_valid &= options.add(option).is_some(),
        }
    }
    let child = are_valid.then(|| create(cx, (module, function, arguments), &options).ok()).flatten();
    let monitor = child.as_ref().zip(options.monitor).map(|(child, monitor)| watch(cx, child, monitor));
    let request = monitor.unwrap_or_else(|| cx.reference(next_reference_id(), None));
    if let Some(child) = child {
        if matches!(replies, "yes" | "success_only") {
            cx.post(cx.make((tag, request, atom::OK, child.pid)), false);
        }
        start(child);
    } else if matches!(replies, "yes" | "error_only") {
        let reason = if are_valid { atom::SYSTEM_LIMIT } else { atom!("badopt") };
        cx.post(cx.make((tag, request, atom::ERROR, reason)), false);
    }
    request
}

/// A request to this node is complete by the time it returns, so none can be abandoned.
#[bif("erlang:spawn_request_abandon/1", writes)]
fn spawn_request_abandon(request: Term<'_>) -> BifResult<'static, bool> {
    request.is_reference().then_some(false).ok_or(Raise::BADARG)
}
