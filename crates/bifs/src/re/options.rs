//! The options of `re:compile/2` and `re:run/3`.

use pcre2_sys::*;
use purlin_term::Term;

use super::pcre::{Limits, Syntax};
use crate::support::each_option;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Form {
    #[default]
    Index,
    List,
    Binary,
}

#[derive(Default)]
pub struct Options<'a> {
    /// Without `anchored`, which both compiling and running take.
    pub syntax: Syntax,
    pub anchored: bool,
    pub export: bool,
    /// Whether there is an option that only running takes.
    pub for_running: bool,
    pub run_flags: u32,
    pub global: bool,
    pub report_errors: bool,
    pub offset: usize,
    pub limits: Limits,
    pub capture: Option<Term<'a>>,
    pub form: Form,
}

fn syntax_flag(name: &str) -> Option<u32> {
    Some(match name {
        "caseless" => PCRE2_CASELESS,
        "dollar_endonly" => PCRE2_DOLLAR_ENDONLY,
        "dotall" => PCRE2_DOTALL,
        "dupnames" => PCRE2_DUPNAMES,
        "extended" => PCRE2_EXTENDED,
        "firstline" => PCRE2_FIRSTLINE,
        "multiline" => PCRE2_MULTILINE,
        "never_utf" => PCRE2_NEVER_UTF,
        "no_auto_capture" => PCRE2_NO_AUTO_CAPTURE,
        "no_start_optimize" => PCRE2_NO_START_OPTIMIZE,
        "ucp" => PCRE2_UCP,
        "ungreedy" => PCRE2_UNGREEDY,
        "unicode" => PCRE2_UTF,
        _ => return None,
    })
}

impl<'a> Options<'a> {
    pub fn parse(list: Option<Term<'a>>) -> Option<Options<'a>> {
        let mut options = Options::default();
        each_option(list.unwrap_or(Term::NIL), |name, values| options.accept(name, values))?;
        Some(options)
    }

    pub fn unicode(&self) -> bool {
        self.syntax.flags & PCRE2_UTF != 0
    }

    pub fn anchor_flag(&self) -> u32 {
        if self.anchored { PCRE2_ANCHORED } else { 0 }
    }

    fn accept(&mut self, name: &str, values: &[Term<'a>]) -> Option<()> {
        match (name, values) {
            ("anchored", []) => self.anchored = true,
            ("export", []) => self.export = true,
            ("bsr_anycrlf", []) => self.syntax.bsr = PCRE2_BSR_ANYCRLF,
            ("bsr_unicode", []) => self.syntax.bsr = PCRE2_BSR_UNICODE,
            ("newline", [newline]) => {
                self.syntax.newline = match newline.as_atom()?.text() {
                    "cr" => PCRE2_NEWLINE_CR,
                    "lf" => PCRE2_NEWLINE_LF,
                    "crlf" => PCRE2_NEWLINE_CRLF,
                    "anycrlf" => PCRE2_NEWLINE_ANYCRLF,
                    "any" => PCRE2_NEWLINE_ANY,
                    "nul" => PCRE2_NEWLINE_NUL,
                    _ => return None,
                }
            }
            (_, []) if let Some(flag) = syntax_flag(name) => self.syntax.flags |= flag,
            _ => return self.accept_for_running(name, values),
        }
        Some(())
    }

    fn accept_for_running(&mut self, name: &str, values: &[Term<'a>]) -> Option<()> {
        let count = |term: &Term<'_>| u32::try_from(term.decode::<i32>()?).ok();
        self.for_running = true;
        match (name, values) {
            ("global", []) => self.global = true,
            ("report_errors", []) => self.report_errors = true,
            ("notbol", []) => self.run_flags |= PCRE2_NOTBOL,
            ("noteol", []) => self.run_flags |= PCRE2_NOTEOL,
            ("notempty", []) => self.run_flags |= PCRE2_NOTEMPTY,
            ("notempty_atstart", []) => self.run_flags |= PCRE2_NOTEMPTY_ATSTART,
            ("offset", [offset]) => self.offset = count(offset)? as usize,
            ("match_limit", [limit]) => self.limits.steps = Some(count(limit)?),
            ("match_limit_recursion", [limit]) => self.limits.depth = Some(count(limit)?),
            ("capture", &[groups]) => self.capture = Some(groups),
            ("capture", &[groups, form]) => {
                self.capture = Some(groups);
                self.form = match form.as_atom()?.text() {
                    "index" => Form::Index,
                    "list" => Form::List,
                    "binary" => Form::Binary,
                    _ => return None,
                }
            }
            _ => return None,
        }
        Some(())
    }
}
