// The largest or the mean of each window on images.
#include <inttypes.h>

#include "common/ops/images/windows.h"

enum { X, OUT, OUT_GRAD };

enum { KERNEL_SIZE = SC_WINDOW_ATTR_COUNT, MODE, CEIL_MODE, COUNT_INCLUDE_PAD };

static sc_status describe(const sc_call *call, sc_pooling *pooling) {
    sc_windows *w = &pooling->windows;
    pooling->mean = sc_attr_of(call, MODE)->integer;
    pooling->counts_padding = sc_attr_of(call, COUNT_INCLUDE_PAD)->integer;
    SC_TRY(sc_start_windows(call, call->op->def->variant, w));
    if (sc_attr_of(call, KERNEL_SIZE)->count == 0)
        return sc_fail(SC_INVALID, "kernel_size is missing; give the sides of a window");
    SC_TRY(SC_READ_AXES(call, KERNEL_SIZE, 1, w, taps));
    SC_TRY(SC_READ_AXES(call, KERNEL_SIZE, 1, w, stride));
    SC_TRY(SC_READ_AXES(call, SC_STRIDE, 1, w, stride));
    SC_TRY(SC_READ_AXES(call, SC_PADDING, 0, w, padding));
    for (const sc_sweep *a = w->axes; a < w->axes + SC_SPACE_AXES; a++)
        if (a->padding > a->taps / 2)
            return sc_fail(SC_INVALID,
                           "padding has %" PRId64
                           "; expected at most half of kernel_size, %" PRId64,
                           a->padding, a->taps);
    return sc_count_windows(call, sc_attr_of(call, CEIL_MODE)->integer, w);
}

static sc_status infer(const sc_call *call) {
    sc_pooling pooling;
    SC_TRY(describe(call, &pooling));
    sc_type_images(call, &pooling.windows, (int64_t)pooling.windows.channels);
    return SC_OK;
}

static sc_status infer_grad(const sc_call *call) {
    return sc_infer_grads(call, call->op->def->variant == 2 ? &sc_op_pool2d : &sc_op_pool3d);
}

static void pool_some(const sc_call *call, const void *context, size_t first, size_t count) {
    sc_pooling pooling = *(const sc_pooling *)context;
    pooling.windows.images = count;
    const void *x = sc_image_at(sc_in(call, X), first);
    void *result = sc_image_at(sc_out(call, 0), first);
    if (sc_in(call, OUT_GRAD))
        call->math->images->pool_grad(&pooling, x, sc_image_at(sc_in(call, OUT), first),
                                      sc_image_at(sc_in(call, OUT_GRAD), first), result);
    else
        call->math->images->pool(&pooling, x, result);
}

static sc_status run(const sc_call *call) {
    sc_pooling pooling;
    SC_TRY(describe(call, &pooling));
    return sc_share_images(call, pool_some, &pooling);
}

static bool suits_cudnn(const sc_call *call) {
    return !sc_attr_of(call, CEIL_MODE)->integer;
}

// clang-format off
#define ATTRS \
    {SC_WINDOW_ATTRS, SC_ATTR_INTS("kernel_size"), SC_ATTR_CHOICE("mode", "max", "mean"), \
     SC_ATTR_BOOL("ceil_mode", false), SC_ATTR_BOOL("count_include_pad", true)}

#define POOLING(op, rank, text) \
    const sc_op_def sc_op_##op = { \
        .name = #op, \
        .doc = text, \
        .inputs = {{"X", SC_SLOT_IMAGE}}, \
        .outputs = {{"Out", SC_SLOT_IMAGE}}, \
        .attrs = ATTRS, \
        .infer = infer, \
        .make_grad = sc_emit_grad_op, \
        .grad_op = &sc_op_##op##_grad, \
        .kernels = SC_IMAGE_KERNELS(run, suits_cudnn), \
        .variant = rank, \
    }; \
    const sc_op_def sc_op_##op##_grad = { \
        .name = #op "_grad", \
        .doc = "The gradient of " #op ".", \
        .inputs = {SC_INPUT("X", X, SC_SLOT_IMAGE), SC_IMAGE_OUT, SC_IMAGE_OUT_GRAD}, \
        .outputs = {SC_INPUT_GRAD("XGrad", X, SC_SLOT_IMAGE)}, \
        .attrs = ATTRS, \
        .infer = infer_grad, \
        .kernels = SC_IMAGE_KERNELS(run, suits_cudnn), \
        .variant = rank, \
    }

POOLING(pool2d, 2,
        "The largest or the mean of each window of `kernel_size` on images X. The stride is that "
        "size unless given. With `ceil_mode`, a last window may overhang.");
POOLING(pool3d, 3, "As pool2d, for volumes X.");
// clang-format on
