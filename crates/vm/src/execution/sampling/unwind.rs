//! Tells what interrupted Rust code is doing from the functions on its stack, so that it need not say.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use foldhash::HashMap;

use super::Work;
use crate::{Bif, Context, native};

const GO_ON: c_int = 0;
const STOP: c_int = 4;
/// Of the recursions in Rust and in NIFs, none needs to be followed further.
const MOST_FRAMES: usize = 256;

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        search: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    fn _Unwind_GetRegionStart(frame: *mut c_void) -> usize;
}

/// By the address of a function.
static LANDMARKS: OnceLock<HashMap<usize, Work>> = OnceLock::new();

#[derive(Default)]
struct Search {
    work: Option<Work>,
    caller: Option<usize>,
    frames: usize,
}

pub(super) fn prepare() {
    LANDMARKS.get_or_init(|| {
        let bifs = Bif::all().iter().map(|bif| (bif.entry as usize, Work::Bif(bif)));
        let collector = (Context::collect_with as *const () as usize, Work::Collection);
        bifs.chain([collector, (Context::interpret as *const () as usize, Work::Erlang)]).collect()
    });
    // The unwinder sets itself up on its first use, which must not be in a handler.
    look();
}

/// The innermost known work, and an address in the native call that it returns from, if there is one.
pub(super) fn look() -> (Work, Option<usize>) {
    let mut search = Search::default();
    // SAFETY: the unwinder only reads this thread's stack, and passes the search on to `visit`.
    unsafe { _Unwind_Backtrace(visit, (&raw mut search).cast()) };
    // The slow path of an instruction has no name, and counts as the function's own time.
    let unnamed = if search.caller.is_some() { Work::Erlang } else { Work::Runtime };
    (search.work.unwrap_or(unnamed), search.caller)
}

extern "C" fn visit(frame: *mut c_void, search: *mut c_void) -> c_int {
    // SAFETY: the unwinder passes a frame, and the search of `look`.
    let (address, function, search) =
        unsafe { (_Unwind_GetIP(frame), _Unwind_GetRegionStart(frame), &mut *search.cast::<Search>()) };
    if native::is_code(address) {
        search.caller = Some(address - 1);
        return STOP;
    }
    search.work = search.work.or_else(|| LANDMARKS.get()?.get(&function).copied());
    search.frames += 1;
    if search.frames < MOST_FRAMES { GO_ON } else { STOP }
}
