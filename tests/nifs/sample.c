/* The library of sample.erl. */
#include <erl_nif.h>
#include <unistd.h>

#define NIF(name) static ERL_NIF_TERM name(ErlNifEnv *env, int argc, const ERL_NIF_TERM argv[])
#define ATOM(name) enif_make_atom(env, name)

typedef struct { ErlNifPid owner; } Thing;

static ErlNifResourceType *things;

static void tell(ErlNifEnv *env, Thing *thing, const char *event) {
    enif_send(env, &thing->owner, NULL, ATOM(event));
}

static void destroy(ErlNifEnv *env, void *thing) { tell(env, thing, "destroyed"); }
static void down(ErlNifEnv *env, void *thing, ErlNifPid *pid, ErlNifMonitor *monitor) { tell(env, thing, "down"); }
static void stop(ErlNifEnv *env, void *thing, ErlNifEvent descriptor, int direct) { close(descriptor); }

static int start(ErlNifEnv *env, void **private, long generation) {
    ErlNifResourceTypeInit callbacks = {destroy, stop, down};
    things = enif_open_resource_type_x(env, "thing", &callbacks, ERL_NIF_RT_CREATE | ERL_NIF_RT_TAKEOVER, NULL);
    *private = (void *)generation;
    return things == NULL;
}

static int load(ErlNifEnv *env, void **private, ERL_NIF_TERM info) {
    return info == ATOM("refuse") ? 7 : start(env, private, 1);
}

static int upgrade(ErlNifEnv *env, void **private, void **old, ERL_NIF_TERM info) {
    return start(env, private, (long)*old + 1);
}

NIF(generation) { return enif_make_long(env, (long)enif_priv_data(env)); }
NIF(fail) { return enif_is_atom(env, argv[0]) ? enif_raise_exception(env, argv[0]) : enif_make_badarg(env); }
NIF(where) { return enif_make_tuple2(env, enif_make_int(env, enif_thread_type()), argv[0]); }

NIF(is_ok) {
    int arity;
    const ERL_NIF_TERM *elements;
    return ATOM(enif_get_tuple(env, argv[0], &arity, &elements) && elements[0] == ATOM("ok") ? "true" : "false");
}

NIF(count_down) {
    int left;
    if (!enif_get_int(env, argv[0], &left) || left < -8) return enif_make_badarg(env);
    ERL_NIF_TERM next[] = {enif_make_int(env, left - 1), enif_make_list_cell(env, argv[0], argv[1])};
    return left == 0 ? argv[1] : enif_schedule_nif(env, "step", abs(left) % 3, count_down, 2, next);
}

NIF(invert) {
    ErlNifMapIterator iterator;
    ERL_NIF_TERM key, value, result = enif_make_new_map(env);
    enif_map_iterator_create(env, argv[0], &iterator, ERL_NIF_MAP_ITERATOR_FIRST);
    for (; enif_map_iterator_get_pair(env, &iterator, &key, &value); enif_map_iterator_next(env, &iterator))
        enif_make_map_put(env, result, value, key, &result);
    enif_map_iterator_destroy(env, &iterator);
    return result;
}

NIF(twice) {
    ErlNifBinary in, out;
    if (!enif_inspect_iolist_as_binary(env, argv[0], &in)) return enif_make_badarg(env);
    enif_alloc_binary(in.size, &out);
    memcpy(out.data, in.data, in.size);
    enif_realloc_binary(&out, in.size * 2);
    memcpy(out.data + in.size, in.data, in.size);
    return enif_make_binary(env, &out);
}

NIF(print) {
    char text[64];
    enif_snprintf(text, sizeof text, "%03d %s %T %.1f", 7, "x", argv[0], 1.5);
    return enif_make_string(env, text, ERL_NIF_LATIN1);
}

NIF(queue_head) {
    ErlNifIOVec *vector = NULL;
    ERL_NIF_TERM tail, head;
    if (!enif_inspect_iovec(env, 3, argv[0], &tail, &vector)) return enif_make_badarg(env);
    ErlNifIOQueue *queue = enif_ioq_create(ERL_NIF_IOQ_NORMAL);
    size_t left;
    enif_ioq_enqv(queue, vector, 1);
    enif_ioq_deq(queue, 2, &left);
    enif_ioq_peek_head(env, queue, NULL, &head);
    enif_ioq_destroy(queue);
    return enif_make_tuple3(env, head, enif_make_int(env, left), tail);
}

static void *greet(void *pid) {
    ErlNifEnv *env = enif_alloc_env();
    enif_send(NULL, pid, env, enif_make_list2(env, ATOM("hello"), enif_make_uint64(env, -1)));
    enif_free_env(env);
    return NULL;
}

NIF(from_thread) {
    ErlNifPid self;
    ErlNifTid thread;
    enif_thread_create("greeter", &thread, greet, enif_self(env, &self), NULL);
    return enif_make_int(env, enif_thread_join(thread, NULL));
}

NIF(new_thing) {
    ErlNifPid watched;
    Thing *thing = enif_alloc_resource(things, sizeof *thing);
    enif_self(env, &thing->owner);
    if (enif_get_local_pid(env, argv[0], &watched)) enif_monitor_process(env, thing, &watched, NULL);
    ERL_NIF_TERM term = enif_make_resource(env, thing);
    enif_release_resource(thing);
    return term;
}

NIF(lend) {
    static const char text[] = "bytes that the library owns, and that are too many to be copied to a heap";
    void *thing;
    if (!enif_get_resource(env, argv[0], things, &thing)) return enif_make_badarg(env);
    return enif_make_resource_binary(env, thing, text, sizeof text - 1);
}

NIF(select_pipe) {
    void *thing;
    int ends[2];
    if (!enif_get_resource(env, argv[0], things, &thing) || pipe(ends)) return enif_make_badarg(env);
    enif_select(env, ends[0], ERL_NIF_SELECT_READ, thing, NULL, ATOM("undefined"));
    close(ends[1]);
    return enif_make_int(env, ends[0]);
}

NIF(stop_pipe) {
    void *thing;
    int end;
    if (!enif_get_resource(env, argv[0], things, &thing) || !enif_get_int(env, argv[1], &end)) return enif_make_badarg(env);
    return ATOM(enif_select(env, end, ERL_NIF_SELECT_STOP, thing, NULL, ATOM("undefined")) > 0 ? "ok" : "error");
}

static ErlNifFunc functions[] = {
    {"generation", 0, generation}, {"fail", 1, fail}, {"is_ok", 1, is_ok}, {"count_down", 2, count_down},
    {"normal", 1, where}, {"dirty", 1, where, ERL_NIF_DIRTY_JOB_IO_BOUND}, {"invert", 1, invert},
    {"twice", 1, twice}, {"print", 1, print}, {"from_thread", 0, from_thread}, {"new_thing", 1, new_thing},
    {"select_pipe", 1, select_pipe}, {"stop_pipe", 2, stop_pipe}, {"queue_head", 1, queue_head}, {"lend", 1, lend},
};

ERL_NIF_INIT(sample, functions, load, NULL, upgrade, NULL)
