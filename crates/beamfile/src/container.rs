//! The IFF container and its compression.

use std::borrow::Cow;
use std::io::Read;

use flate2::read::GzDecoder;
use md5::{Digest, Md5};

use crate::Error;
use crate::reader::Reader;

/// Far above any real module; it keeps a small file from filling memory.
const MAX_INFLATED_SIZE: u64 = 1 << 30;

pub(crate) fn inflate(decoder: impl Read) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    match decoder.take(MAX_INFLATED_SIZE + 1).read_to_end(&mut bytes) {
        Ok(size) if size as u64 <= MAX_INFLATED_SIZE => Ok(bytes),
        _ => Err(Error::BadCompression),
    }
}

/// The file itself, or its contents if it is gzipped.
pub fn uncompressed(bytes: &[u8]) -> Result<Cow<'_, [u8]>, Error> {
    match bytes {
        [0x1f, 0x8b, ..] => inflate(GzDecoder::new(bytes)).map(Cow::Owned),
        _ => Ok(Cow::Borrowed(bytes)),
    }
}

/// The contents of one chunk of a file, which may be gzipped.
pub fn chunk(bytes: &[u8], id: &[u8; 4]) -> Result<Option<Vec<u8>>, Error> {
    Ok(Chunks::split(&uncompressed(bytes)?)?.get(id).map(<[u8]>::to_vec))
}

/// The MD5 of a module, even of one that could not be loaded.
pub fn module_md5(bytes: &[u8]) -> Result<[u8; 16], Error> {
    let bytes = uncompressed(bytes)?;
    let chunks = Chunks::split(&bytes)?;
    chunks.required("Code").map(|_| chunks.md5())
}

/// The chunk that `purlin precompile` adds. Other runtimes ignore it.
pub const NATIVE_CODE: &[u8; 4] = b"Prln";

/// The file, uncompressed, with this as its last chunk and its only one of that id.
pub fn with_chunk(bytes: &[u8], id: &[u8; 4], data: &[u8]) -> Result<Vec<u8>, Error> {
    let (bytes, mut form) = (uncompressed(bytes)?, b"BEAM".to_vec());
    let others = Chunks::split(&bytes)?.0.into_iter().filter(|chunk| chunk.0 != id);
    others.chain([(&id[..], data)]).for_each(|(id, data)| form.extend(joined_chunk(id, data)));
    Ok(joined_chunk(b"FOR1", &form))
}

pub(crate) fn joined_chunk(id: &[u8], data: &[u8]) -> Vec<u8> {
    let padding = &[0; 3][..data.len().next_multiple_of(4) - data.len()];
    [id, &(data.len() as u32).to_be_bytes(), data, padding].concat()
}

pub(crate) struct Chunks<'a>(pub Vec<(&'a [u8], &'a [u8])>);

impl<'a> Chunks<'a> {
    pub fn split(bytes: &'a [u8]) -> Result<Self, Error> {
        if !bytes.starts_with(b"FOR1") {
            return Err(Error::NotBeam);
        }
        let (_, form, _) = split_chunk(bytes)?;
        let mut rest = form.strip_prefix(b"BEAM").ok_or(Error::NotBeam)?;
        let mut chunks = Vec::with_capacity(16);
        while !rest.is_empty() {
            let (id, data, after) = split_chunk(rest)?;
            chunks.push((id, data));
            let padding = data.len().next_multiple_of(4) - data.len();
            rest = after.get(padding..).unwrap_or_default();
        }
        Ok(Chunks(chunks))
    }

    pub fn get(&self, id: &[u8]) -> Option<&'a [u8]> {
        self.0.iter().find(|(found, _)| *found == id).map(|(_, data)| *data)
    }

    pub fn optional(&self, id: &'static str) -> Option<Reader<'a>> {
        self.get(id.as_bytes()).map(|data| Reader::new(id, data))
    }

    pub fn required(&self, id: &'static str) -> Result<Reader<'a>, Error> {
        self.optional(id).ok_or(Error::MissingChunk(id))
    }

    /// The module's MD5, as `beam_lib:md5/1` computes it.
    pub fn md5(&self) -> [u8; 16] {
        let mut digest = Md5::new();
        for id in ["Atom", "AtU8", "Code", "StrT", "ImpT", "ExpT", "FunT", "LitT", "Meta", "Recs", "DbgB"] {
            let Some(data) = self.get(id.as_bytes()) else { continue };
            match data.split_at_checked(4) {
                // The last word of each lambda is derived from the MD5, so it counts as zero.
                Some((count, lambdas)) if id == "FunT" => {
                    digest.update(count);
                    let (lambdas, tail) = lambdas.as_chunks::<24>();
                    for lambda in lambdas {
                        digest.update(&lambda[..20]);
                        digest.update([0; 4]);
                    }
                    digest.update(tail);
                }
                _ => digest.update(data),
            }
        }
        digest.finalize().into()
    }
}

/// A chunk's id, its data and what follows it.
type Split<'a> = (&'a [u8], &'a [u8], &'a [u8]);

fn split_chunk(bytes: &[u8]) -> Result<Split<'_>, Error> {
    let (id, rest) = bytes.split_at_checked(4).ok_or(Error::Truncated)?;
    let (size, rest) = rest.split_first_chunk().ok_or(Error::Truncated)?;
    let (data, rest) = rest.split_at_checked(u32::from_be_bytes(*size) as usize).ok_or(Error::Truncated)?;
    Ok((id, data, rest))
}
