//! The packets that wait to go out.
//!
//! Most go straight into one line. A large one enters it a fragment at a time, as the line shortens, so
//! that other senders get past it; whatever its own sender sends meanwhile waits behind it in a *lane*.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use purlin_term::external::Gap;
use purlin_term::{OwnedTerm, Pid};

use crate::wire::header::{self, FRAGMENT_BYTES};

/// The length that precedes a packet.
pub const LENGTH_BYTES: usize = 4;

enum Storage {
    Encoded(Vec<u8>),
    /// A binary of the sender's, which starts and ends at whole bytes.
    Binary(OwnedTerm),
}

/// Bytes that go out from where they are.
#[derive(Clone)]
struct Span(Arc<Storage>, Range<usize>);

impl Span {
    fn of(storage: Storage) -> Span {
        let length = storage.bytes().len();
        Span(Arc::new(storage), 0..length)
    }

    fn part(&self, range: Range<usize>) -> Span {
        Span(self.0.clone(), range)
    }

    fn fragments(self) -> impl Iterator<Item = Span> {
        self.1
            .clone()
            .step_by(FRAGMENT_BYTES)
            .map(move |start| self.part(start..self.1.end.min(start + FRAGMENT_BYTES)))
    }
}

impl Storage {
    fn bytes(&self) -> &[u8] {
        match self {
            Storage::Encoded(bytes) => bytes,
            Storage::Binary(binary) => match binary.get().as_bits().map(|bits| bits.data().to_bytes()) {
                Some(Cow::Borrowed(bytes)) => bytes,
                _ => unreachable!("a gap is a binary of whole bytes"),
            },
        }
    }
}

/// Whole packets, each after its length. The last may end in a part of a large buffer.
#[derive(Default)]
pub struct Chunk {
    head: Vec<u8>,
    /// How much of `head` has been taken.
    taken: usize,
    tail: Option<Span>,
}

impl Chunk {
    pub fn parts(&self) -> [&[u8]; 2] {
        [
            &self.head[self.taken..],
            self.tail.as_ref().map_or(&[], |Span(storage, range)| &storage.bytes()[range.clone()]),
        ]
    }

    fn len(&self) -> usize {
        self.parts().iter().map(|part| part.len()).sum()
    }
}

struct Lane {
    sender: Pid,
    /// Each is one packet.
    chunks: VecDeque<Chunk>,
}

#[derive(Default)]
pub struct Queue {
    line: VecDeque<Chunk>,
    line_bytes: usize,
    lanes: VecDeque<Lane>,
}

impl Queue {
    pub fn line_bytes(&self) -> usize {
        self.line_bytes
    }

    /// How many chunks and lanes there are.
    pub fn len(&self) -> usize {
        self.line.len() + self.lanes.len()
    }

    pub fn has_lane(&self, sender: Pid) -> bool {
        self.lanes.iter().any(|lane| lane.sender == sender)
    }

    /// Adds a packet that follows room for its length. A large one is taken from the buffer, and any other
    /// copied. With `gaps` it may go in fragments, and without it must be shorter than 4 GiB.
    pub fn push(&mut self, sender: Pid, packet: &mut Vec<u8>, gaps: Option<Vec<Gap<'_>>>) {
        let lane = self.lanes.iter_mut().find(|lane| lane.sender == sender);
        let is_large = packet.len() > FRAGMENT_BYTES || gaps.as_ref().is_some_and(|gaps| !gaps.is_empty());
        set_length(packet, 0);
        if lane.is_none() && !is_large {
            self.line_bytes += packet.len();
            return match self
                .line
                .back_mut()
                .filter(|last| last.tail.is_none() && last.head.len() < FRAGMENT_BYTES)
            {
                Some(last) => last.head.extend_from_slice(packet),
                None => self.line.push_back(Chunk { head: packet.clone(), ..Chunk::default() }),
            };
        }
        let chunks = match gaps.filter(|_| is_large) {
            Some(gaps) => split(sender, std::mem::take(packet), &gaps),
            None if is_large => [Chunk { head: std::mem::take(packet), ..Chunk::default() }].into(),
            None => [Chunk { head: packet.clone(), ..Chunk::default() }].into(),
        };
        match lane {
            Some(lane) => lane.chunks.extend(chunks),
            None => self.lanes.push_back(Lane { sender, chunks }),
        }
    }

