// Runs one block of a program. Planning resolves names and kernels and assigns buffers, so that a
// run looks up no string and, once its buffers have grown, allocates nothing.
//
// An executor belongs to one thread at a time, and its program and device must outlive it. On a GPU
// a run only queues work, on the compute stream.
#pragma once

#include "common/graph/call.h"
#include "common/tensor/device.h"

// A thread's memory for values that die within a run. Every executor that runs on the thread uses
// it in turn, so it stays in that core's cache. A zeroed one is ready.
typedef struct sc_workspace {
    _Alignas(SC_CACHE_LINE) SC_ARRAY(sc_bytes) buffers;
    sc_scratch scratch;
    struct sc_workspace *inner; // for nested blocks, which run while these buffers are in use
} sc_workspace;

void sc_workspace_free(sc_workspace *workspace);

typedef struct sc_executor sc_executor;

// `fetches` stay readable from the end of one run to the start of the next.
SC_MUST_USE sc_status sc_executor_create(const sc_program *program, size_t block, sc_args fetches,
                                         const sc_device *device, sc_executor **executor);
void sc_executor_destroy(sc_executor **executor);

// Lends the executor a feed or stored variable. Its first dimension may differ from the program's.
SC_MUST_USE sc_status sc_executor_feed(sc_executor *executor, sc_var_id id, sc_tensor value);

// The same for one value in the host's memory. It does nothing if `id` is 0.
SC_MUST_USE sc_status sc_executor_feed_scalar(sc_executor *executor, sc_var_id id, sc_dtype dtype,
                                              const void *value);

SC_MUST_USE sc_status sc_executor_run(sc_executor *executor, const sc_run_context *context,
                                      sc_workspace *workspace);

// Runs operators `first` to `end` - 1. The parts of one run must have one workspace to themselves.
SC_MUST_USE sc_status sc_executor_run_part(sc_executor *executor, size_t first, size_t end,
                                           const sc_run_context *context, sc_workspace *workspace);

const sc_tensor *sc_executor_fetch(const sc_executor *executor, sc_var_id id);
