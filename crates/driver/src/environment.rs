//! The files and libraries around a compilation. Modules that are compiled together share one.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{env, fs};

use foldhash::HashMap;
use parking_lot::Mutex;
use purlin_beamfile::BeamFile;
use purlin_syntax::ast::Constant;
use purlin_syntax::preprocess::{Files, base_name, directory_of, join};
use purlin_syntax::scan::{Scanned, scan};
use purlin_term::{Atom, Term, atom};

use crate::table::Table;

#[derive(Default)]
pub struct Environment {
    pub code_path: Vec<String>,
    /// File names are bytes, one for each character, rather than UTF-8.
    pub latin1_names: bool,
    headers: Mutex<HashMap<String, Option<Arc<Scanned>>>>,
    behaviours: Mutex<HashMap<Atom, Behaviour>>,
    /// Whether a behaviour that has not been given is left to the VM rather than read from the code path.
    pub asks_for_behaviours: bool,
}

/// What `behaviour_info/1` gives for `callbacks` and for `optional_callbacks`, where it does not fail.
pub type Behaviour = [Option<Constant>; 2];

/// Whether this is the directory of that application, with or without a version.
fn is_directory_of(directory: &str, application: &str) -> bool {
    base_name(directory)
        .strip_prefix(application)
        .is_some_and(|version| version.is_empty() || version.starts_with('-'))
}

impl Environment {
    pub fn new(code_path: Vec<String>) -> Environment {
        Environment { code_path, ..Environment::default() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        let bytes =
            name.chars().map(u8::try_from).collect::<Result<_, _>>().ok().filter(|_| self.latin1_names);
        bytes.map_or_else(|| name.into(), |bytes| OsString::from_vec(bytes).into())
    }

    pub fn absolute(&self, name: &str) -> String {
        let bytes = env::current_dir().unwrap_or_default().into_os_string().into_vec();
        let directory = match self.latin1_names {
            true => bytes.into_iter().map(char::from).collect(),
            false => String::from_utf8_lossy(&bytes).into_owned(),
        };
        join(&directory, name)
    }

    /// The file appears whole or not at all.
    pub fn write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let path = self.path(name);
        let mut builder = tempfile::Builder::new();
        builder.permissions(fs::Permissions::from_mode(0o666));
        let mut file =
            builder.tempfile_in(path.parent().filter(|parent| *parent != "").unwrap_or(Path::new(".")))?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    }

    fn module(&self, name: &str) -> Option<BeamFile> {
        let file = format!("{name}.beam");
        let bytes = self.code_path.iter().find_map(|directory| self.bytes(&join(directory, &file)))?;
        BeamFile::parse(&bytes).ok()
    }

    pub fn give_behaviour(&self, name: Atom, behaviour: Behaviour) {
        self.behaviours.lock().insert(name, behaviour);
    }

    /// `None` if only running the module can tell.
    pub(crate) fn behaviour(&self, name: Atom) -> Option<Behaviour> {
        if let Some(known) = self.behaviours.lock().get(&name) {
            return Some(known.clone());
        }
        if self.asks_for_behaviours {
            return None;
        }
        let Some(table) = self.module(name.text()).and_then(|file| Table::new(&file, "behaviour_info", 1))
        else {
            return Some([None, None]);
        };
        let ask =
            |question: Atom| table.call(&[question.term()]).ok().map(|answer| answer.map(Constant::new));
        let behaviour = [ask(atom!("callbacks"))?, ask(atom!("optional_callbacks"))?];
        self.give_behaviour(name, behaviour.clone());
        Some(behaviour)
    }

    /// What `otp_internal:Question(Module, Name, Arity)` gives, unless that is `no`.
    pub(crate) fn status(&self, question: Atom, module: Atom, name: Atom, arity: u32) -> Option<Constant> {
        // A process has one OTP.
        static TABLES: OnceLock<HashMap<Atom, Table>> = OnceLock::new();
        if TABLES.get().is_none() {
            let file = self.module("otp_internal")?;
            let table = |name| Some((Atom::named(name), Table::new(&file, name, 3)?));
            _ = TABLES.set(
                ["obsolete", "obsolete_type", "obsolete_callback"].into_iter().filter_map(table).collect(),
            );
        }
        let answer =
            TABLES.get()?.get(&question)?.call(&[module.term(), name.term(), Term::size(arity as usize)]);
        answer.ok()?.filter(|answer| !answer.is_atom()).map(Constant::new)
    }

    /// The version of OTP's compiler, whose files ours are like.
    pub(crate) fn compiler_version(&self) -> String {
        let directory = self.library("compiler").unwrap_or_default();
        base_name(&directory).split_once('-').map_or("", |(_, version)| version).to_owned()
    }
}

impl Files for Environment {
    fn scanned(&self, path: &str) -> Option<Arc<Scanned>> {
        if let Some(known) = self.headers.lock().get(path) {
            return known.clone();
        }
        let scanned = self.bytes(path).map(|bytes| Arc::new(scan(&bytes)));
        self.headers.lock().insert(path.to_owned(), scanned.clone());
        scanned
    }

    fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        fs::read(self.path(path)).ok()
    }

    fn library(&self, name: &str) -> Option<String> {
        let mut directories = self.code_path.iter().map(|entry| entry.trim_end_matches('/')).map(|entry| {
            match base_name(entry) {
                "ebin" => directory_of(entry),
                _ => entry,
            }
        });
        directories.find(|directory| is_directory_of(directory, name)).map(String::from)
    }

    fn environment(&self, name: &str) -> Option<String> {
        env::var(name).ok()
    }
}
