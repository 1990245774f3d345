#include "common/graph/serialize.h"

#include "common/base/protobuf.h"

enum { FORMAT_VERSION = 1 };

static void save_var(const sc_program *program, sc_var_id id, Scull__Variable *saved) {
    const sc_var *var = &program->vars.at[id];
    const sc_tensor *type = &program->types.at[id];
    saved->name = (char *)var->name;
    saved->role = (Scull__Variable__Role)var->role;
    saved->kind = (char *)sc_tensor_kind_names[type->kind];
    saved->dtype = (char *)sc_dtype_names[type->dtype];
    saved->n_shape = (size_t)type->shape.rank;
    saved->shape = (int64_t *)type->shape.dims;
    saved->lod_levels = (uint32_t)type->lod.levels;
    saved->init = (Scull__Variable__Init)var->init.kind;
    saved->init_value = var->init.value;
    saved->init_zero_columns = var->init.zero_columns;
    saved->owner = (char *)program->vars.at[var->owner].name;
}

static sc_status save_slots(const sc_program *program, const sc_slot_def *defs, const sc_args *args,
                            sc_arena *arena, Scull__Slot ***saved, size_t *count) {
    *count = (size_t)sc_slot_count(defs);
    SC_TRY(sc_proto_new_list(arena, &scull__slot__descriptor, *count, saved));
    for (size_t s = 0; s < *count; s++) {
        Scull__Slot *slot = (*saved)[s];
        slot->name = (char *)defs[s].name;
        slot->n_variables = args[s].count;
        SC_TRY(SC_ARENA_NEW(arena, slot->variables, args[s].count));
        for (size_t i = 0; i < args[s].count; i++)
            slot->variables[i] = (char *)program->vars.at[args[s].ids[i]].name;
    }
    return SC_OK;
}

static sc_status save_attr(const sc_attr_def *def, const sc_attr *attr, sc_arena *arena,
                           Scull__Attribute *saved) {
    saved->name = (char *)def->name;
    switch (def->type) {
    case SC_TYPE_BOOL:
        saved->value_case = SCULL__ATTRIBUTE__VALUE_FLAG;
        saved->flag = attr->integer != 0;
        break;
    case SC_TYPE_INT:
        saved->value_case = SCULL__ATTRIBUTE__VALUE_INTEGER;
        saved->integer = attr->integer;
        break;
    case SC_TYPE_NUMBER:
        saved->value_case = SCULL__ATTRIBUTE__VALUE_NUMBER;
        saved->number = attr->number;
        break;
    case SC_TYPE_CHOICE:
        saved->value_case = SCULL__ATTRIBUTE__VALUE_CHOICE;
        saved->choice = (char *)def->choices[attr->integer];
        break;
    case SC_TYPE_INTS:
        saved->value_case = SCULL__ATTRIBUTE__VALUE_INTEGERS;
        SC_TRY(sc_proto_new(arena, &scull__attribute__integers__descriptor, &saved->integers));
        saved->integers->n_values = attr->count;
        saved->integers->values = (int64_t *)attr->ints;
        break;
    case SC_TYPE_TEXT:
        saved->value_case = SCULL__ATTRIBUTE__VALUE_TEXT;
        saved->text = (char *)attr->text;
        break;
    }
    return SC_OK;
}

static sc_status save_op(const sc_program *program, const sc_op *op, sc_arena *arena,
                         Scull__Operator *saved) {
    const sc_op_def *def = op->def;
    saved->type = (char *)def->name;
    saved->phase = (Scull__Operator__Phase)op->phase;
    SC_TRY(save_slots(program, def->inputs, op->inputs, arena, &saved->inputs, &saved->n_inputs));
    SC_TRY(
        save_slots(program, def->outputs, op->outputs, arena, &saved->outputs, &saved->n_outputs));
    SC_TRY(SC_PROTO_LIST(arena, saved, attributes, attribute, sc_attr_count(def->attrs)));
    for (size_t a = 0; a < saved->n_attributes; a++)
        SC_TRY(save_attr(&def->attrs[a], &op->attrs[a], arena, saved->attributes[a]));
    return SC_OK;
}

sc_status sc_program_to_proto(const sc_program *program, sc_arena *arena,
                              Scull__Program **message) {
    SC_TRY(sc_proto_new(arena, &scull__program__descriptor, message));
    Scull__Program *saved = *message;
    saved->format_version = FORMAT_VERSION;
    SC_TRY(SC_PROTO_LIST(arena, saved, variables, variable, SC_MAX(program->vars.count, 1) - 1));
    for (sc_var_id id = 1; id < program->vars.count; id++)
        save_var(program, id, saved->variables[id - 1]);
    SC_TRY(SC_PROTO_LIST(arena, saved, blocks, block, program->blocks.count));
    for (size_t b = 0; b < saved->n_blocks; b++) {
        sc_block block = program->blocks.at[b];
        SC_TRY(SC_PROTO_LIST(arena, saved->blocks[b], operators, operator, block.count));
        for (size_t i = 0; i < block.count; i++)
            SC_TRY(save_op(program, block.at[i], arena, saved->blocks[b]->operators[i]));
    }
    return SC_OK;
}

