#include "common/graph/builder.h"

bool sc_builder_check(sc_builder *builder, sc_status status) {
    if (builder->error)
        sc_status_free(&status);
    else
        builder->error = status;
    return !builder->error;
}

sc_var_id sc_declare(sc_builder *builder, sc_var var, sc_tensor type) {
    sc_var_id id = 0;
    if (!builder->error)
        builder->error = sc_add_var(builder->program, var, &type, &id);
    return id;
}

static sc_status apply(sc_builder *builder, const sc_request *request, sc_var_id *first) {
    const sc_op_def *def = request->def;
    sc_op op = {.def = def, .phase = builder->phase};
    memcpy(op.inputs, request->inputs, sizeof op.inputs);
    sc_attrs_reset(def->attrs, op.attrs);
    if (request->attrs)
        memcpy(op.attrs, request->attrs, sizeof op.attrs);
    for (int i = 0; i < SC_MAX_ATTRS && request->settings[i].name; i++)
        SC_TRY_IN(sc_attrs_set(def->attrs, op.attrs, &request->settings[i]), "%s: %s", def->name,
                  request->settings[i].name);

    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    for (int s = 0; s < sc_slot_count(def->outputs); s++) {
        size_t count = def->outputs[s].flags & SC_SLOT_LIST ? SC_MAX(request->list_length, 1) : 1;
        sc_var_id *ids = NULL;
        SC_TRY(SC_ARENA_NEW(&arena, ids, count));
        for (size_t i = 0; i < count; i++) {
            sc_var var = {.name = s == 0 && i == 0 ? request->name : NULL};
            SC_TRY(sc_add_var(builder->program, var, NULL, &ids[i]));
        }
        op.outputs[s] = (sc_args){count, ids};
    }
    SC_TRY(sc_append_op(builder->program, builder->block, &op));
    *first = sc_arg(op.outputs[0]);
    return SC_OK;
}

sc_var_id sc_apply(sc_builder *builder, const sc_request *request) {
    sc_var_id first = 0;
    if (!builder->error)
        builder->error = apply(builder, request, &first);
    return first;
}

static sc_args forward_args(const sc_grad *grad, sc_slot_ref of) {
    switch (of.side) {
    case SC_OF_INPUT:
        return grad->op->inputs[of.slot];
    case SC_OF_OUTPUT:
        return grad->op->outputs[of.slot];
    case SC_OF_OUTPUT_GRAD:
        return grad->output_grads[of.slot];
    case SC_OF_INPUT_GRAD:
        return (sc_args){grad->op->inputs[of.slot].count, grad->input_grads[of.slot]};
    default:
        return (sc_args){0};
    }
}

void sc_emit_grad_op(sc_grad *grad) {
    sc_builder *builder = grad->builder;
    sc_op op = {.def = grad->op->def->grad_op, .phase = builder->phase};
    memcpy(op.attrs, grad->op->attrs, sizeof op.attrs);
    memcpy(op.nested, grad->nested, sizeof op.nested);
    for (sc_arg_walk arg = {grad->op->inputs}; sc_next_arg(&arg);)
        if (grad->wanted[arg.slot][arg.next - 1])
            grad->input_grads[arg.slot][arg.next - 1] =
                sc_declare(builder, (sc_var){0}, (sc_tensor){0});
    for (int s = 0; s < SC_MAX_SLOTS; s++) {
        op.inputs[s] = forward_args(grad, op.def->inputs[s].of);
        op.outputs[s] = forward_args(grad, op.def->outputs[s].of);
    }
    if (!builder->error)
        builder->error = sc_append_op(builder->program, builder->block, &op);
}
