//! `prim_net`: names of hosts, services and interfaces. Look-ups run off the schedulers.

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use dns_lookup::{LookupError, LookupErrorKind};
use purlin_io::names;
use purlin_io::net::interfaces::{self, Request};
use purlin_io::net::{self, host};
use purlin_io::reply::{blocking, errno, posix, reply};
use purlin_term::{Atom, Heap, Map, OwnedTerm, Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif, scheduler};
use socket2::{Domain, Type};

use crate::address;
use crate::names::{DOMAINS, INTERFACE_FLAGS, Names, TYPES};
use crate::terms::{field, map};

static DEBUG: AtomicBool = AtomicBool::new(false);

const NAME_FLAGS: Names = Names(&[
    ("namereqd", libc::NI_NAMEREQD),
    ("dgram", libc::NI_DGRAM),
    ("nofqdn", libc::NI_NOFQDN),
    ("numerichost", libc::NI_NUMERICHOST),
    ("numericserv", libc::NI_NUMERICSERV),
    ("idn", 32),
]);

#[bif("prim_net:nif_info/0", reads)]
fn info(cx: &Context) -> Term<'_> {
    map(cx, [("debug", Term::bool(DEBUG.load(Relaxed))), ("netns", Term::bool(true))])
}

#[bif("prim_net:nif_command/1", writes)]
fn command(request: Map<'_>) -> BifResult<'static, Atom> {
    DEBUG.store(field(request, "data").ok_or(Raise::BADARG)?, Relaxed);
    Ok(atom::OK)
}

#[bif("prim_net:nif_gethostname/0", reads)]
fn host_name() -> (Atom, Vec<u8>) {
    (atom::OK, host::name())
}

/// A look-up can hang for a long time, so it gets a thread of its own, and starves no pool.
fn look_up(
    cx: &Context,
    work: impl for<'h> FnOnce(&'h Heap) -> Result<Term<'h>, LookupError> + Send + 'static,
) -> Raise<'_> {
    cx.wait_for_answer(|responder| {
        scheduler::spawn_thread("resolver", || {
            let answer = OwnedTerm::build(|heap| match work(heap) {
                Ok(found) => heap.make((atom::OK, found)),
                Err(error) => heap.make((atom::ERROR, reason(error))),
            });
            responder.respond(|cx| Ok(answer.move_to(cx)));
        });
    })
}

fn reason(error: LookupError) -> Atom {
    /// The C library's `EAI_ADDRFAMILY`.
    const NO_ADDRESS_IN_FAMILY: i32 = -9;
    Atom::named(match error.kind() {
        LookupErrorKind::Again => "eagain",
        LookupErrorKind::Badflags => "ebadflags",
        LookupErrorKind::NoName => "enoname",
        LookupErrorKind::NoData => "enodata",
        LookupErrorKind::Fail => "efail",
        LookupErrorKind::Family => "efamily",
        LookupErrorKind::Socktype => "esocktype",
        LookupErrorKind::Service => "eservice",
        LookupErrorKind::Memory => "emem",
        LookupErrorKind::System => "esystem",
        _ if error.error_num() == NO_ADDRESS_IN_FAMILY => "eaddrfamily",
        _ => return posix(&error.into()),
    })
}

#[bif("prim_net:nif_getnameinfo/2")]
fn names_of<'a>(cx: &'a Context, address: Term<'a>, flags: Term<'a>) -> BifResult<'a> {
    let flags = if flags == atom::UNDEFINED { Some(Vec::new()) } else { flags.decode::<Vec<Atom>>() };
    let flags = flags
        .and_then(|flags| flags.iter().try_fold(0, |all, flag| Some(all | NAME_FLAGS.number(flag.term())?)));
    let (flags, address) = flags.zip(address::decode(address)).ok_or(Raise::BADARG)?;
    let Some(address) = address.as_socket() else { return Ok(cx.make((atom::ERROR, atom!("efamily")))) };
    Err(look_up(cx, move |heap| {
        let (host, service) = dns_lookup::getnameinfo(&address, flags)?;
        Ok(map(heap, [("host", heap.make(host)), ("service", heap.make(service))]))
    }))
}

