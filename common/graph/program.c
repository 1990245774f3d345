#include "common/graph/program.h"

#include "common/graph/call.h"
#include "common/graph/nested.h"

void sc_program_free(sc_program *program) {
    for (size_t n = 0; n < program->nested.count; n++)
        sc_program_free(program->nested.at[n]);
    sc_free(&program->nested);
    for (size_t b = 0; b < program->blocks.count; b++)
        sc_free(&program->blocks.at[b]);
    sc_free(&program->blocks);
    sc_free(&program->types);
    sc_free(&program->vars);
    sc_arena_free(&program->arena);
    *program = (sc_program){0};
}

sc_var_id sc_find_var(const sc_program *program, const char *name) {
    for (sc_var_id id = 1; id < program->vars.count; id++)
        if (strcmp(program->vars.at[id].name, name) == 0)
            return id;
    return 0;
}

bool sc_next_arg(sc_arg_walk *walk) {
    for (; walk->slot < SC_MAX_SLOTS; walk->slot++, walk->next = 0) {
        const sc_args *args = &walk->slots[walk->slot];
        while (walk->next < args->count)
            if ((walk->id = args->ids[walk->next++]))
                return true;
    }
    return false;
}

static sc_status check_var(const sc_program *program, const sc_var *var, const sc_tensor *type) {
    if (sc_find_var(program, var->name))
        return sc_fail(SC_INVALID, "the name is taken");
    if (!sc_shape_valid(&type->shape) || type->lod.levels > SC_MAX_LOD_LEVELS ||
        type->lod.levels < 0)
        return sc_fail(SC_INVALID, "the shape is not valid");
    if (var->role == SC_TEMPORARY || var->role == SC_FEED)
        return SC_OK;
    bool table = type->kind == SC_TABLE;
    int64_t known = sc_shape_span(&type->shape, table, type->shape.rank);
    if (known <= 0 || type->kind == SC_SPARSE_ROWS || (table && type->shape.rank != 2))
        return sc_fail(SC_INVALID, "cannot store %s of shape %s", sc_tensor_kind_names[type->kind],
                       sc_shape_text(&type->shape).text);
    if (var->init.zero_columns < 0 || var->init.zero_columns > (table ? known : 0))
        return sc_fail(SC_INVALID, "the initial value does not fit the shape");
    if (var->owner >= program->vars.count || (var->role == SC_STATE) != (var->owner != 0))
        return sc_fail(SC_INVALID, "only optimizer state has an owner, which comes before it");
    return SC_OK;
}

// A variable that came from another program may have the plain name already.
static sc_status invent_name(sc_program *program, sc_var_id id, const char **name) {
    SC_TRY(sc_arena_print(&program->arena, name, "%%%u", id));
    for (unsigned tries = 1; sc_find_var(program, *name); tries++)
        SC_TRY(sc_arena_print(&program->arena, name, "%%%u.%u", id, tries));
    return SC_OK;
}

sc_status sc_add_var(sc_program *program, sc_var var, const sc_tensor *type, sc_var_id *id) {
    if (var.name && !var.name[0]) // in the stored form, that stands for no variable
        return sc_fail(SC_INVALID, "a variable's name cannot be empty");
    if (program->vars.count == 0) {
        SC_TRY(SC_APPEND(program->types, (sc_tensor){0}));
        SC_TRY(SC_APPEND(program->vars, (sc_var){.name = ""}));
    }
    sc_var_id next = (sc_var_id)program->vars.count;
    if (var.name)
        SC_TRY(sc_arena_print(&program->arena, &var.name, "%s", var.name));
    else
        SC_TRY(invent_name(program, next, &var.name));
    var.written = false;
    sc_tensor bare = {0};
    if (type)
        bare = (sc_tensor){.kind = type->kind,
                           .dtype = type->dtype,
                           .device = type->device,
                           .shape = type->shape,
                           .lod = {type->lod.levels, {SC_ANY, SC_ANY}}};
    SC_TRY_IN(check_var(program, &var, &bare), "variable %s", var.name);
    SC_TRY(SC_RESERVE(program->vars, next + 1));
    SC_TRY(SC_APPEND(program->types, bare));
    program->vars.at[program->vars.count++] = var;
    *id = next;
    return SC_OK;
}

sc_status sc_copy_vars(const sc_program *from, sc_program *to) {
    for (sc_var_id id = 1, copy = 0; id < from->vars.count; id++)
        SC_TRY(sc_add_var(to, from->vars.at[id], &from->types.at[id], &copy));
    return sc_set_signature(to, from->arguments, from->results);
}

