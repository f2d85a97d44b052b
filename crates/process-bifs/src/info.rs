//! `process_info`.

use purlin_term::callable::CallableName;
use purlin_term::identifier::this_node;
use purlin_term::{Atom, OwnedTerm, Pid, Term, atom};
use purlin_vm::execution::{Collection, MemoryUse};
use purlin_vm::process::relations::{Relations, Watched};
use purlin_vm::process::{Flags, Process, table};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::flags::{priority_atom, read_flag};
use crate::identity::local_pid;
use crate::options::unsupported;
use crate::{dictionary, suspend};

/// What `process_info/1` gives, after the name if there is one.
const DEFAULT_ITEMS: &str = "current_function initial_call status message_queue_len links dictionary trap_exit \
    error_handler priority group_leader total_heap_size heap_size stack_size reductions garbage_collection suspending";
const OTHER_ITEMS: &str = "async_dist backtrace binary catchlevel current_location current_stacktrace \
    fullsweep_after garbage_collection_info label last_calls max_heap_size memory message_queue_data messages \
    min_bin_vheap_size min_heap_size monitored_by monitors parent priority_messages registered_name \
    sequential_trace_token trace";

fn is_item(item: Term<'_>) -> bool {
    static ITEMS: std::sync::LazyLock<Vec<Atom>> = std::sync::LazyLock::new(|| {
        DEFAULT_ITEMS.split(' ').chain(OTHER_ITEMS.split(' ')).map(Atom::named).collect()
    });
    item.as_atom().is_some_and(|name| ITEMS.contains(&name)) || dictionary_key(item).is_some()
}

fn dictionary_key(item: Term<'_>) -> Option<Term<'_>> {
    item.decode::<(Atom, Term<'_>)>().filter(|&(name, _)| name == atom!("dictionary")).map(|(_, key)| key)
}

#[bif("erlang:process_info/1,2")]
fn process_info<'a>(cx: &'a Context, process: Term<'a>, items: Option<Term<'a>>) -> BifResult<'a> {
    if !items.is_none_or(|items| items.as_list().map_or_else(|| is_item(items), |mut list| list.all(is_item)))
    {
        return Err(Raise::BADARG);
    }
    let Some(pid) = local_pid(process)? else { return Ok(atom::UNDEFINED.term()) };
    if pid == cx.process().pid {
        cx.handle_signals();
        return Inspection::new(cx, true).answer(items).map_err(|item| unsupported(cx, item));
    }
    let queue_length = items.filter(|&item| item == atom!("message_queue_len"));
    if let Some(answer) = queue_length.and_then(|item| Some((item, table::message_count_of_sleeper(pid)?))) {
        return Ok(cx.make(answer));
    }
    let items = items.map(OwnedTerm::new);
    let inspect = move |target: Option<&mut Context>| {
        let target = target?;
        let items = items.as_ref().map(OwnedTerm::get);
        // SAFETY: an inspection changes nothing, and its answer is copied out.
        let answer =
            unsafe { target.look_at(|cx| Inspection::new(cx, false).answer(items).map(OwnedTerm::new)) };
        // The answer was built on the target's heap, which might not otherwise be collected. A resource
        // that monitors the target must not be kept alive by that.
        if !target.has_room(0) || !crate::nif_activity::monitors(pid).is_empty() {
            target.collect(Collection::Minor);
        }
        Some(answer)
    };
    Err(cx.ask(pid, inspect, |cx, answer| match answer {
        Some(Ok(answer)) => Ok(answer.move_to(cx)),
        Some(Err(item)) => Err(unsupported(cx, item)),
        None => Ok(atom::UNDEFINED.term()),
    }))
}

/// Its caller turns the atoms `badarg` and `badopt` into errors.
#[bif("erts_internal:process_display/2")]
fn process_display<'a>(cx: &'a Context, process: Term<'a>, kind: Term<'a>) -> BifResult<'a, Atom> {
    let Some(pid) = process.decode::<Pid>() else { return Ok(atom::BADARG) };
    if kind != atom!("backtrace") {
        return Ok(atom!("badopt"));
    }
    let display =
        |target: Option<&mut Context>| target.map(|cx| eprint!("{}", Inspection::new(cx, false).backtrace()));
    Err(cx.ask(pid, display, |_, shown| Ok(shown.map_or(atom::BADARG, |()| atom::TRUE).term())))
}

/// What `process_info/2` gives for one item of a process at rest.
pub fn inspect<'a>(cx: &'a Context, item: &str) -> Option<Term<'a>> {
    Inspection::new(cx, false).value(Atom::named(item))
}

struct Inspection<'a> {
    cx: &'a Context,
    process: &'a Process,
    /// As it was before any of the answer was built.
    memory: MemoryUse,
    is_caller: bool,
}

/// The error is an item that Purlin cannot give.
type Answer<'a> = Result<Term<'a>, Atom>;