static int position_of(const char *name, const char *const *names, int count) {
    for (int i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return i;
    return -1;
}

static sc_status load_var(const Scull__Variable *saved, sc_program *program) {
    int kind = position_of(saved->kind, sc_tensor_kind_names, SC_TENSOR_KINDS);
    int dtype = position_of(saved->dtype, sc_dtype_names, SC_DTYPES);
    if (kind < 0 || dtype < 0 || saved->n_shape > SC_MAX_RANK || !saved->name[0] ||
        (unsigned)saved->role >= SC_VAR_ROLES || (unsigned)saved->init >= SC_INIT_KINDS)
        return sc_fail(SC_INVALID, "variable '%s' has an unknown type or role", saved->name);
    sc_tensor type = {.kind = kind, .dtype = dtype, .lod = {(int)saved->lod_levels}};
    for (size_t i = 0; i < saved->n_shape; i++)
        type.shape.dims[type.shape.rank++] = saved->shape[i];
    sc_var var = {
        .name = saved->name,
        .role = (sc_var_role)saved->role,
        .init = {(sc_init_kind)saved->init, saved->init_value, saved->init_zero_columns},
        .owner = sc_find_var(program, saved->owner),
    };
    sc_var_id id = 0;
    return sc_add_var(program, var, &type, &id);
}

static sc_status load_slot(const Scull__Slot *saved, const sc_program *program,
                           const sc_slot_def *defs, sc_arena *arena, sc_args *args) {
    int s = sc_slot_count(defs) - 1;
    while (s >= 0 && strcmp(defs[s].name, saved->name) != 0)
        s--;
    if (s < 0)
        return sc_fail(SC_INVALID, "no slot is called '%s'", saved->name);
    sc_var_id *ids = NULL;
    SC_TRY(SC_ARENA_NEW(arena, ids, saved->n_variables));
    for (size_t i = 0; i < saved->n_variables; i++) {
        ids[i] = sc_find_var(program, saved->variables[i]);
        if (!ids[i] && saved->variables[i][0])
            return sc_fail(SC_INVALID, "no variable is called '%s'", saved->variables[i]);
    }
    args[s] = (sc_args){saved->n_variables, ids};
    return SC_OK;
}

static sc_setting load_attr(const Scull__Attribute *saved) {
    switch (saved->value_case) {
    case SCULL__ATTRIBUTE__VALUE_FLAG:
        return (sc_setting)SC_BOOL(saved->name, saved->flag != 0);
    case SCULL__ATTRIBUTE__VALUE_INTEGER:
        return (sc_setting)SC_INT(saved->name, saved->integer);
    case SCULL__ATTRIBUTE__VALUE_NUMBER:
        return (sc_setting)SC_NUMBER(saved->name, saved->number);
    case SCULL__ATTRIBUTE__VALUE_INTEGERS:
        return (sc_setting)SC_INTS(saved->name, saved->integers->values, saved->integers->n_values);
    case SCULL__ATTRIBUTE__VALUE_CHOICE:
        return (sc_setting)SC_CHOICE(saved->name, saved->choice);
    case SCULL__ATTRIBUTE__VALUE_TEXT:
        return (sc_setting)SC_TEXT(saved->name, saved->text);
    default:
        return (sc_setting)SC_CHOICE(saved->name, "");
    }
}

static sc_status load_op(const Scull__Operator *saved, const sc_op_def *def, size_t block,
                         sc_program *program) {
    if (!def || (unsigned)saved->phase >= SC_PHASES)
        return sc_fail(SC_INVALID, "unknown operator '%s'; a newer Scull may have it", saved->type);
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    sc_op op = {.def = def, .phase = (sc_phase)saved->phase};
    for (size_t i = 0; i < saved->n_inputs; i++)
        SC_TRY_IN(load_slot(saved->inputs[i], program, def->inputs, &arena, op.inputs), "%s",
                  def->name);
    for (size_t i = 0; i < saved->n_outputs; i++)
        SC_TRY_IN(load_slot(saved->outputs[i], program, def->outputs, &arena, op.outputs), "%s",
                  def->name);
    sc_attrs_reset(def->attrs, op.attrs);
    for (size_t i = 0; i < saved->n_attributes; i++) {
        sc_setting setting = load_attr(saved->attributes[i]);
        SC_TRY_IN(sc_attrs_set(def->attrs, op.attrs, &setting), "%s: %s", def->name, setting.name);
    }
    return sc_append_op(program, block, &op);
}

sc_status sc_program_from_proto(const Scull__Program *message,
                                const sc_op_def *(*find_op)(const char *name),
                                sc_program *program) {
    if (message->format_version != FORMAT_VERSION)
        return sc_fail(SC_INVALID, "the program has format version %u; this Scull reads %d",
                       message->format_version, FORMAT_VERSION);
    for (size_t i = 0; i < message->n_variables; i++)
        SC_TRY(load_var(message->variables[i], program));
    for (size_t b = 0; b < message->n_blocks; b++) {
        for (size_t i = 0; i < message->blocks[b]->n_operators; i++) {
            const Scull__Operator *saved = message->blocks[b]->operators[i];
            SC_TRY(load_op(saved, find_op(saved->type), b, program));
        }
    }
    return SC_OK;
}
