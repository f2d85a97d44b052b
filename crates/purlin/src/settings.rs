//! The `PURLIN_*` environment variables.

use std::env;
use std::ffi::OsString;
use std::path::{self, PathBuf};

use purlin_otp::{Cache, Root};

use crate::Result;
use crate::launch::JitMode;

pub struct Settings {
    /// Whether Purlin's source compiler serves `erlc` and the `compile` module.
    pub own_compiler: bool,
    pub jit: JitMode,
    pub gc_stress: bool,
    pub can_attach: bool,
}

impl Settings {
    pub fn from_environment() -> Result<Settings> {
        use JitMode::{Auto, Eager, Off, Stress};
        Ok(Settings {
            own_compiler: choice("PURLIN_COMPILER", &[("otp", false), ("purlin", true)])?,
            jit: choice("PURLIN_JIT", &[("auto", Auto), ("off", Off), ("eager", Eager), ("stress", Stress)])?,
            gc_stress: choice("PURLIN_GC_STRESS", &[("0", false), ("1", true)])?,
            can_attach: choice("PURLIN_ATTACH", &[("on", true), ("off", false)])?,
        })
    }
}

fn cache() -> Result<Cache> {
    Ok(variable("PURLIN_CACHE_DIR").map_or_else(Cache::for_user, |path| Cache::at(path.as_ref()))?)
}

/// Where native code is kept between runs, if there is such a place.
pub fn code_cache() -> Option<PathBuf> {
    Some(cache().ok()?.directory().join("code"))
}

/// The root or release that this executable is part of. Otherwise finds or downloads OTP, and makes a root.
pub fn root() -> Result<Root> {
    let executable = env::current_exe()?;
    if let Some(root) = Root::around(&executable) {
        return Ok(root);
    }
    let cache = cache()?;
    let configured = variable("PURLIN_OTP_ROOT").map(PathBuf::from);
    let setting = if configured.is_some() { "PURLIN_OTP_ROOT: " } else { "" };
    let otp = purlin_otp::find(configured.as_deref(), &cache).map_err(|error| format!("{setting}{error}"))?;
    // A read-only cache can still supply OTP.
    let elsewhere = |error| Root::present(&otp, &executable, &Cache::temporary().or(Err(error))?);
    Ok(Root::present(&otp, &executable, &cache).or_else(elsewhere)?)
}

/// The settings that hold relative paths, in a form that serves children in any directory.
pub fn for_children() -> Vec<(OsString, OsString)> {
    let absolute = |name: &str| Some((name.into(), path::absolute(variable(name)?).ok()?.into()));
    ["PURLIN_OTP_ROOT", "PURLIN_CACHE_DIR"].into_iter().filter_map(absolute).collect()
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
