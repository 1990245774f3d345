#include "common/graph/serialize.h"

#include "common/base/protobuf.h"
#include "common/graph/nested.h"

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

static sc_status save_vars(const sc_program *program, sc_arena *arena, Scull__Variable ***saved,
                           size_t *count) {
    *count = SC_MAX(program->vars.count, 1) - 1;
    SC_TRY(sc_proto_new_list(arena, &scull__variable__descriptor, *count, saved));
    for (sc_var_id id = 1; id < program->vars.count; id++)
        save_var(program, id, (*saved)[id - 1]);
    return SC_OK;
}

static sc_status save_names(const sc_program *program, sc_args args, sc_arena *arena, char ***names,
                            size_t *count) {
    *count = args.count;
    SC_TRY(SC_ARENA_NEW(arena, *names, args.count));
    for (size_t i = 0; i < args.count; i++)
        (*names)[i] = (char *)(args.ids[i] ? program->vars.at[args.ids[i]].name : "");
    return SC_OK;
}

static sc_status save_slots(const sc_program *program, const sc_slot_def *defs, const sc_args *args,
                            sc_arena *arena, Scull__Slot ***saved, size_t *count) {
    *count = (size_t)sc_slot_count(defs);
    SC_TRY(sc_proto_new_list(arena, &scull__slot__descriptor, *count, saved));
    for (size_t s = 0; s < *count; s++) {
        Scull__Slot *slot = (*saved)[s];
        slot->name = (char *)defs[s].name;
        SC_TRY(save_names(program, args[s], arena, &slot->variables, &slot->n_variables));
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

static sc_status save_block(const sc_program *program, sc_block block, sc_arena *arena,
                            Scull__Block *saved, Scull__Program *whole);

static sc_status save_nested(const sc_program *nested, sc_arena *arena, Scull__Program *whole) {
    Scull__NestedBlock *saved = whole->nested[whole->n_nested++];
    SC_TRY(save_vars(nested, arena, &saved->variables, &saved->n_variables));
    SC_TRY(save_names(nested, nested->arguments, arena, &saved->arguments, &saved->n_arguments));
    SC_TRY(save_names(nested, nested->results, arena, &saved->results, &saved->n_results));
    SC_TRY(sc_proto_new(arena, &scull__block__descriptor, &saved->block));
    return save_block(nested, sc_block_at(nested, 0), arena, saved->block, whole);
}

static sc_status save_block(const sc_program *program, sc_block block, sc_arena *arena,
                            Scull__Block *saved, Scull__Program *whole) {
    SC_TRY(SC_PROTO_LIST(arena, saved, operators, operator, block.count));
    for (size_t i = 0; i < block.count; i++) {
        SC_TRY(save_op(program, block.at[i], arena, saved->operators[i]));
        for (int n = 0; n < sc_nested_count(block.at[i]->def); n++)
            SC_TRY(save_nested(block.at[i]->nested[n], arena, whole));
    }
    return SC_OK;
}

static size_t count_nested(const sc_program *program) {
    size_t count = program->nested.count;
    for (size_t n = 0; n < program->nested.count; n++)
        count += count_nested(program->nested.at[n]);
    return count;
}

sc_status sc_program_to_proto(const sc_program *program, sc_arena *arena,
                              Scull__Program **message) {
    SC_TRY(sc_proto_new(arena, &scull__program__descriptor, message));
    Scull__Program *saved = *message;
    saved->format_version = FORMAT_VERSION;
    SC_TRY(save_vars(program, arena, &saved->variables, &saved->n_variables));
    SC_TRY(sc_proto_new_list(arena, &scull__nested_block__descriptor, count_nested(program),
                             &saved->nested));
    SC_TRY(SC_PROTO_LIST(arena, saved, blocks, block, program->blocks.count));
    for (size_t b = 0; b < saved->n_blocks; b++)
        SC_TRY(save_block(program, program->blocks.at[b], arena, saved->blocks[b], saved));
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

static sc_status load_names(char *const *names, size_t count, const sc_program *program,
                            sc_arena *arena, sc_args *args) {
    sc_var_id *ids = NULL;
    SC_TRY(SC_ARENA_NEW(arena, ids, count));
    for (size_t i = 0; i < count; i++) {
        ids[i] = sc_find_var(program, names[i]);
        if (!ids[i] && names[i][0])
            return sc_fail(SC_INVALID, "no variable is called '%s'", names[i]);
    }
    *args = (sc_args){count, ids};
    return SC_OK;
}

static sc_status load_slot(const Scull__Slot *saved, const sc_program *program,
                           const sc_slot_def *defs, sc_arena *arena, sc_args *args) {
    int s = sc_slot_count(defs) - 1;
    while (s >= 0 && strcmp(defs[s].name, saved->name) != 0)
        s--;
    if (s < 0)
        return sc_fail(SC_INVALID, "no slot is called '%s'", saved->name);
    return load_names(saved->variables, saved->n_variables, program, arena, &args[s]);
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

typedef struct {
    const Scull__Program *message;
    const sc_op_def *(*find_op)(const char *name);
    size_t next_nested;
    int depth;
} loader;

static sc_status load_op(loader *from, const Scull__Operator *saved, size_t block,
                         sc_program *program);

static sc_status load_nested(loader *from, sc_program *nested) {
    if (from->next_nested == from->message->n_nested)
        return sc_fail(SC_INVALID, "it is missing");
    if (from->depth == SC_MAX_DEPTH)
        return sc_fail(SC_INVALID, "blocks may be nested only %d deep", SC_MAX_DEPTH);
    const Scull__NestedBlock *saved = from->message->nested[from->next_nested++];
    for (size_t i = 0; i < saved->n_variables; i++)
        SC_TRY(load_var(saved->variables[i], nested));
    from->depth++;
    for (size_t i = 0; saved->block && i < saved->block->n_operators; i++)
        SC_TRY(load_op(from, saved->block->operators[i], 0, nested));
    from->depth--;
    sc_arena *arena = &nested->arena;
    SC_TRY(load_names(saved->arguments, saved->n_arguments, nested, arena, &nested->arguments));
    return load_names(saved->results, saved->n_results, nested, arena, &nested->results);
}

static sc_status load_op(loader *from, const Scull__Operator *saved, size_t block,
                         sc_program *program) {
    const sc_op_def *def = from->find_op(saved->type);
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
    SC_DEFER(sc_blocks_free) sc_blocks blocks = {0};
    for (int n = 0; n < sc_nested_count(def); n++)
        SC_TRY_IN(load_nested(from, &blocks.at[n]), "%s: block %s", def->name, def->nested[n]);
    sc_use_blocks(&op, &blocks);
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
    loader from = {message, find_op};
    for (size_t b = 0; b < message->n_blocks; b++)
        for (size_t i = 0; i < message->blocks[b]->n_operators; i++)
            SC_TRY(load_op(&from, message->blocks[b]->operators[i], b, program));
    if (from.next_nested < message->n_nested)
        return sc_fail(SC_INVALID, "the program has a nested block that no operator runs");
    return SC_OK;
}
