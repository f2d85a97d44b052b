//! Assembly as the terms of a `.S` file, which OTP's compiler can check and assemble.

use std::fmt::{Display, Formatter, Result};

use purlin_beamfile::{Kinds, Opcode, Type};
use purlin_core::Readable;
use purlin_term::{Atom, Term};

use super::{Arg, Assembly, ENTRY, Function, Instruction, Register};
use crate::fact::{Atoms, Fact, LIST, NUMBER};

fn atom(atom: Atom) -> String {
    Readable(atom.term()).to_string()
}

fn joined(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    items.into_iter().map(|item| item.as_ref().to_owned()).collect::<Vec<_>>().join(",")
}

fn register(register: Register) -> String {
    match register {
        Register::X(number) => format!("{{x,{number}}}"),
        Register::Y(number) => format!("{{y,{number}}}"),
    }
}

/// As the validator's records spell it.
fn type_text(known: Type) -> String {
    let bound = |bound: Option<i64>, infinite: &str| bound.map_or(infinite.into(), |bound| bound.to_string());
    match known.kinds {
        Kinds::INTEGER if known.min.or(known.max).is_some() => {
            return format!(
                "{{t_integer,{{{},{}}}}}",
                bound(known.min, "'-inf'"),
                bound(known.max, "'+inf'")
            );
        }
        Kinds::BITSTRING => return format!("{{t_bitstring,{},false}}", known.unit),
        Kinds::INTEGER => "{t_integer,any}",
        Kinds::FLOAT => "{t_float,any}",
        NUMBER => "{t_number,any}",
        Kinds::ATOM => "{t_atom,any}",
        Kinds::CONS => "{t_cons,any,any}",
        Kinds::NIL => "nil",
        LIST => "{t_list,any,any}",
        Kinds::FUN => "{t_fun,any,any,any}",
        Kinds::MAP => "{t_map,any,any}",
        Kinds::TUPLE => "{t_tuple,0,false,#{}}",
        Kinds::RECORD => "{t_record,nil,#{}}",
        Kinds::PID => "pid",
        Kinds::PORT => "port",
        Kinds::REFERENCE => "reference",
        _ => "any",
    }
    .into()
}

/// The shape that the validator is to check at each call, or to take from a callee.
fn declaration(fact: Fact) -> Option<String> {
    let text = match (fact.arity, fact.atoms) {
        (Some(arity), _) => format!("{{t_tuple,{arity},true,#{{}}}}"),
        (_, Atoms::One(only)) => format!("{{t_atom,[{}]}}", atom(only)),
        (_, Atoms::Booleans) => "{t_atom,[false,true]}".into(),
        _ => type_text(Type { min: None, max: None, ..fact.as_type()? }),
    };
    Some(format!("{{type,{text}}}"))
}

fn constant(term: Term<'_>) -> String {
    let tag = match term {
        _ if term.is_nil() => return "nil".into(),
        _ if term.is_atom() => "atom",
        _ if term.is_integer() => "integer",
        _ if term.is_number() => "float",
        _ => "literal",
    };
    format!("{{{tag},{}}}", Readable(term))
}

impl Assembly<'_, '_> {
    fn arg_text(&self, arg: &Arg<'_>, base: u32) -> String {
        match *arg {
            Arg::Unsigned(value) => value.to_string(),
            Arg::Register(it) => register(it),
            Arg::Typed(it, known) => format!("{{tr,{},{}}}", register(it), type_text(known)),
            Arg::Float(number) => format!("{{fr,{number}}}"),
            Arg::Label(0) => "{f,0}".into(),
            Arg::Label(label) => format!("{{f,{}}}", base + label),
            Arg::Term(term) => constant(term),
            Arg::Import(module, name, arity) => {
                format!("{{extfunc,{},{},{arity}}}", atom(module), atom(name))
            }
            Arg::Entry(id) | Arg::Lambda(id) => format!("{{f,{}}}", self.function(id).label_base + ENTRY),
            Arg::List(ref elements) => {
                format!("{{list,[{}]}}", joined(elements.iter().map(|it| self.arg_text(it, base))))
            }
            Arg::Alloc { words, floats: 0, funs: 0 } => words.to_string(),
            Arg::Alloc { words, floats, funs } => {
                format!("{{alloc,[{{words,{words}}},{{floats,{floats}}},{{funs,{funs}}}]}}")
            }
            Arg::String(bytes) => format!("{{string,<<{}>>}}", joined(bytes.iter().map(u8::to_string))),
            Arg::Line(at) => self.location(at).map_or("[]".into(), |(file, line)| {
                format!("[{{location,{},{line}}}]", Readable(purlin_term::Heap::new().string(file)))
            }),
            Arg::Flags(flags) => format!("{{field_flags,{}}}", Readable(flags)),
            Arg::Frame(..) => unreachable!("frames have their sizes by now"),
        }
    }

