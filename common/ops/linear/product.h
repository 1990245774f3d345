// Matrix products for any operator, on its device and shared out among the CPU's threads.
#pragma once

#include "common/graph/call.h"
#include "kernels/linear.h"

// The matrices have no gaps between their rows, so these fill in the strides.
SC_MUST_USE sc_status sc_multiply(const sc_call *call, sc_gemm product);
SC_MUST_USE sc_status sc_multiply_batch(const sc_call *call, sc_gemm_batch batch);
