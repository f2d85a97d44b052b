//! The BIFs that load and describe code, tell calendar time, and report on or tune the node.

mod break_menu;
mod calendar;
mod disassembly;
mod flags;
mod info;
mod loading;
mod memory;
mod module_info;
mod os_time;
mod settings;
mod statistics;
mod test_hooks;

pub use break_menu::show as show_break_menu;
pub use info::TAINTS;
pub use settings::{Settings, configure, get as settings};
