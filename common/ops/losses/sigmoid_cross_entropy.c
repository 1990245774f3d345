// The log loss of a logit.
#include "common/ops/op.h"

static sc_status run(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    call->math->logistic_loss(sc_elements(x), x->data, sc_in(call, 1)->data, sc_out(call, 0)->data);
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    call->math->logistic_loss_grad(sc_elements(x), x->data, sc_in(call, 1)->data,
                                   sc_in(call, 2)->data, sc_out(call, 0)->data);
    return SC_OK;
}

const sc_op_def sc_op_sigmoid_cross_entropy = {
    .name = "sigmoid_cross_entropy",
    .doc = "The cross entropy of each Label, from 0 to 1, with the sigmoid of its logit X.",
    .inputs = {{"X"}, {"Label", SC_SLOT_NO_GRAD}},
    .outputs = {{"Out"}},
    .infer = sc_infer_elementwise,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_sigmoid_cross_entropy_grad,
    .kernels = SC_FLOAT_KERNELS(run),
};

const sc_op_def sc_op_sigmoid_cross_entropy_grad = {
    .name = "sigmoid_cross_entropy_grad",
    .doc = "The gradient of sigmoid_cross_entropy.",
    .inputs = {SC_INPUT("X", 0, 0), SC_INPUT("Label", 1, 0), SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("XGrad", 0, 0)},
    .infer = sc_infer_elementwise,
    .kernels = SC_FLOAT_KERNELS(run_grad),
};
