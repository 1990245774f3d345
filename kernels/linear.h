// The kernels of linear algebra, and those that normalise rows. kernels/math.h has the rules.
#pragma once

#include "kernels/math.h"

// Products of one shape, of matrices without gaps, whose results lie one after another. A step is
// the distance in elements to the next product's operand, and 0 for one that they share.
typedef struct {
    sc_gemm first;
    size_t count;
    size_t a_step, b_step;
} sc_gemm_batch;

typedef struct sc_linear_math {
    // Only a GPU has it. The CPU's threads share out the products.
    void (*gemm_batch)(const sc_gemm_batch *batch);
} sc_linear_math;
