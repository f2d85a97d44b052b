//! The operating system's wall clock, which may jump.

use purlin_process_bifs::time::{Unit, convert, split_microseconds};
use purlin_vm::{bif, time};

#[bif("os:system_time/0,1", writes)]
fn system_time(unit: Option<Unit>) -> i128 {
    convert(time::os_system(), unit)
}

#[bif("os:timestamp/0", writes)]
fn timestamp() -> (i64, i64, i64) {
    split_microseconds(time::os_system() / 1000)
}
