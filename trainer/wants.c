#include "trainer/wants.h"

sc_status sc_team_init(const sc_placement *placement, sc_lanes lanes, uint32_t job_lanes,
                       sc_team *team) {
    *team = (sc_team){placement, lanes};
    for (uint32_t done = 0; done < lanes.count;) {
        sc_lanes rest = {lanes.first + done, lanes.count - done};
        sc_lanes subtree = {done, sc_first_subtree(rest, job_lanes).count};
        SC_TRY(SC_APPEND(team->subtrees, subtree));
        done += subtree.count;
    }
    return SC_OK;
}

void sc_team_free(sc_team *team) {
    sc_free(&team->subtrees);
}

static size_t list_count(const sc_team *team) {
    return team->lanes.count * team->placement->tables.count;
}

static size_t merged_count(const sc_team *team) {
    return team->subtrees.count * team->placement->tables.count * sc_shard_count(team->placement);
}

sc_status sc_wants_init(const sc_team *team, sc_wants *wants) {
    wants->team = team;
    SC_TRY(SC_NEW(wants->rows, team->lanes.count));
    SC_TRY(SC_NEW(wants->keys, list_count(team)));
    return SC_NEW(wants->merged, merged_count(team));
}

void sc_wants_free(sc_wants *wants) {
    for (size_t i = 0; wants->keys && i < list_count(wants->team); i++) {
        sc_free(&wants->keys[i].keys);
        sc_free(&wants->keys[i].starts);
        sc_free(&wants->keys[i].index);
        sc_free(&wants->keys[i].positions);
    }
    for (size_t i = 0; wants->merged && i < merged_count(wants->team); i++)
        sc_free(&wants->merged[i].keys);
    sc_free(&wants->rows);
    sc_free(&wants->keys);
    sc_free(&wants->merged);
}

size_t sc_wants_rows(const sc_wants *wants, sc_lanes lanes) {
    size_t rows = 0;
    for (uint32_t lane = lanes.first; lane < lanes.first + lanes.count; lane++)
        rows += wants->rows[lane];
    return rows;
}

// A counting sort. `places` gets where each key went.
static void sort_by_shard(const uint64_t *keys, size_t count, uint32_t shards, uint32_t *places,
                          sc_lane_keys *sorted) {
    uint32_t *starts = sorted->starts.at;
    memset(starts, 0, (shards + 2) * sizeof *starts);
    for (size_t i = 0; i < count; i++) {
        places[i] = sc_shard_of(keys[i], shards);
        starts[places[i] + 2]++;
    }
    for (uint32_t shard = 0; shard < shards; shard++)
        starts[shard + 2] += starts[shard + 1];
    for (size_t i = 0; i < count; i++) {
        places[i] = starts[places[i] + 1]++;
        sorted->keys.at[places[i]] = keys[i];
    }
}

sc_status sc_wants_list(sc_wants *wants, uint32_t lane, size_t table, const sc_ids *feeds,
                        size_t feed_count, sc_scratch *scratch) {
    sc_lane_keys *listed = sc_wants_keys(wants, lane, table);
    uint32_t shards = sc_shard_count(wants->team->placement);
    size_t ids = 0;
    for (size_t f = 0; f < feed_count; f++)
        ids += feeds[f].count;
    SC_TRY(SC_RESERVE(listed->index, ids + 1));
    SC_TRY(sc_key_set_reset(&scratch->keys, ids));
    for (size_t f = 0, done = 0; f < feed_count; done += feeds[f++].count)
        sc_key_set_add(&scratch->keys, feeds[f].at, feeds[f].count, listed->index.at + done);

    size_t distinct = scratch->keys.keys.count;
    SC_TRY(SC_RESERVE(listed->keys, distinct + 1));
    SC_TRY(SC_RESERVE(listed->starts, shards + 2));
    SC_TRY(SC_RESERVE(listed->positions, distinct + 1));
    uint32_t *places = sc_arena_take(&scratch->arena, distinct * sizeof *places);
    if (!places)
        return sc_out_of_memory();
    sort_by_shard(scratch->keys.keys.at, distinct, shards, places, listed);
    uint32_t *index = listed->index.at;
    for (size_t i = 0; i < ids; i++)
        index[i] = places[index[i]];
    return SC_OK;
}

typedef struct {
    sc_wants *wants;
    const sc_engine *engine;
} merge_job;

static sc_status merge_shard(void *context, size_t index, const sc_worker *worker) {
    const merge_job *job = context;
    const sc_team *team = job->wants->team;
    uint32_t shard = (uint32_t)(index % sc_shard_count(team->placement));
    size_t table = index / sc_shard_count(team->placement) % team->placement->tables.count;
    sc_lanes lanes =
        team->subtrees.at[index / sc_shard_count(team->placement) / team->placement->tables.count];

    size_t total = 0;
    for (uint32_t lane = lanes.first; lane < lanes.first + lanes.count; lane++) {
        const uint32_t *starts = sc_wants_keys(job->wants, lane, table)->starts.at;
        total += starts[shard + 1] - starts[shard];
    }
    sc_key_set *set = &sc_engine_scratch(job->engine, worker)->keys;
    SC_TRY(sc_key_set_reset(set, total));
    for (uint32_t lane = lanes.first; lane < lanes.first + lanes.count; lane++) {
        sc_lane_keys *listed = sc_wants_keys(job->wants, lane, table);
        uint32_t first = listed->starts.at[shard];
        sc_key_set_add(set, listed->keys.at + first, listed->starts.at[shard + 1] - first,
                       listed->positions.at + first);
    }
    sc_merged_keys *merged = &job->wants->merged[index];
    merged->keys.count = 0;
    SC_TRY(SC_RESERVE(merged->keys, set->keys.count + 1));
    merged->keys.count = set->keys.count;
    memcpy(merged->keys.at, set->keys.at, set->keys.count * sizeof *set->keys.at);
    return SC_OK;
}

sc_status sc_wants_merge(sc_wants *wants, const sc_engine *engine) {
    merge_job job = {wants, engine};
    return sc_parallel_for(engine->owner, merged_count(wants->team), merge_shard, &job);
}
