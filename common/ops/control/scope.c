#include "common/ops/control/scope.h"

#include "common/graph/nested.h"
#include "common/ops/control/signature.h"

bool sc_is_control(const sc_op_def *def) {
    return def->make_grad == sc_make_block_grads;
}

sc_args sc_drifts_of(const sc_op *op) {
    return sc_is_control(op->def) ? op->outputs[DRIFT] : (sc_args){0};
}

static sc_status check_readable(const sc_program *program, sc_var_id id) {
    if (id == 0 || id >= program->vars.count)
        return sc_fail(SC_INVALID, "found an unknown variable");
    const sc_var *var = &program->vars.at[id];
    if (var->role == SC_TEMPORARY && !var->written)
        return sc_fail(SC_INVALID, "%s %s", var->name,
                       var->enclosed ? "belongs to another block" : "has not been written");
    if (program->types.at[id].kind == SC_TABLE)
        return sc_fail(SC_INVALID,
                       "a block cannot read the table %s, whose rows are fetched before a step "
                       "begins; look them up outside, and pass the rows in",
                       var->name);
    return SC_OK;
}

static sc_status keep_ids(sc_scope *scope, sc_args *args) {
    sc_var_id *ids = NULL;
    SC_TRY(SC_ARENA_NEW(&scope->arena, ids, args->count));
    for (size_t i = 0; i < args->count; i++) {
        SC_TRY(check_readable(scope->program, args->ids[i]));
        ids[i] = args->ids[i];
    }
    args->ids = ids;
    return SC_OK;
}

// An argument stands in the program as a temporary that no operator has written.
static sc_status add_arguments(sc_scope *scope) {
    sc_program *program = scope->program;
    sc_op *op = &scope->op;
    size_t most = 0;
    for (int s = 0; s < sc_slot_count(op->def->inputs); s++) {
        SC_TRY_IN(keep_ids(scope, &op->inputs[s]), "%s", op->def->inputs[s].name);
        if (op->inputs[s].count == 0 && !(op->def->inputs[s].flags & SC_SLOT_OPTIONAL))
            return sc_fail(SC_INVALID, "%s is missing", op->def->inputs[s].name);
        most += op->inputs[s].count;
    }
    sc_var_id *ids = NULL;
    SC_TRY(SC_ARENA_NEW(&scope->arena, ids, most));
    scope->arguments.ids = ids;
    for (sc_arg_walk arg = {op->inputs};
         sc_next_arg(&arg) && arg.slot < sc_form_of(op->def)->passed; ids++) {
        sc_call call; // bound anew, since a new variable may move the types
        sc_tensor type;
        SC_TRY(sc_call_bind(&call, op, program->types.at, &scope->arena));
        SC_TRY(sc_argument_type(&call, arg.slot, arg.next - 1, &type));
        SC_TRY(sc_add_var(program, (sc_var){0}, &type, ids));
        program->vars.at[*ids].written = true;
        scope->arguments.count++;
    }
    return SC_OK;
}

sc_status sc_scope_begin(sc_program *program, const sc_op *op, sc_scope *scope) {
    if (!sc_is_control(op->def))
        return sc_fail(SC_INVALID, "found %s; expected cond, while or recurrent", op->def->name);
    if (op->inputs[CAPTURED].count > 0)
        return sc_fail(SC_INVALID, "%s: leave out Captured, which follows from the blocks",
                       op->def->name);
    *scope = (sc_scope){program, *op, .first_op = sc_block_at(program, 0).count};
    SC_TRY_IN(add_arguments(scope), "%s", op->def->name);
    return SC_OK;
}

static void enclose(sc_program *program, sc_var_id id) {
    program->vars.at[id].written = false;
    program->vars.at[id].enclosed = true;
}

static void remove_ops(const sc_scope *scope) {
    sc_program *program = scope->program;
    while (sc_block_at(program, 0).count > scope->first_op) {
        const sc_op *op = program->blocks.at[0].at[--program->blocks.at[0].count];
        for (sc_arg_walk arg = {op->outputs}; sc_next_arg(&arg);)
            enclose(program, arg.id);
    }
}

