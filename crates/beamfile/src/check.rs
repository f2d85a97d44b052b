//! The one pass over the `Code` chunk, which checks every operand and finds the functions.

use crate::operand::{ATOM, INTEGER, LABEL, Token, UNSIGNED, X, Y};
use crate::reader::Reader;
use crate::{BeamFile, Error, FunctionInfo, Opcode};

const REGISTERS: u32 = 1024;
const NO_FUNCTION: u32 = u32::MAX;
/// Hand-written assembly may leave this many label numbers unused.
const SPARE_LABELS: usize = 1 << 16;

#[derive(Clone, Copy)]
struct Label {
    /// The function that defines the label or jumps to it, which must be the same.
    owner: u32,
    defined: bool,
    /// The arity with which it is called, if it is.
    called: Option<u8>,
}

struct Checker<'a> {
    code: Reader<'a>,
    file: &'a BeamFile,
    labels: Vec<Label>,
    functions: Vec<FunctionInfo>,
    on_load: Option<usize>,
    limits: Limits,
}

/// For each letter of a signature and each tag, the values below this are right with no further check.
type Limits = [[u16; 8]; 64];

/// A shortcut for the usual cases of [`Checker::token`], with no branch on what kind an operand is.
fn limits(file: &BeamFile) -> Limits {
    let mut limits = [[0; 8]; 64];
    let mut allow = |letters: &[u8], tag: u8, limit: usize| {
        let limit = limit.try_into().unwrap_or(u16::MAX);
        letters.iter().for_each(|&letter| limits[usize::from(letter % 64)][usize::from(tag)] = limit);
    };
    allow(b"sdm?", X, REGISTERS as usize);
    allow(b"sdm?", Y, REGISTERS as usize);
    allow(b"sm?", ATOM, file.atoms.len());
    allow(b"sm?", INTEGER, usize::MAX);
    allow(b"uh?", UNSIGNED, usize::MAX);
    allow(b"b", UNSIGNED, 256);
    allow(b"v", UNSIGNED, REGISTERS as usize);
    allow(b"i", UNSIGNED, file.imports.len());
    allow(b"l", UNSIGNED, file.lines.items.len() + 1);
    allow(b"c", LABEL, usize::MAX);
    allow(b"f", LABEL, 1);
    limits
}

/// Fills in the code and functions of a file whose tables have been read.
pub(crate) fn code(mut chunk: Reader<'_>, file: &mut BeamFile) -> Result<(), Error> {
    let header_size = chunk.u32()?;
    let mut header = Reader::new("Code", chunk.bytes(header_size as usize)?);
    let (format, _highest_opcode, label_count) = (header.u32()?, header.u32()?, header.u32()? as usize);
    chunk.require(format == 0, "unknown instruction format")?;
    chunk.require(label_count <= chunk.rest.len() + SPARE_LABELS, "the label count is too large")?;
    file.code = chunk.rest.to_vec();

    let labels = vec![Label { owner: NO_FUNCTION, defined: false, called: None }; label_count];
    let mut checker =
        Checker { code: chunk, file, labels, functions: Vec::new(), on_load: None, limits: limits(file) };
    checker.instructions()?;
    checker.label_uses()?;
    let Checker { labels, functions, on_load, .. } = checker;
    file.label_owners = labels.iter().map(|label| label.owner).collect();
    file.functions = functions;
    file.on_load = on_load;
    Ok(())
}

impl<'a> Checker<'a> {
    fn instructions(&mut self) -> Result<(), Error> {
        let size = self.code.rest.len();
        // Only the instruction after a run of labels and lines tells which function the run is in.
        let mut run_start = 0;
        let mut run_labels = Vec::new();
        let mut operands = [0; 8];
        let mut previous = Opcode::IntCodeEnd;
        loop {
            let opcode = self.code.opcode()?;
            self.operands(opcode, &mut operands)?;
            if std::mem::replace(&mut previous, opcode) == Opcode::FuncInfo {
                self.entry(opcode, operands[0])?;
            }
            match opcode {
                Opcode::Label => {
                    run_labels.push(operands[0]);
                    continue;
                }
                Opcode::Line => continue,
                Opcode::FuncInfo => self.start_function(&operands, run_start),
                _ => self.agreement(opcode, &operands)?,
            }
            while let Some(label) = run_labels.pop() {
                self.define(label)?;
            }
            let Some(function) = self.functions.last_mut() else {
                return self.code.require(opcode == Opcode::IntCodeEnd, "code precedes the first function");
            };
            run_start = size - self.code.rest.len();
            function.code.end = run_start;
            match opcode {
                Opcode::NifStart => function.is_nif = true,
                Opcode::OnLoad => {
                    self.code.require(function.arity == 0, "the on_load function takes arguments")?;
                    self.on_load = Some(self.functions.len() - 1);
                }
                Opcode::IntCodeEnd => {
                    function.code.end -= 1;
                    return Ok(());
                }
                _ => {}
            }
        }
    }

