#include "common/ops/registry.h"

#define ADDRESS(name) &sc_op_##name,
const sc_op_def *const sc_ops[] = {SC_OPS(ADDRESS)};
const size_t sc_op_count = SC_COUNT(sc_ops);

const sc_op_def *sc_find_op(const char *name) {
    for (size_t i = 0; i < sc_op_count; i++)
        if (strcmp(sc_ops[i]->name, name) == 0)
            return sc_ops[i];
    return NULL;
}

bool sc_is_optimizer(const sc_op_def *def) {
    return sc_is_update(def) && def != &sc_op_moving_average;
}
