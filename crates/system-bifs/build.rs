//! Passes on the target triple, which `system_info(system_architecture)` reports.

fn main() {
    println!("cargo::rustc-env=PURLIN_TARGET={}", std::env::var("TARGET").expect("Cargo sets it"));
    println!("cargo::rerun-if-changed=build.rs");
}
