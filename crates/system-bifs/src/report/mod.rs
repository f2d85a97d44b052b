//! Descriptions of the node in the text format of crash dumps. `system_info` and the Ctrl-C menu show them too.

pub mod crash_dump;
mod heap;
pub mod processes;

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use purlin_term::atom;
use purlin_vm::code::{self, Module};
use purlin_vm::{scheduler, time, timer};

use crate::memory::Sizes;

/// All that is told of the node, given the processes' sections.
pub fn overview(processes: &str, sizes: &Sizes) -> String {
    let ports = purlin_io::port::describe();
    [&memory(sizes), processes, &ports, &purlin_ets::describe(), &timers(), &purlin_dist::describe()].concat()
}

fn memory(sizes: &Sizes) -> String {
    let mut text = String::from("=memory\n");
    sizes.by_kind().iter().for_each(|(kind, bytes)| _ = writeln!(text, "{kind}: {bytes}"));
    _ = writeln!(text, "=index_table:atom_tab\nlimit: {}\nentries: {}", atom::limit(), atom::count());
    text += "=allocated_areas\n";
    crate::allocators::areas().iter().for_each(|(area, bytes)| _ = writeln!(text, "{area}: {bytes}"));
    text
}

fn schedulers() -> String {
    let describe = |(scheduler, number): (scheduler::Statistics, usize)| {
        format!("=scheduler:{number}\nRun Queue Normal Length: {}\n", scheduler.queue_length)
    };
    scheduler::statistics().zip(1..).map(describe).collect()
}

fn timers() -> String {
    let (mut text, now) = (String::new(), time::monotonic());
    timer::each_message(|receiver, message, due| {
        let left = due.saturating_sub(now) / time::MILLISECOND;
        _ = writeln!(text, "=timer:{receiver}\nMessage: {message}\nTime left: {left}");
    });
    text
}

/// Each module's name with the sizes of its current and old code.
fn each_module(mut visit: impl FnMut(&str, Option<&Module>, Option<&Module>)) -> (usize, usize) {
    let mut all = code::all_versions();
    all.retain(|(_, versions)| versions.current.is_some() || versions.old.is_some());
    all.sort_by_key(|(name, _)| name.text());
    all.iter().fold((0, 0), |(current_total, old_total), (name, versions)| {
        let (current, old) = (versions.current.as_deref(), versions.old.as_deref());
        visit(&name.term().to_string(), current, old);
        (current_total + code_size(current), old_total + code_size(old))
    })
}

fn code_size(module: Option<&Module>) -> usize {
    module.map_or(0, |module| module.file.code.len())
}

/// One line for each module.
pub fn module_list() -> String {
    let mut text = String::new();
    let (current, old) = each_module(|name, current, old| {
        let old = old.map(|old| format!(" ({} old)", code_size(Some(old))));
        _ = writeln!(text, "{name} {}{}", code_size(current), old.unwrap_or_default());
    });
    format!("Current code: {current}\nOld code: {old}\n{text}")
}

fn module_sections() -> String {
    let mut text = String::new();
    let (current, old) = each_module(|name, current, old| {
        _ = writeln!(text, "=mod:{name}\nCurrent size: {}", code_size(current));
        old.inspect(|_| _ = writeln!(text, "Old size: {}", code_size(old)));
        for (age, module) in [("Current", current), ("Old", old)] {
            let Some(Module { file, .. }) = module else { continue };
            for (title, term) in [("attributes", &file.attributes), ("compilation info", &file.compile_info)]
            {
                if !term.is_empty() {
                    _ = writeln!(text, "{age} {title}: {}", BASE64_STANDARD.encode(term));
                }
            }
        }
    });
    format!("=loaded_modules\nCurrent code: {current}\nOld code: {old}\n{text}")
}
