//! The capabilities that two nodes agree on in their handshake.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flags(pub u64);

impl Flags {
    pub const PUBLISHED: Flags = Flags(1);
    const OLD_ATOM_CACHE: Flags = Flags(1 << 1);
    pub const MONITOR: Flags = Flags(1 << 3);
    pub const MONITOR_NAME: Flags = Flags(1 << 5);
    const UNICODE_IO: Flags = Flags(1 << 12);
    pub const ATOM_CACHE: Flags = Flags(1 << 13);
    const SMALL_ATOM_TAGS: Flags = Flags(1 << 14);
    pub const SEND_SENDER: Flags = Flags(1 << 19);
    pub const BIG_TRACE_LABELS: Flags = Flags(1 << 20);
    pub const EXIT_PAYLOAD: Flags = Flags(1 << 22);
    pub const FRAGMENTS: Flags = Flags(1 << 23);
    const DIGEST_OF_25: Flags = Flags(1 << 26);
    pub const SPAWN: Flags = Flags(1 << 32);
    pub const ALIAS: Flags = Flags(1 << 35);
    pub const ALTERNATE_ACTION: Flags = Flags(1 << 37);
    const NATIVE_RECORDS: Flags = Flags(1 << 38);

    /// The term encodings and the link protocol that every node since OTP 26 has.
    pub const MANDATORY: Flags = Flags(0x4_0307_0f94);
    pub const DEFAULT: Flags = Flags::all(&[
        Flags::MANDATORY,
        Flags::MONITOR,
        Flags::MONITOR_NAME,
        Flags::UNICODE_IO,
        Flags::ATOM_CACHE,
        Flags::SMALL_ATOM_TAGS,
        Flags::SEND_SENDER,
        Flags::BIG_TRACE_LABELS,
        Flags::EXIT_PAYLOAD,
        Flags::FRAGMENTS,
        Flags::DIGEST_OF_25,
        Flags::SPAWN,
        Flags::ALIAS,
        Flags::ALTERNATE_ACTION,
        Flags::NATIVE_RECORDS,
    ]);
    /// What a carrier may turn off.
    pub const REJECTABLE: Flags =
        Flags::all(&[Flags::OLD_ATOM_CACHE, Flags(1 << 6), Flags::ATOM_CACHE, Flags::FRAGMENTS]);
    /// What needs a carrier that keeps all packets in order.
    pub const STRICT_ORDER: Flags = Flags::ATOM_CACHE;

    const fn all(mut list: &[Flags]) -> Flags {
        let mut bits = 0;
        while let [first, rest @ ..] = list {
            (bits, list) = (bits | first.0, rest);
        }
        Flags(bits)
    }

    #[inline]
    pub fn has(self, wanted: Flags) -> bool {
        self.0 & wanted.0 == wanted.0
    }
}

#[cfg(test)]
mod tests {
    use super::Flags;

    #[test]
    fn the_sets_are_those_of_stock() {
        let sets = [Flags::DEFAULT, Flags::MANDATORY, Flags::REJECTABLE, Flags::STRICT_ORDER];
        assert_eq!(sets.map(|flags| flags.0), [468283523004, 17230663572, 8396866, 8192]);
    }
}
