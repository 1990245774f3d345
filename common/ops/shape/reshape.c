// Gives a tensor's elements another shape.
#include "common/ops/arrays.h"

static sc_status run(const sc_call *call) {
    sc_copy_elements(call, sc_in(call, 0), sc_out(call, 0));
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    sc_copy_elements(call, sc_in(call, 1), sc_out(call, 0));
    return SC_OK;
}

// The product of the sizes other than those at which `sizes` has 0.
static int64_t changed_span(sc_shape shape, const sc_attr *sizes) {
    for (size_t i = 0; i < sizes->count; i++)
        shape.dims[i] = sizes->ints[i] == 0 ? 1 : shape.dims[i];
    return sc_shape_span(&shape, 0, shape.rank);
}

// A first size of -1 keeps the rows if their width is known to stay the same.
static bool keeps_rows(const sc_call *call, const sc_shape *shape) {
    const sc_attr *sizes = sc_attr_of(call, 0);
    const sc_shape *before = sc_declared_shape(call, 0);
    if (shape->rank == 0 || sizes->ints[0] > 0)
        return false;
    int64_t width = sc_shape_span(before, 1, before->rank);
    return sizes->ints[0] == 0 || (width > 0 && width == sc_shape_span(shape, 1, shape->rank));
}

static sc_status infer_reshape(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    const sc_attr *sizes = sc_attr_of(call, 0);
    sc_shape shape = {(int)SC_MIN(sizes->count, SC_MAX_RANK), {0}};
    bool valid = sizes->count <= SC_MAX_RANK;
    int rest = -1; // the axis that takes what is left
    for (int i = 0; i < shape.rank; i++) {
        int64_t size = sizes->ints[i];
        valid &= size > 0 || (size == 0 && i < x->shape.rank) || (size == -1 && rest < 0);
        rest = size == -1 ? i : rest;
        shape.dims[i] = size == 0 ? x->shape.dims[i] : size == -1 ? 1 : size;
    }
    if (!valid || !sc_shape_valid(&shape))
        return sc_fail(SC_INVALID,
                       "shape must have up to %d sizes, with 0 for one that X %s has and at most "
                       "one -1",
                       SC_MAX_RANK, sc_shape_text(&x->shape).text);
    // Leaving out what is kept lets a program be checked before the number of rows is known.
    int64_t before = changed_span(x->shape, sizes);
    int64_t after = changed_span(shape, sizes);
    bool fits = before == SC_ANY || (rest < 0 ? before == after : before % after == 0);
    if (rest >= 0)
        shape.dims[rest] = before == SC_ANY || !fits ? SC_ANY : before / after;
    if (!fits)
        return sc_fail(SC_INVALID, "X %s cannot take the shape %s", sc_shape_text(&x->shape).text,
                       sc_shape_text(&shape).text);
    return sc_type_reshaped(sc_out(call, 0), x, shape, keeps_rows(call, &shape));
}

const sc_op_def sc_op_reshape = {
    .name = "reshape",
    .doc =
        "The elements of X in the shape `shape`, in which 0 keeps the size that X has there, and "
        "-1 takes what is left.",
    .inputs = {{"X"}},
    .outputs = {{"Out"}},
    .attrs = {SC_ATTR_INTS("shape")},
    .infer = infer_reshape,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_reshape_grad,
    .kernels = SC_ARRAY_KERNELS(run),
};

SC_GRAD_BY_TYPE(reshape, run_grad, .attrs = {SC_ATTR_INTS("shape")});

static sc_status infer_squeeze(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    unsigned axes = 0;
    SC_TRY(sc_set_of_axes(call, sc_attr_of(call, 0), &axes));
    sc_shape shape = {0};
    bool same_rows = true;
    for (int i = 0; i < x->shape.rank; i++) {
        bool gone = axes ? axes >> i & 1 : sc_declared_shape(call, 0)->dims[i] == 1;
        if (gone && !sc_sizes_agree(x->shape.dims[i], 1))
            return sc_fail(SC_INVALID, "X has shape %s; expected a size of 1 along axis %d",
                           sc_shape_text(&x->shape).text, i);
        if (!gone)
            shape.dims[shape.rank++] = x->shape.dims[i];
        same_rows &= !gone || i > 0;
    }
    return sc_type_reshaped(sc_out(call, 0), x, shape, same_rows);
}

const sc_op_def sc_op_squeeze = {
    .name = "squeeze",
    .doc =
        "X without `axes`, which have a size of 1. By default, without all that are declared so.",
    .inputs = {{"X"}},
    .outputs = {{"Out"}},
    .attrs = {SC_ATTR_INTS("axes")},
    .infer = infer_squeeze,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_squeeze_grad,
    .kernels = SC_ARRAY_KERNELS(run),
};

SC_GRAD_BY_TYPE(squeeze, run_grad, .attrs = {SC_ATTR_INTS("axes")});
