// Appends the backward pass and optimizers, from their named arguments.
#include "api/builder/editor.h"
#include "common/ops/registry.h"
#include "common/passes/optimize.h"

typedef SC_ARRAY(sc_var_id) var_list;

static bool is_input(const scull_arg *arg, const char *name) {
    return arg->type == SCULL_ARG_INPUT && strcmp(arg->name, name) == 0;
}

static bool has_phase(const sc_program *program, sc_phase phase) {
    sc_block block = sc_block_at(program, 0);
    bool found = false;
    for (size_t i = 0; i < block.count; i++)
        found |= block.at[i]->phase == phase;
    return found;
}

static sc_status check_differentiable(const sc_program *program, int64_t id) {
    SC_TRY(sc_check_var(program, id));
    const sc_tensor *type = &program->types.at[id];
    sc_dtype dtype = type->dtype;
    if (type->kind == SC_DENSE &&
        (dtype == SC_F32 || dtype == SC_F64 || dtype == SC_F16 || dtype == SC_BF16))
        return SC_OK;
    return sc_fail(SC_INVALID, "%s is %s; expected floats", program->vars.at[id].name,
                   sc_type_text(type).text);
}

static sc_status read_backward_arg(const sc_program *program, const scull_arg *arg,
                                   var_list *no_grad, var_list *feeds) {
    if (is_input(arg, "NoGrad")) {
        SC_TRY(sc_check_var(program, arg->integer));
        return SC_APPEND(*no_grad, (sc_var_id)arg->integer);
    }
    if (!is_input(arg, "Feed"))
        return sc_unknown_arg(arg, (const char *[]){"NoGrad", "Feed"}, 2);
    SC_TRY(check_differentiable(program, arg->integer));
    if (program->vars.at[arg->integer].role != SC_FEED)
        return sc_fail(SC_INVALID, "%s is not a feed", program->vars.at[arg->integer].name);
    return SC_APPEND(*feeds, (sc_var_id)arg->integer);
}

static void give_role(sc_program *program, const var_list *vars, sc_var_role role) {
    for (size_t i = 0; i < vars->count; i++)
        program->vars.at[vars->at[i]].role = role;
}

sc_status sc_editor_append_backward(sc_editor *editor, sc_var_id loss, const scull_arg *args) {
    sc_program *program = &editor->program;
    SC_TRY(sc_editor_expect_closed(editor));
    if (has_phase(program, SC_BACKWARD))
        return sc_fail(SC_INVALID, "the program has a backward pass already; for another loss, "
                                   "clone it before the first");
    SC_TRY_IN(check_differentiable(program, loss), "the loss");
    SC_DEFER(sc_free) var_list no_grad = {0};
    SC_DEFER(sc_free) var_list feeds = {0};
    SC_EACH_ARG (arg, args) {
        SC_TRY(read_backward_arg(program, arg, &no_grad, &feeds));
    }
    give_role(program, &feeds, SC_PARAMETER); // which is what the pass finds gradients for
    sc_status error =
        sc_append_backward(program, loss, (sc_args){no_grad.count, no_grad.at}, &editor->grads);
    give_role(program, &feeds, SC_FEED);
    return error;
}

// ---- Optimizers

static bool has_update(const sc_program *program, sc_var_id param) {
    sc_block block = sc_block_at(program, 0);
    for (size_t i = 0; i < block.count; i++)
        if (sc_is_update(block.at[i]->def) && sc_arg(block.at[i]->inputs[SC_UPDATE_PARAM]) == param)
            return true;
    return false;
}

static sc_status read_pair(const sc_editor *editor, const scull_arg *arg, sc_param_grads *pairs) {
    if (!is_input(arg, "Param") && !is_input(arg, "Grad"))
        return sc_unknown_arg(arg, (const char *[]){"Param", "Grad"}, 2);
    SC_TRY(sc_check_var(&editor->program, arg->integer));
    sc_var_id id = (sc_var_id)arg->integer;
    if (is_input(arg, "Param"))
        return SC_APPEND(*pairs, (sc_param_grad){id, sc_editor_gradient(editor, id)});
    if (pairs->count == 0)
        return sc_fail(SC_INVALID, "a Grad must follow its Param");
    pairs->at[pairs->count - 1].grad = id;
    return SC_OK;
}

