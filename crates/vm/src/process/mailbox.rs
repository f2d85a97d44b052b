//! The messages that a process has not yet received, and where a `receive` is among them.

use std::collections::VecDeque;
use std::ops::Range;

use purlin_term::{Atom, Heap, OwnedTerm, Term};

/// Forgetting a marker only costs a longer scan.
const MAX_MARKERS: usize = 8;
/// An empty mailbox keeps no more room than this.
const KEPT_CAPACITY: usize = 256;

/// A message from another node. It is decoded straight onto the heap, when a `receive` first looks at it.
pub trait EncodedMessage: Send {
    /// None if it is malformed.
    fn decode<'a>(&self, heap: &'a Heap) -> Option<Term<'a>>;

    fn bytes(&self) -> usize;

    fn node(&self) -> Atom;
}

pub(super) enum Body {
    Encoded(Box<dyn EncodedMessage>),
    Owned(OwnedTerm),
    /// On the heap of the process, and so a root.
    OnHeap(Term<'static>),
}

impl Body {
    /// `heap` is that of the process, whose mailbox must take this as young before the next collection.
    pub fn move_to(&mut self, heap: &Heap) {
        *self = match std::mem::replace(self, Body::OnHeap(Term::NIL)) {
            // SAFETY: `visit_roots` shows it to the collector.
            Body::Owned(owned) => Body::OnHeap(unsafe { owned.move_to(heap).extend() }),
            other => other,
        }
    }
}

impl From<OwnedTerm> for Body {
    #[inline]
    fn from(term: OwnedTerm) -> Body {
        Body::Owned(term)
    }
}

struct Message {
    /// Rises along the queue. It is 0 for priority messages, which come first.
    serial: u64,
    body: Body,
}

impl Message {
    fn term(&self) -> Option<Term<'_>> {
        match &self.body {
            Body::Encoded(_) => None,
            Body::Owned(owned) => Some(owned.get()),
            Body::OnHeap(term) => Some(*term),
        }
    }
}

/// No message up to `serial` can hold the reference.
struct Marker {
    reference: u64,
    serial: u64,
}

#[derive(Default)]
pub(super) struct Mailbox {
    messages: VecDeque<Message>,
    position: usize,
    last_serial: u64,
    /// Covers the messages that may point into the nursery.
    young: Range<usize>,
    markers: Vec<Marker>,
    /// A priority message has arrived behind the scan position.
    must_rescan: bool,
    /// This scan passes over ordinary messages up to this serial, once it is past the priority ones.
    skipped_serial: u64,
}

impl Mailbox {
    pub fn len(&self) -> usize {
        self.messages.len()
    }

    #[inline]
    pub fn has_unseen(&self) -> bool {
        self.position < self.messages.len() || self.must_rescan
    }

    #[inline]
    pub fn push(&mut self, body: Body) {
        if matches!(body, Body::OnHeap(_)) {
            self.mark_young(self.messages.len());
        }
        self.last_serial += 1;
        self.messages.push_back(Message { serial: self.last_serial, body });
    }

    pub fn push_priority(&mut self, body: Body) {
        let index = self.priority_count();
        self.messages.insert(index, Message { serial: 0, body });
        self.young.end += 1;
        self.mark_young(index);
        // The position stays on its message, which `prim_eval` may be about to remove.
        if index <= self.position {
            self.position += 1;
            self.must_rescan = true;
        }
    }

    fn priority_count(&self) -> usize {
        self.messages.partition_point(|message| message.serial == 0)
    }

    #[inline]
    fn mark_young(&mut self, index: usize) {
        let Range { start, end } = self.young;
        self.young = if start < end { start.min(index)..end.max(index + 1) } else { index..index + 1 };
    }

