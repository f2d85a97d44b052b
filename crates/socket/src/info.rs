//! What `socket:info` and `socket:supports` report, and the settings that all sockets share.

use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use purlin_term::{Atom, Map, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};

use crate::names::{ABSENT_INTERFACE_FLAGS, DOMAINS, INTERFACE_FLAGS, MESSAGE_FLAGS, PROTOCOLS, TYPES};
use crate::socket::{Handle, Kind, Origin, Socket};
use crate::terms::{field, map};
use crate::{ioctl, lifecycle, options, send};

/// The debug flags are kept and reported, and print nothing.
static DEBUG: AtomicBool = AtomicBool::new(false);
pub static SOCKET_DEBUG: AtomicBool = AtomicBool::new(false);
pub static USES_REGISTRY: LazyLock<AtomicBool> = LazyLock::new(|| {
    AtomicBool::new(std::env::var_os("ESOCK_USE_SOCKET_REGISTRY").is_none_or(|it| it != "false"))
});

#[bif("prim_socket:nif_command/1", writes)]
fn command(request: Map<'_>) -> BifResult<'static, Atom> {
    let flag = match field(request, "command").map(Atom::text) {
        Some("debug") => &DEBUG,
        Some("socket_debug") => &SOCKET_DEBUG,
        Some("use_registry") => &*USES_REGISTRY,
        _ => return Err(Raise::BADARG),
    };
    flag.store(field(request, "data").ok_or(Raise::BADARG)?, Relaxed);
    Ok(atom::OK)
}

#[bif("prim_socket:nif_supports/0,1", reads)]
fn supports<'a>(cx: &'a Context, topic: Option<Term<'a>>) -> Term<'a> {
    let Some(topic) = topic else {
        let features = ["sctp", "ipv6", "local", "netns", "sendfile"];
        return cx.list(features.map(|feature| (Atom::named(feature), feature != "sctp")));
    };
    match topic.as_atom().map_or("", Atom::text) {
        "protocols" => protocols(cx),
        "options" => options::supported(cx),
        "ioctl_requests" => ioctl::supported(cx),
        "ioctl_flags" => {
            let absent = ABSENT_INTERFACE_FLAGS.split_whitespace().map(|name| (Atom::named(name), 0));
            cx.list_with_tail(absent, INTERFACE_FLAGS.table(cx))
        }
        "msg_flags" => MESSAGE_FLAGS.table(cx),
        _ => Term::NIL,
    }
}

/// The names and the number of each. The first name of a number is the one that is reported.
fn protocols(cx: &Context) -> Term<'_> {
    let listing = std::fs::read_to_string("/etc/protocols").unwrap_or_default();
    let listed = listing.lines().filter_map(|line| {
        let mut words = line.split('#').next()?.split_whitespace();
        let (name, number) = (words.next()?, words.next()?.parse().ok()?);
        Some(([name].into_iter().chain(words).filter_map(|name| Atom::new(name).ok()).collect(), number))
    });
    cx.list(PROTOCOLS.0.iter().map(|&(name, number)| (vec![Atom::named(name)], number)).chain(listed))
}

