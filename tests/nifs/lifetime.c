/* The library of lifetime.erl, which writes a line for each event at its end. */
#include <erl_nif.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_int is_halting;

static void say(const char *line) { (void)!write(1, line, strlen(line)); }
static void on_halt(void *private) { say("halt\n"); is_halting = 1; }
static void on_unload_thread(void *private) { say("thread\n"); }

static void unload(ErlNifEnv *env, void *pid) {
    enif_send(env, pid, NULL, enif_make_atom(env, "unloaded"));
}

static int load(ErlNifEnv *env, void **private, ERL_NIF_TERM info) {
    static ErlNifPid loader;
    *private = enif_self(env, &loader);
    return enif_set_option(env, ERL_NIF_OPT_DELAY_HALT) || enif_set_option(env, ERL_NIF_OPT_ON_HALT, on_halt) ||
           enif_set_option(env, ERL_NIF_OPT_ON_UNLOAD_THREAD, on_unload_thread);
}

static ERL_NIF_TERM outlast_halt(ErlNifEnv *env, int argc, const ERL_NIF_TERM argv[]) {
    enif_send(env, enif_priv_data(env), NULL, enif_make_atom(env, "started"));
    while (!is_halting) usleep(1000);
    usleep(200000);
    say("returned\n");
    return enif_make_atom(env, "ok");
}

static ErlNifFunc functions[] = {{"outlast_halt", 0, outlast_halt, ERL_NIF_DIRTY_JOB_IO_BOUND}};

ERL_NIF_INIT(lifetime, functions, load, NULL, NULL, unload)