static void close_scope(sc_scope *scope) {
    remove_ops(scope);
    for (size_t i = 0; i < scope->arguments.count; i++)
        enclose(scope->program, scope->arguments.ids[i]);
    scope->program = NULL;
}

void sc_scope_free(sc_scope *scope) {
    if (scope->program)
        close_scope(scope);
    sc_arena_free(&scope->arena);
    *scope = (sc_scope){0};
}

// The values that the blocks read from outside, and what becomes of the variables in one block.
typedef struct {
    const sc_program *outer;
    SC_ARRAY(sc_var_id) captured;
    bool *seen;         // by variable
    sc_var_id *renamed; // by variable
    sc_builder builder; // of the block
    sc_var_id *results;
} lift;

static void lift_free(lift *l) {
    sc_free(&l->captured);
}

// What the blocks have written is enclosed by now, and so are their arguments.
static sc_status capture(lift *l, sc_var_id id) {
    if (l->seen[id] || l->outer->vars.at[id].enclosed)
        return SC_OK;
    SC_TRY(check_readable(l->outer, id));
    l->seen[id] = true;
    return SC_APPEND(l->captured, id);
}

static sc_status capture_all(lift *l, const sc_scope_block *block) {
    for (size_t i = 0; i < block->ops.count; i++)
        for (sc_arg_walk arg = {block->ops.at[i]->inputs}; sc_next_arg(&arg);)
            SC_TRY(capture(l, arg.id));
    for (size_t i = 0; i < block->results.count; i++)
        SC_TRY(capture(l, block->results.ids[i]));
    return SC_OK;
}

static sc_var_id bring_in(lift *l, sc_var_id id, sc_var_role role) {
    sc_var var = {l->outer->vars.at[id].name, role};
    return l->renamed[id] = sc_declare(&l->builder, var, l->outer->types.at[id]);
}

static void add_drift(lift *l, sc_var_id statistic, sc_var_id drift) {
    for (size_t i = 0; i < l->captured.count; i++) {
        if (l->captured.at[i] != statistic || l->outer->vars.at[statistic].role != SC_STATISTIC)
            continue;
        sc_var_id terms[] = {l->results[i], drift};
        l->results[i] = terms[0] ? SC_APPLY(&l->builder, sc_op_sum, {{2, terms}}) : drift;
    }
}

static void add_drifts(lift *l, const sc_op *op) {
    sc_args drifts = sc_drifts_of(op);
    for (size_t i = 0; i < drifts.count; i++)
        if (drifts.ids[i])
            add_drift(l, op->inputs[CAPTURED].ids[i], l->renamed[drifts.ids[i]]);
    for (sc_arg_walk arg = {op->outputs}; sc_next_arg(&arg);) {
        const sc_slot_def *slot = &op->def->outputs[arg.slot];
        if (!(slot->flags & SC_SLOT_OBSERVES))
            continue;
        sc_var_id statistic = sc_arg(op->inputs[slot->of.slot]);
        double momentum = op->attrs[sc_attr_find(op->def->attrs, "momentum")].number;
        add_drift(l, statistic,
                  SC_APPLY(&l->builder, sc_op_drift,
                           {SC_ARG(l->renamed[statistic]), SC_ARG(l->renamed[arg.id]),
                            SC_ARG(l->renamed[sc_arg(op->inputs[0])])},
                           .settings = {SC_NUMBER("momentum", momentum)}));
    }
}