    fn start_function(&mut self, &[_, name, arity, ..]: &[u64; 8], start: usize) {
        let (name, arity, code) = (name as u32, arity as u32, start..start);
        self.functions.push(FunctionInfo { name, arity, entry_label: 0, labels: 0..0, code, is_nif: false });
    }

    fn entry(&mut self, opcode: Opcode, label: u64) -> Result<(), Error> {
        match (opcode, self.functions.last_mut()) {
            (Opcode::Label, Some(function)) => function.entry_label = label as u32,
            _ => return Err(self.code.corrupt("no entry label follows func_info")),
        }
        Ok(())
    }

    fn define(&mut self, number: u64) -> Result<(), Error> {
        let number = u32::try_from(number).unwrap_or(0);
        self.claim(number)?;
        let repeated = std::mem::replace(&mut self.labels[number as usize].defined, true);
        if let Some(FunctionInfo { labels, .. }) = self.functions.last_mut() {
            let lowest = if labels.end == 0 { number } else { labels.start.min(number) };
            *labels = lowest..labels.end.max(number + 1);
        }
        self.code.require(!repeated, "a label is defined twice")
    }

    /// Records that a label belongs to the current function.
    #[inline]
    fn claim(&mut self, number: u32) -> Result<(), Error> {
        let current = (self.functions.len() as u32).wrapping_sub(1);
        let label = self.labels.get_mut(number as usize).filter(|_| number != 0);
        let label = label.ok_or_else(|| self.code.corrupt("a label is out of range"))?;
        let owner = std::mem::replace(&mut label.owner, current);
        self.code.require(owner == current || owner == NO_FUNCTION, "a jump leaves its function")
    }

    /// Checks an instruction's operands, and leaves their numbers in `operands`. A list's is its length.
    #[inline(always)]
    fn operands(&mut self, opcode: Opcode, operands: &mut [u64; 8]) -> Result<(), Error> {
        let signature = opcode.signature();
        for (position, (&letter, operand)) in signature.iter().zip(operands).enumerate() {
            if letter == b'[' {
                let Token::List(length) = self.code.token()? else {
                    return Err(self.code.corrupt("expected a list"));
                };
                *operand = length.into();
                return match opcode {
                    Opcode::BsMatch => self.match_commands(length),
                    _ => self.list(length, &signature[position + 1..signature.len() - 1]),
                };
            }
            *operand = self.operand(letter)?;
        }
        Ok(())
    }

    fn list(&mut self, length: u32, letters: &[u8]) -> Result<(), Error> {
        self.code.require((length as usize).is_multiple_of(letters.len()), "a list has the wrong length")?;
        letters.iter().cycle().take(length as usize).try_for_each(|&letter| self.operand(letter).map(drop))
    }

    /// The list of a `bs_match`, in which each command is a name and its operands.
    fn match_commands(&mut self, mut left: u32) -> Result<(), Error> {
        while left > 0 {
            let name = match self.code.token()? {
                Token::Atom(index) => self.file.atoms.get(index as usize).map(|name| &name[..]),
                _ => None,
            };
            let count = match name {
                Some("ensure_exactly" | "skip") => 1,
                Some("ensure_at_least") => 2,
                Some("get_tail" | "=:=") => 3,
                Some("integer" | "binary") => 5,
                _ => return Err(self.code.corrupt("a bs_match command is unknown")),
            };
            self.code.require(count < left, "a list has the wrong length")?;
            self.list(count, b"?")?;
            left -= 1 + count;
        }
        Ok(())
    }

    /// Checks the next operand, and gives its number if it has one.
    #[inline(always)]
    fn operand(&mut self, letter: u8) -> Result<u64, Error> {
        match self.code.peek_short() {
            Some((tag, value, length))
                if value < self.limits[usize::from(letter % 64)][usize::from(tag)].into() =>
            {
                self.code.rest = &self.code.rest[length..];
                Ok(value.into())
            }
            _ => self.unusual_operand(letter),
        }
    }

    #[inline(never)]
    fn unusual_operand(&mut self, letter: u8) -> Result<u64, Error> {
        let token = self.code.token()?;
        self.token(letter, token)?;
        Ok(match token {
            Token::Unsigned(number) => number,
            Token::Atom(number) | Token::Label(number) => number.into(),
            _ => 0,
        })
    }

