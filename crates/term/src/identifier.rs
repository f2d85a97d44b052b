//! Pids, ports and references, of this node and of others.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::RwLock;

use crate::layout::{self, Kind};
use crate::{Atom, Heap, Resource, Term, atom};

/// A process of this node. The number has at most 56 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pid(pub u64);

/// A port of this node. The number has at most 56 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Port(pub u64);

/// A reference of this node. `id` alone identifies it.
#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub id: u64,
    /// The process that this reference can be an alias of.
    pub owner: Option<Pid>,
    /// The runtime object that this reference keeps alive.
    pub resource: Option<&'a Resource>,
}

/// A pid, port or reference of another node, or of an earlier life of this one.
#[derive(Clone, Copy)]
pub struct External<'a> {
    pub node: Atom,
    pub creation: u32,
    /// As the external format lists them.
    pub numbers: &'a [u64],
}

static NODE: RwLock<Option<(Atom, u32)>> = RwLock::new(None);

/// This node's name and creation.
pub fn this_node() -> (Atom, u32) {
    NODE.read().unwrap_or_else(|| (atom!("nonode@nohost"), 0))
}

pub fn set_this_node(name: Atom, creation: u32) {
    *NODE.write() = Some((name, creation));
}

/// A number that no other reference has. Threads take them in blocks, to share no cache line.
pub fn next_reference_id() -> u64 {
    const BLOCK: u64 = 1 << 12;
    static NEXT_BLOCK: AtomicU64 = AtomicU64::new(BLOCK);
    thread_local!(static NEXT: Cell<u64> = const { Cell::new(0) });
    let id = match NEXT.get() {
        id if id.is_multiple_of(BLOCK) => NEXT_BLOCK.fetch_add(BLOCK, Relaxed),
        id => id,
    };
    NEXT.set(id + 1);
    id
}

impl Pid {
    #[inline]
    pub const fn term<'a>(self) -> Term<'a> {
        Term::immediate(layout::PID, self.0)
    }
}

impl Port {
    #[inline]
    pub const fn term<'a>(self) -> Term<'a> {
        Term::immediate(layout::PORT, self.0)
    }
}

impl<'a> Term<'a> {
    /// The pid, if it is one of this node.
    #[inline]
    pub fn as_pid(self) -> Option<Pid> {
        self.payload(layout::PID).map(Pid)
    }

    /// The port, if it is one of this node.
    #[inline]
    pub fn as_port(self) -> Option<Port> {
        self.payload(layout::PORT).map(Port)
    }

    /// The reference, if it is one of this node.
    #[inline]
    pub fn as_reference(self) -> Option<Reference<'a>> {
        if let Some(&[id, owner]) = self.words_of(Kind::Ref) {
            let owner = (owner != layout::NIL).then_some(Pid(owner >> layout::PAYLOAD_SHIFT));
            return Some(Reference { id, owner, resource: None });
        }
        self.as_resource().map(|resource| Reference {
            id: resource.id(),
            owner: None,
            resource: Some(resource),
        })
    }

    pub fn as_external(self) -> Option<External<'a>> {
        let kind = self.kind().filter(|kind| (Kind::ExternalRef..=Kind::ExternalPort).contains(kind))?;
        let [node, creation, numbers @ ..] = self.words_of(kind)? else { return None };
        Some(External { node: Atom(*node as u32), creation: *creation as u32, numbers })
    }
}

impl Heap {
    #[inline]
    pub fn reference(&self, id: u64, owner: Option<Pid>) -> Term<'_> {
        self.raw_object(Kind::Ref, &[id, owner.map_or(Term::NIL, Pid::term).word()])
    }

    /// `kind` is one of the three external kinds.
    pub fn external(&self, kind: Kind, external: External<'_>) -> Term<'_> {
        assert!((Kind::ExternalRef..=Kind::ExternalPort).contains(&kind));
        self.raw_object(
            kind,
            &[&[external.node.0.into(), external.creation.into()], external.numbers].concat(),
        )
    }
}
