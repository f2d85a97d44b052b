//! The values of constant expressions.

use std::cmp::Ordering;

use purlin_term::bits::segment::{write_float, write_integer};
use purlin_term::number::{self, float_to_integer, to_float};
use purlin_term::{Atom, BitSlice, Callable, Heap, Term, atom, order};

use crate::ast::*;

/// The most bits in a segment of a constant.
const MAX_SEGMENT_BITS: usize = 1 << 27;

/// A term that is written out.
pub fn literal<'a>(heap: &'a Heap, expr: &Expr) -> Option<Term<'a>> {
    data(heap, expr, &|part| literal(heap, part))
}

/// A literal in which `name/1` stands for `{name, 1}`.
pub fn attribute_value<'a>(heap: &'a Heap, expr: &Expr) -> Option<Term<'a>> {
    match &expr.kind {
        ExprKind::Binary(BinaryOp::Divide, name, arity) => match arity.kind {
            ExprKind::Integer(arity) => Some(heap.make((name.as_atom()?, arity))),
            _ => None,
        },
        _ => data(heap, expr, &|part| attribute_value(heap, part)),
    }
}

/// What `expr` gives, if it uses only data, operators and guard functions, and does not fail.
pub fn constant<'a>(heap: &'a Heap, expr: &Expr) -> Option<Term<'a>> {
    let value = |part: &Expr| constant(heap, part);
    match &expr.kind {
        ExprKind::Unary(op, operand) => unary(heap, *op, value(operand)?),
        ExprKind::Binary(op @ (BinaryOp::AndAlso | BinaryOp::OrElse), left, right) => {
            let decides = *op == BinaryOp::OrElse;
            if value(left)?.as_bool()? == decides { Some(Term::bool(decides)) } else { value(right) }
        }
        ExprKind::Binary(op, left, right) => binary(heap, *op, value(left)?, value(right)?),
        ExprKind::Call(callee, arguments) => {
            let name = match &callee.kind {
                ExprKind::Remote(module, name) if module.as_atom() == Some(atom!("erlang")) => name.as_atom(),
                _ => callee.as_atom(),
            };
            call(heap, name?, &arguments.iter().map(value).collect::<Option<Vec<_>>>()?)
        }
        _ => data(heap, expr, &value),
    }
}

fn data<'a>(heap: &'a Heap, expr: &Expr, value: &dyn Fn(&Expr) -> Option<Term<'a>>) -> Option<Term<'a>> {
    let values = |parts: &[Expr]| parts.iter().map(value).collect::<Option<Vec<_>>>();
    Some(match &expr.kind {
        ExprKind::Atom(atom) => atom.term(),
        ExprKind::Integer(integer) => heap.make(*integer),
        ExprKind::BigInteger(integer) => heap.make(&**integer),
        ExprKind::Char(code) => heap.make(*code),
        ExprKind::Float(float) => heap.float(*float),
        ExprKind::String(text) => heap.string(text),
        ExprKind::Nil => Term::NIL,
        ExprKind::List(elements, tail) => heap.list_with_tail(values(elements)?, value(tail)?),
        ExprKind::Tuple(elements) => heap.tuple(&values(elements)?),
        ExprKind::Map(None, fields) if fields.iter().all(|field| !field.exact) => {
            let pairs = fields.iter().map(|field| value(&field.key).zip(value(&field.value)));
            heap.map_from(pairs.collect::<Option<Vec<_>>>()?)
        }
        ExprKind::Bits(segments) => bits(heap, segments, value)?,
        ExprKind::Unary(op @ (UnaryOp::Plus | UnaryOp::Minus), operand) => match operand.kind {
            ExprKind::Unary(..) => return None,
            _ => unary(heap, *op, value(operand)?)?,
        },
        ExprKind::RemoteFun(parts) => {
            let [module, name, arity] = &**parts;
            let arity = value(arity)?.decode::<u8>()?.into();
            heap.fun(Callable::export(module.as_atom()?, name.as_atom()?, arity), [])
        }
        _ => return None,
    })
}

pub fn unary<'a>(heap: &'a Heap, op: UnaryOp, operand: Term<'a>) -> Option<Term<'a>> {
    match op {
        UnaryOp::Plus => operand.is_number().then_some(operand),
        UnaryOp::Minus => number::negate(heap, operand).ok(),
        UnaryOp::Bnot => number::bnot(heap, operand).ok(),
        UnaryOp::Not => Some(Term::bool(!operand.as_bool()?)),
    }
}

