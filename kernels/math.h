// A device's arithmetic for one element type, as a table of functions on raw pointers.
//
// Arrays are row-major and sizes count elements. Kernels never allocate, and any thread may call
// them. Unless noted, an output may not overlap an input.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// C[m, n] = A[m, k] B[k, n]. A transposed operand is stored the other way round.
typedef struct {
    size_t m, n, k;
    bool transpose_a, transpose_b;
    const void *a, *b;
    void *c;
    size_t a_stride, b_stride, c_stride;
} sc_gemm;

// A tensor seen as [outer, length, inner], to work along its middle axis.
typedef struct {
    size_t outer, length, inner;
} sc_axis;

// Such a tensor, whose vector [o, f] starts row index[o, f] of a table with rows of `stride`.
typedef struct {
    sc_axis axis;
    const uint32_t *index;
    size_t stride;
} sc_indexed;

typedef enum {
    SC_POOL_SUM,
    SC_POOL_MEAN,
    SC_POOL_MAX,
} sc_pool_mode;

// Sequence i is rows offsets[i] to offsets[i + 1] - 1.
typedef struct {
    size_t count, width;
    const int64_t *offsets;
    sc_pool_mode mode;
} sc_sequences;

// Normalises the columns of x[rows, width]. `moments` is [2, width]: means, then variances.
typedef struct {
    size_t rows, width;
    double eps;
    const void *x, *scale, *moments;
} sc_norm;

// Each rule with its state, then its settings, in the order of sc_update.
typedef enum {
    SC_RULE_SGD,
    SC_RULE_MOMENTUM,        // velocity; momentum, nesterov
    SC_RULE_ADAGRAD,         // sum of squares; eps, lr_decay, initial_accumulator_value
    SC_RULE_ROWWISE_ADAGRAD, // one sum of mean squares a row; eps
    SC_RULE_DECAYED_ADAGRAD, // mean square; decay, eps. This is RMSprop as well
    SC_RULE_ADADELTA,        // mean square, mean square of updates; rho, eps
    SC_RULE_ADAM,            // first and second moment; beta1, beta2, eps
    SC_RULE_ADAMAX,          // first moment, infinity norm; beta1, beta2, eps
    SC_RULE_FTRL,            // z, n; beta, l1, l2
    SC_RULE_MOVING_AVERAGE,  // none; `lr` is the weight of the new value
} sc_rule;

enum {
    SC_MAX_STATES = 2,
    SC_MAX_SETTINGS = 3,
};

// One optimizer step on param[rows, width], in place, with grad * grad_scale + weight_decay * param
// as the gradient. An element's result does not depend on how the rows are cut into calls.
typedef struct {
    sc_rule rule;
    size_t rows, width;
    int64_t step; // from 1
    double lr, grad_scale, weight_decay;
    double settings[SC_MAX_SETTINGS];
    const void *grad;
    void *param;
    void *states[SC_MAX_STATES];
} sc_update;

typedef struct {
    void (*gemm)(const sc_gemm *product);

    // Element by element. The output may be one of the inputs.
    void (*fill)(size_t n, double value, void *y);
    void (*scale)(size_t n, double factor, const void *x, void *y);
    void (*add)(size_t n, const void *a, const void *b, void *y);
    void (*relu)(size_t n, const void *x, void *y);
    void (*relu_grad)(size_t n, const void *y, const void *dy, void *dx);
    void (*sigmoid)(size_t n, const void *x, void *y);
    void (*sigmoid_grad)(size_t n, const void *y, const void *dy, void *dx);
    void (*dropout)(size_t n, double rate, uint64_t stream, const void *x, void *y);
    void (*logistic_loss)(size_t n, const void *logit, const void *label, void *loss);
    void (*logistic_loss_grad)(size_t n, const void *logit, const void *label, const void *dloss,
                               void *dlogit);

    // y[i] is drawn from (stream, first + i).
    void (*uniform)(size_t n, uint64_t stream, uint64_t first, double bound, void *y);
    void (*gaussian)(size_t n, uint64_t stream, uint64_t first, double stddev, void *y);
    // The same for rows that lie anywhere: addresses[r][i] is drawn from (streams[r], i).
    void (*uniform_rows)(size_t rows, size_t width, const uint64_t *streams, double bound,
                         void *const *addresses);
    void (*gaussian_rows)(size_t rows, size_t width, const uint64_t *streams, double stddev,
                          void *const *addresses);

    bool (*all_finite)(size_t n, const void *x);
    double (*sum_squares)(size_t n, const void *x);

    // Along an axis: y[outer, inner] from x[outer, length, inner], and back.
    void (*sum_axis)(sc_axis axis, const void *x, void *y);
    void (*spread_axis)(sc_axis axis, const void *y, void *x);
    void (*add_to_rows)(size_t rows, size_t width, const void *x, const void *row, void *y);

    // y[outer] is the sum of the dot products of all pairs among `length` vectors of `inner`.
    void (*pairwise)(sc_axis axis, const void *x, void *y);
    void (*pairwise_grad)(sc_axis axis, const void *x, const void *dy, void *dx);

    // sum_axis and pairwise on rows that are never gathered. Their gradients add to a table's.
    void (*sum_indexed)(const sc_indexed *x, const void *table, void *y);
    void (*sum_indexed_grad)(const sc_indexed *x, const void *dy, void *dtable);
    void (*pairwise_indexed)(const sc_indexed *x, const void *table, void *y);
    void (*pairwise_indexed_grad)(const sc_indexed *x, const void *table, const void *dy,
                                  void *dtable);

    void (*pool)(const sc_sequences *sequences, const void *x, void *y);
    void (*pool_grad)(const sc_sequences *sequences, const void *x, const void *dy, void *dx);

    void (*moments)(size_t rows, size_t width, const void *x, void *moments);
    void (*normalize)(const sc_norm *norm, const void *bias, void *y);
    // With `own_moments`, they are those of x, and the gradient flows through them too.
    void (*normalize_grad)(const sc_norm *norm, bool own_moments, const void *dy, void *dx,
                           void *dscale, void *dbias);

    uint32_t (*largest_index)(size_t n, const uint32_t *index);

    // Rows of `width` elements. `table` has rows of `stride`; `packed` has no gaps.
    void (*copy_rows)(size_t rows, size_t width, const void *from, size_t from_stride, void *to,
                      size_t to_stride);
    void (*gather)(size_t rows, size_t width, const uint32_t *index, const void *table,
                   size_t stride, void *packed);
    void (*scatter_add)(size_t rows, size_t width, const uint32_t *index, const void *packed,
                        void *table, size_t stride);
    // Adds the indexed rows of `from` to the same rows of `to`, and zeroes them in `from`.
    void (*drain)(size_t rows, size_t width, const uint32_t *index, void *from, void *to);
    // Rows that lie anywhere: row i starts `offset` elements after addresses[i].
    void (*load_rows)(size_t rows, size_t width, void *const *addresses, size_t offset,
                      void *packed);
    void (*store_rows)(size_t rows, size_t width, const void *packed, void *const *addresses,
                       size_t offset);

    void (*update)(const sc_update *update);
} sc_math;
