//! `erlang:statistics/1`.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use purlin_term::{Atom, Term, atom};
use purlin_vm::scheduler::{self, DIRTY_CPU, DIRTY_IO, Pool};
use purlin_vm::{BifResult, Context, Raise, bif, time};

use crate::thread_times;

/// The total, and how much it has grown since this place in the code last gave it.
macro_rules! with_growth {
    ($total:expr) => {{
        static LAST: AtomicU64 = AtomicU64::new(0);
        let total: u64 = $total;
        (total, total.saturating_sub(LAST.swap(total, Relaxed)))
    }};
}

#[bif("erlang:statistics/1")]
fn statistics(cx: &Context, item: Atom) -> BifResult<'_> {
    let item = item.text();
    let reductions = || scheduler::statistics().map(|scheduler| scheduler.reductions).sum();
    let queues = || {
        let counts_running = item.contains("active_tasks");
        let normal = scheduler::statistics()
            .map(move |one| one.queue_length + usize::from(counts_running && one.is_active));
        let dirty = |pool: &Pool| pool.queue_length() + if counts_running { pool.running() } else { 0 };
        normal.chain([dirty(&DIRTY_CPU)]).chain(item.ends_with("_all").then(|| dirty(&DIRTY_IO)))
    };
    Ok(match item {
        "wall_clock" => cx.make(with_growth!((time::monotonic() - time::START) / time::MILLISECOND)),
        "runtime" => cx.make(with_growth!(user_milliseconds())),
        "reductions" => cx.make(with_growth!(reductions())),
        "exact_reductions" => cx.make(with_growth!(reductions())),
        "context_switches" => {
            cx.make((scheduler::statistics().map(|one| one.context_switches).sum::<u64>(), 0))
        }
        "garbage_collection" => {
            let (collections, reclaimed_words) = purlin_vm::execution::collection_totals();
            cx.make((collections, reclaimed_words, 0))
        }
        "run_queue_lengths" | "run_queue_lengths_all" | "active_tasks" | "active_tasks_all" => {
            cx.list(queues())
        }
        "run_queue"
        | "total_run_queue_lengths"
        | "total_run_queue_lengths_all"
        | "total_active_tasks"
        | "total_active_tasks_all" => Term::size(queues().sum()),
        "io" => {
            let (input, output) = purlin_io::port::traffic();
            cx.make(((atom!("input"), input), (atom!("output"), output)))
        }
        "scheduler_wall_time" | "scheduler_wall_time_all" => {
            thread_times::wall_times(cx, item.ends_with("_all"))
        }
        "microstate_accounting" => thread_times::microstates(cx),
        _ => return Err(Raise::BADARG),
    })
}

/// As on stock, time spent in the kernel does not count.
fn user_milliseconds() -> u64 {
    // SAFETY: all zeros is a valid `rusage`, and the call only fills it in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    usage.ru_utime.tv_sec as u64 * 1000 + usage.ru_utime.tv_usec as u64 / 1000
}
