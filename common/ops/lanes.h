// For the operators that must treat each lane apart when a GPU runs several as one.
#pragma once

#include "common/graph/call.h"

// Neighbouring lanes with as many rows and examples each, which one launch can take together.
typedef struct {
    size_t first, count;
    size_t first_row, rows;
    const uint64_t *random; // each one's stream
    size_t examples;        // each one's rows of the batch, from which the tensor's rows come
} sc_lane_run;

// A tensor with another number of rows, or of sequences, than the batch has counts as one lane.
size_t sc_lanes_of(const sc_call *call, const sc_tensor *x);

// Walks a tensor's rows:
//     for (sc_lane_run run = {0}; sc_next_lanes(call, x, &run);)
bool sc_next_lanes(const sc_call *call, const sc_tensor *x, sc_lane_run *run);

// The run's streams for an operator with this seed, where its device can read them.
SC_MUST_USE sc_status sc_lane_streams(const sc_call *call, const sc_lane_run *run, uint64_t seed,
                                      const uint64_t **streams);
