//! Registered names. Looking one up is a single load.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use purlin_term::{Atom, Term, atom, layout};

use super::{Address, table};

/// The word of each atom's holder, or 0. Untouched pages cost nothing.
static HOLDERS: [AtomicU64; atom::CAPACITY] = [const { AtomicU64::new(0) }; atom::CAPACITY];
/// Its lock covers every change to `HOLDERS`.
static NAMES: Mutex<BTreeMap<Address, Atom>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterError {
    NotAlive,
    HasAName,
    NameTaken,
}

fn holder(name: Atom) -> &'static AtomicU64 {
    &HOLDERS[(name.term().word() >> layout::PAYLOAD_SHIFT) as usize]
}

#[inline]
pub fn whereis(name: Atom) -> Option<Address> {
    let word = holder(name).load(Ordering::Acquire);
    // SAFETY: a word other than 0 is that of a pid or a port.
    (word != 0).then(|| unsafe { Term::from_word(word) })?.decode()
}

pub fn register(name: Atom, address: Address) -> Result<(), RegisterError> {
    let mut names = NAMES.lock();
    if !address.as_pid().map_or_else(|| address.exists(), table::mark_named) {
        return Err(RegisterError::NotAlive);
    }
    if names.contains_key(&address) {
        return Err(RegisterError::HasAName);
    }
    if whereis(name).is_some() {
        return Err(RegisterError::NameTaken);
    }
    names.insert(address, name);
    holder(name).store(address.term().word(), Ordering::Release);
    Ok(())
}

/// Says whether the name was registered.
pub fn unregister(name: Atom) -> bool {
    let mut names = NAMES.lock();
    let address = whereis(name);
    holder(name).store(0, Ordering::Release);
    address.is_some_and(|address| names.remove(&address).is_some())
}

pub fn unregister_address(address: Address) {
    let mut names = NAMES.lock();
    if let Some(name) = names.remove(&address) {
        holder(name).store(0, Ordering::Release);
    }
}

pub fn name_of(address: Address) -> Option<Atom> {
    NAMES.lock().get(&address).copied()
}

pub fn names() -> Vec<Atom> {
    NAMES.lock().values().copied().collect()
}
