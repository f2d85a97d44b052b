//! The results of system calls, as Erlang code expects them.

use std::io;

use purlin_term::{Atom, Heap, IntoTerm, OwnedTerm, Term, atom};
use purlin_vm::scheduler::DIRTY_IO;
use purlin_vm::{BifResult, Context};

/// Becomes a binary.
pub struct Bytes(pub Vec<u8>);

impl<'a> IntoTerm<'a> for Bytes {
    fn into_term(self, heap: &'a Heap) -> Term<'a> {
        heap.binary(&self.0)
    }
}

/// Runs `work` off the schedulers. The BIF returns its value, or `{error, Posix}`.
pub fn blocking<T: for<'h> IntoTerm<'h>>(
    cx: &Context,
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> BifResult<'_> {
    let build = || OwnedTerm::build(|heap| reply(heap, work()));
    Err(cx.run_dirty(&DIRTY_IO, build, |cx, result| Ok(result.move_to(cx))))
}

pub fn reply<'a>(heap: &'a Heap, result: io::Result<impl IntoTerm<'a>>) -> Term<'a> {
    result.map_or_else(|error| heap.make((atom::ERROR, posix(&error))), |value| heap.make(value))
}

pub fn ok<E: Into<io::Error>>(result: Result<(), E>) -> io::Result<Atom> {
    result.map(|()| atom::OK).map_err(Into::into)
}

pub fn errno(code: i32) -> io::Error {
    io::Error::from_raw_os_error(code)
}

pub fn posix(error: &io::Error) -> Atom {
    macro_rules! name_among {
        ($($code:ident)*) => {
            match error.raw_os_error() {
                $(Some(libc::$code) => stringify!($code),)*
                None if error.kind() == io::ErrorKind::OutOfMemory => "enomem",
                None => "einval",
                Some(_) => "unknown",
            }
        };
    }
    let name = name_among!(
        E2BIG EACCES EADDRINUSE EADDRNOTAVAIL EAFNOSUPPORT EAGAIN EALREADY EBADF EBADMSG EBUSY ECHILD
        ECONNABORTED ECONNREFUSED ECONNRESET EDEADLK EDOM EDQUOT EEXIST EFAULT EFBIG EHOSTDOWN EHOSTUNREACH
        EILSEQ EINPROGRESS EINTR EINVAL EIO EISCONN EISDIR ELOOP EMFILE EMLINK EMSGSIZE ENAMETOOLONG ENETDOWN
        ENETUNREACH ENFILE ENOBUFS ENODEV ENOENT ENOEXEC ENOLCK ENOMEM ENOSPC ENOSYS ENOTBLK ENOTCONN ENOTDIR
        ENOTEMPTY ENOTSOCK ENOTSUP ENOTTY ENXIO EOVERFLOW EPERM EPIPE EPROTONOSUPPORT ERANGE EROFS ESPIPE ESRCH
        ESTALE ETIMEDOUT ETXTBSY EXDEV EDESTADDRREQ ENETRESET ENOPROTOOPT EPROTO EPROTOTYPE
        ECANCELED ENODATA ENOMSG ENONET EPFNOSUPPORT ESHUTDOWN ESOCKTNOSUPPORT ETIME ETOOMANYREFS
    );
    Atom::named(&name.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_have_their_posix_names() {
        assert_eq!(posix(&errno(libc::ENOENT)).text(), "enoent");
        assert_eq!(posix(&io::ErrorKind::OutOfMemory.into()).text(), "enomem");
    }
}
