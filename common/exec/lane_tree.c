#include "common/exec/lane_tree.h"

#include <string.h>

enum { MAX_DEPTH = 32 };

typedef struct {
    const sc_math *math;
    size_t rows, width;
    sc_arena *scratch;
    float *spare[MAX_DEPTH]; // for the right branch at each depth
} tree;

sc_lanes sc_first_subtree(sc_lanes within, uint32_t lanes) {
    uint32_t end = within.first + within.count;
    uint32_t span = 1;
    while (within.first % (2 * span) == 0 && within.first + span < lanes &&
           SC_MIN(within.first + 2 * span, lanes) <= end)
        span *= 2;
    return (sc_lanes){within.first, SC_MIN(span, lanes - within.first)};
}

// How many of two or more leaves lie left of the highest branch among them.
static size_t left_count(const sc_leaf *leaves, size_t count) {
    uint32_t bit = 1u << (31 - __builtin_clz(leaves[0].first_lane ^ leaves[count - 1].first_lane));
    size_t left = 1;
    while (!(leaves[left].first_lane & bit))
        left++;
    return left;
}

// Leaves the sum in `space`, or where it is if there is one leaf.
static sc_status sum_dense(tree *t, const sc_leaf *leaves, size_t count, int depth, float *space,
                           const float **sum) {
    *sum = leaves[0].values;
    if (count == 1)
        return SC_OK;
    size_t left = left_count(leaves, count);
    if (count - left > 1 && !t->spare[depth]) {
        t->spare[depth] = sc_arena_take(t->scratch, t->width * sizeof(float));
        if (!t->spare[depth])
            return sc_out_of_memory();
    }
    const float *right = NULL;
    SC_TRY(sum_dense(t, leaves, left, depth, space, sum));
    SC_TRY(sum_dense(t, leaves + left, count - left, depth + 1, t->spare[depth], &right));
    t->math->add(t->width, *sum, right, space);
    *sum = space;
    return SC_OK;
}

sc_status sc_sum_dense(const sc_math *math, const sc_leaf *leaves, size_t count, size_t size,
                       sc_arena *scratch, float *sum) {
    tree t = {math, 1, size, scratch};
    const float *result = NULL;
    SC_TRY(sum_dense(&t, leaves, count, 0, sum, &result));
    if (result != sum)
        memcpy(sum, result, size * sizeof *sum);
    return SC_OK;
}

// `sum` and the spares start at zero, and the spares end there. A row that a branch lacks gains
// +0, which changes nothing: a sum that starts from +0 is never -0.
static sc_status sum_rows(tree *t, const sc_leaf *leaves, size_t count, int depth, float *sum) {
    size_t left = count > 1 ? left_count(leaves, count) : 0;
    if (left > 0)
        SC_TRY(sum_rows(t, leaves, left, depth, sum));
    const sc_leaf *right = leaves + left;
    if (count - left == 1) {
        t->math->scatter_add(right->rows, t->width, right->positions, right->values, sum, t->width);
        return SC_OK;
    }
    if (!t->spare[depth])
        SC_TRY(SC_ARENA_NEW(t->scratch, t->spare[depth], t->rows * t->width));
    SC_TRY(sum_rows(t, right, count - left, depth + 1, t->spare[depth]));
    for (; right < leaves + count; right++)
        t->math->drain(right->rows, t->width, right->positions, t->spare[depth], sum);
    return SC_OK;
}

sc_status sc_sum_rows(const sc_math *math, const sc_leaf *leaves, size_t count, size_t rows,
                      size_t width, sc_arena *scratch, float *sum) {
    tree t = {math, rows, width, scratch};
    math->fill(rows * width, 0, sum);
    return sum_rows(&t, leaves, count, 0, sum);
}