    /// The message at the scan position. `heap` is that of the process.
    #[inline]
    pub fn peek<'a>(&mut self, heap: &'a Heap) -> Option<Term<'a>> {
        if self.must_rescan {
            (self.position, self.must_rescan) = (0, false);
        }
        let body = &mut self.messages.get_mut(self.position)?.body;
        let term = match std::mem::replace(body, Body::OnHeap(Term::NIL)) {
            Body::OnHeap(term) => term,
            Body::Owned(owned) => owned.move_to(heap),
            Body::Encoded(encoded) => return self.peek_encoded(heap, encoded),
        };
        // SAFETY: `visit_roots` shows it to the collector.
        *body = Body::OnHeap(unsafe { term.extend() });
        self.mark_young(self.position);
        Some(term)
    }

    fn peek_encoded<'a>(&mut self, heap: &'a Heap, encoded: Box<dyn EncodedMessage>) -> Option<Term<'a>> {
        self.messages[self.position].body = Body::Encoded(encoded);
        while !self.decode_at(self.position, heap) {}
        self.peek(heap)
    }

    /// False if the message was malformed, and is now gone.
    fn decode_at(&mut self, index: usize, heap: &Heap) -> bool {
        let Some(Message { body: Body::Encoded(encoded), .. }) = self.messages.get(index) else {
            return true;
        };
        let Some(term) = encoded.decode(heap) else {
            self.remove_at(index);
            self.position -= usize::from(index < self.position);
            return false;
        };
        // SAFETY: `visit_roots` shows it to the collector.
        self.messages[index].body = Body::OnHeap(unsafe { term.extend() });
        self.mark_young(index);
        true
    }

    /// Makes `iter` complete. `heap` is that of the process.
    pub fn decode_all(&mut self, heap: &Heap) {
        for index in (0..self.messages.len()).rev() {
            self.decode_at(index, heap);
        }
    }

    /// `heap` is that of the process.
    pub fn move_all_to(&mut self, heap: &Heap) {
        self.decode_all(heap);
        self.messages.iter_mut().for_each(|message| message.body.move_to(heap));
        self.young = 0..self.messages.len();
    }

    #[inline]
    pub fn skip(&mut self) {
        self.position += 1;
        if self.skipped_serial != 0 {
            self.pass_marked();
        }
    }

    #[inline]
    fn pass_marked(&mut self) {
        let last = self.skipped_serial;
        if self.messages.get(self.position).is_some_and(|message| (1..=last).contains(&message.serial)) {
            self.position = self.messages.partition_point(|message| message.serial <= last);
        }
    }

    #[inline]
    pub fn rewind(&mut self) {
        self.position = 0;
        self.must_rescan = false;
        self.skipped_serial = 0;
    }

    /// The message at the scan position, once it has been peeked at, and its serial number.
    pub fn current<'a>(&self, _heap: &'a Heap) -> Option<(Term<'a>, u64)> {
        match self.messages.get(self.position)? {
            &Message { serial, body: Body::OnHeap(term) } => Some((term, serial)),
            _ => None,
        }
    }

    /// Removes the message at the scan position, which ends the scan.
    #[inline]
    pub fn remove(&mut self) {
        self.remove_at(self.position);
        self.rewind();
    }

    #[inline]
    fn remove_at(&mut self, index: usize) {
        if index == 0 {
            self.messages.pop_front();
        } else {
            self.messages.remove(index);
        }
        self.young.start -= usize::from(index < self.young.start);
        self.young.end -= usize::from(index < self.young.end);
        if self.messages.capacity() > KEPT_CAPACITY && self.messages.is_empty() {
            self.messages = VecDeque::new();
        }
    }

    /// Removes the first decoded message that `matches`, and says whether there was one.
    pub fn remove_first(&mut self, mut matches: impl FnMut(Term<'_>) -> bool) -> bool {
        let found = self.messages.iter().position(|message| message.term().is_some_and(&mut matches));
        if let Some(index) = found {
            self.remove_at(index);
            self.position -= usize::from(index < self.position);
        }
        found.is_some()
    }

    /// The messages that are not encoded.
    pub fn iter(&self) -> impl Iterator<Item = Term<'_>> {
        self.messages.iter().filter_map(Message::term)
    }

    /// The memory that the messages take up outside the heap.
    pub fn bytes(&self) -> usize {
        let bytes = |message: &Message| match &message.body {
            Body::Encoded(encoded) => encoded.bytes(),
            Body::Owned(owned) => 8 * owned.words(),
            Body::OnHeap(_) => 0,
        };
        self.messages.capacity() * size_of::<Message>() + self.messages.iter().map(bytes).sum::<usize>()
    }

    #[inline]
    pub fn last_serial(&self) -> u64 {
        self.last_serial
    }

    #[inline]
    pub fn bind_marker(&mut self, reference: u64, serial: u64) {
        // With an empty queue, there is nothing to skip.
        if self.messages.is_empty() {
            return;
        }
        if self.markers.len() == MAX_MARKERS {
            self.markers.remove(0);
        }
        self.markers.push(Marker { reference, serial });
    }

    #[inline]
    pub fn use_marker(&mut self, reference: u64) {
        if let Some(marker) = self.markers.iter().find(|marker| marker.reference == reference) {
            self.skipped_serial = marker.serial;
            self.pass_marked();
        }
    }

    #[inline]
    pub fn clear_marker(&mut self, reference: u64) {
        self.markers.retain(|marker| marker.reference != reference);
    }

    /// Makes the messages outside the heap independent of every literal area.
    pub fn unshare_literals(&mut self) {
        for message in &mut self.messages {
            if let Body::Owned(owned) = &mut message.body {
                *owned = owned.clone();
            }
        }
    }

    pub fn visit_roots(&mut self, full: bool, mut visit: impl FnMut(&mut Term<'static>)) {
        let (young, length) = (std::mem::take(&mut self.young), self.messages.len());
        let range = if full { 0..length } else { young.start.min(length)..young.end.min(length) };
        for message in self.messages.range_mut(range) {
            if let Body::OnHeap(term) = &mut message.body {
                visit(term);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(value: i32) -> Body {
        OwnedTerm::new(Term::int(value)).into()
    }

    fn mailbox_of(values: Range<i32>) -> Mailbox {
        let mut mailbox = Mailbox::default();
        values.for_each(|value| mailbox.push(number(value)));
        mailbox
    }

    fn peek(mailbox: &mut Mailbox) -> Option<i64> {
        mailbox.peek(&Heap::new())?.as_small()
    }

    #[test]
    fn a_marker_skips_older_messages_even_after_removals() {
        let mut mailbox = mailbox_of(0..5);
        mailbox.bind_marker(77, mailbox.last_serial());
        mailbox.push(number(5));
        mailbox.remove();
        mailbox.use_marker(77);
        assert_eq!(peek(&mut mailbox), Some(5));
        mailbox.remove();
        assert_eq!(peek(&mut mailbox), Some(1));
    }

    #[test]
    fn a_marker_skips_older_messages_but_not_priority_ones() {
        let mut mailbox = mailbox_of(0..5);
        mailbox.bind_marker(77, mailbox.last_serial());
        mailbox.push(number(5));
        mailbox.push_priority(number(9));
        mailbox.use_marker(77);
        assert_eq!(peek(&mut mailbox), Some(9));
        mailbox.skip();
        assert_eq!(peek(&mut mailbox), Some(5));
    }

    #[test]
    fn a_priority_message_goes_first_without_displacing_the_one_being_matched() {
        let mut mailbox = mailbox_of(0..2);
        assert_eq!(peek(&mut mailbox), Some(0));
        mailbox.push_priority(number(8));
        mailbox.push_priority(number(9));
        mailbox.remove();
        assert_eq!(mailbox.iter().filter_map(Term::as_small).collect::<Vec<_>>(), [8, 9, 1]);
    }

    #[test]
    fn a_minor_collection_visits_only_what_was_peeked_since_the_last() {
        let mut mailbox = mailbox_of(0..4);
        let visited = |mailbox: &mut Mailbox, full| {
            let mut values = Vec::new();
            mailbox.visit_roots(full, |root| values.extend(root.as_small()));
            values
        };
        peek(&mut mailbox);
        assert_eq!(visited(&mut mailbox, false), [0]);
        for _ in 0..2 {
            mailbox.skip();
            peek(&mut mailbox);
        }
        mailbox.remove();
        assert_eq!(visited(&mut mailbox, false), [1]);
        assert_eq!(visited(&mut mailbox, true), [0, 1]);
    }
}
