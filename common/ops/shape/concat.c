// Joins tensors along an axis, and splits one.
#include "common/ops/arrays.h"

enum { AXIS, SECTIONS };

static int axis_in(const sc_op *op, int rank) {
    return sc_axis_among(rank, op->attrs[AXIS].integer);
}

static sc_status type_with_size(const sc_call *call, int64_t size, sc_tensor *out) {
    const sc_tensor *x = sc_in(call, 0);
    sc_shape shape = x->shape;
    int axis = axis_in(call->op, shape.rank);
    shape.dims[axis] = size;
    return sc_type_reshaped(out, x, shape, axis > 0);
}

// A part of lower rank, as in a stack, takes one place along the axis.
static void move_parts(const sc_call *call, const sc_tensor *whole, sc_tensors parts, bool join) {
    int axis = axis_in(call->op, whole->shape.rank);
    sc_view all = sc_view_of(whole);
    int64_t start = 0;
    for (size_t i = 0; i < parts.count; i++) {
        sc_tensor part = *parts.at[i];
        int64_t size = part.shape.rank < whole->shape.rank ? 1 : part.shape.dims[axis];
        sc_view place = sc_view_part(all, axis, start, size, 1);
        part.shape = place.shape;
        if (join)
            sc_copy_view(call, sc_view_of(&part), place);
        else
            sc_copy_view(call, place, sc_view_of(&part));
        start += size;
    }
}

static sc_status run_join(const sc_call *call) {
    move_parts(call, sc_out(call, 0), call->inputs[0], true);
    return SC_OK;
}

static sc_status infer_concat(const sc_call *call) {
    sc_shape expected = sc_in(call, 0)->shape;
    SC_TRY(sc_expect_axis(call, expected.rank, sc_attr_of(call, AXIS)->integer));
    int axis = axis_in(call->op, expected.rank);
    expected.dims[axis] = SC_ANY;
    int64_t total = 0;
    for (size_t i = 0; i < call->inputs[0].count; i++) {
        const sc_tensor *part = call->inputs[0].at[i];
        SC_TRY(sc_expect_shape(call, 0, part, expected));
        if (part->shape.dims[axis] == SC_ANY)
            return sc_fail(SC_INVALID, "X %s needs a fixed size along axis %d",
                           sc_shape_text(&part->shape).text, axis);
        if (__builtin_add_overflow(total, part->shape.dims[axis], &total))
            return sc_fail(SC_INVALID, "Out is too large");
    }
    return type_with_size(call, total, sc_out(call, 0));
}

static void make_join_grad(sc_grad *grad) {
    sc_builder *builder = grad->builder;
    sc_args parts = grad->op->inputs[0];
    int rank = builder->program->types.at[sc_arg(grad->op->outputs[0])].shape.rank;
    int64_t axis = axis_in(grad->op, rank);
    for (int64_t i = 0, start = 0, end = 0; i < (int64_t)parts.count; i++, start = end) {
        sc_shape part = builder->program->types.at[parts.ids[i]].shape;
        end += part.rank < rank ? 1 : part.dims[axis];
        if (!grad->wanted[0][i])
            continue;
        sc_var_id slope = SC_APPLY(
            builder, sc_op_slice, {grad->output_grads[0]},
            .settings = {SC_INT("axis", axis), SC_INT("start", start), SC_INT("end", end)});
        if (part.rank < rank)
            slope = SC_APPLY(builder, sc_op_squeeze, {SC_ARG(slope)},
                             .settings = {SC_INTS("axes", &axis, 1)});
        grad->input_grads[0][i] = slope;
    }
}

const sc_op_def sc_op_concat = {
    .name = "concat",
    .doc = "Joins tensors that differ in size only along `axis`.",
    .inputs = {{"X", SC_SLOT_LIST}},
    .outputs = {{"Out"}},
    .attrs = {SC_ATTR_AXIS(1)},
    .infer = infer_concat,
    .make_grad = make_join_grad,
    .kernels = SC_ARRAY_KERNELS(run_join),
};

static sc_status infer_stack(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    SC_TRY(sc_expect_rank(call, 0, 0, SC_MAX_RANK - 1));
    SC_TRY(sc_expect_axis(call, x->shape.rank + 1, sc_attr_of(call, AXIS)->integer));
    for (size_t i = 1; i < call->inputs[0].count; i++)
        SC_TRY(sc_expect_shape(call, 0, call->inputs[0].at[i], x->shape));
    sc_shape shape = {x->shape.rank + 1, {0}};
    int axis = axis_in(call->op, shape.rank);
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = i == axis ? (int64_t)call->inputs[0].count : x->shape.dims[i - (i > axis)];
    return sc_type_reshaped(sc_out(call, 0), x, shape, axis > 0);
}

const sc_op_def sc_op_stack = {
    .name = "stack",
    .doc = "Joins tensors of one shape along a new axis, which is `axis` of the result.",
    .inputs = {{"X", SC_SLOT_LIST}},
    .outputs = {{"Out"}},
    .attrs = {SC_ATTR_AXIS(1)},
    .infer = infer_stack,
    .make_grad = make_join_grad,
    .kernels = SC_ARRAY_KERNELS(run_join),
};

static sc_status infer_split(const sc_call *call) {
    const sc_shape *shape = &sc_in(call, 0)->shape;
    const sc_attr *sections = sc_attr_of(call, SECTIONS);
    SC_TRY(sc_expect_axis(call, shape->rank, sc_attr_of(call, AXIS)->integer));
    int axis = axis_in(call->op, shape->rank);
    bool valid = sections->count == call->outputs[0].count;
    int64_t total = 0;
    for (size_t i = 0; i < sections->count && valid; i++)
        valid = sections->ints[i] >= 0 && !__builtin_add_overflow(total, sections->ints[i], &total);
    if (!valid || !sc_sizes_agree(total, shape->dims[axis]))
        return sc_fail(SC_INVALID,
                       "sections must have a size for each Out, and add up to that of X %s along "
                       "axis %d",
                       sc_shape_text(shape).text, axis);
    for (size_t i = 0; i < sections->count; i++)
        SC_TRY(type_with_size(call, sections->ints[i], call->outputs[0].at[i]));
    return SC_OK;
}

static sc_status run_split(const sc_call *call) {
    move_parts(call, sc_in(call, 0), call->outputs[0], false);
    return SC_OK;
}

static void make_split_grad(sc_grad *grad) {
    sc_builder *builder = grad->builder;
    sc_args parts = grad->op->outputs[0];
    SC_DEFER(sc_free) sc_var_id *slopes = NULL;
    if (!sc_builder_check(builder, SC_NEW(slopes, parts.count)))
        return;
    for (size_t i = 0; i < parts.count; i++) {
        slopes[i] = grad->output_grads[0].ids[i];
        if (!slopes[i])
            slopes[i] = SC_APPLY(builder, sc_op_fill_constant, {SC_ARG(parts.ids[i])});
    }
    grad->input_grads[0][0] = SC_APPLY(builder, sc_op_concat, {{parts.count, slopes}},
                                       .settings = {SC_INT("axis", grad->op->attrs[AXIS].integer)});
}

const sc_op_def sc_op_split = {
    .name = "split",
    .doc = "Cuts X along `axis` into parts of the sizes `sections`.",
    .inputs = {{"X"}},
    .outputs = {{"Out", SC_SLOT_LIST}},
    .attrs = {SC_ATTR_AXIS(1), SC_ATTR_INTS("sections")},
    .infer = infer_split,
    .make_grad = make_split_grad,
    .kernels = SC_ARRAY_KERNELS(run_split),
};
