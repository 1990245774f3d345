#include "common/job/program.h"

#include "common/graph/program_file.h"
#include "common/ops/registry.h"
#include "common/passes/prune.h"

enum { LOOKUP_W, LOOKUP_IDS };

void sc_job_program_free(sc_job_program *program) {
    sc_free(&program->scored);
    sc_free(&program->needed);
    sc_free(&program->wanted);
    sc_program_free(&program->forward);
    sc_free(&program->bytes);
}

sc_var_id sc_table_looked_up(const sc_job_program *program, size_t place, sc_var_id *keys) {
    const sc_op *op = program->forward.blocks.at[0].at[place];
    if (!program->needed[place] || op->def != &sc_op_lookup_table)
        return 0;
    sc_var_id table = sc_arg(op->inputs[LOOKUP_W]);
    *keys = sc_arg(op->inputs[LOOKUP_IDS]);
    return program->forward.types.at[table].kind == SC_TABLE ? table : 0;
}

static sc_status check_table_use(const sc_program *forward, const sc_op *op) {
    for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);) {
        if (forward->types.at[arg.id].kind != SC_TABLE)
            continue;
        const char *table = forward->vars.at[arg.id].name;
        if (op->def != &sc_op_lookup_table || arg.slot != LOOKUP_W ||
            forward->vars.at[arg.id].role != SC_PARAMETER)
            return sc_fail(SC_INVALID,
                           "%s is a table; in a job it must be a parameter that only lookup_table "
                           "reads",
                           table);
        sc_var_id keys = sc_arg(op->inputs[LOOKUP_IDS]);
        if (forward->vars.at[keys].role != SC_FEED || forward->types.at[keys].dtype != SC_U64)
            return sc_fail(SC_INVALID,
                           "the keys of the table %s must be a feed of uint64, since its rows are "
                           "fetched before the program runs",
                           table);
    }
    return SC_OK;
}

static sc_status check_ops(const sc_program *forward);

static sc_status check_op(const sc_program *forward, const sc_op *op) {
    static const sc_op_def *const reaching[] = {
        &sc_op_prefetch,  &sc_op_recv,      &sc_op_send,           &sc_op_allreduce,
        &sc_op_broadcast, &sc_op_copy_back, &sc_op_copy_to_device, &sc_op_copy_to_host,
        &sc_op_save,      &sc_op_restore,
    };
    for (size_t i = 0; i < SC_COUNT(reaching); i++)
        if (op->def == reaching[i])
            return sc_fail(SC_INVALID, "a job's program may not have this operator; the job itself "
                                       "moves and saves the parameters");
    bool updates = op->phase != SC_FORWARD;
    for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);)
        updates |= (op->def->inputs[arg.slot].flags & SC_SLOT_UPDATED) != 0;
    if (updates)
        return sc_fail(SC_INVALID, "a job adds gradients and updates itself; save the program "
                                   "before it has any");
    for (int n = 0; n < sc_nested_count(op->def); n++)
        SC_TRY(check_ops(op->nested[n]));
    return check_table_use(forward, op);
}

static sc_status check_ops(const sc_program *forward) {
    if (forward->blocks.count > 1)
        return sc_fail(SC_INVALID, "found %zu outermost blocks; a job runs one",
                       forward->blocks.count);
    sc_block block = sc_block_at(forward, 0);
    for (size_t i = 0; i < block.count; i++)
        SC_TRY_IN(check_op(forward, block.at[i]), "%s", block.at[i]->def->name);
    return SC_OK;
}

static sc_status find_result(const sc_program *forward, const char *name, sc_var_id *id) {
    *id = sc_find_var(forward, name);
    if (!*id || !forward->vars.at[*id].written)
        return sc_fail(SC_INVALID,
                       "no operator's output is called '%s'; a job reads a '%s' and a "
                       "'%s' for each row",
                       name, SC_FETCH_SCORE, SC_FETCH_LOSS);
    const sc_tensor *type = &forward->types.at[*id];
    if (type->lod.levels > 0)
        return sc_fail(SC_INVALID, "'%s' is sequences; pool them, to give each row its own", name);
    if (type->kind != SC_DENSE || type->dtype != SC_F32 || type->shape.rank == 0 ||
        type->shape.dims[0] != SC_ANY)
        return sc_fail(SC_INVALID,
                       "'%s' is %s %s; expected float32, with a row for each row of the batch and "
                       "no mean over them",
                       name, sc_dtype_names[type->dtype], sc_shape_text(&type->shape).text);
    return SC_OK;
}

static sc_status check_var(const sc_program *forward, sc_var_id id) {
    const sc_var *var = &forward->vars.at[id];
    const sc_tensor *type = &forward->types.at[id];
    if (var->role == SC_STATE)
        return sc_fail(SC_INVALID, "%s is an optimizer's state, which a job adds itself",
                       var->name);
    if (sc_is_learnt(var) && (type->dtype != SC_F32 || type->lod.levels > 0))
        return sc_fail(SC_INVALID, "%s is %s%s; a job's parameters are plain float32", var->name,
                       sc_dtype_names[type->dtype], type->lod.levels > 0 ? " sequences" : "");
    return SC_OK;
}

sc_status sc_job_program_open(sc_job_program *program) {
    sc_program *forward = &program->forward;
    SC_TRY(sc_program_decode(program->bytes.at, program->bytes.count, sc_find_op, forward));
    SC_TRY(check_ops(forward));
    SC_TRY(find_result(forward, SC_FETCH_SCORE, &program->score));
    SC_TRY(find_result(forward, SC_FETCH_LOSS, &program->loss));

    SC_TRY(SC_NEW(program->wanted, forward->vars.count));
    SC_TRY(SC_NEW(program->scored, forward->vars.count));
    SC_TRY(SC_NEW(program->needed, sc_block_at(forward, 0).count));
    program->scored[program->score] = program->wanted[program->loss] = true;
    sc_mark_needed(forward, SC_FORWARD, program->scored, program->needed);
    program->wanted[program->score] = true;
    sc_mark_needed(forward, SC_FORWARD, program->wanted, program->needed);
    for (sc_var_id id = 1; id < forward->vars.count; id++)
        if (program->wanted[id])
            SC_TRY(check_var(forward, id));
    return SC_OK;
}
