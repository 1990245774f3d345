// The patches of images, as columns.
#include "common/ops/images/windows.h"

enum { X, OUT_GRAD };

enum { KERNEL_SIZE = SC_WINDOW_ATTR_COUNT, DILATION };

static sc_status describe(const sc_call *call, sc_windows *w) {
    SC_TRY(sc_start_windows(call, 2, w));
    if (sc_attr_of(call, KERNEL_SIZE)->count == 0)
        return sc_fail(SC_INVALID, "kernel_size is missing; give the sides of a window");
    SC_TRY(SC_READ_AXES(call, KERNEL_SIZE, 1, w, taps));
    SC_TRY(SC_READ_AXES(call, SC_STRIDE, 1, w, stride));
    SC_TRY(SC_READ_AXES(call, SC_PADDING, 0, w, padding));
    SC_TRY(SC_READ_AXES(call, DILATION, 1, w, dilation));
    return sc_count_windows(call, false, w);
}

static sc_status infer(const sc_call *call) {
    sc_windows w;
    SC_TRY(describe(call, &w));
    sc_tensor *out = sc_out(call, 0);
    sc_type_like(out, sc_in(call, X));
    int64_t images = out->shape.dims[0];
    out->shape = SC_SHAPE(images, (int64_t)w.channels, (int64_t)SC_VOLUME(&w, taps), w.axes[1].out,
                          w.axes[2].out);
    if (!sc_shape_valid(&out->shape)) // before its sizes are multiplied
        return sc_fail(SC_INVALID, "Out is too large");
    int64_t patch = sc_shape_span(&out->shape, 1, 3);
    int64_t windows = sc_shape_span(&out->shape, 3, 5);
    out->shape = sc_call_layout(call) == SC_NHWC ? SC_SHAPE(images, windows, patch)
                                                 : SC_SHAPE(images, patch, windows);
    return SC_OK;
}

static sc_status infer_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_im2col);
}

static void unfold_some(const sc_call *call, const void *context, size_t first, size_t count) {
    sc_windows windows = *(const sc_windows *)context;
    windows.images = count;
    void *result = sc_image_at(sc_out(call, 0), first);
    if (sc_in(call, OUT_GRAD))
        call->math->images->fold(&windows, sc_image_at(sc_in(call, OUT_GRAD), first), result);
    else
        call->math->images->unfold(&windows, sc_image_at(sc_in(call, X), first), result);
}

static sc_status run(const sc_call *call) {
    sc_windows windows;
    SC_TRY(describe(call, &windows));
    return sc_share_images(call, unfold_some, &windows);
}

// clang-format off
#define ATTRS {SC_WINDOW_ATTRS, SC_ATTR_INTS("kernel_size"), SC_ATTR_INTS("dilation")}
#define KERNELS \
    {{SC_CPU, SC_F32, run, NULL, SC_NCHW}, {SC_CPU, SC_F64, run, NULL, SC_NCHW}, \
     {SC_CUDA, SC_F32, run, NULL, SC_NCHW}}
// clang-format on

const sc_op_def sc_op_im2col = {
    .name = "im2col",
    .doc = "What each window of `kernel_size` sees of images X, channel by channel: [images, "
           "channels * taps, windows], or for NHWC with the last two swapped.",
    .inputs = {{"X", SC_SLOT_IMAGE}},
    .outputs = {{"Out", SC_SLOT_IMAGE}},
    .attrs = ATTRS,
    .infer = infer,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_im2col_grad,
    .kernels = KERNELS,
};

const sc_op_def sc_op_im2col_grad = {
    .name = "im2col_grad",
    .doc = "The gradient of im2col.",
    .inputs = {SC_INPUT("X", X, SC_SLOT_IMAGE | SC_SLOT_TYPE_ONLY), SC_IMAGE_OUT_GRAD},
    .outputs = {SC_INPUT_GRAD("XGrad", X, SC_SLOT_IMAGE)},
    .attrs = ATTRS,
    .infer = infer_grad,
    .kernels = KERNELS,
};
