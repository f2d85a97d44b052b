//! The driver behind `ram_file`: a file that is a vector of bytes.

use std::io;
use std::sync::Weak;

use parking_lot::Mutex;
use purlin_term::{Pid, atom};

use super::request::Reader;
use super::{Driver, OpenPort};
use crate::reply::{errno, posix};

const OPEN: u8 = 1;
const READ: u8 = 2;
const SEEK: u8 = 3;
const WRITE: u8 = 4;
const SYNC: u8 = 9;
const TRUNCATE: u8 = 14;
const READ_AT: u8 = 17;
const WRITE_AT: u8 = 18;
const SYNC_DATA: u8 = 19;
const GET: u8 = 30;
const SIZE: u8 = 37;
const ADVISE: u8 = 38;
const ALLOCATE: u8 = 39;

const READABLE: i32 = 1;
const WRITABLE: i32 = 2;

pub struct RamFile {
    port: Weak<OpenPort>,
    file: Mutex<File>,
}

#[derive(Default)]
struct File {
    bytes: Vec<u8>,
    position: usize,
    mode: i32,
}

enum Reply<'a> {
    Done,
    Number(usize),
    Data(&'a [u8]),
}

impl RamFile {
    pub fn new(port: Weak<OpenPort>) -> RamFile {
        RamFile { port, file: Mutex::default() }
    }
}

impl Driver for RamFile {
    fn command(&self, _caller: Pid, data: &[u8]) -> io::Result<()> {
        let Some(port) = self.port.upgrade() else { return Ok(()) };
        let numbered = |tag, number: usize| [&[tag], &(number as u32).to_be_bytes()[..]].concat();
        match self.file.lock().serve(Reader(data)) {
            Ok(Reply::Done) => port.notify(|heap| heap.make((atom!("data"), vec![0]))),
            Err(error) => port.notify(|heap| {
                heap.make((atom!("data"), heap.list([1].into_iter().chain(posix(&error).text().bytes()))))
            }),
            Ok(Reply::Data(bytes)) => port.notify(|heap| {
                heap.make((
                    atom!("data"),
                    heap.list_with_tail(numbered(2, bytes.len()), port.data(heap, bytes)),
                ))
            }),
            Ok(Reply::Number(number)) => port.notify(|heap| heap.make((atom!("data"), numbered(3, number)))),
        }
        Ok(())
    }
}

/// Replies hold offsets in 32 bits.
fn offset(number: impl TryInto<i32>) -> io::Result<usize> {
    number.try_into().ok().and_then(|number| number.try_into().ok()).ok_or(errno(libc::EINVAL))
}

impl File {
    fn serve(&mut self, mut request: Reader<'_>) -> io::Result<Reply<'_>> {
        Ok(match request.byte()? {
            OPEN => {
                *self = File { mode: request.int()?, bytes: request.0.into(), position: 0 };
                Reply::Number(0)
            }
            READ => {
                let start = self.position;
                self.position += self.read(start, offset(request.int()?)?)?.len();
                Reply::Data(self.read(start, self.position - start)?)
            }
            READ_AT => Reply::Data(self.read(offset(request.int()?)?, offset(request.int()?)?)?),
            WRITE => {
                self.position += self.write(self.position, request.0)?;
                Reply::Number(request.0.len())
            }
            WRITE_AT => Reply::Number(self.write(offset(request.int()?)?, request.0)?),
            SEEK => {
                let (distance, marks) = (request.int()?, [0, self.position, self.bytes.len()]);
                let mark = marks.get(offset(request.int()?)?).ok_or(errno(libc::EINVAL))?;
                self.position = offset(*mark as i64 + i64::from(distance))?;
                Reply::Number(self.position)
            }
            TRUNCATE => {
                self.require(WRITABLE, libc::EACCES)?;
                self.resize(self.position)?;
                Reply::Done
            }
            GET => Reply::Data(&self.bytes),
            SIZE => Reply::Number(self.bytes.len()),
            // Memory needs no flushing, advice or room set aside.
            SYNC | SYNC_DATA | ADVISE | ALLOCATE => Reply::Done,
            _ => return Err(errno(libc::EINVAL)),
        })
    }

    fn require(&self, mode: i32, or_else: i32) -> io::Result<()> {
        if self.mode & mode != 0 { Ok(()) } else { Err(errno(or_else)) }
    }

    fn read(&self, start: usize, count: usize) -> io::Result<&[u8]> {
        self.require(READABLE, libc::EBADF)?;
        let rest = self.bytes.get(start..).unwrap_or_default();
        Ok(&rest[..count.min(rest.len())])
    }

    fn write(&mut self, start: usize, data: &[u8]) -> io::Result<usize> {
        self.require(WRITABLE, libc::EBADF)?;
        let end = offset(start + data.len())?;
        self.resize(end.max(self.bytes.len()))?;
        self.bytes[start..end].copy_from_slice(data);
        Ok(data.len())
    }

    fn resize(&mut self, size: usize) -> io::Result<()> {
        self.bytes.try_reserve(size.saturating_sub(self.bytes.len()))?;
        self.bytes.resize(size, 0);
        Ok(())
    }
}
