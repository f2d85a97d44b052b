use std::fs;
use std::path::{Path, PathBuf};

use crate::Error;

/// The major release of OTP whose libraries Purlin runs.
pub const RELEASE: &str = "29";

/// An OTP of the right release. Only `lib`, `releases` and the boot files need be there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Installation {
    pub root: PathBuf,
    pub erts_version: String,
}

impl Installation {
    /// `directory` is what `code:root_dir()` returns, or a prefix that has it as `lib/erlang`.
    pub fn open(directory: &Path) -> Result<Installation, Error> {
        let nested = directory.join("lib/erlang");
        let root = if nested.join("releases").is_dir() { &nested } else { directory };
        let lacks = |missing: &str| Error::NotOtp { root: directory.to_owned(), missing: missing.to_owned() };
        let root = root.canonicalize().map_err(|_| lacks("releases directory"))?;

        let releases = root.join("releases");
        if !releases.join(RELEASE).is_dir() {
            let newest = names(&releases).filter_map(|name| name.parse::<u32>().ok()).max();
            let release = newest.ok_or_else(|| lacks(&format!("releases/{RELEASE}")))?.to_string();
            return Err(Error::OtherRelease { root, release });
        }
        let erts_version = names(&root.join("lib"))
            .filter(|name| {
                name.starts_with("erts-") && root.join("lib").join(name).join("ebin/init.beam").exists()
            })
            .map(|name| name["erts-".len()..].to_owned())
            .max_by_key(|version| version.split('.').map(|part| part.parse::<u32>().ok()).collect::<Vec<_>>())
            .ok_or_else(|| lacks("lib/erts-*/ebin/init.beam"))?;
        let installation = Installation { root, erts_version };
        installation.boot_file("start.boot").ok_or_else(|| lacks("bin/start.boot"))?;
        Ok(installation)
    }

    pub(crate) fn bindir(&self) -> PathBuf {
        self.root.join(format!("erts-{}/bin", self.erts_version))
    }

    pub(crate) fn preloaded(&self) -> PathBuf {
        self.root.join(format!("lib/erts-{}/ebin", self.erts_version))
    }

    pub(crate) fn boot_file(&self, name: &str) -> Option<PathBuf> {
        [self.root.join("bin"), self.root.join("releases").join(RELEASE)]
            .into_iter()
            .map(|directory| directory.join(name))
            .find(|file| file.is_file())
    }
}

/// The names in a directory; none if it cannot be read.
pub(crate) fn names(directory: &Path) -> impl Iterator<Item = String> + use<> {
    fs::read_dir(directory)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
}
