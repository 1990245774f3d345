// What a family's file of cases includes. The files are listed in families.c.
//
// A case is a line with the operands' shapes. The harness draws sizes and data, and derives every
// check. A REFERENCE gives element i of an output; an operator that tests/python/ops compares with
// PyTorch needs none.
#pragma once

#include "tests/common/ops/harness.h"

#define REFERENCE(name) static double name(const trial *t, size_t i)
#define X (t->in[0])
#define Y (t->in[1])

#define CASES(array) .cases = (array), .case_count = SC_COUNT(array)
#define REFUSALS(array) .refusals = (array), .refusal_count = SC_COUNT(array)

static inline double identity(const trial *t, size_t i) {
    return X[i];
}

static inline double strided_sum(const double *x, size_t count, size_t stride) {
    double total = 0;
    for (size_t k = 0; k < count; k++)
        total += x[k * stride];
    return total;
}
