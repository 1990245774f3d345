// Runs a block on each GPU of a process. They meet at every `allreduce` or `broadcast`, which then
// runs on their collective streams, until an operator reads its result or the block ends.
#pragma once

#include "common/exec/executor.h"
#include "common/exec/gpus.h"

// One GPU's part in it. The caller feeds the executor, and fills the context but for its worker.
typedef struct {
    sc_executor *executor;
    sc_run_context context;
    sc_workspace workspace;
    sc_gpu *gpu;
    sc_event *ready, *exchanged; // before and after the last exchange
} sc_replica;

// A zeroed one is empty.
typedef struct {
    const sc_gpus *gpus;
    sc_block block;
    sc_replica *replicas; // by GPU
    bool *reads_result;   // by operator
    SC_ARRAY(sc_exchanged) arrays;
} sc_lockstep;

// The program, from sc_transform, and the GPUs must outlive it.
SC_MUST_USE sc_status sc_lockstep_init(const sc_program *program, size_t block, sc_args fetches,
                                       const sc_gpus *gpus, sc_lockstep *lockstep);
void sc_lockstep_free(sc_lockstep *lockstep);

// Workers queue different GPUs' work at once.
SC_MUST_USE sc_status sc_lockstep_run(sc_lockstep *lockstep, const sc_worker *worker);
