use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::RELEASE;

#[derive(Debug)]
pub enum Error {
    NotOtp { root: PathBuf, missing: String },
    OtherRelease { root: PathBuf, release: String },
    NotFound,
    Download(String),
    Cache { path: PathBuf, cause: io::Error },
}

impl Error {
    pub(crate) fn cache(path: &Path) -> impl Fn(io::Error) -> Error {
        |cause| Error::Cache { path: path.to_owned(), cause }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let advice = format_args!("set PURLIN_OTP_ROOT to an installation of Erlang/OTP {RELEASE}");
        match self {
            Error::NotOtp { root, missing } => {
                write!(f, "{} is not the root of an Erlang/OTP: it has no {missing}", root.display())
            }
            Error::OtherRelease { root, release } => {
                write!(f, "{} holds Erlang/OTP {release}, but Purlin needs {RELEASE}", root.display())
            }
            Error::NotFound => write!(f, "Erlang/OTP not found, and this build cannot download it; {advice}"),
            Error::Download(cause) => {
                write!(f, "cannot download Erlang/OTP: {cause}\nTry again, or {advice}.")
            }
            Error::Cache { path, cause } => {
                write!(f, "cannot use {}: {cause}; PURLIN_CACHE_DIR moves the cache", path.display())
            }
        }
    }
}

impl std::error::Error for Error {}
