// The kernels that are calls of cuBLAS and cuDNN. Both count in int, and cuDNN refuses a size of 0.
#include <limits.h>

#include "kernels/cuda/module.h"

static const float one = 1;
static const float zero = 0;

bool sc_cuda_fits(size_t size) {
    if (size > INT_MAX)
        sc_cuda_fail(SC_GPU_UNFIT,
                     "a size of %zu is more than CUDA's libraries take; lower "
                     "train.batch, or use more GPUs",
                     size);
    return size <= INT_MAX;
}

static cublasOperation_t stored(bool transposed) {
    return transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

// cuBLAS is column-major, in which our matrices read as their transposes, and C' is B'A'.
void sc_cuda_gemm(const sc_gemm *p) {
    if (p->m == 0 || p->n == 0)
        return;
    if (p->k == 0) { // cuBLAS does not say what it then leaves in C
        size_t rows = p->c_stride == p->n ? 1 : p->m;
        for (size_t row = 0; row < rows; row++)
            sc_cuda_zero(p->m / rows * p->n * sizeof(float), (float *)p->c + row * p->c_stride);
        return;
    }
    if (sc_cuda_fits(p->m) && sc_cuda_fits(p->a_stride) && sc_cuda_fits(p->b_stride) &&
        sc_cuda_fits(p->c_stride) && sc_cuda_fits(p->k))
        SC_CUBLAS(cublasSgemm, sc_cuda_current()->blas, stored(p->transpose_b),
                  stored(p->transpose_a), (int)p->n, (int)p->m, (int)p->k, &one, p->b,
                  (int)p->b_stride, p->a, (int)p->a_stride, &zero, p->c, (int)p->c_stride);
}

// The results lie one after another, so if they are zeros they are one tall matrix of those.
void sc_cuda_gemm_batch(const sc_gemm_batch *batch) {
    const sc_gemm *p = &batch->first;
    if (p->m == 0 || p->n == 0 || p->k == 0 || batch->count == 0)
        sc_cuda_gemm(&(sc_gemm){batch->count * p->m, p->n, .c = p->c, .c_stride = p->n});
    else if (sc_cuda_fits(p->m) && sc_cuda_fits(p->n) && sc_cuda_fits(p->k) &&
             sc_cuda_fits(batch->count))
        SC_CUBLAS(cublasSgemmStridedBatched, sc_cuda_current()->blas, stored(p->transpose_b),
                  stored(p->transpose_a), (int)p->n, (int)p->m, (int)p->k, &one, p->b,
                  (int)p->b_stride, (long long)batch->b_step, p->a, (int)p->a_stride,
                  (long long)batch->a_step, &zero, p->c, (int)p->c_stride, (long long)(p->m * p->n),
                  (int)batch->count);
}

// Describes a tensor to cuDNN as `rows` images of one line. NULL if there is nothing to do.
static sc_cuda *describe(size_t rows, size_t width, size_t inner) {
    sc_cuda *cuda = sc_cuda_current();
    bool described = rows > 0 && width > 0 && sc_cuda_fits(rows * width * inner) &&
                     SC_CUDNN(cudnnSetTensor4dDescriptor, cuda->matrix, CUDNN_TENSOR_NCHW,
                              CUDNN_DATA_FLOAT, (int)rows, (int)width, 1, (int)inner);
    return described ? cuda : NULL;
}

void sc_cuda_softmax(size_t rows, size_t width, const void *x, void *y) {
    const sc_cuda *c = describe(rows, width, 1);
    if (c)
        SC_CUDNN(cudnnSoftmaxForward, c->dnn, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_INSTANCE,
                 &one, c->matrix, x, &zero, c->matrix, y);
}

void sc_cuda_softmax_grad(size_t rows, size_t width, const void *y, const void *dy, void *dx) {
    const sc_cuda *c = describe(rows, width, 1);
    if (c)
        SC_CUDNN(cudnnSoftmaxBackward, c->dnn, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_INSTANCE,
                 &one, c->matrix, y, c->matrix, dy, &zero, c->matrix, dx);
}

static cudnnBatchNormMode_t mode_of(const sc_norm *norm) {
    return norm->inner == 1 ? CUDNN_BATCHNORM_PER_ACTIVATION : CUDNN_BATCHNORM_SPATIAL;
}

static const sc_cuda *describe_norm(const sc_norm *norm) {
    const sc_cuda *c = describe(norm->rows, norm->width, norm->inner);
    return c && SC_CUDNN(cudnnDeriveBNTensorDescriptor, c->row, c->matrix, mode_of(norm)) ? c
                                                                                          : NULL;
}

// The running statistics are the optimizer program's business, so cuDNN is given none.
void sc_cuda_batch_norm(const sc_norm *norm, const void *bias, void *y, float *saved) {
    const sc_cuda *c = describe_norm(norm);
    const float *moments = norm->moments;
    if (c && norm->own_moments)
        SC_CUDNN(cudnnBatchNormalizationForwardTraining, c->dnn, mode_of(norm), &one, &zero,
                 c->matrix, norm->x, c->matrix, y, c->row, norm->scale, bias, 1, NULL, NULL,
                 norm->eps, saved, saved + norm->width);
    else if (c)
        SC_CUDNN(cudnnBatchNormalizationForwardInference, c->dnn, mode_of(norm), &one, &zero,
                 c->matrix, norm->x, c->matrix, y, c->row, norm->scale, bias, moments,
                 moments + norm->width, norm->eps);
}

void sc_cuda_batch_norm_grad(const sc_norm *norm, const float *saved, const void *dy, void *dx,
                             void *dscale, void *dbias) {
    const sc_cuda *c = describe_norm(norm);
    if (c)
        SC_CUDNN(cudnnBatchNormalizationBackward, c->dnn, mode_of(norm), &one, &zero, &one, &zero,
                 c->matrix, norm->x, c->matrix, dy, c->matrix, dx, c->row, norm->scale, dscale,
                 dbias, norm->eps, saved, saved + norm->width);
}
