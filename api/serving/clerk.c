#include "api/serving/clerk.h"

#include <inttypes.h>
#include <math.h>

sc_status sc_clerk_create(const sc_edition *edition, sc_clerk **created) {
    SC_TRY(SC_NEW(*created, 1));
    sc_clerk *clerk = *created;
    clerk->edition = edition;
    SC_TRY(sc_pool_create(1, &clerk->pool));
    SC_TRY(sc_parser_create(&edition->schema, edition->cpu.input, 1, &clerk->parser));
    return sc_executor_create(&edition->scoring, 0, (sc_args){1, &edition->score}, &edition->device,
                              &clerk->executor);
}

void sc_clerk_destroy(sc_clerk **destroyed) {
    sc_clerk *clerk = *destroyed;
    if (!clerk)
        return;
    sc_workspace_free(&clerk->workspace);
    sc_executor_destroy(&clerk->executor);
    sc_free(&clerk->index);
    sc_arena_free(&clerk->arena);
    sc_batch_free(&clerk->batch);
    sc_parser_destroy(&clerk->parser);
    sc_pool_destroy(&clerk->pool);
    sc_request_free(&clerk->request);
    sc_free(destroyed);
}

// Each id gets a row of its own: to find a repeated one again costs no more than to tell that it
// is.
static void serve_prefetch(void *context, sc_var_id var, sc_tensor *rows, sc_tensor *const *indexes,
                           size_t count) {
    const sc_clerk *clerk = context;
    const sc_served_table *table = clerk->edition->tables.at;
    while (table->var != var)
        table++;
    const sc_id_feeds *ids = &clerk->feeds.tables[table->source];
    sc_racked_look_up(&table->rows, ids->keys, ids->key_count, rows->data);
    indexes[0]->data = clerk->index.at;
}

static void *serve_recv(void *context, sc_var_id parameter) {
    return ((const sc_clerk *)context)->edition->network.dense[parameter];
}

static sc_status feed(sc_clerk *clerk) {
    const sc_edition *edition = clerk->edition;
    size_t ids = clerk->batch.keys.count;
    if (ids > INT32_MAX)
        return sc_fail(SC_INVALID, "the rows have too many ids; give fewer rows at a time");
    SC_TRY(SC_RESERVE(clerk->index, ids + 1));
    for (; clerk->index.count < ids; clerk->index.count++)
        clerk->index.at[clerk->index.count] = (uint32_t)clerk->index.count;
    sc_arena_reset(&clerk->arena);
    SC_TRY(sc_split_batch(&edition->schema, &clerk->batch, &clerk->arena, &clerk->feeds));
    return sc_feed_rows(&edition->schema, &edition->feeds, &clerk->feeds, clerk->executor);
}

sc_status sc_clerk_score_batch(sc_clerk *clerk, const float **scores, size_t *finite) {
    static const sc_remote remote = {serve_prefetch, serve_recv};
    const sc_worker *worker = sc_pool_owner(clerk->pool);
    size_t width = sc_job_score_count(&clerk->edition->network.job);
    if (clerk->batch.bad.count > 0)
        return sc_fail(SC_INVALID, "%s", clerk->batch.bad.at[0].message);
    SC_TRY(feed(clerk));
    sc_run_context run = {worker, .remote = &remote, .lane = clerk};
    SC_TRY(sc_executor_run(clerk->executor, &run, &clerk->workspace));
    const sc_tensor *found = sc_executor_fetch(clerk->executor, clerk->edition->score);
    if (sc_height(found) != clerk->batch.rows || sc_width(found) != width)
        return sc_fail(SC_INVALID, "a model must give each row %zu score%s", width,
                       width == 1 ? "" : "s");
    *scores = found->data;
    for (*finite = 0; *finite < clerk->batch.rows; ++*finite)
        for (size_t i = 0; i < width; i++)
            if (!isfinite((*scores)[*finite * width + i]))
                return SC_OK;
    return SC_OK;
}

sc_status sc_clerk_score(sc_clerk *clerk, float *scores) {
    const sc_request *request = &clerk->request;
    size_t width = sc_job_score_count(&clerk->edition->network.job);
    for (size_t first = 0; first < request->rows.count; first += SC_CLERK_ROWS) {
        sc_lane_text text = {SC_MIN(request->rows.count - first, SC_CLERK_ROWS),
                             request->rows.at + first, &request->layout};
        const float *found = NULL;
        size_t finite = 0;
        SC_TRY(sc_parse_lane(clerk->parser, &text, sc_pool_owner(clerk->pool), &clerk->batch));
        SC_TRY(sc_clerk_score_batch(clerk, &found, &finite));
        if (finite < text.count)
            return sc_fail(SC_INVALID, "%s:%" PRIu64 ": " SC_NOT_FINITE, request->layout.path,
                           text.rows[finite].line);
        memcpy(scores + first * width, found, text.count * width * sizeof *scores);
    }
    return SC_OK;
}
