//! What each emulator flag does, as `tests/flags/probe.erl` sees it.
//!
//! If `PURLIN_TEST_STOCK_ERL` is set, what is the same on stock is checked there too.

mod support;

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use support::{build_library, finish, output_of, purlin, repository, scratch};

static PROBE: LazyLock<PathBuf> = LazyLock::new(|| {
    let (directory, sources) = (scratch("flags"), repository().join("tests/flags"));
    for name in ["probe", "clock"] {
        build_library(&directory, &sources.join(format!("{name}.c")), name, &[]);
    }
    output_of(purlin(&directory, &["erlc", "-Werror"]).arg(sources.join("probe.erl")));
    directory
});

fn evaluate<'a>(erl: &'a mut Command, flags: &str, call: &str) -> &'a mut Command {
    let program = format!(r#"io:format("~w", [probe:{call}]), halt()."#);
    erl.args(flags.split_whitespace()).args(["-noinput", "-eval", &program]).current_dir(&*PROBE)
}

fn erl() -> Command {
    purlin(&PROBE, &["erl"])
}

#[track_caller]
fn check(flags: &str, call: &str, expected: &str) {
    for mut erl in [erl()].into_iter().chain(std::env::var_os("PURLIN_TEST_STOCK_ERL").map(Command::new)) {
        assert_eq!(output_of(evaluate(&mut erl, flags, call)), expected, "{erl:?}");
    }
}

#[track_caller]
fn check_failure(flags: &str, call: &str) {
    let finished = finish(evaluate(erl().env("ERL_CRASH_DUMP_SECONDS", "0"), flags, call));
    assert_ne!(finished.code, Some(0), "{}", finished.output);
}

#[test]
fn tables_hold_what_their_limits_say() {
    check("+P 1500", "most_processes()", "2048");
    check("+Q 1024", "most_ports()", "1024");
    check("-env ERL_MAX_PORTS 1500", "most_ports()", "2048");
    check("+Q 1024 -env ERL_MAX_PORTS 5000", "info([port_limit])", "[1024]");
    check("+t 60000", "make_atoms(30000)", "30000");
    check_failure("+t 30000", "make_atoms(30000)");
}

#[test]
fn processes_run_on_the_schedulers_that_are_online() {
    check("+S 4:1", "schedulers_used()", "[1]");
    check("+S 4:3", "schedulers_used()", "[1,2,3]");
    check("+S 4:4 +SP 100:50", "schedulers_used()", "[1,2]");
    check("+S 4:4 +SP 200:50", "info([schedulers, schedulers_online])", "[8,2]");
}

#[test]
fn dirty_calls_share_so_many_threads() {
    check("+S 4:4 +SDcpu 4:3", "most_at_once(gather_cpu, 3)", "3");
    check("+S 4:4 +SDcpu 4:3", "info([dirty_cpu_schedulers, dirty_cpu_schedulers_online])", "[4,3]");
    check("+SDio 2", "most_at_once(gather_io, 2)", "2");
}

#[test]
fn each_kind_of_thread_gets_the_stack_that_is_asked_for() {
    for (flag, kind) in [("+sss", "normal"), ("+sssdcpu", "cpu"), ("+sssdio", "io")] {
        let call = format!("stack_{kind}(20000000)");
        check(&format!("{flag} 4096"), &call, "20000000");
        check_failure("", &call);
    }
}

#[test]
fn heaps_start_as_the_flags_say() {
    check("+hms 100000", "heap_is_at_least(100000)", "true");
    check("", "heap_is_at_least(100000)", "false");
    check(
        "+hms 1000 +hmbs 1000",
        "info([min_heap_size, min_bin_vheap_size])",
        "[{min_heap_size,1598},{min_bin_vheap_size,1598}]",
    );
    check("+hmbs 10000000", "uncollected_binaries()", "100");
    check("", "uncollected_binaries() < 100", "true");
    check("+hmqd off_heap", "new_process(message_queue_data)", "off_heap");
    check("+pad true", "new_process(async_dist)", "true");
    check("-env ERL_FULLSWEEP_AFTER 3", "most_minor_collections() =< 3", "true");
    check("", "most_minor_collections() > 3", "true");
}

#[test]
fn heaps_are_limited_as_the_flags_say() {
    check("+hmax 1000000", "outgrow(list)", "{killed,reported}");
    check("+hmax 1000000 +hmaxel false", "outgrow(list)", "{killed,silent}");
    check("+hmax 1000000 +hmaxk false", "outgrow(list)", "{survived,reported}");
    check("+hmax 1000000", "outgrow(binary)", "{survived,silent}");
    check("+hmax 1000000 +hmaxib true", "outgrow(binary)", "{killed,reported}");
}

#[test]
fn a_connection_queues_as_much_as_its_busy_limit() {
    check("-setcookie c +zdbbl 100000", "megabytes_queued() >= 100", "true");
    check("-setcookie c", "megabytes_queued() < 50", "true");
}

/// Stock takes up to a minute to see a step, so it is left out.
#[test]
fn system_time_follows_the_wall_clock_as_the_warp_mode_allows() {
    for (flags, expected) in [
        ("", "{volatile,{told,1},{untold,1}}"),
        ("+C multi_time_warp", "{volatile,{told,1},{untold,1}}"),
        ("+C single_time_warp", "{preliminary,{untold,0},{told,1}}"),
        ("+C no_time_warp", "{final,{untold,0},{untold,0}}"),
    ] {
        let (mut erl, step) = (erl(), scratch("clock").join("step"));
        erl.env("LD_PRELOAD", PROBE.join("clock.so")).env("CLOCK_STEP", step);
        assert_eq!(output_of(evaluate(&mut erl, flags, "warp()")), expected, "{flags}");
    }
}

#[test]
fn nothing_is_sized_by_the_limit_on_open_files() {
    let raise =
        r#"ulimit -n "$(cat /proc/sys/fs/nr_open)" 2>/dev/null || ulimit -n "$(ulimit -Hn)"; exec erl "$@""#;
    let mut shell = purlin(&PROBE, &["exec", "sh", "-c", raise, "sh"]);
    assert_eq!(output_of(evaluate(&mut shell, "", "footprint()")), "{65536,true,true}");
}

#[test]
fn a_vm_args_for_stock_is_accepted() {
    let flags = "+K true +A30 +sbwt none +sbwtdcpu none +sbwtdio none +stbt db +swt low +scl false +sub true \
                 +e 256000 +IOt 2 +MBas aobf +MMmcs 30 +Muacul 0 +P legacy +hpds 64 +sfwi 500 +spp true \
                 +zhft infinity +zebwt short +zdntgc 60 +c true +Bd +W w -smp auto";
    check(flags, "info([halt_flush_timeout])", "[infinity]");
    check("+zhft 500 +zosrl 7", "info([halt_flush_timeout, outstanding_system_requests_limit])", "[500,7]");
}

#[test]
fn libraries_see_otp_29() {
    let call = "info([machine, otp_release, nif_version, emu_flavor]) =:= [\"BEAM\", \"29\", \"2.18\", jit]";
    check("", call, "true");
    let own = format!(r#"info([purlin_version]) =:= ["{}"]"#, env!("CARGO_PKG_VERSION"));
    assert_eq!(output_of(evaluate(&mut erl(), "", &own)), "true");
    if cfg!(all(target_arch = "x86_64", target_env = "gnu")) {
        let triple = r#"info([system_architecture]) =:= ["x86_64-pc-linux-gnu"]"#;
        assert_eq!(output_of(evaluate(&mut erl(), "", triple)), "true");
    }
}
