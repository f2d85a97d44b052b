//! The `math` module.

use purlin_term::Term;
use purlin_term::number::to_float;
use purlin_vm::{BifResult, Raise, bif};

#[inline(always)]
fn operand(term: Term<'_>) -> BifResult<'_, f64> {
    to_float(term).ok_or(if term.is_number() { Raise::BADARITH } else { Raise::BADARG })
}

/// What the C library has, and Rust's standard library lacks or computes less exactly.
mod c {
    unsafe extern "C" {
        pub safe fn acosh(x: f64) -> f64;
        pub safe fn asinh(x: f64) -> f64;
        pub safe fn atanh(x: f64) -> f64;
        pub safe fn erf(x: f64) -> f64;
        pub safe fn erfc(x: f64) -> f64;
    }
}

macro_rules! functions {
    ($($name:tt $function:ident($($argument:ident),*) $compute:path;)*) => {$(
        #[bif($name, pure)]
        fn $function<'a>($($argument: Term<'a>),*) -> BifResult<'a, f64> {
            let result: f64 = $compute($(operand($argument)?),*);
            result.is_finite().then_some(result).ok_or(Raise::BADARITH)
        }
    )*};
}

functions! {
    "math:acos/1" acos(x) f64::acos;
    "math:acosh/1" acosh(x) c::acosh;
    "math:asin/1" asin(x) f64::asin;
    "math:asinh/1" asinh(x) c::asinh;
    "math:atan/1" atan(x) f64::atan;
    "math:atan2/2" atan2(y, x) f64::atan2;
    "math:atanh/1" atanh(x) c::atanh;
    "math:ceil/1" ceil(x) f64::ceil;
    "math:cos/1" cos(x) f64::cos;
    "math:cosh/1" cosh(x) f64::cosh;
    "math:erf/1" erf(x) c::erf;
    "math:erfc/1" erfc(x) c::erfc;
    "math:exp/1" exp(x) f64::exp;
    "math:floor/1" floor(x) f64::floor;
    "math:fmod/2" fmod(x, y) std::ops::Rem::rem;
    "math:log/1" log(x) f64::ln;
    "math:log10/1" log10(x) f64::log10;
    "math:log2/1" log2(x) f64::log2;
    "math:pow/2" pow(x, y) f64::powf;
    "math:sin/1" sin(x) f64::sin;
    "math:sinh/1" sinh(x) f64::sinh;
    "math:sqrt/1" sqrt(x) f64::sqrt;
    "math:tan/1" tan(x) f64::tan;
    "math:tanh/1" tanh(x) f64::tanh;
}
