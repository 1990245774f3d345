#include "common/ops/sequences/levels.h"

#include <inttypes.h>

sc_status sc_find_level(const sc_call *call, int slot, int64_t asked, int *level) {
    SC_TRY(sc_expect_rank(call, slot, 1, SC_MAX_RANK));
    int levels = sc_in(call, slot)->lod.levels;
    if (asked < -levels || asked >= levels)
        return sc_fail(SC_INVALID, "level is %" PRId64 "; for %s it must be from %d to %d", asked,
                       call->op->def->inputs[slot].name, -levels, levels - 1);
    *level = (int)(asked < 0 ? asked + levels : asked);
    return SC_OK;
}

sc_status sc_sequences_of(const sc_call *call, int slot, int64_t asked, sc_sequences *sequences) {
    const sc_tensor *x = sc_in(call, slot);
    int level = 0;
    SC_TRY(sc_find_level(call, slot, asked, &level));
    size_t count = (size_t)x->lod.counts[level];
    const int64_t *offsets = x->lod.offsets[level];
    while (++level < x->lod.levels) {
        int64_t *finer = NULL;
        SC_TRY(SC_ARENA_NEW(&call->scratch->arena, finer, count + 1));
        for (size_t s = 0; s <= count; s++)
            finer[s] = x->lod.offsets[level][offsets[s]];
        offsets = finer;
    }
    *sequences = (sc_sequences){count, sc_width(x), offsets};
    return sc_call_stage(call, (count + 1) * sizeof *offsets, &sequences->offsets);
}
