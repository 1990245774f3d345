// Comparisons, and a choice by their results.
#include "common/ops/elementwise/stretch.h"

static sc_status infer_comparison(const sc_call *call) {
    if (call->op->def->variant == SC_IS_LESS)
        SC_TRY(sc_expect_dtypes(call, 0, SC_NUMBER_DTYPES));
    SC_TRY(sc_stretched_type(call, 2, sc_out(call, 0)));
    sc_out(call, 0)->dtype = SC_BOOLEAN;
    return SC_OK;
}

static sc_status run_comparison(const sc_call *call) {
    const sc_tensor *out = sc_out(call, 0);
    const void *operands[2];
    for (int s = 0; s < 2; s++)
        SC_TRY(sc_stretch(call, s, out, NULL, &operands[s]));
    sc_any_math(call)->pointwise->compare((sc_relation)call->op->def->variant, sc_call_dtype(call),
                                          sc_elements(out), operands[0], operands[1], out->data);
    return SC_OK;
}

#define COMPARISON(op, relation, text)                                     \
    const sc_op_def sc_op_##op = {                                         \
        .name = #op,                                                       \
        .doc = "Whether " text ", element by element, with broadcasting.", \
        .inputs = {{"X", SC_SLOT_NO_GRAD}, {"Y", SC_SLOT_NO_GRAD}},        \
        .outputs = {{"Out", SC_SLOT_NO_GRAD}},                             \
        .infer = infer_comparison,                                         \
        .kernels = SC_ARRAY_KERNELS(run_comparison),                       \
        .variant = (relation),                                             \
    }

COMPARISON(less_than, SC_IS_LESS, "X is less than Y");
COMPARISON(equal, SC_IS_EQUAL, "X equals Y");

enum { CONDITION, X, Y };

static sc_status infer_where(const sc_call *call) {
    SC_TRY(sc_expect_dtypes(call, CONDITION, 1 << SC_BOOLEAN));
    return sc_stretched_type(call, 3, sc_out(call, 0));
}

static sc_status run_where(const sc_call *call) {
    const sc_tensor *out = sc_out(call, 0);
    const void *operands[3];
    for (int s = CONDITION; s <= Y; s++)
        SC_TRY(sc_stretch(call, s, out, NULL, &operands[s]));
    sc_any_math(call)->pointwise->choose(sc_dtype_size(out->dtype), sc_elements(out),
                                         operands[CONDITION], operands[X], operands[Y], out->data);
    return SC_OK;
}

static void make_where_grad(sc_grad *grad) {
    sc_args dout = grad->output_grads[0];
    sc_var_id zeros = SC_APPLY(grad->builder, sc_op_fill_constant, {dout});
    for (int s = X; s <= Y; s++)
        if (grad->wanted[s][0])
            grad->input_grads[s][0] =
                SC_APPLY(grad->builder, sc_op_where,
                         {grad->op->inputs[CONDITION], s == X ? dout : SC_ARG(zeros),
                          s == Y ? dout : SC_ARG(zeros)});
    sc_unstretch_grads(grad);
}

const sc_op_def sc_op_where = {
    .name = "where",
    .doc = "X where Condition holds and Y elsewhere, with broadcasting.",
    .inputs = {{"Condition", SC_SLOT_OWN_DTYPE | SC_SLOT_NO_GRAD}, {"X"}, {"Y"}},
    .outputs = {{"Out"}},
    .infer = infer_where,
    .make_grad = make_where_grad,
    .kernels = SC_ARRAY_KERNELS(run_where),
};
