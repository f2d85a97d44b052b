//! Puts native code inside .beam files, where it is exactly as trustworthy as the rest of them.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use purlin_beamfile::{NATIVE_CODE, with_chunk};
use purlin_vm::code::{Function, Module};
use purlin_vm::native::{Artifact, Effort};

use crate::key::Key;
use crate::{CodeCache, entry};

#[derive(Default)]
pub struct Summary {
    pub modules: usize,
    /// The functions that got the code which the cache has for them.
    pub optimized: usize,
    pub provisional: usize,
}

type Compile = fn(&'static Function, Effort) -> Option<Artifact>;
type Error = Box<dyn std::error::Error>;

/// Rewrites the .beam files under `directory`, once all have been read. It follows no link.
pub fn precompile(directory: &Path, cache: &CodeCache, compile: Compile) -> Result<Summary, String> {
    let about = |path: &Path, error: Error| format!("{}: {error}", path.display());
    let mut modules = Vec::new();
    for found in walkdir::WalkDir::new(directory).sort_by_file_name() {
        let found = found.map_err(|error| error.to_string())?;
        if found.file_type().is_file() && found.path().extension().is_some_and(|kind| kind == "beam") {
            let (module, key) = read(found.path()).map_err(|error| about(found.path(), error))?;
            modules.push((found.into_path(), module, key));
        }
    }
    if modules.is_empty() {
        return Err(format!("{}: there is no .beam file in it", directory.display()));
    }
    let is_release = modules.iter().any(|(_, module, _)| module.name.text() == "kernel");
    let keys: HashSet<_> = modules.iter().map(|(.., key)| *key).collect();
    let mut summary = Summary { modules: modules.len(), ..Summary::default() };
    for (path, module, key) in modules {
        let mut entries = cache.cached(key);
        // A library's function may have inlined a fun of some other program.
        entries.0.retain(|_, bytes| {
            !is_release || entry::requirements(bytes).iter().all(|key| keys.contains(key))
        });
        summary.optimized += entries.0.len();
        for function in &module.functions {
            // SAFETY: the module outlives the artifact, which is only encoded.
            let function: &'static Function = unsafe { &*std::ptr::from_ref(function) };
            if !entries.0.contains_key(&function.index)
                && let Some(bytes) =
                    compile(function, Effort::PROVISIONAL).and_then(|code| entry::encode(function, &code))
            {
                entries.0.insert(function.index, bytes.into());
                summary.provisional += 1;
            }
        }
        rewrite(&path, &entries.encode(key)).map_err(|error| about(&path, error))?;
    }
    Ok(summary)
}

fn read(path: &Path) -> Result<(Arc<Module>, Key), Error> {
    let module = Module::prepare(&fs::read(path)?)?;
    let key = Key::of(&module).ok_or("this executable has no build id")?;
    Ok((module, key))
}

/// Replaces the file in one step, and keeps its mode and time, by which build tools judge it.
fn rewrite(path: &Path, code: &[u8]) -> Result<(), Error> {
    let (metadata, mut file) =
        (fs::metadata(path)?, tempfile::NamedTempFile::new_in(path.parent().ok_or("no directory")?)?);
    file.write_all(&with_chunk(&fs::read(path)?, NATIVE_CODE, code)?)?;
    file.as_file().set_permissions(metadata.permissions())?;
    file.as_file().set_modified(metadata.modified()?)?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    Ok(())
}