    /// Moves packets and fragments from the lanes, in turn, until the line is this long.
    #[inline]
    pub fn fill_line(&mut self, bytes: usize) {
        while self.line_bytes < bytes
            && let Some(mut lane) = self.lanes.pop_front()
        {
            let Some(chunk) = lane.chunks.pop_front() else { continue };
            self.line_bytes += chunk.len();
            self.line.push_back(chunk);
            self.lanes.extend((!lane.chunks.is_empty()).then_some(lane));
        }
    }

    pub fn pop_chunk(&mut self) -> Option<Chunk> {
        self.line.pop_front().inspect(|chunk| self.line_bytes -= chunk.len())
    }

    /// Gives `take` the next packet, without its length, in two parts.
    pub fn pop_packet<T>(&mut self, take: impl FnOnce([&[u8]; 2]) -> T) -> Option<T> {
        let chunk = self.line.front_mut()?;
        let [head, tail] = chunk.parts();
        let (length, head) = head.split_first_chunk::<LENGTH_BYTES>()?;
        let length = u32::from_be_bytes(*length) as usize;
        let is_last = length == head.len() + tail.len();
        let taken = take(if is_last { [head, tail] } else { [&head[..length], &[]] });
        self.line_bytes -= LENGTH_BYTES + length;
        if is_last {
            self.line.pop_front();
        } else {
            chunk.taken += LENGTH_BYTES + length;
        }
        Some(taken)
    }
}

/// Fills in the length at the start of a packet, of which `more` bytes are elsewhere.
fn set_length(head: &mut [u8], more: usize) {
    let length = (head.len() - LENGTH_BYTES + more) as u32;
    head[..LENGTH_BYTES].copy_from_slice(&length.to_be_bytes());
}

fn split(sender: Pid, packet: Vec<u8>, gaps: &[Gap<'_>]) -> VecDeque<Chunk> {
    let encoded = Span::of(Storage::Encoded(packet));
    let (mut fragments, mut start) = (Vec::new(), LENGTH_BYTES + header::TAG_BYTES);
    for gap in gaps {
        fragments.extend(encoded.part(start..gap.offset).fragments());
        fragments.extend(Span::of(Storage::Binary(OwnedTerm::new(gap.binary))).fragments());
        start = gap.offset;
    }
    fragments.extend(encoded.part(start..encoded.1.end).fragments());
    let count = fragments.len();
    let chunks = fragments.into_iter().enumerate().map(|(index, span)| {
        let mut head = vec![0; LENGTH_BYTES];
        head.extend(header::fragment(sender.0 + 1, (count - index) as u64, index == 0));
        set_length(&mut head, span.1.len());
        Chunk { head, taken: 0, tail: Some(span) }
    });
    chunks.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_packet_holds_back_only_its_own_sender() {
        let mut queue = Queue::default();
        for (sender, length) in [(1, 2 * FRAGMENT_BYTES + 100), (1, 11), (2, 22)] {
            queue.push(Pid(sender), &mut vec![0; LENGTH_BYTES + length], Some(Vec::new()));
            queue.fill_line(1);
        }
        let lengths: Vec<_> = std::iter::from_fn(|| {
            queue.fill_line(1);
            queue.pop_packet(|parts| parts.concat().len())
        })
        .collect();
        assert_eq!(lengths, [18 + FRAGMENT_BYTES, 22, 18 + FRAGMENT_BYTES, 18 + 98, 11]);
        assert_eq!((queue.len(), queue.line_bytes()), (0, 0));
    }
}
