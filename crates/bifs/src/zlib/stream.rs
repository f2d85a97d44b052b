//! A safe face on a zlib stream.

use std::ffi::c_int;

use libz_rs_sys::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Deflate,
    Inflate,
}

/// An initialized stream. Methods return zlib's status codes.
pub struct Stream {
    raw: Box<z_stream>,
    pub direction: Direction,
}

// SAFETY: between calls the stream points only at its own state, which no thread is tied to.
unsafe impl Send for Stream {}

const STREAM_SIZE: c_int = size_of::<z_stream>() as c_int;
const MAX_DICTIONARY: usize = 1 << 15;

impl Stream {
    pub fn deflater(
        level: c_int,
        method: c_int,
        window: c_int,
        memory: c_int,
        strategy: c_int,
    ) -> Result<Stream, c_int> {
        let mut raw = Box::<z_stream>::default();
        // SAFETY: a default stream is ready to be initialized.
        match unsafe {
            deflateInit2_(&mut *raw, level, method, window, memory, strategy, zlibVersion(), STREAM_SIZE)
        } {
            Z_OK => Ok(Stream { raw, direction: Direction::Deflate }),
            status => Err(status),
        }
    }

    pub fn inflater(window: c_int) -> Result<Stream, c_int> {
        let mut raw = Box::<z_stream>::default();
        // SAFETY: a default stream is ready to be initialized.
        match unsafe { inflateInit2_(&mut *raw, window, zlibVersion(), STREAM_SIZE) } {
            Z_OK => Ok(Stream { raw, direction: Direction::Inflate }),
            status => Err(status),
        }
    }

    /// The checksum so far, or that of the dictionary that is needed.
    pub fn adler(&self) -> u32 {
        self.raw.adler as u32
    }

    /// Lends the stream both buffers for `call`, and returns its status and the bytes read and written.
    fn with_buffers(
        &mut self,
        input: &[u8],
        output: &mut [u8],
        call: impl FnOnce(&mut z_stream) -> c_int,
    ) -> (c_int, usize, usize) {
        let (readable, writable) = (input.len().min(1 << 30), output.len().min(1 << 30));
        (self.raw.next_in, self.raw.avail_in) = (input.as_ptr(), readable as u32);
        (self.raw.next_out, self.raw.avail_out) = (output.as_mut_ptr(), writable as u32);
        let status = call(&mut self.raw);
        let (unread, unwritten) =
            (std::mem::take(&mut self.raw.avail_in), std::mem::take(&mut self.raw.avail_out));
        (status, readable - unread as usize, writable - unwritten as usize)
    }

    pub fn run(&mut self, input: &[u8], output: &mut [u8], flush: c_int) -> (c_int, usize, usize) {
        let step = if self.direction == Direction::Deflate { deflate } else { inflate };
        // SAFETY: the stream was initialized for this direction, and has its buffers.
        self.with_buffers(input, output, |raw| unsafe { step(raw, flush) })
    }

    /// The caller has flushed the stream, so that the change writes nothing.
    pub fn set_parameters(&mut self, level: c_int, strategy: c_int) -> c_int {
        assert!(self.direction == Direction::Deflate);
        // SAFETY: the stream deflates, and has its buffers.
        self.with_buffers(&[], &mut [], |raw| unsafe { deflateParams(raw, level, strategy) }).0
    }

    pub fn reset(&mut self) -> c_int {
        let reset = if self.direction == Direction::Deflate { deflateReset } else { inflateReset };
        // SAFETY: the stream was initialized for this direction.
        unsafe { reset(&mut *self.raw) }
    }

    pub fn set_dictionary(&mut self, dictionary: &[u8]) -> c_int {
        let set =
            if self.direction == Direction::Deflate { deflateSetDictionary } else { inflateSetDictionary };
        // SAFETY: the stream was initialized for this direction, and the length is at most the slice's.
        unsafe { set(&mut *self.raw, dictionary.as_ptr(), dictionary.len() as u32) }
    }

    pub fn dictionary(&mut self) -> Vec<u8> {
        assert!(self.direction == Direction::Inflate);
        let (mut dictionary, mut length) = (vec![0; MAX_DICTIONARY], 0);
        // SAFETY: the stream inflates, and no window is larger than the buffer.
        unsafe { inflateGetDictionary(&*self.raw, dictionary.as_mut_ptr(), &mut length) };
        dictionary.truncate(length as usize);
        dictionary
    }

    /// Frees the state. Dropping the stream does so too, but tells nothing.
    pub fn end(&mut self) -> c_int {
        let end = if self.direction == Direction::Deflate { deflateEnd } else { inflateEnd };
        // SAFETY: zlib clears the pointer to the state that it frees, and refuses a stream with none.
        unsafe { end(&mut *self.raw) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.end();
    }
}
