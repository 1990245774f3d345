#include "common/passes/backward.h"

#include "common/graph/builder.h"
#include "common/ops/registry.h"
#include "common/passes/prune.h"

typedef struct {
    sc_var_id var, grad;
} contribution;

typedef struct {
    sc_builder builder;
    sc_arena arena;
    bool *learns;                         // by variable: whether it depends on a parameter
    SC_ARRAY(contribution) contributions; // one for each use of a variable
} backward;

static void backward_free(backward *pass) {
    sc_arena_free(&pass->arena);
    sc_free(&pass->contributions);
}

static bool wants_grad(const backward *pass, const sc_op *op, const sc_arg_walk *input) {
    return pass->learns[input->id] && !(op->def->inputs[input->slot].flags & SC_SLOT_NO_GRAD);
}

static void forget(backward *pass, sc_args no_grad) {
    for (size_t i = 0; i < no_grad.count; i++)
        pass->learns[no_grad.ids[i]] = false;
}

// Follows the variables that are already known to learn through the operators.
static void find_learners(backward *pass, sc_args no_grad) {
    const sc_program *program = pass->builder.program;
    forget(pass, no_grad);
    sc_block block = sc_block_at(program, 0);
    for (size_t i = 0; i < block.count; i++) {
        const sc_op *op = block.at[i];
        bool learns = false;
        for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);)
            learns |= wants_grad(pass, op, &arg);
        for (sc_arg_walk arg = {op->outputs}; sc_next_arg(&arg);)
            pass->learns[arg.id] = learns && sc_is_float(program->types.at[arg.id].dtype) &&
                                   !(op->def->outputs[arg.slot].flags & SC_SLOT_NO_GRAD);
        forget(pass, no_grad);
    }
}

// Sums a variable's contributions, once all are in. The total is 0 if there are none.
static sc_status total_grad(backward *pass, sc_var_id var, sc_var_id *total) {
    sc_var_id *terms = NULL;
    SC_TRY(SC_ARENA_NEW(&pass->arena, terms, pass->contributions.count + 1));
    size_t count = 0;
    for (size_t i = 0; i < pass->contributions.count; i++)
        if (pass->contributions.at[i].var == var)
            terms[count++] = pass->contributions.at[i].grad;
    *total = count > 1 ? SC_APPLY(&pass->builder, sc_op_sum, {{count, terms}}) : terms[0];
    return pass->builder.error;
}

// Updates take sparse rows, but gradient operators do not.
static sc_status make_dense(backward *pass, sc_var_id var, sc_var_id *grad) {
    if (pass->builder.program->types.at[*grad].kind != SC_SPARSE_ROWS)
        return SC_OK;
    sc_var_id terms[] = {SC_APPLY(&pass->builder, sc_op_fill_constant, {SC_ARG(var)}), *grad};
    *grad = SC_APPLY(&pass->builder, sc_op_sum, {{SC_COUNT(terms), terms}});
    return pass->builder.error;
}

static sc_status differentiate_block(const sc_program *block, const sc_block_flows *flows,
                                     sc_program *gradient);

static sc_status differentiate(backward *pass, const sc_op *op) {
    sc_grad grad = {.builder = &pass->builder, .op = op, .differentiate = differentiate_block};
    bool reached = false;
    bool *wanted[SC_MAX_SLOTS];
    for (int s = 0; s < SC_MAX_SLOTS; s++) {
        sc_var_id *totals = NULL;
        SC_TRY(SC_ARENA_NEW(&pass->arena, totals, op->outputs[s].count));
        for (size_t i = 0; i < op->outputs[s].count; i++) {
            SC_TRY(total_grad(pass, op->outputs[s].ids[i], &totals[i]));
            SC_TRY(make_dense(pass, op->outputs[s].ids[i], &totals[i]));
            reached |= totals[i] != 0;
        }
        grad.output_grads[s] = (sc_args){op->outputs[s].count, totals};
        SC_TRY(SC_ARENA_NEW(&pass->arena, grad.input_grads[s], op->inputs[s].count));
        SC_TRY(SC_ARENA_NEW(&pass->arena, wanted[s], op->inputs[s].count));
        grad.wanted[s] = wanted[s];
    }
    if (!reached)
        return SC_OK;
    if (!op->def->make_grad)
        return sc_fail(SC_INVALID, "the loss depends on %s, which has no gradient", op->def->name);

    for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);)
        wanted[arg.slot][arg.next - 1] = wants_grad(pass, op, &arg);
    op->def->make_grad(&grad);
    SC_TRY(pass->builder.error);
    for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);)
        if (wants_grad(pass, op, &arg) && grad.input_grads[arg.slot][arg.next - 1])
            SC_TRY(SC_APPEND(pass->contributions,
                             (contribution){arg.id, grad.input_grads[arg.slot][arg.next - 1]}));
    return SC_OK;
}

