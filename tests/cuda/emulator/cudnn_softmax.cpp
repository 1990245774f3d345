// cuDNN's softmax, forward and backward.
#include <algorithm>
#include <cmath>

#include "tests/cuda/emulator/tensor.h"

using namespace emulator;

namespace {

// A tensor as `outer` x `length` x `inner`. Each softmax runs along the middle.
struct Lines {
    size_t outer, length, inner;
};

Lines lines_of(const Shape &shape, cudnnSoftmaxMode_t mode) {
    if (mode == CUDNN_SOFTMAX_MODE_INSTANCE)
        return {shape.n, shape.c * shape.d * shape.h * shape.w, 1};
    return {shape.n, shape.c, shape.d * shape.h * shape.w};
}

// Calls visitor(first, end, step) with the indices of each line.
template <class Visitor> void for_each_line(Lines lines, Visitor visitor) {
    const size_t plane = lines.length * lines.inner;
    for (size_t outer = 0; outer < lines.outer; outer++)
        for (size_t inner = 0; inner < lines.inner; inner++)
            visitor(outer * plane + inner, (outer + 1) * plane, lines.inner);
}

void forward(Lines lines, Blend blend, const float *x, float *y) {
    for_each_line(lines, [=](size_t first, size_t end, size_t step) {
        double largest = x[first];
        for (size_t i = first; i < end; i += step)
            largest = std::max<double>(largest, x[i]);
        double total = 0;
        for (size_t i = first; i < end; i += step)
            total += std::exp(x[i] - largest);
        for (size_t i = first; i < end; i += step)
            store(blend, std::exp(x[i] - largest) / total, &y[i]);
    });
}

void backward(Lines lines, Blend blend, const float *y, const float *dy, float *dx) {
    for_each_line(lines, [=](size_t first, size_t end, size_t step) {
        double dot = 0;
        for (size_t i = first; i < end; i += step)
            dot += double{y[i]} * dy[i];
        for (size_t i = first; i < end; i += step)
            store(blend, y[i] * (dy[i] - dot), &dx[i]);
    });
}

cudnnStatus_t check_variant(cudnnSoftmaxAlgorithm_t algorithm, cudnnSoftmaxMode_t mode) {
    REQUIRE(algorithm == CUDNN_SOFTMAX_ACCURATE, CUDNN_STATUS_NOT_SUPPORTED,
            "only the accurate algorithm is emulated");
    REQUIRE(mode == CUDNN_SOFTMAX_MODE_INSTANCE || mode == CUDNN_SOFTMAX_MODE_CHANNEL,
            CUDNN_STATUS_BAD_PARAM, "the mode is unknown");
    return CUDNN_STATUS_SUCCESS;
}

} // namespace

cudnnStatus_t cudnnSoftmaxForward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algorithm,
                                  cudnnSoftmaxMode_t mode, const void *alpha,
                                  cudnnTensorDescriptor_t x_shape, const void *x, const void *beta,
                                  cudnnTensorDescriptor_t y_shape, void *y) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    Blend blend = {};
    TRY(check_ready(handle));
    TRY(check_variant(algorithm, mode));
    TRY(read_blend(alpha, beta, &blend));
    TRY(check_descriptors({x_shape, y_shape}));
    const size_t count = elements(*x_shape);
    // It may work in place.
    TRY(check_operands(handle, {{x, x == y ? 0 : count}}, {{y, count}}));
    auto run = [=, lines = lines_of(*x_shape, mode)] {
        forward(lines, blend, static_cast<const float *>(x), static_cast<float *>(y));
    };
    enqueue(handle->stream->queue, {run});
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSoftmaxBackward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algorithm,
                                   cudnnSoftmaxMode_t mode, const void *alpha,
                                   cudnnTensorDescriptor_t y_shape, const void *y,
                                   cudnnTensorDescriptor_t dy_shape, const void *dy,
                                   const void *beta, cudnnTensorDescriptor_t dx_shape, void *dx) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    Blend blend = {};
    TRY(check_ready(handle));
    TRY(check_variant(algorithm, mode));
    TRY(read_blend(alpha, beta, &blend));
    TRY(check_descriptors({y_shape, dy_shape, dx_shape}));
    const size_t count = elements(*y_shape);
    // dx may take the place of dy, but not of y.
    TRY(check_operands(handle, {{y, count}, {dy, dy == dx ? 0 : count}}, {{dx, count}}));
    auto run = [=, lines = lines_of(*y_shape, mode)] {
        backward(lines, blend, static_cast<const float *>(y), static_cast<const float *>(dy),
                 static_cast<float *>(dx));
    };
    enqueue(handle->stream->queue, {run});
    return CUDNN_STATUS_SUCCESS;
}
