// sc_math's `normalize` and `normalize_grad` for the CPU's images, which have a row for each pixel.
//
// The rows are cut into parts that stay in a core's cache, for the pool's threads to share. Parts
// depend on shapes alone, and they keep sums short enough for float32.
#pragma once

#include "common/graph/call.h"

SC_MUST_USE sc_status sc_normalize_pixels(const sc_call *call, const sc_norm *norm,
                                          const void *bias, void *y);
SC_MUST_USE sc_status sc_normalize_pixels_grad(const sc_call *call, const sc_norm *norm,
                                               const void *dy, void *dx, void *dscale, void *dbias);
