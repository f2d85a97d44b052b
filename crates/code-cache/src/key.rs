//! What stored code must have been made from.

use std::fs::File;
use std::hash::Hash;
use std::io::Read;
use std::sync::LazyLock;

use purlin_vm::code::Module;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

/// One version of a module under one build of Purlin. A build compiles for one level of processor,
/// and runs no native code on a lesser one.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key(pub u128);

/// The linker's digest of the executable, from the note that it puts in the first page.
static BUILD: LazyLock<Option<Vec<u8>>> = LazyLock::new(|| {
    const TYPE_AND_NAME: &[u8] = b"\x03\0\0\0GNU\0";
    let mut page = [0; 4096];
    File::open("/proc/self/exe").ok()?.read_exact(&mut page).ok()?;
    let note = page.windows(4 + TYPE_AND_NAME.len()).position(|bytes| bytes.ends_with(TYPE_AND_NAME))?;
    let (size, rest) = page[note..].split_first_chunk()?;
    Some(rest[TYPE_AND_NAME.len()..].get(..u32::from_le_bytes(*size) as usize)?.to_vec())
});

impl Key {
    /// `None` if builds cannot be told apart.
    pub fn of(module: &Module) -> Option<Key> {
        let mut hasher = Xxh3Default::new();
        // The MD5 leaves out types, which the compiler relies on, and lines, which it does not.
        (BUILD.as_ref()?, module.file.md5, &module.file.types).hash(&mut hasher);
        module.literal_area(None).map(|area| area.bytes()).hash(&mut hasher);
        Some(Key(hasher.digest128()))
    }
}
