//! A safe face on PCRE2.

use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pcre2_sys::*;

/// A pattern is compiled to machine code once it has been run over about this many bytes.
const JIT_AFTER_BYTES: usize = 1 << 12;
/// What each run counts for besides its subject.
const RUN_BYTES: usize = 128;
/// The compiler recurses for each level of parentheses.
const DEEPEST_NESTING: u32 = 2000;
const JIT_STACK_BYTES: usize = 1 << 20;
/// A matcher that has grown past this is not kept for the next match.
const KEPT_MATCHER_BYTES: usize = 1 << 18;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Syntax {
    pub flags: u32,
    /// 0 leaves this and `bsr` at their defaults.
    pub newline: u32,
    pub bsr: u32,
}

pub struct SyntaxError {
    pub message: String,
    pub offset: usize,
}

struct Code(NonNull<pcre2_code_8>);

// SAFETY: PCRE2 only reads a compiled pattern while matching, and we change none once it is shared.
unsafe impl Send for Code {}
// SAFETY: as above.
unsafe impl Sync for Code {}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: this owns the pattern.
        unsafe { pcre2_code_free_8(self.0.as_ptr()) }
    }
}

pub struct Regex {
    interpreted: Code,
    native: OnceLock<Option<Code>>,
    work: AtomicUsize,
    /// Not counting the whole match.
    pub groups: usize,
    /// The named groups and their numbers, in order of name.
    pub names: Vec<(Box<[u8]>, usize)>,
    /// Whether subjects must be UTF-8, which the pattern itself may ask for.
    pub utf: bool,
    /// Whether CR LF counts as one newline.
    pub crlf: bool,
    pub newline: u32,
    pub bsr: u32,
    pub bytes: usize,
}

impl Regex {
    pub fn new(pattern: &[u8], syntax: Syntax) -> Result<Regex, SyntaxError> {
        let (mut error, mut offset) = (0, 0);
        // SAFETY: every pointer is valid for the length given with it, and the context is freed once.
        // Each item of `pattern_info` is read into the type that its manual gives.
        unsafe {
            let context = pcre2_compile_context_create_8(null_mut());
            assert!(!context.is_null(), "out of memory");
            pcre2_set_newline_8(context, if syntax.newline == 0 { PCRE2_NEWLINE_LF } else { syntax.newline });
            pcre2_set_bsr_8(context, if syntax.bsr == 0 { PCRE2_BSR_UNICODE } else { syntax.bsr });
            pcre2_set_parens_nest_limit_8(context, DEEPEST_NESTING);
            let code = pcre2_compile_8(
                readable(pattern),
                pattern.len(),
                syntax.flags,
                &mut error,
                &mut offset,
                context,
            );
            pcre2_compile_context_free_8(context);
            let Some(interpreted) = NonNull::new(code).map(Code) else {
                let mut text = [0; 256];
                let length = pcre2_get_error_message_8(error, text.as_mut_ptr(), text.len()).max(0);
                return Err(SyntaxError {
                    message: String::from_utf8_lossy(&text[..length as usize]).into(),
                    offset,
                });
            };
            let number = |item| info::<u32>(code, item) as usize;
            let (table, width) =
                (info::<usize>(code, PCRE2_INFO_NAMETABLE) as *const u8, number(PCRE2_INFO_NAMEENTRYSIZE));
            let names = (0..number(PCRE2_INFO_NAMECOUNT)).map(|index| {
                let entry = std::slice::from_raw_parts(table.add(index * width), width);
                let name = entry[2..].iter().copied().take_while(|&byte| byte != 0).collect();
                (name, u16::from_be_bytes([entry[0], entry[1]]).into())
            });
            Ok(Regex {
                interpreted,
                native: OnceLock::new(),
                work: AtomicUsize::new(0),
                groups: number(PCRE2_INFO_CAPTURECOUNT),
                names: names.collect(),
                utf: info::<u32>(code, PCRE2_INFO_ALLOPTIONS) & PCRE2_UTF != 0,
                crlf: matches!(
                    info(code, PCRE2_INFO_NEWLINE),
                    PCRE2_NEWLINE_CRLF | PCRE2_NEWLINE_ANY | PCRE2_NEWLINE_ANYCRLF
                ),
                newline: info(code, PCRE2_INFO_NEWLINE),
                bsr: info(code, PCRE2_INFO_BSR),
                bytes: info(code, PCRE2_INFO_SIZE),
            })
        }
    }

    /// The machine code, once running over `bytes` more makes it worth having.
    fn native(&self, bytes: usize) -> Option<&Code> {
        if self.native.get().is_none()
            && self.work.fetch_add(bytes + RUN_BYTES, Relaxed) + bytes < JIT_AFTER_BYTES
        {
            return None;
        }
        // SAFETY: it compiles a copy that no other thread sees yet.
        let compile = || unsafe {
            let copy = Code(NonNull::new(pcre2_code_copy_8(self.interpreted.0.as_ptr()))?);
            (pcre2_jit_compile_8(copy.0.as_ptr(), PCRE2_JIT_COMPLETE) == 0).then_some(copy)
        };
        self.native.get_or_init(compile).as_ref()
    }
}

/// An address that may be read even if there are no bytes, as PCRE2's vector loads assume.
fn readable(bytes: &[u8]) -> *const u8 {
    if bytes.is_empty() { c"".as_ptr().cast() } else { bytes.as_ptr() }
}

