//! Pids, ports and references, of this node and of others.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use parking_lot::RwLock;
use smallvec::{SmallVec, smallvec};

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

/// The name above the creation, or 0 while the node has never had a name.
static NODE: AtomicU64 = AtomicU64::new(0);

/// This node's name and creation.
pub fn this_node() -> (Atom, u32) {
    match NODE.load(SeqCst) {
        0 => (atom!("nonode@nohost"), 0),
        node => (Atom((node >> 32) as u32), node as u32),
    }
}

pub fn set_this_node(name: Atom, creation: u32) {
    NODE.store(u64::from(name.0) << 32 | u64::from(creation), SeqCst);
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
        let mut words: SmallVec<[u64; 7]> = smallvec![external.node.0.into(), external.creation.into()];
        words.extend_from_slice(external.numbers);
        self.raw_object(kind, &words)
    }
}

/// A pid, port or reference as other nodes see it, whether or not it is of this node.
pub struct Identity {
    /// One of the three external kinds.
    pub kind: Kind,
    /// The node's name and creation, unless it is this node.
    pub node: Option<(Atom, u32)>,
    /// As the external format lists them.
    pub numbers: SmallVec<[u64; 5]>,
}

const PID_NUMBER_BITS: u32 = 28;
/// How much of a reference's id its first number holds.
pub(crate) const REFERENCE_LOW_BITS: u32 = 18;

impl Term<'_> {
    pub fn identity(self) -> Option<Identity> {
        let split = |value: u64, bits: u32| [value & ((1 << bits) - 1), value >> bits];
        let (kind, numbers) = if let Some(pid) = self.as_pid() {
            (Kind::ExternalPid, SmallVec::from_slice(&split(pid.0, PID_NUMBER_BITS)))
        } else if let Some(port) = self.as_port() {
            (Kind::ExternalPort, smallvec![port.0])
        } else if let Some(reference) = self.as_reference() {
            let [low, high] = split(reference.id, REFERENCE_LOW_BITS);
            let owner = reference.owner.into_iter().flat_map(|pid| split(pid.0, 32));
            (Kind::ExternalRef, [low].into_iter().chain(split(high, 32)).chain(owner).collect())
        } else {
            let External { node, creation, numbers } = self.as_external()?;
            return Some(Identity {
                kind: self.kind()?,
                node: Some((node, creation)),
                numbers: numbers.into(),
            });
        };
        Some(Identity { kind, node: None, numbers })
    }
}

impl Identity {
    /// The term, unless the numbers are such as no runtime gives out.
    pub fn to_term<'a>(&self, heap: &'a Heap) -> Option<Term<'a>> {
        if let Some((node, creation)) = self.node.filter(|&node| node != this_node()) {
            return Some(heap.external(self.kind, External { node, creation, numbers: &self.numbers }));
        }
        let join = |low: u64, high: u64, bits: u32, total: u32| {
            (low >> bits == 0 && high >> (total - bits) == 0).then_some(high << bits | low)
        };
        // Another runtime can have made one that has no local form, and it must still survive a round trip.
        let foreign = |is_possible: bool| {
            let (node, creation) = self.node.unwrap_or_else(this_node);
            is_possible.then(|| heap.external(self.kind, External { node, creation, numbers: &self.numbers }))
        };
        match (self.kind, &self.numbers[..]) {
            (Kind::ExternalPid, &[number, serial]) => match join(number, serial, PID_NUMBER_BITS, 56) {
                Some(pid) => Some(Pid(pid).term()),
                None => foreign(number >> PID_NUMBER_BITS == 0),
            },
            (Kind::ExternalPort, &[number]) if number >> 56 == 0 => Some(Port(number).term()),
            (Kind::ExternalPort, &[number]) => foreign(number >> 60 == 0),
            (Kind::ExternalRef, numbers) => {
                let number = |index: usize| numbers.get(index).copied().unwrap_or(0);
                let id = join(number(0), join(number(1), number(2), 32, 64)?, REFERENCE_LOW_BITS, 64);
                let owner =
                    if numbers.len() > 3 { join(number(3), number(4), 32, 56).map(Pid) } else { None };
                let Some(id) = id.filter(|_| numbers.len() <= 3 || owner.is_some()) else {
                    return foreign(number(0) >> REFERENCE_LOW_BITS == 0);
                };
                Some(
                    Resource::find(id)
                        .map_or_else(|| heap.reference(id, owner), |found| heap.resource(found)),
                )
            }
            _ => None,
        }
    }
}

/// The other nodes that printed identifiers have named. A node's number is its index plus one.
static PRINTED_NODES: RwLock<Vec<(Atom, u32)>> = RwLock::new(Vec::new());

/// The number that stands for a node in a printed identifier: 0 for this one.
pub fn printed_number(node: Option<(Atom, u32)>) -> usize {
    let Some(node) = node.filter(|node| node.0 != this_node().0) else { return 0 };
    let mut nodes = PRINTED_NODES.write();
    let index = nodes.iter().position(|known| known.0 == node.0).unwrap_or(nodes.len());
    match nodes.get_mut(index) {
        Some(known) => *known = node,
        None => nodes.push(node),
    }
    index + 1
}

/// The node that a printed number stands for.
pub fn printed_node(number: usize) -> Option<(Atom, u32)> {
    number.checked_sub(1).map_or_else(|| Some(this_node()), |index| PRINTED_NODES.read().get(index).copied())
}
