// The kernels that move elements about or work along an axis, on the terms of kernels/math.h.
#pragma once

#include "kernels/math.h"

enum { SC_MAX_WALK = 12 }; // a tiled tensor has two for each of its axes

// Nested loops, the outermost first, and how many elements a turn of each moves on in the source
// and in the target. There is at least one, and no element of the target is reached twice.
typedef struct {
    int depth;
    size_t turns[SC_MAX_WALK];
    ptrdiff_t from[SC_MAX_WALK], to[SC_MAX_WALK];
} sc_walk;

// Of the outermost `depth` loops together.
static inline size_t sc_turns_of(const sc_walk *walk, int depth) {
    size_t turns = 1;
    for (int loop = 0; loop < depth; loop++)
        turns *= walk->turns[loop];
    return turns;
}

// The first `count` of each line's elements, by value. NaN is the largest, and ties keep their
// order.
typedef struct {
    sc_axis axis;
    size_t count;
    bool descending;
    int64_t *places; // [outer, count, inner]: where along the axis each one is
} sc_ranking;

struct sc_axes_math {
    // For elements of any dtype, which have `size` bytes.
    void (*copy)(const sc_walk *walk, size_t size, const void *from, void *to);
    // Copies the rows, of `width` elements, whose index is `wanted`.
    void (*copy_chosen)(size_t rows, size_t width, size_t size, const uint32_t *index,
                        uint32_t wanted, const void *from, void *to);
    void (*accumulate)(const sc_walk *walk, const void *from, void *to);

    // As sum_axis. The axis may not be empty, and a NaN wins.
    void (*extreme_axis)(sc_axis axis, bool largest, const void *x, void *y);
    void (*running_sums)(sc_axis axis, bool reverse, const void *x, void *y);

    void (*rank)(const sc_ranking *ranking, const void *x);
    // Copies the ranked elements out of their places or, with `back`, into them.
    void (*move_ranked)(const sc_ranking *ranking, bool back, const void *from, void *to);
};
