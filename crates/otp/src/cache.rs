//! The cache directory, whose entries appear whole or not at all.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{self, Path, PathBuf};
use std::{env, io};

use crate::Error;

pub struct Cache {
    directory: PathBuf,
}

impl Cache {
    pub fn at(directory: &Path) -> Result<Cache, Error> {
        let created = path::absolute(directory).and_then(|path| fs::create_dir_all(&path).map(|()| path));
        Ok(Cache { directory: created.map_err(Error::cache(directory))? })
    }

    /// `purlin` in the user's cache directory, or in the temporary directory for a user who cannot have one.
    pub fn for_user() -> Result<Cache, Error> {
        let xdg = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let base = xdg.or_else(|| Some(env::home_dir()?.join(".cache")));
        base.and_then(|base| Cache::at(&base.join("purlin")).ok()).map_or_else(Cache::temporary, Ok)
    }

    /// A cache in the temporary directory. Code is run from it, so it must belong to this user alone.
    pub fn temporary() -> Result<Cache, Error> {
        let shared = env::temp_dir();
        let user = tempfile::tempfile().and_then(|own| own.metadata()).map_err(Error::cache(&shared))?.uid();
        let directory = shared.join(format!("purlin-{user}"));
        DirBuilder::new().recursive(true).mode(0o700).create(&directory).map_err(Error::cache(&directory))?;
        let found = fs::symlink_metadata(&directory).map_err(Error::cache(&directory))?;
        if found.uid() != user || found.mode() & 0o022 != 0 {
            return Err(Error::cache(&directory)(io::Error::other("another user can write to it")));
        }
        Cache::at(&directory)
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// The directory `name`, which `fill` makes if it is not there. Of several processes, only one fills it.
    pub fn entry(&self, name: &str, fill: impl FnOnce(&Path) -> Result<(), Error>) -> Result<PathBuf, Error> {
        let entry = self.directory.join(name);
        if entry.exists() {
            return Ok(entry);
        }
        let failed = Error::cache(&self.directory);
        let lock = File::create(self.directory.join(format!(".{name}.lock"))).map_err(&failed)?;
        lock.lock().map_err(&failed)?;
        if entry.exists() {
            return Ok(entry);
        }
        // With the lock held, anything found here was left by a process that was killed.
        let partial = self.directory.join(format!(".{name}.partial"));
        if partial.exists() {
            fs::remove_dir_all(&partial).map_err(&failed)?;
        }
        fs::create_dir(&partial).map_err(&failed)?;
        if let Err(error) = fill(&partial) {
            fs::remove_dir_all(&partial).map_err(&failed)?;
            return Err(error);
        }
        fs::rename(&partial, &entry).map_err(&failed)?;
        Ok(entry)
    }
}
