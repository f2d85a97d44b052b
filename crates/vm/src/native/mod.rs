//! The runtime's side of native code: what a compiler must deliver, where it is kept, and when it is made.

mod artifact;
mod memory;
mod site;
mod tiering;

pub(crate) use artifact::NativeCode;
pub use artifact::{Artifact, Relocation, RelocationKind, Symbol};
pub use memory::Executable;
pub(crate) use memory::site_at;
pub use site::{CAUGHT, FrameState, Handler, Location, Recipe, Site, SiteKind};
pub use tiering::{Backend, Effort, JitMode, Left, Stubs, install};
pub(crate) use tiering::{Tiering, is_enabled, stubs};
