#include "common/exec/nest.h"

#include <signal.h>

#include "common/base/random.h"

typedef struct {
    sc_nest shared; // first, so that its address is this struct's
    sc_device device;
    sc_executor *executors[SC_MAX_NESTED];
    sc_workspace *workspace;
} nest;

// Lanes that run as one on a GPU are one lane in here.
static uint64_t stream_of(const sc_run_context *outer, uint64_t turn) {
    uint64_t lane = outer->lanes.count > 0 ? outer->lanes.random[0] : outer->random;
    return sc_random(sc_random_stream(lane, "block"), turn);
}

static sc_status run_block(const sc_call *call, int number, uint64_t turn,
                           const sc_tensor *arguments, const sc_tensor **results) {
    const nest *own = (const nest *)call->nest;
    const sc_program *block = call->op->nested[number];
    sc_executor *executor = own->executors[number];
    const atomic_bool *stop = call->context->stop;
    if (stop && *stop)
        return sc_fail((sc_code)(SC_STOPPED + SIGINT), "stopped");
    for (size_t i = 0; i < block->arguments.count; i++)
        if (block->arguments.ids[i])
            SC_TRY(sc_executor_feed(executor, block->arguments.ids[i], arguments[i]));
    // Nothing else is passed on: a block reaches neither pservers nor other GPUs.
    sc_run_context context = {call->context->worker, stream_of(call->context, turn), .stop = stop};
    SC_TRY(sc_executor_run(executor, &context, own->workspace));
    for (size_t i = 0; i < block->results.count; i++) {
        sc_var_id id = block->results.ids[i];
        results[i] = id ? sc_executor_fetch(executor, id) : NULL;
    }
    return SC_OK;
}

sc_status sc_nest_create(const sc_op *op, const sc_device *device, sc_nest **created) {
    nest *own = NULL;
    SC_TRY(SC_NEW(own, 1));
    *created = &own->shared;
    own->shared.run = run_block;
    // It is not timed, so a profile charges the blocks to their operator.
    memcpy(own->device.math[SC_CPU], device->math[SC_CPU], sizeof device->math[SC_CPU]);
    for (int n = 0; n < sc_nested_count(op->def); n++)
        SC_TRY(sc_executor_create(op->nested[n], 0, op->nested[n]->results, &own->device,
                                  &own->executors[n]));
    return SC_OK;
}

void sc_nest_destroy(sc_nest **destroyed) {
    nest *own = (nest *)*destroyed;
    if (!own)
        return;
    for (int n = 0; n < SC_MAX_NESTED; n++)
        sc_executor_destroy(&own->executors[n]);
    sc_arena_free(&own->shared.kept);
    for (size_t t = 0; t < SC_COUNT(own->shared.turns); t++)
        sc_arena_free(&own->shared.turns[t]);
    sc_free(destroyed);
}

sc_status sc_nest_enter(sc_nest *entered, sc_workspace *workspace) {
    if (!workspace->inner)
        SC_TRY(SC_NEW(workspace->inner, 1));
    ((nest *)entered)->workspace = workspace->inner;
    sc_arena_reset(&entered->kept);
    return SC_OK;
}
