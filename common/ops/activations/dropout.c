// Dropout. Its mask is a function of the run's stream, so the gradient draws it again.
#include "common/base/random.h"
#include "common/ops/op.h"

enum { RATE, SEED, TRAINING };

static sc_status run(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    double rate = sc_attr_of(call, TRAINING)->integer ? sc_attr_of(call, RATE)->number : 0;
    uint64_t stream = sc_random(call->context->random, (uint64_t)sc_attr_of(call, SEED)->integer);
    call->math->dropout(sc_elements(x), rate, stream, x->data, sc_out(call, 0)->data);
    return SC_OK;
}

static void make_grad(sc_grad *grad) {
    grad->input_grads[0][0] =
        SC_APPLY(grad->builder, sc_op_dropout, {grad->output_grads[0]}, .attrs = grad->op->attrs);
}

const sc_op_def sc_op_dropout = {
    .name = "dropout",
    .doc = "In training, zeroes the fraction `rate` of X and scales up the rest. Two with one "
           "`seed` draw the same mask.",
    .inputs = {{"X"}},
    .outputs = {{"Out"}},
    .attrs = {SC_ATTR_FRACTION("rate", 0.5), SC_ATTR_COUNT("seed", 0),
              SC_ATTR_BOOL("training", true)},
    .infer = sc_infer_elementwise,
    .make_grad = make_grad,
    .kernels = SC_FLOAT_KERNELS(run),
};
