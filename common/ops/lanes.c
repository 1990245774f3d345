#include "common/ops/lanes.h"

#include "common/base/random.h"

static size_t examples_of(const sc_tensor *x) {
    return x->lod.levels > 0 ? (size_t)x->lod.counts[0] : sc_height(x);
}

size_t sc_lanes_of(const sc_call *call, const sc_tensor *x) {
    if (!call->context || call->context->lanes.count == 0)
        return 1;
    const sc_lane_list *lanes = &call->context->lanes;
    return examples_of(x) == lanes->starts[lanes->count] ? lanes->count : 1;
}

static size_t start_of(const sc_lane_list *lanes, const sc_tensor *x, size_t lane) {
    size_t row = lanes->starts[lane];
    for (int level = 0; level < x->lod.levels; level++)
        row = (size_t)x->lod.offsets[level][row];
    return row;
}

bool sc_next_lanes(const sc_call *call, const sc_tensor *x, sc_lane_run *run) {
    const sc_lane_list *lanes = &call->context->lanes;
    size_t total = sc_lanes_of(call, x);
    size_t first = run->first + run->count;
    if (first == total)
        return false;
    const uint64_t *random = lanes->count > 0 ? lanes->random + first : &call->context->random;
    size_t start = total > 1 ? start_of(lanes, x, first) : 0;
    size_t end = total > 1 ? start_of(lanes, x, first + 1) : sc_height(x);
    size_t examples = total > 1          ? lanes->starts[first + 1] - lanes->starts[first]
                      : lanes->count > 0 ? lanes->starts[lanes->count]
                                         : examples_of(x);
    *run = (sc_lane_run){first, 1, start, end - start, random, examples};
    while (first + run->count < total &&
           lanes->starts[first + run->count + 1] - lanes->starts[first + run->count] == examples &&
           start_of(lanes, x, first + run->count + 1) == start + (run->count + 1) * run->rows)
        run->count++;
    return true;
}

sc_status sc_lane_streams(const sc_call *call, const sc_lane_run *run, uint64_t seed,
                          const uint64_t **streams) {
    uint64_t *own = NULL;
    SC_TRY(SC_ARENA_NEW(&call->scratch->arena, own, run->count));
    for (size_t i = 0; i < run->count; i++)
        own[i] = sc_random(run->random[i], seed);
    *streams = own;
    return sc_call_stage(call, run->count * sizeof *own, streams);
}
