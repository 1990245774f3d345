// The inside of a scull_job, for the files of its functions.
#pragma once

#include "api/host.h"
#include "api/public/boundary.h"

enum { SC_ROW_SETS = SCULL_DATA_VALID + 1 };

struct scull_job {
    sc_arena arena;
    SC_ARRAY(const char *) overrides;
    sc_train_options options;          // but for the overrides and the streams
    sc_file_list streams[SC_ROW_SETS]; // each parsed into a file in memory
    SC_ARRAY(int) descriptors;         // of those
    sc_stop_request stop;
};

// The caller's overrides, and then those by which streams take the place of each set's files. The
// result lives in the arena.
SC_MUST_USE sc_status sc_overrides_for(const scull_job *job, const bool streamed[SC_ROW_SETS],
                                       sc_arena *arena, sc_names *overrides);
