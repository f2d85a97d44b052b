//! `posix_spawn`. The standard library would fork to start a session, which takes long in a large node.

use std::ffi::{CString, c_char, c_int};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::process::Pid;

use crate::reply::errno;
use crate::signals;

#[derive(Default)]
pub struct Launch {
    pub path: CString,
    pub arguments: Vec<CString>,
    pub environment: Vec<CString>,
    pub directory: Option<CString>,
    /// Each with the number that it has in the child.
    pub descriptors: Vec<(OwnedFd, c_int)>,
}

fn pointers(strings: &[CString]) -> Vec<*mut c_char> {
    strings.iter().map(|string| string.as_ptr().cast_mut()).chain([std::ptr::null_mut()]).collect()
}

impl Launch {
    /// The program gets a session of its own, and takes every signal.
    pub fn start(&self) -> io::Result<Pid> {
        const FLAGS: c_int =
            libc::POSIX_SPAWN_SETSID as c_int | libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF;
        let (arguments, environment) = (pointers(&self.arguments), pointers(&self.environment));
        let (mut actions, mut attributes, mut signals) =
            (MaybeUninit::zeroed(), MaybeUninit::zeroed(), MaybeUninit::zeroed());
        let (actions, attributes, signals) =
            (actions.as_mut_ptr(), attributes.as_mut_ptr(), signals.as_mut_ptr());
        let check = |status| if status == 0 { Ok(()) } else { Err(errno(status)) };
        let (mut pid, _starting) = (0, signals::STARTING_PROGRAM.read());
        // SAFETY: the three structures are set up before they are used and destroyed once, and the strings
        // are terminated and outlive the call.
        unsafe {
            libc::posix_spawn_file_actions_init(actions);
            libc::posix_spawnattr_init(attributes);
            libc::posix_spawnattr_setflags(attributes, FLAGS as _);
            libc::sigemptyset(signals);
            libc::posix_spawnattr_setsigmask(attributes, signals);
            // The node ignores it, which a child would inherit.
            libc::sigaddset(signals, libc::SIGPIPE);
            libc::posix_spawnattr_setsigdefault(attributes, signals);
            let mut spawn = || {
                for (descriptor, number) in &self.descriptors {
                    check(libc::posix_spawn_file_actions_adddup2(actions, descriptor.as_raw_fd(), *number))?;
                }
                if let Some(directory) = &self.directory {
                    check(libc::posix_spawn_file_actions_addchdir_np(actions, directory.as_ptr()))?;
                }
                let path = self.path.as_ptr();
                check(libc::posix_spawn(
                    &mut pid,
                    path,
                    actions,
                    attributes,
                    arguments.as_ptr(),
                    environment.as_ptr(),
                ))
            };
            let outcome = spawn();
            libc::posix_spawn_file_actions_destroy(actions);
            libc::posix_spawnattr_destroy(attributes);
            outcome?;
        }
        signals::hide_end_of(pid);
        Pid::from_raw(pid).ok_or(errno(libc::ECHILD))
    }
}
