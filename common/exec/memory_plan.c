#include "common/exec/memory_plan.h"

#define FOREVER SIZE_MAX

// For each variable, the last operator that needs its elements.
static void find_last_uses(sc_block block, sc_args fetches, size_t *last_use) {
    for (size_t i = 0; i < block.count; i++) {
        const sc_op *op = block.at[i];
        for (sc_arg_walk arg = {op->outputs}; sc_next_arg(&arg);)
            last_use[arg.id] = i;
        for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);) {
            unsigned flags = op->def->inputs[arg.slot].flags;
            if (!(flags & SC_SLOT_TYPE_ONLY) && last_use[arg.id] != FOREVER)
                last_use[arg.id] = flags & SC_SLOT_KEPT ? FOREVER : i;
        }
    }
    for (size_t i = 0; i < fetches.count; i++)
        last_use[fetches.ids[i]] = FOREVER;
}

sc_status sc_plan_memory(const sc_program *program, sc_block block, sc_args fetches,
                         sc_arena *arena, sc_memory_plan *plan) {
    size_t *last_use = NULL;
    size_t *vacant = NULL; // a stack: the buffer that was freed last is the warmest
    size_t vacancies = 0;
    *plan = (sc_memory_plan){0};
    SC_TRY(SC_ARENA_NEW(arena, plan->homes, program->vars.count));
    SC_TRY(SC_ARENA_NEW(arena, last_use, program->vars.count));
    SC_TRY(SC_ARENA_NEW(arena, vacant, program->vars.count));
    find_last_uses(block, fetches, last_use);

    for (size_t i = 0; i < block.count; i++) {
        const sc_op *op = block.at[i];
        for (sc_arg_walk arg = {op->outputs}; sc_next_arg(&arg);) {
            if (op->def->outputs[arg.slot].flags & SC_SLOT_BORROWED)
                continue;
            if (last_use[arg.id] == FOREVER)
                plan->homes[arg.id] = (sc_home){SC_HOME_OWN, plan->own_buffers++};
            else
                plan->homes[arg.id] = (sc_home){SC_HOME_SHARED, vacancies ? vacant[--vacancies]
                                                                          : plan->shared_buffers++};
        }
        for (sc_var_id id = 1; id < program->vars.count; id++)
            if (plan->homes[id].kind == SC_HOME_SHARED && last_use[id] == i)
                vacant[vacancies++] = plan->homes[id].buffer;
    }
    return SC_OK;
}
