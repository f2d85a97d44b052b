//! `erlang:system_info/1`.

use std::sync::LazyLock;

use parking_lot::Mutex;
use purlin_process_bifs::flags::{heap_sizes, read_flag};
use purlin_process_bifs::{halt, time_warp};
use purlin_term::identifier::this_node;
use purlin_term::{Atom, Term, atom};
use purlin_vm::process::{self, table};
use purlin_vm::scheduler::{self, DIRTY_CPU, DIRTY_IO};
use purlin_vm::{Bif, BifResult, Context, Raise, bif, execution, time};

use crate::report::{self, processes};
use crate::{allocators, flags, memory, processors, settings};

const OTP_RELEASE: u32 = 29;
const PURLIN_VERSION: &str = env!("CARGO_PKG_VERSION");
const BUILD_TYPE: &str = "opt";

/// The modules that have ever loaded a NIF library.
pub static TAINTS: Mutex<Vec<Atom>> = Mutex::new(Vec::new());

#[bif("erlang:system_info/1")]
fn system_info<'a>(cx: &'a Context, item: Term<'a>) -> BifResult<'a> {
    let value = match item.decode::<(Atom, Term<'a>)>() {
        Some((name, detail)) => match (name.text(), detail.as_atom().map_or("", Atom::text)) {
            ("wordsize", "internal" | "external") => Some(Term::size(size_of::<usize>())),
            ("cpu_topology", which @ ("defined" | "detected" | "used")) => {
                Some(processors::topology(cx, which))
            }
            (query @ ("allocator" | "allocator_sizes"), _) => {
                let (names, is_one) = (detail.decode::<Vec<Atom>>(), detail.is_atom());
                let names = names.or(detail.as_atom().map(|name| vec![name])).ok_or(Raise::BADARG)?;
                return Err(memory::with_sizes(cx, move |cx, sizes| {
                    let describe = |name| allocators::describe(cx, name, sizes, query == "allocator_sizes");
                    Ok(if is_one {
                        describe(names[0])
                    } else {
                        cx.list(names.iter().map(|&it| (it, describe(it))))
                    })
                }));
            }
            _ => None,
        },
        None if let Some((name, reference, names)) = item.decode::<(Atom, Term<'a>, Vec<Atom>)>()
            && name == atom!("memory_internal") =>
        {
            allocators::answer_for_instances(cx, reference, &names)
        }
        None if item == atom!("procs") => {
            let describe = || processes::describe_all().0;
            return Err(cx.run_dirty(&DIRTY_IO, describe, |cx, text| Ok(cx.binary(text.as_bytes()))));
        }
        None if item == atom!("info") => {
            return Err(memory::with_sizes(cx, |cx, sizes| {
                Ok(cx.binary(report::overview("", sizes).as_bytes()))
            }));
        }
        None => item.as_atom().map(Atom::text).and_then(|item| {
            [scheduling, limits, resources, product, fixed_traits].iter().find_map(|family| family(cx, item))
        }),
    };
    value.ok_or(Raise::BADARG)
}

fn resources<'a>(cx: &'a Context, item: &str) -> Option<Term<'a>> {
    Some(match item {
        "loaded" => cx.binary(report::module_list().as_bytes()),
        "allocator" => allocators::settings(cx),
        "alloc_util_allocators" => allocators::names(cx),
        "allocated_areas" => cx.list(allocators::areas()),
        // Programs look here to learn which atomics are native.
        "ethread_info" => cx.list([
            ("32-bit native atomics", "rust", vec!["native"]),
            ("64-bit native atomics", "rust", vec!["native"]),
            ("Double word native atomics", "no", vec![]),
        ]),
        "check_io" => {
            let most = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
            let poll_set = cx.list([
                (atom!("name"), atom!("erts_poll").term()),
                (atom!("primary"), atom!("epoll").term()),
                (atom!("kernel_poll"), atom!("epoll").term()),
                (atom!("max_fds"), cx.make(most.unwrap_or(u64::MAX))),
                (atom!("poll_threads"), Term::int(1)),
            ]);
            cx.list([poll_set])
        }
        _ => return None,
    })
}

pub fn system_version() -> String {
    let (all, online, erts) = (scheduler::count(), flags::schedulers_online(), &settings::get().erts_version);
    let dirty = format!("{}:{}:{}", flags::dirty_cpu_schedulers(), DIRTY_CPU.size(), DIRTY_IO.size());
    format!(
        "Erlang/OTP {OTP_RELEASE} [erts-{erts}] [purlin-{PURLIN_VERSION}] [64-bit] \
         [smp:{all}:{online}] [ds:{dirty}] [jit]\n"
    )
}

