//! How operations and their attributes are written, as words separated by dots.

use purlin_term::{Atom, Term};

use crate::{Constant, Kinds, Type};

pub(crate) trait Spelled: Sized {
    fn write(&self, words: &mut Vec<String>);
    fn read<'a>(words: &mut impl Iterator<Item = &'a str>) -> Option<Self>;
}

/// Declares enums together with their spelling.
macro_rules! spelled {
    ($($(#[$outer:meta])* pub enum $name:ident {
        $($(#[$inner:meta])* $variant:ident $word:literal $(($($field:ident: $type:ty),*))?,)*
    })*) => {$(
        $(#[$outer])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$inner])* $variant $({ $($field: $type),* })?,)*
        }

        impl Spelled for $name {
            fn write(&self, words: &mut Vec<String>) {
                match self {
                    $($name::$variant $({ $($field),* })? => {
                        words.push($word.into());
                        $($($field.write(words);)*)?
                    })*
                }
            }

            fn read<'a>(words: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
                match words.next()? {
                    $($word => Some($name::$variant $({ $($field: <$type>::read(words)?),* })?),)*
                    _ => None,
                }
            }
        }
    )*};
}

macro_rules! as_displayed {
    ($($type:ty)*) => {$(
        impl Spelled for $type {
            fn write(&self, words: &mut Vec<String>) {
                words.push(self.to_string());
            }

            fn read<'a>(words: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
                words.next()?.parse().ok()
            }
        }
    )*};
}

as_displayed!(bool u32 u64 i64);

/// Larger sets come first, so that they are preferred when writing.
const KINDS: [(&str, Kinds); 22] = [
    ("any", Kinds::ANY),
    ("pointer", Kinds::POINTER),
    ("boxed", Kinds::BOXED),
    ("tuple", Kinds::TUPLE),
    ("record", Kinds::RECORD),
    ("map", Kinds::MAP),
    ("flat_map", Kinds::FLAT_MAP),
    ("fun", Kinds::FUN),
    ("bits", Kinds::BITS),
    ("heap_bits", Kinds::HEAP_BITS),
    ("cursor", Kinds::CURSOR),
    ("float", Kinds::FLOAT),
    ("big", Kinds::BIG),
    ("reference", Kinds::REFERENCE),
    ("external_pid", Kinds::EXTERNAL_PID),
    ("external_port", Kinds::EXTERNAL_PORT),
    ("cons", Kinds::CONS),
    ("small", Kinds::SMALL),
    ("atom", Kinds::ATOM),
    ("nil", Kinds::NIL),
    ("pid", Kinds::PID),
    ("port", Kinds::PORT),
];

impl Spelled for Kinds {
    fn write(&self, words: &mut Vec<String>) {
        let mut rest = *self;
        let mut names: Vec<String> = Vec::new();
        for (name, kinds) in KINDS {
            if kinds.within(rest) {
                rest = rest & !kinds;
                names.push(name.into());
            }
        }
        names.extend((rest != Kinds::EMPTY || names.is_empty()).then(|| rest.0.to_string()));
        words.push(names.join("|"));
    }

    fn read<'a>(words: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        let one = |name: &str| {
            KINDS
                .iter()
                .find(|kinds| kinds.0 == name)
                .map(|kinds| kinds.1)
                .or_else(|| name.parse().ok().map(Kinds))
        };
        words.next()?.split('|').try_fold(Kinds::EMPTY, |all, name| Some(all | one(name)?))
    }
}

impl Spelled for Type {
    fn write(&self, words: &mut Vec<String>) {
        self.kinds.write(words);
        let known =
            [(self.min, Type::ANY.min), (self.max, Type::ANY.max), (self.arity.map_or(-1, i64::from), -1)];
        words.extend(
            known.map(|(value, unknown)| if value == unknown { "_".into() } else { value.to_string() }),
        );
    }

    fn read<'a>(words: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        let kinds = Kinds::read(words)?;
        let (min, max) =
            (i64::read(words).unwrap_or(Type::ANY.min), i64::read(words).unwrap_or(Type::ANY.max));
        Some(Type { kinds, min, max, arity: u32::read(words) })
    }
}

/// Any constant can be written, but only small integers, `[]` and quoted atoms can be read.
impl Spelled for Constant {
    fn write(&self, words: &mut Vec<String>) {
        words.push(match (self.0.as_atom(), self.0.as_catch()) {
            (Some(atom), _) => format!("'{atom}'"),
            (_, Some(position)) => format!("#catch{position}"),
            _ => self.0.to_string(),
        });
    }

    fn read<'a>(words: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        let term = match words.next()? {
            "[]" => Term::NIL,
            word if word.starts_with('\'') => Atom::new(word.trim_matches('\'')).ok()?.term(),
            word => Term::small(word.parse().ok()?)?,
        };
        Some(Constant(term))
    }
}
