//! Helper instructions: inline code for the common cases of the common ones, and calls for the rest.

use purlin_ssa::{Effect, FloatOp, IntOp, Kinds, Op, Reason, Repr, Test, Type, Value};
use purlin_term::Term;
use purlin_vm::Bif;
use purlin_vm::bif::Effects;
use purlin_vm::code::bytecode::{Comparison, Operand, Position, Span, TypeTest};
use purlin_vm::code::profile::Seen;
use purlin_vm::native::Symbol;

use super::Builder;
use super::control::Rare;
use super::predicates::Otherwise;

impl Builder {
    pub(super) fn helper(&mut self, bif: &'static Bif, arguments: Span, dst: Operand, fail: Position) {
        let all = self.get_all(arguments);
        let (args, next) = (&all[usize::from(bif.variadic)..], self.now.position + 1);
        if self.predicate(bif, args) {
            for (answer, block) in std::mem::take(&mut self.failed)
                .into_iter()
                .map(|block| (false, block))
                .chain(self.leave_block().map(|block| (true, block)))
            {
                self.aside(block, |builder| {
                    let answer = builder.ssa.constant(Term::bool(answer));
                    builder.now.registers.set(dst, answer);
                    builder.goto(next);
                });
            }
            return;
        }

        self.expects_small = false;
        let result = self.inline_helper(bif, args).unwrap_or_else(|| self.checked_helper(bif, &all));
        self.where_unusual(|builder| {
            let result = builder.checked_helper(bif, &all);
            if builder.expects_small {
                builder.guess(result, Kinds::SMALL);
            }
            builder.now.registers.cursor = None;
            builder.now.registers.set(dst, result);
        });
        self.send_failures_to(fail);
        for (block, other) in std::mem::take(&mut self.other_results) {
            self.aside(block, |builder| {
                builder.now.registers.set(dst, other);
                builder.goto(next);
            });
        }
        self.now.registers.set(dst, result);
    }

    /// Finishes the current instruction with `general` in the blocks where the inline part has given up.
    pub(super) fn where_unusual(&mut self, general: impl FnOnce(&mut Builder)) {
        let (unusual, next) = (std::mem::take(&mut self.unusual), self.now.position + 1);
        if !unusual.is_empty() {
            let block = self.merge(unusual.into_iter().map(|block| (block, Vec::new())).collect());
            self.aside(block, |builder| {
                general(builder);
                builder.goto(next);
            });
        }
    }

    pub(super) fn call_helper(&mut self, bif: &'static Bif, args: &[Value]) -> Value {
        let effect = match bif.effects {
            Effects::Pure => Effect::Pure,
            Effects::Reads => Effect::Reads,
            Effects::Writes | Effects::Any => Effect::Writes,
        };
        let bif = self.symbol(Symbol::BifEntry(bif));
        self.emit(Op::Helper { effect, bif }, args)
    }

    fn checked_helper(&mut self, bif: &'static Bif, args: &[Value]) -> Value {
        let result = self.call_helper(bif, args);
        self.require(true, Test::Succeeded, &[result]);
        let known = match (bif.module, bif.name) {
            ("erlang", "length" | "map_size" | "size") => Type::range(0, 1 << 40),
            ("math", _) | ("", "take_float") => Type::of(Kinds::FLOAT),
            ("", "put_keys" | "update_keys") => Type::of(Kinds::MAP),
            ("", "read_bits" | "read_tail" | "take_bits" | "build_bits") => {
                Type::of(Kinds::BITS & !Kinds::CURSOR)
            }
            _ => return result,
        };
        self.ssa.append(self.block, Op::Assume { known }, &[result]);
        result
    }

    /// For a BIF that gives a boolean and cannot fail: goes on where it is true, with `failed` where it is false.
    fn predicate(&mut self, bif: &Bif, args: &[Value]) -> bool {
        match (bif.module, args) {
            ("erlang", &[value]) => {
                type_test(bif.name).map(|test| self.is_of_type(test, value, Otherwise::Answer))
            }
            ("erlang", &[left, right]) => comparison(bif.name).map(|(comparison, is_swapped)| {
                let (operands, slots) =
                    if is_swapped { ([right, left], [1, 0]) } else { ([left, right], [0, 1]) };
                self.compare(comparison, operands, slots, Otherwise::Answer);
            }),
            _ => None,
        }
        .is_some()
    }

