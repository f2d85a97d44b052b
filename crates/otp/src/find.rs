use std::env;
use std::path::Path;

use crate::{Cache, Error, Installation, Root};

const CACHED_COPY: &str = "otp-29.0.1";

/// Takes the `configured` root if there is one; else the cached copy, an OTP 29 on `PATH`, or a download.
pub fn find(configured: Option<&Path>, cache: &Cache) -> Result<Installation, Error> {
    if let Some(root) = configured {
        return Installation::open(root);
    }
    if !cache.directory().join(CACHED_COPY).exists()
        && let Some(installation) = on_path()
    {
        return Ok(installation);
    }
    Installation::open(&cache.entry(CACHED_COPY, download)?)
}

/// Judges each `erl` by the files around it, without running it.
fn on_path() -> Option<Installation> {
    env::split_paths(&env::var_os("PATH")?).find_map(|directory| {
        let erl = directory.join("erl").canonicalize().ok()?;
        if let Some(own) = Root::around(&erl) {
            return Installation::open(own.directory.join("lib").canonicalize().ok()?.parent()?).ok();
        }
        // It is PREFIX/bin/erl, ROOT/bin/erl or ROOT/erts-VSN/bin/erl.
        erl.ancestors().skip(2).take(2).find_map(|root| Installation::open(root).ok())
    })
}

#[cfg(feature = "download")]
fn download(prefix: &Path) -> Result<(), Error> {
    eprintln!("purlin: downloading the libraries of Erlang/OTP {}, once only", crate::RELEASE);
    purlin_otp_download::download(prefix).map_err(|cause| Error::Download(cause.to_string()))
}

#[cfg(not(feature = "download"))]
fn download(_prefix: &Path) -> Result<(), Error> {
    Err(Error::NotFound)
}
