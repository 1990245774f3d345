// NumPy's broadcasting: shapes are aligned at their ends, and a size of 1 stretches to the others'.
//
// It must be 1 in the program, and not just in one run. A batch of one row is thus never taken for
// a row to repeat, and the axes that a gradient is summed over are known when it is built.
#pragma once

#include "common/ops/arrays.h"

// The type to which the first `count` inputs stretch, with the kernel's dtype. It has the offsets
// of the first of them that has all the rows.
SC_MUST_USE sc_status sc_stretched_type(const sc_call *call, int count, sc_tensor *type);

// Points at an input's elements in the shape of `out`. If they have to be repeated, that is done in
// `room` or, if that is NULL, in scratch space.
SC_MUST_USE sc_status sc_stretch(const sc_call *call, int slot, const sc_tensor *out, void *room,
                                 const void **elements);

// Sums each wanted input's gradient, which has the output's shape so far, down to the input's.
void sc_unstretch_grads(sc_grad *grad);
