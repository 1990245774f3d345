#include "common/exec/engine.h"

sc_status sc_engine_start(int threads, sc_cpu_level level, sc_engine *engine) {
    if (!sc_cpu_supports(level))
        return sc_fail(SC_INVALID, "this CPU cannot run the %s kernels that train.kernels asks for",
                       sc_cpu_level_names[level]);
    engine->cpu = sc_cpu_open(level);
    engine->device = sc_cpu_device(&engine->cpu);
    if (threads > 1 && !engine->cpu.thread_safe)
        return sc_fail(SC_INVALID,
                       "this OpenBLAS is not safe to call from several threads; install "
                       "its pthread build (libopenblas0-pthread) or use --threads 1");
    SC_TRY(sc_pool_create(threads, &engine->pool));
    engine->owner = sc_pool_owner(engine->pool);
    return SC_NEW(engine->workspaces, threads);
}

void sc_engine_stop(sc_engine *engine) {
    for (int i = 0; engine->workspaces && i < engine->owner->count; i++)
        sc_workspace_free(&engine->workspaces[i]);
    sc_free(&engine->workspaces);
    sc_pool_destroy(&engine->pool);
    *engine = (sc_engine){0};
}
