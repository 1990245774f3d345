// What a process computes with: its threads, its kernels, and a workspace for each thread.
// Trainers and pservers in one process share one engine, and call it from its creator's thread.
#pragma once

#include "common/exec/executor.h"
#include "common/exec/profile.h"

typedef struct {
    sc_pool *pool;
    const sc_worker *owner;
    sc_cpu cpu;
    sc_device device;
    sc_workspace *workspaces; // by worker
} sc_engine;

SC_MUST_USE sc_status sc_engine_start(int threads, sc_cpu_level level, sc_engine *engine);
void sc_engine_stop(sc_engine *engine);

// The worker's scratch space, emptied. It lasts until the worker next runs an executor.
static inline sc_scratch *sc_engine_scratch(const sc_engine *engine, const sc_worker *worker) {
    sc_scratch *scratch = &engine->workspaces[worker->index].scratch;
    sc_arena_reset(&scratch->arena);
    return scratch;
}
