// The kernels of kernels/images.h that are calls of cuDNN.
#pragma once

#include "kernels/cuda/module.h"
#include "kernels/images.h"

#if defined(__cplusplus)
extern "C" {
#endif

void sc_cuda_convolve(const sc_conv *conv, const void *x, const void *weights, void *y);
void sc_cuda_convolve_back(const sc_conv *conv, const void *dy, const void *weights, void *dx);
void sc_cuda_weights_grad(const sc_conv *conv, const void *x, const void *dy, void *dweights);

void sc_cuda_pool(const sc_pooling *pooling, const void *x, void *y);
void sc_cuda_pool_grad(const sc_pooling *pooling, const void *x, const void *y, const void *dy,
                       void *dx);

void sc_cuda_lrn(const sc_lrn *lrn, const void *x, void *y);
void sc_cuda_lrn_grad(const sc_lrn *lrn, const void *x, const void *y, const void *dy, void *dx);

#if defined(__cplusplus)
}
#endif
