//! The daemon. Each connection has a thread, since it makes one request and most then end.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::mem::MaybeUninit;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::process::{self, ExitCode};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use socket2::{Domain, SockRef, Socket, Type};

use crate::options::Options;
use crate::registry::{Registry, Then};

const STACK_BYTES: usize = 64 << 10;

struct Server {
    options: Options,
    registry: Mutex<Registry>,
    /// The connections that hold names, by their numbers. This is locked before `registry`.
    holders: Mutex<BTreeMap<u64, Arc<TcpStream>>>,
    clients: AtomicU64,
}

pub fn serve(options: Options) -> Result<ExitCode, String> {
    if options.is_daemon {
        // SAFETY: nothing in this process owns a descriptor above 2. Those are the caller's, who may
        // be waiting for them to close.
        unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) };
    }
    // A daemon listens before its starter goes on, so that a node finds it at once.
    let listeners = match listen(&options) {
        Err(error) if options.is_daemon && error.kind() == io::ErrorKind::AddrInUse => {
            return Ok(ExitCode::SUCCESS);
        }
        Err(error) => return Err(format!("cannot listen on port {}: {error}", options.port)),
        Ok(listeners) => listeners,
    };
    // SAFETY: no other thread is running, so the forked child inherits no held lock.
    if options.is_daemon && unsafe { libc::daemon(0, 0) } != 0 {
        return Err(format!("cannot become a daemon: {}", io::Error::last_os_error()));
    }
    let registry = Mutex::new(Registry::new(options.port, options.is_relaxed));
    let server = &Server { options, registry, holders: Mutex::default(), clients: AtomicU64::new(0) };
    thread::scope(|scope| {
        for listener in listeners {
            scope.spawn(move || {
                for stream in listener.incoming() {
                    thread::sleep(server.options.accept_delay);
                    let thread = thread::Builder::new().stack_size(STACK_BYTES);
                    if stream.and_then(|stream| thread.spawn_scoped(scope, || server.serve(stream))).is_err()
                    {
                        // Descriptors or threads have run out, until some client leaves.
                        thread::sleep(Duration::from_millis(50));
                    }
                }
            });
        }
    });
    Ok(ExitCode::SUCCESS)
}

fn listen(options: &Options) -> io::Result<Vec<TcpListener>> {
    let given = options.addresses.clone().unwrap_or_default();
    let implied: [IpAddr; 2] = match options.addresses {
        Some(_) => [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
        None => [Ipv4Addr::UNSPECIFIED.into(), Ipv6Addr::UNSPECIFIED.into()],
    };
    let is_covered = |implied: &IpAddr| {
        given
            .iter()
            .any(|given| given == implied || given.is_unspecified() && given.is_ipv4() == implied.is_ipv4())
    };
    let mut listeners = Vec::new();
    for address in implied.iter().filter(|address| !is_covered(address)).chain(&given) {
        match bind((*address, options.port).into()) {
            // The host has no IPv6.
            Err(error)
                if address.is_ipv6()
                    && !given.contains(address)
                    && error.kind() != io::ErrorKind::AddrInUse => {}
            bound => listeners.push(bound?),
        }
    }
    Ok(listeners)
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(true)?;
    }
    socket.set_reuse_address(true)?;
    socket.bind(&address.into())?;
    socket.listen(libc::SOMAXCONN)?;
    Ok(socket.into())
}

fn has_closed(stream: &TcpStream) -> bool {
    let peeked = SockRef::from(stream)
        .recv_with_flags(&mut [MaybeUninit::uninit()], libc::MSG_PEEK | libc::MSG_DONTWAIT);
    peeked.map_or_else(|error| error.kind() != io::ErrorKind::WouldBlock, |count| count == 0)
}

impl Server {
    fn serve(&self, stream: TcpStream) {
        let client = self.clients.fetch_add(1, Relaxed);
        let outcome = self.converse(Arc::new(stream), client);
        self.holders.lock().remove(&client);
        self.registry.lock().release(client);
        if self.options.is_verbose {
            eprintln!(
                "epmd: client {client}: {}",
                outcome.map_or_else(|error| error.to_string(), |()| "done".into())
            );
        }
    }

    fn answer(&self, request: &[u8], client: u64, stream: &Arc<TcpStream>) -> io::Result<(Vec<u8>, Then)> {
        let peer = stream.peer_addr()?.ip();
        let is_local = peer.is_loopback() || peer == stream.local_addr()?.ip();
        let (mut holders, mut registry) = (self.holders.lock(), self.registry.lock());
        // A node that restarts may be back before the thread of its last connection has seen that close.
        holders.extract_if(.., |_, held| has_closed(held)).for_each(|(gone, _)| registry.release(gone));
        let answer = registry.answer(request, client, is_local);
        if let Some((_, Then::Hold)) = answer {
            holders.insert(client, stream.clone());
        }
        answer.ok_or_else(|| io::Error::other(format!("refused a request from {peer}")))
    }

    fn converse(&self, shared: Arc<TcpStream>, client: u64) -> io::Result<()> {
        let mut stream = &*shared;
        let timeout = Some(self.options.packet_timeout).filter(|timeout| !timeout.is_zero());
        stream.set_read_timeout(timeout)?;
        stream.set_write_timeout(timeout)?;
        let mut length = [0; 2];
        stream.read_exact(&mut length)?;
        let mut request = vec![0; u16::from_be_bytes(length).into()];
        stream.read_exact(&mut request)?;
        let (response, then) = self.answer(&request, client, &shared)?;
        thread::sleep(self.options.write_delay);
        let written = stream.write_all(&response);
        match then {
            Then::Exit => process::exit(0),
            Then::Close => written,
            Then::Hold => {
                written?;
                stream.set_read_timeout(None)?;
                SockRef::from(stream).set_keepalive(true)?;
                io::copy(&mut stream, &mut io::sink()).map(drop)
            }
        }
    }
}
