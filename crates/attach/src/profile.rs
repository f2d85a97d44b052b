//! Adds up the schedulers' samples, and sends them to a client or writes them to a file.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use purlin_term::{Atom, Pid};
use purlin_vm::execution::sampling::{self, Activation, Sample, Tier, Work};
use purlin_vm::process::table;
use purlin_vm::scheduler;

use crate::protocol::{Frame, Stack, write_line};

const INTERVAL: Duration = Duration::from_millis(250);

/// Tells frames apart without pointing at code, which may be purged.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Function { module: Atom, name: Atom, arity: u32, line: u32, tier: u8 },
    Bif(usize),
    Other(&'static str),
}

#[derive(Default)]
struct Totals {
    frames: HashMap<Key, Frame>,
    stacks: HashMap<(Option<Pid>, Vec<Key>), u64>,
    /// Taken at the first sample, since the process may be gone later.
    names: HashMap<Pid, Option<Atom>>,
}

static TOTALS: LazyLock<Mutex<Totals>> = LazyLock::new(Mutex::default);
static FILE: OnceLock<Mutex<File>> = OnceLock::new();

impl Totals {
    fn frame(
        &mut self,
        key: Key,
        describe: impl FnOnce() -> (String, Option<(String, u32)>),
        tier: &str,
    ) -> Key {
        self.frames.entry(key).or_insert_with(|| {
            let (name, place) = describe();
            Frame { name, place, tier: tier.into() }
        });
        key
    }

    fn other(&mut self, name: &'static str) -> Key {
        self.frame(Key::Other(name), || (name.into(), None), "runtime")
    }

    fn function(&mut self, &Activation { function, position, tier }: &Activation) -> Key {
        let (place, module) = (function.location(position), function.module().name);
        let line = place.map_or(0, |place| place.1);
        let key =
            Key::Function { module, name: function.name, arity: function.arity, line, tier: tier as u8 };
        let tier = match tier {
            Tier::Interpreted => "interpreted",
            Tier::Quick => "quick",
            Tier::Optimized => "optimized",
            Tier::Inlined => "inlined",
        };
        self.frame(key, || (function.to_string(), place.map(|(file, line)| (file.into(), line))), tier)
    }
}

fn add(sample: &Sample) {
    let mut totals = TOTALS.lock();
    let mut keys = Vec::from_iter(sample.is_cut.then(|| totals.other("(deep stack)")));
    keys.extend(sample.stack.iter().rev().map(|activation| totals.function(activation)));
    keys.extend(match sample.work {
        Work::Erlang if !keys.is_empty() => None,
        Work::Erlang | Work::Runtime => Some(totals.other("(runtime)")),
        Work::Collection => Some(totals.other("(garbage collection)")),
        Work::Bif(bif) => {
            let describe = || (format!("{}:{}/{}", bif.module, bif.name, bif.arity), None);
            Some(totals.frame(Key::Bif(std::ptr::from_ref(bif) as usize), describe, "BIF"))
        }
    });
    sample.pid.inspect(|&pid| _ = totals.names.entry(pid).or_insert_with(|| table::name_of(pid)));
    *totals.stacks.entry((sample.pid, keys)).or_default() += sample.nanoseconds;
}

fn take() -> Result<Vec<Stack>, String> {
    let Totals { frames, stacks, names } = std::mem::take(&mut *TOTALS.lock());
    let name = |pid: Pid| {
        names[&pid].map_or_else(|| pid.term().to_string(), |name| format!("{} {name}", pid.term()))
    };
    let stack = |((pid, keys), nanoseconds): ((Option<Pid>, Vec<Key>), u64)| Stack {
        node: std::process::id(),
        process: pid.map(name),
        frames: keys.iter().map(|key| frames[key].clone()).collect(),
        nanoseconds,
    };
    Ok(stacks.into_iter().map(stack).collect())
}

/// Samples for as long as it lives.
struct Sampling;

impl Sampling {
    fn start() -> Option<Sampling> {
        sampling::start(add).then(|| {
            // The former profile's last samples may have come after its end.
            _ = take();
            Sampling
        })
    }
}

impl Drop for Sampling {
    fn drop(&mut self) {
        sampling::stop();
    }
}

pub fn serve(mut client: &UnixStream) -> io::Result<()> {
    let Some(_sampling) = Sampling::start() else {
        return write_line(client, &Err::<(), _>("the node is being profiled already"));
    };
    client.set_read_timeout(Some(INTERVAL))?;
    loop {
        let goes_on = client.read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        write_line(client, &take())?;
        if !goes_on {
            return Ok(());
        }
    }
}

/// Profiles the node from its start, into a file in `directory`, until the node ends or that file is removed.
pub fn profile_into(directory: &Path) {
    fn write() {
        FILE.get().inspect(|file| _ = write_line(&*file.lock(), &take()));
    }

    let path = directory.join(std::process::id().to_string());
    let Ok(file) = File::options().append(true).create(true).open(&path) else { return };
    FILE.get_or_init(|| Mutex::new(file));
    let sampling = Sampling::start();
    scheduler::add_flush_hook(write);
    scheduler::spawn_thread("profile", move || {
        while path.exists() {
            std::thread::sleep(INTERVAL);
            write();
        }
        drop(sampling);
    });
}
