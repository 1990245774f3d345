// Normalises each example by its own mean and variance, so training and testing are alike.
#include "common/ops/arrays.h"
#include "common/ops/linear/rows.h"

enum { X, SCALE, BIAS, OUT_GRAD };

enum { AXIS, EPS };

static int first_axis(const sc_call *call) {
    return sc_axis_among(sc_in(call, X)->shape.rank, sc_attr_of(call, AXIS)->integer);
}

static sc_status infer(const sc_call *call) {
    const sc_tensor *x = sc_in(call, X);
    SC_TRY(sc_expect_axis(call, x->shape.rank, sc_attr_of(call, AXIS)->integer));
    sc_shape row = {0};
    for (int i = first_axis(call); i < x->shape.rank; i++)
        row.dims[row.rank++] = x->shape.dims[i];
    for (int s = SCALE; s <= OUT_GRAD; s++)
        if (sc_in(call, s))
            SC_TRY(sc_expect_shape(call, s, sc_in(call, s), s == OUT_GRAD ? x->shape : row));
    // The gradient's outputs are like these inputs, and the operator's own is like the first.
    sc_type_like(sc_out(call, X), x);
    for (int s = SCALE; s <= BIAS; s++)
        sc_type_like(sc_out(call, s), &(sc_tensor){.dtype = x->dtype, .shape = row});
    return SC_OK;
}

static void *data_of(const sc_tensor *optional) {
    return optional ? optional->data : NULL;
}

static sc_status run(const sc_call *call) {
    sc_row_set set;
    SC_TRY(sc_row_set_of(call, first_axis(call), sc_attr_of(call, EPS)->number, &set));
    call->math->linear->layer_norm(&set, data_of(sc_in(call, SCALE)), data_of(sc_in(call, BIAS)),
                                   sc_out(call, 0)->data);
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    const void *dout = sc_in(call, OUT_GRAD)->data;
    sc_row_set set;
    SC_TRY(sc_row_set_of(call, first_axis(call), sc_attr_of(call, EPS)->number, &set));
    void *terms = NULL;
    if (sc_out(call, SCALE))
        SC_TRY(sc_spare(call, set.rows * set.width, &terms));
    call->math->linear->layer_norm_grad(&set, data_of(sc_in(call, SCALE)), dout,
                                        data_of(sc_out(call, X)), terms);
    sc_axis down = {1, set.rows, set.width};
    if (sc_out(call, SCALE))
        call->math->sum_axis(down, terms, sc_out(call, SCALE)->data);
    if (sc_out(call, BIAS))
        call->math->sum_axis(down, dout, sc_out(call, BIAS)->data);
    return SC_OK;
}

// clang-format off
#define ATTRS {SC_ATTR_AXIS(-1), SC_ATTR_AMOUNT("eps", 1e-5)}
// clang-format on

const sc_op_def sc_op_layer_norm = {
    .name = "layer_norm",
    .doc = "Gives X a mean of 0 and a variance of 1 over the axes from `axis` on, then multiplies "
           "it by Scale and adds Bias, which have their shape.",
    .inputs = {{"X"}, {"Scale", SC_SLOT_OPTIONAL}, {"Bias", SC_SLOT_OPTIONAL}},
    .outputs = {{"Out"}},
    .attrs = ATTRS,
    .infer = infer,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_layer_norm_grad,
    .kernels = SC_FLOAT_KERNELS(run),
};

const sc_op_def sc_op_layer_norm_grad = {
    .name = "layer_norm_grad",
    .doc = "The gradients of layer_norm.",
    .inputs = {SC_INPUT("X", X, 0), SC_INPUT("Scale", SCALE, SC_SLOT_OPTIONAL),
               SC_INPUT("Bias", BIAS, SC_SLOT_OPTIONAL | SC_SLOT_TYPE_ONLY),
               SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("XGrad", X, SC_SLOT_OPTIONAL),
                SC_INPUT_GRAD("ScaleGrad", SCALE, SC_SLOT_OPTIONAL),
                SC_INPUT_GRAD("BiasGrad", BIAS, SC_SLOT_OPTIONAL)},
    .attrs = ATTRS,
    .infer = infer,
    .kernels = SC_FLOAT_KERNELS(run_grad),
};