#[bif("prim_net:nif_getaddrinfo/3")]
fn addresses_of<'a>(cx: &'a Context, host: Term<'a>, service: Term<'a>, _hints: Term<'a>) -> BifResult<'a> {
    let text =
        |term: Term<'_>| if term == atom::UNDEFINED { Some(None) } else { term.decode::<String>().map(Some) };
    let (host, service) = text(host).zip(text(service)).ok_or(Raise::BADARG)?;
    Err(look_up(cx, move |heap| {
        let found = dns_lookup::getaddrinfo(host.as_deref(), service.as_deref(), None)?;
        Ok(heap.list(found.flatten().map(|entry| {
            let fields = [
                ("family", DOMAINS.term(entry.address)),
                ("socktype", TYPES.term(entry.socktype)),
                ("protocol", Term::int(entry.protocol)),
                ("addr", address::encode(heap, &entry.sockaddr.into())),
            ];
            map(heap, fields)
        })))
    }))
}

fn any_as_empty(protocol: &[u8]) -> &[u8] {
    if protocol == b"any" { &[] } else { protocol }
}

#[bif("prim_net:nif_getservbyname/2")]
fn service_port(cx: &Context, name: Vec<u8>, protocol: Vec<u8>) -> BifResult<'_> {
    blocking(cx, move || Ok((atom::OK, host::service_port(&name, any_as_empty(&protocol))?)))
}

#[bif("prim_net:nif_getservbyport/2")]
fn service_name(cx: &Context, port: u16, protocol: Vec<u8>) -> BifResult<'_> {
    blocking(cx, move || Ok((atom::OK, host::service_name(port, any_as_empty(&protocol))?)))
}

#[bif("prim_net:nif_getifaddrs/1")]
fn interface_addresses<'a>(cx: &'a Context, options: Map<'a>) -> Term<'a> {
    let describe = |entry: &interfaces::Entry| {
        let addresses = entry.addresses.iter().map(|(key, at)| (*key, address::encode(cx, at)));
        let others =
            [("name", names::decode(cx, &entry.name)), ("flags", INTERFACE_FLAGS.flags(cx, entry.flags))];
        map(cx, addresses.chain(others))
    };
    let namespace = field::<String>(options, "netns").unwrap_or_default();
    let entries = net::in_namespace(namespace.as_bytes(), interfaces::entries);
    reply(cx, entries.map(|entries| (atom::OK, cx.list(entries.iter().map(describe)))))
}

fn ask_interface(request: Request, name: &[u8], value: &[u8]) -> io::Result<interfaces::Property> {
    request.make(&socket2::Socket::new(Domain::UNIX, Type::DGRAM, None)?, name, value)
}

fn index_of(name: &[u8]) -> io::Result<i32> {
    Ok(net::integer(&ask_interface(Request::GetIndex, name, &[])?.value))
}

#[bif("prim_net:nif_if_name2index/1")]
fn interface_index<'a>(cx: &'a Context, name: Term<'a>) -> Term<'a> {
    let name = name.decode::<Vec<u8>>().filter(|name| name.len() < libc::IFNAMSIZ).ok_or(errno(libc::EINVAL));
    reply(cx, name.and_then(|name| Ok((atom::OK, index_of(&name)?))))
}

#[bif("prim_net:nif_if_index2name/1")]
fn interface_name(cx: &Context, index: u32) -> Term<'_> {
    let found = ask_interface(Request::GetName, &[], &index.to_ne_bytes());
    let found = found
        .map_err(|error| if error.raw_os_error() == Some(libc::ENODEV) { errno(libc::ENXIO) } else { error });
    reply(cx, found.map(|property| (atom::OK, property.name().to_vec())))
}

#[bif("prim_net:nif_if_names/0")]
fn interface_names(cx: &Context) -> Term<'_> {
    let listed = interfaces::entries().map(|entries| {
        let mut all: Vec<_> =
            entries.into_iter().filter_map(|it| Some((index_of(&it.name).ok()?, it.name))).collect();
        // The other names of an index are labels of its addresses.
        all.sort();
        all.dedup_by_key(|named| named.0);
        (atom::OK, all)
    });
    reply(cx, listed)
}
