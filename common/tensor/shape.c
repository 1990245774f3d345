#include "common/tensor/shape.h"

#include <inttypes.h>
#include <stdio.h>

static const int64_t most_elements = INT64_C(1) << 48;

bool sc_shapes_agree(const sc_shape *a, const sc_shape *b) {
    if (a->rank != b->rank)
        return false;
    for (int i = 0; i < a->rank; i++)
        if (!sc_sizes_agree(a->dims[i], b->dims[i]))
            return false;
    return true;
}

bool sc_shape_valid(const sc_shape *shape) {
    if (shape->rank < 0 || shape->rank > SC_MAX_RANK)
        return false;
    int64_t product = 1;
    for (int i = 0; i < shape->rank; i++) {
        int64_t size = shape->dims[i];
        if (size < SC_ANY || (size > 0 && __builtin_mul_overflow(product, size, &product)))
            return false;
    }
    return product <= most_elements;
}

sc_phrase sc_shape_text(const sc_shape *shape) {
    sc_phrase phrase = {"["};
    size_t used = 1;
    for (int i = 0; i < shape->rank; i++) {
        const char *format = shape->dims[i] == SC_ANY ? "%s?" : "%s%" PRId64;
        used += snprintf(phrase.text + used, sizeof phrase.text - used, format, i ? ", " : "",
                         shape->dims[i]);
    }
    phrase.text[used] = ']';
    return phrase;
}
