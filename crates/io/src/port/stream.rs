//! The driver of ports on pipes and other descriptors. Each has a thread that moves its bytes.

use std::collections::VecDeque;
use std::io::{self, IoSlice, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Once, Weak};

use parking_lot::{Condvar, Mutex};
use purlin_term::{Pid, atom};
use purlin_vm::scheduler;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use super::framing::Framing;
use super::open::Options;
use super::spawn::Child;
use super::{Driver, OpenPort};
use crate::descriptor::ATOMIC_WRITE;
use crate::reply::{errno, posix};

/// How much is read or written at once.
const CHUNK: usize = 1 << 16;

/// Senders wait from when the queue reaches `high` until it falls below `low`.
#[derive(Clone, Copy)]
pub struct BusyLimits {
    pub low: usize,
    pub high: usize,
}

impl Default for BusyLimits {
    fn default() -> Self {
        BusyLimits { low: 4096, high: 8192 }
    }
}

pub struct Endpoints {
    pub input: Option<OwnedFd>,
    pub output: Option<Arc<OwnedFd>>,
    pub child: Option<Child>,
}

#[derive(Default)]
struct Outbox {
    queue: Mutex<Queue>,
    emptied: Condvar,
}

#[derive(Default)]
struct Queue {
    bytes: VecDeque<u8>,
    waiting_senders: Vec<Box<dyn FnOnce() + Send>>,
    is_busy: bool,
    is_closed: bool,
}

/// The outboxes of `{fd, _, _}` ports, which are written out before the node halts.
static FLUSHED_AT_HALT: Mutex<Vec<Weak<Outbox>>> = Mutex::new(Vec::new());

fn flush_at_halt(outbox: &Arc<Outbox>) {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        scheduler::add_flush_hook(|| {
            for outbox in FLUSHED_AT_HALT.lock().iter().filter_map(Weak::upgrade) {
                outbox.emptied.wait_while(&mut outbox.queue.lock(), |queue| !queue.bytes.is_empty());
            }
        });
    });
    let mut outboxes = FLUSHED_AT_HALT.lock();
    outboxes.retain(|outbox| outbox.strong_count() > 0);
    outboxes.push(Arc::downgrade(outbox));
}

pub struct Stream {
    outbox: Arc<Outbox>,
    wake: PipeWriter,
    framing: Framing,
    writes: bool,
    /// The pipe to a child, which senders write to themselves if nothing is queued.
    direct: Weak<OwnedFd>,
    busy_limit: usize,
    os_pid: Option<u32>,
}

/// What the port's thread owns.
pub struct Pump {
    endpoints: Endpoints,
    outbox: Arc<Outbox>,
    woken: PipeReader,
    options: Options,
    largest_write: usize,
    unframed: Vec<u8>,
}

impl Stream {
    pub fn new(endpoints: Endpoints, options: &Options) -> io::Result<(Stream, Pump)> {
        let (outbox, (woken, wake)) = (Arc::<Outbox>::default(), io::pipe()?);
        rustix::io::ioctl_fionbio(&wake, true)?;
        let os_pid = endpoints.child.as_ref().map(|child| child.pid);
        if os_pid.is_none() {
            flush_at_halt(&outbox);
        }
        // Only a child's pipe is known not to block.
        let largest_write = if os_pid.is_some() { CHUNK } else { ATOMIC_WRITE };
        let direct =
            endpoints.output.as_ref().filter(|_| os_pid.is_some()).map(Arc::downgrade).unwrap_or_default();
        let (framing, writes, busy_limit) = (options.framing, options.writes, options.busy_limits.high);
        let stream = Stream { outbox: outbox.clone(), wake, framing, writes, direct, busy_limit, os_pid };
        Ok((
            stream,
            Pump { endpoints, outbox, woken, options: options.clone(), largest_write, unframed: Vec::new() },
        ))
    }
}

impl Driver for Stream {
    fn command(&self, _caller: Pid, data: &[u8]) -> io::Result<()> {
        let header = self.framing.header(data.len()).ok_or_else(|| errno(libc::EINVAL))?;
        let mut queue = self.outbox.queue.lock();
        if !self.writes || queue.is_closed {
            return Ok(());
        }
        let mut parts = [IoSlice::new(&header), IoSlice::new(data)];
        let (mut rest, was_empty) = (&mut parts[..], queue.bytes.is_empty());
        if was_empty && let Some(pipe) = self.direct.upgrade() {
            // The port's thread meets any error again, and reports it.
            let written = rustix::io::writev(pipe, rest).unwrap_or(0);
            IoSlice::advance_slices(&mut rest, written);
        }
        rest.iter().for_each(|part| queue.bytes.extend(&part[..]));
        queue.is_busy |= queue.bytes.len() >= self.busy_limit;
        if was_empty && !queue.bytes.is_empty() {
            _ = (&self.wake).write(&[0]);
        }
        Ok(())
    }

    fn close(&self) {
        let mut queue = self.outbox.queue.lock();
        queue.is_closed = true;
        queue.waiting_senders.drain(..).for_each(|resume| resume());
        _ = (&self.wake).write(&[0]);
    }

    fn queue_size(&self) -> usize {
        self.outbox.queue.lock().bytes.len()
    }

