#include "trainer/crew.h"

#include <inttypes.h>

#include "common/base/random.h"
#include "common/ops/registry.h"
#include "trainer/models.h"

static bool gives(const sc_program *program, sc_var_id id, size_t width) {
    return id && program->vars.at[id].written && program->types.at[id].dtype == SC_F32 &&
           program->types.at[id].shape.dims[1] == (int64_t)width &&
           program->types.at[id].shape.rank == 2;
}

static sc_status find_sources(sc_work *work) {
    const sc_placement *placement = work->config.placement;
    if (placement->tables.count > SC_MAX_TABLES)
        return sc_fail(SC_INVALID, "a model may have at most %d tables", SC_MAX_TABLES);
    sc_block block = sc_block_at(work->config.program, 0);
    for (size_t i = 0; i < block.count; i++) {
        if (block.at[i]->def != &sc_op_prefetch)
            continue;
        size_t source = 0;
        SC_TRY(sc_prefetched_table(&work->feeds, block.at[i], &source));
        for (size_t t = 0; t < placement->tables.count; t++)
            if (placement->tables.at[t] == sc_arg(block.at[i]->inputs[0]))
                work->sources[t] = (uint8_t)source;
    }
    return SC_OK;
}

sc_status sc_work_bind(sc_work *work) {
    const sc_program *program = work->config.program;
    const sc_job *job = work->config.job;
    sc_find_feeds(job, program, &work->feeds);
    work->score = sc_find_var(program, SC_FETCH_SCORE);
    work->loss = sc_find_var(program, SC_FETCH_LOSS);
    if (!work->feeds.label || !gives(program, work->score, sc_job_score_count(job)) ||
        !gives(program, work->loss, 1))
        return sc_fail(SC_INVALID,
                       "a model must take a label, and give each row a score and a loss");
    return find_sources(work);
}

uint64_t sc_lane_random(const sc_work *work, uint32_t lane) {
    return sc_random(sc_random(work->random, work->pull.step), work->lanes.first + lane);
}

sc_status sc_stage_lane(const sc_work *work, int stage, uint32_t lane, sc_staged_lane *staged) {
    sc_arena_reset(&staged->arena);
    return sc_split_batch(&work->schema, &work->batches[stage][lane], &staged->arena,
                          &staged->feeds);
}

void sc_count_shows(const sc_work *work, const sc_feeds *feeds, size_t table, const uint32_t *index,
                    sc_shows *counts) {
    const sc_schema *schema = &work->schema;
    const sc_id_feeds *ids = &feeds->tables[table];
    bool binary = schema->job->data.label_type == SC_BINARY;
    for (size_t row = 0; row < feeds->rows; row++) {
        size_t length = schema->ragged ? 0 : ids->fields;
        for (size_t f = 0; schema->ragged && f < ids->fields; f++)
            length += (size_t)ids->lengths[row * ids->fields + f];
        sc_shows one = {1, binary && feeds->labels[row * schema->labels] > 0};
        for (size_t i = 0; i < length; i++)
            sc_add_shows(&counts[*index++], one);
    }
}

sc_status sc_tally_lane(const sc_work *work, sc_scored_rows scored, sc_tally *tally) {
    const sc_job *job = work->config.job;
    scored.weights = work->schema.weighted ? scored.weights : NULL;
    scored.classes = job->data.label_type == SC_MULTICLASS ? sc_job_score_count(job) : 0;
    scored.regression = job->data.label_type == SC_REGRESSION;
    return sc_tally_add(tally, &scored);
}

sc_status sc_check_rows(const sc_work *work, const sc_executor *executor, size_t rows) {
    size_t scores = sc_height(sc_executor_fetch(executor, work->score));
    size_t losses = sc_height(sc_executor_fetch(executor, work->loss));
    if (scores == rows && losses == rows)
        return SC_OK;
    return sc_fail(SC_INVALID,
                   "a model must give each row a score and a loss; %zu rows got %zu and %zu", rows,
                   scores, losses);
}

sc_status sc_check_losses(const sc_work *work, uint64_t step, size_t rows, const float *losses) {
    if (work->config.engine->cpu.f32->all_finite(rows, losses))
        return SC_OK;
    // A read-only pull names the step that is next, which is 1 for a stored model.
    step -= !work->config.training;
    if (step == 0)
        return sc_fail(
            SC_INVALID,
            "a row's score overflows; the model's weights or the row's dense values are too large");
    return sc_fail(SC_INVALID,
                   "step %" PRIu64
                   ": the %s is not finite; lower the learning rate, or set optimizer.clip_norm",
                   step, work->config.training ? "loss" : "validation loss");
}

static double loss_of(const sc_job *job, const float *scores, const float *labels) {
    if (job->data.label_type == SC_REGRESSION)
        return ((double)*scores - *labels) * ((double)*scores - *labels);
    if (job->data.label_type == SC_MULTICLASS)
        return sc_binary_loss(scores[(size_t)*labels], true);
    double sum = 0;
    for (size_t l = 0; l < sc_job_label_count(job); l++)
        sum += sc_binary_loss(scores[l], labels[l] > 0);
    return sum;
}

sc_status sc_judge_scores(const sc_work *work, sc_scored_rows scored) {
    const sc_job *job = work->config.job;
    if (!job->model.program)
        return SC_OK;
    size_t width = sc_job_score_count(job);
    bool regression = job->data.label_type == SC_REGRESSION;
    float *scores = (float *)scored.scores, *losses = (float *)scored.losses;
    for (size_t i = 0; i < scored.rows * width; i++) {
        if (regression ? !isfinite(scores[i]) : !(scores[i] >= 0 && scores[i] <= 1))
            return sc_fail(
                SC_INVALID, "the program gave a row the score %g; expected %s", scores[i],
                regression ? "a finite one" : "a probability, such as sigmoid or softmax gives");
        scores[i] += 0.0F; // the metrics order scores by their bits, so -0 must become 0
    }
    for (size_t row = 0; row < scored.rows; row++)
        losses[row] =
            (float)(loss_of(job, scores + row * width, scored.labels + row * work->schema.labels) *
                    (work->schema.weighted ? scored.weights[row] : 1));
    return SC_OK;
}
