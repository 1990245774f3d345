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

SC_LOSS(sigmoid_cross_entropy, LOGISTIC, infer,
        "The cross entropy of each Label, from 0 to 1, with the sigmoid of its logit X.", {0});
SC_LOSS(log_loss, SC_LOG_LOSS, infer,
        "-Label ln(X + eps) - (1 - Label) ln(1 - X + eps), for each probability X.",
        SC_ATTR_AMOUNT("eps", 1e-7));
SC_LOSS(square_error, SQUARE, infer, "The square of X - Label.", {0});
SC_LOSS(smooth_l1, SC_SMOOTH_L1, infer,
        "With d = abs(X - Label): d^2 / (2 beta) up to `beta`, and d - beta / 2 beyond it.",
        SC_ATTR_AMOUNT("beta", 1));
SC_LOSS(modified_huber, SC_MODIFIED_HUBER, infer,
        "With m = X (2 Label - 1), for a Label of 0 or 1: max(0, 1 - m)^2 from m = -1 on, and -4 m "
        "below it.",
        {0});
