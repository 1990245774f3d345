// cuDNN's handles and descriptors, and the checks that its operations share.
#include <climits>

#include "tests/cuda/emulator/memory.h"
#include "tests/cuda/emulator/tensor.h"

using namespace emulator;

namespace {

cudnnStatus_t check_handle(cudnnHandle_t handle) {
    REQUIRE(is_live(handle), CUDNN_STATUS_BAD_PARAM, "the handle is not live");
    REQUIRE(handle->device == this_thread().device, CUDNN_STATUS_EXECUTION_FAILED,
            "the handle's device is not the current one");
    return CUDNN_STATUS_SUCCESS;
}

Range range_of(const Operand &operand) {
    return {operand.data, operand.count * sizeof(float)};
}

} // namespace

namespace emulator {

cudnnStatus_t read_shape(cudnnDataType_t type, int rank, const int *dims, Shape *shape) {
    REQUIRE((rank == 4 || rank == 5) && type == CUDNN_DATA_FLOAT, CUDNN_STATUS_NOT_SUPPORTED,
            "only floats in four or five dimensions are emulated");
    double count = 1;
    for (int i = 0; i < rank; i++) {
        REQUIRE(dims[i] > 0, CUDNN_STATUS_BAD_PARAM, "a size is not positive");
        count *= dims[i];
    }
    REQUIRE(count <= INT_MAX, CUDNN_STATUS_NOT_SUPPORTED, "the tensor has 2^31 elements or more");
    *shape = {size_t(dims[0]),
              size_t(dims[1]),
              size_t(dims[rank - 2]),
              size_t(dims[rank - 1]),
              rank == 5 ? size_t(dims[2]) : 1,
              rank};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t read_blend(const void *alpha, const void *beta, Blend *blend) {
    REQUIRE(alpha && beta && place_of(alpha) < 0 && place_of(beta) < 0, CUDNN_STATUS_BAD_PARAM,
            "alpha or beta is not in host memory");
    *blend = {*static_cast<const float *>(alpha), *static_cast<const float *>(beta)};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t check_ready(cudnnHandle_t handle) {
    TRY(check_handle(handle));
    REQUIRE_STREAM(handle->stream, CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t check_descriptors(std::initializer_list<cudnnTensorDescriptor_t> descriptors) {
    for (const Shape *shape : descriptors) {
        REQUIRE(is_live(shape) && shape->n > 0, CUDNN_STATUS_BAD_PARAM,
                "a descriptor is not live, or was never set");
        REQUIRE(is_same(*shape, **descriptors.begin()), CUDNN_STATUS_BAD_PARAM,
                "the tensors differ in shape");
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t check_operands(cudnnHandle_t handle, std::initializer_list<Operand> inputs,
                             std::initializer_list<Operand> outputs) {
    for (const auto &operands : {inputs, outputs}) {
        for (const Operand &operand : operands) {
            REQUIRE(operand.count == 0 || claim_floats(handle->device, operand.data, operand.count),
                    CUDNN_STATUS_BAD_PARAM,
                    "a tensor is null, or not within a block of the handle's device");
            for (const Operand &output : outputs)
                REQUIRE(&output == &operand || !overlap(range_of(output), range_of(operand)),
                        CUDNN_STATUS_NOT_SUPPORTED, "an output overlaps another tensor");
        }
    }
    return CUDNN_STATUS_SUCCESS;
}

} // namespace emulator

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    REQUIRE(handle, CUDNN_STATUS_BAD_PARAM, "the result's address is null");
    if (availability() != cudaSuccess)
        return CUDNN_STATUS_NOT_INITIALIZED;
    *handle = create(cudnnContext{this_thread().device});
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
    const Call call(__func__);
    if (handle) {
        expect_live(handle);
        expect_current(handle->device);
        destroy(handle);
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    TRY(check_handle(handle));
    REQUIRE_STREAM(stream, CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH);
    REQUIRE(stream->queue->device == handle->device, CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH,
            "the stream and the handle belong to different devices");
    handle->stream = stream;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t *descriptor) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    return create_descriptor(descriptor);
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t descriptor,
                                         cudnnTensorFormat_t format, cudnnDataType_t type, int n,
                                         int c, int h, int w) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    REQUIRE(is_live(descriptor), CUDNN_STATUS_BAD_PARAM, "the descriptor is not live");
    REQUIRE(format == CUDNN_TENSOR_NCHW, CUDNN_STATUS_NOT_SUPPORTED, "only NCHW is emulated");
    const int dims[] = {n, c, h, w};
    return read_shape(type, 4, dims, descriptor);
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t descriptor, cudnnDataType_t type,
                                         int rank, const int dims[], const int strides[]) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    REQUIRE(is_live(descriptor), CUDNN_STATUS_BAD_PARAM, "the descriptor is not live");
    TRY(read_shape(type, rank, dims, descriptor));
    for (int i = rank - 1, packed = 1; i >= 0; packed *= dims[i--])
        REQUIRE(strides[i] == packed, CUDNN_STATUS_NOT_SUPPORTED, "only packed NCHW is emulated");
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t descriptor) {
    const Call call(__func__);
    return destroy_descriptor(descriptor);
}

const char *cudnnGetErrorString(cudnnStatus_t status) {
    switch (status) {
    case CUDNN_STATUS_SUCCESS:
        return "CUDNN_STATUS_SUCCESS";
    case CUDNN_STATUS_NOT_INITIALIZED:
        return "CUDNN_STATUS_NOT_INITIALIZED";
    case CUDNN_STATUS_BAD_PARAM:
        return "CUDNN_STATUS_BAD_PARAM";
    case CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH:
        return "CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH";
    case CUDNN_STATUS_NOT_SUPPORTED:
        return "CUDNN_STATUS_NOT_SUPPORTED";
    case CUDNN_STATUS_EXECUTION_FAILED:
        return "CUDNN_STATUS_EXECUTION_FAILED";
    default:
        return "CUDNN_STATUS_INTERNAL_ERROR";
    }
}