pub fn binary<'a>(heap: &'a Heap, op: BinaryOp, left: Term<'a>, right: Term<'a>) -> Option<Term<'a>> {
    use BinaryOp::*;
    let ordered = |test: fn(Ordering) -> bool| Some(Term::bool(test(order::compare(left, right))));
    let logical =
        |combine: fn(bool, bool) -> bool| Some(Term::bool(combine(left.as_bool()?, right.as_bool()?)));
    let arithmetic = match op {
        Add => number::add,
        Subtract => number::subtract,
        Multiply => number::multiply,
        Divide => number::divide,
        Div => number::int_div,
        Rem => number::remainder,
        Band => number::band,
        Bor => number::bor,
        Bxor => number::bxor,
        Bsl => number::bsl,
        Bsr => number::bsr,
        And => return logical(|a, b| a & b),
        Or => return logical(|a, b| a | b),
        Xor => return logical(|a, b| a ^ b),
        Equal => return ordered(Ordering::is_eq),
        NotEqual => return ordered(Ordering::is_ne),
        Less => return ordered(Ordering::is_lt),
        LessOrEqual => return ordered(Ordering::is_le),
        Greater => return ordered(Ordering::is_gt),
        GreaterOrEqual => return ordered(Ordering::is_ge),
        ExactEqual | ExactNotEqual => {
            return Some(Term::bool(order::equal_exact(left, right) == (op == ExactEqual)));
        }
        Append => return Some(heap.list_with_tail(left.as_list()?, right)),
        AndAlso | OrElse | Remove | Send => return None,
    };
    arithmetic(heap, left, right).ok()
}

fn call<'a>(heap: &'a Heap, name: Atom, arguments: &[Term<'a>]) -> Option<Term<'a>> {
    let rounded = |value: Term<'a>, round: fn(f64) -> f64| match value.as_float() {
        Some(float) => Some(float_to_integer(heap, round(float))),
        None => value.is_integer().then_some(value),
    };
    let is_after = |a, b| order::compare(a, b).is_gt();
    Some(match (name.text(), arguments) {
        ("abs", &[value]) => number::abs(heap, value).ok()?,
        ("float", &[value]) => heap.float(to_float(value)?),
        ("ceil", &[value]) => rounded(value, f64::ceil)?,
        ("floor", &[value]) => rounded(value, f64::floor)?,
        ("round", &[value]) => rounded(value, f64::round)?,
        ("trunc", &[value]) => rounded(value, f64::trunc)?,
        ("min", &[a, b]) => [a, b][usize::from(is_after(a, b))],
        ("max", &[a, b]) => [a, b][usize::from(is_after(b, a))],
        ("hd", &[list]) => list.as_cons()?.0,
        ("tl", &[list]) => list.as_cons()?.1,
        ("length", &[list]) => Term::size(list.list_length()?),
        ("element", &[index, tuple]) => *tuple.as_tuple()?.get(index.decode::<usize>()?.checked_sub(1)?)?,
        ("size" | "tuple_size", &[tuple]) if let Some(elements) = tuple.as_tuple() => {
            Term::size(elements.len())
        }
        ("size", &[bits]) => Term::size(bits.as_bits()?.len() / 8),
        ("byte_size", &[bits]) => Term::size(bits.as_bits()?.len().div_ceil(8)),
        ("bit_size", &[bits]) => Term::size(bits.as_bits()?.len()),
        ("binary_part", &[whole, part]) => {
            let (start, length): (Term, Term) = part.decode()?;
            call(heap, name, &[whole, start, length])?
        }
        ("binary_part", &[whole, start, length]) => {
            let start: usize = start.decode()?;
            let end = start.checked_add_signed(length.decode()?)?;
            heap.binary(whole.as_binary()?.get(start.min(end)..start.max(end))?)
        }
        ("map_size", &[map]) => Term::size(map.as_map()?.len()),
        ("map_get", &[key, map]) => map.as_map()?.get(key)?,
        ("is_map_key", &[key, map]) => Term::bool(map.as_map()?.get(key).is_some()),
        ("is_integer", &[value, low, high]) if low.is_integer() && high.is_integer() => {
            Term::bool(value.is_integer() && !is_after(low, value) && !is_after(value, high))
        }
        ("is_function", &[value, arity]) => {
            Term::bool(value.as_fun().map(|fun| fun.callable.arity) == Some(arity.decode()?))
        }
        (test, &[value]) => Term::bool(match test {
            "is_atom" => value.is_atom(),
            "is_binary" => value.is_binary(),
            "is_bitstring" => value.is_bitstring(),
            "is_boolean" => value.as_bool().is_some(),
            "is_float" => value.as_float().is_some(),
            "is_function" => value.as_fun().is_some(),
            "is_integer" => value.is_integer(),
            "is_list" => value.is_list(),
            "is_map" => value.is_map(),
            "is_number" => value.is_number(),
            "is_tuple" => value.as_tuple().is_some(),
            "is_pid" | "is_port" | "is_reference" | "is_record" => false,
            _ => return None,
        }),
        _ => return None,
    })
}

