// The sequences of one level of a tensor's offsets, for the operators that work on them.
#pragma once

#include "common/graph/call.h"

// Level 0 is the outermost, and -1 the innermost.
// clang-format off
#define SC_LEVEL_ATTR \
    {"level", SC_TYPE_INT, {.integer = -1}, -SC_MAX_LOD_LEVELS, SC_MAX_LOD_LEVELS, NULL}
// clang-format on

// Checks that the input has rows and that level, and gives the level counted from 0.
SC_MUST_USE sc_status sc_find_level(const sc_call *call, int slot, int64_t asked, int *level);

// Makes `out`, which has a row for each row of the sequences, have one for each of that level's.
static inline void sc_row_for_each_sequence(sc_tensor *out, int level) {
    out->shape.dims[0] = out->lod.counts[level];
    out->lod.levels = level;
}

// Describes them as runs of rows, to the operator's device.
SC_MUST_USE sc_status sc_sequences_of(const sc_call *call, int slot, int64_t asked,
                                      sc_sequences *sequences);
