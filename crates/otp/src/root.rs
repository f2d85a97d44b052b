//! The root that Erlang code sees. `peer`, `systools` and build tools look there for `erl`,
//! so it has OTP's libraries but Purlin's commands.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::installation::names;
use crate::{Cache, Error, Installation, RELEASE};

/// The names under which Purlin stands in for OTP's programs.
pub const COMMANDS: [&str; 6] = ["erl", "erlc", "escript", "ct_run", "dialyzer", "typer"];

/// OTP's programs that neither are nor start its emulator. Each is linked if OTP has it.
const HELPERS: [&str; 6] = ["epmd", "erl_call", "heart", "inet_gethost", "run_erl", "to_erl"];

/// A link to the OTP that a root was made from.
const ORIGIN: &str = ".otp";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root {
    /// What `code:root_dir()` returns.
    pub directory: PathBuf,
    /// Its `erts-VSN/bin`.
    pub bindir: PathBuf,
    pub otp: Installation,
}

impl Root {
    /// The root for this pair of OTP and Purlin executable, made on first use.
    pub fn present(otp: Installation, executable: &Path, cache: &Cache) -> Result<Root, Error> {
        let mut key = DefaultHasher::new();
        (&otp.root, &otp.erts_version, executable, COMMANDS, HELPERS).hash(&mut key);
        let directory = cache.entry(&format!("root-{:016x}", key.finish()), |directory| {
            populate(directory, &otp, executable).map_err(Error::cache(directory))
        })?;
        Ok(Root::new(directory, otp))
    }

    /// The root that holds `command`, a link such as `ROOT/bin/erl`, if Purlin made that root.
    /// Through this, a node's children share its OTP whatever their environment.
    pub fn containing(command: &Path) -> Option<Root> {
        let bin = command.parent()?.canonicalize().ok()?;
        bin.ancestors().skip(1).take(2).find_map(|directory| {
            let otp = Installation::open(&directory.join(ORIGIN).read_link().ok()?).ok()?;
            Some(Root::new(directory.to_owned(), otp))
        })
    }

    fn new(directory: PathBuf, otp: Installation) -> Root {
        Root { bindir: directory.join(format!("erts-{}/bin", otp.erts_version)), directory, otp }
    }
}

fn populate(root: &Path, otp: &Installation, executable: &Path) -> io::Result<()> {
    let erts = PathBuf::from(format!("erts-{}", otp.erts_version));
    let (bin, bindir) = (root.join("bin"), root.join(&erts).join("bin"));
    fs::create_dir_all(&bin)?;
    fs::create_dir_all(&bindir)?;
    symlink(&otp.root, root.join(ORIGIN))?;

    let link_if_present =
        |target: PathBuf, link| if target.exists() { symlink(target, link) } else { Ok(()) };
    let shared = ["lib", "releases", "usr", "doc", "man"].map(PathBuf::from);
    for name in shared.into_iter().chain([erts.join("include"), erts.join("lib")]) {
        link_if_present(otp.root.join(&name), root.join(&name))?;
    }
    for directory in [&bin, &bindir] {
        for command in COMMANDS {
            symlink(executable, directory.join(command))?;
        }
        for helper in HELPERS {
            link_if_present(otp.root.join(&erts).join("bin").join(helper), directory.join(helper))?;
        }
    }
    symlink(executable, bindir.join("erlexec"))?;

    let candidates = names(&otp.root.join("bin")).chain(names(&otp.root.join("releases").join(RELEASE)));
    for name in candidates.filter(|name| name.ends_with(".boot") && !bin.join(name).exists()) {
        if let Some(file) = otp.boot_file(&name) {
            symlink(file, bin.join(name))?;
        }
    }
    Ok(())
}
