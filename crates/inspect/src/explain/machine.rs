//! Machine code as text.

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, Mnemonic};

/// Each instruction but padding, with the names that belong in it.
pub fn disassemble(offset: usize, bytes: &[u8], names: &[(usize, String)]) -> Vec<String> {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_space_after_operand_separator(true);
    let instructions = Decoder::with_ip(64, bytes, offset as u64, DecoderOptions::NONE).into_iter();
    let lines = instructions.filter(|it| it.mnemonic() != Mnemonic::Nop).map(|instruction| {
        let (mut text, span) = (String::new(), instruction.ip()..instruction.next_ip());
        formatter.format(&instruction, &mut text);
        let names: Vec<_> =
            names.iter().filter(|name| span.contains(&(name.0 as u64))).map(|name| &name.1[..]).collect();
        match names[..] {
            [] => format!("{:4x}  {text}", span.start),
            _ => format!("{:4x}  {text:30}; {}", span.start, names.join(", ")),
        }
    });
    lines.collect()
}
