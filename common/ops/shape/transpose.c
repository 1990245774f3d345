// Puts a tensor's axes in another order.
#include "common/ops/op.h"

_Static_assert((int)SC_MAX_RANK <= (int)SC_MAX_AXES, "the kernel takes any tensor");

static sc_status infer(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    const sc_attr *axes = sc_attr_of(call, 0);
    unsigned seen = 0;
    for (size_t i = 0; i < axes->count; i++)
        seen |= axes->ints[i] >= 0 && axes->ints[i] < x->shape.rank ? 1u << axes->ints[i] : 0;
    if (axes->count != (size_t)x->shape.rank || seen != (1u << x->shape.rank) - 1)
        return sc_fail(SC_INVALID, "axes must list each of those of X %s once",
                       sc_shape_text(&x->shape).text);
    sc_tensor *out = sc_out(call, 0);
    sc_type_like(out, x);
    for (size_t i = 0; i < axes->count; i++)
        out->shape.dims[i] = x->shape.dims[axes->ints[i]];
    if (axes->count > 0 && axes->ints[0] != 0)
        out->lod = (sc_lod){0};
    return SC_OK;
}

static sc_status run(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    sc_permutation order = {x->shape.rank};
    for (int i = 0; i < order.rank; i++) {
        int axis = (int)sc_attr_of(call, 0)->ints[i];
        order.dims[i] = (size_t)x->shape.dims[axis];
        order.strides[i] = (size_t)sc_shape_span(&x->shape, axis + 1, order.rank);
    }
    call->math->permute(&order, sc_elements(x), x->data, sc_out(call, 0)->data);
    return SC_OK;
}

static void make_grad(sc_grad *grad) {
    const sc_attr *axes = &grad->op->attrs[0];
    int64_t inverse[SC_MAX_RANK];
    for (size_t i = 0; i < axes->count; i++)
        inverse[axes->ints[i]] = (int64_t)i;
    grad->input_grads[0][0] = SC_APPLY(grad->builder, sc_op_transpose, {grad->output_grads[0]},
                                       .settings = {SC_INTS("axes", inverse, axes->count)});
}

const sc_op_def sc_op_transpose = {
    .name = "transpose",
    .doc = "X with its axes in the order `axes`.",
    .inputs = {{"X"}},
    .outputs = {{"Out"}},
    .attrs = {SC_ATTR_INTS("axes")},
    .infer = infer,
    .make_grad = make_grad,
    .kernels = SC_FLOAT_KERNELS(run),
};
