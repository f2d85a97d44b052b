//! Stack traces.
//!
//! Most exceptions are caught by code that never looks at the trace, so raising captures only a *raw*
//! one: `{Class, Entries, Details, Module, Place, Module, Place...}`. `Entries` are finished entries
//! that come first, `Details` belong to the first place, and a place is a version, function and position.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrayvec::ArrayVec;
use purlin_term::callable::CallableName;
use purlin_term::{Atom, Term, atom};
use smallvec::SmallVec;

use super::dispatch::Next;
use super::stack::{Frame, FrameKind};
use super::{Context, stack};
use crate::Class;
use crate::code::bytecode::Position;
use crate::code::{self, Function};

const FUNCTION_BITS: u32 = 20;
const POSITION_BITS: u32 = 22;
const SERIAL_BITS: u32 = 18;

const DEEPEST: usize = 64;

static DEPTH: AtomicUsize = AtomicUsize::new(8);

/// The `backtrace_depth` flag.
pub fn depth() -> usize {
    DEPTH.load(Relaxed)
}

/// A stack trace shows where the exception was raised, whatever the depth.
pub(crate) fn most_entries() -> usize {
    depth().max(1)
}

/// Returns the former depth.
pub fn set_depth(depth: usize) -> usize {
    DEPTH.swap(depth.min(DEEPEST), Relaxed)
}

fn place(function: &Function, position: Position) -> Term<'static> {
    let low = |value: u32, bits: u32| value as usize & ((1 << bits) - 1);
    let version =
        low(function.module().serial, SERIAL_BITS) << FUNCTION_BITS | low(function.index, FUNCTION_BITS);
    Term::size(version << POSITION_BITS | low(position, POSITION_BITS))
}

/// Stretches of the stack, between two depths, that a trace took long to get through.
pub(super) type Repeats = SmallVec<[(usize, usize); 2]>;

/// The raw trace of the suspended frames, below `entry` if there is one.
pub(super) fn capture<'a>(
    cx: &'a Context,
    class: Class,
    entry: Option<Term<'a>>,
    details: Option<Term<'a>>,
    repeats: &mut Repeats,
) -> Term<'a> {
    const MANY_FRAMES: usize = 8;
    let entries = cx.list(entry);
    let mut raw = ArrayVec::<Term<'a>, { 3 + 2 * DEEPEST }>::new();
    raw.extend([class.atom().term(), entries, details.unwrap_or(Term::NIL)]);
    let full = raw.len() + 2 * most_entries().saturating_sub(entry.iter().len());
    let (mut frames, mut run_start, mut run_frames) = (cx.stack.frames(), 0, 0);
    while raw.len() < full
        && let Some(frame) = frames.next()
    {
        let before = raw.len();
        for (function, position) in frame.activations() {
            // As on stock, a recursion shows once.
            let place = place(function, position.saturating_sub(1));
            if raw.len() < full && !raw[raw.len() - 1].is(place) {
                raw.push(function.module().name.term());
                raw.push(place);
            }
        }
        let depth = cx.stack.depth_of(&frame);
        if raw.len() > before {
            repeats.extend((run_frames >= MANY_FRAMES).then_some((run_start, depth)));
            run_frames = 0;
        } else {
            run_start = if run_frames == 0 { depth } else { run_start };
            run_frames += 1;
            frames.skip_repeats_of(&frame);
        }
    }
    repeats.extend((run_frames >= MANY_FRAMES).then_some((run_start, stack::BOTTOM_DEPTH)));
    cx.tuple(&raw)
}

/// A raw trace of this class, from a raw trace or a list of entries.
pub(super) fn reuse<'a>(cx: &'a Context, class: Class, trace: Term<'a>) -> Term<'a> {
    match trace.as_tuple() {
        Some(_) if class_of(trace) == Some(class) => trace,
        Some([_, rest @ ..]) => {
            cx.tuple_from(1 + rest.len(), [class.atom().term()].into_iter().chain(rest.iter().copied()))
        }
        _ => cx.tuple(&[class.atom().term(), trace, Term::NIL]),
    }
}

pub(crate) fn class_of(raw: Term<'_>) -> Option<Class> {
    Class::from_term(*raw.as_tuple()?.first()?)
}

/// The trace as programs see it.
pub(crate) fn build<'a>(cx: &'a Context, raw: Term<'a>) -> Term<'a> {
    let Some([_, entries, details, places @ ..]) = raw.as_tuple() else { return raw };
    let mut details = details.decode::<(Term<'a>, Term<'a>)>();
    let mut latest: Option<std::sync::Arc<code::Module>> = None;
    let rest = places.chunks_exact(2).filter_map(|pair| {
        let (place, details) = (pair[1].decode::<usize>()?, details.take());
        let field = |shift: u32, bits: u32| (place >> shift & ((1 << bits) - 1)) as u32;
        let is_version =
            |serial: u32| serial % (1 << SERIAL_BITS) == field(POSITION_BITS + FUNCTION_BITS, SERIAL_BITS);
        let known = latest.take().filter(|module| pair[0] == module.name && is_version(module.serial));
        latest = known.or_else(|| code::find_version(pair[0].as_atom()?, is_version));
        let function = latest.as_ref()?.functions.get(field(POSITION_BITS, FUNCTION_BITS) as usize)?;
        Some(entry(cx, function, field(0, POSITION_BITS), details))
    });
    cx.list(entries.cells().chain(rest))
}

