//! The functions that are not built. They are defined, because some libraries look up the whole
//! interface when they load. C has no way to take an error from them, so a call ends the node.

macro_rules! missing {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> ! {
            eprintln!("purlin: a NIF library called {}, which Purlin does not have", stringify!($name));
            std::process::abort()
        }
    )*};
}

missing!(enif_get_atom_cache_index enif_max_atom_cache_index);
