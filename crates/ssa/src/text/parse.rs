use foldhash::HashMap;

use super::Spelled;
use crate::{Block, Constant, Function, Op, Repr, Value};

#[derive(Default)]
struct Parser<'a> {
    function: Function,
    blocks: HashMap<&'a str, Block>,
    values: HashMap<&'a str, Value>,
    current: Option<Block>,
}

/// Reads the text form, in which a value is defined on an earlier line than its uses.
/// The error is the line that makes no sense.
pub fn parse(text: &str) -> Result<Function, String> {
    let mut parser = Parser::default();
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        parser.line(line).ok_or_else(|| line.to_owned())?;
    }
    Ok(parser.function)
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

impl<'a> Parser<'a> {
    fn line(&mut self, line: &'a str) -> Option<()> {
        if let Some((header, temperature)) = line.split_once("):") {
            let (name, params) = header.split_once('(')?;
            let block = self.block(name);
            self.function[block].is_cold = temperature.trim() == "cold";
            for param in items(params) {
                let repr = match &param[..1] {
                    "f" => Repr::Float,
                    "w" => Repr::Word,
                    _ => Repr::Term,
                };
                self.values.insert(param, self.function.add_param(block, repr));
            }
            self.current = Some(block);
            return Some(());
        }
        let (line, successors) = line.split_once("->").unwrap_or((line, ""));
        let (result, line) = line.split_once(" = ").unwrap_or(("", line));
        let (op, args) = line.split_once(' ').unwrap_or((line, ""));
        let args = items(args).map(|arg| self.value(arg)).collect::<Option<Vec<_>>>()?;
        let block = self.current?;
        self.values.insert(result, self.function.append(block, Op::read(&mut op.split('.'))?, &args));
        self.function[block].successors = items(successors).map(|name| self.block(name)).collect();
        Some(())
    }

    fn block(&mut self, name: &'a str) -> Block {
        *self.blocks.entry(name).or_insert_with(|| self.function.new_block(false))
    }

    fn value(&mut self, word: &str) -> Option<Value> {
        if let Some(float) = word.strip_suffix('f') {
            return Some(self.function.float(float.parse().ok()?));
        }
        if let Some(bits) = word.strip_suffix('w') {
            return Some(self.function.word(bits.parse().ok()?));
        }
        let known = self.values.get(word).copied();
        known.or_else(|| Some(self.function.constant(Constant::read(&mut [word].into_iter())?.0)))
    }
}
