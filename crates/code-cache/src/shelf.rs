//! The stored functions of one module.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use purlin_vm::code::Function;
use purlin_vm::native::{Restored, Shelf};
use serde_bytes::ByteBuf;
use xxhash_rust::xxh3::xxh3_128;

use crate::entry;
use crate::key::Key;

/// By the index of the function.
#[derive(Default)]
pub struct Entries(pub BTreeMap<u32, ByteBuf>);

fn seal(key: Key, body: &[u8]) -> [u8; 16] {
    (xxh3_128(body) ^ key.0).to_le_bytes()
}

impl Entries {
    pub fn encode(&self, key: Key) -> Vec<u8> {
        let body = postcard::to_stdvec(&self.0).expect("a map has a known length");
        [&seal(key, &body)[..], &body].concat()
    }

    /// `None` if the bytes are damaged, or are for another key.
    pub fn decode(key: Key, bytes: &[u8]) -> Option<Entries> {
        let (_, body) = bytes.split_first_chunk().filter(|(found, body)| **found == seal(key, body))?;
        postcard::from_bytes(body).ok().map(Entries)
    }

    pub fn overlaid(mut self, newer: Entries) -> Entries {
        self.0.extend(newer.0);
        self
    }
}

pub struct InMemory(pub Mutex<Entries>);

impl Shelf for InMemory {
    fn take(&self, function: &'static Function) -> Option<Restored> {
        let bytes = self.0.lock().0.remove(&function.index)?;
        // SAFETY: the seal says that this build encoded it, for this version of the module.
        let restored = unsafe { entry::decode(function, &bytes) };
        if restored.is_none() {
            self.0.lock().0.insert(function.index, bytes);
        }
        restored
    }
}
