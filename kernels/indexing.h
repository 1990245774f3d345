// The kernels that take or make an index. kernels/math.h has the rules, and its callers have
// checked that each index is in range.
#pragma once

#include "kernels/math.h"

// Entry i joins row from[i] of one matrix to row to[i] of another.
typedef struct {
    size_t count, width;
    const uint32_t *from, *to;
} sc_entries;

// Row i of x[rows, width] belongs to segment index[i].
typedef struct {
    size_t rows, width, segments;
    const uint32_t *index;
    const void *x;
} sc_segmented;

typedef struct sc_indexing_math {
    // `size` is the integers' bytes, 4 or 8.
    void (*from_integers)(size_t n, size_t size, const void *integers, void *y);
    // What is not a whole number from 0 to INT32_MAX becomes UINT32_MAX.
    void (*to_index)(size_t n, const void *x, uint32_t *index);
    void (*one_hot)(size_t n, size_t classes, const uint32_t *index, void *y);

    // Only the CPU has the rest.

    // Adds each entry's row of x, times its value, to its row of y. `values` is NULL for ones.
    void (*add_entries)(const sc_entries *entries, const void *values, const void *x, void *y);
    // The dot product of each entry's two rows.
    void (*dot_entries)(const sc_entries *entries, const void *x, const void *y, void *dots);

    // Divides each segment's row of y by its size, unless that is 0.
    void (*share_out)(const sc_segmented *input, const uint32_t *sizes, void *y);
    // Each segment's largest or smallest elements; zeros if its size is 0.
    void (*extremes)(const sc_segmented *input, bool largest, const uint32_t *sizes, void *y);
    // Elements that tie share the gradient. `ties` has room for y.
    void (*extremes_grad)(const sc_segmented *input, const void *y, const void *dy, void *ties,
                          void *dx);
} sc_indexing_math;