#[derive(Default)]
struct BitWriter {
    bytes: Vec<u8>,
    length: usize,
}

impl BitWriter {
    fn append(&mut self, bits: usize, write: impl FnOnce(&mut [u8], usize)) {
        self.bytes.resize((self.length + bits).div_ceil(8), 0);
        write(&mut self.bytes, self.length);
        self.length += bits;
    }

    fn segment(&mut self, value: Term<'_>, size: Option<usize>, specifiers: &[Specifier]) -> Option<()> {
        let (mut kind, mut unit, mut little) = ("integer", None, false);
        for specifier in specifiers {
            match specifier.name.text() {
                "unit" => unit = Some(usize::try_from(specifier.value?).ok()?),
                "little" => little = true,
                "native" => little = cfg!(target_endian = "little"),
                "big" | "signed" | "unsigned" => {}
                other => kind = other,
            }
        }
        let unit = unit.unwrap_or(if matches!(kind, "binary" | "bytes") { 8 } else { 1 });
        let bits = size.map(|size| size.saturating_mul(unit));
        let mut integer =
            |value, bits| self.append(bits, |out, at| write_integer(value, bits, little, out, at));
        match (kind, bits) {
            (_, Some(MAX_SEGMENT_BITS..)) => return None,
            ("integer", _) if value.is_integer() => integer(value, bits.unwrap_or(8)),
            ("utf8", None) => {
                value
                    .decode::<char>()?
                    .encode_utf8(&mut [0; 4])
                    .bytes()
                    .for_each(|byte| integer(Term::int(byte.into()), 8));
            }
            ("utf16", None) => {
                value
                    .decode::<char>()?
                    .encode_utf16(&mut [0; 2])
                    .iter()
                    .for_each(|&half| integer(Term::int(half.into()), 16));
            }
            ("utf32", None) => integer(value.decode::<char>().and(Some(value))?, 32),
            ("float", None | Some(16 | 32 | 64)) => {
                let (float, bits) = (to_float(value)?, bits.unwrap_or(64));
                self.append(bits, |out, at| write_float(float, bits, little, out, at));
            }
            ("binary" | "bytes" | "bits" | "bitstring", _) => {
                let all = value.as_bits()?.data();
                let bits = Some(bits.unwrap_or(all.len()))
                    .filter(|&bits| bits <= all.len() && bits.is_multiple_of(unit))?;
                self.append(bits, |out, at| all.slice(0, bits).write_to(out, at));
            }
            _ => return None,
        }
        Some(())
    }
}

fn bits<'a>(
    heap: &'a Heap,
    segments: &[Segment],
    value: &dyn Fn(&Expr) -> Option<Term<'a>>,
) -> Option<Term<'a>> {
    let mut writer = BitWriter::default();
    for segment in segments {
        let size = match &segment.size {
            Some(size) => Some(value(size)?.decode()?),
            None => None,
        };
        let mut write = |value| writer.segment(value, size, &segment.specifiers);
        match &segment.value.kind {
            ExprKind::String(text) => text.chars().try_for_each(|code| write(Term::int(code as i32)))?,
            _ => write(value(&segment.value)?)?,
        }
    }
    Some(heap.bitstring(BitSlice::new(&writer.bytes, 0, writer.length)))
}