    #[inline(always)]
    fn token(&mut self, letter: u8, token: Token<'_>) -> Result<(), Error> {
        let file = self.file;
        let (in_range, cause) = match (token, letter) {
            (Token::X(number, type_index) | Token::Y(number, type_index), b's' | b'd' | b'm' | b'?') => {
                let known = |index| (index as usize) < file.types.len() || file.types.is_empty();
                (number < REGISTERS && type_index.is_none_or(known), "a register or type is out of range")
            }
            (Token::Atom(index), b's' | b'a' | b'm' | b'N' | b'?') => {
                ((index as usize) < file.atoms.len(), "an atom index is out of range")
            }
            (Token::Literal(index), b's' | b'm' | b'?') => {
                ((index as usize) < file.literals.len(), "a literal index is out of range")
            }
            (Token::FloatRegister(number), b'r' | b'm') => {
                (number < REGISTERS, "a float register is out of range")
            }
            (Token::Integer(_) | Token::BigInteger(_) | Token::Nil, b's' | b'm' | b'?')
            | (Token::Unsigned(_), b'u' | b'?')
            | (Token::Alloc { .. }, b'h')
            | (Token::Label(0), b'f' | b'?')
            | (Token::Label(_), b'c') => return Ok(()),
            (Token::Label(number), b'L' | b'f' | b'?') => return self.claim(number),
            (Token::Unsigned(value), b'b') => (value <= 255, "an arity is above 255"),
            (Token::Unsigned(value), b'v') => (value <= REGISTERS.into(), "a register count is too large"),
            (Token::Unsigned(value), b'h') => (value <= u32::MAX.into(), "a heap need is too large"),
            (Token::Unsigned(index), b'i') => {
                (index < file.imports.len() as u64, "an import index is out of range")
            }
            (Token::Unsigned(index), b'n' | b'N') => {
                (index < file.lambdas.len() as u64, "a lambda index is out of range")
            }
            (Token::Unsigned(index), b'l') => {
                let stripped = file.lines.files.is_empty();
                (index <= file.lines.items.len() as u64 || stripped, "a line index is out of range")
            }
            _ => (false, "an operand is of the wrong kind"),
        };
        self.code.require(in_range, cause)
    }

    /// Checks operands that must agree with each other or with a table.
    #[inline]
    fn agreement(&mut self, opcode: Opcode, operands: &[u64; 8]) -> Result<(), Error> {
        let file = self.file;
        let takes = |import: u64, arity: u64| {
            (u64::from(file.imports[import as usize].arity) == arity, "an import has the wrong arity")
        };
        let (agree, cause) = match (opcode, operands) {
            (Opcode::Call | Opcode::CallLast | Opcode::CallOnly, &[arity, to, ..]) => {
                let earlier = self.labels.get_mut(to as usize).map(|label| label.called.replace(arity as u8));
                let agree = earlier.is_some_and(|earlier| earlier.is_none_or(|other| other == arity as u8));
                (agree, "a call does not match a function")
            }
            (Opcode::CallExt | Opcode::CallExtLast | Opcode::CallExtOnly, &[arity, import, ..]) => {
                takes(import, arity)
            }
            (Opcode::Bif0, &[import, ..]) => takes(import, 0),
            (Opcode::Bif1, &[_, import, ..]) | (Opcode::GcBif1, &[_, _, import, ..]) => takes(import, 1),
            (Opcode::Bif2, &[_, import, ..]) | (Opcode::GcBif2, &[_, _, import, ..]) => takes(import, 2),
            (Opcode::Bif3, &[_, import, ..]) | (Opcode::GcBif3, &[_, _, import, ..]) => takes(import, 3),
            (Opcode::MakeFun3, &[lambda, _, free, ..]) => (
                u64::from(file.lambdas[lambda as usize].free_count) == free,
                "a fun has the wrong environment size",
            ),
            (Opcode::BsMatchString, &[_, _, bits, offset, ..]) => (
                offset.saturating_add(bits.div_ceil(8)) <= file.strings.len() as u64,
                "a string is out of range",
            ),
            _ => return Ok(()),
        };
        self.code.require(agree, cause)
    }

    /// Checks what can be known only when every label has been seen.
    fn label_uses(&self) -> Result<(), Error> {
        let is_entry = |number: u32, arity: u32| {
            let label = self.labels.get(number as usize);
            let function = label.and_then(|label| self.functions.get(label.owner as usize));
            function.is_some_and(|function| function.entry_label == number && function.arity == arity)
        };
        for (number, label) in (0..).zip(&self.labels) {
            self.code.require(label.defined || label.owner == NO_FUNCTION, "a label is not defined")?;
            let callable = label.called.is_none_or(|arity| is_entry(number, arity.into()));
            self.code.require(callable, "a call does not match a function")?;
        }
        if !self.file.exports.iter().all(|export| is_entry(export.label, export.arity)) {
            return Err(Error::Corrupt { chunk: "ExpT", cause: "an export does not match a function" });
        }
        if !self.file.lambdas.iter().all(|lambda| is_entry(lambda.label, lambda.arity)) {
            return Err(Error::Corrupt { chunk: "FunT", cause: "a lambda does not match a function" });
        }
        Ok(())
    }
}
