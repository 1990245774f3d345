// Addition that repeats its second operand along the first one's leading dimensions.
#include "common/ops/op.h"

static sc_status infer(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    const sc_tensor *y = sc_in(call, 1);
    sc_shape trailing = {SC_MIN(x->shape.rank, y->shape.rank), {0}};
    for (int i = 0; i < trailing.rank; i++)
        trailing.dims[i] = x->shape.dims[x->shape.rank - trailing.rank + i];
    SC_TRY(sc_expect_shape(call, 1, y, trailing));
    sc_type_like(sc_out(call, 0), x);
    return SC_OK;
}

static sc_status run(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    const sc_tensor *y = sc_in(call, 1);
    size_t rows = (size_t)sc_shape_span(&x->shape, 0, x->shape.rank - y->shape.rank);
    call->math->add_to_rows(rows, sc_elements(y), x->data, y->data, sc_out(call, 0)->data);
    return SC_OK;
}

static void make_grad(sc_grad *grad) {
    static const int64_t axes[SC_MAX_RANK] = {0, 1, 2, 3, 4, 5};
    const sc_tensor *types = grad->builder->program->types.at;
    size_t repeated = (size_t)(types[sc_arg(grad->op->inputs[0])].shape.rank -
                               types[sc_arg(grad->op->inputs[1])].shape.rank);
    sc_var_id dout = sc_arg(grad->output_grads[0]);
    grad->input_grads[0][0] = dout;
    grad->input_grads[1][0] = dout;
    if (repeated > 0 && grad->wanted[1][0])
        grad->input_grads[1][0] = SC_APPLY(grad->builder, sc_op_reduce_sum, {SC_ARG(dout)},
                                           .settings = {SC_INTS("axes", axes, repeated)});
}

const sc_op_def sc_op_add = {
    .name = "add",
    .doc = "X + Y, where Y has the shape of X or of its last dimensions.",
    .inputs = {{"X"}, {"Y"}},
    .outputs = {{"Out"}},
    .infer = infer,
    .make_grad = make_grad,
    .kernels = SC_FLOAT_KERNELS(run),
};
