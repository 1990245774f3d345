// What the operators that treat each row apart have in common.
#pragma once

#include "common/ops/arrays.h"
#include "kernels/linear.h"

// The first input, with a row for each position along the axes before `axis`.
SC_MUST_USE static inline sc_status sc_row_set_of(const sc_call *call, int axis, double eps,
                                                  sc_row_set *set) {
    const sc_tensor *x = sc_in(call, 0);
    *set = (sc_row_set){(size_t)sc_shape_span(&x->shape, 0, axis),
                        (size_t)sc_shape_span(&x->shape, axis, x->shape.rank), eps, x->data};
    return sc_spare(call, set->rows * SC_ROW_NOTES, &set->notes);
}

static inline int sc_last_axis(const sc_tensor *tensor) {
    return tensor->shape.rank - 1;
}
