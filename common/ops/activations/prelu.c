// A leaky ReLU whose slope is learnt.
#include "common/ops/arrays.h"

enum { X, WEIGHT, OUT_GRAD };

static int axis_of(const sc_call *call) {
    return sc_axis_among(sc_in(call, X)->shape.rank, sc_attr_of(call, 0)->integer);
}

static bool is_shared(const sc_call *call) {
    return sc_in(call, WEIGHT)->shape.dims[0] == 1;
}

static sc_status infer(const sc_call *call) {
    const sc_tensor *x = sc_in(call, X);
    SC_TRY(sc_expect_dtypes(call, X, SC_REAL_DTYPES));
    SC_TRY(sc_expect_rank(call, WEIGHT, 1, 1));
    if (!is_shared(call)) {
        SC_TRY(sc_expect_axis(call, x->shape.rank, sc_attr_of(call, 0)->integer));
        SC_TRY(sc_expect_shape(call, WEIGHT, sc_in(call, WEIGHT),
                               SC_SHAPE(x->shape.dims[axis_of(call)])));
    }
    sc_type_like(sc_out(call, 0), x);
    return SC_OK;
}

static sc_status infer_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_prelu);
}

static sc_fold fold_of(const sc_call *call) {
    return sc_fold_of(&sc_in(call, X)->shape, is_shared(call) ? ~0u : ~(1u << axis_of(call)));
}

static sc_status run(const sc_call *call) {
    const sc_tensor *x = sc_in(call, X);
    void *out = sc_out(call, 0)->data;
    sc_fold fold = fold_of(call);
    sc_spread(call, &fold, x->dtype, sc_in(call, WEIGHT)->data, out);
    SC_MAP(call, PRELU, sc_elements(x), out, x->data, out);
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    const sc_tensor *x = sc_in(call, X);
    const void *dout = sc_in(call, OUT_GRAD)->data;
    sc_fold fold = fold_of(call);
    if (sc_out(call, X)) {
        void *dx = sc_out(call, X)->data;
        sc_spread(call, &fold, x->dtype, sc_in(call, WEIGHT)->data, dx);
        SC_MAP(call, PRELU_GRAD_A, sc_elements(x), dx, x->data, dx, dout);
    }
    if (!sc_out(call, WEIGHT))
        return SC_OK;
    void *terms = NULL;
    SC_TRY(sc_spare(call, sc_elements(x), &terms));
    SC_MAP(call, PRELU_GRAD_B, sc_elements(x), terms, x->data, NULL, dout);
    return sc_fold_up(call, &fold, SC_BY_SUM, terms, sc_out(call, WEIGHT)->data);
}

const sc_op_def sc_op_prelu = {
    .name = "prelu",
    .doc = "X where it is positive, and else Weight times X. Weight has one value, or one for each "
           "place along `axis`.",
    .inputs = {{"X"}, {"Weight"}},
    .outputs = {{"Out"}},
    .attrs = {SC_ATTR_AXIS(1)},
    .infer = infer,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_prelu_grad,
    .kernels = SC_FLOAT_KERNELS(run),
};

const sc_op_def sc_op_prelu_grad = {
    .name = "prelu_grad",
    .doc = "The gradients of prelu.",
    .inputs = {SC_INPUT("X", X, 0), SC_INPUT("Weight", WEIGHT, 0), SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("XGrad", X, SC_SLOT_OPTIONAL),
                SC_INPUT_GRAD("WeightGrad", WEIGHT, SC_SLOT_OPTIONAL)},
    .attrs = {SC_ATTR_AXIS(1)},
    .infer = infer_grad,
    .kernels = SC_FLOAT_KERNELS(run_grad),
};