#[bif("prim_socket:nif_info/0", reads)]
fn overview(cx: &Context) -> Term<'_> {
    let kinds = lifecycle::open_kinds();
    let count =
        |part: fn(&Kind) -> i32, value| Term::size(kinds.iter().filter(|kind| part(kind) == value).count());
    let counters = [
        ("num_cnt_bits", Term::int(64)),
        ("num_sockets", Term::size(kinds.len())),
        ("num_dinet", count(|kind| kind.domain, libc::AF_INET)),
        ("num_dinet6", count(|kind| kind.domain, libc::AF_INET6)),
        ("num_dlocal", count(|kind| kind.domain, libc::AF_UNIX)),
        ("num_tstreams", count(|kind| kind.style, libc::SOCK_STREAM)),
        ("num_tdgrams", count(|kind| kind.style, libc::SOCK_DGRAM)),
        ("num_tseqpkgs", count(|kind| kind.style, libc::SOCK_SEQPACKET)),
        ("num_pip", count(|kind| kind.protocol, libc::IPPROTO_IP)),
        ("num_ptcp", count(|kind| kind.protocol, libc::IPPROTO_TCP)),
        ("num_pudp", count(|kind| kind.protocol, libc::IPPROTO_UDP)),
        ("num_psctp", count(|kind| kind.protocol, libc::IPPROTO_SCTP)),
    ];
    let fields = [
        ("counters", map(cx, counters)),
        ("debug", Term::bool(DEBUG.load(Relaxed))),
        ("socket_debug", Term::bool(SOCKET_DEBUG.load(Relaxed))),
        ("use_registry", Term::bool(USES_REGISTRY.load(Relaxed))),
        ("iow", Term::bool(false)),
        ("eei", Term::bool(true)),
        ("iov_max", Term::size(send::IOV_MAX)),
        ("io_backend", map(cx, [("name", atom!("unix_essio").term()), ("sctp", atom::UNDEFINED.term())])),
    ];
    map(cx, fields)
}

#[bif("prim_socket:nif_info/1", reads)]
fn describe<'a>(cx: &'a Context, socket: Handle<'a>) -> Term<'a> {
    let socket = socket.lock();
    let states = |states: &[(&str, bool)]| {
        let closed = ["closing", "closed"].map(|name| (name, socket.descriptor.is_none()));
        cx.list(states.iter().chain(&closed).filter(|state| state.1).map(|state| Atom::named(state.0)))
    };
    let (readers, writers) = (socket.readers.len(), socket.writers.len());
    let acceptors = if socket.is_listening { readers } else { 0 };
    let reading = [
        ("bound", socket.is_bound),
        ("listening", socket.is_listening),
        ("accepting", acceptors > 0),
        ("selected", readers > 0),
    ];
    let writing =
        [("connecting", socket.is_connecting), ("connected", socket.is_connected), ("selected", writers > 0)];
    let origin = match socket.origin {
        Origin::Made => atom!("normal").term(),
        Origin::Borrowed(_) => atom!("fromfd").term(),
        Origin::Duplicated(number) => cx.make((atom!("fromfd"), number)),
    };
    let fields = [
        ("domain", DOMAINS.term(socket.kind.domain)),
        ("type", TYPES.term(socket.kind.style)),
        ("protocol", Term::int(socket.kind.protocol)),
        ("owner", socket.owner.map_or(atom::UNDEFINED.term(), |pid| pid.term())),
        ("ctype", origin),
        ("counters", counters(cx, &socket)),
        ("num_acceptors", Term::size(acceptors)),
        ("num_readers", Term::size(readers - acceptors)),
        ("num_writers", Term::size(if socket.is_connecting { 0 } else { writers })),
        ("rstates", states(&reading)),
        ("wstates", states(&writing)),
    ];
    map(cx, fields)
}

fn counters<'a>(cx: &'a Context, socket: &Socket) -> Term<'a> {
    let Socket { reads, writes, accepts, file_sends, .. } = *socket;
    let mut all = vec![("acc_success".to_owned(), accepts.packets)];
    let mut groups = vec![("acc", accepts), ("read", reads), ("write", writes)];
    if file_sends.tries > 0 {
        groups.push(("sendfile", file_sends));
        all.extend([("sendfile".into(), file_sends.tries), ("sendfile_max".into(), file_sends.largest)]);
    }
    for (group, it) in groups {
        let attempts = [("tries", it.tries), ("waits", it.waits), ("fails", it.fails)];
        let traffic = [("pkg", it.packets), ("byte", it.bytes), ("pkg_max", it.largest)];
        let counts = attempts.into_iter().chain(traffic.into_iter().filter(|_| group != "acc"));
        all.extend(counts.map(|(name, count)| (format!("{group}_{name}"), count)));
    }
    cx.map_from(all.into_iter().map(|(name, count)| (Atom::named(&name).term(), cx.make(count))))
}
