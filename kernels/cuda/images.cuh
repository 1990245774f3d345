// The kernels of kernels/images.h: cuDNN's where it has them, and plain ones for the rest.
#include "kernels/cuda/windows.h"
#include "kernels/formulas/images.inc"

static void add_bias(sc_axis axis, const void *added, void *result) {
    const float *bias = readable(added);
    float *y = writable(result);
    FOR_EACH(i, axis.outer * axis.length * axis.inner, y[i] += bias[i / axis.inner % axis.length]);
}

static void unfold(const sc_windows *windows, const void *values, void *result) {
    const sc_windows w = *windows;
    const float *x = readable(values);
    float *y = writable(result);
    FOR_EACH(i, w.images * w.channels * SC_VOLUME(&w, taps) * SC_VOLUME(&w, out),
             y[i] = unfolded(&w.axes[1], &w.axes[2], x, i));
}

static void fold(const sc_windows *windows, const void *slopes, void *result) {
    const sc_windows w = *windows;
    const float *dy = readable(slopes);
    float *dx = writable(result);
    FOR_EACH(i, w.images * w.channels * SC_VOLUME(&w, in),
             dx[i] = folded(&w.axes[1], &w.axes[2], dy, i));
}

static void resize(const sc_resize *sizes, const void *values, void *result) {
    const sc_resize r = *sizes;
    const float *x = readable(values);
    float *y = writable(result);
    FOR_EACH(i, r.outer * r.out[0] * r.out[1] * r.inner, y[i] = resized(&r, x, i));
}

static void resize_grad(const sc_resize *sizes, const void *slopes, void *result) {
    const sc_resize r = *sizes;
    const float *dy = readable(slopes);
    float *dx = writable(result);
    FOR_EACH(i, r.outer * r.in[0] * r.in[1] * r.inner, dx[i] = resize_slope(&r, dy, i));
}

// cuDNN would centre a window of even size on the other side.
static bool suits_cudnn(const sc_lrn *l) {
    return l->size % 2 == 1 && l->size <= CUDNN_LRN_MAX_N && l->size <= l->axis.length &&
           l->k >= CUDNN_LRN_MIN_K && l->beta >= CUDNN_LRN_MIN_BETA && l->axis.inner > 0;
}

static void lrn(const sc_lrn *settings, const void *values, void *result) {
    if (suits_cudnn(settings))
        return sc_cuda_lrn(settings, values, result);
    const sc_lrn l = *settings;
    const float *x = readable(values);
    float *y = writable(result);
    FOR_EACH(i, l.axis.outer * l.axis.length * l.axis.inner, y[i] = lrn_value(&l, x, i));
}

static void lrn_grad(const sc_lrn *settings, const void *values, const void *normalized,
                     const void *slopes, void *result) {
    if (suits_cudnn(settings))
        return sc_cuda_lrn_grad(settings, values, normalized, slopes, result);
    const sc_lrn l = *settings;
    const float *x = readable(values);
    const float *y = readable(normalized);
    const float *dy = readable(slopes);
    float *dx = writable(result);
    FOR_EACH(i, l.axis.outer * l.axis.length * l.axis.inner, dx[i] = lrn_slope(&l, x, y, dy, i));
}

static const sc_images_math images_math = {
    .add_bias = add_bias,
    .pool = sc_cuda_pool,
    .pool_grad = sc_cuda_pool_grad,
    .unfold = unfold,
    .fold = fold,
    .resize = resize,
    .resize_grad = resize_grad,
    .lrn = lrn,
    .lrn_grad = lrn_grad,
    .convolve = sc_cuda_convolve,
    .convolve_back = sc_cuda_convolve_back,
    .weights_grad = sc_cuda_weights_grad,
};