sc_status sc_copy_program(const sc_program *from, sc_program *to) {
    SC_TRY(sc_copy_vars(from, to));
    for (size_t b = 0; b < from->blocks.count; b++)
        for (size_t i = 0; i < from->blocks.at[b].count; i++)
            SC_TRY(sc_append_op(to, b, from->blocks.at[b].at[i]));
    return SC_OK;
}

static sc_status check_arity(const sc_program *program, const sc_slot_def *slot, sc_args args) {
    if (!slot->name)
        return args.count ? sc_fail(SC_INVALID, "too many slots") : SC_OK;
    if (args.count > 1 && !(slot->flags & SC_SLOT_LIST))
        return sc_fail(SC_INVALID, "%s takes one variable, not %zu", slot->name, args.count);
    bool absent = args.count == 0;
    for (size_t i = 0; i < args.count; i++) {
        absent |= args.ids[i] == 0;
        if (args.ids[i] >= program->vars.count)
            return sc_fail(SC_INVALID, "%s names an unknown variable", slot->name);
    }
    if (absent && !(slot->flags & SC_SLOT_OPTIONAL))
        return sc_fail(SC_INVALID, "%s is missing", slot->name);
    return SC_OK;
}

static sc_status check_input(const sc_program *program, const sc_op *op, const sc_slot_def *slot,
                             sc_var_id id, sc_dtype dtype) {
    const sc_var *var = &program->vars.at[id];
    const sc_tensor *type = &program->types.at[id];
    if (var->enclosed)
        return sc_fail(SC_INVALID, "%s reads %s outside its block; make it a result of the block",
                       slot->name, var->name);
    if (var->role == SC_TEMPORARY && !var->written)
        return sc_fail(SC_INVALID, "%s reads %s before it is written", slot->name, var->name);
    if (type->kind != SC_DENSE && !(slot->flags & SC_SLOT_ANY_KIND))
        return sc_fail(SC_INVALID, "%s is %s; expected a dense tensor", slot->name,
                       sc_tensor_kind_names[type->kind]);
    if (type->dtype != dtype && !(slot->flags & SC_SLOT_OWN_DTYPE))
        return sc_fail(SC_INVALID, "%s is %s; expected %s", slot->name, sc_dtype_names[type->dtype],
                       sc_dtype_names[dtype]);
    if (type->lod.levels == 0 && (slot->flags & SC_SLOT_SEQUENCE))
        return sc_fail(SC_INVALID, "%s has plain rows; expected sequences", slot->name);
    if (type->device != sc_slot_device(op, slot) && !(slot->flags & SC_SLOT_TYPE_ONLY))
        return sc_fail(SC_INVALID, "%s is on %s; expected %s", slot->name,
                       sc_device_names[type->device], sc_device_names[sc_slot_device(op, slot)]);
    return SC_OK;
}

// Kernels take it that what they write overlaps no other operand.
static sc_status check_overlap(const sc_program *program, const sc_op *op, const sc_arg_walk *arg) {
    const sc_slot_def *slots = op->def->inputs;
    if (!(slots[arg->slot].flags & SC_SLOT_UPDATED))
        return SC_OK;
    for (sc_arg_walk other = {op->inputs}; sc_next_arg(&other);)
        if (other.id == arg->id && other.slot != arg->slot)
            return sc_fail(SC_INVALID, "%s changes %s, which is also %s", slots[arg->slot].name,
                           program->vars.at[arg->id].name, slots[other.slot].name);
    return SC_OK;
}

// Counts in `claimed` the outputs that it marks as written, even if it then fails.
static sc_status infer_outputs(sc_program *program, const sc_call *call, size_t *claimed) {
    const sc_op *op = call->op;
    for (sc_arg_walk arg = {op->outputs}; sc_next_arg(&arg); ++*claimed) {
        sc_var *var = &program->vars.at[arg.id];
        if (var->role != SC_TEMPORARY || var->written || var->enclosed)
            return sc_fail(SC_INVALID, "%s already has a value", var->name);
        var->written = true;
    }
    SC_TRY(op->def->infer(call));
    for (sc_arg_walk arg = {op->outputs}; sc_next_arg(&arg);) {
        program->types.at[arg.id].device = sc_slot_device(op, &op->def->outputs[arg.slot]);
        if (!sc_shape_valid(&program->types.at[arg.id].shape))
            return sc_fail(SC_INVALID, "%s is too large", op->def->outputs[arg.slot].name);
    }
    return SC_OK;
}

