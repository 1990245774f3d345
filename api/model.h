// A trained model, opened from its run's directory, and scoring files with it.
#pragma once

#include "common/checkpoint/checkpoint.h"
#include "trainer/runner.h"

// A zeroed model is closed. An open one is read-only.
typedef struct {
    sc_checkpoint checkpoint;
    sc_job job;
    sc_program program; // the forward operators
} sc_model;

// Reads the manifest. The parameters are read, and checked, when they are needed.
SC_MUST_USE sc_status sc_model_open(const char *run, sc_model *model);
void sc_model_close(sc_model *model);

typedef struct {
    sc_names files; // paths, folders and globs
    int threads;
    sc_tally *tally;    // if set, rows need their labels
    sc_score_sink sink; // if set, it gets the rows in order
    void *context;
    sc_names keep; // columns for the sink
} sc_score_options;

SC_MUST_USE sc_status sc_model_score(const sc_model *model, const sc_score_options *options);
