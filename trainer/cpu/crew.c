// The CPU's crew. Workers share out the lanes, each lane runs the program on its own, and their
// gradients are summed in the lane tree.
#include "trainer/crew.h"

#include "trainer/cpu/wants.h"

typedef struct cpu_crew cpu_crew;

typedef struct {
    _Alignas(SC_CACHE_LINE) const cpu_crew *crew;
    uint32_t number;
    size_t share; // of the pulled step
    sc_executor *executor;
    const float **grads; // by variable
    sc_staged_lane stages[SC_STAGES];
} lane_state;

struct cpu_crew {
    sc_crew crew;
    sc_arena arena;
    sc_team team;
    sc_wants wants[SC_STAGES];
    lane_state *lanes;
    // For each subtree that has rows in the pulled step.
    sc_share *shares;
    sc_lanes *share_lanes;
    sc_ids *share_keys;
};

static const sc_wants *pulled(const cpu_crew *c) {
    return &c->wants[c->crew.work->stage];
}

static sc_status count_lane(const sc_work *work, const sc_feeds *feeds, size_t table,
                            sc_lane_keys *listed) {
    size_t distinct = listed->starts.at[sc_shard_count(work->config.placement)];
    SC_TRY(SC_RESERVE(listed->counts, distinct + 1));
    memset(listed->counts.at, 0, distinct * sizeof *listed->counts.at);
    sc_count_shows(work, feeds, work->sources[table], listed->index.at, listed->counts.at);
    return SC_OK;
}

static sc_status note_lane(sc_crew *crew, int stage, uint32_t lane, const sc_worker *worker) {
    cpu_crew *c = (cpu_crew *)crew;
    const sc_work *work = crew->work;
    sc_wants *wants = &c->wants[stage];
    sc_staged_lane *staged = &c->lanes[lane].stages[stage];
    SC_TRY(sc_stage_lane(work, stage, lane, staged));
    wants->rows[lane] = staged->feeds.rows;
    for (size_t table = 0; table < work->config.placement->tables.count; table++) {
        const sc_id_feeds *fed = &staged->feeds.tables[work->sources[table]];
        sc_ids ids = {fed->keys, fed->key_count};
        SC_TRY(sc_wants_list(wants, lane, table, &ids, 1, work->config.engine, worker));
        if (sc_counts_shows(work))
            SC_TRY(count_lane(work, &staged->feeds, table, sc_wants_keys(wants, lane, table)));
    }
    return SC_OK;
}

static sc_status prepare(sc_crew *crew, int stage, const sc_worker *worker) {
    return sc_wants_merge(&((cpu_crew *)crew)->wants[stage], crew->work->config.engine, worker);
}

static size_t shards_of_all_tables(const sc_placement *placement) {
    return placement->tables.count * sc_shard_count(placement);
}

static sc_status pull(sc_crew *crew) {
    cpu_crew *c = (cpu_crew *)crew;
    const sc_work *work = crew->work;
    size_t shards = shards_of_all_tables(work->config.placement);
    sc_pull asked = work->pull;
    asked.shares = c->shares;
    for (size_t s = 0; s < c->team.subtrees.count; s++) {
        sc_lanes lanes = c->team.subtrees.at[s];
        size_t rows = sc_wants_rows(pulled(c), lanes);
        if (rows == 0)
            continue;
        sc_ids *keys = c->share_keys + asked.count * shards;
        const sc_merged_keys *merged = sc_wants_merged(pulled(c), s, 0, 0);
        for (size_t i = 0; i < shards; i++)
            keys[i] = (sc_ids){merged[i].keys.at, merged[i].keys.count};
        for (uint32_t lane = lanes.first; lane < lanes.first + lanes.count; lane++)
            c->lanes[lane].share = asked.count;
        c->share_lanes[asked.count] = lanes;
        c->shares[asked.count++] = (sc_share){work->lanes.first + lanes.first, keys};
        asked.rows += rows;
    }
    return sc_client_pull(work->client, &asked);
}