impl<'a> Inspection<'a> {
    fn new(cx: &'a Context, is_caller: bool) -> Self {
        Inspection { cx, process: cx.process(), memory: cx.memory_use(), is_caller }
    }

    fn answer(&self, items: Option<Term<'a>>) -> Answer<'a> {
        let is_named = || table::name_of(self.process.pid).is_some();
        match items {
            None => {
                let names =
                    is_named().then_some("registered_name").into_iter().chain(DEFAULT_ITEMS.split(' '));
                self.pairs(names.map(|name| Atom::named(name).term()))
            }
            Some(items) if items.is_list() => self.pairs(items.cells()),
            Some(item) if item == atom!("registered_name") && !is_named() => Ok(Term::NIL),
            Some(item) => self.pair(item),
        }
    }

    fn pairs(&self, items: impl Iterator<Item = Term<'a>>) -> Answer<'a> {
        Ok(self.cx.list(items.map(|item| self.pair(item)).collect::<Result<Vec<_>, _>>()?))
    }

    fn pair(&self, item: Term<'a>) -> Answer<'a> {
        let value = match (item.as_atom(), dictionary_key(item)) {
            (Some(name), _) => self.value(name).ok_or(name)?,
            (_, key) => self.dictionary_value(key),
        };
        Ok(self
            .cx
            .make((item, if item == atom!("monitored_by") { self.with_resources(value) } else { value })))
    }

    fn with_resources(&self, watchers: Term<'a>) -> Term<'a> {
        let resources = crate::nif_activity::monitors(self.process.pid).into_iter();
        resources.fold(watchers, |rest, resource| self.cx.cons(self.cx.resource(resource), rest))
    }

    fn dictionary_value(&self, key: Option<Term<'a>>) -> Term<'a> {
        key.filter(|_| !self.process.flags().sensitive)
            .map_or(atom::UNDEFINED.term(), |key| dictionary::get(self.cx, key))
    }

    fn value(&self, item: Atom) -> Option<Term<'a>> {
        let Inspection { cx, process, ref memory, .. } = *self;
        let flags = process.flags();
        // The room that `min_heap_size` promises is taken when it is first needed.
        let is_promised = flags.min_heap_size > Flags::DEFAULT.min_heap_size && !process.is_hibernating.get();
        let promised = if is_promised { flags.min_heap_size } else { 0 };
        let heap_size = promised.max(memory.young_capacity + memory.stack_capacity);
        let traced = |item: Atom| purlin_vm::observer::active()?.describe(cx, item.text());
        Some(match item.text() {
            "messages" | "dictionary" if flags.sensitive => Term::NIL,
            "backtrace" => cx.binary(self.backtrace().as_bytes()),
            "binary" => cx
                .list(cx.shared_binaries().iter().map(|binary| (binary.address, binary.bytes, binary.count))),
            "catchlevel" => cx.make(cx.catch_level()),
            "current_function" => {
                self.current_function().map_or(atom::UNDEFINED.term(), |function| cx.make(function))
            }
            "current_location" => self.current_location(),
            "current_stacktrace" if purlin_vm::execution::trace::depth() == 0 => Term::NIL,
            "current_stacktrace" => cx.current_stacktrace(),
            "dictionary" => cx.list(cx.dictionary()),
            "garbage_collection" => self.collection_settings(),
            "garbage_collection_info" => collection_sizes(cx, cx),
            "group_leader" => process.group_leader().copy_to(cx),
            "heap_size" => cx.make(heap_size),
            "initial_call" => {
                let call = process.initial_call;
                let CallableName::Export(function) = call.name else { return None };
                cx.make((call.module, function, call.arity))
            }
            "label" => self.dictionary_value(Some(atom!("$process_label").term())),
            "last_calls" => cx.saved_calls(),
            "links" => self.related(|relations| {
                relations
                    .linked()
                    .map(|other| other.term())
                    .chain(purlin_dist::linked(cx, relations))
                    .collect()
            }),
            "memory" => cx
                .make(size_of::<Process>() + 8 * (heap_size + memory.old_capacity) + process.mailbox_bytes()),
            "message_queue_len" => cx.make(process.message_count()),
            "messages" => cx.messages(),
            "monitored_by" => self.related(|relations| {
                relations
                    .watchers
                    .values()
                    .map(|watcher| watcher.term())
                    .chain(purlin_dist::watchers(cx, relations))
                    .collect()
            }),
            "monitors" => self.related(|relations| {
                relations
                    .monitors
                    .iter()
                    .map(|(&id, monitor)| self.watched(relations, id, monitor.watched))
                    .collect()
            }),
            "parent" => process
                .parent
                .map(Pid::term)
                .or_else(|| purlin_dist::parent(cx))
                .unwrap_or(atom::UNDEFINED.term()),
            "priority" => priority_atom(process.priority.get()).term(),
            "priority_messages" => {
                Term::bool(process.existing_relations().is_some_and(|relations| relations.allows_priority()))
            }
            "reductions" => cx.make(cx.reductions_used()),
            "registered_name" => table::name_of(process.pid).map_or(Term::NIL, Atom::term),
            "sequential_trace_token" => traced(item).unwrap_or(Term::NIL),
            "stack_size" => cx.make(cx.stack_size()),
            "status" => self.status().term(),
            "suspending" => cx.list(suspend::suspended_by(process.pid)),
            "total_heap_size" => cx.make(heap_size + memory.old_capacity),
            "trace" => traced(item).unwrap_or(Term::int(0)),
            "trap_exit" => Term::bool(process.traps_exits.get()),
            name => read_flag(cx, &flags, name)?,
        })
    }

    fn status(&self) -> Atom {
        match self.process {
            _ if self.is_caller => atom!("running"),
            process if purlin_vm::scheduler::is_in_dirty_call(process.pid) => atom!("running"),
            process
                if process.suspensions.get() > 0
                    || process.is_waiting() && process.execution.is_calling_fun() =>
            {
                atom!("suspended")
            }
            process if process.is_waiting() => atom!("waiting"),
            _ => atom!("runnable"),
        }
    }

    fn current_function(&self) -> Option<(Atom, Atom, usize)> {
        if self.process.is_hibernating.get() {
            Some((atom!("erlang"), atom!("hibernate"), 3))
        } else {
            let function =
                crate::nif_activity::dirty_call(self.process.pid).or_else(|| self.cx.current_function())?;
            // `hibernate/0` shows as the function that called it.
            if function == (atom!("erlang"), atom!("hibernate"), 0) {
                self.cx.calling_function()
            } else {
                Some(function)
            }
        }
    }

    fn current_location(&self) -> Term<'a> {
        let Some((module, function, arity)) = self.current_function() else { return atom::UNDEFINED.term() };
        let top = self
            .cx
            .current_stacktrace()
            .cells()
            .next()
            .and_then(Term::decode::<(Atom, Atom, usize, Term<'a>)>);
        let place = top
            .filter(|top| (top.0, top.1, top.2) == (module, function, arity))
            .map_or(Term::NIL, |top| top.3);
        self.cx.make((module, function, arity, place))
    }

    fn backtrace(&self) -> String {
        let frames = self.cx.current_stacktrace().cells().filter(|_| !self.process.flags().sensitive);
        let calls = frames.filter_map(Term::decode::<(Atom, Atom, usize, Term<'a>)>);
        calls.map(|(module, function, arity, _)| format!("({module}:{function}/{arity})\n")).collect()
    }

    fn related(&self, list: impl FnOnce(&Relations) -> Vec<Term<'a>>) -> Term<'a> {
        self.cx.list(self.process.existing_relations().map(|relations| list(&relations)).unwrap_or_default())
    }

    fn watched(&self, relations: &Relations, id: u64, watched: Watched) -> Term<'a> {
        let cx = self.cx;
        if let Watched::Remote { connection } = watched
            && let Some(target) = purlin_dist::watched(cx, relations, connection, id)
        {
            return cx.make((atom!("process"), target));
        }
        let Watched::Local { target, name } = watched else {
            return cx.make((atom!("time_offset"), atom!("clock_service")));
        };
        let kind = if target.as_port().is_some() { atom!("port") } else { atom!("process") };
        cx.make((kind, name.map_or(target.term(), |name| cx.make((name, this_node().0)))))
    }

    fn collection_settings(&self) -> Term<'a> {
        let names = [
            atom!("max_heap_size"),
            atom!("min_bin_vheap_size"),
            atom!("min_heap_size"),
            atom!("fullsweep_after"),
        ];
        let flags = self.process.flags();
        let settings =
            names.into_iter().filter_map(|name| Some((name, read_flag(self.cx, &flags, name.text())?)));
        self.cx.list(settings.chain([(atom!("minor_gcs"), Term::size(self.memory.minor_collections))]))
    }
}

/// Survivors go straight to the old generation, and overflow counts as heap, so some of these are 0.
pub fn collection_sizes<'a>(heap: &'a purlin_term::Heap, cx: &Context) -> Term<'a> {
    let (memory, binary_limit) = (cx.memory_use(), cx.process().flags().min_bin_vheap_size);
    let young_binaries = cx.off_heap_bytes();
    heap.list([
        (atom!("old_heap_block_size"), memory.old_capacity),
        (atom!("heap_block_size"), memory.young_capacity + memory.stack_capacity),
        (atom!("mbuf_size"), 0),
        (atom!("recent_size"), 0),
        (atom!("stack_size"), memory.stack_used),
        (atom!("old_heap_size"), memory.old_used),
        (atom!("heap_size"), memory.young_used),
        (atom!("bin_vheap_size"), young_binaries / 8),
        (atom!("bin_vheap_block_size"), binary_limit),
        (atom!("bin_old_vheap_size"), memory.off_heap_bytes.saturating_sub(young_binaries) / 8),
        (atom!("bin_old_vheap_block_size"), binary_limit),
    ])
}
