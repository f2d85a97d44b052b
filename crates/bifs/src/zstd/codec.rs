//! Safe types for libzstd. `zstd-safe` can neither read parameters back nor decode a frame's header.

use std::ffi::CStr;
use std::ptr::NonNull;
use std::sync::Arc;

use zstd_sys::*;

/// The error is the library's description.
pub type Outcome<T> = Result<T, &'static CStr>;

const NO_MEMORY: &CStr = c"Allocation error : not enough memory";

fn checked(code: usize) -> Outcome<usize> {
    // SAFETY: any code may be asked about, and the names are static.
    unsafe { if ZSTD_isError(code) == 0 { Ok(code) } else { Err(CStr::from_ptr(ZSTD_getErrorName(code))) } }
}

macro_rules! owners {
    ($($name:ident($raw:ty) $free:ident;)*) => {$(
        pub struct $name(NonNull<$raw>);
        // SAFETY: the library keeps no state for a thread, and changes an object only through `&mut`.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: the object is ours alone.
                unsafe { $free(self.0.as_ptr()) };
            }
        }
    )*};
}

owners! {
    Compressor(ZSTD_CCtx) ZSTD_freeCCtx;
    Decompressor(ZSTD_DCtx) ZSTD_freeDCtx;
    ForCompressing(ZSTD_CDict) ZSTD_freeCDict;
    ForDecompressing(ZSTD_DDict) ZSTD_freeDDict;
}

/// A dictionary that has been digested for one direction.
pub enum Dictionary {
    Compressing(ForCompressing),
    Decompressing(ForDecompressing),
}

impl Dictionary {
    /// It is for compressing if there is a level.
    pub fn new(bytes: &[u8], level: Option<i32>) -> Option<Dictionary> {
        let (start, size) = (bytes.as_ptr().cast(), bytes.len());
        // SAFETY: the bytes are copied.
        Some(unsafe {
            match level {
                Some(level) => {
                    Self::Compressing(ForCompressing(NonNull::new(ZSTD_createCDict(start, size, level))?))
                }
                None => Self::Decompressing(ForDecompressing(NonNull::new(ZSTD_createDDict(start, size))?)),
            }
        })
    }

    pub fn id(&self) -> u32 {
        // SAFETY: the dictionary is alive.
        unsafe {
            match self {
                Self::Compressing(it) => ZSTD_getDictID_fromCDict(it.0.as_ptr()),
                Self::Decompressing(it) => ZSTD_getDictID_fromDDict(it.0.as_ptr()),
            }
        }
    }
}

pub fn dictionary_id(dictionary: &[u8]) -> u32 {
    // SAFETY: it reads no more than the given length.
    unsafe { ZSTD_getDictID_fromDict(dictionary.as_ptr().cast(), dictionary.len()) }
}

