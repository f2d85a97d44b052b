//! Where the sockets are: each user has a private directory, with a socket named by each node's OS pid.
//!
//! No environment variable has a say, since a service and the shell that looks at it seldom share them.

use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rustix::process::geteuid;

/// The second serves where the root is read-only.
const PARENTS: [&str; 2] = ["tmp", "dev/shm"];

/// The places for a user's directory, under a root.
pub fn candidates(root: &Path, user: u32) -> [PathBuf; 2] {
    PARENTS.map(|parent| root.join(parent).join(format!("purlin-attach-{user}")))
}

/// Whether it is a real directory that only this user can enter.
pub fn is_private(directory: &Path, user: u32) -> bool {
    fs::symlink_metadata(directory).is_ok_and(|it| it.is_dir() && it.uid() == user && it.mode() & 0o077 == 0)
}

/// This user's directories, which are made as they are needed.
pub(crate) fn own() -> impl Iterator<Item = PathBuf> {
    let user = geteuid().as_raw();
    candidates(Path::new("/"), user).into_iter().filter(move |directory| {
        _ = DirBuilder::new().mode(0o700).create(directory);
        is_private(directory, user)
    })
}

/// Removes a socket that nobody listens on.
pub(crate) fn remove_if_dead(socket: &Path) {
    if UnixStream::connect(socket).is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused) {
        _ = fs::remove_file(socket);
    }
}

/// The pids that have a socket here and exist. The sockets of nodes that were killed are removed.
pub fn sweep(directory: &Path) -> Vec<u32> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
    let (living, gone): (Vec<_>, Vec<_>) = pids.partition(|pid| Path::new(&format!("/proc/{pid}")).exists());
    // A node in another pid namespace may share the directory.
    gone.iter().for_each(|pid| remove_if_dead(&directory.join(pid.to_string())));
    living
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::os::unix::net::UnixListener;

    use super::*;

    #[test]
    fn a_directory_that_others_could_enter_or_swap_is_not_private() {
        let (directory, user) = (tempfile::tempdir().unwrap(), geteuid().as_raw());
        let set_mode = |mode| fs::set_permissions(&directory, fs::Permissions::from_mode(mode)).unwrap();
        set_mode(0o700);
        assert!(is_private(directory.path(), user));
        assert!(!is_private(directory.path(), user + 1));
        symlink(&directory, directory.path().join("link")).unwrap();
        assert!(!is_private(&directory.path().join("link"), user));
        set_mode(0o750);
        assert!(!is_private(directory.path(), user));
    }

    #[test]
    fn a_sweep_removes_only_sockets_that_are_dead() {
        let directory = tempfile::tempdir().unwrap();
        let socket = |pid: u32| directory.path().join(pid.to_string());
        let (own, killed, elsewhere) = (std::process::id(), u32::MAX, u32::MAX - 1);
        let _listeners = [own, elsewhere].map(|pid| UnixListener::bind(socket(pid)).unwrap());
        drop(UnixListener::bind(socket(killed)).unwrap());
        assert_eq!(sweep(directory.path()), [own]);
        assert_eq!([own, killed, elsewhere].map(|pid| socket(pid).exists()), [true, false, true]);
    }
}
