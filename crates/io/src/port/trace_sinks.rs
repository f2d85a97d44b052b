//! The drivers behind `dbg:trace_port/2`, which pass trace events on to files or to a TCP client.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use purlin_term::Pid;

use super::Driver;

const EVENT: u8 = 0;
const DROPPED: u8 = 1;
const FLUSH: u32 = b'f' as u32;
const LISTENING_PORT: u32 = b'p' as u32;

/// None if the command names neither driver.
pub fn open(command: &[u8]) -> Option<io::Result<Box<dyn Driver>>> {
    let invalid = || Err(io::Error::from_raw_os_error(libc::EINVAL));
    if let Some(arguments) = command.strip_prefix(b"trace_file_drv ") {
        return Some(Files::open(arguments).unwrap_or_else(invalid));
    }
    Some(Server::open(command.strip_prefix(b"trace_ip_drv ")?).unwrap_or_else(invalid))
}

/// Takes a number and the space after it.
fn number(arguments: &mut &[u8]) -> Option<usize> {
    let mut parts = arguments.splitn(2, |&byte| byte == b' ');
    let number = str::from_utf8(parts.next()?).ok()?.parse().ok();
    *arguments = parts.next().unwrap_or_default();
    number
}

fn record(kind: u8, number: u32, data: &[u8]) -> Vec<u8> {
    [&[kind], &number.to_be_bytes()[..], data].concat()
}

/// A ring of `count` files. They take one more number than that, so that a gap shows where the ring starts.
struct Ring {
    /// 0 is no limit.
    bytes: usize,
    milliseconds: usize,
    count: usize,
    /// The name before and after the number.
    name: [Vec<u8>; 2],
}

impl Ring {
    fn path(&self, index: usize) -> PathBuf {
        let number = (index % (self.count + 1)).to_string();
        OsStr::from_bytes(&self.name.join(number.as_bytes())).into()
    }
}

struct Current {
    file: File,
    index: usize,
    bytes: usize,
    since: Instant,
}

impl Current {
    fn create(path: PathBuf, index: usize) -> io::Result<Current> {
        Ok(Current { file: File::create(path)?, index, bytes: 0, since: Instant::now() })
    }
}

/// Nothing is buffered, so a node that halts has lost no event.
struct Files {
    ring: Option<Ring>,
    current: Mutex<Current>,
}

impl Files {
    /// `[w Bytes Count Milliseconds NumberOffset ]n Name`
    fn open(arguments: &[u8]) -> Option<io::Result<Box<dyn Driver>>> {
        let (ring, path) = match arguments.strip_prefix(b"w ") {
            Some(mut rest) => {
                let [bytes, count, milliseconds, offset] = [(); 4].map(|()| number(&mut rest));
                let (before, after) = rest.strip_prefix(b"n ")?.split_at_checked(offset?)?;
                let count = count.filter(|count| (1..usize::MAX).contains(count))?;
                let name = [before.into(), after.into()];
                let ring = Ring { bytes: bytes?, milliseconds: milliseconds?, count, name };
                let path = ring.path(0);
                (Some(ring), path)
            }
            None => (None, OsStr::from_bytes(arguments.strip_prefix(b"n ")?).into()),
        };
        Some(Current::create(path, 0).map(|current| Box::new(Files { ring, current: current.into() }) as _))
    }
}

impl Driver for Files {
    fn command(&self, _caller: Pid, data: &[u8]) -> io::Result<()> {
        let (mut current, record) = (self.current.lock(), record(EVENT, data.len() as u32, data));
        if let Some(ring) = &self.ring
            && ((1..=current.bytes).contains(&ring.bytes)
                || (1..=current.since.elapsed().as_millis() as usize).contains(&ring.milliseconds))
        {
            let next = current.index + 1;
            _ = fs::remove_file(ring.path(next + 1));
            *current = Current::create(ring.path(next), next)?;
        }
        current.bytes += record.len();
        current.file.write_all(&record)
    }

    fn control(&self, _caller: Pid, operation: u32, _data: &[u8]) -> Option<Vec<u8>> {
        (operation == FLUSH).then(|| vec![0])
    }
}

/// Serves one client at a time. What does not fit its queue is dropped, and the client told how much.
struct Server {
    port: u16,
    /// None once it is closed.
    queue: Mutex<Option<mpsc::SyncSender<Vec<u8>>>>,
    dropped: AtomicU32,
    /// The thread ends when it holds the last of these.
    is_open: Mutex<Option<Arc<()>>>,
}

impl Server {
    /// `Port QueueLength Flags`
    fn open(mut arguments: &[u8]) -> Option<io::Result<Box<dyn Driver>>> {
        const LONGEST_QUEUE: usize = 1 << 20;
        let (port, length) = (u16::try_from(number(&mut arguments)?).ok()?, number(&mut arguments)?);
        let start = |listener: TcpListener| {
            let ((queue, records), is_open) =
                (mpsc::sync_channel(length.clamp(1, LONGEST_QUEUE)), Arc::new(()));
            let (port, watched) = (listener.local_addr()?.port(), Arc::downgrade(&is_open));
            listener.set_nonblocking(true)?;
            purlin_vm::scheduler::spawn_thread("trace port", move || {
                while watched.strong_count() > 0 {
                    match listener.accept() {
                        Ok((mut client, _)) => {
                            _ = records.iter().try_for_each(|record: Vec<u8>| client.write_all(&record))
                        }
                        Err(_) => std::thread::sleep(Duration::from_millis(20)),
                    }
                }
            });
            let (queue, is_open) = (Mutex::new(Some(queue)), Mutex::new(Some(is_open)));
            Ok(Box::new(Server { port, queue, dropped: AtomicU32::new(0), is_open }) as Box<dyn Driver>)
        };
        Some(TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)).and_then(start))
    }
}

impl Driver for Server {
    fn command(&self, _caller: Pid, data: &[u8]) -> io::Result<()> {
        let (queue, dropped) = (self.queue.lock(), self.dropped.load(Relaxed));
        let mut records = if dropped == 0 { Vec::new() } else { record(DROPPED, dropped, &[]) };
        records.extend(record(EVENT, data.len() as u32, data));
        let is_queued = queue.as_ref().is_some_and(|queue| queue.try_send(records).is_ok());
        self.dropped.store(if is_queued { 0 } else { dropped.saturating_add(1) }, Relaxed);
        Ok(())
    }

    fn control(&self, _caller: Pid, operation: u32, _data: &[u8]) -> Option<Vec<u8>> {
        (operation == LISTENING_PORT).then(|| [&[0], &self.port.to_be_bytes()[..]].concat())
    }

    fn controls_with_binaries(&self) -> bool {
        true
    }

    fn close(&self) {
        self.is_open.lock().take();
        self.queue.lock().take();
    }
}
