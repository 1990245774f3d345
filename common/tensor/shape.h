// Shapes. They are small values: copy one to change it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/text.h"

enum {
    SC_MAX_RANK = 6,
    SC_ANY = -1, // a size that is known only at run time, such as the batch's
};

typedef struct {
    int rank;
    int64_t dims[SC_MAX_RANK];
} sc_shape;

#define SC_SHAPE(...) \
    ((sc_shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})

// The product of dims[first] to dims[end - 1], or SC_ANY if one of them is.
static inline int64_t sc_shape_span(const sc_shape *shape, int first, int end) {
    int64_t product = 1;
    for (int i = first; i < end; i++) {
        if (shape->dims[i] == SC_ANY)
            return SC_ANY;
        product *= shape->dims[i];
    }
    return product;
}

static inline bool sc_sizes_agree(int64_t a, int64_t b) {
    return a == b || a == SC_ANY || b == SC_ANY;
}

bool sc_shapes_agree(const sc_shape *a, const sc_shape *b);

// Whether every size is SC_ANY or non-negative, and their product far from overflowing.
bool sc_shape_valid(const sc_shape *shape);

// As in "[?, 26, 8]".
sc_phrase sc_shape_text(const sc_shape *shape);
