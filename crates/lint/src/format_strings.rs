//! Calls of `io:format` and its relatives.

use purlin_syntax::ast::*;
use purlin_syntax::{Describe, evaluate};
use purlin_term::{Atom, Heap, Term, atom};

use crate::Linter;

/// How many arguments a format takes, or what is wrong with it.
fn arguments_needed(format: &str) -> Result<usize, String> {
    let (mut needed, mut characters) = (0, format.chars().peekable());
    while characters.any(|character| character == '~') {
        characters.next_if_eq(&'-');
        for field in 0..3 {
            if field > 0 && characters.next_if_eq(&'.').is_none() {
                break;
            }
            if characters.next_if_eq(&'*').is_some() {
                needed += 1;
            } else if field == 2 {
                characters.next();
            } else {
                while characters.next_if(char::is_ascii_digit).is_some() {}
            }
        }
        let mut modifiers = Vec::new();
        while let Some(modifier) = characters.next_if(|next| "tlkK".contains(*next)) {
            if modifiers.contains(&modifier) {
                return Err(format!("repeated modifier {modifier}"));
            }
            modifiers.push(modifier);
        }
        let control = characters.next().ok_or("truncated")?;
        let allows = |modifier: char| match modifier {
            't' => "cpPswW",
            'l' => "pP",
            _ => "pPwW",
        };
        if let Some(modifier) = modifiers.iter().find(|&&modifier| !allows(modifier).contains(control)) {
            return Err(format!("invalid modifier/control combination ~{modifier}{control}"));
        }
        if let Some(pair) =
            ["lt", "Kk"].iter().find(|pair| pair.chars().all(|modifier| modifiers.contains(&modifier)))
        {
            return Err(format!("conflicting modifiers ~{pair}{control}"));
        }
        needed += usize::from(modifiers.contains(&'K'))
            + match control {
                '~' | 'n' => 0,
                'c' | 'f' | 'e' | 'g' | 's' | 'w' | 'p' | 'b' | 'B' | '#' | '+' | 'i' => 1,
                'W' | 'P' | 'x' | 'X' => 2,
                _ => return Err(format!("invalid control ~{control}")),
            };
    }
    Ok(needed)
}

enum Length {
    Known(usize),
    Unknown,
    NoList,
}

fn length_of(mut list: &Expr) -> Length {
    let mut length = 0;
    loop {
        match &list.kind {
            ExprKind::List(elements, tail) => (length, list) = (length + elements.len(), tail),

            ExprKind::String(text) if length == 0 => return Length::Known(text.chars().count()),
            ExprKind::Nil => return Length::Known(length),
            ExprKind::Atom(_) | ExprKind::Integer(_) | ExprKind::Float(_) => return Length::NoList,
            _ => return Length::Unknown,
        }
    }
}

fn counted(count: usize) -> Constant {
    if count == 1 {
        Constant::build("1 argument")
    } else {
        Constant::build(vec![&*count.to_string(), " arguments"])
    }
}

impl Linter<'_> {
    fn format_warning(&mut self, anno: Anno, level: i64, text: &str, values: Vec<impl Describe>) {
        if self.options.format_level() >= level {
            self.warn(anno, (atom!("format_error"), (text, values)));
        }
    }

    pub(crate) fn check_format(&mut self, anno: Anno, module: Atom, arguments: &[Expr]) {
        let plain = |linter: &mut Self, anno, level, text| {
            linter.format_warning(anno, level, text, Vec::<Atom>::new())
        };
        let (format, values) = match (module.text(), arguments) {
            (_, [format]) => (format, None),
            (_, [format, values]) | ("io", [_, format, values]) | (_, [format, values, _]) => {
                (format, Some(values))
            }
            _ => return plain(self, anno, 1, "format call with wrong number of arguments"),
        };
        let heap = Heap::new();
        let text = evaluate::literal(&heap, format).and_then(|text: Term<'_>| {
            let from_binary = || Some(text.as_binary()?.iter().copied().map(char::from).collect());
            text.decode().or_else(from_binary).or_else(|| Some(text.as_atom()?.text().to_owned()))
        });
        let given = match values.map(|values| (values.anno, length_of(values))) {
            Some((place, Length::NoList)) => return plain(self, place, 1, "format arguments not a list"),
            Some((place, Length::Unknown)) => {
                return plain(self, place, 2, "format arguments perhaps not a list");
            }
            Some((_, Length::Known(length))) => length,
            None => 0,
        };
        let needed = match text.as_deref().map(arguments_needed) {
            None => return plain(self, format.anno, 2, "format string not a textual constant"),
            Some(Err(fault)) => {
                return self.format_warning(format.anno, 1, "format string invalid (~ts)", vec![fault]);
            }
            Some(Ok(needed)) => needed,
        };
        let place = values.map_or(format.anno, |values| values.anno);
        let (wanted, counts) = match needed {
            _ if needed == given => return,
            0 => ("an empty argument list", vec![]),
            _ => ("an argument list with ~s", vec![counted(needed)]),
        };
        let found = match given {
            0 if values.is_none() => "no argument list is given",
            0 => "the argument list is empty",
            _ if given < needed => "the argument list contains only ~s",
            _ => "the argument list contains ~s",
        };
        let counts: Vec<_> = counts.into_iter().chain((given > 0).then(|| counted(given))).collect();
        self.format_warning(
            place,
            1,
            &format!("the format string requires {wanted}, but {found}"),
            counts.iter().collect(),
        );
    }
}
