#include "common/passes/prune.h"

void sc_mark_needed(const sc_program *program, sc_phase phase, bool *wanted, bool *needed) {
    sc_block block = sc_block_at(program, 0);
    for (size_t i = block.count; i-- > 0;) {
        const sc_op *op = block.at[i];
        for (sc_arg_walk arg = {op->outputs}; op->phase == phase && sc_next_arg(&arg);)
            needed[i] |= wanted[arg.id];
        for (sc_arg_walk arg = {op->inputs}; needed[i] && sc_next_arg(&arg);)
            wanted[arg.id] = true;
    }
}

sc_status sc_clone_for_scoring(const sc_program *program, sc_args targets, sc_program *clone) {
    sc_block block = sc_block_at(program, 0);
    SC_DEFER(sc_free) bool *wanted = NULL;
    SC_DEFER(sc_free) bool *needed = NULL;
    SC_TRY(SC_NEW(wanted, program->vars.count));
    SC_TRY(SC_NEW(needed, block.count));
    for (size_t i = 0; i < targets.count; i++)
        wanted[targets.ids[i]] = true;
    sc_mark_needed(program, SC_FORWARD, wanted, needed);

    SC_TRY(sc_copy_vars(program, clone));
    for (size_t i = 0; i < block.count; i++) {
        sc_op op = *block.at[i];
        int training = sc_attr_find(op.def->attrs, "training");
        if (training >= 0)
            op.attrs[training].integer = false;
        if (needed[i])
            SC_TRY(sc_append_op(clone, 0, &op));
    }
    return SC_OK;
}
