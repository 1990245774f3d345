// Sums gradients over lanes in a fixed binary tree, in which lanes pair by the bits of their
// numbers: ((0 + 1) + (2 + 3)) + .... A trainer sums whole subtrees and a pserver sums those, both
// with these functions, so the result is the same however the lanes are shared out.
#pragma once

#include <stdint.h>

#include "common/base/arena.h"
#include "kernels/math.h"

typedef struct {
    uint32_t first, count;
} sc_lanes;

// The index-th of `parts` runs of lanes that are as even as they can be.
static inline sc_lanes sc_lanes_share(uint32_t lanes, uint32_t parts, uint32_t index) {
    uint32_t first = (uint32_t)((uint64_t)lanes * index / parts);
    return (sc_lanes){first, (uint32_t)((uint64_t)lanes * (index + 1) / parts) - first};
}

// The largest subtree that starts the run `within`, in a tree of `lanes` lanes.
sc_lanes sc_first_subtree(sc_lanes within, uint32_t lanes);

// The gradient of one lane or subtree. Those that ran dry are simply left out.
typedef struct {
    uint32_t first_lane;
    const float *values;
    // For sparse rows: how many, and where each belongs in the sum.
    size_t rows;
    const uint32_t *positions;
} sc_leaf;

// Leaves are in the order of their lanes, and there is at least one.
SC_MUST_USE sc_status sc_sum_dense(const sc_math *math, const sc_leaf *leaves, size_t count,
                                   size_t size, sc_arena *scratch, float *sum);
SC_MUST_USE sc_status sc_sum_rows(const sc_math *math, const sc_leaf *leaves, size_t count,
                                  size_t rows, size_t width, sc_arena *scratch, float *sum);
