/* The NIFs of probe.erl, which show what threads a node has. */
#include <erl_nif.h>
#include <stdatomic.h>
#include <unistd.h>

/* Touches each page on the way down, so that a stack that is too small ends the node. */
static ERL_NIF_TERM use_stack(ErlNifEnv *env, int argc, const ERL_NIF_TERM argv[]) {
    long bytes;
    if (!enif_get_long(env, argv[0], &bytes)) return enif_make_badarg(env);
    volatile char room[bytes];
    for (long at = bytes - 1; at >= 0; at -= 1024) room[at] = 1;
    return argv[0];
}

/* Waits for so many calls to be under way, gives others time to join, and says how many there are. */
static ERL_NIF_TERM gather(ErlNifEnv *env, int argc, const ERL_NIF_TERM argv[]) {
    static atomic_int present, arrived;
    int wanted;
    if (!enif_get_int(env, argv[0], &wanted)) return enif_make_badarg(env);
    present++;
    arrived++;
    while (arrived < wanted) usleep(1000);
    usleep(100000);
    return enif_make_int(env, present--);
}

static ErlNifFunc functions[] = {
    {"stack_normal", 1, use_stack},
    {"stack_cpu", 1, use_stack, ERL_NIF_DIRTY_JOB_CPU_BOUND},
    {"stack_io", 1, use_stack, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"gather_cpu", 1, gather, ERL_NIF_DIRTY_JOB_CPU_BOUND},
    {"gather_io", 1, gather, ERL_NIF_DIRTY_JOB_IO_BOUND},
};

ERL_NIF_INIT(probe, functions, NULL, NULL, NULL, NULL)
