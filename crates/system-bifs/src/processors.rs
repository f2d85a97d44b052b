//! The machine's processors: which of them the node may use, and how they are laid out.

use std::fs;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use purlin_term::{Atom, Heap, OwnedTerm, Term, atom};
use purlin_vm::scheduler;

use crate::settings;

/// No processor has a higher number.
const HIGHEST_ID: usize = 0xffff;
/// A node, a processor, a node in that, a core and a thread.
const MOST_LEVELS: usize = 5;

/// A logical processor.
struct Cpu {
    id: usize,
    /// The levels that it is in, from the outermost to its thread, each with its number there.
    path: Vec<(&'static str, usize)>,
}

static AVAILABLE: LazyLock<AtomicUsize> = LazyLock::new(|| count_available().into());
static DEFINED: LazyLock<Mutex<Option<OwnedTerm>>> = LazyLock::new(|| {
    let cpus = settings::get().cpu_topology.as_deref().and_then(parse);
    Mutex::new(cpus.map(|cpus| OwnedTerm::build(|heap| tree(heap, &cpus.iter().collect::<Vec<_>>(), 0))))
});

/// Reads a list such as `0-3,8,7-6`.
fn ids(list: &str) -> Option<Vec<usize>> {
    let id = |text: &str| text.parse().ok().filter(|&id| id <= HIGHEST_ID);
    let mut found = Vec::new();
    for range in list.trim().split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last): (usize, usize) = (id(first)?, id(last)?);
        if first <= last { found.extend(first..=last) } else { found.extend((last..=first).rev()) }
    }
    Some(found)
}

fn count_available() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let allowed = status.lines().find_map(|line| ids(line.strip_prefix("Cpus_allowed_list:")?));
    let online = read_ids("/sys/devices/system/cpu/online");
    let count =
        allowed.zip(online).map(|(allowed, online)| online.iter().filter(|id| allowed.contains(id)).count());
    count.unwrap_or_else(scheduler::available_cores)
}

fn read_ids(path: &str) -> Option<Vec<usize>> {
    ids(&fs::read_to_string(path).ok()?)
}

/// As of the first question, or of the last [`update`].
pub fn available() -> usize {
    AVAILABLE.load(Relaxed)
}

/// Says whether anything has changed.
pub fn update() -> bool {
    let count = count_available();
    AVAILABLE.swap(count, Relaxed) != count
}

/// How many processors' worth of time the cgroup allows, if that is the tighter limit.
pub fn quota() -> Option<usize> {
    Some(scheduler::available_cores()).filter(|&cores| cores < count_available())
}

/// Reads the value of `+sct`.
fn parse(text: &str) -> Option<Vec<Cpu>> {
    let mut cpus = Vec::new();
    for definition in text.to_ascii_lowercase().split(':') {
        let letters = definition.chars().filter(char::is_ascii_alphabetic);
        let lists = definition.split(|character: char| character.is_ascii_alphabetic()).skip(1).map(ids);
        let mut given: Vec<_> =
            letters.zip(lists).map(|(letter, list)| Some((letter, list?))).collect::<Option<_>>()?;
        let logical = (given.first()?.0 == 'l').then(|| given.remove(0).1)?;
        for (place, letter) in ['t', 'c', 'p'].into_iter().enumerate() {
            if given.iter().all(|level| level.0 != letter) {
                given.insert(place, (letter, vec![0]));
            }
        }
        for (index, &id) in logical.iter().enumerate() {
            let path = given.iter().rev().map(|(letter, list)| {
                let level =
                    ["thread", "core", "processor", "node"].into_iter().find(|it| it.starts_with(*letter))?;
                Some((level, *list.get(if list.len() == 1 { 0 } else { index })?))
            });
            cpus.push(Cpu { id, path: path.collect::<Option<_>>()? });
        }
    }
    Some(cpus)
}

