//! Matching and building bitstrings.

use purlin_beamfile::{Instruction as Beam, Opcode, Operand as Raw};
use purlin_term::bits::segment::MAX_INTEGER_BITS;
use purlin_term::{BitSlice, Term, atom};

use super::{Translator, elements, number};
use crate::code::bytecode::*;
use crate::instructions::ALL_BITS;
use crate::instructions::bit_building::{self, Segment, SegmentKind};
use crate::instructions::bit_matching::{self as matching, Flags};

/// The most bits that are compared as one small integer.
const CHUNK_BITS: usize = 32;

impl Translator<'_> {
    pub(super) fn bit_syntax(&mut self, beam: &Beam) -> Option<()> {
        use Opcode::*;
        match (beam.opcode, &beam.operands[..]) {
            (BsStartMatch3, [fail, src, _, dst]) | (BsStartMatch4, [fail, _, src, dst]) => {
                self.helper_on(
                    &matching::START_MATCH,
                    std::slice::from_ref(src),
                    Some(dst),
                    self.label(fail),
                );
            }
            (BsGetPosition, [cursor, dst, _]) => {
                self.helper_on(&matching::POSITION, std::slice::from_ref(cursor), Some(dst), RAISE)
            }
            (BsSetPosition, arguments) => self.helper_on(&matching::SET_POSITION, arguments, None, RAISE),
            (BsGetTail, [cursor, dst, _]) => {
                self.helper_on(&matching::READ_TAIL, &[cursor.clone(), Raw::Integer(0)], Some(dst), RAISE)
            }
            (BsTestTail2, [fail, arguments @ ..]) => {
                self.helper_on(&matching::HAS_EXACTLY, arguments, None, self.label(fail))
            }
            (BsMatchString, [fail, cursor, bits, start]) => {
                let (cursor, bits, fail) = (self.operand(cursor), number(bits) as usize, self.label(fail));
                let expected = BitSlice::new(&self.module.file.strings, number(start) as usize * 8, bits);
                self.on_cursor(&matching::HAS_AT_LEAST, cursor, &[bits, 1], DISCARD, fail);
                for at in (0..bits).step_by(CHUNK_BITS) {
                    let len = (bits - at).min(CHUNK_BITS);
                    self.match_bits(cursor, at, len, Term::size(expected.read(at, len) as usize), fail);
                }
                self.on_cursor(&matching::ADVANCE, cursor, &[bits], DISCARD, RAISE);
            }
            (BsMatch, [fail, cursor, commands]) => {
                self.match_commands(cursor, elements(commands), self.label(fail))?
            }
            (BsGetInteger2 | BsGetFloat2 | BsGetBinary2, [fail, cursor, _, size, unit, flags, dst]) => {
                let bif = match beam.opcode {
                    BsGetInteger2 => &matching::TAKE_INTEGER,
                    BsGetFloat2 => &matching::TAKE_FLOAT,
                    _ => &matching::TAKE_BITS,
                };
                let flags = self.size(self.flag_bits(flags));
                let arguments = [self.operand(cursor), self.segment_size(size), self.operand(unit), flags];
                let dst = self.operand(dst);
                self.helper(bif, &arguments, dst, self.label(fail));
            }
            (BsSkipBits2, [fail, cursor, size, unit, _]) => {
                let arguments = [self.operand(cursor), self.segment_size(size), self.operand(unit)];
                self.helper(&matching::SKIP_BITS, &arguments, DISCARD, self.label(fail))
            }
            (
                BsGetUtf8 | BsSkipUtf8 | BsGetUtf16 | BsSkipUtf16 | BsGetUtf32 | BsSkipUtf32,
                [fail, cursor, _, flags, dst @ ..],
            ) => {
                let bif = match beam.opcode {
                    BsGetUtf8 | BsSkipUtf8 => &matching::TAKE_UTF8,
                    BsGetUtf16 | BsSkipUtf16 => &matching::TAKE_UTF16,
                    _ => &matching::TAKE_UTF32,
                };
                self.helper_on(bif, &[cursor.clone(), self.flags(flags)], dst.first(), self.label(fail));
            }
            (BsInitWritable, []) => {
                self.helper(&bit_building::NEW_WRITABLE, &[Operand::x(0)], Operand::x(0), RAISE)
            }
            (BsCreateBin, [fail, _, _, _, dst, segments]) => {
                self.create(elements(segments), dst, self.label(fail))?
            }
            _ => return None,
        }
        Some(())
    }

    fn segment_size(&mut self, size: &Raw) -> Operand {
        match size {
            Raw::Atom(_) if self.value(size) == atom!("all") => self.constant(ALL_BITS),
            _ => self.operand(size),
        }
    }

    fn on_cursor(
        &mut self,
        bif: &'static crate::Bif,
        cursor: Operand,
        numbers: &[usize],
        dst: Operand,
        fail: Position,
    ) {
        let arguments: Vec<_> =
            [cursor].into_iter().chain(numbers.iter().map(|&number| self.size(number))).collect();
        self.helper(bif, &arguments, dst, fail);
    }

    /// Flags come as a number or as a list of atoms.
    fn flag_bits(&self, flags: &Raw) -> usize {
        let value = self.value(flags);
        let has = |name, bit| {
            value.cells().any(|flag| flag == name) || value.as_small().is_some_and(|bits| bits & bit != 0)
        };
        let little = has(atom!("little"), 2) || has(atom!("native"), 16) && cfg!(target_endian = "little");
        Flags { little, signed: has(atom!("signed"), 4) }.pack()
    }

    fn flags(&self, flags: &Raw) -> Raw {
        Raw::Unsigned(self.flag_bits(flags) as u64)
    }

    fn match_bits(
        &mut self,
        cursor: Operand,
        offset: usize,
        bits: usize,
        expected: Term<'static>,
        fail: Position,
    ) {
        let left = Operand::x(self.scratch.index() + 1);
        self.on_cursor(&matching::READ_INTEGER, cursor, &[offset, bits, 0], left, RAISE);
        let right = self.constant(expected);
        self.emit(Op::Compare { comparison: Comparison::Same, left, right, fail });
    }

    /// The cursor moves only once every command has succeeded; until then they read at offsets from it.
    fn match_commands(&mut self, cursor: &Raw, mut commands: &[Raw], fail: Position) -> Option<()> {
        let cursor = self.operand(cursor);
        let cursor = self.protected(cursor, commands.iter());
        let size = |raw: &Raw| match *raw {
            Raw::Unsigned(size) => Some((size as usize).min(1 << 48)),
            Raw::Integer(size) => usize::try_from(size.min(1 << 48)).ok(),
            _ => None,
        };
        let mut offset = 0;
        while let Some((name, rest)) = commands.split_first() {
            commands = match (self.value(name).as_atom()?.text(), rest) {
                ("ensure_at_least", [bits, unit, rest @ ..]) => {
                    self.on_cursor(
                        &matching::HAS_AT_LEAST,
                        cursor,
                        &[offset + size(bits)?, size(unit)?.max(1)],
                        DISCARD,
                        fail,
                    );
                    rest
                }
                ("ensure_exactly", [bits, rest @ ..]) => {
                    self.on_cursor(&matching::HAS_EXACTLY, cursor, &[offset + size(bits)?], DISCARD, fail);
                    rest
                }
                (
                    kind @ ("integer" | "binary"),
                    [_, flags, count, unit, dst @ (Raw::X(..) | Raw::Y(..)), rest @ ..],
                ) => {
                    let (bits, dst) =
                        (size(count)?.checked_mul(size(unit)?)?.min(1 << 48), self.operand(dst));
                    match kind {
                        "integer" => self.on_cursor(
                            &matching::READ_INTEGER,
                            cursor,
                            &[offset, bits, self.flag_bits(flags)],
                            dst,
                            if bits > MAX_INTEGER_BITS { fail } else { RAISE },
                        ),
                        _ => self.on_cursor(&matching::READ_BITS, cursor, &[offset, bits], dst, RAISE),
                    }
                    offset += bits;
                    rest
                }
                ("skip", [bits, rest @ ..]) => {
                    offset += size(bits)?;
                    rest
                }
                ("get_tail", [_, _, dst @ (Raw::X(..) | Raw::Y(..)), rest @ ..]) => {
                    let dst = self.operand(dst);
                    self.on_cursor(&matching::READ_TAIL, cursor, &[offset], dst, RAISE);
                    rest
                }
                ("=:=", [_, bits, value, rest @ ..]) => {
                    self.match_bits(cursor, offset, size(bits)?, self.value(value).as_immediate()?, fail);
                    offset += size(bits)?;
                    rest
                }
                _ => return None,
            };
        }
        if offset > 0 {
            self.on_cursor(&matching::ADVANCE, cursor, &[offset], DISCARD, RAISE);
        }
        Some(())
    }

    fn create(&mut self, segments: &[Raw], dst: &Raw, fail: Position) -> Option<()> {
        let mut arguments = Vec::new();
        for segment in segments.chunks_exact(6) {
            let [kind, place, unit, flags, value, size] = segment else { return None };
            let name = self.value(kind).as_atom()?.text();
            let (kind, value, size) = if name == "string" {
                let bytes =
                    self.module.file.strings.get(number(value) as usize..)?.get(..number(size) as usize)?;
                (SegmentKind::Binary, self.constant(self.heap.binary(bytes)), self.constant(ALL_BITS))
            } else {
                (SegmentKind::named(name)?, self.operand(value), self.segment_size(size))
            };
            let little = Flags::unpack(self.flag_bits(flags)).little;
            let segment =
                Segment { kind, little, unit: number(unit).min(256) as usize, place: number(place) as usize };
            arguments.extend([self.size(segment.pack()), value, size]);
        }
        let dst = self.operand(dst);
        self.helper(&bit_building::BUILD_BITS, &arguments, dst, fail);
        Some(())
    }
}
