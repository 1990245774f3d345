#include "api/serving/bulk.h"

#include <inttypes.h>

#include "trainer/data/arrow/stream.h"
#include "trainer/data/supply.h"

// `done` counts the rows of what has that name.
static sc_status hand_over(sc_clerk *clerk, const char *name, uint64_t *done,
                           sc_score_taker taker) {
    const float *scores = NULL;
    size_t finite = 0;
    SC_TRY(sc_clerk_score_batch(clerk, &scores, &finite));
    *done += finite;
    if (finite < clerk->batch.rows)
        return sc_fail(SC_INVALID, "%s: row %" PRIu64 ": " SC_NOT_FINITE, name, *done);
    return taker.take(taker.context, scores, finite) ? sc_fail(SC_STOPPED + SIGINT, "stopped")
                                                     : SC_OK;
}

sc_status sc_score_stream(sc_clerk *clerk, const char *name, struct ArrowArrayStream *source,
                          sc_score_taker taker) {
    SC_DEFER(sc_arrow_close) sc_arrow_stream stream = {0};
    SC_TRY(sc_arrow_open(&clerk->edition->schema, name, source, &stream));
    uint64_t done = 0;
    do {
        SC_TRY(sc_arrow_next(&stream));
        for (size_t first = 0; first < stream.rows; first += SC_CLERK_ROWS) {
            size_t count = SC_MIN(stream.rows - first, SC_CLERK_ROWS);
            SC_TRY(sc_arrow_parse(&stream, first, count, &clerk->batch));
            SC_TRY(hand_over(clerk, name, &done, taker));
        }
    } while (stream.rows > 0);
    return SC_OK;
}

sc_status sc_score_files(sc_clerk *clerk, const char *pattern, sc_score_taker taker) {
    const sc_edition *edition = clerk->edition;
    const sc_worker *worker = sc_pool_owner(clerk->pool);
    const sc_sources sources = {{1, &pattern}};
    const sc_lanes lanes = {0, (uint32_t)edition->network.job.train.lanes};
    SC_DEFER(sc_file_list_free) sc_file_list files = {0};
    SC_DEFER(sc_supply_destroy) sc_supply *supply = NULL;
    SC_DEFER(sc_reader_destroy) sc_reader *reader = NULL;
    SC_TRY(sc_file_list_expand(&sources, &files));
    SC_TRY(sc_supply_create(&(sc_supply_config){&files, &edition->schema, edition->cpu.input},
                            worker, &supply));
    SC_TRY(sc_supply_open(supply, lanes, false, &reader));
    sc_reader_rewind(reader, 0);
    for (uint64_t done = 0;;) {
        SC_TRY(sc_reader_advance(reader, worker));
        for (uint32_t lane = 0; lane < lanes.count; lane++) {
            sc_lane_text text = sc_reader_lane(reader, lane);
            if (text.count == 0)
                return SC_OK;
            SC_TRY(sc_supply_batch(supply, &text, worker, &clerk->batch));
            SC_TRY(hand_over(clerk, pattern, &done, taker));
        }
    }
}
