//! Moving, building and taking apart lists, tuples, floats, maps and records.

use purlin_beamfile::{Instruction as Beam, Opcode, Operand as Raw};
use purlin_term::{Term, atom, order};

use super::{Translator, elements, number};
use crate::Bif;
use crate::code::bytecode::*;
use crate::instructions::{maps, records};

impl Translator<'_> {
    pub(super) fn data(&mut self, beam: &Beam) -> Option<()> {
        use Opcode::*;
        let float = |op, left, right, dst| Op::Float {
            op,
            left: number(left),
            right: number(right),
            dst: number(dst),
        };
        let op = match (beam.opcode, &beam.operands[..]) {
            (Move, [src, dst]) => Op::Move { src: self.operand(src), dst: self.operand(dst) },
            (Swap, [first, second]) => Op::Swap { first: self.operand(first), second: self.operand(second) },
            (GetList, [src, head, tail]) => {
                Op::GetList { src: self.operand(src), head: self.operand(head), tail: self.operand(tail) }
            }
            (GetHd, [src, dst]) => Op::GetHead { src: self.operand(src), dst: self.operand(dst) },
            (GetTl, [src, dst]) => Op::GetTail { src: self.operand(src), dst: self.operand(dst) },
            (GetTupleElement, [src, index, dst]) => {
                Op::GetElement { src: self.operand(src), index: number(index), dst: self.operand(dst) }
            }
            (PutList, [head, tail, dst]) => {
                Op::Cons { head: self.operand(head), tail: self.operand(tail), dst: self.operand(dst) }
            }
            (PutTuple2, [dst, items]) => {
                let items = self.operands(elements(items));
                Op::Tuple { elements: self.span(&items), dst: self.operand(dst) }
            }
            (UpdateRecord, [_, arity, src, dst, changes]) => {
                let mut updates = Vec::new();
                for change in elements(changes).chunks_exact(2) {
                    let index = number(&change[0]).checked_sub(1).filter(|&index| index < number(arity))?;
                    updates.extend([self.size(index as usize), self.operand(&change[1])]);
                }
                Op::UpdateTuple {
                    src: self.operand(src),
                    arity: number(arity),
                    updates: self.span(&updates),
                    dst: self.operand(dst),
                }
            }
            (Fmove, [src @ Raw::FloatRegister(_), dst @ Raw::FloatRegister(_)]) => {
                Op::MoveFloat { src: number(src), dst: number(dst) }
            }
            (Fmove, [src @ Raw::FloatRegister(_), dst @ (Raw::X(..) | Raw::Y(..))]) => {
                Op::FromFloat { src: number(src), dst: self.operand(dst) }
            }
            (Fmove | Fconv, [src, dst @ Raw::FloatRegister(_)]) => {
                Op::ToFloat { src: self.operand(src), dst: number(dst) }
            }
            (Fadd, [_, left, right, dst]) => float(FloatOp::Add, left, right, dst),
            (Fsub, [_, left, right, dst]) => float(FloatOp::Subtract, left, right, dst),
            (Fmul, [_, left, right, dst]) => float(FloatOp::Multiply, left, right, dst),
            (Fdiv, [_, left, right, dst]) => float(FloatOp::Divide, left, right, dst),
            (Fnegate, [_, src, dst]) => float(FloatOp::Negate, src, src, dst),
            _ => return self.keyed_data(beam),
        };
        self.emit(op);
        Some(())
    }

    fn keyed_data(&mut self, beam: &Beam) -> Option<()> {
        use Opcode::*;
        match (beam.opcode, &beam.operands[..]) {
            // A copy, because the tuple may have become old since it was made.
            (SetTupleElement, [value, tuple @ (Raw::X(..) | Raw::Y(..)), index]) => {
                let arguments =
                    [self.size(number(index) as usize + 1), self.operand(tuple), self.operand(value)];
                self.helper(
                    Bif::find(atom!("erlang"), atom!("setelement"), 3)?,
                    &arguments,
                    arguments[1],
                    RAISE,
                );
            }
            (HasMapFields, [fail, map, keys]) => {
                for key in elements(keys) {
                    self.helper_on(&maps::GET_KEY, &[map.clone(), key.clone()], None, self.label(fail));
                }
            }
            (GetMapElements, [fail, map, pairs]) => {
                self.get_each(&maps::GET_KEY, map, elements(pairs), self.label(fail))
            }
            (PutMapAssoc | PutMapExact, [fail, map, dst, _, pairs]) => {
                let (bif, mut arguments) = match (beam.opcode, self.new_map(map, elements(pairs))) {
                    (PutMapAssoc, Some(arguments)) => (&maps::NEW_MAP, arguments),
                    (PutMapAssoc, None) => (&maps::PUT_KEYS, Vec::new()),
                    _ => (&maps::UPDATE_KEYS, Vec::new()),
                };
                if arguments.is_empty() {
                    arguments = [vec![self.operand(map)], self.operands(elements(pairs))].concat();
                }
                let dst = self.operand(dst);
                self.helper(bif, &arguments, dst, self.label(fail));
            }

            (IsNativeRecord, [fail, arguments @ ..]) => {
                self.helper_on(&records::HAS_NAME, arguments, None, self.label(fail))
            }
            (IsRecordAccessible, [fail, record, scope]) => {
                let from =
                    if self.value(scope) == atom!("external") { Term::NIL } else { self.module.name.term() };
                let arguments = [self.operand(record), self.constant(from)];
                self.helper(&records::IS_ACCESSIBLE, &arguments, DISCARD, self.label(fail));
            }
            (GetRecordElements, [fail, record, pairs]) => {
                self.get_each(&records::FIELD, record, elements(pairs), self.label(fail))
            }
            (GetRecordField, [fail, record, name, field, dst]) => {
                let from = self.constant(self.module.name.term());
                let (arguments, dst) = (
                    [self.operand(record), self.operand(field), from, self.operand(name)],
                    self.operand(dst),
                );
                self.helper(&records::CHECKED_FIELD, &arguments, dst, self.label(fail));
            }
            (PutRecord, [_, name, src, dst, _, pairs]) => {
                let local = self.value(name).as_atom().and_then(|name| self.module.record(name));
                let (bif, head) = match (src, local) {
                    (Raw::Nil, Some(local)) => {
                        let defaults = self.heap.tuple(local.defaults);
                        (
                            &records::CREATE_LOCAL,
                            vec![self.constant(local.definition), self.constant(defaults)],
                        )
                    }
                    (Raw::Nil, None) => (&records::CREATE_REMOTE, vec![self.operand(name)]),
                    _ => (&records::UPDATE_FIELDS, vec![self.operand(src)]),
                };
                let (arguments, dst) = ([head, self.operands(elements(pairs))].concat(), self.operand(dst));
                self.helper(bif, &arguments, dst, RAISE);
            }
            _ => return None,
        }
        Some(())
    }

    /// Looks up each key in `pairs`, which alternates keys and destinations.
    fn get_each(&mut self, bif: &'static Bif, container: &Raw, pairs: &[Raw], fail: Position) {
        let container = self.operand(container);
        let container =
            self.protected(container, pairs[..pairs.len().saturating_sub(1)].iter().skip(1).step_by(2));
        for pair in pairs.chunks_exact(2) {
            let (key, dst) = (self.operand(&pair[0]), self.operand(&pair[1]));
            self.helper(bif, &[container, key], dst, fail);
        }
    }

    /// For a small map built from nothing with constant keys: its literal key tuple, then its values.
    fn new_map(&mut self, base: &Raw, pairs: &[Raw]) -> Option<Vec<Operand>> {
        self.value(base).as_map().filter(|map| map.is_empty() && pairs.len() <= 2 * 32)?;
        let constant =
            |pair: &[Raw]| (!matches!(pair[0], Raw::X(..) | Raw::Y(..))).then(|| self.value(&pair[0]));
        let mut entries = pairs
            .chunks_exact(2)
            .map(|pair| Some((constant(pair)?, &pair[1])))
            .collect::<Option<Vec<_>>>()?;
        entries.sort_by(|left, right| order::compare_exact(left.0, right.0));
        if entries.windows(2).any(|pair| order::equal_exact(pair[0].0, pair[1].0)) {
            return None;
        }
        let keys = self.constant(self.heap.tuple_from(entries.len(), entries.iter().map(|entry| entry.0)));
        Some([keys].into_iter().chain(entries.iter().map(|entry| self.operand(entry.1))).collect())
    }
}
