#include "api/builder/session.h"

#include "common/base/cores.h"
#include "common/base/hash.h"

enum { SEED, THREADS, DIRECTORY };

static sc_status read_device(const scull_arg *arg, sc_gpu_choice *choice) {
    bool text = arg->type == SCULL_ARG_TEXT && arg->pointer;
    SC_DEFER(sc_status_free) sc_status error = text ? sc_parse_device(arg->pointer, choice) : SC_OK;
    if (text && !error && choice->count <= 1)
        return SC_OK;
    return sc_fail(SC_INVALID, "device: found %s; expected cpu, cuda, or one GPU such as cuda:1",
                   text ? sc_quote(sc_text_of(arg->pointer)).text : "no text");
}

sc_status sc_session_open(const scull_arg *args, sc_session *session) {
    static const sc_attr_def schema[SC_MAX_ATTRS] = {
        [SEED] = SC_ATTR_COUNT("seed", 0),
        [THREADS] = {"threads", SC_TYPE_INT, {0}, 1, SC_MAX_THREADS + 1},
        [DIRECTORY] = SC_ATTR_TEXT("directory"),
    };
    session->values = (sc_values){&session->host, .heap = SC_EMPTY_HEAP};
    sc_attr settings[SC_MAX_ATTRS] = {[THREADS] = {SC_MIN(sc_available_cores(), SC_MAX_THREADS)}};
    sc_gpu_choice choice = {0};
    SC_EACH_ARG (arg, args) {
        SC_TRY(strcmp(arg->name, "device") == 0
                   ? read_device(arg, &choice)
                   : sc_set_from_arg(schema, settings, arg->name, arg));
    }
    SC_TRY(sc_path_print(&session->directory, "%s", settings[DIRECTORY].text ?: ""));
    session->values.seed = (uint64_t)settings[SEED].integer;
    session->cpu = sc_cpu_kernels(sc_cpu_best_level());
    session->host = sc_cpu_device(&session->cpu);
    // Products in float64 are OpenBLAS's at every level.
    bool thread_safe = sc_cpu_kernels(SC_CPU_PORTABLE).thread_safe;
    SC_TRY(sc_pool_create(thread_safe ? (int)settings[THREADS].integer : 1, &session->pool));
    sc_pool_share_cores(session->pool);
    SC_TRY(sc_gpus_open(&choice, &session->host, &session->gpus));
    if (session->gpus.count > 0)
        session->values.device = &session->gpus.devices[0];
    return SC_OK;
}

void sc_session_close(sc_session *session) {
    for (size_t i = 0; i < SC_KEPT_ROUTINES; i++)
        sc_routine_free(&session->routines[i].routine);
    sc_values_free(&session->values);
    sc_gpus_close(&session->gpus);
    sc_pool_destroy(&session->pool);
    sc_workspace_free(&session->workspace);
    sc_arena_free(&session->scratch);
    sc_arena_free(&session->results[0]);
    sc_arena_free(&session->results[1]);
}

static sc_arena *next_results(sc_session *session) {
    sc_arena *results = &session->results[++session->turn % SC_COUNT(session->results)];
    sc_arena_reset(results);
    return results;
}

static sc_status find_routine(sc_session *session, const sc_editor *editor, sc_args fetches,
                              const sc_routine **routine) {
    uint64_t key = 0;
    SC_TRY(sc_editor_fingerprint(editor, &key));
    key = sc_hash_bytes(fetches.ids, fetches.count * sizeof *fetches.ids, key);
    sc_kept_routine *kept = session->routines;
    for (sc_kept_routine *other = kept; other < session->routines + SC_KEPT_ROUTINES; other++)
        if (!(kept->last_run && kept->key == key) &&
            (other->key == key || other->last_run < kept->last_run))
            kept = other;
    if (!kept->last_run || kept->key != key) {
        sc_routine_free(&kept->routine);
        *kept = (sc_kept_routine){0};
        SC_TRY(sc_routine_plan(&editor->program, fetches, session->values.device, &kept->routine));
        kept->key = key;
    }
    kept->last_run = ++session->runs;
    *routine = &kept->routine;
    return SC_OK;
}

sc_status sc_session_run(sc_session *session, const sc_editor *editor, sc_exchange exchange) {
    const sc_program *program = &editor->program;
    sc_var_id *fetches = NULL;
    session->stop = false;
    sc_arena_reset(&session->scratch);
    SC_TRY(SC_ARENA_NEW(&session->scratch, fetches, exchange.fetch_count));
    for (size_t i = 0; i < exchange.fetch_count; i++) {
        fetches[i] = exchange.fetches[i].var;
        SC_TRY_IN(sc_check_var(program, fetches[i]), "fetch");
    }
    const sc_routine *routine = NULL;
    SC_TRY(find_routine(session, editor, (sc_args){exchange.fetch_count, fetches}, &routine));
    if (editor->startup) {
        if (exchange.feed_count > 0)
            return sc_fail(SC_INVALID, "a start-up program takes no feeds");
        SC_TRY(sc_values_start(&session->values, program));
        session->updates = 0;
    }
    return sc_run_routine(session, program, routine, exchange, next_results(session));
}

sc_status sc_session_get(sc_session *session, const char *name, scull_tensor *value) {
    sc_value *held = NULL;
    sc_tensor copy;
    SC_TRY(sc_values_find(&session->values, name, &held));
    SC_TRY(sc_value_read(&session->values, held, next_results(session), &copy));
    *value = sc_export_tensor(&copy);
    return SC_OK;
}

sc_status sc_session_set(sc_session *session, const char *name, const scull_tensor *value) {
    sc_value *held = NULL;
    sc_tensor imported;
    SC_TRY(sc_values_find(&session->values, name, &held));
    SC_TRY_IN(sc_import_value(value, &imported), "%s", name);
    return sc_value_write(&session->values, held, &imported);
}