static sc_status differentiate_all(backward *pass, size_t forward_ops) {
    for (size_t i = forward_ops; i-- > 0;)
        SC_TRY(differentiate(pass, pass->builder.program->blocks.at[0].at[i]));
    return SC_OK;
}

static sc_status add_seeds(backward *pass, const sc_program *block, const bool *given,
                           sc_var_id *seeds) {
    for (size_t i = 0; i < block->results.count; i++) {
        sc_var_id result = block->results.ids[i];
        if (!given[i])
            continue;
        seeds[i] = sc_declare(&pass->builder, (sc_var){.role = SC_FEED}, block->types.at[result]);
        if (pass->learns[result])
            SC_TRY(SC_APPEND(pass->contributions, (contribution){result, seeds[i]}));
    }
    return pass->builder.error;
}

// The gradient computes again what it needs of the block, so nothing is kept from the first run.
static sc_status differentiate_block(const sc_program *block, const sc_block_flows *flows,
                                     sc_program *gradient) {
    SC_DEFER(sc_program_free) sc_program whole = {0};
    SC_DEFER(backward_free) backward pass = {.builder = {&whole, .phase = SC_BACKWARD}};
    size_t count = block->arguments.count;
    sc_var_id *arguments = NULL;
    sc_var_id *grads = NULL;
    SC_TRY(sc_copy_program(block, &whole));
    SC_TRY(SC_ARENA_NEW(&pass.arena, pass.learns, block->vars.count));
    SC_TRY(SC_ARENA_NEW(&pass.arena, arguments, count + block->results.count));
    SC_TRY(SC_ARENA_NEW(&pass.arena, grads, count));
    for (size_t i = 0; i < count; i++) {
        arguments[i] = block->arguments.ids[i];
        pass.learns[arguments[i]] = flows->wanted[i];
    }
    find_learners(&pass, (sc_args){0});
    SC_TRY(add_seeds(&pass, block, flows->given, arguments + count));
    SC_TRY(differentiate_all(&pass, sc_block_at(block, 0).count));
    for (size_t i = 0; i < count; i++) {
        SC_TRY(total_grad(&pass, arguments[i], &grads[i]));
        if (i >= flows->sparse)
            SC_TRY(make_dense(&pass, arguments[i], &grads[i]));
    }
    sc_args results = {count, grads};
    SC_TRY(sc_set_signature(&whole, (sc_args){count + block->results.count, arguments}, results));
    return sc_prune(&whole, results, gradient);
}

sc_status sc_append_backward(sc_program *program, sc_var_id loss, sc_args no_grad,
                             sc_param_grads *grads) {
    SC_DEFER(backward_free) backward pass = {.builder = {program, .phase = SC_BACKWARD}};
    size_t forward_vars = program->vars.count;
    size_t forward_ops = sc_block_at(program, 0).count;
    SC_TRY(SC_ARENA_NEW(&pass.arena, pass.learns, forward_vars));
    for (sc_var_id id = 1; id < forward_vars; id++)
        pass.learns[id] = program->vars.at[id].role == SC_PARAMETER;
    find_learners(&pass, no_grad);
    if (loss >= forward_vars || !pass.learns[loss])
        return sc_fail(SC_INVALID, "the loss depends on no parameter");

    sc_var_id ones = SC_APPLY(&pass.builder, sc_op_fill_constant, {SC_ARG(loss)},
                              .settings = {SC_NUMBER("value", 1)});
    SC_TRY(pass.builder.error);
    SC_TRY(SC_APPEND(pass.contributions, (contribution){loss, ones}));
    SC_TRY(differentiate_all(&pass, forward_ops));

    for (sc_var_id id = 1; id < forward_vars; id++) {
        sc_var_id grad = 0;
        if (program->vars.at[id].role == SC_PARAMETER)
            SC_TRY(total_grad(&pass, id, &grad));
        if (grad)
            SC_TRY(SC_APPEND(*grads, (sc_param_grad){id, grad}));
    }
    return SC_OK;
}
