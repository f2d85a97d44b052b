//! Passes on the target triple, which `system_info(system_architecture)` reports.

fn main() {
    // Precompiled NIFs are chosen by the triple that GNU's `configure` gives, whose vendor differs on a PC.
    let target = std::env::var("TARGET").expect("Cargo sets it").replace("x86_64-unknown-", "x86_64-pc-");
    println!("cargo::rustc-env=PURLIN_TARGET={target}");
    println!("cargo::rerun-if-changed=build.rs");
}
