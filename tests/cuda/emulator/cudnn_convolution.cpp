// cuDNN's convolution and its two gradients.
#include <bit>

#include "tests/cuda/emulator/windows.h"

using namespace emulator;

struct cudnnFilterStruct {
    Shape shape;
};

struct cudnnConvolutionStruct {
    Sweep sweep;
    size_t groups = 1;
    cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};

namespace {

enum Role { X, W, Y };

struct Problem {
    cudnnConvolutionStruct conv;
    Shape x, w, y;
};

// Any amount will do, so long as the caller has to ask for it.
size_t workspace_of(const Problem &p) {
    return (elements(p.w) + 1) * sizeof(float);
}

cudnnStatus_t read_problem(cudnnHandle_t handle, cudnnTensorDescriptor_t x,
                           cudnnFilterDescriptor_t w, cudnnConvolutionDescriptor_t conv,
                           cudnnTensorDescriptor_t y, bool is_repeatable, Problem *p) {
    TRY(check_ready(handle));
    TRY(check_descriptors({x}));
    TRY(check_descriptors({y}));
    REQUIRE(is_live(w) && is_live(conv) && w->shape.rank == x->rank, CUDNN_STATUS_BAD_PARAM,
            "the filter or the convolution is not live, or the filter's rank is not the images'");
    *p = {*conv, *x, w->shape, *y};
    TRY(check_sweep(conv->sweep, sides(p->w), *x, *y));
    REQUIRE(x->c == p->w.c * conv->groups && y->c == p->w.n && y->c % conv->groups == 0,
            CUDNN_STATUS_BAD_PARAM, "the channels do not suit the filter and the groups");
    REQUIRE(is_repeatable, CUDNN_STATUS_NOT_SUPPORTED,
            "the algorithm is not emulated: it is not deterministic, or takes no such dilation");
    return CUDNN_STATUS_SUCCESS;
}

// Tensor cores keep 10 bits of each factor, and cuDNN may use them unless it is told not to.
double factor(const Problem &p, float value) {
    const bool is_exact = p.conv.math == CUDNN_FMA_MATH;
    return is_exact ? value : std::bit_cast<float>(std::bit_cast<uint32_t>(value) & ~0x1fffu);
}

// Each term of a convolution joins an element of x, of w and of y. Any of the three is the sum of
// the products of the other two.
void contract(const Problem &p, Role result, std::array<const void *, 3> data, Blend blend) {
    const size_t in = volume(sides(p.x));
    const size_t out = volume(sides(p.y));
    const size_t taps = volume(sides(p.w));
    const std::array<size_t, 3> counts = {elements(p.x), elements(p.w), elements(p.y)};
    std::vector<double> sums(counts[result]);
    for (size_t i = 0; i < counts[Y]; i++) {
        const size_t filter = i / out % p.y.c;
        const size_t plane = i / out / p.y.c * p.x.c + filter / (p.y.c / p.conv.groups) * p.w.c;
        for_each_tap(p.conv.sweep, sides(p.w), p.x, p.y, i % out, [&](size_t tap, size_t pixel) {
            for (size_t c = 0; c < p.w.c; c++) {
                const std::array<size_t, 3> at = {(plane + c) * in + pixel,
                                                  (filter * p.w.c + c) * taps + tap, i};
                const size_t a = (result + 1) % 3;
                const size_t b = (result + 2) % 3;
                sums[at[result]] +=
                    factor(p, floats(data[a])[at[a]]) * factor(p, floats(data[b])[at[b]]);
            }
        });
    }
    store_all(blend, sums, const_cast<void *>(data[result]));
}

cudnnStatus_t launch(cudnnHandle_t handle, const Problem &p, Role result,
                     std::array<const void *, 3> data, const void *alpha, const void *beta,
                     void *workspace, size_t bytes) {
    Blend blend = {};
    TRY(read_blend(alpha, beta, &blend));
    REQUIRE(bytes >= workspace_of(p), CUDNN_STATUS_BAD_PARAM, "the workspace is too small");
    const std::array<Operand, 3> operands = {
        {{data[X], elements(p.x)}, {data[W], elements(p.w)}, {data[Y], elements(p.y)}}};
    TRY(check_operands(handle, {operands[(result + 1) % 3], operands[(result + 2) % 3]},
                       {operands[result], {workspace, bytes / sizeof(float)}}));
    enqueue(handle->stream->queue, {[=] { contract(p, result, data, blend); }});
    return CUDNN_STATUS_SUCCESS;
}

bool suits(cudnnConvolutionFwdAlgo_t algorithm, cudnnConvolutionDescriptor_t conv) {
    return algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM ||
           (algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM && is_live(conv) &&
            volume(conv->sweep.dilation) == 1);
}

bool suits(cudnnConvolutionBwdDataAlgo_t algorithm, cudnnConvolutionDescriptor_t conv) {
    return algorithm == CUDNN_CONVOLUTION_BWD_DATA_ALGO_1 && is_live(conv) &&
           (conv->sweep.rank == 2 || volume(conv->sweep.dilation) == 1);
}

} // namespace

cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t *descriptor) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    return create_descriptor(descriptor);
}

cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t descriptor) {
    const Call call(__func__);
    return destroy_descriptor(descriptor);
}

cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t descriptor, cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int rank, const int dims[]) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    REQUIRE(is_live(descriptor), CUDNN_STATUS_BAD_PARAM, "the descriptor is not live");
    REQUIRE(format == CUDNN_TENSOR_NCHW, CUDNN_STATUS_NOT_SUPPORTED, "only NCHW is emulated");
    return read_shape(type, rank, dims, &descriptor->shape);
}

cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t *descriptor) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    return create_descriptor(descriptor);
}

cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t descriptor) {
    const Call call(__func__);
    return destroy_descriptor(descriptor);
}

cudnnStatus_t cudnnSetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t descriptor, int rank,
                                              const int padding[], const int stride[],
                                              const int dilation[], cudnnConvolutionMode_t mode,
                                              cudnnDataType_t type) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    REQUIRE(is_live(descriptor), CUDNN_STATUS_BAD_PARAM, "the descriptor is not live");
    REQUIRE(mode == CUDNN_CROSS_CORRELATION && type == CUDNN_DATA_FLOAT, CUDNN_STATUS_NOT_SUPPORTED,
            "only the cross-correlation of floats is emulated");
    return read_sweep(rank, padding, stride, dilation, &descriptor->sweep);
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t descriptor, int groups) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    REQUIRE(is_live(descriptor) && groups > 0, CUDNN_STATUS_BAD_PARAM,
            "the descriptor is not live, or the count is not positive");
    descriptor->groups = groups;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t descriptor,
                                          cudnnMathType_t math) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    REQUIRE(is_live(descriptor), CUDNN_STATUS_BAD_PARAM, "the descriptor is not live");
    descriptor->math = math;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t x_shape, cudnnFilterDescriptor_t w_shape,
    cudnnConvolutionDescriptor_t conv, cudnnTensorDescriptor_t y_shape,
    cudnnConvolutionFwdAlgo_t algorithm, size_t *bytes) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    Problem p = {};
    TRY(read_problem(handle, x_shape, w_shape, conv, y_shape, suits(algorithm, conv), &p));
    *bytes = workspace_of(p);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha,
                                      cudnnTensorDescriptor_t x_shape, const void *x,
                                      cudnnFilterDescriptor_t w_shape, const void *w,
                                      cudnnConvolutionDescriptor_t conv,
                                      cudnnConvolutionFwdAlgo_t algorithm, void *workspace,
                                      size_t bytes, const void *beta,
                                      cudnnTensorDescriptor_t y_shape, void *y) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    Problem p = {};
    TRY(read_problem(handle, x_shape, w_shape, conv, y_shape, suits(algorithm, conv), &p));
    return launch(handle, p, Y, {x, w, y}, alpha, beta, workspace, bytes);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(
    cudnnHandle_t handle, cudnnFilterDescriptor_t w_shape, cudnnTensorDescriptor_t dy_shape,
    cudnnConvolutionDescriptor_t conv, cudnnTensorDescriptor_t dx_shape,
    cudnnConvolutionBwdDataAlgo_t algorithm, size_t *bytes) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    Problem p = {};
    TRY(read_problem(handle, dx_shape, w_shape, conv, dy_shape, suits(algorithm, conv), &p));
    *bytes = workspace_of(p);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void *alpha,
                                           cudnnFilterDescriptor_t w_shape, const void *w,
                                           cudnnTensorDescriptor_t dy_shape, const void *dy,
                                           cudnnConvolutionDescriptor_t conv,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void *workspace,
                                           size_t bytes, const void *beta,
                                           cudnnTensorDescriptor_t dx_shape, void *dx) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    Problem p = {};
    TRY(read_problem(handle, dx_shape, w_shape, conv, dy_shape, suits(algorithm, conv), &p));
    return launch(handle, p, X, {dx, w, dy}, alpha, beta, workspace, bytes);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t x_shape, cudnnTensorDescriptor_t dy_shape,
    cudnnConvolutionDescriptor_t conv, cudnnFilterDescriptor_t dw_shape,
    cudnnConvolutionBwdFilterAlgo_t algorithm, size_t *bytes) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    Problem p = {};
    TRY(read_problem(handle, x_shape, dw_shape, conv, dy_shape,
                     algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, &p));
    *bytes = workspace_of(p);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void *alpha,
                                             cudnnTensorDescriptor_t x_shape, const void *x,
                                             cudnnTensorDescriptor_t dy_shape, const void *dy,
                                             cudnnConvolutionDescriptor_t conv,
                                             cudnnConvolutionBwdFilterAlgo_t algorithm,
                                             void *workspace, size_t bytes, const void *beta,
                                             cudnnFilterDescriptor_t dw_shape, void *dw) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    Problem p = {};
    TRY(read_problem(handle, x_shape, dw_shape, conv, dy_shape,
                     algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, &p));
    return launch(handle, p, W, {x, dw, dy}, alpha, beta, workspace, bytes);
}
