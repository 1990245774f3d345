#include "trainer/gpu/results.h"

#include <inttypes.h>

#include "common/graph/stored.h"

static size_t flag_bytes(const sc_work *work) {
    return work->config.program->vars.count * sizeof(uint32_t);
}

static size_t score_count(const sc_work *work, size_t rows) {
    return rows * sc_job_score_count(work->config.job);
}

sc_status sc_results_init(const sc_work *work, sc_results *results) {
    sc_gpu *gpu = work->config.gpus->at[0];
    size_t rows = sc_most_rows(work);
    results->work = work;
    for (sc_parcel *p = results->parcels; p < results->parcels + SC_COUNT(results->parcels); p++) {
        SC_TRY(SC_NEW(p->starts, work->lanes.count + 1));
        SC_TRY(SC_NEW(p->labels, rows * work->schema.labels));
        SC_TRY(SC_NEW(p->weights, rows));
        SC_TRY(sc_pin(gpu, score_count(work, rows) * sizeof(float), &p->scores));
        SC_TRY(sc_pin(gpu, rows * sizeof(float), &p->losses));
        SC_TRY(sc_pin(gpu, flag_bytes(work), &p->flags));
    }
    const sc_gpu_driver *driver = sc_use_gpu(gpu, SC_COMPUTE_STREAM);
    SC_TRY(sc_gpu_reserve(gpu, flag_bytes(work), &results->flags));
    driver->zero(flag_bytes(work), results->flags.at);
    return sc_gpu_check(gpu);
}

void sc_results_free(sc_results *results) {
    for (sc_parcel *p = results->parcels; p < results->parcels + SC_COUNT(results->parcels); p++) {
        for (size_t g = 0; results->work && g < results->work->config.gpus->count; g++)
            sc_use_gpu(results->work->config.gpus->at[g], SC_COMPUTE_STREAM)
                ->forget(&p->arrived[g]);
        SC_FREE_BUFFERS(&p->scores, &p->losses, &p->flags);
        sc_free(&p->starts);
        sc_free(&p->labels);
        sc_free(&p->weights);
    }
    sc_gpu_buffer_free(&results->flags);
}

void sc_results_watch(sc_results *results, sc_var_id parameter, size_t count, const void *grad) {
    sc_use_gpu(results->flags.gpu, SC_COMPUTE_STREAM)
        ->kernels->flag_non_finite(count, grad, (uint32_t *)results->flags.at + parameter);
}

// It is on the host already if a kernel of the CPU's made it.
static void bring(const sc_replica *replica, sc_var_id id, float *to) {
    const sc_tensor *values = sc_executor_fetch(replica->executor, id);
    if (values->device == SC_CUDA)
        replica->gpu->driver->copy(SC_TO_PINNED, sc_data_bytes(values), values->data, to);
    else
        memcpy(to, values->data, sc_data_bytes(values));
}

sc_status sc_results_send(sc_results *results, const sc_intake *intake, const sc_lockstep *lockstep,
                          sc_tally *tally) {
    const sc_work *work = results->work;
    for (size_t g = 0; g < lockstep->gpus->count; g++)
        SC_TRY(sc_check_rows(work, lockstep->replicas[g].executor, intake->loads[g].rows));
    sc_parcel *p = &results->parcels[results->sent++ % SC_COUNT(results->parcels)];
    p->step = work->pull.step;
    p->tally = tally;
    memcpy(p->starts, intake->starts, (work->lanes.count + 1) * sizeof *p->starts);
    memcpy(p->labels, intake->labels.at, intake->rows * work->schema.labels * sizeof *p->labels);
    if (work->schema.weighted)
        memcpy(p->weights, intake->weights.at, intake->rows * sizeof *p->weights);
    for (size_t g = 0; g < lockstep->gpus->count; g++) {
        const sc_replica *replica = &lockstep->replicas[g];
        const sc_gpu_driver *driver = sc_use_gpu(replica->gpu, SC_COMPUTE_STREAM);
        size_t first_row = intake->loads[g].first_row;
        bring(replica, work->score, (float *)p->scores.at + score_count(work, first_row));
        bring(replica, work->loss, (float *)p->losses.at + first_row);
        if (g == 0)
            driver->copy(SC_TO_PINNED, flag_bytes(work), results->flags.at, p->flags.at);
        driver->record(&p->arrived[g]);
    }
    return sc_gpus_check(lockstep->gpus);
}

static sc_status await(const sc_work *work, const sc_parcel *p) {
    const sc_gpus *gpus = work->config.gpus;
    SC_DURING(work->config.engine->owner, SC_WAIT);
    for (size_t g = 0; g < gpus->count; g++)
        sc_use_gpu(gpus->at[g], SC_COMPUTE_STREAM)->await(p->arrived[g]);
    return sc_gpus_check(gpus);
}

static sc_status open_parcel(const sc_work *work, const sc_parcel *p) {
    const sc_program *program = work->config.program;
    const float *scores = p->scores.at;
    const float *losses = p->losses.at;
    SC_TRY(await(work, p));
    SC_TRY(sc_check_losses(work, p->step, p->starts[work->lanes.count], losses));
    SC_TRY(sc_judge_scores(work, (sc_scored_rows){p->starts[work->lanes.count], scores, p->labels,
                                                  losses, p->weights}));
    for (sc_var_id id = 1; id < program->vars.count; id++)
        if (((const uint32_t *)p->flags.at)[id])
            return sc_wrap(sc_gradient_not_finite(&program->vars.at[id]), "step %" PRIu64, p->step);
    for (const size_t *at = p->starts; p->tally && at < p->starts + work->lanes.count; at++) {
        sc_scored_rows scored = {at[1] - at[0], scores + score_count(work, *at),
                                 p->labels + *at * work->schema.labels, losses + *at,
                                 p->weights + *at};
        SC_TRY(sc_tally_lane(work, scored, p->tally));
    }
    return SC_OK;
}

sc_status sc_results_open(sc_results *results, uint64_t left) {
    while (results->opened + left < results->sent)
        SC_TRY(open_parcel(results->work,
                           &results->parcels[results->opened++ % SC_COUNT(results->parcels)]));
    return SC_OK;
}
