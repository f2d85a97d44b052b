//! The `PURLIN_*` environment variables.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use purlin_otp::{Cache, Root};

use crate::Result;
use crate::launch::JitMode;

pub struct Settings {
    pub jit: JitMode,
    pub gc_stress: bool,
    pub cache: Cache,
    otp_root: Option<PathBuf>,
}

impl Settings {
    pub fn from_environment() -> Result<Settings> {
        use JitMode::{Auto, Eager, Off, Stress};
        // OTP's compiler is the only source compiler.
        choice("PURLIN_COMPILER", &[("otp", ())])?;
        Ok(Settings {
            jit: choice("PURLIN_JIT", &[("auto", Auto), ("off", Off), ("eager", Eager), ("stress", Stress)])?,
            gc_stress: choice("PURLIN_GC_STRESS", &[("0", false), ("1", true)])?,
            cache: variable("PURLIN_CACHE_DIR")
                .map_or_else(Cache::for_user, |path| Cache::at(path.as_ref()))?,
            otp_root: variable("PURLIN_OTP_ROOT").map(PathBuf::from),
        })
    }

    /// Finds or downloads OTP, and returns Purlin's root for it.
    pub fn root(&self) -> Result<Root> {
        if self.otp_root.is_none()
            && let Some(root) = invoked_path().and_then(|command| Root::containing(&command))
        {
            return Ok(root);
        }
        let setting = if self.otp_root.is_some() { "PURLIN_OTP_ROOT: " } else { "" };
        let otp = purlin_otp::find(self.otp_root.as_deref(), &self.cache)
            .map_err(|error| format!("{setting}{error}"))?;
        let executable = env::current_exe()?;
        // A read-only cache can still supply OTP, and a root is only a few links.
        let elsewhere = |error| Root::present(otp.clone(), &executable, &Cache::temporary().or(Err(error))?);
        Ok(Root::present(otp.clone(), &executable, &self.cache).or_else(elsewhere)?)
    }

    /// The settings that hold relative paths, in a form that serves children in any directory.
    pub fn for_children(&self, root: &Root) -> Vec<(OsString, OsString)> {
        [("PURLIN_OTP_ROOT", root.otp.root.as_path()), ("PURLIN_CACHE_DIR", self.cache.directory())]
            .into_iter()
            .filter(|(name, _)| variable(name).is_some_and(|value| Path::new(&value).is_relative()))
            .map(|(name, path)| (name.into(), path.into()))
            .collect()
    }
}

/// The value of an environment variable, unless it is empty.
pub fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// The first choice is the default.
fn choice<T: Copy>(name: &str, choices: &[(&str, T)]) -> Result<T> {
    let Some(value) = variable(name) else { return Ok(choices[0].1) };
    let found = choices.iter().find(|(text, _)| value == *text).ok_or_else(|| {
        let texts: Vec<_> = choices.iter().map(|(text, _)| *text).collect();
        format!("{name} is `{}`, but must be one of: {}", value.display(), texts.join(", "))
    })?;
    Ok(found.1)
}

/// The path by which this program was started, with links unresolved.
fn invoked_path() -> Option<PathBuf> {
    let name = PathBuf::from(env::args_os().next()?);
    if name.components().count() > 1 {
        return Some(name);
    }
    env::split_paths(&env::var_os("PATH")?).map(|directory| directory.join(&name)).find(|path| path.exists())
}
