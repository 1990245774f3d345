// Losses that have a label for each element.
#include "common/ops/losses/labels.h"
#include "kernels/losses.h"

enum { OUT_GRAD = LABEL + 1 };

// The variants are sc_element_loss and these, which have kernels of their own.
enum { LOGISTIC = SC_ELEMENT_LOSSES, SQUARE };

static sc_status infer(const sc_call *call) {
    SC_TRY(sc_expect_labels(call, sc_in(call, X)->shape));
    return sc_infer_elementwise(call);
}

static sc_status input_of(const sc_call *call, sc_labelled *input) {
    const sc_tensor *x = sc_in(call, X);
    *input = (sc_labelled){(sc_element_loss)call->op->def->variant, sc_attr_of(call, 0)->number,
                           sc_elements(x), x->data};
    return sc_real_labels(call, &input->labels);
}

static sc_status run(const sc_call *call) {
    void *loss = sc_out(call, 0)->data;
    sc_labelled in;
    SC_TRY(input_of(call, &in));
    if (call->op->def->variant == LOGISTIC)
        call->math->logistic_loss(in.count, in.x, in.labels, loss);
    else if (call->op->def->variant == SQUARE)
        call->math->square_error(in.count, in.x, in.labels, loss);
    else
        call->math->losses->element_loss(&in, loss);
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    const void *dloss = sc_in(call, OUT_GRAD)->data;
    void *dx = sc_out(call, 0)->data;
    sc_labelled in;
    SC_TRY(input_of(call, &in));
    if (call->op->def->variant == LOGISTIC)
        call->math->logistic_loss_grad(in.count, in.x, in.labels, dloss, dx);
    else if (call->op->def->variant == SQUARE)
        call->math->square_error_grad(in.count, in.x, in.labels, dloss, dx);
    else
        call->math->losses->element_loss_grad(&in, dloss, dx);
    return SC_OK;
}

#define LOSS(type, kind, attr, text)                                        \
    const sc_op_def sc_op_##type = {                                        \
        .name = #type,                                                      \
        .doc = (text),                                                      \
        .inputs = {{"X"}, {"Label", SC_INDEX}},                             \
        .outputs = {{"Out"}},                                               \
        .attrs = {attr},                                                    \
        .infer = infer,                                                     \
        .make_grad = sc_emit_grad_op,                                       \
        .grad_op = &sc_op_##type##_grad,                                    \
        .kernels = SC_FLOAT_KERNELS(run),                                   \
        .variant = (kind),                                                  \
    };                                                                      \
    const sc_op_def sc_op_##type##_grad = {                                 \
        .name = #type "_grad",                                              \
        .doc = "The gradient of " #type ".",                                \
        .inputs = {SC_INPUT("X", X, 0), SC_INPUT("Label", LABEL, SC_INDEX), \
                   SC_OUTPUT_GRAD("OutGrad", 0)},                           \
        .outputs = {SC_INPUT_GRAD("XGrad", X, 0)},                          \
        .attrs = {attr},                                                    \
        .infer = infer,                                                     \
        .kernels = SC_FLOAT_KERNELS(run_grad),                              \
        .variant = (kind),                                                  \
    }

LOSS(sigmoid_cross_entropy, LOGISTIC, {0},
     "The cross entropy of each Label, from 0 to 1, with the sigmoid of its logit X.");
LOSS(log_loss, SC_LOG_LOSS, SC_ATTR_AMOUNT("eps", 1e-7),
     "-Label ln(X + eps) - (1 - Label) ln(1 - X + eps), for each probability X.");
LOSS(square_error, SQUARE, {0}, "The square of X - Label.");
LOSS(smooth_l1, SC_SMOOTH_L1, SC_ATTR_AMOUNT("beta", 1),
     "With d = abs(X - Label): d^2 / (2 beta) up to `beta`, and d - beta / 2 beyond it.");
LOSS(modified_huber, SC_MODIFIED_HUBER, {0},
     "With m = X (2 Label - 1), for a Label of 0 or 1: max(0, 1 - m)^2 from m = -1 on, and -4 m "
     "below it.");