    fn commands_text(&self, mut list: &[Arg<'_>]) -> String {
        let mut commands = Vec::new();
        while let [Arg::Term(name), rest @ ..] = list {
            let count = match name.as_atom().map_or("", Atom::text) {
                "ensure_exactly" | "skip" => 1,
                "ensure_at_least" => 2,
                "=:=" => 3,
                _ => 5,
            };
            let text = |(index, arg): (usize, &Arg<'_>)| match arg {
                Arg::Term(flags) if index == 1 => format!("{{literal,{}}}", Readable(*flags)),
                _ => self.arg_text(arg, 0),
            };
            commands.push(format!(
                "{{{},{}}}",
                Readable(*name),
                joined(rest[..count].iter().enumerate().map(text))
            ));
            list = &rest[count..];
        }
        format!("{{commands,[{}]}}", joined(commands))
    }

    fn instruction_text(&self, Instruction { opcode, args }: &Instruction<'_>, base: u32) -> String {
        use Opcode::*;
        let (name, text): (_, Vec<_>) =
            (opcode.name(), args.iter().map(|arg| self.arg_text(arg, base)).collect());
        let but_last =
            |start: usize| format!("[{}],{}", joined(&text[start..text.len() - 1]), text[text.len() - 1]);
        let inside = match (opcode, &args[..]) {
            (_, []) => return name.into(),
            (Label, &[Arg::Label(label)]) => format!("label,{}", base + label),
            (Bif0, &[Arg::Import(_, bif, _), _]) => format!("bif,{},{{f,0}},{}", atom(bif), but_last(1)),
            (Bif1 | Bif2 | Bif3, &[_, Arg::Import(_, bif, _), ..]) => {
                format!("bif,{},{},{}", atom(bif), text[0], but_last(2))
            }
            (GcBif1 | GcBif2 | GcBif3, &[_, _, Arg::Import(_, bif, _), ..]) => {
                format!("gc_bif,{},{},{}", atom(bif), joined(&text[..2]), but_last(3))
            }
            (Fadd | Fsub | Fmul | Fdiv | Fnegate | GetRecordField, _) => {
                format!("bif,{name},{},{}", text[0], but_last(1))
            }
            (Raise, _) => format!("bif,raise,{{f,0}},[{}],{{x,0}}", joined(&text)),
            (MakeFun3, _) => format!("{name},{},0,0,{}", text[0], joined(&text[1..])),
            (BsMatch, [_, _, Arg::List(commands)]) => {
                format!("{name},{},{}", joined(&text[..2]), self.commands_text(commands))
            }
            (HasMapFields, _) => format!("test,{name},{}", joined(&text)),
            (
                BsStartMatch3 | BsGetInteger2 | BsGetFloat2 | BsGetBinary2 | BsGetUtf8 | BsGetUtf16
                | BsGetUtf32,
                _,
            ) => {
                let sources = joined([&text[1]].into_iter().chain(&text[3..text.len() - 1]));
                format!("test,{name},{},{},[{sources}],{}", text[0], text[2], text[text.len() - 1])
            }
            _ if name.starts_with("is_") || matches!(opcode, TestArity | BsMatchString | BsSkipBits2) => {
                format!("test,{name},{},[{}]", text[0], joined(&text[1..]))
            }
            (Try | Catch, _) => format!("'{name}',{}", joined(&text)),
            _ => format!("{name},{}", joined(&text)),
        };
        format!("{{{inside}}}")
    }

    fn write_function(&self, out: &mut Formatter<'_>, function: &Function<'_>) -> Result {
        let (name, base) = (function.name, function.label_base);
        writeln!(out, "\n{{function, {}, {}, {}}}.", atom(name.name), name.arity, base + ENTRY)?;
        let has_handlers = function.code.iter().any(|it| matches!(it.opcode, Opcode::Try | Opcode::Catch));
        for (index, instruction) in function.code.iter().enumerate() {
            let indent = if instruction.opcode == Opcode::Label { "  " } else { "    " };
            let mut text = self.instruction_text(instruction, base);
            // Without scopes, OTP's assembler would share code between the inside of a `try` and the outside.
            if has_handlers && instruction.opcode == Opcode::Line && index > 1 {
                let comma = if text.ends_with("[]}") { "" } else { "," };
                text = text.replacen('[', &format!("[{{scope,[{index}]}}{comma}"), 1);
            }
            writeln!(out, "{indent}{text}.")?;
            let mut declare = |index: usize, info: String| {
                writeln!(out, "    {{'%',{{var_info,{{x,{index}}},[{info}]}}}}.")
            };
            match (instruction.opcode, &instruction.args[..]) {
                (Opcode::Label, [Arg::Label(ENTRY)]) => {
                    for (index, &fact) in function.params.iter().enumerate() {
                        let context =
                            (function.accepts_context == Some(index)).then(|| "accepts_match_context".into());
                        context.or(declaration(fact)).map_or(Ok(()), |info| declare(index, info))?;
                    }
                }
                (Opcode::Call, &[_, Arg::Entry(id)])
                    if let Some(info) = declaration(self.function(id).result) =>
                {
                    declare(0, info)?
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl Display for Assembly<'_, '_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let pair = |name, value: &dyn Display| format!("{{{},{value}}}", atom(name));
        let mut exports: Vec<_> =
            self.functions.iter().flatten().filter(|it| it.is_exported).map(|it| it.name).collect();
        exports.sort();
        writeln!(out, "{{module, {}}}.\n", atom(self.name))?;
        writeln!(out, "{{exports, [{}]}}.\n", joined(exports.iter().map(|it| pair(it.name, &it.arity))))?;
        writeln!(
            out,
            "{{attributes, [{}]}}.\n",
            joined(self.attributes.iter().map(|&(name, value)| pair(name, &Readable(value))))
        )?;
        if !self.records.is_empty() {
            let field = |&(name, default): &(Atom, Option<Term<'_>>)| {
                default.map_or(atom(name), |it| pair(name, &Readable(it)))
            };
            let records = self.records.iter();
            let records = records.map(|it| {
                format!("{{{},{},[{}]}}", atom(it.name), it.exported, joined(it.fields.iter().map(field)))
            });
            writeln!(out, "{{records,[{}]}}.\n", joined(records))?;
        }
        writeln!(out, "{{labels, {}}}.", self.labels + 1)?;
        self.functions.iter().flatten().try_for_each(|function| self.write_function(out, function))
    }
}
