// The order in which a recurrent layer takes the rows of sequences of different lengths.
//
// The sequences are ranked by length, longest first, so those that have not ended by a step are
// always the first few, and one product serves them all. No row is moved, and none is padded.
#pragma once

#include "common/graph/call.h"

// Its arrays lie in the host's scratch space.
typedef struct {
    size_t count;
    uint32_t *sequences; // by rank
    uint32_t *ranks;     // by sequence
    int64_t *starts;     // by rank: the row of the first step
    size_t *lengths;     // by rank
    size_t *running;     // by step: how many sequences have it
    // Sequences do not meet, so a thread can take a run of ranks through all its steps alone.
    size_t band_count;
    size_t *bands; // each one's first rank, and their end
} sc_schedule;

// Without offsets, each row is a sequence.
SC_MUST_USE sc_status sc_schedule_sequences(const sc_call *call, size_t count,
                                            const int64_t *offsets, bool reverse,
                                            sc_schedule *schedule);
