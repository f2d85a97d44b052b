//! The runtime's side of native code: what a compiler must deliver, where it is kept, and when it is made.

mod archive;
mod artifact;
mod backend;
mod compiler_thread;
mod memory;
mod optimize;
mod site;
mod states;
mod tiering;

pub(crate) use archive::ShelfSlot;
pub use archive::{Archive, Restored, Shelf};
pub(crate) use artifact::NativeCode;
pub use artifact::{Artifact, Relocation, RelocationKind, Symbol};
pub(crate) use backend::stubs;
pub use backend::{Backend, Effort, JitMode, Left, Quick, Settings, Stubs, install, is_kept_quick};
pub use memory::Executable;
pub(crate) use memory::site_at;
pub use site::{CAUGHT, FrameState, Handler, Location, Recipe, Site, SiteKind};
pub use states::{PackedState, StatePacker, StateTable};
pub use tiering::PROVISIONAL_CALLS_LEFT;
pub(crate) use tiering::{Tiering, is_enabled};