/// # Safety
/// `code` is a compiled pattern, and `T` is the type of `item`.
unsafe fn info<T: Default>(code: *const pcre2_code_8, item: u32) -> T {
    let mut value = T::default();
    // SAFETY: the caller's promise.
    unsafe { pcre2_pattern_info_8(code, item, (&raw mut value).cast::<c_void>()) };
    value
}

pub fn version() -> Vec<u8> {
    let mut text = vec![0u8; 64];
    // SAFETY: the manual asks for 24 bytes.
    let length = unsafe { pcre2_config_8(PCRE2_CONFIG_VERSION, text.as_mut_ptr().cast()) };
    text.truncate(length.max(1) as usize - 1);
    text
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Limits {
    pub steps: Option<u32>,
    pub depth: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    NoMatch,
    StepLimit,
    DepthLimit,
    /// The subject or the offset is not valid for this pattern.
    BadSubject,
}

/// The memory that matching needs, which a thread keeps from one match to the next.
struct Scratch {
    data: *mut pcre2_match_data_8,
    context: *mut pcre2_match_context_8,
    stack: *mut pcre2_jit_stack_8,
    pairs: usize,
}

thread_local!(static SCRATCH: std::cell::Cell<Option<Scratch>> = const { std::cell::Cell::new(None) });

impl Scratch {
    fn new(pairs: usize) -> Scratch {
        // SAFETY: these only allocate. With no JIT stack, matching uses a small one of its own.
        unsafe {
            let (data, context) = (
                pcre2_match_data_create_8(pairs as u32, null_mut()),
                pcre2_match_context_create_8(null_mut()),
            );
            assert!(!data.is_null() && !context.is_null(), "out of memory");
            let stack = pcre2_jit_stack_create_8(1 << 15, JIT_STACK_BYTES, null_mut());
            pcre2_jit_stack_assign_8(context, None, stack.cast());
            Scratch { data, context, stack, pairs }
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // SAFETY: this owns all three.
        unsafe {
            pcre2_match_data_free_8(self.data);
            pcre2_match_context_free_8(self.context);
            pcre2_jit_stack_free_8(self.stack);
        }
    }
}

/// Searches of one subject for one pattern.
pub struct Matcher<'m> {
    regex: &'m Regex,
    subject: &'m [u8],
    native: Option<&'m Code>,
    scratch: &'m Scratch,
    /// The subject is known to be valid from here on.
    checked_from: Option<usize>,
}

impl Regex {
    pub fn with_matcher<T>(
        &self,
        subject: &[u8],
        limits: Limits,
        search: impl FnOnce(&mut Matcher<'_>) -> T,
    ) -> T {
        const DEFAULT_LIMIT: u32 = 10_000_000;
        let scratch = SCRATCH.take().filter(|scratch| scratch.pairs > self.groups);
        let scratch = scratch.unwrap_or_else(|| Scratch::new((self.groups + 1).max(32)));
        // SAFETY: the context is live.
        unsafe {
            pcre2_set_match_limit_8(scratch.context, limits.steps.unwrap_or(DEFAULT_LIMIT));
            pcre2_set_depth_limit_8(scratch.context, limits.depth.unwrap_or(DEFAULT_LIMIT));
        }
        // Machine code counts toward the limits differently.
        let native = if limits == Limits::default() { self.native(subject.len()) } else { None };
        let result =
            search(&mut Matcher { regex: self, subject, native, scratch: &scratch, checked_from: None });
        // SAFETY: the match data is live.
        if unsafe { pcre2_get_match_data_heapframes_size_8(scratch.data) } <= KEPT_MATCHER_BYTES {
            SCRATCH.set(Some(scratch));
        }
        result
    }
}

impl Matcher<'_> {
    /// The start and end of each group up to the last that is set. Both are `usize::MAX` in one that is not.
    pub fn find(&mut self, offset: usize, flags: u32) -> Result<&[[usize; 2]], Failure> {
        let (subject, Scratch { data, context, .. }) = (self.subject, self.scratch);
        let on_boundary = subject.get(offset).is_none_or(|byte| byte.leading_ones() != 1);
        let checked = on_boundary && self.checked_from.is_some_and(|from| from <= offset);
        let flags = flags & !PCRE2_NO_UTF_CHECK | if checked { PCRE2_NO_UTF_CHECK } else { 0 };
        // SAFETY: the check of the subject is skipped only where an earlier search made it.
        let run = |code: &Code| unsafe {
            pcre2_match_8(code.0.as_ptr(), readable(subject), subject.len(), offset, flags, *data, *context)
        };
        let native = self.native.map(run).filter(|&status| status != PCRE2_ERROR_JIT_STACKLIMIT);
        match native.unwrap_or_else(|| run(&self.regex.interpreted)) {
            count @ 1.. => {
                self.checked_from.get_or_insert(offset);
                // SAFETY: that many pairs were set, and they stay until the next search.
                Ok(unsafe {
                    std::slice::from_raw_parts(pcre2_get_ovector_pointer_8(*data).cast(), count as usize)
                })
            }
            PCRE2_ERROR_MATCHLIMIT => Err(Failure::StepLimit),
            PCRE2_ERROR_DEPTHLIMIT | PCRE2_ERROR_HEAPLIMIT => Err(Failure::DepthLimit),
            PCRE2_ERROR_UTF8_ERR21..=PCRE2_ERROR_UTF8_ERR1
            | PCRE2_ERROR_BADOFFSET
            | PCRE2_ERROR_BADUTFOFFSET => Err(Failure::BadSubject),
            _ => Err(Failure::NoMatch),
        }
    }
}
