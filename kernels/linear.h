// The kernels of linear algebra, and those that normalise rows. kernels/math.h has the rules.
#pragma once

#include "kernels/math.h"

// Products of one shape, whose results lie one after another without gaps. A step is the
// distance in elements to the next product's operand, and 0 for one that they share.
typedef struct {
    sc_gemm first;
    size_t count;
    size_t a_step, b_step;
} sc_gemm_batch;

enum { SC_ROW_NOTES = 4 };

// A matrix whose rows are treated one by one.
typedef struct {
    size_t rows, width;
    double eps;
    const void *x;
    void *notes; // room for SC_ROW_NOTES elements for each row
} sc_row_set;

typedef enum { SC_COSINE, SC_SQUARED_DISTANCE } sc_measure;

// Each row of x meets one of y. A stride is the width, or 0 to repeat one row.
typedef struct {
    sc_measure measure;
    sc_row_set set;
    const void *y;
    size_t x_stride, y_stride;
} sc_row_pairs;

// y[r, i] is the sum over j of x[r, (shift + i + j) mod width] weights[r, j], for i below `count`.
typedef struct {
    size_t rows, width, taps, count, shift;
    bool reversed; // j is subtracted, and there are at most `width` taps
    const void *x, *weights;
} sc_circulation;

typedef struct sc_linear_math {
    // Only a GPU has it. The CPU's threads share out the products.
    void (*gemm_batch)(const sc_gemm_batch *batch);

    // y[rows]. Both measures are symmetric, so the other gradient comes of swapping x and y.
    void (*measure_pairs)(const sc_row_pairs *pairs, void *y);
    void (*measure_pairs_grad)(const sc_row_pairs *pairs, const void *dy, void *dx);

    // Divides each row by its L1 norm, or else by its L2 norm.
    void (*unit_rows)(const sc_row_set *set, bool l1, void *y);
    void (*unit_rows_grad)(const sc_row_set *set, bool l1, const void *dy, void *dx);

    // `gain` and `bias` have one row, and may be NULL. So may `dx`, and `dgain_terms`, which has
    // each row's part of the gain's gradient.
    void (*layer_norm)(const sc_row_set *set, const void *gain, const void *bias, void *y);
    void (*layer_norm_grad)(const sc_row_set *set, const void *gain, const void *dy, void *dx,
                            void *dgain_terms);

    void (*circulate)(const sc_circulation *circulation, void *y);

    // The matrices are [outer, length, inner]. Without `diagonals`, theirs become zeros.
    void (*set_diagonals)(sc_axis matrices, const void *x, const void *diagonals, void *y);

    // Only the CPU has it. `work` has room for x[n, n]. False if that is singular.
    bool (*invert)(size_t n, const void *x, void *work, void *y);
} sc_linear_math;