fn scheduling<'a>(cx: &'a Context, item: &str) -> Option<Term<'a>> {
    let processors = |which| {
        // SAFETY: it takes no pointers.
        let count = unsafe { libc::sysconf(which) };
        if count > 0 { cx.make(count) } else { atom!("unknown").term() }
    };
    Some(match item {
        "schedulers" => Term::size(scheduler::count()),
        "schedulers_online" => Term::size(flags::schedulers_online()),
        "scheduler_id" => Term::size(cx.scheduler.index + 1),
        "schedulers_state" => cx.make((scheduler::count(), flags::schedulers_online(), scheduler::online())),
        "scheduler_bindings" => cx.tuple(&vec![atom!("unbound").term(); scheduler::count()]),
        "dirty_cpu_schedulers" => Term::size(flags::dirty_cpu_schedulers()),
        "dirty_cpu_schedulers_online" => Term::size(DIRTY_CPU.size()),
        "dirty_io_schedulers" => Term::size(DIRTY_IO.size()),
        "logical_processors" => processors(libc::_SC_NPROCESSORS_CONF),
        "logical_processors_online" => processors(libc::_SC_NPROCESSORS_ONLN),
        "logical_processors_available" => Term::size(processors::available()),
        "cpu_quota" => processors::quota().map_or(atom!("unknown").term(), Term::size),
        "cpu_topology" => processors::topology(cx, "used"),
        "update_cpu_info" => {
            cx.make(if processors::update() { atom!("changed") } else { atom!("unchanged") })
        }
        "multi_scheduling" => flags::multi_scheduling_state().term(),
        "multi_scheduling_blockers" => cx.list(flags::blockers(atom!("blocked"))),
        "normal_multi_scheduling_blockers" => cx.list(flags::blockers(atom!("blocked_normal"))),
        "start_time" => cx.make(time::START),
        "time_offset" => time_warp::state().term(),
        "time_warp_mode" => cx.make(match time::warp_mode() {
            time::WarpMode::Never => atom!("no_time_warp"),
            time::WarpMode::Once => atom!("single_time_warp"),
            time::WarpMode::Always => atom!("multi_time_warp"),
        }),
        "end_time" => cx.make(i64::MAX),
        "os_monotonic_time_source" => clock(cx, "CLOCK_MONOTONIC", rustix::time::ClockId::Monotonic),
        "os_system_time_source" => clock(cx, "CLOCK_REALTIME", rustix::time::ClockId::Realtime),
        _ => return None,
    })
}

fn clock<'a>(cx: &'a Context, name: &str, id: rustix::time::ClockId) -> Term<'a> {
    let (now, tick) = (rustix::time::clock_gettime(id), rustix::time::clock_getres(id));
    let second = time::SECOND as i64;
    cx.list([
        (atom!("function"), atom!("clock_gettime").term()),
        (atom!("clock_id"), Atom::named(name).term()),
        (atom!("resolution"), cx.make(second / tick.tv_nsec.max(1))),
        (atom!("parallel"), atom!("yes").term()),
        (atom!("time"), cx.make(now.tv_sec * second + now.tv_nsec)),
    ])
}

fn limits<'a>(cx: &'a Context, item: &str) -> Option<Term<'a>> {
    let defaults = process::initial_flags();
    Some(match item {
        "process_count" => Term::size(table::count()),
        "process_limit" => Term::size(table::limit()),
        "port_count" => Term::size(purlin_io::port::count()),
        "port_limit" => Term::size(purlin_io::port::limit()),
        "atom_count" => Term::size(atom::count()),
        "atom_limit" => Term::size(atom::limit()),
        "ets_count" => Term::size(purlin_ets::table_count()),
        "ets_limit" => Term::size(settings::get().ets_limit),
        "context_reductions" => cx.make(execution::TIME_SLICE),
        "max_integer" => cx.integer_from_words(false, &vec![u64::MAX; purlin_term::number::MAX_WORDS]),
        "heap_sizes" => cx.list(heap_sizes()),
        "backtrace_depth" => Term::size(execution::trace::depth()),
        "outstanding_system_requests_limit" => Term::size(flags::system_requests_limit()),
        "halt_flush_timeout" => halt::FLUSH_TIMEOUT.get().map_or(atom!("infinity").term(), |&ms| cx.make(ms)),
        "system_logger" => flags::system_logger(),
        "trace_control_word" => {
            cx.make(purlin_trace::CONTROL_WORD.load(std::sync::atomic::Ordering::Relaxed))
        }
        "fullsweep_after" => cx.make((Atom::named(item), defaults.fullsweep_after)),
        "min_heap_size" => cx.make((Atom::named(item), defaults.min_heap_size)),
        "min_bin_vheap_size" => cx.make((Atom::named(item), defaults.min_bin_vheap_size)),
        "max_heap_size" | "message_queue_data" | "async_dist" => read_flag(cx, &defaults, item)?,
        "garbage_collection" => cx.list([
            (atom!("max_heap_size"), defaults.max_heap_size.size),
            (atom!("min_bin_vheap_size"), defaults.min_bin_vheap_size),
            (atom!("min_heap_size"), defaults.min_heap_size),
            (atom!("fullsweep_after"), defaults.fullsweep_after),
        ]),
        _ => return None,
    })
}

