// Appends one operator, from its named arguments.
#include "api/builder/editor.h"
#include "common/ops/registry.h"
#include "common/passes/transform.h"

sc_status sc_choose_op(const char *name, bool (*admits)(const sc_op_def *def),
                       const sc_op_def **def) {
    *def = sc_find_op(name);
    if (*def && (!admits || admits(*def)))
        return SC_OK;
    SC_DEFER(sc_free) const char **names = NULL;
    SC_TRY(SC_NEW(names, sc_op_count));
    size_t count = 0;
    for (size_t i = 0; i < sc_op_count; i++)
        if (!admits || admits(sc_ops[i]))
            names[count++] = sc_ops[i]->name;
    return sc_fail(SC_INVALID, "there is no such operator as %s; %s",
                   sc_quote(sc_text_of(name)).text, sc_hint(name, names, count).text);
}

// The variables of an operator's inputs, or of its outputs, while they are gathered.
typedef struct {
    const sc_slot_def *defs;
    SC_ARRAY(sc_var_id) lists[SC_MAX_SLOTS];
} side;

static void side_free(side *slots) {
    for (int s = 0; s < SC_MAX_SLOTS; s++)
        sc_free(&slots->lists[s]);
}

static sc_status add_to_slot(side *slots, const scull_arg *arg, sc_var_id id) {
    const char *names[SC_MAX_SLOTS];
    int count = sc_slot_count(slots->defs);
    for (int s = 0; s < count; s++) {
        names[s] = slots->defs[s].name;
        if (strcmp(names[s], arg->name) == 0)
            return SC_APPEND(slots->lists[s], id);
    }
    return sc_unknown_arg(arg, names, (size_t)count);
}

static sc_status read_arg(sc_program *program, const scull_arg *arg, side *inputs, side *outputs,
                          sc_op *op) {
    sc_var_id id = 0;
    if (arg->type == SCULL_ARG_OUTPUT) {
        SC_TRY(sc_add_var(program, (sc_var){0}, NULL, &id));
        return add_to_slot(outputs, arg, id);
    }
    if (arg->type != SCULL_ARG_INPUT)
        return sc_set_from_arg(op->def->attrs, op->attrs, arg->name, arg);
    if (arg->integer != 0)
        SC_TRY_IN(sc_check_var(program, arg->integer), "%s", arg->name);
    return add_to_slot(inputs, arg, (sc_var_id)arg->integer);
}

// A seed that no operator has, or two dropouts would draw one mask.
static int64_t fresh_seed(const sc_program *program) {
    sc_block block = sc_block_at(program, 0);
    int64_t fresh = 0;
    for (size_t i = 0; i < block.count; i++) {
        int seed = sc_attr_find(block.at[i]->def->attrs, "seed");
        if (seed >= 0 && block.at[i]->attrs[seed].integer < INT64_MAX)
            fresh = SC_MAX(fresh, block.at[i]->attrs[seed].integer + 1);
    }
    for (size_t n = 0; n < program->nested.count; n++) {
        int64_t inner = fresh_seed(program->nested.at[n]);
        fresh = SC_MAX(fresh, inner);
    }
    return fresh;
}

sc_status sc_editor_append(sc_editor *editor, const char *type, const scull_arg *args) {
    sc_program *program = &editor->program;
    sc_op op = {0};
    SC_TRY(sc_choose_op(type, NULL, &op.def));
    if (sc_nested_count(op.def) > 0)
        return sc_fail(SC_INVALID, "%s runs blocks, so it cannot be appended in one call", type);
    sc_attrs_reset(op.def->attrs, op.attrs);
    int seed = sc_attr_find(op.def->attrs, "seed");
    if (seed >= 0)
        op.attrs[seed].integer = fresh_seed(program);

    SC_DEFER(side_free) side inputs = {op.def->inputs};
    SC_DEFER(side_free) side outputs = {op.def->outputs};
    sc_var_id next_output = (sc_var_id)SC_MAX(program->vars.count, 1);
    SC_EACH_ARG (arg, args) {
        SC_TRY_IN(read_arg(program, arg, &inputs, &outputs, &op), "%s", type);
    }
    for (int s = 0; s < SC_MAX_SLOTS; s++) {
        const scull_arg unwanted = SCULL_OUTPUT(op.def->outputs[s].name, NULL);
        if (unwanted.name && outputs.lists[s].count == 0)
            SC_TRY(read_arg(program, &unwanted, &inputs, &outputs, &op));
        op.inputs[s] = (sc_args){inputs.lists[s].count, inputs.lists[s].at};
        op.outputs[s] = (sc_args){outputs.lists[s].count, outputs.lists[s].at};
    }
    SC_TRY(sc_append_op(program, 0, &op));
    SC_TRY(sc_check_kernel(program, &op)); // a plan would, but too late to blame this call
    SC_EACH_ARG (arg, args) {
        if (arg->type == SCULL_ARG_OUTPUT && arg->pointer)
            *(scull_var *)arg->pointer = next_output;
        next_output += arg->type == SCULL_ARG_OUTPUT;
    }
    return SC_OK;
}