pub fn frame_header(frame: &[u8]) -> Outcome<ZSTD_FrameHeader> {
    // SAFETY: all zeros is a valid header, and no more than the given length is read.
    unsafe {
        let mut header = std::mem::zeroed();
        match checked(ZSTD_getFrameHeader(&mut header, frame.as_ptr().cast(), frame.len()))? {
            0 => Ok(header),
            _ => Err(c"Src size is incorrect"),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Parameter {
    Compressing(ZSTD_cParameter),
    Decompressing(ZSTD_dParameter),
}

enum Engine {
    Compressing(Compressor),
    Decompressing(Decompressor),
}

pub struct Codec {
    engine: Engine,
    /// Keeps alive what the engine points to.
    dictionary: Option<Arc<Dictionary>>,
}

/// What one call of [`Codec::step`] did.
pub struct Step {
    pub consumed: usize,
    pub has_more_output: bool,
}

const WRONG_DIRECTION: &CStr = c"Unsupported parameter";

impl Codec {
    pub fn new(compresses: bool) -> Outcome<Codec> {
        // SAFETY: they take no arguments.
        let engine = unsafe {
            match compresses {
                true => NonNull::new(ZSTD_createCCtx()).map(Compressor).map(Engine::Compressing),
                false => NonNull::new(ZSTD_createDCtx()).map(Decompressor).map(Engine::Decompressing),
            }
        };
        Ok(Codec { engine: engine.ok_or(NO_MEMORY)?, dictionary: None })
    }

    pub fn compresses(&self) -> bool {
        matches!(self.engine, Engine::Compressing(_))
    }

    pub fn load_dictionary(&mut self, bytes: &[u8]) -> Outcome<usize> {
        let (start, size) = (bytes.as_ptr().cast(), bytes.len());
        // SAFETY: the bytes are copied.
        checked(unsafe {
            match &self.engine {
                Engine::Compressing(it) => ZSTD_CCtx_loadDictionary(it.0.as_ptr(), start, size),
                Engine::Decompressing(it) => ZSTD_DCtx_loadDictionary(it.0.as_ptr(), start, size),
            }
        })
    }

    pub fn share_dictionary(&mut self, dictionary: &Arc<Dictionary>) -> Outcome<usize> {
        // SAFETY: the dictionary is kept until another replaces it.
        let code = unsafe {
            match (&self.engine, &**dictionary) {
                (Engine::Compressing(it), Dictionary::Compressing(shared)) => {
                    ZSTD_CCtx_refCDict(it.0.as_ptr(), shared.0.as_ptr())
                }
                (Engine::Decompressing(it), Dictionary::Decompressing(shared)) => {
                    ZSTD_DCtx_refDDict(it.0.as_ptr(), shared.0.as_ptr())
                }
                _ => return Err(WRONG_DIRECTION),
            }
        };
        checked(code).inspect(|_| self.dictionary = Some(dictionary.clone()))
    }

    pub fn set(&mut self, parameter: Parameter, value: i32) -> Outcome<usize> {
        // SAFETY: the engine is alive.
        checked(unsafe {
            match (&self.engine, parameter) {
                (Engine::Compressing(it), Parameter::Compressing(key)) => {
                    ZSTD_CCtx_setParameter(it.0.as_ptr(), key, value)
                }
                (Engine::Decompressing(it), Parameter::Decompressing(key)) => {
                    ZSTD_DCtx_setParameter(it.0.as_ptr(), key, value)
                }
                _ => return Err(WRONG_DIRECTION),
            }
        })
    }

    pub fn get(&mut self, parameter: Parameter) -> Outcome<i32> {
        let mut value = 0;
        // SAFETY: the engine is alive.
        checked(unsafe {
            match (&self.engine, parameter) {
                (Engine::Compressing(it), Parameter::Compressing(key)) => {
                    ZSTD_CCtx_getParameter(it.0.as_ptr(), key, &mut value)
                }
                (Engine::Decompressing(it), Parameter::Decompressing(key)) => {
                    ZSTD_DCtx_getParameter(it.0.as_ptr(), key, &mut value)
                }
                _ => return Err(WRONG_DIRECTION),
            }
        })?;
        Ok(value)
    }

    pub fn pledge_size(&mut self, size: u64) -> Outcome<usize> {
        let Engine::Compressing(it) = &self.engine else { return Err(WRONG_DIRECTION) };
        // SAFETY: the engine is alive.
        checked(unsafe { ZSTD_CCtx_setPledgedSrcSize(it.0.as_ptr(), size) })
    }

    /// Forgets the stream, and keeps the parameters and the dictionary.
    pub fn reset(&mut self) -> Outcome<usize> {
        let what = ZSTD_ResetDirective::ZSTD_reset_session_only;
        // SAFETY: the engine is alive.
        checked(unsafe {
            match &self.engine {
                Engine::Compressing(it) => ZSTD_CCtx_reset(it.0.as_ptr(), what),
                Engine::Decompressing(it) => ZSTD_DCtx_reset(it.0.as_ptr(), what),
            }
        })
    }

    /// Replaces what `output` holds, within its capacity.
    pub fn step(&mut self, input: &[u8], output: &mut Vec<u8>, end: ZSTD_EndDirective) -> Outcome<Step> {
        let mut from = ZSTD_inBuffer { src: input.as_ptr().cast(), size: input.len(), pos: 0 };
        let mut to = ZSTD_outBuffer { dst: output.as_mut_ptr().cast(), size: output.capacity(), pos: 0 };
        // SAFETY: the library stays within the two buffers, and fills the output up to `pos`.
        unsafe {
            let has_more_output = match &self.engine {
                Engine::Compressing(it) => {
                    checked(ZSTD_compressStream2(it.0.as_ptr(), &mut to, &mut from, end))? > 0
                }
                // It stops after each frame.
                Engine::Decompressing(it) => loop {
                    let wanted = checked(ZSTD_decompressStream(it.0.as_ptr(), &mut to, &mut from))?;
                    if to.pos == to.size || from.pos == from.size {
                        break wanted > 0 && to.pos == to.size;
                    }
                },
            };
            output.set_len(to.pos);
            Ok(Step { consumed: from.pos, has_more_output })
        }
    }
}
