//! Drives a program through a pseudo-terminal, and reads its screen as a user would.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZero;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, OptionalActions, Termios, Winsize};

/// Only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(120);
const ROWS: NonZero<u16> = NonZero::new(200).unwrap();

pub struct Terminal {
    keyboard: File,
    device: OwnedFd,
    child: Child,
    emulator: vt100::Parser,
    first_settings: Termios,
}

impl Terminal {
    /// Starts the command in a session of its own, on an xterm of 80 columns.
    pub fn start(mut command: Command) -> Terminal {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let keyboard = pty::openpt(flags).unwrap();
        pty::unlockpt(&keyboard).unwrap();
        let device = pty::ioctl_tiocgptpeer(&keyboard, flags).unwrap();
        termios::tcsetwinsize(&device, size(80)).unwrap();
        let first_settings = termios::tcgetattr(&device).unwrap();
        let end = || device.try_clone().unwrap();
        command.stdin(end()).stdout(end()).stderr(end()).env("TERM", "xterm").env("LC_ALL", "C.UTF-8");
        let take_terminal = || {
            // Tests that run in the background or under `nohup` would pass these on as ignored.
            for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT] {
                // SAFETY: the default action runs none of our code.
                unsafe { libc::signal(signal, libc::SIG_DFL) };
            }
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        };
        // SAFETY: it makes only system calls.
        let child = unsafe { command.env_remove("NO_COLOR").pre_exec(take_terminal) }.spawn().unwrap();
        let emulator = vt100::Parser::new(ROWS, NonZero::new(80).unwrap(), 0);
        Terminal { keyboard: keyboard.into(), device, child, emulator, first_settings }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits until the text is somewhere on the screen.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |this| this.screen().contents().contains(text))
    }

    /// Waits until the text is just before the cursor.
    #[track_caller]
    pub fn expect_at_cursor(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |this| {
            let (row, column) = this.screen().cursor_position();
            let line = this.screen().contents_between(row, 0, row, column);
            line.trim_end().ends_with(text.trim_end()) && usize::from(column) >= text.chars().count()
        })
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut holds: impl FnMut(&mut Terminal) -> bool) -> &mut Self {
        let start = Instant::now();
        while !holds(self) {
            assert!(start.elapsed() < PATIENCE, "waited for {what:?} on:\n{}", self.screen().contents());
            let moment = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
            if poll(&mut [PollFd::new(&self.keyboard, PollFlags::IN)], Some(&moment)) == Ok(1) {
                let mut bytes = [0; 1024];
                let count = self.keyboard.read(&mut bytes).unwrap();
                self.emulator.process(&bytes[..count]);
            }
        }
        self
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.emulator.screen()
    }

    pub fn resize(&mut self, columns: u16) -> &mut Self {
        self.emulator.screen_mut().set_size(ROWS, NonZero::new(columns).unwrap());
        termios::tcsetwinsize(&self.device, size(columns)).unwrap();
        self
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        rustix::process::kill_process(Pid::from_child(&self.child), signal).unwrap();
        self
    }

    pub fn is_raw(&self) -> bool {
        !termios::tcgetattr(&self.device).unwrap().local_modes.contains(LocalModes::ICANON)
    }

    /// What a job-control shell does when the program stops.
    pub fn reset_settings(&mut self) -> &mut Self {
        termios::tcsetattr(&self.device, OptionalActions::Now, &self.first_settings).unwrap();
        self
    }

    /// Waits for the program to end, and checks that it left the terminal as it found it.
    #[track_caller]
    pub fn finish(&mut self) -> ExitStatus {
        self.wait_until("the end", |this| this.child.try_wait().unwrap().is_some());
        let last_settings = termios::tcgetattr(&self.device).unwrap();
        assert_eq!(format!("{last_settings:?}"), format!("{:?}", self.first_settings));
        self.child.wait().unwrap()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn size(columns: u16) -> Winsize {
    Winsize { ws_row: ROWS.get(), ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }
}
