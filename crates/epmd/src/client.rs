//! `epmd -names`, `-dump`, `-kill` and `-stop`. Scripts match what these print, so it is stock's text.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::process::ExitCode;

use crate::code;

pub fn ask(port: u16, request: &[u8]) -> Result<ExitCode, String> {
    let loopback = [SocketAddr::from((Ipv4Addr::LOCALHOST, port)), (Ipv6Addr::LOCALHOST, port).into()];
    let stream = TcpStream::connect(&loopback[..]).map_err(|_| "Cannot connect to local epmd")?;
    let response =
        exchange(stream, request).map_err(|error| format!("no response from local epmd: {error}"))?;
    let (text, succeeded) = match (request[0], &response[..]) {
        (code::NAMES | code::DUMP, [a, b, c, d, lines @ ..]) => {
            let (port, lines) = (u32::from_be_bytes([*a, *b, *c, *d]), String::from_utf8_lossy(lines));
            (format!("epmd: up and running on port {port} with data:\n{lines}"), true)
        }
        (code::KILL, b"OK") => ("Killed\n".into(), true),
        (code::KILL, b"NO") => ("Killing not allowed - living nodes in database.\n".into(), false),
        (code::STOP, b"STOPPED") => ("STOPPED\n".into(), true),
        (code::STOP, b"NOEXIST") => ("NOEXIST\n".into(), true),
        _ => return Err("local epmd refused the request".into()),
    };
    _ = io::stdout().write_all(text.as_bytes());
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn exchange(mut stream: TcpStream, request: &[u8]) -> io::Result<Vec<u8>> {
    let length = u16::try_from(request.len()).map_err(io::Error::other)?;
    stream.write_all(&[&length.to_be_bytes(), request].concat())?;
    let mut response = Vec::new();
    stream.read_to_end(&mut response)?;
    Ok(response)
}
