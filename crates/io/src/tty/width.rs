//! How many columns characters take.

use purlin_term::iodata::IoData;
use purlin_term::{Term, atom};
use purlin_vm::{BifResult, Context, Raise, bif};
use unicode_width::UnicodeWidthChar;

#[bif("prim_tty:isprint/1", pure)]
fn isprint(code: u32) -> bool {
    char::from_u32(code).is_some_and(|character| !character.is_control())
}

fn width_reply(cx: &Context, width: Option<usize>) -> Term<'_> {
    width.map_or_else(|| cx.make((atom::ERROR, atom!("not_printable"))), Term::size)
}

#[bif("prim_tty:wcwidth/1", pure)]
fn wcwidth(cx: &Context, code: u32) -> Term<'_> {
    width_reply(cx, char::from_u32(code).and_then(char::width))
}

#[bif("prim_tty:sizeof_wchar/0", pure)]
fn sizeof_wchar() -> usize {
    size_of::<char>()
}

#[bif("prim_tty:wcswidth/1", pure)]
fn wcswidth<'a>(cx: &'a Context, wide: IoData<'a>) -> BifResult<'a> {
    let (codes, []) = wide.as_chunks() else { return Err(Raise::BADARG) };
    let codes = codes.iter().map(|&code| u32::from_ne_bytes(code)).take_while(|&code| code != 0);
    Ok(width_reply(cx, codes.map(|code| char::from_u32(code)?.width()).sum()))
}
