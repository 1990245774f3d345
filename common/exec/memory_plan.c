#include "common/exec/memory_plan.h"

#define FOREVER SIZE_MAX

// For each variable, the last operator that needs its elements.
static void find_last_uses(sc_block block, sc_args fetches, size_t *last_use) {
    for (size_t i = 0; i < block.count; i++) {
        const sc_op *op = block.at[i];
        for (sc_arg_walk arg = {op->outputs}; sc_next_arg(&arg);)
            last_use[arg.id] = op->def->outputs[arg.slot].flags & SC_SLOT_KEPT ? FOREVER : i;
        for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);) {
            unsigned flags = op->def->inputs[arg.slot].flags;
            if (!(flags & SC_SLOT_TYPE_ONLY) && last_use[arg.id] != FOREVER)
                last_use[arg.id] = flags & SC_SLOT_KEPT ? FOREVER : i;
        }
    }
    for (size_t i = 0; i < fetches.count; i++)
        last_use[fetches.ids[i]] = FOREVER;
}

// A stack: the buffer that was freed last is the warmest.
typedef struct {
    size_t *at;
    size_t count;
} vacancies;

static size_t occupy(vacancies *vacant, size_t *buffers) {
    return vacant->count ? vacant->at[--vacant->count] : (*buffers)++;
}

// A value that outlives the run gets a new buffer, whose size then follows that value alone.
static sc_home find_home(sc_memory_plan *plan, sc_device_kind device, bool kept,
                         vacancies *vacant) {
    if (device == SC_CUDA)
        return (sc_home){SC_HOME_GPU,
                         kept ? plan->gpu_buffers++ : occupy(vacant, &plan->gpu_buffers)};
    if (kept)
        return (sc_home){SC_HOME_OWN, plan->own_buffers++};
    return (sc_home){SC_HOME_SHARED, occupy(vacant, &plan->shared_buffers)};
}

sc_status sc_plan_memory(const sc_program *program, sc_block block, sc_args fetches,
                         sc_arena *arena, sc_memory_plan *plan) {
    size_t *last_use = NULL;
    vacancies vacant[SC_DEVICE_KINDS] = {0};
    *plan = (sc_memory_plan){0};
    SC_TRY(SC_ARENA_NEW(arena, plan->homes, program->vars.count));
    SC_TRY(SC_ARENA_NEW(arena, last_use, program->vars.count + 1)); // a fetch may be 0
    for (int device = 0; device < SC_DEVICE_KINDS; device++)
        SC_TRY(SC_ARENA_NEW(arena, vacant[device].at, program->vars.count));
    find_last_uses(block, fetches, last_use);

    for (size_t i = 0; i < block.count; i++) {
        const sc_op *op = block.at[i];
        for (sc_arg_walk arg = {op->outputs}; sc_next_arg(&arg);) {
            sc_device_kind device = program->types.at[arg.id].device;
            if (!(op->def->outputs[arg.slot].flags & SC_SLOT_BORROWED))
                plan->homes[arg.id] =
                    find_home(plan, device, last_use[arg.id] == FOREVER, &vacant[device]);
        }
        for (sc_var_id id = 1; id < program->vars.count; id++) {
            vacancies *own = &vacant[program->types.at[id].device];
            if (plan->homes[id].kind != SC_HOME_NONE && last_use[id] == i)
                own->at[own->count++] = plan->homes[id].buffer;
        }
    }
    return SC_OK;
}
