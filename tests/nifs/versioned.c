/* A library that claims the version of the interface that MAJOR and MINOR give. */
#include <erl_nif.h>

ErlNifEntry *nif_init(void) {
    static ErlNifEntry entry = {MAJOR, MINOR, "versioned", .vm_variant = "beam.vanilla", .min_erts = "erts-99"};
    return &entry;
}