static void serve_prefetch(void *context, sc_var_id var, sc_tensor *rows, sc_tensor *const *indexes,
                           size_t count) {
    const lane_state *lane = context;
    const sc_work *work = lane->crew->crew.work;
    const sc_placement *placement = work->config.placement;
    size_t table = sc_table_number(placement, var);
    const sc_lane_keys *listed = sc_wants_keys(pulled(lane->crew), lane->number, table);
    const uint32_t *starts = listed->starts.at;
    size_t width = sc_width(rows);
    for (uint32_t shard = 0; shard < sc_shard_count(placement); shard++)
        work->config.engine->cpu.f32->gather(
            starts[shard + 1] - starts[shard], width, listed->positions.at + starts[shard],
            sc_client_rows(work->client, lane->share, table, shard), width,
            sc_element_at(rows, starts[shard] * width));
    rows->shape.dims[0] = starts[sc_shard_count(placement)];
    for (size_t i = 0, done = 0; i < count; done += sc_elements(indexes[i++]))
        indexes[i]->data = listed->index.at + done;
}

static void *serve_recv(void *context, sc_var_id parameter) {
    return sc_client_dense(((const lane_state *)context)->crew->crew.work->client, parameter);
}

static void serve_send(void *context, sc_var_id parameter, const void *grad) {
    ((lane_state *)context)->grads[parameter] = grad;
}

static const float *fetch(const sc_crew *crew, uint32_t lane, sc_var_id id) {
    return sc_executor_fetch(((const cpu_crew *)crew)->lanes[lane].executor, id)->data;
}

static sc_status compute_lane(void *context, size_t number, const sc_worker *worker) {
    static const sc_remote remote = {serve_prefetch, serve_recv, serve_send};
    const cpu_crew *c = context;
    const sc_work *work = c->crew.work;
    const sc_batch *batch = &work->batches[work->stage][number];
    lane_state *lane = &c->lanes[number];
    if (batch->rows == 0)
        return SC_OK;
    SC_TRY(sc_feed_rows(&work->schema, &work->feeds, &lane->stages[work->stage].feeds,
                        lane->executor));
    sc_run_context run = {worker, sc_lane_random(work, lane->number), &remote, lane};
    run.lanes = (sc_lane_list){1, (size_t[]){0, batch->rows}, &run.random};
    SC_TRY(sc_executor_run(lane->executor, &run, &work->config.engine->workspaces[worker->index]));
    SC_TRY(sc_check_rows(work, lane->executor, batch->rows));
    sc_scored_rows scored = {batch->rows, fetch(&c->crew, lane->number, work->score),
                             batch->labels.at, fetch(&c->crew, lane->number, work->loss),
                             batch->weights.at};
    SC_TRY(sc_check_losses(work, work->pull.step, batch->rows, scored.losses));
    return sc_judge_scores(work, scored);
}

static sc_leaf leaf_of(const cpu_crew *c, uint32_t lane, const sc_portion *p) {
    sc_leaf leaf = {c->team.lanes.first + lane};
    size_t first_row = p->piece->first_row;
    if (p->is_shard) {
        const sc_lane_keys *listed = sc_wants_keys(pulled(c), lane, p->table);
        first_row = listed->starts.at[p->piece->shard];
        leaf.rows = listed->starts.at[p->piece->shard + 1] - first_row;
        leaf.positions = listed->positions.at + first_row;
    }
    leaf.values = c->lanes[lane].grads[p->piece->var] + first_row * p->piece->width;
    return leaf;
}

static void sum_counts(const cpu_crew *c, const sc_portion *p) {
    sc_lanes lanes = c->share_lanes[p->share];
    for (uint32_t lane = lanes.first; lane < lanes.first + lanes.count; lane++) {
        const sc_lane_keys *listed = sc_wants_keys(pulled(c), lane, p->table);
        const uint32_t *start = &listed->starts.at[p->piece->shard];
        for (uint32_t i = start[0], end = start[1]; i < end; i++)
            sc_add_shows(&p->counts[listed->positions.at[i]], listed->counts.at[i]);
    }
}

