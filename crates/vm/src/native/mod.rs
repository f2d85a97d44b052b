//! The runtime's side of native code: what a compiler must deliver, where it is kept, and when it is made.

mod archive;
mod artifact;
mod backend;
mod compiler_thread;
mod history;
mod memory;
mod optimize;
mod site;
mod source_map;
mod states;
mod tiering;

pub(crate) use archive::ShelfSlot;
pub use archive::{Archive, Restored, Shelf};
pub(crate) use artifact::NativeCode;
pub use artifact::{Artifact, Relocation, RelocationKind, Symbol};
pub(crate) use backend::stubs;
pub use backend::{Backend, Effort, JitMode, Left, Quick, Settings, Stubs, install, is_kept_quick};
pub use history::{FailedGuess, failed_guesses};
pub use memory::{Executable, use_anonymous_memory};
pub(crate) use memory::{is_code, layout_at, site_at};
pub use site::{CAUGHT, FrameState, Handler, Location, Recipe, Site, SiteKind};
pub(crate) use source_map::Layout;
pub use source_map::{Mark, Place, SourceMap};
pub use states::{PackedState, StatePacker, StateTable};
pub use tiering::PROVISIONAL_CALLS_LEFT;
pub(crate) use tiering::{Tiering, is_enabled};
