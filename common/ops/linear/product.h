// Matrix products for any operator, on its device and shared out among the CPU's threads.
#pragma once

#include "common/graph/call.h"
#include "kernels/linear.h"

// A stride may be left at 0 for a matrix that has no gaps between its rows.
SC_MUST_USE sc_status sc_multiply(const sc_call *call, sc_gemm product);
SC_MUST_USE sc_status sc_multiply_batch(const sc_call *call, sc_gemm_batch batch);
