// All that one call needs to score its rows with an edition. Clerks are kept for later calls, so
// that their buffers are warm. One thread at a time.
#pragma once

#include "api/serving/edition.h"
#include "api/serving/request.h"
#include "trainer/data/parser.h"

enum { SC_CLERK_ROWS = 256 }; // at a time, as in a lane, whose values stay in the cache

#define SC_NOT_FINITE "the score is not finite; is a number far too large?"

typedef struct sc_clerk {
    struct sc_clerk *next; // among the idle ones
    const sc_edition *edition;
    sc_request request; // which the caller fills

    sc_pool *pool; // of the caller's thread alone
    sc_parser *parser;
    sc_batch batch;
    sc_arena arena; // of the feeds
    sc_feeds feeds;
    SC_ARRAY(uint32_t) index; // 0, 1, 2 and so on
    sc_executor *executor;
    sc_workspace workspace;
} sc_clerk;

// The edition must outlive it.
SC_MUST_USE sc_status sc_clerk_create(const sc_edition *edition, sc_clerk **clerk);
void sc_clerk_destroy(sc_clerk **clerk);

// Writes the scores of the request's rows. A bad row is an error.
SC_MUST_USE sc_status sc_clerk_score(sc_clerk *clerk, float *scores);

// Scores the batch that the caller has filled, and counts the rows before the first whose score is
// not finite. The scores last until the next call.
SC_MUST_USE sc_status sc_clerk_score_batch(sc_clerk *clerk, const float **scores, size_t *finite);
