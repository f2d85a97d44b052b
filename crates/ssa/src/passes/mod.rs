//! The optimizations, one a file.

mod dead_code;
mod finite_checks;
pub mod fold;
mod hoist;
pub mod infer;
pub mod merge_blocks;
mod near_tails;
mod partial_redundancy;
pub mod redundant_params;
mod simplify;
mod sink;
mod split_objects;
mod unbox;

use crate::Function;

pub use dead_code::exists_at_run_time;

pub type Pass = fn(&mut Function);

/// The passes by name, in the order that they run.
pub const PIPELINE: [(&str, Pass); 12] = [
    ("redundant_params", redundant_params::run),
    ("simplify", simplify::run),
    ("redundant_params", redundant_params::run),
    ("merge_blocks", merge_blocks::run),
    ("split_objects", split_objects::run),
    ("partial_redundancy", partial_redundancy::run),
    ("unbox", unbox::run),
    ("sink", sink::run),
    ("dead_code", dead_code::run),
    ("hoist", hoist::run),
    ("finite_checks", finite_checks::run),
    ("near_tails", near_tails::run),
];
