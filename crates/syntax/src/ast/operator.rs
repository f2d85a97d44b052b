//! Operators.

use std::sync::LazyLock;

use purlin_term::Atom;

macro_rules! operators {
    ($type:ident { $($name:ident $text:literal)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $type { $($name),* }

        impl $type {
            pub fn text(self) -> &'static str {
                match self { $($type::$name => $text),* }
            }

            /// The operator's name, which most also have as a function of `erlang`.
            pub fn atom(self) -> Atom {
                static ATOMS: LazyLock<Vec<Atom>> = LazyLock::new(|| vec![$(Atom::named($text)),*]);
                ATOMS[self as usize]
            }

            pub fn from_text(text: &str) -> Option<$type> {
                match text { $($text => Some($type::$name),)* _ => None }
            }
        }
    };
}

operators!(UnaryOp { Plus "+" Minus "-" Bnot "bnot" Not "not" });

operators!(BinaryOp {
    Add "+" Subtract "-" Multiply "*" Divide "/" Div "div" Rem "rem"
    Band "band" Bor "bor" Bxor "bxor" Bsl "bsl" Bsr "bsr"
    And "and" Or "or" Xor "xor" AndAlso "andalso" OrElse "orelse"
    Equal "==" NotEqual "/=" ExactEqual "=:=" ExactNotEqual "=/="
    Less "<" LessOrEqual "=<" Greater ">" GreaterOrEqual ">="
    Append "++" Remove "--" Send "!"
});

impl BinaryOp {
    pub fn is_arithmetic(self) -> bool {
        self as u8 <= BinaryOp::Bsr as u8
    }

    pub fn is_comparison(self) -> bool {
        (BinaryOp::Equal as u8..=BinaryOp::GreaterOrEqual as u8).contains(&(self as u8))
    }
}
