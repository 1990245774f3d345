// Algorithms are named, not searched for. These give the same bits at every run, and add up plain
// products, which Winograd's and the FFT would not.
#include "kernels/cuda/windows.h"

enum { MOST_DIMS = 2 + SC_SPACE_AXES };

static const float one = 1;
static const float zero = 0;

// One call's descriptors. They are the host's, and cuDNN has read them when it returns.
typedef struct {
    cudnnHandle_t dnn;
    cudnnTensorDescriptor_t x, y;
    cudnnFilterDescriptor_t weights;
    cudnnConvolutionDescriptor_t conv;
    cudnnPoolingDescriptor_t pooling;
    cudnnLRNDescriptor_t lrn;
} descriptors;

static void descriptors_free(descriptors *d) {
    if (d->x)
        cudnnDestroyTensorDescriptor(d->x);
    if (d->y)
        cudnnDestroyTensorDescriptor(d->y);
    if (d->weights)
        cudnnDestroyFilterDescriptor(d->weights);
    if (d->conv)
        cudnnDestroyConvolutionDescriptor(d->conv);
    if (d->pooling)
        cudnnDestroyPoolingDescriptor(d->pooling);
    if (d->lrn)
        cudnnDestroyLRNDescriptor(d->lrn);
}

#define DESCRIPTORS(name) SC_DEFER(descriptors_free) descriptors name = {sc_cuda_current()->dnn}

// Two sizes, and then one field of each sweep.
typedef struct {
    int at[MOST_DIMS];
} sizes;

#define SIZES(first, second, windows, field) \
    sizes_of((first), (second), (windows), offsetof(sc_sweep, field))
#define EACH_AXIS(windows, field) (SIZES(0, 0, windows, field).at + 2)

static sizes sizes_of(size_t first, size_t second, const sc_windows *w, size_t field) {
    sizes s = {{(int)first, (int)second}};
    for (int i = 0; i < w->rank; i++) {
        const char *sweep = (const char *)&w->axes[SC_SPACE_AXES - w->rank + i];
        s.at[2 + i] = (int)*(const int64_t *)(sweep + field);
    }
    return s;
}

static bool describe_tensor(int rank, sizes dims, cudnnTensorDescriptor_t *tensor) {
    int strides[MOST_DIMS];
    for (int i = rank - 1; i >= 0; i--)
        strides[i] = i + 1 < rank ? strides[i + 1] * dims.at[i + 1] : 1;
    return SC_CUDNN(cudnnCreateTensorDescriptor, tensor) &&
           SC_CUDNN(cudnnSetTensorNdDescriptor, *tensor, CUDNN_DATA_FLOAT, rank, dims.at, strides);
}

// Each of these returns false if there is nothing to do.
static bool describe_images(const sc_windows *w, size_t filters, descriptors *d) {
    return w->images > 0 && sc_cuda_fits(w->images * w->channels * SC_VOLUME(w, in)) &&
           sc_cuda_fits(w->images * filters * SC_VOLUME(w, out)) &&
           describe_tensor(w->rank + 2, SIZES(w->images, w->channels, w, in), &d->x) &&
           describe_tensor(w->rank + 2, SIZES(w->images, filters, w, out), &d->y);
}

static size_t weight_count(const sc_conv *conv) {
    return conv->filters * (conv->windows.channels / conv->groups) *
           SC_VOLUME(&conv->windows, taps);
}

// cuDNN's default is to use TF32.
static bool describe_conv(const sc_conv *conv, descriptors *d) {
    const sc_windows *w = &conv->windows;
    return describe_images(w, conv->filters, d) && sc_cuda_fits(weight_count(conv)) &&
           SC_CUDNN(cudnnCreateFilterDescriptor, &d->weights) &&
           SC_CUDNN(cudnnSetFilterNdDescriptor, d->weights, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW,
                    w->rank + 2, SIZES(conv->filters, w->channels / conv->groups, w, taps).at) &&
           SC_CUDNN(cudnnCreateConvolutionDescriptor, &d->conv) &&
           SC_CUDNN(cudnnSetConvolutionNdDescriptor, d->conv, w->rank, EACH_AXIS(w, padding),
                    EACH_AXIS(w, stride), EACH_AXIS(w, dilation), CUDNN_CROSS_CORRELATION,
                    CUDNN_DATA_FLOAT) &&
           SC_CUDNN(cudnnSetConvolutionGroupCount, d->conv, (int)conv->groups) &&
           SC_CUDNN(cudnnSetConvolutionMathType, d->conv,
                    sc_cuda_current()->tf32 ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH);
}