static sc_status sum_portion(void *context, const sc_portion *p, float *sum,
                             const sc_worker *worker) {
    const cpu_crew *c = context;
    const sc_engine *engine = c->crew.work->config.engine;
    sc_lanes lanes = c->share_lanes[p->share];
    sc_arena *scratch = &sc_engine_scratch(engine, worker)->arena;
    sc_leaf *leaves = NULL;
    size_t count = 0;
    if (p->counts)
        sum_counts(c, p);
    SC_TRY(SC_ARENA_NEW(scratch, leaves, lanes.count));
    for (uint32_t lane = lanes.first; lane < lanes.first + lanes.count; lane++)
        if (pulled(c)->rows[lane] > 0 && c->lanes[lane].grads[p->piece->var])
            leaves[count++] = leaf_of(c, lane, p);
    const sc_math *math = engine->cpu.f32;
    if (count == 0) { // the program does not train this parameter
        math->fill(p->rows * p->piece->width, 0, sum);
        return SC_OK;
    }
    if (p->is_shard)
        return sc_sum_rows(math, leaves, count, p->rows, p->piece->width, scratch, sum);
    return sc_sum_dense(math, leaves, count, p->rows * p->piece->width, scratch, sum);
}

static const float *scores(const sc_crew *crew, uint32_t lane) {
    return fetch(crew, lane, crew->work->score);
}

static const float *losses(const sc_crew *crew, uint32_t lane) {
    return fetch(crew, lane, crew->work->loss);
}

static sc_status compute(sc_crew *crew, sc_tally *tally) {
    const sc_work *work = crew->work;
    SC_TRY(sc_parallel_for(work->config.engine->owner, work->lanes.count, compute_lane, crew));
    for (uint32_t lane = 0; tally && lane < work->lanes.count; lane++) {
        const sc_batch *batch = &work->batches[work->stage][lane];
        sc_scored_rows scored = {batch->rows, scores(crew, lane), batch->labels.at,
                                 losses(crew, lane), batch->weights.at};
        SC_TRY(sc_tally_lane(work, scored, tally));
    }
    return work->config.training ? sc_client_push(work->client, sum_portion, crew) : SC_OK;
}

static void destroy(sc_crew *crew) {
    cpu_crew *c = (cpu_crew *)crew;
    for (uint32_t lane = 0; c->lanes && lane < c->team.lanes.count; lane++) {
        sc_executor_destroy(&c->lanes[lane].executor);
        for (int stage = 0; stage < SC_STAGES; stage++)
            sc_arena_free(&c->lanes[lane].stages[stage].arena);
    }
    for (int stage = 0; stage < SC_STAGES; stage++)
        sc_wants_free(&c->wants[stage]);
    sc_team_free(&c->team);
    sc_arena_free(&c->arena);
}

sc_status sc_cpu_crew_create(const sc_work *work, sc_crew **crew) {
    static const sc_crew_ops ops = {.note_lane = note_lane,
                                    .prepare = prepare,
                                    .pull = pull,
                                    .compute = compute,
                                    .scores = scores,
                                    .losses = losses,
                                    .destroy = destroy};
    const sc_runner_config *config = &work->config;
    cpu_crew *c = NULL;
    SC_TRY(SC_NEW(c, 1));
    c->crew = (sc_crew){&ops, work};
    *crew = &c->crew;
    SC_TRY(
        sc_team_init(config->placement, work->lanes, (uint32_t)config->job->train.lanes, &c->team));
    for (int stage = 0; stage < SC_STAGES; stage++)
        SC_TRY(sc_wants_init(&c->team, &c->wants[stage]));
    size_t subtrees = c->team.subtrees.count;
    SC_TRY(SC_ARENA_NEW(&c->arena, c->shares, subtrees));
    SC_TRY(SC_ARENA_NEW(&c->arena, c->share_lanes, subtrees));
    SC_TRY(
        SC_ARENA_NEW(&c->arena, c->share_keys, subtrees * shards_of_all_tables(config->placement)));
    SC_TRY(SC_ARENA_NEW(&c->arena, c->lanes, work->lanes.count));
    sc_args fetches = {2, (sc_var_id[]){work->score, work->loss}};
    for (uint32_t number = 0; number < work->lanes.count; number++) {
        lane_state *lane = &c->lanes[number];
        *lane = (lane_state){c, number};
        SC_TRY(SC_ARENA_NEW(&c->arena, lane->grads, config->program->vars.count));
        SC_TRY(sc_executor_create(config->program, 0, fetches, &config->engine->device,
                                  &lane->executor));
    }
    return SC_OK;
}
