// What cuDNN's operations share: the handle, descriptors of packed NCHW floats, and blending.
#pragma once

#include <cudnn.h>

#include <initializer_list>

#include "tests/cuda/emulator/queue.h"

struct cudnnContext {
    int device;
    cudaStream_t stream = nullptr;
};

// All zero until it is set.
struct cudnnTensorStruct {
    size_t n, c, h, w;
    size_t d = 1;
    int rank = 4; // or 5, with `d` before `h`
};

namespace emulator {

using Shape = cudnnTensorStruct;

inline size_t elements(const Shape &shape) {
    return shape.n * shape.c * shape.d * shape.h * shape.w;
}

inline bool is_same(const Shape &a, const Shape &b) {
    return a.n == b.n && a.c == b.c && a.h == b.h && a.w == b.w && a.d == b.d && a.rank == b.rank;
}

// How a result joins what its destination held.
struct Blend {
    float alpha, beta;
};

// With a beta of 0 the destination is not read, so it may hold NaN.
inline void store(Blend blend, double result, float *destination) {
    const double kept = blend.beta == 0 ? 0 : double{blend.beta} * *destination;
    *destination = static_cast<float>(blend.alpha * result + kept);
}

inline const float *floats(const void *data) {
    return static_cast<const float *>(data);
}

inline float *floats(void *data) {
    return static_cast<float *>(data);
}

inline void store_all(Blend blend, const std::vector<double> &results, void *destination) {
    for (size_t i = 0; i < results.size(); i++)
        store(blend, results[i], floats(destination) + i);
}

template <class T> cudnnStatus_t create_descriptor(T **descriptor) {
    REQUIRE(descriptor, CUDNN_STATUS_BAD_PARAM, "the result's address is null");
    *descriptor = create(T{});
    return CUDNN_STATUS_SUCCESS;
}

template <class T> cudnnStatus_t destroy_descriptor(T *descriptor) {
    if (descriptor) {
        expect_live(descriptor);
        destroy(descriptor);
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t read_shape(cudnnDataType_t type, int rank, const int *dims, Shape *shape);

cudnnStatus_t read_blend(const void *alpha, const void *beta, Blend *blend);

// The handle must be able to run work now: its device current, and its stream set.
cudnnStatus_t check_ready(cudnnHandle_t handle);

// All must be set, and to one shape.
cudnnStatus_t check_descriptors(std::initializer_list<cudnnTensorDescriptor_t> descriptors);

struct Operand {
    const void *data;
    size_t count; // 0 for one that is left out
};

// Each must lie in the handle's device, and no output may overlap another operand.
cudnnStatus_t check_operands(cudnnHandle_t handle, std::initializer_list<Operand> inputs,
                             std::initializer_list<Operand> outputs);

} // namespace emulator