fn entry<'a>(
    cx: &'a Context,
    function: &Function,
    position: Position,
    details: Option<(Term<'a>, Term<'a>)>,
) -> Term<'a> {
    let arguments = details.map(|details| details.0).filter(|arguments| arguments.is_list());
    let rest = details.map_or(Term::NIL, |details| details.1);
    let location = match function.line_operand(position).and_then(|index| function.module().place(index)) {
        // That copies nothing, unless the module is being purged.
        Some((file, line)) => cx.cons(cx.copy(file), cx.cons(cx.make((atom!("line"), line)), rest)),
        None => rest,
    };
    cx.make((
        function.module().name,
        function.name,
        arguments.unwrap_or(Term::size(function.arity as usize)),
        location,
    ))
}

/// The entry for a failed BIF, which names the module that can explain the failure.
pub(super) fn native_entry<'a>(
    cx: &'a Context,
    module: Atom,
    name: Atom,
    arguments: Term<'a>,
    cause: Option<Term<'a>>,
) -> Term<'a> {
    let explainer = match module.text() {
        "erlang" | "erts_internal" | "atomics" | "counters" | "persistent_term" => {
            Some(atom!("erl_erts_errors"))
        }
        "binary" | "ets" | "lists" | "maps" | "math" | "re" | "unicode" => Some(atom!("erl_stdlib_errors")),
        "code" | "erl_ddll" | "os" => Some(atom!("erl_kernel_errors")),
        _ => None,
    };
    let info = explainer.map(|explainer| {
        let cause = cause.map(|cause| (atom!("cause").term(), cause));
        (
            atom!("error_info"),
            cx.map_from(cause.into_iter().chain([(atom!("module").term(), explainer.term())])),
        )
    });
    cx.make((module, name, arguments, cx.list(info)))
}

fn name_of(function: &Function) -> (Atom, Atom, usize) {
    (function.module().name, function.name, function.arity as usize)
}

impl Context {
    /// The function that the process is in. This and the next two work at rest and in an `Any` BIF.
    pub fn current_function(&self) -> Option<(Atom, Atom, usize)> {
        self.entering().or_else(|| self.calling_function())
    }

    /// As `process_info(_, current_stacktrace)` gives it.
    pub fn current_stacktrace(&self) -> Term<'_> {
        let entry = self.entering().map(|(module, name, arity)| self.make((module, name, arity, Term::NIL)));
        build(self, capture(self, Class::Error, entry, None, &mut Repeats::new()))
    }

    /// The innermost functions as text, with their lines. A recursion shows once.
    pub fn describe_stack(&self, most: usize) -> Vec<String> {
        const MOST_FRAMES: usize = 10_000;
        let mut active: Vec<_> =
            self.stack.frames().take(MOST_FRAMES).flat_map(|it| it.activations()).collect();
        active.dedup_by_key(|(function, position)| (std::ptr::from_ref(*function), *position));
        let describe = |(function, position): (&Function, Position)| match function
            .location(position.saturating_sub(1))
        {
            Some((file, line)) => format!("{function} ({file}:{line})"),
            None => function.to_string(),
        };
        let entering = self.entering().map(|(module, name, arity)| format!("{module}:{name}/{arity}"));
        entering.into_iter().chain(active.into_iter().map(describe)).take(most).collect()
    }

    /// Whether the process is running the old code of `module`, as `check_process_code` asks.
    pub fn runs_old_code(&mut self, module: Atom) -> bool {
        let versions = code::versions(module);
        let old = versions.purgeable(versions.purging.unwrap_or(code::Purge::Old));
        if old.is_empty() {
            return false;
        }
        let entering =
            if let Next::Function(function) = self.process().execution.next { Some(function) } else { None };
        let is_old = |function: &Function| old.iter().any(|old| std::ptr::eq(function.module(), &**old));
        let mut activations = self.stack.frames().flat_map(|frame| frame.activations());
        let runs = entering.is_some_and(is_old) || activations.any(|active| is_old(active.0));
        drop(activations);
        // Old native code may still be running what it inlined at a tail call, and a purge will free it.
        if !runs && self.stack.frames().any(|frame| frame.code_owner().is_some_and(is_old)) {
            self.leave_native_frames(|site| is_old(site.owner));
        }
        runs
    }

    /// The words that the frames would take on stock, which is the same in both tiers.
    pub fn stack_size(&self) -> usize {
        let words = |frame: Frame| match frame.kind {
            FrameKind::Interpreted { .. } => 1 + frame.len,
            FrameKind::Native(site) => site.frames.iter().map(|inlined| 1 + inlined.y as usize).sum(),
        };
        1 + self.stack.frames().map(words).sum::<usize>()
    }

    /// The function whose frame is on top.
    pub fn calling_function(&self) -> Option<(Atom, Atom, usize)> {
        Some(name_of(self.stack.frames().find_map(|frame| frame.activations().next())?.0))
    }

    /// The function that a process at rest is about to call, or the BIF that it is in the middle of.
    fn entering(&self) -> Option<(Atom, Atom, usize)> {
        let execution = &self.process().execution;
        let bif = match execution.next {
            Next::Function(function) => return Some(name_of(function)),
            Next::Callable(callable) => match callable.name {
                CallableName::Export(name) => return Some((callable.module, name, callable.arity as usize)),
                CallableName::Lambda(_) => return Function::bound_to(callable).map(name_of),
            },
            Next::Bif(bif) if !bif.is_internal() => bif,
            Next::Bif(_) => execution.origin?.0,
            Next::Return | Next::Nothing => return None,
        };
        Some((Atom::named(bif.module), Atom::named(bif.name), bif.arity))
    }
}
