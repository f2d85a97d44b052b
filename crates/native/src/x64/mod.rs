//! The x86-64 back end. It needs the level x86-64-v3, for AVX, BMI2 and MOVBE.

mod assembler;
mod convention;
mod emit;
mod stubs;

pub use convention::{ARGUMENTS, machine};
pub use emit::emit;
pub use stubs::{Stub, install_stubs};

#[cfg(target_arch = "x86_64")]
pub fn is_supported() -> bool {
    is_x86_feature_detected!("avx") && is_x86_feature_detected!("bmi2") && is_x86_feature_detected!("movbe")
}

#[cfg(not(target_arch = "x86_64"))]
pub fn is_supported() -> bool {
    false
}
