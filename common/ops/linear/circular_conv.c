// Shifts each row around a circle by its own filter, as a neural Turing machine's heads do.
#include "common/ops/op.h"
#include "kernels/linear.h"

enum { X, Y, OUT_GRAD };

static sc_status infer(const sc_call *call) {
    SC_TRY(sc_expect_rank(call, X, 2, 2));
    const sc_tensor *x = sc_in(call, X);
    const sc_tensor *y = sc_in(call, Y);
    SC_TRY(sc_expect_shape(call, Y, y, SC_SHAPE(x->shape.dims[0], SC_ANY)));
    int64_t width = x->shape.dims[1];
    int64_t taps = y->shape.dims[1];
    if (taps % 2 == 0 || (width != SC_ANY && taps > width))
        return sc_fail(SC_INVALID, "Y has shape %s; expected an odd width, at most that of X %s",
                       sc_shape_text(&y->shape).text, sc_shape_text(&x->shape).text);
    sc_type_like(sc_out(call, 0), x);
    return SC_OK;
}

static sc_status infer_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_circular_conv);
}

static sc_circulation circulation_of(const sc_call *call) {
    const sc_tensor *x = sc_in(call, X);
    const sc_tensor *y = sc_in(call, Y);
    return (sc_circulation){.rows = sc_height(x),
                            .width = sc_width(x),
                            .taps = sc_width(y),
                            .count = sc_width(x),
                            .shift = sc_width(x) - sc_width(y) / 2,
                            .x = x->data,
                            .weights = y->data};
}

static sc_status run(const sc_call *call) {
    sc_circulation forward = circulation_of(call);
    call->math->linear->circulate(&forward, sc_out(call, 0)->data);
    return SC_OK;
}

// Each gradient is a circulation too, with that of Out in the place of its own operand.
static sc_status run_grad(const sc_call *call) {
    sc_circulation for_x = circulation_of(call);
    sc_circulation for_y = for_x;
    for_x.x = for_y.weights = sc_in(call, OUT_GRAD)->data;
    for_x.shift = for_x.taps / 2;
    for_x.reversed = true;
    for_y.taps = for_x.count;
    for_y.count = for_x.taps;
    if (sc_out(call, X))
        call->math->linear->circulate(&for_x, sc_out(call, X)->data);
    if (sc_out(call, Y))
        call->math->linear->circulate(&for_y, sc_out(call, Y)->data);
    return SC_OK;
}

const sc_op_def sc_op_circular_conv = {
    .name = "circular_conv",
    .doc = "Filters each row of X [rows, m], as a circle, by its row of Y [rows, n], with n odd: "
           "Out[i] is the sum of X[(i + j - (n - 1) / 2) mod m] Y[j].",
    .inputs = {{"X"}, {"Y"}},
    .outputs = {{"Out"}},
    .infer = infer,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_circular_conv_grad,
    .kernels = SC_FLOAT_KERNELS(run),
};

const sc_op_def sc_op_circular_conv_grad = {
    .name = "circular_conv_grad",
    .doc = "The gradients of circular_conv.",
    .inputs = {SC_INPUT("X", X, 0), SC_INPUT("Y", Y, 0), SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("XGrad", X, SC_SLOT_OPTIONAL),
                SC_INPUT_GRAD("YGrad", Y, SC_SLOT_OPTIONAL)},
    .infer = infer_grad,
    .kernels = SC_FLOAT_KERNELS(run_grad),
};
