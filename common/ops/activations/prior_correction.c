// A model that learns from a share of the negative rows finds odds that are too high by its
// inverse. This takes that out of the logits that are scored.
#include "common/ops/arrays.h"

enum { RATE, TRAINING };

static sc_status infer(const sc_call *call) {
    if (sc_attr_of(call, RATE)->number == 0)
        return sc_fail(SC_INVALID, "rate must be above 0");
    return sc_infer_real_elementwise(call);
}

static sc_status run(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    void *out = sc_out(call, 0)->data;
    double shift = sc_attr_of(call, TRAINING)->integer ? 0 : log(sc_attr_of(call, RATE)->number);
    call->math->fill(sc_elements(x), shift, out);
    call->math->add(sc_elements(x), x->data, out, out);
    return SC_OK;
}

static void make_grad(sc_grad *grad) {
    grad->input_grads[0][0] = sc_arg(grad->output_grads[0]);
}

const sc_op_def sc_op_prior_correction = {
    .name = "prior_correction",
    .doc = "X in training, and else X + ln(`rate`), for logits learnt from that share of the "
           "negative rows.",
    .inputs = {{"X"}},
    .outputs = {{"Out"}},
    .attrs = {SC_ATTR_AMOUNT("rate", 1), SC_ATTR_BOOL("training", true)},
    .infer = infer,
    .make_grad = make_grad,
    .kernels = SC_FLOAT_KERNELS(run),
};
