//! The packets that wait to go out.
//!
//! Most go straight into one line. A large one enters it a fragment at a time, as the line shortens, so
//! that other senders get past it; whatever its own sender sends meanwhile waits behind it in a *lane*.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use purlin_term::Pid;

use crate::wire::header;

/// The length that precedes a packet.
pub const LENGTH_BYTES: usize = 4;
pub const FRAGMENT_BYTES: usize = 64 << 10;

/// Whole packets, each after its length. The last may end in a part of a large buffer.
#[derive(Default)]
pub struct Chunk {
    head: Vec<u8>,
    /// How much of `head` has been taken.
    taken: usize,
    tail: Option<(Arc<Vec<u8>>, Range<usize>)>,
}

impl Chunk {
    pub fn parts(&self) -> [&[u8]; 2] {
        [&self.head[self.taken..], self.tail.as_ref().map_or(&[], |(bytes, range)| &bytes[range.clone()])]
    }

    fn len(&self) -> usize {
        self.parts().iter().map(|part| part.len()).sum()
    }
}

struct Waiting {
    /// A packet after its length.
    bytes: Arc<Vec<u8>>,
    /// Where the next fragment starts, unless the packet goes whole.
    position: Option<usize>,
}

struct Lane {
    sender: Pid,
    packets: VecDeque<Waiting>,
}

#[derive(Default)]
pub struct Queue {
    line: VecDeque<Chunk>,
    line_bytes: usize,
    lanes: VecDeque<Lane>,
}

const FIRST_POSITION: usize = LENGTH_BYTES + header::TAG_BYTES;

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

    /// Adds a packet that follows its length. A large one is taken from the buffer, and any other copied.
    pub fn push(&mut self, sender: Pid, packet: &mut Vec<u8>, may_split: bool) {
        let lane = self.lanes.iter_mut().find(|lane| lane.sender == sender);
        let is_large = packet.len() > FIRST_POSITION + FRAGMENT_BYTES;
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
        let bytes = Arc::new(if is_large { std::mem::take(packet) } else { packet.clone() });
        let waiting = Waiting { bytes, position: (is_large && may_split).then_some(FIRST_POSITION) };
        match lane {
            Some(lane) => lane.packets.push_back(waiting),
            None => self.lanes.push_back(Lane { sender, packets: [waiting].into() }),
        }
    }

    /// Moves packets and fragments from the lanes, in turn, until the line is this long.
    #[inline]
    pub fn fill_line(&mut self, bytes: usize) {
        while self.line_bytes < bytes
            && let Some(mut lane) = self.lanes.pop_front()
        {
            let chunk = lane.next_chunk();
            self.line_bytes += chunk.len();
            self.line.push_back(chunk);
            self.lanes.extend((!lane.packets.is_empty()).then_some(lane));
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

impl Lane {
    fn next_chunk(&mut self) -> Chunk {
        let Some(Waiting { bytes, position }) = self.packets.pop_front() else { return Chunk::default() };
        let mut head = vec![0; LENGTH_BYTES];
        let mut range = LENGTH_BYTES..bytes.len();
        if let Some(start) = position {
            let left = (bytes.len() - start).div_ceil(FRAGMENT_BYTES);
            head.extend(header::fragment(self.sender.0 + 1, left as u64, start == FIRST_POSITION));
            range = start..bytes.len().min(start + FRAGMENT_BYTES);
            if left > 1 {
                self.packets.push_front(Waiting { bytes: bytes.clone(), position: Some(range.end) });
            }
        }
        let length = (head.len() - LENGTH_BYTES + range.len()) as u32;
        head[..LENGTH_BYTES].copy_from_slice(&length.to_be_bytes());
        Chunk { head, taken: 0, tail: Some((bytes, range)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_packet_holds_back_only_its_own_sender() {
        let mut queue = Queue::default();
        for (sender, length) in [(1, 2 * FRAGMENT_BYTES + 100), (1, 11), (2, 22)] {
            let mut packet = [&(length as u32).to_be_bytes()[..], &vec![0; length]].concat();
            queue.push(Pid(sender), &mut packet, true);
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
