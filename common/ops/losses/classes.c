// The log loss of a row of logits or of probabilities, one for each class.
#include "common/ops/linear/rows.h"
#include "common/ops/losses/labels.h"
#include "kernels/losses.h"

enum { OUT_GRAD = LABEL + 1 };

enum { SOFT_LABEL, SELF_NORM };

enum { LOGITS, PROBABILITIES };

static bool has_logits(const sc_call *call) {
    return call->op->def->variant == LOGITS;
}

static bool is_soft(const sc_call *call) {
    return sc_attr_of(call, SOFT_LABEL)->integer;
}

static sc_status infer(const sc_call *call) {
    const sc_tensor *x = sc_in(call, X);
    SC_TRY(sc_expect_rank(call, X, 2, SC_MAX_RANK));
    SC_TRY(is_soft(call) ? sc_expect_labels(call, x->shape) : sc_expect_classes(call));
    sc_type_like(sc_out(call, 0), x);
    sc_out(call, 0)->shape.dims[sc_last_axis(x)] = 1;
    return SC_OK;
}

static sc_status infer_grad(const sc_call *call) {
    return sc_infer_grads(call,
                          has_logits(call) ? &sc_op_softmax_cross_entropy : &sc_op_cross_entropy);
}

// The model zoo's classes are reals, which its readers have checked. Their kernel makes a GPU wait
// for no second check, and gives NaN for a wrong one.
static bool is_unchecked(const sc_call *call) {
    return has_logits(call) && !is_soft(call) && !sc_is_index(sc_in(call, LABEL));
}

static sc_status input_of(const sc_call *call, sc_classified *input) {
    const sc_tensor *x = sc_in(call, X);
    *input = (sc_classified){(size_t)sc_shape_span(&x->shape, 0, sc_last_axis(x)),
                             (size_t)x->shape.dims[sc_last_axis(x)], x->data,
                             .self_norm = sc_attr_of(call, SELF_NORM)->number};
    if (is_unchecked(call))
        return SC_OK;
    SC_TRY(sc_spare(call, input->rows * SC_CLASS_NOTES, &input->notes));
    return is_soft(call) ? sc_real_labels(call, &input->soft)
                         : sc_read_index(call, LABEL, input->classes, &input->hard);
}

static sc_status run(const sc_call *call) {
    void *loss = sc_out(call, 0)->data;
    sc_classified in;
    SC_TRY(input_of(call, &in));
    if (is_unchecked(call))
        call->math->softmax_loss(in.rows, in.classes, in.x, sc_in(call, LABEL)->data, loss);
    else if (has_logits(call))
        call->math->losses->logit_entropy(&in, loss);
    else
        call->math->losses->probability_entropy(&in, loss);
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    const void *dloss = sc_in(call, OUT_GRAD)->data;
    void *dx = sc_out(call, 0)->data;
    sc_classified in;
    SC_TRY(input_of(call, &in));
    if (in.classes == 0)
        return SC_OK;
    if (is_unchecked(call))
        call->math->softmax_loss_grad(in.rows, in.classes, in.x, sc_in(call, LABEL)->data, dloss,
                                      dx);
    else if (has_logits(call))
        call->math->losses->logit_entropy_grad(&in, dloss, dx);
    else
        call->math->losses->probability_entropy_grad(&in, dloss, dx);
    return SC_OK;
}

SC_LOSS(
    softmax_cross_entropy, LOGITS, infer_grad,
    "-ln of the softmax of each row of logits X [..., classes] at its class Label, as [..., 1]. "
    "With `soft_label`, Label has a weight for each class. A wrong class is an error if Label "
    "holds integers, and else gives NaN.",
    SC_ATTR_BOOL("soft_label", false));
SC_LOSS(
    cross_entropy, PROBABILITIES, infer_grad,
    "-ln of each row of probabilities X [..., classes] at its class Label, as [..., 1]. With "
    "`soft_label`, Label has a weight for each class. With `self_norm` above 0, a row is divided "
    "by its sum Z, and self_norm ln(Z)^2 is added.",
    SC_ATTR_BOOL("soft_label", false), SC_ATTR_AMOUNT("self_norm", 0));
