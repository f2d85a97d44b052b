//! How a byte stream is cut into a port's messages.

use purlin_term::{Atom, atom};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Framing {
    #[default]
    Stream,
    /// Each message follows its length, which takes so many bytes.
    Packet(usize),
    /// Lines, in pieces of at most so many bytes.
    Line(usize),
}

impl Framing {
    /// What goes before `length` bytes of output, unless the length does not fit.
    pub fn header(self, length: usize) -> Option<Vec<u8>> {
        let Framing::Packet(width) = self else { return Some(Vec::new()) };
        let length = length as u64;
        (length >> (8 * width) == 0).then(|| length.to_be_bytes()[8 - width..].to_vec())
    }

    /// Passes on the whole messages at the front of `input`, and removes them.
    pub fn split(self, input: &mut Vec<u8>, at_end: bool, mut emit: impl FnMut(Option<Atom>, &[u8])) {
        let mut rest = &input[..];
        while let Some((tag, message, after)) = self.first(rest, at_end) {
            emit(tag, message);
            rest = after;
        }
        input.drain(..input.len() - rest.len());
    }

    fn first(self, input: &[u8], at_end: bool) -> Option<(Option<Atom>, &[u8], &[u8])> {
        match self {
            _ if input.is_empty() => None,
            Framing::Stream => Some((None, input, &[])),
            Framing::Packet(width) => {
                let (header, rest) = input.split_at_checked(width)?;
                let length = header.iter().fold(0, |length, &byte| length << 8 | usize::from(byte));
                rest.split_at_checked(length).map(|(message, rest)| (None, message, rest))
            }
            Framing::Line(longest) => {
                let window = &input[..input.len().min(longest + 2)];
                let end = memchr::memchr(b'\n', window);
                let text = &window[..end.unwrap_or(window.len())];
                let line = text.strip_suffix(b"\r").unwrap_or(text);
                match end {
                    Some(end) if line.len() <= longest => Some((Some(atom!("eol")), line, &input[end + 1..])),
                    _ if line.len() > longest || at_end => {
                        let (piece, rest) = input.split_at(input.len().min(longest));
                        Some((Some(atom!("noeol")), piece, rest))
                    }
                    _ => None,
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(framing: Framing, input: &[u8], at_end: bool) -> (Vec<String>, usize) {
        let (mut input, mut messages) = (input.to_vec(), Vec::new());
        framing.split(&mut input, at_end, |tag, bytes| {
            messages.push(format!("{}:{}", tag.map_or("", Atom::text), bytes.escape_ascii()));
        });
        (messages, input.len())
    }

    #[test]
    fn a_packet_waits_for_its_last_byte() {
        assert_eq!(
            messages(Framing::Packet(2), b"\0\x02ab\0\0\0\x03c", false),
            (vec![":ab".into(), ":".into()], 3)
        );
        assert_eq!(Framing::Packet(1).header(255), Some(vec![255]));
        assert_eq!(Framing::Packet(1).header(256), None);
    }

    #[test]
    fn long_lines_come_in_pieces() {
        let (lines, left) = messages(Framing::Line(3), b"abc\r\ndefgh\nij", false);
        assert_eq!((lines.join(" ").as_str(), left), ("eol:abc noeol:def eol:gh", 2));
        assert_eq!(messages(Framing::Line(3), b"ij", true).0, ["noeol:ij"]);
    }
}
