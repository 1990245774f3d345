#include "common/passes/prune.h"

#include "common/graph/nested.h"

void sc_mark_needed(const sc_program *program, sc_phase phase, bool *wanted, bool *needed) {
    sc_block block = sc_block_at(program, 0);
    for (size_t i = block.count; i-- > 0;) {
        const sc_op *op = block.at[i];
        bool eligible = phase == SC_PHASES || op->phase == phase;
        for (sc_arg_walk arg = {op->outputs}; eligible && sc_next_arg(&arg);)
            needed[i] |= wanted[arg.id];
        for (sc_arg_walk arg = {op->inputs}; needed[i] && sc_next_arg(&arg);)
            wanted[arg.id] = true;
    }
}

static sc_status find_needed(const sc_program *program, sc_phase phase, sc_args targets,
                             bool **needed) {
    SC_DEFER(sc_free) bool *wanted = NULL;
    SC_TRY(SC_NEW(wanted, program->vars.count + 1));
    SC_TRY(SC_NEW(*needed, sc_block_at(program, 0).count));
    for (size_t i = 0; i < targets.count; i++)
        wanted[targets.ids[i]] = true;
    sc_mark_needed(program, phase, wanted, *needed);
    return SC_OK;
}

sc_status sc_prune(const sc_program *program, sc_args targets, sc_program *pruned) {
    sc_block block = sc_block_at(program, 0);
    SC_DEFER(sc_free) bool *needed = NULL;
    SC_TRY(find_needed(program, SC_PHASES, targets, &needed));
    SC_TRY(sc_copy_vars(program, pruned));
    for (size_t i = 0; i < block.count; i++)
        if (needed[i])
            SC_TRY(sc_append_op(pruned, 0, block.at[i]));
    return SC_OK;
}

sc_status sc_append_for_scoring(const sc_op *original, sc_program *clone) {
    sc_op op = *original;
    int training = sc_attr_find(op.def->attrs, "training");
    if (training >= 0)
        op.attrs[training].integer = false;
    SC_DEFER(sc_blocks_free) sc_blocks blocks = {0};
    for (int n = 0; n < sc_nested_count(op.def); n++)
        SC_TRY(sc_clone_for_scoring(op.nested[n], op.nested[n]->results, &blocks.at[n]));
    sc_use_blocks(&op, &blocks);
    return sc_append_op(clone, 0, &op);
}

sc_status sc_clone_for_scoring(const sc_program *program, sc_args targets, sc_program *clone) {
    sc_block block = sc_block_at(program, 0);
    SC_DEFER(sc_free) bool *needed = NULL;
    SC_TRY(find_needed(program, SC_FORWARD, targets, &needed));
    SC_TRY(sc_copy_vars(program, clone));
    for (size_t i = 0; i < block.count; i++)
        if (needed[i])
            SC_TRY(sc_append_for_scoring(block.at[i], clone));
    return SC_OK;
}
