// Local response normalisation: each value over a power of its neighbouring channels' squares.
#include "common/ops/images/windows.h"

enum { X, OUT, OUT_GRAD };

enum { LAYOUT, SIZE, ALPHA, BETA, K };

static sc_status infer(const sc_call *call) {
    SC_TRY(sc_expect_rank(call, X, 3, 5));
    if (sc_attr_of(call, SIZE)->integer == 0)
        return sc_fail(SC_INVALID, "size is 0; expected 1 or more");
    sc_type_like(sc_out(call, 0), sc_in(call, X));
    return SC_OK;
}

static sc_status infer_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_lrn);
}

static void normalize_some(const sc_call *call, const void *context, size_t first, size_t count) {
    const sc_tensor *x = sc_in(call, X);
    sc_lrn lrn = {sc_along_channels(call, x), (size_t)sc_attr_of(call, SIZE)->integer,
                  sc_attr_of(call, ALPHA)->number, sc_attr_of(call, BETA)->number,
                  sc_attr_of(call, K)->number};
    lrn.axis.outer = lrn.axis.outer / sc_height(x) * count;
    void *result = sc_image_at(sc_out(call, 0), first);
    if (sc_in(call, OUT_GRAD))
        call->math->images->lrn_grad(&lrn, sc_image_at(x, first),
                                     sc_image_at(sc_in(call, OUT), first),
                                     sc_image_at(sc_in(call, OUT_GRAD), first), result);
    else
        call->math->images->lrn(&lrn, sc_image_at(x, first), result);
}

static sc_status run(const sc_call *call) {
    return sc_share_images(call, normalize_some, NULL);
}

// clang-format off
#define ATTRS \
    {SC_ATTR_LAYOUT, SC_ATTR_COUNT("size", 5), SC_ATTR_AMOUNT("alpha", 1e-4), \
     SC_ATTR_AMOUNT("beta", 0.75), SC_ATTR_AMOUNT("k", 1)}
#define KERNELS {{SC_CPU, SC_F32, run}, {SC_CPU, SC_F64, run}, {SC_CUDA, SC_F32, run, NULL, SC_NCHW}}
// clang-format on

const sc_op_def sc_op_lrn = {
    .name = "lrn",
    .doc = "X over (k + alpha * m)^beta, where m is the mean square of the `size` channels around "
           "each value.",
    .inputs = {{"X", SC_SLOT_IMAGE}},
    .outputs = {{"Out", SC_SLOT_IMAGE}},
    .attrs = ATTRS,
    .infer = infer,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_lrn_grad,
    .kernels = KERNELS,
};

const sc_op_def sc_op_lrn_grad = {
    .name = "lrn_grad",
    .doc = "The gradient of lrn.",
    .inputs = {SC_INPUT("X", X, SC_SLOT_IMAGE), SC_IMAGE_OUT, SC_IMAGE_OUT_GRAD},
    .outputs = {SC_INPUT_GRAD("XGrad", X, SC_SLOT_IMAGE)},
    .attrs = ATTRS,
    .infer = infer_grad,
    .kernels = KERNELS,
};
