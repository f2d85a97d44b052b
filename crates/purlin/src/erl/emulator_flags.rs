//! The `+X` flags. All of stock's are checked and accepted, though many tune parts that Purlin does not have.

use std::ffi::OsString;
use std::iter::Peekable;
use std::thread::available_parallelism;

use purlin_process_bifs::flags::heap_size_at_least;
use purlin_vm::process::Flags;
use purlin_vm::time::WarpMode;

use crate::Result;
use crate::launch::{BadFileNames, BreakMode, EmulatorOptions, Threads, WarningMap};
use crate::settings::variable;

const MAX_SCHEDULERS: usize = 1024;
const TABLE_SIZES: (usize, usize) = (1024, (1 << 27) - 1);
const KILOWORD: usize = 1024 * size_of::<usize>();

/// What a flag takes, attached to it or as the next argument.
#[derive(Clone, Copy)]
enum Value {
    Nothing,
    Text,
    Number(usize, usize),
    /// A number in this range, or a word that leaves the default.
    NumberOr(usize, usize, &'static str),
    /// The choices are separated by `|`.
    OneOf(&'static str),
    Optional(&'static str),
}

/// Flags, separated by spaces, that take the same kind of value.
const FLAGS: &[(&str, Value)] = &[
    ("d ec fnl L r ssrct v V vs vg vM va vt vp vm vc", Value::Nothing),
    ("fnu fnuw fnui fnue fna fnaw fnai fnae", Value::Nothing),
    ("B", Value::Optional("c|d|i")),
    ("c", Value::Optional("true|false")),
    ("S SP SDcpu SDPcpu sct i JPperfdirectory zdntgc zebwt", Value::Text),
    ("a dcg e h hms hmbs hmax hpds IOp IOt IOPp IOPt R rg sfwi", Value::Number(0, usize::MAX)),
    ("sss sssdcpu sssdio", Value::Number(20, 8192)),
    ("zhft", Value::NumberOr(0, i32::MAX as usize, "infinity")),
    ("zosrl", Value::Number(1, TABLE_SIZES.1)),
    ("A", Value::Number(0, 1024)),
    ("P Q", Value::NumberOr(TABLE_SIZES.0, TABLE_SIZES.1, "legacy")),
    ("SDio", Value::Number(1, MAX_SCHEDULERS)),
    ("t", Value::Number(8192, 2_147_483_647)),
    ("T", Value::Number(0, 9)),
    ("zdbbl", Value::Number(1, 2_097_151)),
    ("D", Value::Nothing),
    ("Dibpl hmaxel hmaxib hmaxk IOs JDdump JMsingle K pad scl secio spp sub", Value::OneOf("true|false")),
    ("C", Value::OneOf("no_time_warp|single_time_warp|multi_time_warp")),
    ("hmqd", Value::OneOf("off_heap|on_heap")),
    ("JPcover", Value::OneOf("true|false|function|function_counters|line|line_counters")),
    ("JPperf", Value::OneOf("true|false|dump|map|fp|no_fp")),
    ("pc", Value::OneOf("latin1|unicode")),
    ("sbt stbt", Value::OneOf("u|ns|ts|ps|s|nnts|nnps|tnnps|db")),
    ("sbwt sbwtdcpu sbwtdio", Value::OneOf("none|very_short|short|medium|long|very_long")),
    ("swct", Value::OneOf("very_eager|eager|medium|lazy|very_lazy")),
    ("sws", Value::OneOf("default|legacy")),
    ("swt swtdcpu swtdio", Value::OneOf("very_low|low|medium|high|very_high")),
    ("W", Value::OneOf("w|i|e")),
];

/// What stock says first of a bad value, and what people search for.
const COMPLAINTS: &[(&str, &str)] = &[
    ("C", "Invalid time warp mode:"),
    ("hms", "bad heap size"),
    ("P", "bad number of processes"),
    ("pc", "bad range of printable characters:"),
    ("W", "unrecognized warning_map option"),
];

/// `+M` is followed by one of these, or by an allocator's letter and a parameter.
const ALLOCATION_FLAGS: &str = "Iscs Mamcbf Mlp Mmcs Mrmcbf Msco Mscrfsd Mscrpm Mscs Ye Ytp Ytt \
                                dai ea lpm ucp umadtn ummc usac uycs im is it";
const ALLOCATOR_PARAMETERS: &str = "acfml acful acnl acul as asbcst atags cp e lmbcs mbcgs mbsd mmbcs \
                                    mmmbc mmsbc ramv rmbcmt rsbcmt rsbcst sbct smbcs t";

fn is_allocation_flag(flag: &str) -> bool {
    let among = |names: &str, name| names.split(' ').any(|known| Some(known) == name);
    flag.starts_with('M')
        && (among(ALLOCATION_FLAGS, flag.get(1..)) || among(ALLOCATOR_PARAMETERS, flag.get(2..)))
}

/// Reads the flag `+flag`, taking its value from `rest` if it is not attached.
pub fn take(flag: &str, rest: &mut Peekable<impl Iterator<Item = OsString>>) -> Result<(String, String)> {
    let (name, kind) = FLAGS
        .iter()
        .flat_map(|&(names, kind)| names.split(' ').map(move |name| (name, kind)))
        .filter(|&(name, kind)| if let Value::Nothing = kind { flag == name } else { flag.starts_with(name) })
        .max_by_key(|(name, _)| name.len())
        .or(is_allocation_flag(flag).then_some((flag, Value::Text)))
        .ok_or_else(|| format!("unknown flag +{flag}"))?;
    let among = |choices: &str, value: &str| choices.split('|').any(|choice| choice == value);
    let value = match (&flag[name.len()..], kind) {
        ("", Value::Nothing) => None,
        ("", Value::Optional(choices)) => rest.next_if(|next| among(choices, &next.to_string_lossy())),
        ("", _) => Some(rest.next_if(|next| next != "--").ok_or_else(|| format!("+{name} needs a value"))?),
        (attached, _) => Some(attached.into()),
    };
    let Some(value) = value.map(|value| value.to_string_lossy().into_owned()) else {
        return Ok((name.to_owned(), String::new()));
    };
    let expected = match kind {
        Value::NumberOr(.., word) if value == word => return Ok((name.to_owned(), value)),
        Value::Number(min, max) | Value::NumberOr(min, max, _)
            if !value.parse().is_ok_and(|number| (min..=max).contains(&number)) =>
        {
            if max == usize::MAX {
                "a number".into()
            } else {
                format!("a number from {min} to {max}")
            }
        }
        Value::OneOf(choices) | Value::Optional(choices) if !among(choices, &value) => choices.into(),
        _ => return Ok((name.to_owned(), value)),
    };
    if let Some((_, complaint)) = COMPLAINTS.iter().find(|entry| entry.0 == name) {
        eprintln!("{complaint} {value}");
    }
    Err(format!("bad flag +{flag}: +{name} takes {expected}, not `{value}`").into())
}

/// Gives meaning to flags that [`take`] has checked. A later flag overrides an earlier one.
pub fn interpret(flags: Vec<(String, String)>) -> Result<EmulatorOptions> {
    let mut options = EmulatorOptions { utf8_file_names: locale_is_utf8(), ..EmulatorOptions::default() };
    options.port_limit = number_in("ERL_MAX_PORTS")?
        .map(|ports| ports.clamp(TABLE_SIZES.0, TABLE_SIZES.1).next_power_of_two());
    for (name, value) in &flags {
        let number = value.parse::<usize>().ok();
        match (name.as_str(), value.as_str()) {
            ("SDio", _) => options.dirty_io_schedulers = number,
            ("P", _) => options.process_limit = number.map(usize::next_power_of_two),
            ("Q", _) => options.port_limit = number.map(usize::next_power_of_two),
            ("t", _) => options.atom_limit = number,
            ("sss", _) => options.stack_bytes[0] = number.unwrap_or(0) * KILOWORD,
            ("sssdcpu", _) => options.stack_bytes[1] = number.unwrap_or(0) * KILOWORD,
            ("sssdio", _) => options.stack_bytes[2] = number.unwrap_or(0) * KILOWORD,
            ("zhft", _) => options.halt_flush_timeout = value.parse().ok(),
            ("zdbbl", _) => options.distribution_busy_limit = number.map(|kilobytes| kilobytes << 10),
            ("zosrl", _) => options.system_requests_limit = number,
            ("C", "no_time_warp") => options.warp_mode = WarpMode::Never,
            ("C", "single_time_warp") => options.warp_mode = WarpMode::Once,
            ("C", _) => options.warp_mode = WarpMode::Always,
            ("pc", range) => options.printable_unicode = range == "unicode",
            ("B", "c") => options.break_mode = BreakMode::InterruptShell,
            ("B", "i") => options.break_mode = BreakMode::Ignore,
            ("B", _) => options.break_mode = BreakMode::Disabled,
            ("W", "i") => options.warning_map = WarningMap::Info,
            ("W", "e") => options.warning_map = WarningMap::Error,
            ("W", _) => options.warning_map = WarningMap::Warning,
            (name, _) if name.starts_with("fn") => {
                options.utf8_file_names = name.starts_with("fnu") || name != "fnl" && locale_is_utf8();
                options.bad_file_names = match &name[3..] {
                    "i" => BadFileNames::Ignore,
                    "e" => BadFileNames::Error,
                    _ => BadFileNames::Warn,
                };
            }
            _ => {}
        }
    }
    let cores = available_parallelism().map_or(1, usize::from).min(MAX_SCHEDULERS);
    options.schedulers = threads(&flags, ["S", "SP"], cores)?;
    let normal = options.schedulers.unwrap_or(Threads { total: cores, online: cores });
    options.dirty_cpu_schedulers = threads(&flags, ["SDcpu", "SDPcpu"], cores)?.map(|dirty| Threads {
        total: dirty.total.min(normal.total),
        online: dirty.online.min(normal.online),
    });
    Ok(EmulatorOptions { process_flags: Some(process_flags(&flags)?), flags, ..options })
}

/// What new processes start with.
fn process_flags(flags: &[(String, String)]) -> Result<Flags> {
    let mut defaults = Flags::DEFAULT;
    defaults.fullsweep_after = number_in("ERL_FULLSWEEP_AFTER")?.unwrap_or(defaults.fullsweep_after);
    for (name, value) in flags {
        let (words, is_on) = (value.parse().unwrap_or(0), value == "true");
        match name.as_str() {
            "h" | "hms" => defaults.min_heap_size = heap_size_at_least(words),
            "hmbs" => defaults.min_bin_vheap_size = heap_size_at_least(words),
            "hmax" => defaults.max_heap_size.size = words,
            "hmaxel" => defaults.max_heap_size.error_logger = is_on,
            "hmaxib" => defaults.max_heap_size.include_shared_binaries = is_on,
            "hmaxk" => defaults.max_heap_size.kill = is_on,
            "hmqd" => defaults.off_heap_messages = value == "off_heap",
            "pad" => defaults.async_dist = is_on,
            _ => {}
        }
    }
    if (1..defaults.min_heap_size).contains(&defaults.max_heap_size.size) {
        return Err(format!(
            "+hmax must be 0, or at least the minimum heap size, {}",
            defaults.min_heap_size
        )
        .into());
    }
    Ok(defaults)
}

fn number_in(name: &str) -> Result<Option<usize>> {
    let Some(text) = variable(name) else { return Ok(None) };
    let number = text.to_string_lossy().trim().parse();
    Ok(Some(number.map_err(|_| format!("{name} is `{}`, but must be a number", text.display()))?))
}

fn locale_is_utf8() -> bool {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable).unwrap_or_default();
    locale.to_string_lossy().to_lowercase().replace('-', "").contains("utf8")
}

/// Applies a `TOTAL:ONLINE` flag, in which 0 is every core and -N all but N, and then its percentage flag.
fn threads(flags: &[(String, String)], names: [&str; 2], cores: usize) -> Result<Option<Threads>> {
    let mut pairs = [[None; 2]; 2];
    let mut given = Vec::new();
    for (name, value) in flags {
        let Some(kind) = names.iter().position(|known| known == name) else { continue };
        given.push(format!("+{name} {value}"));
        let (total, online) = value.split_once(':').unwrap_or((value, ""));
        for (slot, text) in pairs[kind].iter_mut().zip([total, online]).filter(|(_, text)| !text.is_empty()) {
            let number =
                text.parse::<i32>().map_err(|_| format!("+{name} takes TOTAL:ONLINE, not `{value}`"))?;
            *slot = Some(i64::from(number));
        }
    }
    let [counts, percentages] = pairs;
    let [total, mut online] = [0, 1].map(|part| {
        let count = counts[part].unwrap_or(0);
        let count = if count > 0 { count } else { cores as i64 + count };
        (count * percentages[part].unwrap_or(100) / 100).max(1) as usize
    });
    if counts[1].is_none_or(|count| count <= 0) || percentages != [None; 2] {
        online = online.min(total);
    }
    if total > MAX_SCHEDULERS || online > total {
        let flags = given.join(" ");
        return Err(
            format!("{flags}: online must not exceed the total, nor the total {MAX_SCHEDULERS}").into()
        );
    }
    Ok((!given.is_empty()).then_some(Threads { total, online }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scheduler_counts_are_as_on_stock() {
        let on_two_cores = |flags: &[(&str, &str)]| {
            let flags: Vec<_> = flags.iter().map(|&(name, value)| (name.into(), value.into())).collect();
            threads(&flags, ["S", "SP"], 2).unwrap().map(|threads| (threads.total, threads.online))
        };
        assert_eq!(on_two_cores(&[]), None);
        assert_eq!(on_two_cores(&[("S", "4")]), Some((4, 2)));
        assert_eq!(on_two_cores(&[("S", ":1")]), Some((2, 1)));
        assert_eq!(on_two_cores(&[("S", "-1")]), Some((1, 1)));
        assert_eq!(on_two_cores(&[("SP", "200:50")]), Some((4, 1)));
        assert_eq!(on_two_cores(&[("S", "4:4"), ("SP", "50:25")]), Some((2, 1)));
        assert_eq!(on_two_cores(&[("S", "1:1"), ("S", "0:0")]), Some((2, 2)));
    }
}
