//! The runtime's own reports to `logger`.

use std::sync::LazyLock;

use parking_lot::RwLock;
use purlin_term::identifier::this_node;
use purlin_term::{Atom, Heap, OwnedTerm, Term, atom};

use super::{MaxHeapSize, Process, registry, send};
use crate::time;

/// Who gets the reports: a pid, `logger`, or `undefined` for nobody.
pub static SYSTEM_LOGGER: LazyLock<RwLock<Term<'static>>> =
    LazyLock::new(|| RwLock::new(atom!("logger").term()));

/// Logs an error on behalf of a process, as `io:format/2` would lay it out.
pub fn error<'a>(process: &Process, heap: &'a Heap, format: &str, arguments: &[Term<'a>]) {
    log(atom::ERROR, Some(process), heap, format, arguments);
}

/// `level` is `error` or `warning`.
pub fn log<'a>(level: Atom, process: Option<&Process>, heap: &'a Heap, format: &str, arguments: &[Term<'a>]) {
    let chosen = *SYSTEM_LOGGER.read();
    let by_name = || registry::whereis(atom!("logger")).filter(|_| chosen != atom::UNDEFINED)?.as_pid();
    let Some(logger) = chosen.as_pid().filter(|&pid| super::table::exists(pid)).or_else(by_name) else {
        return;
    };
    let tag = if level == atom::ERROR { level } else { atom!("warning_msg") };
    let origin =
        heap.map_from([(atom!("emulator").term(), Term::bool(true)), (atom!("tag").term(), tag.term())]);
    let source = process.into_iter().flat_map(|process| {
        [
            (atom!("gl").term(), process.group_leader().copy_to(heap)),
            (atom!("pid").term(), process.pid.term()),
        ]
    });
    let metadata = heap.map_from(source.chain([
        (atom!("error_logger").term(), origin),
        (atom!("time").term(), heap.make(time::os_system() / 1000)),
    ]));
    let arguments = heap.list(arguments.iter().copied());
    send(logger, OwnedTerm::new(heap.make((atom!("log"), level, format, arguments, metadata))));
}

pub(super) fn uncaught_error(process: &Process, reason: Term<'_>) {
    let (heap, pid, (node, _)) = (Heap::new(), process.pid.term(), this_node());
    if node == atom!("nonode@nohost") {
        error(process, &heap, "Error in process ~p with exit value:~n~p~n", &[pid, reason]);
    } else {
        error(
            process,
            &heap,
            "Error in process ~p on node ~p with exit value:~n~p~n",
            &[pid, node.term(), reason],
        );
    }
}

pub(super) fn heap_limit_reached(process: &Process, limit: MaxHeapSize, words: usize) {
    let format = concat!(
        "     Process:            ~p~n",
        "     Context:            maximum heap size reached~n",
        "     Max Heap Size:      ~p~n",
        "     Total Heap Size:    ~p~n",
        "     Kill:               ~p~n",
        "     Error Logger:       ~p~n",
        "     Message Queue Len:  ~p~n",
    );
    let (kill, log) = (Term::bool(limit.kill), Term::bool(limit.error_logger));
    let messages = Term::size(process.message_count());
    let arguments = [process.pid.term(), Term::size(limit.size), Term::size(words), kill, log, messages];
    error(process, &Heap::new(), format, &arguments);
}
