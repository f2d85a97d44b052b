//! Lets NIF libraries find the `enif_` functions in the executable, and gives it the id that stored code goes by.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    match std::env::var("CARGO_CFG_TARGET_VENDOR").as_deref() {
        Ok("apple") => println!("cargo::rustc-link-arg-bins=-Wl,-export_dynamic"),
        _ => println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol=enif_*,--build-id"),
    }
}
