// Writes the operators that run blocks, from their named arguments.
#include "api/builder/editor.h"

sc_status sc_editor_expect_closed(const sc_editor *editor) {
    if (editor->open.count == 0)
        return SC_OK;
    return sc_fail(SC_INVALID, "a block of %s is still being written; do this after it has ended",
                   editor->open.at[editor->open.count - 1].scope.op.def->name);
}

// The variables of the inputs that have this name.
static sc_status gather(const sc_program *program, const scull_arg *args, const char *name,
                        sc_arena *arena, sc_args *found) {
    size_t most = 0;
    SC_EACH_ARG (arg, args) {
        most++;
    }
    sc_var_id *ids = NULL;
    SC_TRY(SC_ARENA_NEW(arena, ids, most));
    *found = (sc_args){0, ids};
    SC_EACH_ARG (arg, args) {
        if (arg->type != SCULL_ARG_INPUT || strcmp(arg->name, name) != 0)
            continue;
        SC_TRY_IN(sc_check_var(program, arg->integer), "%s", name);
        ids[found->count++] = (sc_var_id)arg->integer;
    }
    return SC_OK;
}

static sc_status find_slot(const sc_slot_def *slots, const scull_arg *arg, int *slot) {
    const char *names[SC_MAX_SLOTS];
    for (*slot = 0; *slot < sc_slot_count(slots); ++*slot) {
        names[*slot] = slots[*slot].name;
        if (strcmp(names[*slot], arg->name) == 0)
            return SC_OK;
    }
    return sc_unknown_arg(arg, names, (size_t)*slot);
}

static sc_status check_names(const scull_arg *args, scull_arg_type type, const sc_slot_def *slots) {
    SC_EACH_ARG (arg, args) {
        int slot = 0;
        if (arg->type == type)
            SC_TRY(find_slot(slots, arg, &slot));
    }
    return SC_OK;
}

// Stores each slot's variables, in order, in the outputs that have its name.
static sc_status hand_out(const scull_arg *args, const sc_slot_def *slots, const sc_args *vars) {
    size_t given[SC_MAX_SLOTS] = {0};
    SC_EACH_ARG (arg, args) {
        int s = 0;
        if (arg->type != SCULL_ARG_OUTPUT)
            continue;
        SC_TRY(find_slot(slots, arg, &s));
        if (given[s] == vars[s].count)
            return sc_fail(SC_INVALID, "%s is named too often; it has %zu here", arg->name,
                           vars[s].count);
        if (arg->pointer)
            *(scull_var *)arg->pointer = vars[s].ids[given[s]];
        given[s]++;
    }
    return SC_OK;
}

static sc_status read_op(const sc_program *program, const scull_arg *args, sc_arena *arena,
                         sc_op *op) {
    const sc_op_def *def = op->def;
    sc_attrs_reset(def->attrs, op->attrs);
    SC_EACH_ARG (arg, args) {
        if (arg->type != SCULL_ARG_INPUT && arg->type != SCULL_ARG_OUTPUT)
            SC_TRY(sc_set_from_arg(def->attrs, op->attrs, arg->name, arg));
    }
    SC_TRY(check_names(args, SCULL_ARG_INPUT, def->inputs));
    for (int s = 0; s < sc_slot_count(def->inputs); s++)
        SC_TRY(gather(program, args, def->inputs[s].name, arena, &op->inputs[s]));
    return SC_OK;
}

sc_status sc_editor_begin_block(sc_editor *editor, const char *type, const scull_arg *args) {
    static const sc_slot_def arguments[] = {{"Argument"}, {NULL}};
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    sc_op op = {0};
    SC_TRY(sc_choose_op(type, sc_is_control, &op.def));
    SC_TRY_IN(read_op(&editor->program, args, &arena, &op), "%s", type);
    SC_TRY(SC_APPEND(editor->open, (sc_open_op){.vars = editor->program.vars.count,
                                                .marks = editor->marks.count}));
    sc_scope *scope = &editor->open.at[editor->open.count - 1].scope;
    SC_TRY(sc_scope_begin(&editor->program, &op, scope));
    SC_TRY_IN(hand_out(args, arguments, &scope->arguments), "%s", type);
    return SC_OK;
}

static sc_status read_results(const sc_program *program, const scull_arg *args, sc_arena *arena,
                              sc_args *results) {
    SC_EACH_ARG (arg, args) {
        if (arg->type != SCULL_ARG_OUTPUT &&
            (arg->type != SCULL_ARG_INPUT || strcmp(arg->name, "Result") != 0))
            return sc_unknown_arg(arg, (const char *[]){"Result"}, 1);
    }
    return gather(program, args, "Result", arena, results);
}

static sc_status end_block(sc_program *program, const scull_arg *args, sc_scope *scope) {
    const sc_op_def *def = scope->op.def;
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    sc_args results = {0};
    SC_TRY_IN(read_results(program, args, &arena, &results), "%s", def->name);
    SC_TRY(sc_scope_end_block(scope, results));
    SC_TRY_IN(hand_out(args, def->outputs, scope->op.outputs), "%s", def->name);
    return SC_OK;
}

sc_status sc_editor_end_block(sc_editor *editor, const scull_arg *args) {
    if (editor->open.count == 0)
        return sc_fail(SC_INVALID, "no block has begun");
    sc_program *program = &editor->program;
    sc_open_op *open = &editor->open.at[editor->open.count - 1];
    if (editor->marks.count > open->marks)
        return sc_fail(SC_INVALID, "a change that began within the block must end before it");
    size_t first_op = open->scope.first_op;
    sc_status error = end_block(program, args, &open->scope);
    editor->fingerprint = 0;
    if (!error && open->scope.program)
        return SC_OK;
    sc_scope_free(&open->scope);
    editor->open.count--;
    if (error)
        program->vars.count = program->types.count = open->vars;
    if (error && program->blocks.count > 0)
        program->blocks.at[0].count = first_op;
    return error;
}
