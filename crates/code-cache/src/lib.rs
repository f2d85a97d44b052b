//! Keeps native code between runs: in a directory of the user's, and inside .beam files.
//!
//! What is stored is machine code, and is trusted as such. So it is used only if its checksum and its
//! key hold, and if nobody could have written it who could not as well change the program.

mod directory;
mod entry;
mod key;
mod precompile;
mod shelf;
mod symbols;

use std::collections::HashMap;
use std::path::PathBuf;

use parking_lot::Mutex;
use purlin_vm::code::{Function, Module};
use purlin_vm::native::{Archive, Artifact, Shelf};

use directory::Directory;
use key::Key;
pub use precompile::{Summary, precompile};
use shelf::Entries;

pub struct CodeCache {
    directory: Option<Directory>,
    unwritten: Mutex<HashMap<Key, Entries>>,
    /// Held while writing, so that the node does not halt in the middle of it.
    writing: Mutex<()>,
}

impl CodeCache {
    /// With no directory, there is only what .beam files have.
    pub fn new(directory: Option<PathBuf>) -> CodeCache {
        CodeCache {
            directory: directory.map(Directory),
            unwritten: Mutex::default(),
            writing: Mutex::new(()),
        }
    }

    fn cached(&self, key: Key) -> Entries {
        self.directory
            .as_ref()
            .and_then(|directory| Entries::decode(key, &directory.read(key)?))
            .unwrap_or_default()
    }

    /// What the .beam file has, and in place of that what the directory has.
    fn entries(&self, module: &Module, key: Key) -> Entries {
        Entries::decode(key, &module.file.native_code).unwrap_or_default().overlaid(self.cached(key))
    }
}

impl Archive for CodeCache {
    fn open(&self, module: &Module) -> Option<Box<dyn Shelf>> {
        let entries = self.entries(module, Key::of(module)?);
        (!entries.0.is_empty()).then(|| Box::new(shelf::InMemory(Mutex::new(entries))) as _)
    }

    fn keep(&self, function: &'static Function, artifact: &Artifact) {
        if let Some((key, bytes)) = Key::of(function.module()).zip(entry::encode(function, artifact)) {
            self.unwritten.lock().entry(key).or_default().0.insert(function.index, bytes.into());
        }
    }

    fn flush(&self) {
        let Some(directory) = &self.directory else { return self.unwritten.lock().clear() };
        let _writing = self.writing.lock();
        let unwritten = std::mem::take(&mut *self.unwritten.lock());
        for (key, entries) in unwritten {
            // A full or read-only disk only costs speed, and so does losing a race with another node.
            _ = directory.write(key, &self.cached(key).overlaid(entries).encode(key));
        }
    }
}
