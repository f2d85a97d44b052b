//! Tests and selections.

use purlin_beamfile::{Instruction as Beam, Opcode, Operand as Raw};
use purlin_term::{Term, atom};

use super::{Translator, elements, number};
use crate::Bif;
use crate::code::bytecode::*;

fn type_test(opcode: Opcode) -> Option<TypeTest> {
    Some(match opcode {
        Opcode::IsAtom => TypeTest::Atom,
        Opcode::IsBinary => TypeTest::Binary,
        Opcode::IsBitstr => TypeTest::Bitstring,
        Opcode::IsBoolean => TypeTest::Boolean,
        Opcode::IsNonemptyList => TypeTest::Cons,
        Opcode::IsFloat => TypeTest::Float,
        Opcode::IsFunction => TypeTest::Function,
        Opcode::IsInteger => TypeTest::Integer,
        Opcode::IsList => TypeTest::List,
        Opcode::IsMap => TypeTest::Map,
        Opcode::IsNil => TypeTest::Nil,
        Opcode::IsNumber => TypeTest::Number,
        Opcode::IsPid => TypeTest::Pid,
        Opcode::IsPort => TypeTest::Port,
        Opcode::IsAnyNativeRecord => TypeTest::Record,
        Opcode::IsReference => TypeTest::Reference,
        Opcode::IsTuple => TypeTest::Tuple,
        _ => return None,
    })
}

fn comparison(opcode: Opcode) -> Option<Comparison> {
    Some(match opcode {
        Opcode::IsLt => Comparison::Less,
        Opcode::IsGe => Comparison::GreaterOrEqual,
        Opcode::IsEq => Comparison::Equal,
        Opcode::IsNe => Comparison::NotEqual,
        Opcode::IsEqExact => Comparison::Same,
        Opcode::IsNeExact => Comparison::NotSame,
        _ => return None,
    })
}

impl Translator<'_> {
    pub(super) fn test(&mut self, beam: &Beam) -> Option<()> {
        use Opcode::*;
        let op = match (beam.opcode, &beam.operands[..]) {
            (TestArity, [fail, src, arity]) => {
                Op::IsTuple { src: self.operand(src), arity: number(arity), fail: self.label(fail) }
            }
            (IsTaggedTuple, [fail, src, arity, tag]) if number(arity) > 0 => Op::IsTaggedTuple {
                src: self.operand(src),
                arity: number(arity),
                tag: self.operand(tag),
                fail: self.label(fail),
            },
            (IsFunction2, [fail, src, arity @ Raw::Integer(0..=255)]) => {
                Op::IsFunction { src: self.operand(src), arity: number(arity), fail: self.label(fail) }
            }
            (IsFunction2, [fail, arguments @ ..]) => {
                let (arguments, fail) = (self.operands(arguments), self.label(fail));
                self.helper(
                    Bif::find(atom!("erlang"), atom!("is_function"), 2)?,
                    &arguments,
                    self.scratch,
                    fail,
                );
                Op::Compare {
                    comparison: Comparison::Same,
                    left: self.scratch,
                    right: self.constant(Term::bool(true)),
                    fail,
                }
            }
            (SelectVal, [src, fail, cases]) => {
                let src = self.operand(src);
                let mut immediates = Vec::new();
                for case in elements(cases).chunks_exact(2) {
                    let (value, to) = (self.value(&case[0]), self.label(&case[1]));
                    if value.is_immediate() {
                        immediates.push((value.word(), to));
                    } else {
                        let right = self.constant(value);
                        self.emit(Op::Compare {
                            comparison: Comparison::NotSame,
                            left: src,
                            right,
                            fail: to,
                        });
                    }
                }
                Op::SelectValue { src, cases: self.cases(immediates), fail: self.label(fail) }
            }
            (SelectTupleArity, [src, fail, cases]) => {
                let cases = elements(cases)
                    .chunks_exact(2)
                    .map(|case| (number(&case[0]).into(), self.label(&case[1])));
                Op::SelectArity {
                    cases: self.cases(cases.collect()),
                    src: self.operand(src),
                    fail: self.label(fail),
                }
            }
            (opcode, [fail, src]) => {
                Op::Is { test: type_test(opcode)?, src: self.operand(src), fail: self.label(fail) }
            }
            (opcode, [fail, left, right]) => Op::Compare {
                comparison: comparison(opcode)?,
                left: self.operand(left),
                right: self.operand(right),
                fail: self.label(fail),
            },
            _ => return None,
        };
        self.emit(op);
        Some(())
    }

    fn cases(&mut self, mut cases: Vec<(u64, Position)>) -> Span {
        cases.sort_by_key(|case| case.0);
        cases.dedup_by_key(|case| case.0);
        let span = Span { start: self.code.cases.len() as u32, len: cases.len() as u32 };
        self.code.cases.extend(cases);
        span
    }
}
