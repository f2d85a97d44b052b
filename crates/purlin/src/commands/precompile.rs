use std::path::Path;
use std::process::ExitCode;

use purlin_code_cache::{CodeCache, Summary};

use crate::{Result, node, settings};

pub fn precompile(directory: &Path) -> Result<ExitCode> {
    let cache = CodeCache::new(settings::code_cache());
    let compile = node::backend(Default::default())?.compile;
    let Summary { modules, optimized, provisional } =
        purlin_code_cache::precompile(directory, &cache, compile)?;
    println!("modules: {modules}, optimized functions: {optimized}, quick functions: {provisional}");
    Ok(ExitCode::SUCCESS)
}
