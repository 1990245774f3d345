// cuDNN's pooling, and its local response normalization.
#include <cmath>

#include "tests/cuda/emulator/windows.h"

using namespace emulator;

struct cudnnPoolingStruct {
    cudnnPoolingMode_t mode;
    Sweep sweep;
    Triple window;
};

struct cudnnLRNStruct {
    size_t size; // 0 until it is set
    double alpha, beta, k;
};

namespace {

struct Pooling {
    cudnnPoolingStruct how;
    Shape x, y;
    Blend blend;
};

cudnnStatus_t read_pooling(cudnnHandle_t handle, cudnnPoolingDescriptor_t how, const void *alpha,
                           const void *beta, std::initializer_list<cudnnTensorDescriptor_t> xs,
                           std::initializer_list<cudnnTensorDescriptor_t> ys, Pooling *p) {
    TRY(check_ready(handle));
    TRY(check_descriptors(xs));
    TRY(check_descriptors(ys));
    REQUIRE(is_live(how), CUDNN_STATUS_BAD_PARAM, "the pooling is not live");
    *p = {*how, **xs.begin(), **ys.begin(), {}};
    REQUIRE(p->x.c == p->y.c, CUDNN_STATUS_BAD_PARAM, "the channels differ");
    TRY(check_sweep(how->sweep, how->window, p->x, p->y));
    return read_blend(alpha, beta, &p->blend);
}

// Calls visitor(element of y, element of x, weight) for the terms of each result.
template <class Visitor> void for_each_term(const Pooling &p, const float *x, Visitor visitor) {
    const size_t out = volume(sides(p.y));
    for (size_t i = 0; i < elements(p.y); i++) {
        std::vector<size_t> seen;
        for_each_tap(p.how.sweep, p.how.window, p.x, p.y, i % out, [&](size_t, size_t pixel) {
            seen.push_back(i / out * volume(sides(p.x)) + pixel);
        });
        auto is_less = [&](size_t a, size_t b) { return x[a] < x[b] || std::isnan(x[b]); };
        if (p.how.mode == CUDNN_POOLING_MAX_DETERMINISTIC)
            seen = {*std::max_element(seen.begin(), seen.end(), is_less)};
        const bool counts_all = p.how.mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING;
        for (const size_t j : seen)
            visitor(i, j, 1.0 / (counts_all ? volume(p.how.window) : seen.size()));
    }
}

struct Lrn {
    cudnnLRNStruct how;
    Shape shape;
    Blend blend;
};

cudnnStatus_t read_lrn(cudnnHandle_t handle, cudnnLRNDescriptor_t how, cudnnLRNMode_t mode,
                       const void *alpha, const void *beta,
                       std::initializer_list<cudnnTensorDescriptor_t> shapes, Lrn *lrn) {
    TRY(check_ready(handle));
    TRY(check_descriptors(shapes));
    REQUIRE(is_live(how) && how->size > 0 && mode == CUDNN_LRN_CROSS_CHANNEL_DIM1,
            CUDNN_STATUS_BAD_PARAM, "the normalization is not set, or its mode is unknown");
    *lrn = {*how, **shapes.begin(), {}};
    return read_blend(alpha, beta, &lrn->blend);
}

template <class Visitor> void for_each_neighbour(const Lrn &lrn, size_t i, Visitor visitor) {
    const size_t plane = volume(sides(lrn.shape));
    const size_t own = i / plane % lrn.shape.c;
    const size_t behind = (lrn.how.size - 1) / 2;
    for (size_t c = 0; c < lrn.shape.c; c++)
        if (c + behind >= own && c + behind < own + lrn.how.size)
            visitor(i - own * plane + c * plane);
}

double base_of(const Lrn &lrn, const float *x, size_t i) {
    double squares = 0;
    for_each_neighbour(lrn, i, [&](size_t j) { squares += double{x[j]} * x[j]; });
    return lrn.how.k + lrn.how.alpha / lrn.how.size * squares;
}

void differentiate(const Lrn &lrn, const float *x, const float *y, const float *dy, void *dx) {
    std::vector<double> sums(elements(lrn.shape));
    for (size_t i = 0; i < sums.size(); i++) {
        const double base = base_of(lrn, x, i);
        const double dbase = -lrn.how.beta * dy[i] * y[i] / base;
        sums[i] += dy[i] * std::pow(base, -lrn.how.beta);
        for_each_neighbour(
            lrn, i, [&](size_t j) { sums[j] += dbase * lrn.how.alpha / lrn.how.size * 2 * x[j]; });
    }
    store_all(lrn.blend, sums, dx);
}

} // namespace

cudnnStatus_t cudnnCreatePoolingDescriptor(cudnnPoolingDescriptor_t *descriptor) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    return create_descriptor(descriptor);
}

cudnnStatus_t cudnnDestroyPoolingDescriptor(cudnnPoolingDescriptor_t descriptor) {
    const Call call(__func__);
    return destroy_descriptor(descriptor);
}

