//! The files of the cache. Each appears whole or not at all, so nodes can share them with no lock.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::key::Key;

/// Each folder has its own share of the limit, so that keeping to it never lists the whole cache.
const FOLDERS: u128 = 32;
const BYTES_PER_FOLDER: u64 = 8 << 20;
/// A file's time is that of its last use, to this precision.
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

pub struct Directory(pub PathBuf);

/// Whether only this user and root can change it.
fn is_private(metadata: &Metadata) -> bool {
    [0, rustix::process::geteuid().as_raw()].contains(&metadata.uid()) && metadata.mode() & 0o022 == 0
}

impl Directory {
    fn place(&self, key: Key) -> (PathBuf, PathBuf) {
        let folder = self.0.join(format!("{:02}", key.0 % FOLDERS));
        let file = folder.join(format!("{:032x}", key.0));
        (folder, file)
    }

    /// Whoever could write to a folder could link any file of this user's into it.
    fn is_trusted(&self, folder: &Path) -> bool {
        [&self.0, folder]
            .into_iter()
            .all(|path| fs::symlink_metadata(path).is_ok_and(|found| is_private(&found)))
    }

    pub fn read(&self, key: Key) -> Option<Vec<u8>> {
        let (folder, path) = self.place(key);
        let mut file = self.is_trusted(&folder).then(|| File::open(path))?.ok()?;
        let metadata =
            file.metadata().ok().filter(|found| is_private(found) && found.len() <= BYTES_PER_FOLDER)?;
        if metadata.modified().ok()?.elapsed().is_ok_and(|age| age > DAY) {
            _ = file.set_modified(SystemTime::now());
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok().map(|_| bytes)
    }

    pub fn write(&self, key: Key, bytes: &[u8]) -> io::Result<()> {
        let (folder, path) = self.place(key);
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let room = BYTES_PER_FOLDER.checked_sub(bytes.len() as u64).ok_or(io::ErrorKind::FileTooLarge)?;
        self.is_trusted(&folder).then_some(()).ok_or(io::ErrorKind::PermissionDenied)?;
        shrink(&folder, room)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(bytes)?;
        // Some file systems wait for the disk when a rename replaces a file. The seal covers a crash.
        _ = fs::remove_file(&path);
        file.persist(path).map(drop).map_err(|failure| failure.error)
    }
}

/// Removes the files that were used longest ago, until the rest fit in `room`.
fn shrink(folder: &Path, mut room: u64) -> io::Result<()> {
    let found =
        fs::read_dir(folder)?.flatten().filter_map(|entry| Some((entry.metadata().ok()?, entry.path())));
    let mut files: Vec<_> = found.collect();
    files.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.modified().ok()));
    for (metadata, path) in files {
        let size = metadata.len().next_multiple_of(4096);
        if size > room {
            _ = fs::remove_file(path);
        }
        room = room.saturating_sub(size);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn the_files_used_longest_ago_make_room() {
        let root = tempfile::tempdir().unwrap();
        let (directory, third) = (Directory(root.path().join("code")), vec![0; 3 << 20]);
        let keys = [0, 1, 2].map(|number| Key(number * FOLDERS));
        for (key, days) in keys.into_iter().zip([9, 5]) {
            directory.write(key, &third).unwrap();
            File::open(directory.place(key).1).unwrap().set_modified(SystemTime::now() - days * DAY).unwrap();
        }
        directory.read(keys[0]).unwrap();
        directory.write(keys[2], &third).unwrap();
        assert_eq!(keys.map(|key| directory.read(key).is_some()), [true, false, true]);
    }

    #[test]
    fn what_others_can_change_is_not_read() {
        let root = tempfile::tempdir().unwrap();
        let directory = Directory(root.path().join("code"));
        directory.write(Key(1), b"code").unwrap();
        let (folder, file) = directory.place(Key(1));
        for path in [&file, &folder, &directory.0] {
            let private = fs::metadata(path).unwrap().permissions();
            fs::set_permissions(path, fs::Permissions::from_mode(private.mode() | 0o020)).unwrap();
            assert_eq!(directory.read(Key(1)), None, "{path:?}");
            fs::set_permissions(path, private).unwrap();
            assert_eq!(directory.read(Key(1)).unwrap(), b"code");
        }
    }
}