fn detect() -> Option<Vec<Cpu>> {
    let nodes =
        read_ids("/sys/devices/system/node/online").filter(|nodes| nodes.len() > 1).unwrap_or_default();
    let members =
        |node| read_ids(&format!("/sys/devices/system/node/node{node}/cpulist")).unwrap_or_default();
    let nodes: Vec<_> = nodes.into_iter().map(|node| (node, members(node))).collect();
    let describe = |id: usize| {
        let number = |file| read_ids(&format!("/sys/devices/system/cpu/cpu{id}/topology/{file}"))?.pop();
        let node = nodes.iter().find(|(_, members)| members.contains(&id)).map(|(node, _)| ("node", *node));
        let inner =
            [("processor", number("physical_package_id")?), ("core", number("core_id")?), ("thread", id)];
        Some(Cpu { id, path: node.into_iter().chain(inner).collect() })
    };
    read_ids("/sys/devices/system/cpu/online")?.into_iter().map(describe).collect()
}

/// The entries for processors whose paths agree up to `depth`. A lone core or thread is left out.
fn tree<'a>(heap: &'a Heap, cpus: &[&Cpu], depth: usize) -> Term<'a> {
    let mut groups: Vec<(_, Vec<&Cpu>)> = Vec::new();
    for (level, &cpu) in cpus.iter().filter_map(|cpu| Some((*cpu.path.get(depth)?, cpu))) {
        match groups.iter_mut().find(|group| group.0 == level) {
            Some(group) => group.1.push(cpu),
            None => groups.push((level, vec![cpu])),
        }
    }
    match &groups[..] {
        [] => heap.make((atom!("logical"), cpus[0].id)),
        [(("core" | "thread", _), _)] => tree(heap, cpus, depth + 1),
        _ => heap
            .list(groups.iter().map(|((level, _), cpus)| (Atom::named(level), tree(heap, cpus, depth + 1)))),
    }
}

/// `which` is `defined`, `detected` or `used`.
pub fn topology<'a>(heap: &'a Heap, which: &str) -> Term<'a> {
    let defined =
        DEFINED.lock().as_ref().filter(|_| which != "detected").map(|defined| defined.copy_to(heap));
    let detected = || {
        let cpus = (which != "defined" && settings::get().detects_cpu_topology).then(detect)??;
        Some(tree(heap, &cpus.iter().collect::<Vec<_>>(), 0))
    };
    defined.or_else(detected).unwrap_or(atom::UNDEFINED.term())
}

fn is_level(entries: Term<'_>, depth: usize) -> bool {
    let is_entry = |entry: Term<'_>| match entry.as_tuple() {
        Some(&[tag, inner] | &[tag, _, inner]) => {
            let is_logical = inner.decode::<(Atom, usize)>().is_some_and(|(tag, _)| tag == atom!("logical"));
            matches!(tag.as_atom().map(Atom::text), Some("node" | "processor" | "core" | "thread"))
                && (is_logical || is_level(inner, depth + 1))
        }
        _ => false,
    };
    depth < MOST_LEVELS && !entries.is_nil() && entries.as_list().is_some_and(|mut list| list.all(is_entry))
}

/// Returns the topology that was in use.
pub fn define<'a>(heap: &'a Heap, new: Term<'_>) -> Option<Term<'a>> {
    let new =
        if new == atom::UNDEFINED { None } else { Some(is_level(new, 0).then(|| OwnedTerm::new(new))?) };
    let former = topology(heap, "used");
    *DEFINED.lock() = new;
    Some(former)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_gives_a_tree_without_lone_cores_and_threads() {
        let shown = |text| Some(tree(&Heap::new(), &parse(text)?.iter().collect::<Vec<_>>(), 0).to_string());
        assert_eq!(shown("L1-0c0-1").unwrap(), "[{processor,[{core,{logical,1}},{core,{logical,0}}]}]");
        assert_eq!(
            shown("L0p0N0:L1p1N1").unwrap(),
            "[{node,[{processor,{logical,0}}]},{node,[{processor,{logical,1}}]}]"
        );
        assert_eq!(shown("L0-2c0-1"), None);
    }
}
