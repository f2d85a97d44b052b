//! The links, monitors and aliases of a process.

use std::any::Any;
use std::collections::hash_map::Entry;

use foldhash::HashMap;
use purlin_term::identifier::next_reference_id;
use purlin_term::{Atom, OwnedTerm, Pid};

use super::{Address, Process, Signal};
use crate::Context;
use crate::observer::Departure;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Active {
        priority: bool,
    },
    /// Until the other side confirms, what it says about the link is out of date, and is ignored.
    Unlinking {
        id: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watched {
    Local {
        target: Address,
        name: Option<Atom>,
    },
    /// A process of another node. [`RemoteRelations`] has the rest.
    Remote {
        connection: u32,
    },
    TimeOffset,
}

/// What ties a process to other nodes, which another crate implements.
pub trait RemoteRelations: Any + Send {
    fn demonitor(&mut self, owner: Pid, connection: u32, id: u64);

    fn has_priority_link(&self) -> bool;

    /// `cx` still has the process, whose pid is no longer alive.
    fn owner_exited(
        self: Box<Self>,
        cx: &Context,
        reason: &OwnedTerm,
        departure: &mut Option<Box<dyn Departure>>,
    );
}

/// What deactivates an alias, besides `unalias/1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AliasEnd {
    Nothing,
    /// The end of its monitor.
    Demonitor,
    /// A message through it, which also ends its monitor; or the end of that monitor.
    Reply,
}

pub struct Monitor {
    pub watched: Watched,
    pub tag: Option<OwnedTerm>,
    /// Present if the reference was made as an alias. One that outlives the monitor is in `aliases`.
    pub alias: Option<AliasEnd>,
    pub priority: bool,
}

#[derive(Clone, Copy)]
pub struct Alias {
    pub ends_with_reply: bool,
    pub priority: bool,
}

/// Monitors and aliases go by the id of their reference.
#[derive(Default)]
pub struct Relations {
    pub links: HashMap<Address, Link>,
    pub monitors: HashMap<u64, Monitor>,
    pub watchers: HashMap<u64, Address>,
    pub aliases: HashMap<u64, Alias>,
    pub remote: Option<Box<dyn RemoteRelations>>,
}

impl Relations {
    pub fn linked(&self) -> impl Iterator<Item = Address> {
        self.links.iter().filter(|(_, link)| matches!(link, Link::Active { .. })).map(|(&other, _)| other)
    }

    /// Whether anything can put a priority message in the mailbox.
    pub fn allows_priority(&self) -> bool {
        self.aliases.values().any(|alias| alias.priority)
            || self.monitors.values().any(|monitor| monitor.priority)
            || self.links.values().any(|&link| link == Link::Active { priority: true })
            || self.remote.as_ref().is_some_and(|remote| remote.has_priority_link())
    }

    pub(super) fn remove_link_if(&mut self, other: Address, condition: impl FnOnce(Link) -> bool) {
        if let Entry::Occupied(entry) = self.links.entry(other)
            && condition(*entry.get())
        {
            entry.remove();
        }
    }

    /// Records this side of a monitor.
    pub fn add_monitor(&mut self, id: u64, monitor: Monitor) {
        if monitor.alias == Some(AliasEnd::Nothing) {
            self.aliases.insert(id, Alias { ends_with_reply: false, priority: false });
        }
        self.monitors.insert(id, monitor);
    }

    /// Ends a monitor that `owner` holds, and says whether it was active.
    pub fn demonitor(&mut self, owner: Pid, id: u64) -> bool {
        let Some(monitor) = self.monitors.remove(&id) else { return false };
        match (monitor.watched, &mut self.remote) {
            (Watched::Local { target, .. }, _) => _ = target.signal(owner, Signal::Demonitor { id }),
            (Watched::Remote { connection }, Some(remote)) => remote.demonitor(owner, connection, id),
            _ => {}
        }
        true
    }

    /// Deactivates an alias, and says whether it was active.
    pub fn unalias(&mut self, id: u64) -> bool {
        let end = self.monitors.get_mut(&id).and_then(|monitor| monitor.alias.as_mut());
        let was_tied = end.is_some_and(|end| std::mem::replace(end, AliasEnd::Nothing) != AliasEnd::Nothing);
        was_tied || self.aliases.remove(&id).is_some()
    }

    /// If the alias is active, whether it allows priority messages.
    pub fn alias_priority(&self, id: u64) -> Option<bool> {
        match self.monitors.get(&id).and_then(|monitor| monitor.alias) {
            Some(AliasEnd::Demonitor | AliasEnd::Reply) => Some(false),
            _ => Some(self.aliases.get(&id)?.priority),
        }
    }

    /// Like `alias_priority`, for a message, which may deactivate the alias.
    pub(super) fn use_alias(&mut self, owner: Pid, id: u64) -> Option<bool> {
        let priority = self.alias_priority(id)?;
        if self.monitors.get(&id).is_some_and(|monitor| monitor.alias == Some(AliasEnd::Reply)) {
            self.demonitor(owner, id);
        } else if self.aliases.get(&id).is_some_and(|alias| alias.ends_with_reply) {
            self.aliases.remove(&id);
        }
        Some(priority)
    }
}

impl Process {
    /// Records this side of a link, and says whether it is new.
    pub fn add_link(&self, other: Address, priority: bool) -> bool {
        !matches!(self.relations().links.insert(other, Link::Active { priority }), Some(Link::Active { .. }))
    }

    /// Links both ways. False if `other` is gone and no exit signal is coming from it.
    pub fn link(&self, other: Address, priority: bool) -> bool {
        if other == self.pid.into() || !self.add_link(other, priority) {
            return true;
        }
        let is_there = other.signal(self.pid, Signal::Link { from: self.pid.into() });
        if !is_there {
            self.relations().links.remove(&other);
        }
        is_there
    }

    pub fn unlink(&self, other: Address) {
        let mut relations = self.relations();
        if let Some(link @ Link::Active { .. }) = relations.links.get_mut(&other) {
            let id = next_reference_id();
            *link = Link::Unlinking { id };
            if !other.signal(self.pid, Signal::Unlink { from: self.pid.into(), id })
                || other.as_pid().is_none()
            {
                relations.links.remove(&other);
            }
        }
    }
}
