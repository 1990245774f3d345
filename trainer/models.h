// The model zoo: a job's `model` as a forward program.
#pragma once

#include "common/job/job.h"

// The variables by which a trainer feeds a model; a job has only those that it needs. It reads
// SC_FETCH_SCORE, and SC_FETCH_LOSS: the sum over a row's labels, times its weight.
#define SC_FEED_IDS "ids"         // uint64 [rows, fields]; in a ragged job, [all the rows' ids]
#define SC_FEED_VALUES "values"   // in a ragged job, one for each id
#define SC_FEED_LENGTHS "lengths" // in a ragged job, int32 [rows, fields]
#define SC_FEED_DENSE "dense"     // [rows, dense features]
#define SC_FEED_LABEL "label"     // [rows, sc_job_label_count]
#define SC_FEED_WEIGHT "weight"   // [rows, 1]

// Each table has the first three for its own fields, in the job's order: ids, ids2, ids3 and so on.
static inline sc_phrase sc_table_feed(const char *feed, size_t table) {
    sc_phrase name;
    snprintf(name.text, sizeof name.text, table ? "%s%zu" : "%s", feed, table + 1);
    return name;
}

// The models themselves are in zoo/, and docs/models.md has their formulas. A job with a program of
// its own must have loaded it.
SC_MUST_USE sc_status sc_build_model(const sc_job *job, sc_program *program);
