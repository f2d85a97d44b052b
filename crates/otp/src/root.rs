//! The root that Erlang code sees. `peer`, `systools` and build tools look there for `erl`,
//! so it has OTP's libraries but Purlin's commands.
//!
//! A release is made by copying `erts-VSN/bin`, and some tools keep links while others follow them. So that
//! directory has no links, and holds all that the runtime needs: one `purlin`, a script for each command,
//! the preloaded modules and `libcrypto`.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::installation::names;
use crate::{Cache, Error, Installation, RELEASE};

/// The names under which Purlin stands in for OTP's programs.
pub const COMMANDS: [&str; 7] = ["erl", "erlc", "escript", "epmd", "ct_run", "dialyzer", "typer"];

/// OTP's programs that neither are nor start its emulator. Each is carried if OTP has it.
const HELPERS: [&str; 5] = ["erl_call", "heart", "inet_gethost", "run_erl", "to_erl"];
/// What `systools` users make a target system's scripts from.
const TEMPLATES: [&str; 3] = ["erl.src", "start.src", "start_erl.src"];

/// Stands in front of OTP's `run_erl`.
const RUN_ERL: &str = include_str!("run_erl.sh");

const EXECUTABLE: &str = "purlin";
const PRELOADED: &str = "preloaded";
const LIBCRYPTO: &str = "libcrypto.so.3";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root {
    /// What `code:root_dir()` returns.
    pub directory: PathBuf,
    /// Its `erts-VSN/bin`.
    pub bindir: PathBuf,
    pub erts_version: String,
}

impl Root {
    /// The root for this pair of OTP and Purlin executable. It is made on first use, and follows their changes.
    pub fn present(otp: &Installation, executable: &Path, cache: &Cache) -> Result<Root, Error> {
        let mut key = DefaultHasher::new();
        (&otp.root, &otp.erts_version, executable, COMMANDS, HELPERS, RUN_ERL).hash(&mut key);
        let directory = cache.entry(&format!("root-{:016x}", key.finish()), |directory| {
            Root::new(directory, &otp.erts_version).populate(otp).map_err(Error::cache(directory))
        })?;
        let root = Root::new(&directory, &otp.erts_version);
        root.refresh(otp, executable).map_err(Error::cache(&directory))?;
        Ok(root)
    }

    /// The root or release whose runtime `executable` is. So a node's children share its OTP whatever their
    /// environment, and a release needs neither another OTP nor a cache.
    pub fn around(executable: &Path) -> Option<Root> {
        let erts = executable.parent()?.parent()?;
        let root = Root::new(erts.parent()?, erts.file_name()?.to_str()?.strip_prefix("erts-")?);
        root.preloaded().is_dir().then_some(root)
    }

    /// The directory of the modules that are loaded before there is a code server.
    pub fn preloaded(&self) -> PathBuf {
        self.bindir.join(PRELOADED)
    }

    /// The library that OTP's `crypto` was built against, unless that is the system's.
    pub fn libcrypto(&self) -> Option<PathBuf> {
        Some(self.bindir.join(LIBCRYPTO)).filter(|file| file.exists())
    }

    fn new(directory: &Path, erts_version: &str) -> Root {
        let bindir = directory.join(format!("erts-{erts_version}/bin"));
        Root { directory: directory.to_owned(), bindir, erts_version: erts_version.to_owned() }
    }

    fn populate(&self, otp: &Installation) -> io::Result<()> {
        let (erts, bin) = (PathBuf::from(format!("erts-{}", self.erts_version)), self.directory.join("bin"));
        fs::create_dir_all(&bin)?;
        fs::create_dir_all(self.preloaded())?;

        let shared = ["lib", "releases", "usr", "doc", "man"].map(PathBuf::from);
        for name in shared.into_iter().chain([erts.join("include"), erts.join("lib")]) {
            if otp.root.join(&name).exists() {
                symlink(otp.root.join(&name), self.directory.join(&name))?;
            }
        }
        let bindir = Path::new("..").join(&erts).join("bin");
        for command in COMMANDS {
            symlink(bindir.join(EXECUTABLE), bin.join(command))?;
        }
        for helper in HELPERS.into_iter().filter(|helper| otp.bindir().join(helper).exists()) {
            symlink(bindir.join(helper), bin.join(helper))?;
        }
        for command in COMMANDS.into_iter().chain(["erlexec"]) {
            write_script(&self.bindir.join(command), &script_for(command))?;
        }
        if otp.bindir().join("run_erl").exists() {
            write_script(&self.bindir.join("run_erl"), RUN_ERL)?;
        }

        let candidates = names(&otp.root.join("bin")).chain(names(&otp.root.join("releases").join(RELEASE)));
        for name in candidates.filter(|name| name.ends_with(".boot") && !bin.join(name).exists()) {
            if let Some(file) = otp.boot_file(&name) {
                symlink(file, bin.join(name))?;
            }
        }
        Ok(())
    }

    /// Brings in each file that `erts-VSN/bin` lacks, or has another version of.
    fn refresh(&self, otp: &Installation, executable: &Path) -> io::Result<()> {
        self.carry(executable, &self.bindir.join(EXECUTABLE))?;
        for name in names(&otp.preloaded()).filter(|name| name.ends_with(".beam")) {
            self.carry(&otp.preloaded().join(&name), &self.preloaded().join(&name))?;
        }
        let helpers = HELPERS.into_iter().chain(TEMPLATES).map(|name| (otp.bindir().join(name), name));
        for (source, name) in helpers.chain([(otp.root.with_file_name(LIBCRYPTO), LIBCRYPTO)]) {
            if source.exists() {
                self.carry(&source, &self.bindir.join(if name == "run_erl" { "run_erl.otp" } else { name }))?;
            }
        }
        Ok(())
    }

    /// The file appears whole, since other nodes may be starting from this root.
    fn carry(&self, source: &Path, place: &Path) -> io::Result<()> {
        let version = |file| fs::metadata(file).and_then(|found| Ok((found.len(), found.modified()?)));
        let wanted = version(source)?;
        if version(place).is_ok_and(|found| found == wanted) {
            return Ok(());
        }
        let staging = tempfile::tempdir_in(&self.directory)?;
        let staged = staging.path().join("file");
        if fs::hard_link(source.canonicalize()?, &staged).is_err() {
            fs::copy(source, &staged)?;
            File::open(&staged)?.set_modified(wanted.1)?;
        }
        fs::rename(staged, place)
    }
}

fn script_for(command: &str) -> String {
    format!(
        r#"#!/bin/sh
self=$0
if [ -L "$self" ]; then self=$(readlink -f "$self"); fi
exec "${{self%/*}}/{EXECUTABLE}" {command} "$@"
"#
    )
}

fn write_script(file: &Path, script: &str) -> io::Result<()> {
    fs::write(file, script)?;
    fs::set_permissions(file, fs::Permissions::from_mode(0o755))
}
