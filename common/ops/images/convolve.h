// A convolution and its two gradients, on the call's device and in that device's layout.
#pragma once

#include "common/graph/call.h"
#include "kernels/images.h"

SC_MUST_USE sc_status sc_convolve(const sc_call *call, const sc_conv *conv, const void *x,
                                  const void *weights, void *y);
SC_MUST_USE sc_status sc_convolve_back(const sc_call *call, const sc_conv *conv, const void *dy,
                                       const void *weights, void *dx);
SC_MUST_USE sc_status sc_convolve_weights_grad(const sc_call *call, const sc_conv *conv,
                                               const void *x, const void *dy, void *dweights);
