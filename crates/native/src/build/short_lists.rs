//! The BIFs that walk a list, inline where the lists have been short. Any other case starts again in the BIF.

use purlin_ssa::{Block, IntOp, Kinds, Op, Repr, Test, Type, Value};
use purlin_term::Term;
use purlin_vm::Bif;
use purlin_vm::code::profile::{Forms, SHORT_LIST};

use super::Builder;
use super::control::Rare;

/// Leaves some room beyond what the profile calls short.
const MOST_CELLS: usize = 2 * SHORT_LIST;

impl Builder {
    /// Emits nothing if it gives `None`.
    pub(super) fn short_list_bif(&mut self, bif: &Bif, args: &[Value]) -> Option<Value> {
        super::is_on("short_lists").then_some(())?;
        let [yes, no] = [true, false].map(|answer| self.ssa.constant(Term::bool(answer)));
        let is_short =
            |slot: usize| !self.forms(slot).overlaps(Forms::LONG_LIST) && self.instruction().has_run();
        let is_immediate = |key: Value| {
            self.type_of(key).kinds.within(!Kinds::POINTER) || self.forms(0).only(Forms::IMMEDIATE)
        };
        let mut found = Vec::new();
        let otherwise = match (bif.module, bif.name, args) {
            ("erlang", "length", &[list]) if is_short(0) => self.walk(list, no, |_, _, unused| unused).0,
            ("lists", "reverse", &[list, onto]) if is_short(0) => {
                self.walk(list, onto, |builder, head, reversed| builder.emit(Op::Cons, &[head, reversed])).1
            }
            ("lists", "member", &[key, list]) if is_short(1) && is_immediate(key) => {
                self.usually_or_always(true, false, Test::is(Kinds::POINTER), &[key]);
                self.walk(list, no, |builder, head, _| {
                    found.push((builder.fork(false, Test::Same, &[head, key], Rare::Neither), yes));
                    no
                });
                no
            }
            ("lists", "keyfind" | "keymember", &[key, position, list])
                if is_short(2) && is_immediate(key) =>
            {
                let index = self.ssa.as_small(position).filter(|position| (1..1 << 16).contains(position))?
                    as u32
                    - 1;
                self.usually_or_always(true, false, Test::is(Kinds::POINTER), &[key]);
                self.walk(list, no, |builder, head, _| {
                    found.push((
                        builder.has_key(head, index, key),
                        if bif.name == "keyfind" { head } else { yes },
                    ));
                    no
                });
                no
            }
            _ => return None,
        };
        found.push((self.leave_block(), otherwise));
        Some(self.merge_values(found, Repr::Term))
    }

    /// Goes on at the end of the list, with its length and what `step` has made of `first`.
    fn walk(
        &mut self,
        list: Value,
        first: Value,
        mut step: impl FnMut(&mut Builder, Value, Value) -> Value,
    ) -> (Value, Value) {
        let (zero, most) = (self.small(0), self.small(MOST_CELLS));
        let Some((header, [rest, count, made])) = self.begin_loop([list, zero, first]) else {
            return (zero, first);
        };
        self.set_type(count, Type::range(0, MOST_CELLS as i128));
        let end = self.fork(true, Test::is(Kinds::CONS), &[rest], Rare::Neither);
        self.usually(true, Test::Less, &[count, most]);
        let head = self.emit(Op::Head, &[rest]);
        let next = step(self, head, made);
        let args = [self.emit(Op::Tail, &[rest]), self.exact_by(IntOp::Add, count, 1), next];
        self.terminate(Op::Jump, &args, &[header]);
        self.rejoin(end);
        self.usually(true, Test::is(Kinds::NIL), &[rest]);
        (count, made)
    }

    /// Goes on where the element is a tuple with another key, and returns the block where it has this one.
    fn has_key(&mut self, element: Value, index: u32, key: Value) -> Option<Block> {
        self.usually(true, Test::is(Kinds::TUPLE), &[element]);
        let (size, before) = (self.emit(Op::TupleSize, &[element]), self.small(index as usize));
        self.usually(true, Test::Less, &[before, size]);
        let other = self.emit(Op::Element { index }, &[element]);
        let found = self.fork(false, Test::Same, &[other, key], Rare::Neither);
        // A float may equal an integer.
        if self.type_of(key).kinds.overlaps(Kinds::SMALL) {
            self.usually(false, Test::is(Kinds::FLOAT), &[other]);
        }
        found
    }
}
