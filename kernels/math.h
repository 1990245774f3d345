// A device's arithmetic for one element type, as a table of functions on raw pointers.
//
// Arrays are row-major and in the device's memory, and sizes count elements. Unless noted, an
// output may not overlap an input. The CPU's kernels never allocate, and any thread may call them.
// A GPU's only queue their work, as kernels/gpu.h says.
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

// An index turned inside out: row r of the table is named at places[starts[r]] up to
// places[starts[r + 1] - 1], in rising order.
typedef struct sc_segments {
    size_t height; // of the table
    const uint32_t *starts, *places;
    const uint32_t *rows; // the index at each of those places
} sc_segments;

// A tensor [outer, length, inner] whose vector [o, f] starts row index[o, f] of a table with rows
// of `stride`.
typedef struct {
    sc_axis axis;
    const uint32_t *index;
    size_t stride;
    const sc_segments *segments; // of the index, for gradients on a GPU
} sc_indexed;

typedef enum {
    SC_INIT_CONSTANT,
    SC_INIT_UNIFORM,  // between -value and value
    SC_INIT_GAUSSIAN, // with `value` as the standard deviation
    SC_INIT_KINDS,
} sc_init_kind;

typedef enum {
    SC_POOL_SUM,
    SC_POOL_MEAN,
    SC_POOL_MAX,
    SC_POOL_SQRT, // the sum over the root of the length. Lists have neither this nor the next two
    SC_POOL_FIRST,
    SC_POOL_LAST,
} sc_pool_mode;

// Sequence i is rows offsets[i] to offsets[i + 1] - 1.
typedef struct {
    size_t count, width;
    const int64_t *offsets;
    sc_pool_mode mode;
} sc_sequences;

// A list for each row and field, of vectors that lie in a table and are each scaled by a value.
typedef struct {
    size_t rows, fields;
    const uint32_t *starts; // of each list's vectors, and their end
    sc_indexed vectors;     // as [all of them, 1, width]
    const void *values;     // by vector
    const int64_t *pools;   // by field: an sc_pool_mode
    const int64_t *pairs;   // by field: whether pair_lists takes it
} sc_lists;

// Normalises x[rows, width, inner] for each index of its middle axis. The CPU takes an `inner` of 1
// alone. `moments` is [2, width]: means, then variances.
typedef struct {
    size_t rows, width, inner;
    double eps;
    bool own_moments; // they are x's: `normalize` writes them, and the gradient flows through them
    const void *x, *scale;
    void *moments;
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
    void (*logistic_loss)(size_t n, const void *logit, const void *label, void *loss);
    void (*logistic_loss_grad)(size_t n, const void *logit, const void *label, const void *dloss,
                               void *dlogit);
    void (*square_error)(size_t n, const void *x, const void *label, void *loss);
    void (*square_error_grad)(size_t n, const void *x, const void *label, const void *dloss,
                              void *dx);
    // Each lane has n elements, and its own stream.
    void (*dropout)(size_t lanes, size_t n, double rate, const uint64_t *streams, const void *x,
                    void *y);

    void (*to_float64)(size_t n, const void *x, double *y);
    void (*from_float64)(size_t n, const double *x, void *y);

    // Along an axis: y[outer, inner] from x[outer, length, inner], and back.
    void (*sum_axis)(sc_axis axis, const void *x, void *y);
    void (*spread_axis)(sc_axis axis, const void *y, void *x);
    void (*add_to_rows)(size_t rows, size_t width, const void *x, const void *row, void *y);

    // y[outer] is the sum of the dot products of all pairs among `length` vectors of `inner`.
    void (*pairwise)(sc_axis axis, const void *x, void *y);
    void (*pairwise_grad)(sc_axis axis, const void *x, const void *dy, void *dx);

    // The same products, each kept apart: y[outer, pairs] has (1, 0), (2, 0), (2, 1) and so on.
    void (*dots)(sc_axis axis, const void *x, void *y);
    void (*dots_grad)(sc_axis axis, const void *x, const void *dy, void *dx);

    // sum_axis and pairwise on rows that are never gathered. Their gradients add to a table's.
    void (*sum_indexed)(const sc_indexed *x, const void *table, void *y);
    void (*sum_indexed_grad)(const sc_indexed *x, const void *dy, void *dtable);
    void (*pairwise_indexed)(const sc_indexed *x, const void *table, void *y);
    void (*pairwise_indexed_grad)(const sc_indexed *x, const void *table, const void *dy,
                                  void *dtable);

    // y[rows, fields, width] pools each list, and y[rows] sums the dot products of the pairs within
    // a row's lists. Their gradients add to a table's.
    void (*pool_lists)(const sc_lists *x, const void *table, void *y);
    void (*pool_lists_grad)(const sc_lists *x, const void *table, const void *dy, void *dtable);
    void (*pair_lists)(const sc_lists *x, const void *table, void *y);
    void (*pair_lists_grad)(const sc_lists *x, const void *table, const void *dy, void *dtable);

    void (*pool)(const sc_sequences *sequences, const void *x, void *y);
    void (*pool_grad)(const sc_sequences *sequences, const void *x, const void *dy, void *dx);

    void (*normalize)(const sc_norm *norm, const void *bias, void *y);
    // `dx` is NULL if it is not wanted.
    void (*normalize_grad)(const sc_norm *norm, const void *dy, void *dx, void *dscale,
                           void *dbias);
    void (*softmax)(size_t rows, size_t width, const void *x, void *y);
    void (*softmax_grad)(size_t rows, size_t width, const void *y, const void *dy, void *dx);
    // A row's label is the position of one of its logits. Any other gives a loss of NaN.
    void (*softmax_loss)(size_t rows, size_t width, const void *logits, const void *label,
                         void *loss);
    void (*softmax_loss_grad)(size_t rows, size_t width, const void *logits, const void *label,
                              const void *dloss, void *dlogits);

    // Both return the largest of their input, for which a GPU's caller has to wait.
    uint32_t (*largest_index)(size_t n, const uint32_t *index);
    uint64_t (*narrow_index)(size_t n, const uint64_t *ids, uint32_t *index);

    void (*copy_rows)(size_t rows, size_t width, const void *from, size_t from_stride, void *to,
                      size_t to_stride);
    // Rows of `width` elements. `table` has rows of `stride`; `packed` has no gaps.
    void (*gather)(size_t rows, size_t width, const uint32_t *index, const void *table,
                   size_t stride, void *packed);
    // Rows that lie anywhere: row i starts `offset` elements after addresses[i].
    void (*load_rows)(size_t rows, size_t width, void *const *addresses, size_t offset,
                      void *packed);
    void (*store_rows)(size_t rows, size_t width, const void *packed, void *const *addresses,
                       size_t offset);

    void (*update)(const sc_update *update);

    // Further families, each with a header of its name beside this one.
    const struct sc_pointwise_math *pointwise;
    const struct sc_axes_math *axes;
    const struct sc_linear_math *linear;
    const struct sc_indexing_math *indexing;
    const struct sc_losses_math *losses;
    const struct sc_images_math *images;
    const struct sc_sequences_math *sequences;
    const struct sc_recurrent_math *recurrent;

    // The rest serve pservers and the lane tree, so only the CPU has them.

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

    void (*scatter_add)(size_t rows, size_t width, const uint32_t *index, const void *packed,
                        void *table, size_t stride);
    // Adds the indexed rows of `from` to the same rows of `to`, and zeroes them in `from`.
    void (*drain)(size_t rows, size_t width, const uint32_t *index, void *from, void *to);
} sc_math;
