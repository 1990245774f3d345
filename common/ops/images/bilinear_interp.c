// Images at another size.
#include "common/ops/images/windows.h"

enum { X, OUT_GRAD };

enum { LAYOUT, SIZE, ALIGN_CORNERS };

static sc_status describe(const sc_call *call, sc_windows *windows) {
    SC_TRY(sc_start_windows(call, 2, windows));
    if (sc_attr_of(call, SIZE)->count == 0)
        return sc_fail(SC_INVALID, "size is missing; give the result's height and width");
    return SC_READ_AXES(call, SIZE, 1, windows, out);
}

static sc_status infer(const sc_call *call) {
    sc_windows windows;
    SC_TRY(describe(call, &windows));
    sc_type_images(call, &windows, (int64_t)windows.channels);
    return SC_OK;
}

static sc_status infer_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_bilinear_interp);
}

static void resize_some(const sc_call *call, const void *context, size_t first, size_t count) {
    const sc_windows *w = context;
    bool last = sc_call_layout(call) == SC_NHWC;
    sc_resize resize = {
        .outer = last ? count : count * w->channels,
        .inner = last ? w->channels : 1,
        .in = {w->axes[1].in, w->axes[2].in},
        .out = {w->axes[1].out, w->axes[2].out},
        .align_corners = sc_attr_of(call, ALIGN_CORNERS)->integer,
    };
    void *result = sc_image_at(sc_out(call, 0), first);
    if (sc_in(call, OUT_GRAD))
        call->math->images->resize_grad(&resize, sc_image_at(sc_in(call, OUT_GRAD), first), result);
    else
        call->math->images->resize(&resize, sc_image_at(sc_in(call, X), first), result);
}

static sc_status run(const sc_call *call) {
    sc_windows windows;
    SC_TRY(describe(call, &windows));
    return sc_share_images(call, resize_some, &windows);
}

// clang-format off
#define ATTRS {SC_ATTR_LAYOUT, SC_ATTR_INTS("size"), SC_ATTR_BOOL("align_corners", false)}
// clang-format on

const sc_op_def sc_op_bilinear_interp = {
    .name = "bilinear_interp",
    .doc = "Images X at the height and width `size`, by bilinear interpolation. With "
           "`align_corners`, the centres of the corner pixels stay in place, else their edges.",
    .inputs = {{"X", SC_SLOT_IMAGE}},
    .outputs = {{"Out", SC_SLOT_IMAGE}},
    .attrs = ATTRS,
    .infer = infer,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_bilinear_interp_grad,
    .kernels = SC_FLOAT_KERNELS(run),
};

const sc_op_def sc_op_bilinear_interp_grad = {
    .name = "bilinear_interp_grad",
    .doc = "The gradient of bilinear_interp.",
    .inputs = {SC_INPUT("X", X, SC_SLOT_IMAGE | SC_SLOT_TYPE_ONLY), SC_IMAGE_OUT_GRAD},
    .outputs = {SC_INPUT_GRAD("XGrad", X, SC_SLOT_IMAGE)},
    .attrs = ATTRS,
    .infer = infer_grad,
    .kernels = SC_FLOAT_KERNELS(run),
};