void sc_cuda_convolve(const sc_conv *conv, const void *x, const void *weights, void *y) {
    DESCRIPTORS(d);
    cudnnConvolutionFwdAlgo_t algorithm = SC_VOLUME(&conv->windows, dilation) == 1
                                              ? CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM
                                              : CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
    size_t bytes = 0;
    if (!describe_conv(conv, &d) || !SC_CUDNN(cudnnGetConvolutionForwardWorkspaceSize, d.dnn, d.x,
                                              d.weights, d.conv, d.y, algorithm, &bytes))
        return;
    void *room = sc_cuda_scratch(bytes);
    SC_CUDNN(cudnnConvolutionForward, d.dnn, &one, d.x, x, d.weights, weights, d.conv, algorithm,
             room, bytes, &zero, d.y, y);
}

void sc_cuda_convolve_back(const sc_conv *conv, const void *dy, const void *weights, void *dx) {
    DESCRIPTORS(d);
    cudnnConvolutionBwdDataAlgo_t algorithm = CUDNN_CONVOLUTION_BWD_DATA_ALGO_1;
    size_t bytes = 0;
    if (!describe_conv(conv, &d) || !SC_CUDNN(cudnnGetConvolutionBackwardDataWorkspaceSize, d.dnn,
                                              d.weights, d.y, d.conv, d.x, algorithm, &bytes))
        return;
    void *room = sc_cuda_scratch(bytes);
    SC_CUDNN(cudnnConvolutionBackwardData, d.dnn, &one, d.weights, weights, d.y, dy, d.conv,
             algorithm, room, bytes, &zero, d.x, dx);
}

void sc_cuda_weights_grad(const sc_conv *conv, const void *x, const void *dy, void *dweights) {
    DESCRIPTORS(d);
    cudnnConvolutionBwdFilterAlgo_t algorithm = CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1;
    size_t bytes = 0;
    if (conv->windows.images == 0)
        sc_cuda_zero(weight_count(conv) * sizeof(float), dweights);
    if (!describe_conv(conv, &d) || !SC_CUDNN(cudnnGetConvolutionBackwardFilterWorkspaceSize, d.dnn,
                                              d.x, d.y, d.conv, d.weights, algorithm, &bytes))
        return;
    void *room = sc_cuda_scratch(bytes);
    SC_CUDNN(cudnnConvolutionBackwardFilter, d.dnn, &one, d.x, x, d.y, dy, d.conv, algorithm, room,
             bytes, &zero, d.weights, dweights);
}

static bool describe_pooling(const sc_pooling *p, descriptors *d) {
    const sc_windows *w = &p->windows;
    cudnnPoolingMode_t mode = !p->mean            ? CUDNN_POOLING_MAX_DETERMINISTIC
                              : p->counts_padding ? CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING
                                                  : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING;
    return describe_images(w, w->channels, d) &&
           SC_CUDNN(cudnnCreatePoolingDescriptor, &d->pooling) &&
           SC_CUDNN(cudnnSetPoolingNdDescriptor, d->pooling, mode, CUDNN_PROPAGATE_NAN, w->rank,
                    EACH_AXIS(w, taps), EACH_AXIS(w, padding), EACH_AXIS(w, stride));
}

void sc_cuda_pool(const sc_pooling *pooling, const void *x, void *y) {
    DESCRIPTORS(d);
    if (describe_pooling(pooling, &d))
        SC_CUDNN(cudnnPoolingForward, d.dnn, d.pooling, &one, d.x, x, &zero, d.y, y);
}

void sc_cuda_pool_grad(const sc_pooling *pooling, const void *x, const void *y, const void *dy,
                       void *dx) {
    DESCRIPTORS(d);
    if (describe_pooling(pooling, &d))
        SC_CUDNN(cudnnPoolingBackward, d.dnn, d.pooling, &one, d.y, y, d.y, dy, d.x, x, &zero, d.x,
                 dx);
}

static bool describe_lrn(const sc_lrn *lrn, descriptors *d) {
    sc_axis a = lrn->axis;
    return sc_cuda_fits(a.outer * a.length * a.inner) &&
           describe_tensor(4, (sizes){{(int)a.outer, (int)a.length, 1, (int)a.inner}}, &d->x) &&
           SC_CUDNN(cudnnCreateLRNDescriptor, &d->lrn) &&
           SC_CUDNN(cudnnSetLRNDescriptor, d->lrn, (unsigned)lrn->size, lrn->alpha, lrn->beta,
                    lrn->k);
}

void sc_cuda_lrn(const sc_lrn *lrn, const void *x, void *y) {
    DESCRIPTORS(d);
    if (describe_lrn(lrn, &d))
        SC_CUDNN(cudnnLRNCrossChannelForward, d.dnn, d.lrn, CUDNN_LRN_CROSS_CHANNEL_DIM1, &one, d.x,
                 x, &zero, d.x, y);
}

void sc_cuda_lrn_grad(const sc_lrn *lrn, const void *x, const void *y, const void *dy, void *dx) {
    DESCRIPTORS(d);
    if (describe_lrn(lrn, &d))
        SC_CUDNN(cudnnLRNCrossChannelBackward, d.dnn, d.lrn, CUDNN_LRN_CROSS_CHANNEL_DIM1, &one,
                 d.x, y, d.x, dy, d.x, x, &zero, d.x, dx);
}
