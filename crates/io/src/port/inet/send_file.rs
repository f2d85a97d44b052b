//! `file:sendfile`. The kernel does the copying, on a dirty thread because it may wait for the disk.

use std::fs::File;
use std::io;
use std::sync::Arc;

use purlin_term::{Atom, OwnedTerm, Pid, atom};
use purlin_vm::process;
use purlin_vm::scheduler::DIRTY_IO;

use super::{Phase, Reader, Socket, poller, would_block};
use crate::reply::errno;
use crate::{descriptor, net};

pub struct Transfer {
    caller: Pid,
    file: Arc<File>,
    offset: u64,
    length: u64,
    sent: u64,
    /// How much of the queue goes before the file.
    pub preceding: usize,
    is_running: bool,
    /// The socket may have gained room since the last attempt began.
    pub may_proceed: bool,
}

impl Socket {
    pub(super) fn begin_transfer(&mut self, caller: Pid, mut request: Reader<'_>) -> io::Result<()> {
        match self.phase {
            Phase::Connected if self.output.transfer.is_some() => return Err(errno(libc::EALREADY)),
            Phase::Connected => {}
            _ => return Err(errno(libc::ENOTCONN)),
        }
        let file = Arc::new(descriptor::duplicate(i32::from_ne_bytes(request.array()?))?.into());
        let [offset, length] = [request.array()?, request.array()?].map(u64::from_be_bytes);
        let preceding = self.output.len();
        self.output.transfer = Some(Transfer {
            caller,
            file,
            offset,
            length,
            sent: 0,
            preceding,
            is_running: false,
            may_proceed: true,
        });
        Ok(())
    }

    pub(super) fn continue_transfer(&mut self) {
        let (Some(transfer), Some(descriptor)) = (&mut self.output.transfer, &self.descriptor) else {
            return;
        };
        if transfer.preceding > 0 || transfer.is_running || !transfer.may_proceed {
            return;
        }
        (transfer.is_running, transfer.may_proceed) = (true, false);
        let (descriptor, file, id) = (descriptor.try_clone(), transfer.file.clone(), self.id);
        let (offset, left) = (transfer.offset + transfer.sent, transfer.length - transfer.sent);
        DIRTY_IO.submit(move || {
            let (sent, outcome) = descriptor
                .map_or_else(|error| (0, Err(error)), |it| net::send_file(&it, &file, offset, left));
            poller::find(id).inspect(|shared| shared.update(|socket| socket.transferred(sent, outcome)));
        });
    }

    fn transferred(&mut self, sent: u64, outcome: io::Result<()>) {
        let Some(transfer) = &mut self.output.transfer else { return };
        (transfer.sent, transfer.is_running) = (transfer.sent + sent, false);
        self.output.traffic.add(sent as usize);
        match outcome {
            Err(error) if would_block(&error) => {}
            Err(error) if matches!(error.raw_os_error(), Some(libc::EPIPE | libc::ECONNRESET)) => {
                self.end_transfer(Err(self.reason(&error)));
                self.break_off(&error);
            }
            _ => self.end_transfer(outcome.map_err(|error| self.reason(&error))),
        }
    }

    pub(super) fn end_transfer(&mut self, outcome: Result<(), Atom>) {
        let Some(Transfer { caller, sent, .. }) = self.output.transfer.take() else { return };
        let message = OwnedTerm::build(|heap| {
            let result = match outcome {
                Ok(()) => heap.make((atom::OK, sent as u32, (sent >> 32) as u32)),
                Err(reason) => heap.make((atom::ERROR, reason)),
            };
            heap.make((atom!("sendfile"), self.id, result))
        });
        process::send(caller, message);
    }
}
