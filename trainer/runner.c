#include "trainer/runner.h"

#include <inttypes.h>

#include "common/base/random.h"
#include "common/ops/registry.h"
#include "trainer/models.h"

// A step's rows, parsed, and the keys that they need.
typedef struct {
    sc_batch *batches; // by lane
    sc_wants wants;
    double progress;
} stage;

struct sc_runner {
    sc_runner_config config;
    sc_schema schema;
    sc_team team;
    sc_reader *reader;
    sc_parser *parser;
    sc_client *client;
    sc_executor **executors; // by lane
    sc_var_id ids, dense, label, score, loss;
    stage stages[2];
    stage *pulled, *next;
    sc_errand *preparation;                    // of `next`
    enum { STALE, PREPARING, PREPARED } state; // of `next`
    uint64_t step, random;
};

static uint32_t lane_count(const sc_runner *runner) {
    return runner->team.lanes.count;
}

static sc_status prepare_stage(void *context, size_t unused, const sc_worker *worker);

static sc_status find_vars(sc_runner *runner) {
    const sc_program *program = runner->config.program;
    runner->ids = sc_find_var(program, SC_FEED_IDS);
    runner->dense = sc_find_var(program, SC_FEED_DENSE);
    runner->label = sc_find_var(program, SC_FEED_LABEL);
    runner->score = sc_find_var(program, SC_FETCH_SCORE);
    runner->loss = sc_find_var(program, SC_FETCH_LOSS);
    sc_shape column = SC_SHAPE(SC_ANY, 1);
    bool fits = runner->label;
    for (const sc_var_id *id = (sc_var_id[]){runner->score, runner->loss, 0}; fits && *id; id++)
        fits = program->vars.at[*id].written && program->types.at[*id].dtype == SC_F32 &&
               sc_shapes_agree(&program->types.at[*id].shape, &column);
    if (!fits || !runner->score || !runner->loss)
        return sc_fail(SC_INVALID,
                       "a model must take a label, and give each row a score and a loss");
    return SC_OK;
}

// prepare_lane lists the one feed of ids for every table.
static sc_status check_lookups(const sc_runner *runner) {
    sc_block block = sc_block_at(runner->config.program, 0);
    for (size_t i = 0; i < block.count; i++) {
        sc_args ids = block.at[i]->inputs[1];
        if (block.at[i]->def == &sc_op_prefetch && (ids.count != 1 || ids.ids[0] != runner->ids))
            return sc_fail(SC_INVALID, "a model may look up only the feed '" SC_FEED_IDS "'");
    }
    return SC_OK;
}

sc_status sc_runner_create(const sc_runner_config *config, sc_node *node, sc_runner **created) {
    SC_TRY(SC_NEW(*created, 1));
    sc_runner *runner = *created;
    const sc_engine *engine = config->engine;
    uint32_t job_lanes = (uint32_t)config->job->train.lanes;
    sc_lanes lanes =
        sc_lanes_share(job_lanes, node->post.cluster.trainers, node->post.address.rank);
    runner->config = *config;
    runner->random = sc_random_stream((uint64_t)config->job->train.seed, "lanes");
    runner->pulled = &runner->stages[0];
    runner->next = &runner->stages[1];
    SC_TRY(find_vars(runner));
    SC_TRY(check_lookups(runner));
    SC_TRY(sc_schema_init(config->job, config->labelled, config->keep, &runner->schema));
    SC_TRY(sc_team_init(config->placement, lanes, job_lanes, &runner->team));
    sc_reader_config reading = {config->files, &runner->schema, lanes,
                                config->training && config->job->train.shuffle};
    SC_TRY(sc_reader_create(&reading, &runner->reader));
    SC_TRY(sc_parser_create(&runner->schema, engine->cpu.input, engine->owner->count,
                            &runner->parser));
    SC_TRY(sc_client_create(config->program, &runner->team, engine, node, &runner->client));
    for (stage *s = runner->stages; s < runner->stages + 2; s++) {
        SC_TRY(SC_NEW(s->batches, lanes.count));
        SC_TRY(sc_wants_init(&runner->team, &s->wants));
    }
    SC_TRY(sc_errand_create(engine->owner, prepare_stage, runner, &runner->preparation));
    SC_TRY(SC_NEW(runner->executors, lanes.count));
    sc_args fetches = {2, (sc_var_id[]){runner->score, runner->loss}};
    for (uint32_t lane = 0; lane < lanes.count; lane++)
        SC_TRY(sc_executor_create(config->program, 0, fetches, &engine->device,
                                  &runner->executors[lane]));
    return SC_OK;
}