cudnnStatus_t cudnnSetPoolingNdDescriptor(cudnnPoolingDescriptor_t descriptor,
                                          cudnnPoolingMode_t mode, cudnnNanPropagation_t nan,
                                          int rank, const int window[], const int padding[],
                                          const int stride[]) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    REQUIRE(is_live(descriptor), CUDNN_STATUS_BAD_PARAM, "the descriptor is not live");
    REQUIRE(mode != CUDNN_POOLING_MAX && nan == CUDNN_PROPAGATE_NAN, CUDNN_STATUS_NOT_SUPPORTED,
            "only deterministic modes that pass NaN on are emulated");
    const std::array<int, 3> dilation = {1, 1, 1};
    TRY(read_sweep(rank, padding, stride, dilation.data(), &descriptor->sweep));
    for (int i = 0; i < rank; i++)
        REQUIRE(window[i] > padding[i], CUDNN_STATUS_NOT_SUPPORTED,
                "a window is no larger than its padding");
    descriptor->mode = mode;
    descriptor->window = triple(rank, window, 1);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t how,
                                  const void *alpha, cudnnTensorDescriptor_t x_shape, const void *x,
                                  const void *beta, cudnnTensorDescriptor_t y_shape, void *y) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    Pooling p = {};
    TRY(read_pooling(handle, how, alpha, beta, {x_shape}, {y_shape}, &p));
    TRY(check_operands(handle, {{x, elements(p.x)}}, {{y, elements(p.y)}}));
    auto run = [=] {
        std::vector<double> sums(elements(p.y));
        for_each_term(p, floats(x),
                      [&](size_t i, size_t j, double weight) { sums[i] += weight * floats(x)[j]; });
        store_all(p.blend, sums, y);
    };
    enqueue(handle->stream->queue, {run});
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnPoolingBackward(cudnnHandle_t handle, cudnnPoolingDescriptor_t how,
                                   const void *alpha, cudnnTensorDescriptor_t y_shape,
                                   const void *y, cudnnTensorDescriptor_t dy_shape, const void *dy,
                                   cudnnTensorDescriptor_t x_shape, const void *x, const void *beta,
                                   cudnnTensorDescriptor_t dx_shape, void *dx) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    Pooling p = {};
    TRY(read_pooling(handle, how, alpha, beta, {x_shape, dx_shape}, {y_shape, dy_shape}, &p));
    TRY(check_operands(handle, {{x, elements(p.x)}, {y, elements(p.y)}, {dy, elements(p.y)}},
                       {{dx, elements(p.x)}}));
    auto run = [=] {
        std::vector<double> sums(elements(p.x));
        for_each_term(p, floats(x), [&](size_t i, size_t j, double weight) {
            sums[j] += weight * floats(dy)[i];
        });
        store_all(p.blend, sums, dx);
    };
    enqueue(handle->stream->queue, {run});
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnCreateLRNDescriptor(cudnnLRNDescriptor_t *descriptor) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    return create_descriptor(descriptor);
}

cudnnStatus_t cudnnDestroyLRNDescriptor(cudnnLRNDescriptor_t descriptor) {
    const Call call(__func__);
    return destroy_descriptor(descriptor);
}

cudnnStatus_t cudnnSetLRNDescriptor(cudnnLRNDescriptor_t descriptor, unsigned size, double alpha,
                                    double beta, double k) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    REQUIRE(is_live(descriptor), CUDNN_STATUS_BAD_PARAM, "the descriptor is not live");
    REQUIRE(size >= CUDNN_LRN_MIN_N && size <= CUDNN_LRN_MAX_N && k >= CUDNN_LRN_MIN_K &&
                beta >= CUDNN_LRN_MIN_BETA,
            CUDNN_STATUS_BAD_PARAM, "the size, k or beta is out of range");
    *descriptor = {size, alpha, beta, k};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnLRNCrossChannelForward(cudnnHandle_t handle, cudnnLRNDescriptor_t how,
                                          cudnnLRNMode_t mode, const void *alpha,
                                          cudnnTensorDescriptor_t x_shape, const void *x,
                                          const void *beta, cudnnTensorDescriptor_t y_shape,
                                          void *y) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    Lrn lrn = {};
    TRY(read_lrn(handle, how, mode, alpha, beta, {x_shape, y_shape}, &lrn));
    const size_t count = elements(lrn.shape);
    TRY(check_operands(handle, {{x, count}}, {{y, count}}));
    auto run = [=] {
        for (size_t i = 0; i < count; i++)
            store(lrn.blend, floats(x)[i] * std::pow(base_of(lrn, floats(x), i), -lrn.how.beta),
                  &floats(y)[i]);
    };
    enqueue(handle->stream->queue, {run});
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnLRNCrossChannelBackward(cudnnHandle_t handle, cudnnLRNDescriptor_t how,
                                           cudnnLRNMode_t mode, const void *alpha,
                                           cudnnTensorDescriptor_t y_shape, const void *y,
                                           cudnnTensorDescriptor_t dy_shape, const void *dy,
                                           cudnnTensorDescriptor_t x_shape, const void *x,
                                           const void *beta, cudnnTensorDescriptor_t dx_shape,
                                           void *dx) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    Lrn lrn = {};
    TRY(read_lrn(handle, how, mode, alpha, beta, {x_shape, y_shape, dy_shape, dx_shape}, &lrn));
    const size_t count = elements(lrn.shape);
    TRY(check_operands(handle, {{x, count}, {y, count}, {dy, count}}, {{dx, count}}));
    enqueue(handle->stream->queue,
            {[=] { differentiate(lrn, floats(x), floats(y), floats(dy), dx); }});
    return CUDNN_STATUS_SUCCESS;
}