static sc_status read_setting(const scull_arg *arg, sc_optimizer *optimizer, sc_attr *clip_norm) {
    static const char prefix[] = "schedule.";
    static const sc_attr_def clipping[SC_MAX_ATTRS] = {SC_ATTR_AMOUNT("clip_norm", 0)};
    if (strcmp(arg->name, clipping[0].name) == 0)
        return sc_set_from_arg(clipping, clip_norm, arg->name, arg);
    if (strncmp(arg->name, prefix, strlen(prefix)) == 0)
        return sc_set_from_arg(sc_op_lr_schedule.attrs, optimizer->schedule,
                               arg->name + strlen(prefix), arg);
    return sc_set_from_arg(optimizer->def->attrs, optimizer->attrs, arg->name, arg);
}

static sc_status check_schedule(const sc_attr *schedule) {
    const sc_attr_def *schema = sc_op_lr_schedule.attrs;
    bool decays = schedule[sc_attr_find(schema, "type")].integer != 0;
    if (decays == (schedule[sc_attr_find(schema, "steps")].integer > 0))
        return SC_OK;
    return sc_fail(SC_INVALID,
                   "schedule: a decay needs both its 'type' and the 'steps' that it takes");
}

static sc_status check_pair(const sc_program *program, const sc_param_grads *pairs, size_t i) {
    const sc_var *var = &program->vars.at[pairs->at[i].param];
    bool updated = has_update(program, pairs->at[i].param);
    for (size_t before = 0; before < i; before++)
        updated |= pairs->at[before].param == pairs->at[i].param;
    const char *fault = var->role != SC_PARAMETER ? "is not a parameter"
                        : updated                 ? "has an optimizer already"
                        : !pairs->at[i].grad      ? "has no gradient; does the loss depend on it?"
                                                  : NULL;
    return fault ? sc_fail(SC_INVALID, "%s %s", var->name, fault) : SC_OK;
}

static sc_status list_the_rest(const sc_editor *editor, sc_param_grads *pairs) {
    for (size_t i = 0; i < editor->grads.count; i++) {
        sc_param_grad pair = editor->grads.at[i];
        if (editor->program.vars.at[pair.param].role == SC_PARAMETER &&
            !has_update(&editor->program, pair.param))
            SC_TRY(SC_APPEND(*pairs, pair));
    }
    if (pairs->count == 0)
        return sc_fail(SC_INVALID, "no parameter has a gradient and lacks an optimizer");
    return SC_OK;
}

// The first optimizer declares these, and an executor or a job finds them by name.
static sc_status check_names_are_free(const sc_program *program) {
    static const char *const names[] = {SC_FEED_STEP, SC_FEED_ROWS, SC_FEED_SQUARED_NORM};
    for (size_t i = 0; i < SC_COUNT(names) && !has_phase(program, SC_OPTIMIZE); i++)
        if (sc_find_var(program, names[i]))
            return sc_fail(SC_INVALID, "optimizers need the name '%s'; give that variable another",
                           names[i]);
    return SC_OK;
}

static sc_status append_optimizer(sc_editor *editor, sc_optimizer optimizer,
                                  const scull_arg *args) {
    SC_DEFER(sc_free) sc_param_grads pairs = {0};
    sc_attr clip_norm = {0};
    SC_EACH_ARG (arg, args) {
        SC_TRY(arg->type == SCULL_ARG_INPUT ? read_pair(editor, arg, &pairs)
                                            : read_setting(arg, &optimizer, &clip_norm));
    }
    SC_TRY(check_schedule(optimizer.schedule));
    if (!has_phase(&editor->program, SC_BACKWARD))
        return sc_fail(SC_INVALID, "the program has no backward pass; append that first");
    SC_TRY(check_names_are_free(&editor->program));
    if (pairs.count == 0)
        SC_TRY(list_the_rest(editor, &pairs));
    for (size_t i = 0; i < pairs.count; i++)
        SC_TRY(check_pair(&editor->program, &pairs, i));
    return sc_append_optimize(&editor->program, &pairs,
                              &(sc_optimizers){optimizer, optimizer, clip_norm.number});
}

sc_status sc_editor_append_optimizer(sc_editor *editor, const char *type, const scull_arg *args) {
    sc_optimizer optimizer = {0};
    SC_TRY(sc_editor_expect_closed(editor));
    SC_TRY(sc_choose_op(type, sc_is_optimizer, &optimizer.def));
    sc_attrs_reset(optimizer.def->attrs, optimizer.attrs);
    sc_attrs_reset(sc_op_lr_schedule.attrs, optimizer.schedule);
    SC_TRY_IN(append_optimizer(editor, optimizer, args), "%s", type);
    return SC_OK;
}
