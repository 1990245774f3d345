// Scores any number of rows with a clerk, in bounded memory. A bad row is an error.
#pragma once

#include "api/serving/clerk.h"
#include "trainer/data/arrow/abi.h"

// Gets the next rows' scores, and ends the scoring by returning anything but 0.
typedef struct {
    int (*take)(void *context, const float *scores, size_t rows);
    void *context;
} sc_score_taker;

// It does not release the source.
SC_MUST_USE sc_status sc_score_stream(sc_clerk *clerk, const char *name,
                                      struct ArrowArrayStream *source, sc_score_taker taker);

// `pattern` is a file, a folder or a glob.
SC_MUST_USE sc_status sc_score_files(sc_clerk *clerk, const char *pattern, sc_score_taker taker);
