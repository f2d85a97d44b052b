//! One compiled function as bytes. Each symbol becomes an index into the entry's names.

use std::sync::Arc;

use purlin_term::Atom;
use purlin_vm::code::profile::SavedProfile;
use purlin_vm::code::{self, Function};
use purlin_vm::native::{
    Artifact, Effort, Relocation, RelocationKind, Restored, Site, SourceMap, StateTable, Symbol,
    is_kept_quick,
};
use serde::{Deserialize, Serialize};

use crate::key::Key;
use crate::symbols::{Name, Namer};

/// It comes first, so that an entry which cannot be used yet is refused quickly.
type Inlined<'a> = Vec<(&'a str, Key)>;

#[derive(Serialize, Deserialize)]
struct Entry<'a> {
    #[serde(borrow)]
    names: Vec<Name<'a>>,
    effort: Effort,
    #[serde(with = "serde_bytes")]
    bytes: &'a [u8],
    relocations: Vec<(usize, RelocationKind, u32)>,
    entry: usize,
    fun_entry: usize,
    frame_words: usize,
    sites: Vec<(usize, Site<u32>)>,
    source: SourceMap<u32>,
    #[serde(with = "serde_bytes")]
    states: &'a [u8],
    state_symbols: Vec<u32>,
    calls: u32,
    /// For each instruction, with the one fun that it has called.
    profile: Vec<(SavedProfile, Option<u32>)>,
}

pub fn encode(function: &'static Function, artifact: &Artifact) -> Option<Vec<u8>> {
    let inlined = artifact.inlined.iter().map(|module| Some((module.name.text(), Key::of(module)?)));
    let inlined = inlined.collect::<Option<Inlined<'_>>>()?;
    let modules = [&[function.hold()], &artifact.inlined[..]].concat();
    let mut namer = Namer::new(&modules);
    let relocations = (artifact.relocations.iter())
        .map(|relocation| Some((relocation.offset, relocation.kind, namer.index(relocation.symbol)?)))
        .collect::<Option<_>>()?;
    let sites = (artifact.sites.iter())
        .map(|(offset, site)| Some((*offset, site.renamed(|function| namer.index(function.into()))?)))
        .collect::<Option<_>>()?;
    let source = artifact.source.renamed(|function| namer.index(function.into()))?;
    let state_symbols =
        artifact.states.symbols.iter().map(|&symbol| namer.index(symbol)).collect::<Option<_>>()?;
    let profiled = function.code().instructions.iter().filter(|_| artifact.effort.speculate);
    let profile = profiled
        .map(|instruction| {
            (
                instruction.saved_profile(),
                instruction.only_callee().and_then(|callee| namer.index(Symbol::Callable(callee))),
            )
        })
        .collect();
    let &Artifact { effort, entry, fun_entry, frame_words, ref bytes, .. } = artifact;
    let (names, calls, states) = (namer.names, function.calls(), &artifact.states.bytes[..]);
    let entry = Entry {
        names,
        effort,
        bytes,
        relocations,
        entry,
        fun_entry,
        frame_words,
        sites,
        source,
        states,
        state_symbols,
        calls,
        profile,
    };
    postcard::to_stdvec(&(inlined, entry)).ok()
}

/// The keys of the other modules that the code needs.
pub fn requirements(bytes: &[u8]) -> Vec<Key> {
    let inlined = postcard::take_from_bytes::<Inlined<'_>>(bytes).map(|taken| taken.0);
    inlined.unwrap_or_default().into_iter().map(|(_, key)| key).collect()
}

/// # Safety
/// This build encoded the bytes, for this function of a module with the same key.
pub unsafe fn decode(function: &'static Function, bytes: &[u8]) -> Option<Restored> {
    let (inlined, rest) = postcard::take_from_bytes::<Inlined<'_>>(bytes).ok()?;
    let loaded = |(name, key): (&str, Key)| {
        code::current(Atom::existing(name)?)
            .filter(|module| Key::of(module) == Some(key) && !is_kept_quick(module.name))
    };
    let inlined = inlined.into_iter().map(loaded).collect::<Option<Vec<Arc<_>>>>()?;
    let modules = [&[function.hold()], &inlined[..]].concat();
    let Entry {
        names,
        effort,
        bytes,
        relocations,
        entry,
        fun_entry,
        frame_words,
        sites,
        source,
        states,
        state_symbols,
        calls,
        profile,
    } = postcard::from_bytes(rest).ok()?;
    // SAFETY: the keys are the same, and the artifact holds the modules.
    let symbols = names.iter().map(|name| unsafe { name.resolve(&modules) }).collect::<Option<Vec<_>>>()?;
    let mut symbol = |index: u32| symbols.get(index as usize).copied();
    let relocations = (relocations.into_iter())
        .map(|(offset, kind, index)| Some(Relocation { offset, kind, symbol: symbol(index)? }))
        .collect::<Option<_>>()?;
    let sites = sites
        .into_iter()
        .map(|(offset, site)| Some((offset, site.renamed(|index| symbol(index)?.try_into().ok())?)))
        .collect::<Option<_>>()?;
    let symbols = state_symbols.into_iter().map(&mut symbol).collect::<Option<_>>()?;
    for ((saved, callee), instruction) in profile.into_iter().zip(&function.code().instructions) {
        instruction
            .absorb_profile(saved, callee.and_then(&mut symbol).and_then(|callee| callee.try_into().ok()));
    }
    let artifact = Artifact {
        effort,
        bytes: bytes.to_vec(),
        relocations,
        entry,
        fun_entry,
        frame_words,
        sites,
        source: source.renamed(|index| symbol(index)?.try_into().ok())?,
        states: StateTable { bytes: states.to_vec(), symbols },
        inlined,
    };
    Some(Restored { artifact, calls })
}
