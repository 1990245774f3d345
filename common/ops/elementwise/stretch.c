#include "common/ops/elementwise/stretch.h"

static sc_status mismatch(const sc_call *call, int slot, int other, bool by_chance) {
    const sc_slot_def *slots = call->op->def->inputs;
    return sc_fail(SC_INVALID, "%s has shape %s; expected one that broadcasts with %s %s%s",
                   slots[slot].name, sc_shape_text(&sc_in(call, slot)->shape).text,
                   slots[other].name, sc_shape_text(&sc_in(call, other)->shape).text,
                   by_chance ? " (only a size that is declared as 1 stretches)" : "");
}

static bool stretches(const sc_call *call, int slot, int axis) {
    return axis < 0 || (sc_in(call, slot)->shape.dims[axis] == 1 &&
                        sc_declared_shape(call, slot)->dims[axis] == 1);
}

static sc_status size_from_end(const sc_call *call, int count, int back, int64_t *size) {
    int decider = -1;
    *size = 1;
    for (int s = 0; s < count; s++) {
        const sc_shape *shape = &sc_in(call, s)->shape;
        if (stretches(call, s, shape->rank - back))
            continue;
        int64_t own = shape->dims[shape->rank - back];
        if (decider >= 0 && !sc_sizes_agree(own, *size))
            return mismatch(call, s, decider, own == 1 || *size == 1);
        if (decider < 0 || *size == SC_ANY) {
            decider = s;
            *size = own;
        }
    }
    return SC_OK;
}

sc_status sc_stretched_type(const sc_call *call, int count, sc_tensor *type) {
    *type = (sc_tensor){.dtype = sc_call_dtype(call)};
    sc_shape *shape = &type->shape;
    for (int s = 0; s < count; s++)
        shape->rank = SC_MAX(shape->rank, sc_in(call, s)->shape.rank);
    for (int axis = 0; axis < shape->rank; axis++)
        SC_TRY(size_from_end(call, count, shape->rank - axis, &shape->dims[axis]));
    for (int s = count - 1; s >= 0; s--) {
        const sc_tensor *x = sc_in(call, s);
        if (x->shape.rank == shape->rank && x->lod.levels > 0 && !stretches(call, s, 0))
            type->lod = x->lod;
    }
    return sc_shape_valid(shape) ? SC_OK : sc_fail(SC_INVALID, "Out is too large");
}

// The axes of the whole that the part lacks, or has to stretch.
static unsigned stretched_axes(const sc_shape *part, const sc_shape *whole) {
    int missing = whole->rank - part->rank;
    unsigned axes = (1u << missing) - 1;
    for (int axis = missing; axis < whole->rank; axis++)
        axes |= (unsigned)(part->dims[axis - missing] == 1 && whole->dims[axis] != 1) << axis;
    return axes;
}

sc_status sc_stretch(const sc_call *call, int slot, const sc_tensor *out, void *room,
                     const void **elements) {
    const sc_tensor *x = sc_in(call, slot);
    *elements = x->data;
    if (sc_elements(x) == sc_elements(out))
        return SC_OK;
    if (!room)
        SC_TRY(sc_call_scratch(call, sc_elements(out) * sc_dtype_size(x->dtype), &room));
    sc_fold fold = sc_fold_of(&out->shape, stretched_axes(&x->shape, &out->shape));
    sc_spread(call, &fold, x->dtype, x->data, room);
    *elements = room;
    return SC_OK;
}

static sc_var_id summed(sc_builder *builder, sc_var_id x, unsigned set, bool keep_dims) {
    int64_t axes[SC_MAX_RANK];
    size_t count = 0;
    for (int axis = 0; axis < SC_MAX_RANK; axis++)
        if (set >> axis & 1)
            axes[count++] = axis;
    if (count == 0)
        return x;
    return SC_APPLY(builder, sc_op_reduce_sum, {SC_ARG(x)},
                    .settings = {SC_INTS("axes", axes, count), SC_BOOL("keep_dims", keep_dims)});
}

void sc_unstretch_grads(sc_grad *grad) {
    sc_builder *builder = grad->builder;
    sc_shape whole = builder->program->types.at[sc_arg(grad->op->outputs[0])].shape;
    for (sc_arg_walk arg = {grad->op->inputs}; sc_next_arg(&arg);) {
        if (!grad->wanted[arg.slot][0])
            continue;
        sc_shape part = builder->program->types.at[arg.id].shape;
        int missing = whole.rank - part.rank;
        sc_var_id *slope = &grad->input_grads[arg.slot][0];
        *slope = summed(builder, *slope, (1u << missing) - 1, false);
        *slope = summed(builder, *slope, stretched_axes(&part, &whole) >> missing, true);
    }
}