fn product<'a>(cx: &'a Context, item: &str) -> Option<Term<'a>> {
    let erts_version = &settings::get().erts_version;
    Some(match item {
        "machine" => cx.string("BEAM"),
        "otp_release" => cx.make(OTP_RELEASE.to_string()),
        "compat_rel" => cx.make(OTP_RELEASE),
        "version" => cx.string(erts_version),
        "nif_version" => cx.string("2.18"),
        "driver_version" => cx.string("3.3"),
        "purlin_version" => cx.string(PURLIN_VERSION),
        "system_architecture" => cx.string(env!("PURLIN_TARGET")),
        "system_version" => cx.make(system_version()),
        "os_type" => {
            // `filename` asks for each path.
            static NAME: LazyLock<Atom> = LazyLock::new(|| {
                Atom::named(&rustix::system::uname().sysname().to_string_lossy().to_lowercase())
            });
            cx.make((atom!("unix"), *NAME))
        }
        "os_version" => cx.make(version_numbers(&rustix::system::uname().release().to_string_lossy())),
        "wordsize" => Term::size(size_of::<usize>()),
        "endian" => cx.make(if cfg!(target_endian = "little") { atom!("little") } else { atom!("big") }),
        "emu_args" => cx.list(std::env::args_os().map(|word| word.to_string_lossy().into_owned())),
        "creation" => cx.make(this_node().1),
        "dist" => cx.binary(purlin_dist::describe().as_bytes()),
        "dist_ctrl" => cx.list(purlin_dist::controllers()),
        "dist_buf_busy_limit" => cx.make(purlin_dist::busy_limit()),
        "break_ignored" => Term::bool(settings::get().break_ignored),
        "taints" => cx.list(TAINTS.lock().iter().copied()),
        "c_compiler_used" => cx.make((atom::UNDEFINED, atom::UNDEFINED)),
        "snifs" => cx.list(
            Bif::all()
                .iter()
                .filter(|bif| bif.module != "purlin")
                .map(|bif| (Atom::named(bif.module), Atom::named(bif.name), bif.arity)),
        ),
        _ => return None,
    })
}

/// What no flag or program changes.
fn fixed_traits<'a>(cx: &'a Context, item: &str) -> Option<Term<'a>> {
    let name = match item {
        "emu_flavor" => "jit",
        "emu_type" | "build_type" => BUILD_TYPE,
        "threads" | "smp_support" | "kernel_poll" | "time_correction" | "beam_jump_table" => "true",
        "debug_compiled" | "lock_checking" | "lock_counting" | "port_parallelism" | "eager_check_io" => {
            "false"
        }
        "dynamic_trace_probes" | "ets_always_compress" => "false",
        "dynamic_trace" => "none",
        "heap_type" => "private",
        "modified_timing_level" | "hipe_architecture" => "undefined",
        "scheduler_bind_type" => "unbound",
        "tolerant_timeofday" => "enabled",
        "thread_pool_size" => return Some(Term::int(0)),
        "sequential_tracer" => {
            return Some(cx.make((Atom::named(item), purlin_trace::sequential::tracer(cx))));
        }
        "compile_info" => return Some(Term::NIL),
        _ => return None,
    };
    Some(Atom::named(name).term())
}

fn version_numbers(release: &str) -> (u32, u32, u32) {
    let mut numbers =
        release.split(|character: char| !character.is_ascii_digit()).map_while(|part| part.parse().ok());
    let mut next = || numbers.next().unwrap_or(0);
    (next(), next(), next())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_kernel_release_gives_three_numbers() {
        assert_eq!(super::version_numbers("6.12.43-1-amd64"), (6, 12, 43));
        assert_eq!(super::version_numbers("14.1-RELEASE-p5"), (14, 1, 0));
    }
}
