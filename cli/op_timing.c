#include "cli/op_timing.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/passes/transform.h"

enum { FEWEST_RUNS = 5 };

static const double usual_seconds = 0.2;

typedef SC_ARRAY(double) samples;

typedef struct {
    sc_engine *engine;
    sc_gpu *gpu;
    sc_program plan;
    sc_executor *executor;
    SC_ARRAY(sc_gpu_buffer) uploads;
    size_t seed; // the operator that begins the backward pass, by filling a gradient with ones
    samples forward, backward;
} stopwatch;

static void stopwatch_free(stopwatch *w) {
    sc_executor_destroy(&w->executor);
    for (size_t i = 0; i < w->uploads.count; i++)
        sc_gpu_buffer_free(&w->uploads.at[i]);
    sc_free(&w->uploads);
    sc_free(&w->forward);
    sc_free(&w->backward);
    sc_program_free(&w->plan);
}

static sc_status upload(stopwatch *w, size_t bytes, void **array) {
    const sc_gpu_driver *driver = sc_use_gpu(w->gpu, SC_COMPUTE_STREAM);
    SC_TRY(SC_APPEND(w->uploads, (sc_gpu_buffer){0}));
    sc_gpu_buffer *buffer = &w->uploads.at[w->uploads.count - 1];
    SC_TRY(sc_gpu_reserve(w->gpu, bytes, buffer));
    driver->copy(SC_FROM_HOST, bytes, *array, buffer->at);
    *array = buffer->at;
    return sc_gpu_check(w->gpu);
}

static sc_status feed(stopwatch *w, sc_var_id id, sc_tensor value) {
    void *rows = value.rows;
    value.device = w->plan.types.at[id].device;
    if (value.device == SC_CUDA)
        SC_TRY(upload(w, sc_data_bytes(&value), &value.data));
    if (value.device == SC_CUDA && rows)
        SC_TRY(upload(w, sc_height(&value) * sizeof *value.rows, &rows));
    value.rows = rows;
    return sc_executor_feed(w->executor, id, value);
}

static sc_status run_part(stopwatch *w, size_t first, size_t end, samples *times) {
    sc_run_context context = {w->engine->owner};
    double start = sc_seconds();
    SC_TRY(sc_executor_run_part(w->executor, first, end, &context, &w->engine->workspaces[0]));
    if (w->gpu)
        sc_use_gpu(w->gpu, SC_COMPUTE_STREAM)->finish();
    if (times)
        SC_TRY(SC_APPEND(*times, sc_seconds() - start));
    return w->gpu ? sc_gpu_check(w->gpu) : SC_OK;
}

static sc_status run_once(stopwatch *w) {
    size_t end = sc_block_at(&w->plan, 0).count;
    SC_TRY(run_part(w, 0, w->seed, &w->forward));
    if (w->seed == end)
        return SC_OK;
    SC_TRY(run_part(w, w->seed, w->seed + 1, NULL));
    return run_part(w, w->seed + 1, end, &w->backward);
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_of(samples times) {
    if (times.count == 0)
        return NAN;
    qsort(times.at, times.count, sizeof *times.at, by_value);
    return times.at[times.count / 2];
}

sc_status sc_time_op(const sc_op_trial *trial, sc_engine *engine, const sc_device *device,
                     size_t runs, sc_op_timing *timing) {
    SC_DEFER(stopwatch_free) stopwatch w = {engine, device->gpu};
    sc_args results = {trial->results.count, trial->results.at};
    SC_TRY(sc_transform(&trial->program, w.gpu ? SC_CUDA : SC_CPU,
                        (sc_args){trial->on_host.count, trial->on_host.at}, results, &w.plan));
    SC_TRY(sc_executor_create(&w.plan, 0, results, device, &w.executor));
    for (size_t i = 0; i < trial->inputs.count; i++)
        SC_TRY(feed(&w, (sc_var_id)(1 + i), trial->inputs.at[i]));
    sc_block block = sc_block_at(&w.plan, 0);
    for (; w.seed < block.count && block.at[w.seed]->phase == SC_FORWARD; w.seed++)
        if (block.at[w.seed]->def == trial->def)
            timing->device = block.at[w.seed]->device;

    SC_TRY(run_once(&w)); // to make the buffers
    w.forward.count = w.backward.count = 0;
    double deadline = sc_seconds() + (runs > 0 ? 0 : usual_seconds);
    while (w.forward.count < (runs > 0 ? runs : FEWEST_RUNS) || sc_seconds() < deadline)
        SC_TRY(run_once(&w));
    *timing = (sc_op_timing){timing->device, w.forward.count, median_of(w.forward),
                             median_of(w.backward)};
    return SC_OK;
}
