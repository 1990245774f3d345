// One column of one sequence, which has `rows` elements that lie `width` apart.
#include "kernels/sequences.h"

// Whether the mode takes one element of a sequence that has any. The others divide its sum.
INLINE bool pool_picks(sc_pool_mode mode) {
    return mode == SC_POOL_MAX || mode == SC_POOL_FIRST || mode == SC_POOL_LAST;
}

INLINE size_t picked_row(sc_pool_mode mode, size_t rows, size_t width, const real *column) {
    return mode == SC_POOL_MAX    ? largest_row(rows, width, column)
           : mode == SC_POOL_LAST ? rows - 1
                                  : 0;
}

INLINE double pool_divisor(sc_pool_mode mode, size_t rows) {
    double length = (double)SC_MAX(rows, 1);
    return mode == SC_POOL_MEAN ? length : mode == SC_POOL_SQRT ? sqrt(length) : 1;
}

INLINE size_t sequence_length(const sc_sequences *sequences, size_t s) {
    return (size_t)(sequences->offsets[s + 1] - sequences->offsets[s]);
}

INLINE void column_softmax(size_t rows, size_t width, const real *x, real *y) {
    size_t largest = largest_row(rows, width, x) * width;
    real total = 0;
    for (size_t at = 0; at < rows * width; at += width)
        total += y[at] = decay(x[at] - x[largest]);
    for (size_t at = 0; at < rows * width; at += width)
        y[at] /= total;
}

INLINE void column_softmax_grad(size_t rows, size_t width, const real *y, const real *dy,
                                real *dx) {
    real mean = 0;
    for (size_t at = 0; at < rows * width; at += width)
        mean += y[at] * dy[at];
    for (size_t at = 0; at < rows * width; at += width)
        dx[at] = y[at] * (dy[at] - mean);
}
