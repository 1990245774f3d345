// Scales rows to a norm of 1.
#include "common/ops/linear/rows.h"

enum { P, EPS };

static sc_status infer(const sc_call *call) {
    SC_TRY(sc_expect_rank(call, 0, 1, SC_MAX_RANK));
    return sc_infer_elementwise(call);
}

static sc_status run(const sc_call *call) {
    const sc_tensor *dout = sc_in(call, 1); // for the gradient
    bool l1 = sc_attr_of(call, P)->integer == 1;
    sc_row_set set;
    SC_TRY(sc_row_set_of(call, sc_last_axis(sc_in(call, 0)), sc_attr_of(call, EPS)->number, &set));
    if (!dout)
        call->math->linear->unit_rows(&set, l1, sc_out(call, 0)->data);
    else
        call->math->linear->unit_rows_grad(&set, l1, dout->data, sc_out(call, 0)->data);
    return SC_OK;
}

// clang-format off
#define ATTRS {{"p", SC_TYPE_INT, {.integer = 2}, 1, 3}, SC_ATTR_AMOUNT("eps", 1e-12)}
// clang-format on

const sc_op_def sc_op_row_norm = {
    .name = "row_norm",
    .doc = "Divides each row of X [..., width] by its L1 or L2 norm, as `p` says, or by `eps` if "
           "that is more.",
    .inputs = {{"X"}},
    .outputs = {{"Out"}},
    .attrs = ATTRS,
    .infer = infer,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_row_norm_grad,
    .kernels = SC_FLOAT_KERNELS(run),
};

const sc_op_def sc_op_row_norm_grad = {
    .name = "row_norm_grad",
    .doc = "The gradient of row_norm.",
    .inputs = {SC_INPUT("X", 0, 0), SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("XGrad", 0, 0)},
    .attrs = ATTRS,
    .infer = infer,
    .kernels = SC_FLOAT_KERNELS(run),
};
