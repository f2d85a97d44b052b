//! The BIFs that load and describe code, tell calendar time, and report on or tune the node.

mod allocators;
mod break_menu;
mod calendar;
mod dirty_calls;
mod disassembly;
mod flags;
mod info;
mod loading;
mod memory;
mod module_info;
mod os_time;
mod processors;
mod report;
mod settings;
mod statistics;
mod test_hooks;
mod thread_times;

pub use break_menu::show as show_break_menu;
pub use disassembly::instruction_text;
pub use info::TAINTS;
pub use memory::{Sizes, process_bytes};
pub use settings::{Settings, configure, get as settings};
