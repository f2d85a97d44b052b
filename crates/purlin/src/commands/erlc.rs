//! `erlc`, which starts a node only for what Purlin's own compiler leaves.

use std::ffi::OsString;
use std::process::ExitCode;

use purlin_driver::erlc::{self, Ending};

use super::tools;
use crate::Result;
use crate::settings::{self, Settings};

pub fn erlc(arguments: &[OsString]) -> Result<ExitCode> {
    if !Settings::from_environment()?.own_compiler {
        return tools::erlc(arguments)?.start();
    }
    match erlc::run(arguments, &settings::root()?.directory)? {
        Ending::Succeeded => Ok(ExitCode::SUCCESS),
        Ending::Failed => Ok(ExitCode::FAILURE),
        Ending::Continues(rest) => tools::erlc(&rest)?.exec(),
    }
}
