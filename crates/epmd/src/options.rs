//! The command line and the environment.

use std::env;
use std::ffi::OsString;
use std::net::IpAddr;
use std::str::FromStr;
use std::time::Duration;

use crate::code;

pub const USAGE: &str = "\
usage: epmd [-address LIST] [-port N] [-daemon] [-relaxed_command_check] [-d | -debug]
            [-packet_timeout SECONDS] [-delay_accept SECONDS] [-delay_write SECONDS]
       epmd [-port N] -names | -dump | -kill | -stop NAME";

pub struct Options {
    pub port: u16,
    /// Those to listen on besides loopback. None is all.
    pub addresses: Option<Vec<IpAddr>>,
    pub is_daemon: bool,
    pub is_relaxed: bool,
    pub is_verbose: bool,
    pub packet_timeout: Duration,
    pub accept_delay: Duration,
    pub write_delay: Duration,
    /// What to ask a running daemon, instead of being one.
    pub request: Option<Vec<u8>>,
}

fn number<T: FromStr>(name: &str, text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("{name} takes a number, not `{text}`"))
}

fn addresses(list: &str) -> Result<Option<Vec<IpAddr>>, String> {
    let texts = list.split([',', ' ']).filter(|text| !text.is_empty());
    let parsed = texts.map(|text| text.parse().map_err(|_| format!("cannot parse IP address \"{text}\"")));
    Ok(Some(parsed.collect::<Result<Vec<_>, _>>()?).filter(|addresses| !addresses.is_empty()))
}

impl Options {
    pub fn parse(arguments: &[OsString]) -> Result<Options, String> {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let mut options = Options {
            port: variable("ERL_EPMD_PORT").map_or(Ok(4369), |port| number("ERL_EPMD_PORT", &port))?,
            addresses: addresses(&variable("ERL_EPMD_ADDRESS").unwrap_or_default())?,
            is_daemon: false,
            is_relaxed: env::var_os("ERL_EPMD_RELAXED_COMMAND_CHECK").is_some(),
            is_verbose: false,
            packet_timeout: Duration::from_secs(60),
            accept_delay: Duration::ZERO,
            write_delay: Duration::ZERO,
            request: None,
        };
        let mut rest = arguments.iter().map(|argument| argument.to_string_lossy());
        while let Some(flag) = rest.next() {
            let mut value = || rest.next().ok_or_else(|| format!("{flag} needs a value"));
            let seconds = |text: &str| number(&flag, text).map(Duration::from_secs);
            match &*flag {
                "-port" => options.port = number(&flag, &value()?)?,
                "-address" => options.addresses = addresses(&value()?)?,
                "-daemon" => options.is_daemon = true,
                "-relaxed_command_check" => options.is_relaxed = true,
                "-d" | "-debug" => options.is_verbose = true,
                "-packet_timeout" => options.packet_timeout = seconds(&value()?)?,
                "-delay_accept" => options.accept_delay = seconds(&value()?)?,
                "-delay_write" => options.write_delay = seconds(&value()?)?,
                "-names" | "-started" => options.request = Some(vec![code::NAMES]),
                "-dump" => options.request = Some(vec![code::DUMP]),
                "-kill" => options.request = Some(vec![code::KILL]),
                "-stop" => options.request = Some([&[code::STOP], value()?.as_bytes()].concat()),
                _ => return Err(format!("unknown flag {flag}")),
            }
        }
        Ok(options)
    }
}