    /// Emits nothing if it gives `None`.
    fn inline_helper(&mut self, bif: &'static Bif, args: &[Value]) -> Option<Value> {
        match (bif.module, bif.name, args) {
            ("erlang", "hd" | "tl", &[list]) => {
                self.require(true, Test::is(Kinds::CONS), &[list]);
                Some(self.emit(if bif.name == "hd" { Op::Head } else { Op::Tail }, &[list]))
            }
            ("erlang", "tuple_size", &[tuple]) => {
                self.require(true, Test::is(Kinds::TUPLE), &[tuple]);
                Some(self.emit(Op::TupleSize, &[tuple]))
            }
            ("erlang", "element", &[index, tuple]) => Some(self.element(index, tuple)),
            ("erlang", "bit_size" | "byte_size", &[bits]) => {
                self.require(true, Test::is(Kinds::BITS), &[bits]);
                let (size, seven, three) = (self.emit(Op::BitSize, &[bits]), self.small(7), self.small(3));
                let rounded_up = self.exact(IntOp::Add, size, seven);
                Some(if bif.name == "bit_size" {
                    size
                } else {
                    self.exact(IntOp::ShiftRight, rounded_up, three)
                })
            }
            ("erlang", "min" | "max", &[left, right]) => self.extreme(bif.name == "max", left, right),
            ("erlang", "not", &[operand]) => Some(self.logic(&[operand], |truths| !truths[0])),
            ("erlang", "and", operands) => Some(self.logic(operands, |truths| truths[0] && truths[1])),
            ("erlang", "or", operands) => Some(self.logic(operands, |truths| truths[0] || truths[1])),
            ("erlang", "map_get", &[key, map]) | ("maps", "get", &[key, map]) => {
                self.search_map(map, key, [1, 0])
            }
            ("erlang", "is_map_key", &[key, map]) | ("maps", "is_key" | "find", &[key, map]) => {
                Some(self.find_key(map, key, bif.name == "find"))
            }
            ("erlang", "map_size", &[map]) => {
                self.require(true, Test::is(Kinds::MAP), &[map]);
                Some(self.emit(Op::MapSize, &[map]))
            }
            ("erlang", "length", _) => self.short_list_bif(bif, args),
            ("erlang", "setelement", &[index, tuple, value]) => self.set_element(index, tuple, value),
            ("", "fun_to_apply", &[.., module, function]) => self.guess_applied(module, function),
            ("", "build_bits", segments) => self.build_bits(segments),
            ("", name, [cursor, rest @ ..]) => {
                self.match_bits(name, *cursor, rest).or_else(|| self.keyed_helper(name, args))
            }
            ("erlang", name, &[number]) | ("math", name @ "sqrt", &[number]) => {
                self.unary_arithmetic(name, number)
            }
            ("erlang", name, &[left, right]) => {
                let (on_integers, on_floats) = operator(name)?;
                on_integers
                    .and_then(|op| self.word_arithmetic(bif, op, [left, right]))
                    .or_else(|| self.arithmetic(on_integers, on_floats, [left, right], [0, 1]))
            }
            _ => None,
        }
    }

    fn element(&mut self, index: Value, tuple: Value) -> Value {
        self.require(true, Test::is(Kinds::SMALL), &[index]);
        self.require(true, Test::is(Kinds::TUPLE), &[tuple]);
        let (size, zero) = (self.emit(Op::TupleSize, &[tuple]), self.small(0));
        self.require(true, Test::Less, &[zero, index]);
        self.require(false, Test::Less, &[size, index]);
        match self
            .ssa
            .as_small(index)
            .and_then(|index| u32::try_from(index - 1).ok().filter(|&index| index < 1 << 24))
        {
            Some(index) => self.emit(Op::Element { index }, &[tuple]),
            None => self.emit(Op::ElementAt, &[tuple, index]),
        }
    }

    fn set_element(&mut self, index: Value, tuple: Value, value: Value) -> Option<Value> {
        let arity = self.instruction().profile.only_layout().filter(|_| self.effort.speculate)?.size();
        let (zero, size) = (self.small(0), self.small(arity as usize));
        self.guard(Reason::Guess, true, Test::Arity { arity, among: Kinds::ANY }, &[tuple]);
        self.require(true, Test::is(Kinds::SMALL), &[index]);
        self.require(true, Test::Less, &[zero, index]);
        self.require(false, Test::Less, &[size, index]);
        Some(match self.ssa.as_small(index).filter(|index| (1..=arity.into()).contains(index)) {
            Some(index) => {
                let index = self.ssa.small(index - 1);
                self.emit(Op::UpdateTuple { arity }, &[tuple, index, value])
            }
            None => self.emit(Op::ReplaceElement { arity }, &[tuple, index, value]),
        })
    }

