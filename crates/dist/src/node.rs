//! This node's life as a distributed one, which is that of its `net_kernel`, and its table of connections.

use std::sync::{Arc, LazyLock, OnceLock};

use foldhash::HashMap;
use parking_lot::RwLock;
use purlin_term::identifier::{set_this_node, this_node};
use purlin_term::{Atom, OwnedTerm, Pid, Term, atom};
use purlin_vm::Context;
use purlin_vm::process::{self, Address, add_exit_hook, registry, table};
use purlin_vm::scheduler::{self, Batch};

use crate::process::spawn::{self, Spawner};
use crate::{Connection, subscriptions};

#[derive(Default)]
struct Node {
    /// Present while the node is distributed, or is waiting for another to name it.
    kernel: Option<Pid>,
    /// Its name comes from the first node that it connects to.
    is_dynamic: bool,
    connections: HashMap<Atom, Arc<Connection>>,
}

static NODE: LazyLock<RwLock<Node>> = LazyLock::new(|| {
    // Adding a hook waits for those that are running, so none may be added under this lock.
    subscriptions::prepare();
    add_exit_hook(process_exited);
    scheduler::add_flush_hook(|| all().iter().for_each(|connection| connection.flush()));
    RwLock::default()
});
static SPAWNER: OnceLock<Spawner> = OnceLock::new();

fn no_name() -> Atom {
    atom!("nonode@nohost")
}

pub fn is_node_name(name: Atom) -> bool {
    let parts = name.text().split_once('@');
    parts.is_some_and(|(alive, host)| !alive.is_empty() && !host.is_empty() && !host.contains('@'))
}

/// The node of a pid, port or reference, unless that is this one in some life.
#[inline]
pub fn other_node(identifier: Term<'_>) -> Option<Atom> {
    Some(identifier.as_external()?.node).filter(|&node| node != this_node().0)
}

/// Whether the node can make connections.
pub fn is_alive() -> bool {
    NODE.read().kernel.is_some()
}

fn watch_kernel() -> Option<Pid> {
    registry::whereis(atom!("net_kernel"))?.as_pid().filter(|&pid| table::watch_exit(pid))
}

/// Names the node. False if it has a name, or no `net_kernel`.
pub fn start(name: Atom, creation: u32, spawner: Spawner) -> bool {
    SPAWNER.get_or_init(|| spawner);
    let mut node = NODE.write();
    let is_fit = is_node_name(name) && name != no_name() && creation != 0 && this_node().0 == no_name();
    let Some(kernel) = watch_kernel().filter(|_| is_fit) else { return false };
    node.kernel = Some(kernel);
    set_this_node(name, creation);
    subscriptions::announce(name, atom!("visible"), None, None);
    true
}

pub fn is_dynamic() -> bool {
    NODE.read().is_dynamic
}

pub fn set_dynamic(is_dynamic: bool) {
    let mut node = NODE.write();
    node.is_dynamic = is_dynamic;
    if is_dynamic {
        node.kernel = watch_kernel();
    }
}

pub fn spawner() -> Option<Spawner> {
    SPAWNER.get().copied()
}

fn process_exited(cx: &Context, reason: Term<'_>) {
    spawn::leave_reason(cx, reason);
    let (pid, node) = (cx.process().pid, NODE.read());
    let controlled = node.connections.values().find(|connection| connection.is_served_by(pid)).cloned();
    let is_kernel = node.kernel == Some(pid);
    drop(node);
    controlled.inspect(|connection| connection.close(reason));
    if is_kernel {
        stop(if reason == atom!("no_network") { reason } else { atom!("net_kernel_terminated").term() });
    }
}

fn stop(reason: Term<'_>) {
    NODE.write().kernel = None;
    for connection in all() {
        connection.flush();
        connection.close(reason);
        connection.kill();
    }
    let name = this_node().0;
    if name != no_name() {
        set_this_node(no_name(), 0);
        subscriptions::announce(name, atom!("visible"), None, Some(reason));
    }
}

/// The connection to a node, whether it is up or pending.
#[inline]
pub fn find(node: Atom) -> Option<Arc<Connection>> {
    NODE.read().connections.get(&node).cloned()
}

pub fn is_connected(node: Atom) -> bool {
    find(node).is_some_and(|connection| connection.carrier().is_some())
}

/// The connection to a node, which `net_kernel` is asked to set up if there is none. None if it cannot be.
#[inline]
pub fn connect(node: Atom) -> Option<Arc<Connection>> {
    find(node).or_else(|| {
        // A node that waits for its name connects only when it is told to.
        (this_node().0 != no_name()).then_some(())?;
        find_or_add(node, |kernel, connection| {
            let request =
                OwnedTerm::build(|heap| heap.make((atom!("auto_connect"), node, connection.handle(heap))));
            process::send(kernel, request);
        })
    })
}

/// `added` gets `net_kernel` and the connection, if that is new.
pub fn find_or_add(name: Atom, added: impl FnOnce(Pid, &Connection)) -> Option<Arc<Connection>> {
    let mut node = NODE.write();
    let kernel = node.kernel.filter(|_| name != this_node().0)?;
    let add = || {
        let connection = Connection::new(name);
        added(kernel, &connection);
        connection
    };
    Some(node.connections.entry(name).or_insert_with(add).clone())
}

/// Takes a connection out of the table. No other to its node can be made until `announce` has returned.
pub fn remove(connection: &Connection, announce: impl FnOnce()) {
    let mut node = NODE.write();
    node.connections.remove(&connection.node);
    announce();
}

/// The oldest first.
fn all() -> Vec<Arc<Connection>> {
    let mut connections: Vec<_> = NODE.read().connections.values().cloned().collect();
    connections.sort_unstable_by_key(|connection| connection.id);
    connections
}

pub struct KnownNode {
    pub name: Atom,
    /// `this`, `visible`, `hidden`, or `known` while the connection is pending.
    pub kind: Atom,
    pub connection_id: Option<u32>,
}

pub fn known_nodes() -> Vec<KnownNode> {
    let others = all().into_iter().map(|connection| {
        let kind = connection.kind();
        KnownNode {
            name: connection.node,
            kind: kind.unwrap_or(atom!("known")),
            connection_id: kind.map(|_| connection.id),
        }
    });
    others.chain([KnownNode { name: this_node().0, kind: atom!("this"), connection_id: None }]).collect()
}

/// Each connected node, with the port or process that controls its connection.
pub fn controllers() -> Vec<(Atom, Address)> {
    all().iter().filter_map(|connection| Some((connection.node, connection.carrier()?.controller))).collect()
}

/// The text of `system_info(dist)`.
pub fn describe() -> String {
    let sections = all().into_iter().map(|connection| {
        let (id, name) = (connection.id, connection.node.term());
        match connection.kind().zip(connection.carrier()) {
            Some((kind, carrier)) => {
                format!(
                    "={}_node:{id}\nName: {name}\nController: {}\n",
                    kind.text(),
                    carrier.controller.term()
                )
            }
            None => format!("=not_connected:{id}\nName: {name}\n"),
        }
    });
    let rest = if is_alive() { sections.collect() } else { "=no_distribution\n".to_owned() };
    format!("=node:'{}'\n{rest}", this_node().0.text())
}
