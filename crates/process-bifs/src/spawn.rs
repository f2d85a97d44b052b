//! Starting processes.

use purlin_dist::{Child, Replies, SpawnRequest};
use purlin_term::identifier::next_reference_id;
use purlin_term::{Atom, Callable, List, OwnedTerm, Pid, Term, atom};
use purlin_vm::observer::{self, Event};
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

/// The options that only `spawn_request` has.
struct ReplyOptions<'a> {
    tag: Term<'a>,
    replies: Replies,
}

impl<'a> ReplyOptions<'a> {
    fn new() -> Self {
        ReplyOptions {
            tag: atom!("spawn_reply").term(),
            replies: Replies { on_success: true, on_error: true },
        }
    }

    /// None if the option is not one of these.
    fn add(&mut self, option: Term<'a>) -> Option<()> {
        let (name, value) = option.decode::<(Atom, Term<'a>)>()?;
        match (name.text(), name_of(value)) {
            ("reply_tag", _) => self.tag = value,
            ("reply", Some(when @ ("yes" | "no" | "error_only" | "success_only"))) => {
                self.replies.on_success = matches!(when, "yes" | "success_only");
                self.replies.on_error = matches!(when, "yes" | "error_only");
            }
            _ => return None,
        }
        Some(())
    }
}

/// A child that is not yet runnable, and is linked if the options say so.
fn create_unannounced(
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

#[inline(always)]
fn announce<'a>(
    cx: &'a Context,
    child: &'a Process,
    call: &(Atom, Atom, List<'a>),
    options: &Options<'_>,
    request: Option<observer::SpawnRequest<'a>>,
) {
    cx.announce(|| Event::Spawn {
        child,
        call: cx.make((call.0, call.1, call.2.rest())),
        is_linked: options.link.is_some(),
        request,
    });
}

#[inline(always)]
fn create<'a>(
    cx: &'a Context,
    call: (Atom, Atom, List<'a>),
    options: &Options<'_>,
) -> BifResult<'static, Box<Process>> {
    create_unannounced(cx, call, options).inspect(|child| announce(cx, child, &call, options, None))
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
    let mut reply = ReplyOptions::new();
    for option in list {
        are_valid &= reply.add(option).or_else(|| options.add(option)).is_some();
    }
    let ReplyOptions { tag, replies } = reply;
    let call = (module, function, arguments);
    let child = are_valid.then(|| create_unannounced(cx, call, &options).ok()).flatten();
    let monitor = child.as_ref().zip(options.monitor).map(|(child, monitor)| watch(cx, child, monitor));
    let request = monitor.unwrap_or_else(|| cx.reference(next_reference_id(), None));
    if let Some(child) = child {
        let request_seen = observer::SpawnRequest { reference: request, tag, has_reply: replies.on_success };
        announce(cx, &child, &call, &options, Some(request_seen));
        if replies.on_success {
            cx.post(cx.make((tag, request, atom::OK, child.pid)), false);
        }
        start(child);
    } else if replies.on_error {
        let reason = if are_valid { atom::SYSTEM_LIMIT } else { atom!("badopt") };
        cx.post(cx.make((tag, request, atom::ERROR, reason)), false);
    }
    request
}

/// `purpose` is `spawn_request`, or `spawn_opt`, which also learns whether there is to be a monitor.
/// The caller turns the atom `badarg` into an error.
#[bif("erts_internal:dist_spawn_request/4", writes)]
fn request_remote_spawn<'a>(
    cx: &'a Context,
    node: Term<'a>,
    call: Term<'a>,
    list: Term<'a>,
    purpose: Atom,
) -> BifResult<'a> {
    let (Some(node), Some(call), Some(list)) =
        (node.as_atom(), call.decode::<(Atom, Atom, Term<'a>)>(), list.as_list())
    else {
        return Ok(atom::BADARG.term());
    };
    let Some(arity) = call.2.list_length() else { return Ok(atom::BADARG.term()) };
    let is_request = purpose == atom!("spawn_request");
    let (mut options, mut reply, mut are_valid) = (Options::new(), ReplyOptions::new(), true);
    // The other node judges the options that do not concern this one.
    let mut passed = Vec::new();
    for option in list {
        let name = option.decode::<(Term<'a>, Term<'a>)>().map_or(option, |(name, _)| name);
        match name_of(name) {
            Some("reply" | "reply_tag") => are_valid &= is_request && reply.add(option).is_some(),
            Some("link" | "monitor") => {
                are_valid &= options.add(option).is_some();
                passed.push(name);
            }
            _ => passed.push(option),
        }
    }
    let id = next_reference_id();
    let reference = options.monitor.unwrap_or_default().reference(cx, id);
    match are_valid.then(|| purlin_dist::connect(node)).flatten() {
        Some(connection) => {
            let request = SpawnRequest {
                tag: OwnedTerm::new(reply.tag),
                replies: reply.replies,
                link: options.link,
                monitor: options.monitor.map(|monitor| monitor.monitor(connection.watched())),
            };
            let entry = cx.make((call.0, call.1, arity));
            purlin_dist::spawn(cx, &connection, request, reference, [entry, cx.list(passed), call.2])?;
        }
        None if reply.replies.on_error => {
            let reason = if are_valid { atom!("noconnection") } else { atom!("badopt") };
            cx.post(cx.make((reply.tag, reference, atom::ERROR, reason)), false);
        }
        None => {}
    }
    Ok(if is_request { reference } else { cx.make((reference, options.monitor.is_some())) })
}

/// Makes the process that another node asks for.
pub fn create_for_other_node(
    callable: &'static Callable,
    arguments: List<'_>,
    mut list: List<'_>,
) -> Result<Child, Atom> {
    let mut options = Options::new();
    list.try_for_each(|option| options.add(option)).ok_or(atom!("badopt"))?;
    let arguments = call_arguments(arguments).map_err(|_| atom::SYSTEM_LIMIT)?;
    let process = Process::new(callable, &arguments, None).ok_or(atom::SYSTEM_LIMIT)?;
    process.priority.set(options.priority);
    process.set_flags(options.flags);
    Ok(Child { process, is_linked: options.link.is_some(), is_monitored: options.monitor.is_some() })
}

/// A request to this node is complete by the time it returns, so only one to another can be abandoned.
#[bif("erlang:spawn_request_abandon/1", writes)]
fn spawn_request_abandon<'a>(cx: &'a Context, request: Term<'a>) -> BifResult<'static, bool> {
    if !request.is_reference() {
        return Err(Raise::BADARG);
    }
    Ok(request.as_reference().is_some_and(|request| purlin_dist::abandon(cx, request.id)))
}
