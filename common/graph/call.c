#include "common/graph/call.h"

static sc_status bind_slots(sc_tensors *slots, const sc_args *args, sc_tensor *tensors,
                            sc_arena *arena) {
    for (int s = 0; s < SC_MAX_SLOTS; s++) {
        slots[s].count = args[s].count;
        SC_TRY(SC_ARENA_NEW(arena, slots[s].at, args[s].count));
        for (size_t i = 0; i < args[s].count; i++)
            slots[s].at[i] = args[s].ids[i] ? &tensors[args[s].ids[i]] : NULL;
    }
    return SC_OK;
}

sc_status sc_call_bind(sc_call *call, const sc_op *op, sc_tensor *tensors, sc_arena *arena) {
    *call = (sc_call){.op = op};
    SC_TRY(bind_slots(call->inputs, op->inputs, tensors, arena));
    return bind_slots(call->outputs, op->outputs, tensors, arena);
}

sc_dtype sc_call_dtype(const sc_call *call) {
    for (int s = 0; s < SC_MAX_SLOTS; s++)
        if (sc_in(call, s) && !(call->op->def->inputs[s].flags & SC_SLOT_OWN_DTYPE))
            return sc_in(call, s)->dtype;
    return sc_out(call, 0) ? sc_out(call, 0)->dtype : SC_F32;
}

sc_layout_kind sc_call_layout(const sc_call *call) {
    const sc_op_def *def = call->op->def;
    for (int s = 0; s < SC_MAX_SLOTS; s++)
        if ((def->inputs[s].flags & SC_SLOT_IMAGE) && sc_in(call, s)->shape.rank > 2)
            return SC_NCHW + sc_attr_of(call, sc_attr_find(def->attrs, "layout"))->integer;
    return SC_NO_LAYOUT;
}

bool sc_kernel_fits(const sc_kernel *kernel, const sc_call *call) {
    sc_layout_kind layout = sc_call_layout(call);
    return kernel->run && (kernel->dtype == SC_ANY_DTYPE || kernel->dtype == sc_call_dtype(call)) &&
           (!kernel->layout || !layout || kernel->layout == layout) &&
           (!kernel->suits || kernel->suits(call));
}

sc_status sc_call_scratch(const sc_call *call, size_t bytes, void *pointer_address) {
    const sc_gpu *gpu = sc_call_gpu(call);
    void *block = gpu ? gpu->driver->scratch(bytes) : sc_arena_take(&call->scratch->arena, bytes);
    memcpy(pointer_address, &block, sizeof block);
    if (block)
        return SC_OK;
    return gpu ? sc_gpu_error(gpu->number, &gpu->fault) : sc_out_of_memory();
}

sc_status sc_call_stage(const sc_call *call, size_t bytes, void *pointer_address) {
    const sc_gpu *gpu = sc_call_gpu(call);
    if (!gpu)
        return SC_OK;
    const void *original = NULL;
    void *copy = NULL;
    memcpy(&original, pointer_address, sizeof original);
    SC_TRY(sc_call_scratch(call, bytes, &copy));
    gpu->driver->copy(SC_FROM_HOST, bytes, original, copy);
    memcpy(pointer_address, &copy, sizeof copy);
    return SC_OK;
}

void sc_type_like(sc_tensor *output, const sc_tensor *like) {
    if (output)
        *output = (sc_tensor){.dtype = like->dtype, .shape = like->shape, .lod = like->lod};
}

sc_status sc_infer_elementwise(const sc_call *call) {
    for (int s = 1; s < SC_MAX_SLOTS && sc_in(call, s); s++)
        SC_TRY(sc_expect_shape(call, s, sc_in(call, s), sc_in(call, 0)->shape));
    sc_type_like(sc_out(call, 0), sc_in(call, 0));
    return SC_OK;
}

sc_status sc_infer_grads(const sc_call *call, const sc_op_def *forward) {
    const sc_op_def *def = call->op->def;
    sc_op op = {.def = forward};
    memcpy(op.attrs, call->op->attrs, sizeof op.attrs);
    sc_call replay = {.op = &op, .types = call->types, .context = call->context};
    sc_tensor results[SC_MAX_SLOTS];
    sc_tensor *addresses[SC_MAX_SLOTS];
    for (int s = 0; s < SC_MAX_SLOTS; s++) {
        addresses[s] = &results[s];
        replay.outputs[s] = (sc_tensors){1, &addresses[s]};
        if (def->inputs[s].of.side == SC_OF_INPUT) {
            op.inputs[def->inputs[s].of.slot] = call->op->inputs[s];
            replay.inputs[def->inputs[s].of.slot] = call->inputs[s];
        }
    }
    SC_TRY(forward->infer(&replay));
    for (int s = 0; s < SC_MAX_SLOTS; s++) {
        sc_slot_ref of = def->inputs[s].of;
        if (sc_in(call, s) && (of.side == SC_OF_OUTPUT || of.side == SC_OF_OUTPUT_GRAD))
            SC_TRY(sc_expect_shape(call, s, sc_in(call, s), results[of.slot].shape));
    }
    for (int s = 0; s < sc_slot_count(def->outputs); s++) {
        int of = def->outputs[s].of.slot;
        if (sc_out(call, s) && !sc_in(&replay, of))
            return sc_fail(SC_INVALID, "%s is asked for, but %s is absent", def->outputs[s].name,
                           forward->inputs[of].name);
        sc_type_like(sc_out(call, s), sc_in(&replay, of));
    }
    return SC_OK;
}

sc_status sc_expect_shape(const sc_call *call, int slot, const sc_tensor *found,
                          sc_shape expected) {
    if (sc_shapes_agree(&found->shape, &expected))
        return SC_OK;
    return sc_fail(SC_INVALID, "%s has shape %s; expected %s", call->op->def->inputs[slot].name,
                   sc_shape_text(&found->shape).text, sc_shape_text(&expected).text);
}

sc_status sc_expect_rank(const sc_call *call, int slot, int least, int most) {
    const sc_shape *shape = &sc_in(call, slot)->shape;
    if (shape->rank >= least && shape->rank <= most)
        return SC_OK;
    return sc_fail(SC_INVALID, "%s has shape %s; expected %s%d dimensions",
                   call->op->def->inputs[slot].name, sc_shape_text(shape).text,
                   least == most         ? ""
                   : shape->rank < least ? "at least "
                                         : "at most ",
                   shape->rank < least ? least : most);
}

sc_status sc_expect_scalar(const sc_call *call, int slot, sc_dtype dtype) {
    const sc_tensor *found = sc_in(call, slot);
    if (!found || (found->dtype == dtype && found->shape.rank == 0))
        return SC_OK;
    return sc_fail(SC_INVALID, "%s is %s %s; expected a %s scalar",
                   call->op->def->inputs[slot].name, sc_dtype_names[found->dtype],
                   sc_shape_text(&found->shape).text, sc_dtype_names[dtype]);
}
