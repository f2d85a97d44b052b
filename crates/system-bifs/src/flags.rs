//! `erlang:system_flag/2`, and the settings that only it changes.

use std::mem::replace;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Once};

use parking_lot::Mutex;
use purlin_process_bifs::flags::{read_flag, write_flag};
use purlin_term::{Atom, Pid, Term, atom};
use purlin_vm::process::{self, Flags, report};
use purlin_vm::scheduler::{self, DIRTY_CPU};
use purlin_vm::{BifResult, Context, Raise, bif, execution};

static SYSTEM_REQUESTS_LIMIT: LazyLock<AtomicUsize> =
    LazyLock::new(|| crate::settings::get().system_requests_limit.unwrap_or(2 * scheduler::count()).into());

/// While there is a block, one scheduler runs.
struct Blocks {
    /// Each with `blocked` or `blocked_normal`.
    holders: Vec<(Pid, Atom)>,
    /// How many schedulers are online once the last block goes.
    online: Option<usize>,
}

static BLOCKS: Mutex<Blocks> = Mutex::new(Blocks { holders: Vec::new(), online: None });

pub fn dirty_cpu_schedulers() -> usize {
    crate::settings::get().dirty_cpu_schedulers
}

pub fn system_requests_limit() -> usize {
    SYSTEM_REQUESTS_LIMIT.load(Relaxed)
}

pub fn system_logger() -> Term<'static> {
    let logger = *report::SYSTEM_LOGGER.read();
    if logger.as_pid().is_none_or(process::table::exists) { logger } else { atom!("logger").term() }
}

pub fn schedulers_online() -> usize {
    BLOCKS.lock().online.unwrap_or_else(scheduler::online)
}

pub fn blockers(kind: Atom) -> Vec<Pid> {
    let mut pids: Vec<_> =
        BLOCKS.lock().holders.iter().filter(|block| block.1 == kind).map(|block| block.0).collect();
    pids.sort();
    pids.dedup();
    pids
}

pub fn multi_scheduling_state() -> Atom {
    let blocked =
        [atom!("blocked"), atom!("blocked_normal")].into_iter().find(|&kind| !blockers(kind).is_empty());
    if scheduler::count() == 1 { atom!("disabled") } else { blocked.unwrap_or(atom!("enabled")) }
}

fn change_blocks(change: impl FnOnce(&mut Vec<(Pid, Atom)>)) {
    let mut blocks = BLOCKS.lock();
    change(&mut blocks.holders);
    if blocks.holders.is_empty() {
        blocks.online.take().map(scheduler::set_online);
    } else {
        blocks.online.get_or_insert_with(|| scheduler::set_online(1));
    }
}

fn set_multi_scheduling(pid: Pid, request: &str) -> Option<Atom> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        process::add_exit_hook(|cx, _| {
            change_blocks(|holders| holders.retain(|block| block.0 != cx.process().pid))
        });
    });
    process::table::watch_exit(pid);
    let block = (pid, if request.ends_with("_normal") { atom!("blocked_normal") } else { atom!("blocked") });
    match request {
        "block" | "block_normal" => change_blocks(|holders| holders.push(block)),
        "unblock" | "unblock_normal" => {
            change_blocks(|holders| {
                _ = holders.iter().position(|&held| held == block).map(|index| holders.remove(index))
            });
        }
        _ => return None,
    }
    Some(multi_scheduling_state())
}

/// Changes what new processes start with.
fn change_defaults<T>(change: impl FnOnce(&mut Flags) -> T) -> T {
    let mut flags = process::initial_flags();
    let old = change(&mut flags);
    process::set_initial_flags(flags);
    old
}

#[bif("erlang:system_flag/2")]
fn system_flag<'a>(cx: &'a Context, flag: Atom, value: Term<'a>) -> BifResult<'a> {
    if flag == atom!("scheduler_wall_time") && value.as_bool().is_some() {
        return Err(cx.tail_call(atom!("erts_internal"), atom!("system_flag_scheduler_wall_time"), &[value]));
    }
    set(cx, flag.text(), value).ok_or(Raise::BADARG)
}

/// Returns the former value.
fn set<'a>(cx: &'a Context, flag: &str, value: Term<'a>) -> Option<Term<'a>> {
    let size = value.as_small().and_then(|size| usize::try_from(size).ok());
    let count_up_to = |most| size.filter(|count| (1..=most).contains(count));
    Some(match flag {
        "backtrace_depth" => Term::size(execution::trace::set_depth(size?)),
        "schedulers_online" => {
            let count = count_up_to(scheduler::count())?;
            let mut blocks = BLOCKS.lock();
            Term::size(
                blocks
                    .online
                    .as_mut()
                    .map_or_else(|| scheduler::set_online(count), |online| replace(online, count)),
            )
        }
        "dirty_cpu_schedulers_online" => {
            let old = DIRTY_CPU.size();
            DIRTY_CPU.set_size(count_up_to(dirty_cpu_schedulers())?);
            Term::size(old)
        }
        "microstate_accounting" => Term::bool(crate::thread_times::set_microstate_accounting(value)?),
        "cpu_topology" => crate::processors::define(cx, value)?,
        "multi_scheduling" => set_multi_scheduling(cx.process().pid, value.as_atom()?.text())?.term(),
        "fullsweep_after" => {
            size.map(|new| cx.make(change_defaults(|flags| replace(&mut flags.fullsweep_after, new))))?
        }
        "min_heap_size" => {
            size.map(|new| cx.make(change_defaults(|flags| replace(&mut flags.min_heap_size, new))))?
        }
        "min_bin_vheap_size" => {
            size.map(|new| cx.make(change_defaults(|flags| replace(&mut flags.min_bin_vheap_size, new))))?
        }
        "max_heap_size" => change_defaults(|flags| {
            read_flag(cx, flags, flag).filter(|_| write_flag(flags, flag, value).is_some())
        })?,
        "outstanding_system_requests_limit" => {
            Term::size(SYSTEM_REQUESTS_LIMIT.swap(count_up_to((1 << 27) - 1)?, Relaxed))
        }
        "trace_control_word" => cx.make(purlin_trace::CONTROL_WORD.swap(value.decode()?, Relaxed)),
        "sequential_tracer" => purlin_trace::sequential::set_tracer(cx, value)?,
        "reset_seq_trace" => purlin_trace::sequential::reset(),
        "system_logger"
            if value.as_pid().is_some() || value == atom!("logger") || value == atom::UNDEFINED =>
        {
            let former = system_logger();
            *report::SYSTEM_LOGGER.write() = value.as_immediate()?;
            former
        }
        "time_offset" if value == atom!("finalize") => purlin_process_bifs::time_warp::finalize().term(),
        _ => return None,
    })
}
