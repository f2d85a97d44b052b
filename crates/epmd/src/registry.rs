//! The registered names, and the answer to each request.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use crate::code;

/// As long as an atom can be.
const LONGEST_NAME: usize = 255;

struct Node {
    /// The body of its request, which is also what those who look for it are told.
    description: Vec<u8>,
    port: u16,
    /// The number of the connection that keeps it registered.
    client: u64,
}

pub struct Registry {
    nodes: BTreeMap<String, Node>,
    /// Each registration takes the next, so a node that restarts never gets its last one again.
    creation: u32,
    port: u16,
    is_relaxed: bool,
}

/// What to do once the response is written.
#[derive(Debug, PartialEq, Eq)]
pub enum Then {
    Close,
    /// Keep the name until the client closes the connection.
    Hold,
    Exit,
}

impl Registry {
    pub fn new(port: u16, is_relaxed: bool) -> Registry {
        Registry {
            nodes: BTreeMap::new(),
            creation: RandomState::new().hash_one(port) as u32,
            port,
            is_relaxed,
        }
    }

    /// None if the request is malformed, or is not allowed.
    pub fn answer(&mut self, request: &[u8], client: u64, is_local: bool) -> Option<(Vec<u8>, Then)> {
        let response = match request.split_first()? {
            (&code::FIND_PORT, name) => match self.nodes.get(parse_name(name)?) {
                Some(node) => [&[code::PORT_FOUND, 0], &node.description[..]].concat(),
                None => vec![code::PORT_FOUND, 1],
            },
            (&code::NAMES, []) => self.list(|name, node| format!("name {name} at port {}\n", node.port)),
            _ if !is_local => return None,
            (&code::REGISTER, description) => return self.register(description, client),
            (&code::DUMP, []) => self.list(|name, node| {
                format!("active name     <{name}> at port {}, fd = {}\n", node.port, node.client)
            }),
            (&code::KILL, []) if self.is_relaxed || self.nodes.is_empty() => {
                return Some((b"OK".into(), Then::Exit));
            }
            (&code::KILL, []) => b"NO".into(),
            (&code::STOP, name) if self.is_relaxed => {
                self.nodes.remove(parse_name(name)?).map_or(b"NOEXIST", |_| b"STOPPED").into()
            }
            _ => return None,
        };
        Some((response, Then::Close))
    }

    pub fn release(&mut self, client: u64) {
        self.nodes.retain(|_, node| node.client != client);
    }

    fn list(&self, line: impl Fn(&str, &Node) -> String) -> Vec<u8> {
        let lines: String = self.nodes.iter().map(|(name, node)| line(name, node)).collect();
        [&u32::from(self.port).to_be_bytes(), lines.as_bytes()].concat()
    }

    fn register(&mut self, description: &[u8], client: u64) -> Option<(Vec<u8>, Then)> {
        let short = |at: usize| Some(u16::from_be_bytes(*description.get(at..)?.first_chunk()?));
        let (port, highest_version, name_end) = (short(0)?, short(4)?, 10 + usize::from(short(8)?));
        let name = parse_name(description.get(10..name_end)?)?;
        let description = description.get(..name_end + 2 + usize::from(short(name_end)?))?.into();
        let is_taken = self.nodes.contains_key(name);
        if !is_taken {
            self.nodes.insert(name.into(), Node { description, port, client });
        }
        // Those below 4 belong to old nodes.
        self.creation = self.creation.wrapping_add(1).max(4);
        let response = match highest_version {
            6.. => [&[code::REGISTERED, is_taken.into()], &self.creation.to_be_bytes()[..]].concat(),
            _ => vec![code::REGISTERED_OLD, is_taken.into(), 0, (self.creation % 3 + 1) as u8],
        };
        Some((response, if is_taken { Then::Close } else { Then::Hold }))
    }
}

/// A name is printed in lines that programs parse, so it holds nothing that could break one.
fn parse_name(bytes: &[u8]) -> Option<&str> {
    let is_fit =
        |name: &&str| (1..=LONGEST_NAME).contains(&name.chars().count()) && !name.contains(char::is_control);
    str::from_utf8(bytes).ok().filter(is_fit)
}

#[cfg(test)]
mod tests {
    use super::*;

    const REGISTER_A: &[u8] = &[code::REGISTER, 0, 99, 77, 0, 0, 6, 0, 6, 0, 1, b'a', 0, 0];

    #[test]
    fn other_hosts_may_only_ask() {
        let mut registry = Registry::new(4369, true);
        assert_eq!(registry.answer(REGISTER_A, 1, false), None);
        assert_eq!(registry.answer(REGISTER_A, 1, true).unwrap().1, Then::Hold);
        for command in [&b"k"[..], b"sa", b"d"] {
            assert_eq!(registry.answer(command, 2, false), None);
        }
        assert_eq!(registry.answer(b"n", 2, false).unwrap().0, b"\0\0\x11\x11name a at port 99\n");
        assert_eq!(registry.answer(b"za", 2, false).unwrap().0[2..], REGISTER_A[1..]);
    }

    #[test]
    fn a_name_is_its_holders_until_that_leaves() {
        let mut registry = Registry::new(4369, false);
        let first = registry.answer(REGISTER_A, 1, true).unwrap().0;
        assert_eq!(registry.answer(REGISTER_A, 2, true).unwrap().0[..2], [code::REGISTERED, 1]);
        assert_eq!(registry.answer(b"sa", 2, true), None);
        assert_eq!(registry.answer(b"k", 2, true), Some((b"NO".into(), Then::Close)));
        registry.release(1);
        let second = registry.answer(REGISTER_A, 3, true).unwrap().0;
        assert_eq!(second[..2], [code::REGISTERED, 0]);
        assert_ne!(first, second);
    }

    #[test]
    fn a_request_that_is_cut_short_is_refused() {
        for length in 0..REGISTER_A.len() {
            assert_eq!(Registry::new(4369, false).answer(&REGISTER_A[..length], 1, true), None);
        }
    }
}
