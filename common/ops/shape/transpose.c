// Puts a tensor's axes in another order.
#include "common/ops/arrays.h"

static int source_axis(const sc_attr *axes, int axis) {
    return sc_axis_among((int)axes->count, axes->ints[axis]);
}

static sc_status infer(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    const sc_attr *axes = sc_attr_of(call, 0);
    SC_TRY(sc_set_of_axes(call, axes, &(unsigned){0}));
    sc_shape shape = x->shape;
    if (axes->count != (size_t)shape.rank)
        return sc_fail(SC_INVALID, "axes must list each of those of X %s once",
                       sc_shape_text(&x->shape).text);
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = x->shape.dims[source_axis(axes, i)];
    return sc_type_reshaped(sc_out(call, 0), x, shape, shape.rank > 0 && source_axis(axes, 0) == 0);
}

static sc_status run(const sc_call *call) {
    sc_view x = sc_view_of(sc_in(call, 0));
    sc_view turned = {x.of, sc_out(call, 0)->shape};
    for (int i = 0; i < x.shape.rank; i++)
        turned.strides[i] = x.strides[source_axis(sc_attr_of(call, 0), i)];
    sc_copy_view(call, turned, sc_view_of(sc_out(call, 0)));
    return SC_OK;
}

static void make_grad(sc_grad *grad) {
    const sc_attr *axes = &grad->op->attrs[0];
    int64_t inverse[SC_MAX_RANK];
    for (int i = 0; i < (int)axes->count; i++)
        inverse[source_axis(axes, i)] = i;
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
    .kernels = SC_ARRAY_KERNELS(run),
};
