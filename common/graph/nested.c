#include "common/graph/nested.h"

void sc_blocks_free(sc_blocks *blocks) {
    for (int n = 0; n < SC_MAX_NESTED; n++)
        sc_program_free(&blocks->at[n]);
}

static sc_status check_arguments(const sc_program *block) {
    SC_DEFER(sc_free) bool *passed = NULL;
    SC_TRY(SC_NEW(passed, block->vars.count + 1));
    for (size_t i = 0; i < block->arguments.count; i++) {
        sc_var_id id = block->arguments.ids[i];
        if (!id)
            continue;
        if (id >= block->vars.count || block->vars.at[id].role != SC_FEED || passed[id])
            return sc_fail(SC_INVALID, "argument %zu must be a feed of its own", i + 1);
        if (block->types.at[id].kind != SC_DENSE)
            return sc_fail(SC_INVALID, "argument %zu must be a dense tensor", i + 1);
        passed[id] = true;
    }
    for (sc_var_id id = 1; id < block->vars.count; id++)
        if (block->vars.at[id].role != SC_TEMPORARY && !passed[id])
            return sc_fail(SC_INVALID, "%s is neither an argument nor a temporary",
                           block->vars.at[id].name);
    return SC_OK;
}

static bool has_value(const sc_program *block, sc_var_id id) {
    return id < block->vars.count &&
           (block->vars.at[id].written || block->vars.at[id].role == SC_FEED);
}

bool sc_has_effects(const sc_op_def *def) {
    for (int s = 0; s < SC_MAX_SLOTS; s++)
        if (def->inputs[s].flags & SC_SLOT_UPDATED)
            return true;
    return sc_slot_count(def->outputs) == 0;
}

static sc_status check_block(const sc_program *block) {
    if (!block || block->blocks.count > 1)
        return sc_fail(SC_INVALID, "expected one block of operators");
    if (block->depth >= SC_MAX_DEPTH)
        return sc_fail(SC_INVALID, "blocks may be nested only %d deep", SC_MAX_DEPTH);
    SC_TRY(check_arguments(block));
    for (size_t i = 0; i < block->results.count; i++)
        if (block->results.ids[i] && !has_value(block, block->results.ids[i]))
            return sc_fail(SC_INVALID, "result %zu is never written", i + 1);
    sc_block ops = sc_block_at(block, 0);
    for (size_t i = 0; i < ops.count; i++)
        if (sc_has_effects(ops.at[i]->def))
            return sc_fail(SC_INVALID, "%s has side effects, so it must stand outside any block",
                           ops.at[i]->def->name);
    return SC_OK;
}

sc_status sc_check_nested(const sc_op *op) {
    for (int n = 0; n < sc_nested_count(op->def); n++)
        SC_TRY_IN(check_block(op->nested[n]), "block %s", op->def->nested[n]);
    return SC_OK;
}
