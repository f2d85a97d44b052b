//! What ports report while anything is traced.

use purlin_term::{Atom, Heap, OwnedTerm, Pid, Term};
use purlin_vm::observer::{self, PortEvent};
use purlin_vm::process;

use super::OpenPort;

impl OpenPort {
    #[inline]
    pub(super) fn announce(&self, event: PortEvent<'_>) {
        if let Some(observer) = observer::active() {
            observer.notify_of_port(self.id, event);
        }
    }

    #[inline]
    pub(super) fn send(&self, to: Pid, message: OwnedTerm) {
        self.announce(PortEvent::Send { to, message: message.get() });
        process::send(to, message);
    }

    /// Does `work` for a BIF, which a trace shows as the message `{Caller, Command}` or `{Caller, {Command, Argument}}`.
    #[inline]
    pub(super) fn serve<T>(
        &self,
        caller: Pid,
        command: Atom,
        argument: Option<Term<'_>>,
        work: impl FnOnce() -> T,
    ) -> T {
        let Some(observer) = observer::active() else { return work() };
        let heap = Heap::new();
        let request = argument.map_or(command.term(), |argument| heap.make((command, argument)));
        observer.notify_of_port(self.id, PortEvent::Run { caller, command, is_start: true });
        observer.notify_of_port(self.id, PortEvent::Receive(heap.make((caller, request))));
        let result = work();
        observer.notify_of_port(self.id, PortEvent::Run { caller, command, is_start: false });
        result
    }
}
