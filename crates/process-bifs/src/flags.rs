//! The flags of a process, which `process_flag` and the options of a spawn set.

use purlin_term::{Atom, Heap, Pid, Term, atom};
use purlin_vm::process::{Flags, MaxHeapSize, Priority, initial_flags};
use purlin_vm::{BifResult, Context, Raise, bif, scheduler};

use crate::options::{bad_option, name_of};

const MAX_SAVED_CALLS: u16 = 10_000;

pub fn priority_atom(priority: Priority) -> Atom {
    match priority {
        Priority::Low => atom!("low"),
        Priority::Normal => atom!("normal"),
        Priority::High => atom!("high"),
        Priority::Max => atom!("max"),
    }
}

pub fn parse_priority(term: Term<'_>) -> Option<Priority> {
    Priority::ALL.into_iter().find(|&priority| term == priority_atom(priority))
}

/// The value of a flag, if [`Flags`] holds one of that name.
pub fn read_flag<'a>(heap: &'a Heap, flags: &Flags, name: &str) -> Option<Term<'a>> {
    Some(match name {
        "error_handler" => flags.error_handler.unwrap_or(atom!("error_handler")).term(),
        "min_heap_size" => heap.make(flags.min_heap_size),
        "min_bin_vheap_size" => heap.make(flags.min_bin_vheap_size),
        "fullsweep_after" => heap.make(flags.fullsweep_after),
        "max_heap_size" => heap.map_from([
            (atom!("error_logger").term(), Term::bool(flags.max_heap_size.error_logger)),
            (
                atom!("include_shared_binaries").term(),
                Term::bool(flags.max_heap_size.include_shared_binaries),
            ),
            (atom!("kill").term(), Term::bool(flags.max_heap_size.kill)),
            (atom!("size").term(), heap.make(flags.max_heap_size.size)),
        ]),
        "message_queue_data" if flags.off_heap_messages => atom!("off_heap").term(),
        "message_queue_data" => atom!("on_heap").term(),
        "sensitive" => Term::bool(flags.sensitive),
        "async_dist" => Term::bool(flags.async_dist),
        "scheduler" => heap.make(flags.scheduler),
        _ => return None,
    })
}

/// None if the name or the value is not valid.
pub fn write_flag(flags: &mut Flags, name: &str, value: Term<'_>) -> Option<()> {
    match name {
        "error_handler" => flags.error_handler = Some(value.as_atom()?),
        "min_heap_size" => {
            flags.min_heap_size = heap_size_at_least(count(value)?.max(initial_flags().min_heap_size))
        }
        "min_bin_vheap_size" => {
            flags.min_bin_vheap_size =
                heap_size_at_least(count(value)?.max(initial_flags().min_bin_vheap_size));
        }
        "fullsweep_after" => flags.fullsweep_after = count(value)?,
        "max_heap_size" => {
            let is_reachable = |limit: &MaxHeapSize| limit.size == 0 || limit.size >= flags.min_heap_size;
            flags.max_heap_size = parse_heap_limit(value).filter(is_reachable)?;
        }
        "message_queue_data" => {
            flags.off_heap_messages =
                name_of(value).filter(|name| matches!(*name, "on_heap" | "off_heap"))? == "off_heap";
        }
        "sensitive" => flags.sensitive = value.as_bool()?,
        "async_dist" => flags.async_dist = value.as_bool()?,
        "scheduler" => {
            flags.scheduler = value.decode().filter(|&number| usize::from(number) <= scheduler::count())?
        }
        _ => return None,
    }
    Some(())
}

fn count(term: Term<'_>) -> Option<usize> {
    term.as_small()?.try_into().ok()
}

/// Programs see heap sizes rounded up as on stock: a Fibonacci-like series, and then steps of a fifth.
pub fn heap_sizes() -> impl Iterator<Item = usize> {
    let sizes = (2..).scan((12, 38), |(size, next), step| {
        let after = if step < 23 { *size + *next + 1 } else { *next + *next / 5 };
        Some(std::mem::replace(size, std::mem::replace(next, after)))
    });
    sizes.take(137)
}

pub fn heap_size_at_least(words: usize) -> usize {
    heap_sizes().find(|&size| size >= words).unwrap_or(words)
}

fn parse_heap_limit(value: Term<'_>) -> Option<MaxHeapSize> {
    let initial = initial_flags().max_heap_size;
    let Some(map) = value.as_map() else { return Some(MaxHeapSize { size: count(value)?, ..initial }) };
    let switch = |key: Atom, default| map.get(key.term()).map_or(Some(default), Term::as_bool);
    Some(MaxHeapSize {
        size: count(map.get(atom!("size").term())?)?,
        kill: switch(atom!("kill"), initial.kill)?,
        error_logger: switch(atom!("error_logger"), initial.error_logger)?,
        include_shared_binaries: switch(atom!("include_shared_binaries"), initial.include_shared_binaries)?,
    })
}

#[bif("erlang:process_flag/2")]
fn process_flag<'a>(cx: &'a Context, flag: Term<'a>, value: Term<'a>) -> BifResult<'a> {
    let process = cx.process();
    match (name_of(flag), flag.decode::<(Atom, Term<'a>)>()) {
        (Some("trap_exit"), _) => {
            let traps = value.as_bool().ok_or(Raise::BADARG)?;
            // Exit signals that have already arrived meet the former setting.
            cx.handle_signals();
            Ok(Term::bool(process.traps_exits.replace(traps)))
        }
        (Some("priority"), _) => {
            let former = process.priority.replace(parse_priority(value).ok_or(Raise::BADARG)?);
            if process.priority.get() < former {
                cx.end_time_slice();
            }
            Ok(priority_atom(former).term())
        }
        (Some("save_calls"), _) => Err(save_calls(cx, process.pid, value).unwrap_or(Raise::BADARG)),
        (Some("monitor_nodes"), _) => purlin_dist::subscribe(process.pid, None, value),
        (_, Some((name, options))) if name == atom!("monitor_nodes") => {
            purlin_dist::subscribe(process.pid, Some(options), value)
        }
        (Some(name), _) => {
            let mut flags = process.flags();
            let former = read_flag(cx, &flags, name).ok_or_else(bad_option)?;
            write_flag(&mut flags, name, value).ok_or(Raise::BADARG)?;
            process.set_flags(flags);
            Ok(former)
        }
        _ => Err(bad_option()),
    }
}

#[bif("erts_internal:process_flag/3")]
fn process_flag_of<'a>(
    cx: &'a Context,
    pid: Term<'a>,
    flag: Term<'a>,
    value: Term<'a>,
) -> BifResult<'a, Atom> {
    if flag != atom!("save_calls") {
        return Ok(atom!("badtype"));
    }
    pid.decode().and_then(|pid| save_calls(cx, pid, value)).map_or(Ok(atom::BADARG), Err)
}

/// Ends the BIF with the former count, or `badarg` if the process is gone. None if the count is not valid.
fn save_calls<'a>(cx: &'a Context, pid: Pid, count: Term<'_>) -> Option<Raise<'a>> {
    let count = count.decode::<u16>().filter(|&count| count <= MAX_SAVED_CALLS)?;
    let exchange = move |target: Option<&mut Context>| Some(target?.set_saved_calls(count));
    Some(cx.ask(pid, exchange, |cx, former| Ok(former.map_or(atom::BADARG.term(), |calls| cx.make(calls)))))
}

#[cfg(test)]
mod tests {
    #[test]
    fn heap_sizes_round_as_on_stock() {
        assert_eq!([233, 234, 1000, 46422].map(super::heap_size_at_least), [233, 376, 1598, 46422]);
    }
}
