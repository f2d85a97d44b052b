//! The functions and types that the language knows without a module name.

use purlin_term::Atom;

/// Whether `name` with this many parameters is a built-in type.
pub fn is_type(name: Atom, arity: usize) -> bool {
    match name.text() {
        "any" | "arity" | "atom" | "binary" | "bitstring" | "bool" | "boolean" | "byte" | "char"
        | "dynamic" | "float" | "function" | "identifier" | "integer" | "iodata" | "iolist" | "map"
        | "mfa" | "module" | "neg_integer" | "nil" | "no_return" | "node" | "non_neg_integer" | "none"
        | "nonempty_binary" | "nonempty_bitstring" | "nonempty_string" | "number" | "pid" | "port"
        | "pos_integer" | "record" | "reference" | "string" | "term" | "timeout" | "tuple" => arity == 0,
        "list" | "nonempty_list" => arity <= 1,
        "maybe_improper_list" | "nonempty_maybe_improper_list" => arity == 0 || arity == 2,
        "nonempty_improper_list" => arity == 2,
        _ => false,
    }
}

/// Whether this function of `erlang` may be called in a guard.
pub fn is_guard_function(name: Atom, arity: usize) -> bool {
    let arities: &[usize] = match name.text() {
        "self" => &[0],
        "node" => &[0, 1],
        "abs" | "bit_size" | "byte_size" | "ceil" | "float" | "floor" | "hd" | "is_atom" | "is_binary"
        | "is_bitstring" | "is_boolean" | "is_float" | "is_list" | "is_map" | "is_number" | "is_pid"
        | "is_port" | "is_reference" | "is_tuple" | "length" | "map_size" | "round" | "size" | "tl"
        | "trunc" | "tuple_size" => &[1],
        "element" | "is_map_key" | "map_get" | "max" | "min" => &[2],
        "is_function" => &[1, 2],
        "is_integer" => &[1, 3],
        "is_record" => &[1, 2, 3],
        "binary_part" => &[2, 3],
        _ => &[],
    };
    arities.contains(&arity)
}

/// Whether this is a type test without its `is_`, which only the top level of a guard allows.
pub fn is_old_type_test(name: Atom, arity: usize) -> bool {
    match name.text() {
        "atom" | "binary" | "float" | "function" | "integer" | "list" | "number" | "pid" | "port"
        | "reference" | "tuple" => arity == 1,
        "record" => arity == 2,
        _ => false,
    }
}

/// Whether every module imports this function from `erlang`.
pub fn is_auto_imported(name: Atom, arity: usize) -> bool {
    let arities = match name.text() {
        "date" | "is_alive" | "make_ref" | "now" | "pre_loaded" | "processes" | "registered" | "time" => {
            0..=0
        }
        "alias" | "erase" | "get" | "get_keys" => 0..=1,
        "garbage_collect" | "halt" | "nodes" => 0..=2,
        "atom_to_list"
        | "binary_to_float"
        | "bitstring_to_list"
        | "check_old_code"
        | "delete_module"
        | "disconnect_node"
        | "iolist_size"
        | "iolist_to_binary"
        | "is_process_alive"
        | "list_to_atom"
        | "list_to_binary"
        | "list_to_bitstring"
        | "list_to_existing_atom"
        | "list_to_float"
        | "list_to_pid"
        | "list_to_port"
        | "list_to_ref"
        | "list_to_tuple"
        | "module_loaded"
        | "pid_to_list"
        | "port_close"
        | "port_to_list"
        | "purge_module"
        | "ref_to_list"
        | "spawn_request_abandon"
        | "statistics"
        | "throw"
        | "tuple_to_list"
        | "unalias"
        | "unlink"
        | "unregister"
        | "whereis" => 1..=1,
        "atom_to_binary"
        | "binary_to_atom"
        | "binary_to_existing_atom"
        | "binary_to_integer"
        | "binary_to_term"
        | "demonitor"
        | "float_to_binary"
        | "float_to_list"
        | "integer_to_binary"
        | "integer_to_list"
        | "link"
        | "list_to_integer"
        | "process_info"
        | "term_to_binary"
        | "term_to_iovec" => 1..=2,
        "error" | "exit" => 1..=3,
        "spawn" | "spawn_link" | "spawn_monitor" => 1..=4,
        "spawn_request" => 1..=5,
        "load_module" | "monitor_node" | "open_port" | "port_connect" | "put" | "register"
        | "split_binary" => 2..=2,
        "apply" | "check_process_code" | "exit_signal" | "monitor" | "port_command" | "process_flag" => 2..=3,
        "spawn_opt" => 2..=5,
        "port_control" | "setelement" => 3..=3,
        "binary_to_list" => return arity == 1 || arity == 3,
        "group_leader" => return arity == 0 || arity == 2,
        _ => return is_guard_function(name, arity),
    };
    arities.contains(&arity)
}
