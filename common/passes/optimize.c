#include "common/passes/optimize.h"

#include "common/graph/builder.h"
#include "common/ops/control/scope.h"
#include "common/ops/registry.h"

typedef struct {
    sc_builder builder;
    bool again; // other parameters have their updates already
    sc_var_id step, rows, squared_norm;
} optimize;

static sc_var_id declare_scalar(optimize *pass, const char *name, sc_dtype dtype) {
    sc_var_id known = pass->again ? sc_find_var(pass->builder.program, name) : 0;
    if (known)
        return known;
    return sc_declare(&pass->builder, (sc_var){name, SC_FEED}, (sc_tensor){.dtype = dtype});
}

static sc_var_id declare_state(optimize *pass, sc_var_id param, const sc_slot_def *slot) {
    sc_program *program = pass->builder.program;
    sc_var state = {.role = SC_STATE, .owner = param};
    sc_tensor type = program->types.at[param];
    if (slot->flags & SC_SLOT_PER_ROW)
        type.shape = SC_SHAPE((int64_t)sc_height(&type), 1);
    sc_builder_check(&pass->builder, sc_arena_print(&program->arena, &state.name, "%s.%s",
                                                    program->vars.at[param].name, slot->name));
    return sc_declare(&pass->builder, state, type);
}

static const sc_optimizer *optimizer_of(const sc_program *program, sc_param_grad pair,
                                        const sc_optimizers *optimizers) {
    for (size_t i = 0; i < optimizers->own_count; i++)
        if (strcmp(optimizers->own[i].parameter, program->vars.at[pair.param].name) == 0)
            return optimizers->own[i].optimizer;
    bool sparse = program->types.at[pair.grad].kind == SC_SPARSE_ROWS;
    return sparse ? &optimizers->sparse : &optimizers->dense;
}

static void update_parameter(optimize *pass, sc_param_grad pair, const sc_optimizers *optimizers) {
    sc_builder *builder = &pass->builder;
    const sc_optimizer *optimizer = optimizer_of(builder->program, pair, optimizers);

    sc_var_id inputs[SC_MAX_SLOTS] = {pair.param, pair.grad, pass->step};
    inputs[SC_UPDATE_LR_FACTOR] =
        SC_APPLY(builder, sc_op_lr_schedule, {SC_ARG(pass->step)}, .attrs = optimizer->schedule);
    inputs[SC_UPDATE_GRAD_SCALE] =
        SC_APPLY(builder, sc_op_grad_scale, {SC_ARG(pass->rows), SC_ARG(pass->squared_norm)},
                 .settings = {SC_BOOL("mean", optimizer->def != &sc_op_ftrl),
                              SC_NUMBER("clip_norm", optimizers->clip_norm)});
    sc_request request = {.def = optimizer->def, .attrs = optimizer->attrs};
    for (int s = 0; s < sc_slot_count(optimizer->def->inputs); s++) {
        if (s >= SC_UPDATE_STATES)
            inputs[s] = declare_state(pass, pair.param, &optimizer->def->inputs[s]);
        request.inputs[s] = (sc_args){1, &inputs[s]};
    }
    sc_apply(builder, &request);
}

// The backward pass begins by giving the loss its gradient.
static sc_var_id loss_of(const sc_program *program) {
    sc_block block = sc_block_at(program, 0);
    for (size_t i = 0; i < block.count; i++)
        if (block.at[i]->phase == SC_BACKWARD)
            return sc_arg(block.at[i]->inputs[0]);
    return 0;
}

// A trainer weighs each lane's drift by its rows, as the loss does its gradients.
static void follow_drift(optimize *pass, sc_var_id statistic, sc_var_id drift) {
    sc_builder *builder = &pass->builder;
    builder->phase = SC_BACKWARD;
    sc_var_id sum =
        SC_APPLY(builder, sc_op_times_rows, {SC_ARG(drift), SC_ARG(loss_of(builder->program))});
    builder->phase = SC_OPTIMIZE;
    sc_var_id mean = SC_APPLY(builder, sc_op_grad_scale, {SC_ARG(pass->rows)});
    SC_APPLY(builder, sc_op_sgd,
             {SC_ARG(statistic), SC_ARG(sum), SC_ARG(pass->step), {0}, SC_ARG(mean)},
             .settings = {SC_NUMBER("lr", 1)});
}

static void update_statistics(optimize *pass, const sc_op *op) {
    sc_args drifts = sc_drifts_of(op);
    for (size_t i = 0; i < drifts.count; i++)
        if (drifts.ids[i])
            follow_drift(pass, op->inputs[0].ids[i], drifts.ids[i]);
    for (sc_arg_walk arg = {op->outputs}; sc_next_arg(&arg);) {
        const sc_slot_def *slot = &op->def->outputs[arg.slot];
        if (!(slot->flags & SC_SLOT_OBSERVES))
            continue;
        double momentum = op->attrs[sc_attr_find(op->def->attrs, "momentum")].number;
        sc_var_id mean = SC_APPLY(&pass->builder, sc_op_grad_scale, {SC_ARG(pass->rows)});
        SC_APPLY(&pass->builder, sc_op_moving_average,
                 {op->inputs[slot->of.slot], SC_ARG(arg.id), SC_ARG(pass->step), {0}, SC_ARG(mean)},
                 .settings = {SC_NUMBER("lr", momentum)});
    }
}

sc_status sc_append_optimize(sc_program *program, const sc_param_grads *grads,
                             const sc_optimizers *optimizers) {
    optimize pass = {.builder = {program, .phase = SC_OPTIMIZE}};
    size_t earlier_ops = sc_block_at(program, 0).count;
    for (size_t i = 0; i < earlier_ops; i++)
        pass.again |= program->blocks.at[0].at[i]->phase == SC_OPTIMIZE;
    pass.step = declare_scalar(&pass, SC_FEED_STEP, SC_I64);
    pass.rows = declare_scalar(&pass, SC_FEED_ROWS, SC_I64);
    if (optimizers->clip_norm > 0)
        pass.squared_norm = declare_scalar(&pass, SC_FEED_SQUARED_NORM, SC_F64);
    for (size_t i = 0; i < grads->count; i++)
        update_parameter(&pass, grads->at[i], optimizers);
    for (size_t i = 0; i < earlier_ops && !pass.again; i++)
        update_statistics(&pass, program->blocks.at[0].at[i]);
    return pass.builder.error;
}