static sc_status check_and_infer(sc_program *program, const sc_op *op) {
    for (int s = 0; s < SC_MAX_SLOTS; s++) {
        SC_TRY(check_arity(program, &op->def->inputs[s], op->inputs[s]));
        SC_TRY(check_arity(program, &op->def->outputs[s], op->outputs[s]));
    }
    SC_TRY(sc_check_nested(op));
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    sc_call call;
    SC_TRY(sc_call_bind(&call, op, program->types.at, &arena));
    for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);) {
        SC_TRY(check_input(program, op, &op->def->inputs[arg.slot], arg.id, sc_call_dtype(&call)));
        SC_TRY(check_overlap(program, op, &arg));
    }
    size_t claimed = 0;
    sc_status error = infer_outputs(program, &call, &claimed);
    // No later operator may read what a refused one would have written.
    for (sc_arg_walk arg = {op->outputs}; error && claimed > 0 && sc_next_arg(&arg); claimed--) {
        program->vars.at[arg.id].written = false;
        program->types.at[arg.id] = (sc_tensor){0};
    }
    return error;
}

static sc_status duplicate(sc_arena *arena, void *pointer_address, size_t count, size_t size) {
    const void *original = NULL;
    void *copy = NULL;
    memcpy(&original, pointer_address, sizeof original);
    SC_TRY(sc_arena_new(arena, &copy, count, size));
    if (count > 0)
        memcpy(copy, original, count * size);
    memcpy(pointer_address, &copy, sizeof copy);
    return SC_OK;
}

sc_status sc_set_signature(sc_program *block, sc_args arguments, sc_args results) {
    SC_TRY(duplicate(&block->arena, &arguments.ids, arguments.count, sizeof(sc_var_id)));
    SC_TRY(duplicate(&block->arena, &results.ids, results.count, sizeof(sc_var_id)));
    block->arguments = arguments;
    block->results = results;
    return SC_OK;
}

static sc_status adopt(sc_program *program, const sc_program **block) {
    sc_program *copy = NULL;
    SC_TRY(SC_ARENA_NEW(&program->arena, copy, 1));
    SC_TRY(SC_APPEND(program->nested, copy));
    SC_TRY(sc_copy_program(*block, copy));
    program->depth = SC_MAX(program->depth, copy->depth + 1);
    *block = copy;
    return SC_OK;
}

sc_status sc_append_op(sc_program *program, size_t block, const sc_op *op) {
    SC_TRY_IN(check_and_infer(program, op), "%s", op->def->name);

    sc_arena *arena = &program->arena;
    sc_op *copy = NULL;
    SC_TRY(SC_ARENA_NEW(arena, copy, 1));
    *copy = *op;
    for (int s = 0; s < SC_MAX_SLOTS; s++) {
        SC_TRY(duplicate(arena, &copy->inputs[s].ids, op->inputs[s].count, sizeof(sc_var_id)));
        SC_TRY(duplicate(arena, &copy->outputs[s].ids, op->outputs[s].count, sizeof(sc_var_id)));
    }
    for (int a = 0; a < SC_MAX_ATTRS; a++) {
        SC_TRY(duplicate(arena, &copy->attrs[a].ints, op->attrs[a].count, sizeof(int64_t)));
        if (op->attrs[a].text)
            SC_TRY(sc_arena_print(arena, &copy->attrs[a].text, "%s", op->attrs[a].text));
    }
    for (int n = 0; n < sc_nested_count(op->def); n++)
        SC_TRY(adopt(program, &copy->nested[n]));
    while (block >= program->blocks.count)
        SC_TRY(SC_APPEND(program->blocks, (sc_block){0}));
    return SC_APPEND(program->blocks.at[block], copy);
}

static sc_status rename_slots(sc_args *slots, const sc_var_id *renamed, sc_arena *arena) {
    for (int s = 0; s < SC_MAX_SLOTS; s++) {
        sc_var_id *ids = NULL;
        SC_TRY(SC_ARENA_NEW(arena, ids, slots[s].count));
        for (size_t i = 0; i < slots[s].count; i++)
            ids[i] = slots[s].ids[i] ? renamed[slots[s].ids[i]] : 0;
        slots[s].ids = ids;
    }
    return SC_OK;
}

sc_status sc_append_renamed(sc_program *program, size_t block, const sc_op *op,
                            const sc_var_id *renamed) {
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    sc_op copy = *op;
    SC_TRY(rename_slots(copy.inputs, renamed, &arena));
    SC_TRY(rename_slots(copy.outputs, renamed, &arena));
    return sc_append_op(program, block, &copy);
}