void sc_runner_destroy(sc_runner **destroyed) {
    sc_runner *runner = *destroyed;
    if (!runner)
        return;
    sc_errand_destroy(&runner->preparation);
    for (uint32_t lane = 0; runner->executors && lane < lane_count(runner); lane++)
        sc_executor_destroy(&runner->executors[lane]);
    sc_free(&runner->executors);
    for (stage *s = runner->stages; s < runner->stages + 2; s++) {
        for (uint32_t lane = 0; s->batches && lane < lane_count(runner); lane++)
            sc_batch_free(&s->batches[lane]);
        sc_free(&s->batches);
        sc_wants_free(&s->wants);
    }
    sc_client_destroy(&runner->client);
    sc_parser_destroy(&runner->parser);
    sc_reader_destroy(&runner->reader);
    sc_team_free(&runner->team);
    sc_schema_free(&runner->schema);
    sc_free(destroyed);
}

sc_status sc_runner_rewind(sc_runner *runner, uint64_t epoch) {
    runner->state = STALE;
    SC_TRY(sc_errand_finish(runner->preparation));
    sc_reader_rewind(runner->reader, epoch);
    return SC_OK;
}

// The tasks are the lanes, and after them the streams' reading ahead.
static sc_status prepare_lane(void *context, size_t task, const sc_worker *worker) {
    const sc_runner *runner = context;
    if (task >= lane_count(runner))
        return sc_reader_read_ahead(runner->reader, task - lane_count(runner));
    uint32_t lane = (uint32_t)task;
    sc_batch *batch = &runner->next->batches[lane];
    sc_lane_text text = sc_reader_lane(runner->reader, lane);
    SC_TRY(sc_parse_lane(runner->parser, &text, worker, batch));
    runner->next->wants.rows[lane] = batch->rows;
    sc_ids ids = {batch->keys.at, batch->rows * runner->schema.ids};
    for (size_t table = 0; table < runner->config.placement->tables.count; table++)
        SC_TRY(sc_wants_list(&runner->next->wants, lane, table, &ids, 1, runner->config.engine,
                             worker));
    return SC_OK;
}

static sc_status prepare_stage(void *context, size_t unused, const sc_worker *worker) {
    sc_runner *runner = context;
    SC_DURING(worker, SC_READ);
    SC_TRY(sc_reader_advance(runner->reader, worker));
    SC_TRY(sc_parallel_for(worker, lane_count(runner) + sc_reader_streams(runner->reader),
                           prepare_lane, runner));
    runner->next->progress = sc_reader_progress(runner->reader);
    return sc_wants_merge(&runner->next->wants, runner->config.engine, worker);
}

sc_status sc_runner_prepare(sc_runner *runner, size_t *rows) {
    if (runner->state == STALE)
        sc_errand_start(runner->preparation);
    runner->state = PREPARED;
    SC_TRY(sc_errand_finish(runner->preparation));
    *rows = sc_wants_rows(&runner->next->wants, (sc_lanes){0, lane_count(runner)});
    return SC_OK;
}

bool sc_runner_prepared(const sc_runner *runner) {
    return runner->state == PREPARED;
}

sc_status sc_runner_proofread(sc_runner *runner) {
    SC_TRY(sc_runner_rewind(runner, 0));
    for (size_t rows = 1; rows > 0; runner->state = STALE)
        SC_TRY(sc_runner_prepare(runner, &rows));
    return SC_OK;
}

sc_status sc_runner_pull(sc_runner *runner, uint64_t step) {
    size_t rows = 0;
    SC_TRY(sc_runner_prepare(runner, &rows));
    stage *used = runner->pulled;
    runner->pulled = runner->next;
    runner->next = used;
    runner->step = step;
    // Columns to keep are read from the text, which preparing the next step would replace.
    runner->state = runner->schema.keep.count > 0 ? STALE : PREPARING;
    if (runner->state == PREPARING)
        sc_errand_start(runner->preparation);
    return sc_client_pull(runner->client, &runner->pulled->wants, step, !runner->config.training);
}