    fn extreme(&mut self, is_max: bool, left: Value, right: Value) -> Option<Value> {
        let seen = Some(self.seen(left, 0) | self.seen(right, 1))
            .filter(|&seen| seen == Seen::SMALL || seen == Seen::FLOAT)?;
        let ordered = if is_max { [left, right] } else { [right, left] };
        if seen == Seen::SMALL {
            ordered.iter().for_each(|&operand| self.guess(operand, Kinds::SMALL));
            return Some(self.exact(if is_max { IntOp::Max } else { IntOp::Min }, left, right));
        }
        let floats = ordered.map(|operand| self.unboxed_number(operand, seen));
        let keeps_left = self.fork(true, Test::FloatLess, &floats, Rare::Neither);
        let takes_right = self.leave_block();
        Some(self.merge_values([(takes_right, right), (keeps_left, left)], Repr::Term))
    }

    /// A boolean operator, as a tree of tests on its operands.
    fn logic(&mut self, operands: &[Value], apply: fn(&[bool]) -> bool) -> Value {
        let [yes, no] = [true, false].map(|answer| self.ssa.constant(Term::bool(answer)));
        let mut paths = vec![(self.leave_block(), Vec::new())];
        for &operand in operands {
            for (block, truths) in std::mem::take(&mut paths) {
                self.rejoin(block);
                paths.push((
                    self.fork(false, Test::Same, &[operand, yes], Rare::Neither),
                    [&truths[..], &[true]].concat(),
                ));
                self.require(true, Test::Same, &[operand, no]);
                paths.push((self.leave_block(), [&truths[..], &[false]].concat()));
            }
        }
        self.merge_values(
            paths.into_iter().map(|(block, truths)| (block, if apply(&truths) { yes } else { no })),
            Repr::Term,
        )
    }
}

fn type_test(name: &str) -> Option<TypeTest> {
    Some(match name {
        "is_atom" => TypeTest::Atom,
        "is_binary" => TypeTest::Binary,
        "is_bitstring" => TypeTest::Bitstring,
        "is_boolean" => TypeTest::Boolean,
        "is_float" => TypeTest::Float,
        "is_function" => TypeTest::Function,
        "is_integer" => TypeTest::Integer,
        "is_list" => TypeTest::List,
        "is_map" => TypeTest::Map,
        "is_number" => TypeTest::Number,
        "is_pid" => TypeTest::Pid,
        "is_port" => TypeTest::Port,
        "is_reference" => TypeTest::Reference,
        "is_tuple" => TypeTest::Tuple,
        _ => return None,
    })
}

/// The comparison, and whether it takes the operands the other way round.
fn comparison(name: &str) -> Option<(Comparison, bool)> {
    Some(match name {
        "<" | ">" => (Comparison::Less, name == ">"),
        ">=" | "=<" => (Comparison::GreaterOrEqual, name == "=<"),
        "==" => (Comparison::Equal, false),
        "/=" => (Comparison::NotEqual, false),
        "=:=" => (Comparison::Same, false),
        "=/=" => (Comparison::NotSame, false),
        _ => return None,
    })
}

fn operator(name: &str) -> Option<(Option<IntOp>, Option<FloatOp>)> {
    Some(match name {
        "+" => (Some(IntOp::Add), Some(FloatOp::Add)),
        "-" => (Some(IntOp::Subtract), Some(FloatOp::Subtract)),
        "*" => (Some(IntOp::Multiply), Some(FloatOp::Multiply)),
        "/" => (None, Some(FloatOp::Divide)),
        "div" => (Some(IntOp::Divide), None),
        "rem" => (Some(IntOp::Remainder), None),
        "band" => (Some(IntOp::And), None),
        "bor" => (Some(IntOp::Or), None),
        "bxor" => (Some(IntOp::Xor), None),
        "bsl" => (Some(IntOp::ShiftLeft), None),
        "bsr" => (Some(IntOp::ShiftRight), None),
        _ => return None,
    })
}