    fn is_busy(&self) -> bool {
        self.outbox.queue.lock().is_busy
    }

    fn when_ready(&self, resume: Box<dyn FnOnce() + Send>) {
        let mut queue = self.outbox.queue.lock();
        if queue.is_busy && !queue.is_closed { queue.waiting_senders.push(resume) } else { resume() }
    }

    fn os_pid(&self) -> Option<u32> {
        self.os_pid
    }
}

/// Waits until one of the descriptors is ready, and says which are.
fn wait<const N: usize>(interests: [(Option<BorrowedFd<'_>>, PollFlags); N]) -> [bool; N] {
    let mut polled: Vec<_> =
        interests.iter().filter_map(|&(fd, event)| Some(PollFd::from_borrowed_fd(fd?, event))).collect();
    _ = poll(&mut polled, None);
    let mut outcomes = polled.iter().map(|fd| !fd.revents().is_empty());
    interests.map(|(fd, _)| fd.is_some() && outcomes.next() == Some(true))
}

impl Pump {
    pub fn start(mut self, port: Arc<OpenPort>) {
        scheduler::spawn_thread("port", move || {
            if let Err(error) = self.run(&port) {
                port.close(posix(&error).term());
            }
            self.outbox.queue.lock().bytes.clear();
            self.outbox.emptied.notify_all();
        });
    }

    /// Runs until the port is closed and what it had queued is written.
    fn run(&mut self, port: &Arc<OpenPort>) -> io::Result<()> {
        let mut buffer = vec![0; CHUNK];
        if !self.options.exit_status {
            self.endpoints.child = None;
        }
        loop {
            let queue = self.outbox.queue.lock();
            let (has_output, is_closed) = (!queue.bytes.is_empty(), queue.is_closed);
            drop(queue);
            if is_closed && !has_output {
                return Ok(());
            }
            let Endpoints { input, output, child } = &self.endpoints;
            let [woken, readable, writable, exited] = wait([
                (Some(self.woken.as_fd()), PollFlags::IN),
                (input.as_ref().map(AsFd::as_fd), PollFlags::IN),
                (output.as_ref().filter(|_| has_output).map(AsFd::as_fd), PollFlags::OUT),
                // The status follows the last of the data.
                (child.as_ref().filter(|_| input.is_none()).map(|child| child.exited.as_fd()), PollFlags::IN),
            ]);
            if woken {
                _ = self.woken.read(&mut buffer)?;
            }
            if readable {
                self.read(port, &mut buffer)?;
            }
            if writable {
                self.write(&mut buffer)?;
            }
            if exited && let Some(child) = self.endpoints.child.take() {
                self.report_exit(port.clone(), child.status.recv().ok());
            }
        }
    }

    fn read(&mut self, port: &OpenPort, buffer: &mut [u8]) -> io::Result<()> {
        let Some(input) = &self.endpoints.input else { return Ok(()) };
        let count = match rustix::io::read(input, &mut *buffer) {
            Err(Errno::AGAIN | Errno::INTR) => return Ok(()),
            count => count?,
        };
        self.unframed.extend_from_slice(&buffer[..count]);
        let at_end = count == 0 && self.endpoints.child.is_none();
        self.options.framing.split(&mut self.unframed, at_end, |tag, data| port.send_data(tag, data));
        if count == 0 {
            self.endpoints.input = None;
            if self.endpoints.child.is_none() {
                finish(port, self.options.eof);
            }
        }
        Ok(())
    }

    fn write(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        let Some(output) = &self.endpoints.output else { return Ok(()) };
        // The bytes are copied so that senders do not wait for the write.
        let count = self.outbox.queue.lock().bytes.as_slices().0.read(&mut buffer[..self.largest_write])?;
        let written = match rustix::io::write(output, &buffer[..count]) {
            Err(Errno::AGAIN | Errno::INTR) => 0,
            written => written?,
        };
        let mut queue = self.outbox.queue.lock();
        queue.bytes.drain(..written);
        if queue.bytes.len() < self.options.busy_limits.low {
            queue.is_busy = false;
            queue.waiting_senders.drain(..).for_each(|resume| resume());
        }
        if queue.bytes.is_empty() {
            queue.bytes.shrink_to(CHUNK);
            self.outbox.emptied.notify_all();
        }
        Ok(())
    }

    /// A last line with no newline follows the status. Elixir looks for it without waiting, so both are sent
    /// while the owner is at rest.
    fn report_exit(&mut self, port: Arc<OpenPort>, status: Option<i32>) {
        let (mut rest, framing, eof) =
            (std::mem::take(&mut self.unframed), self.options.framing, self.options.eof);
        let owner = port.with_state(|state| state.owner).filter(|_| !rest.is_empty());
        let mut report = move || {
            status.inspect(|&status| port.notify(|heap| heap.make((atom!("exit_status"), status))));
            framing.split(&mut rest, true, |tag, data| port.send_data(tag, data));
            finish(&port, eof);
        };
        match owner {
            Some(owner) => purlin_vm::process::request(owner, move |_| report()),
            None => report(),
        }
    }
}

/// Nothing more will come in.
fn finish(port: &OpenPort, keeps_open: bool) {
    if keeps_open {
        port.notify(|_| atom!("eof").term());
    } else {
        port.close(atom!("normal").term());
    }
}