sc_status sc_runner_receive(sc_runner *runner, sc_mail **mail, bool *complete,
                            uint64_t *step_rows) {
    return sc_client_receive(runner->client, mail, complete, step_rows);
}

static sc_status feed(sc_executor *executor, sc_var_id id, sc_dtype dtype, size_t rows,
                      size_t width, void *data) {
    sc_tensor value = sc_dense(dtype, SC_SHAPE((int64_t)rows, (int64_t)width), data);
    return id ? sc_executor_feed(executor, id, value) : SC_OK;
}

static const float *fetch(const sc_runner *runner, size_t lane, sc_var_id id) {
    return sc_executor_fetch(runner->executors[lane], id)->data;
}

static sc_status compute_lane(void *context, size_t lane, const sc_worker *worker) {
    const sc_runner *runner = context;
    const sc_engine *engine = runner->config.engine;
    const sc_batch *batch = &runner->pulled->batches[lane];
    sc_executor *executor = runner->executors[lane];
    if (batch->rows == 0)
        return SC_OK;
    SC_TRY(feed(executor, runner->label, SC_F32, batch->rows, 1, batch->labels.at));
    SC_TRY(feed(executor, runner->ids, SC_U64, batch->rows, runner->schema.ids, batch->keys.at));
    SC_TRY(
        feed(executor, runner->dense, SC_F32, batch->rows, runner->schema.dense, batch->dense.at));
    uint64_t job_lane = runner->team.lanes.first + lane;
    sc_run_context run = {worker, sc_random(sc_random(runner->random, runner->step), job_lane)};
    sc_client_serve(runner->client, (uint32_t)lane, &run);
    SC_TRY(sc_executor_run(executor, &run, &engine->workspaces[worker->index]));
    if (engine->cpu.f32->all_finite(batch->rows, fetch(runner, lane, runner->loss)))
        return SC_OK;
    // A read-only pull names the step that is next, which is 1 for a stored model.
    uint64_t step = runner->step - !runner->config.training;
    if (step == 0)
        return sc_fail(
            SC_INVALID,
            "a row's score overflows; the model's weights or the row's dense values are too large");
    return sc_fail(SC_INVALID,
                   "step %" PRIu64
                   ": the %s is not finite; lower the learning rate, or set optimizer.clip_norm",
                   step, runner->config.training ? "loss" : "validation loss");
}

sc_status sc_runner_compute(sc_runner *runner, sc_tally *tally) {
    SC_DURING(runner->config.engine->owner, SC_COMPUTE);
    SC_TRY(sc_parallel_for(runner->config.engine->owner, lane_count(runner), compute_lane, runner));
    for (uint32_t lane = 0; tally && lane < lane_count(runner); lane++) {
        const sc_batch *batch = &runner->pulled->batches[lane];
        SC_TRY(sc_tally_add(tally, batch->rows, fetch(runner, lane, runner->score),
                            batch->labels.at, fetch(runner, lane, runner->loss)));
    }
    return runner->config.training ? sc_client_push(runner->client) : SC_OK;
}

sc_status sc_runner_emit(sc_runner *runner, sc_score_sink sink, void *context) {
    SC_DEFER(sc_free) sc_text *kept = NULL;
    SC_TRY(SC_NEW(kept, runner->schema.keep.count));
    for (uint32_t lane = 0; lane < lane_count(runner); lane++) {
        for (size_t row = 0; row < runner->pulled->batches[lane].rows; row++) {
            if (runner->schema.keep.count > 0) {
                sc_lane_text text = sc_reader_lane(runner->reader, lane);
                SC_TRY(
                    sc_parse_kept(runner->parser, &text, row, runner->config.engine->owner, kept));
            }
            SC_TRY(sink(context, fetch(runner, lane, runner->score)[row], kept));
        }
    }
    return SC_OK;
}

double sc_runner_progress(const sc_runner *runner) {
    return runner->pulled->progress;
}
