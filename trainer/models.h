// The model zoo: a job's `model` as a forward program.
#pragma once

#include "common/job/job.h"

// The variables by which a trainer feeds and reads a model. A job without ids, or without dense
// values, has no such feed.
#define SC_FEED_IDS "ids"     // uint64 [rows, id features]
#define SC_FEED_DENSE "dense" // [rows, dense features]
#define SC_FEED_LABEL "label" // [rows, 1]
#define SC_FETCH_SCORE "score"
#define SC_FETCH_LOSS "loss" // of each row

SC_MUST_USE sc_status sc_build_model(const sc_job *job, sc_program *program);
