// The matrix product of a fully connected layer.
#include "common/ops/linear/product.h"
#include "common/ops/op.h"

enum { X, Y, OUT_GRAD };

static int leading_dims(const sc_call *call) {
    return (int)SC_MIN(sc_attr_of(call, 0)->integer, SC_MAX_RANK);
}

static sc_status infer(const sc_call *call) {
    int leading = leading_dims(call);
    SC_TRY(sc_expect_rank(call, X, leading + 1, SC_MAX_RANK));
    const sc_tensor *x = sc_in(call, X);
    const sc_tensor *y = sc_in(call, Y);
    int64_t depth = sc_shape_span(&x->shape, leading, x->shape.rank);
    SC_TRY(sc_expect_shape(call, Y, y, SC_SHAPE(depth, SC_ANY)));
    sc_tensor *out = sc_out(call, 0);
    sc_type_like(out, x);
    out->shape.dims[leading] = y->shape.dims[1];
    out->shape.rank = leading + 1;
    if (leading == 0) // the rows that the offsets divide are summed away
        out->lod = (sc_lod){0};
    return SC_OK;
}

static sc_status infer_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_mul);
}

static size_t rows_of(const sc_call *call) {
    return (size_t)sc_shape_span(&sc_in(call, X)->shape, 0, leading_dims(call));
}

static sc_status run(const sc_call *call) {
    const sc_tensor *y = sc_in(call, Y);
    return sc_multiply(call, (sc_gemm){rows_of(call), sc_width(y), sc_height(y),
                                       .a = sc_in(call, X)->data, .b = y->data,
                                       .c = sc_out(call, 0)->data});
}

static sc_status run_grad(const sc_call *call) {
    const sc_tensor *y = sc_in(call, Y);
    const void *dout = sc_in(call, OUT_GRAD)->data;
    if (sc_out(call, Y))
        SC_TRY(sc_multiply(call, (sc_gemm){sc_height(y), sc_width(y), rows_of(call),
                                           .transpose_a = true, .a = sc_in(call, X)->data,
                                           .b = dout, .c = sc_out(call, Y)->data}));
    if (sc_out(call, X))
        SC_TRY(sc_multiply(call,
                           (sc_gemm){rows_of(call), sc_height(y), sc_width(y), .transpose_b = true,
                                     .a = dout, .b = y->data, .c = sc_out(call, X)->data}));
    return SC_OK;
}

const sc_op_def sc_op_mul = {
    .name = "mul",
    .doc = "X times the matrix Y, with the dimensions of X after `leading_dims` taken as one.",
    .inputs = {{"X"}, {"Y"}},
    .outputs = {{"Out"}},
    .attrs = {SC_ATTR_COUNT("leading_dims", 1)},
    .infer = infer,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_mul_grad,
    .kernels = SC_FLOAT_KERNELS(run),
};

const sc_op_def sc_op_mul_grad = {
    .name = "mul_grad",
    .doc = "The gradients of mul.",
    .inputs = {SC_INPUT("X", X, 0), SC_INPUT("Y", Y, 0), SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("XGrad", X, SC_SLOT_OPTIONAL),
                SC_INPUT_GRAD("YGrad", Y, SC_SLOT_OPTIONAL)},
    .attrs = {SC_ATTR_COUNT("leading_dims", 1)},
    .infer = infer_grad,
    .kernels = SC_FLOAT_KERNELS(run_grad),
};