static sc_status lift_block(lift *l, sc_scope *scope, const sc_scope_block *from, sc_program *to) {
    size_t captured = l->captured.count;
    sc_var_id *arguments = NULL;
    SC_TRY(SC_ARENA_NEW(&scope->arena, arguments, captured + scope->arguments.count));
    SC_TRY(SC_ARENA_NEW(&scope->arena, l->results, captured + from->results.count));
    l->builder = (sc_builder){to};
    for (size_t i = 0; i < captured; i++)
        arguments[i] = bring_in(l, l->captured.at[i], SC_FEED);
    for (size_t i = 0; i < scope->arguments.count; i++)
        arguments[captured + i] = bring_in(l, scope->arguments.ids[i], SC_FEED);
    for (size_t i = 0; i < from->ops.count; i++) {
        for (sc_arg_walk arg = {from->ops.at[i]->outputs}; sc_next_arg(&arg);)
            bring_in(l, arg.id, SC_TEMPORARY);
        SC_TRY(l->builder.error);
        SC_TRY(sc_append_renamed(to, 0, from->ops.at[i], l->renamed));
    }
    for (size_t i = 0; i < from->ops.count; i++)
        add_drifts(l, from->ops.at[i]);
    SC_TRY(l->builder.error);
    for (size_t i = 0; i < from->results.count; i++)
        l->results[captured + i] = l->renamed[from->results.ids[i]];
    return sc_set_signature(to, (sc_args){captured + scope->arguments.count, arguments},
                            (sc_args){captured + from->results.count, l->results});
}

static bool observes(const sc_op *op, size_t captured) {
    for (int n = 0; n < sc_nested_count(op->def); n++)
        if (captured < op->nested[n]->results.count && op->nested[n]->results.ids[captured])
            return true;
    return false;
}

static sc_status add_outputs(sc_program *program, sc_op *op, size_t results, sc_arena *arena) {
    size_t carried = sc_form_of(op->def)->loops ? op->inputs[INITIAL].count : results;
    size_t counts[] = {op->inputs[CAPTURED].count, carried, results - SC_MIN(results, carried),
                       carried};
    for (int s = 0; s < sc_slot_count(op->def->outputs); s++) {
        size_t count = op->def->outputs[s].flags & SC_SLOT_LIST ? counts[s] : 1;
        sc_var_id *ids = NULL;
        SC_TRY(SC_ARENA_NEW(arena, ids, count));
        for (size_t i = 0; i < count; i++)
            if (s != DRIFT || observes(op, i))
                SC_TRY(sc_add_var(program, (sc_var){0}, NULL, &ids[i]));
        op->outputs[s] = (sc_args){count, ids};
    }
    return SC_OK;
}

static sc_status lift_blocks(sc_scope *scope, lift *l, sc_blocks *blocks) {
    SC_TRY(SC_ARENA_NEW(&scope->arena, l->seen, l->outer->vars.count));
    SC_TRY(SC_ARENA_NEW(&scope->arena, l->renamed, l->outer->vars.count));
    for (int n = 0; n < scope->ended; n++)
        SC_TRY(capture_all(l, &scope->blocks[n]));
    for (int n = 0; n < scope->ended; n++)
        SC_TRY(lift_block(l, scope, &scope->blocks[n], &blocks->at[n]));
    return SC_OK;
}

static sc_status finish(sc_scope *scope) {
    sc_program *program = scope->program;
    SC_DEFER(sc_blocks_free) sc_blocks blocks = {0};
    SC_DEFER(lift_free) lift l = {program};
    close_scope(scope);
    SC_TRY_IN(lift_blocks(scope, &l, &blocks), "%s", scope->op.def->name);
    sc_op op = scope->op;
    op.inputs[CAPTURED] = (sc_args){l.captured.count, l.captured.at};
    sc_use_blocks(&op, &blocks);
    SC_TRY(add_outputs(program, &op, scope->blocks[0].results.count, &scope->arena));
    SC_TRY(sc_append_op(program, 0, &op));
    scope->op = *program->blocks.at[0].at[program->blocks.at[0].count - 1];
    return SC_OK;
}

sc_status sc_scope_end_block(sc_scope *scope, sc_args results) {
    const sc_op_def *def = scope->op.def;
    sc_scope_block *block = &scope->blocks[scope->ended];
    sc_block ops = sc_block_at(scope->program, 0);
    block->results = results;
    SC_TRY_IN(keep_ids(scope, &block->results), "%s: block %s", def->name,
              def->nested[scope->ended]);
    SC_TRY(SC_ARENA_NEW(&scope->arena, block->ops.at, ops.count - scope->first_op));
    for (size_t i = scope->first_op; i < ops.count; i++)
        block->ops.at[block->ops.count++] = ops.at[i];
    remove_ops(scope);
    return ++scope->ended < sc_nested_count(def) ? SC_OK : finish(scope);
}
