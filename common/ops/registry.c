#include "common/ops/registry.h"

#define ADDRESS(name) &sc_op_##name,
const sc_op_def *const sc_ops[] = {SC_OPS(SC_LEFT_OUT, ADDRESS)};
const size_t sc_op_count = SC_COUNT(sc_ops);

const sc_op_def *sc_find_op(const char *name) {
    for (size_t i = 0; i < sc_op_count; i++)
        if (strcmp(sc_ops[i]->name, name) == 0)
            return sc_ops[i];
    return NULL;
}

const char *sc_family_of(const sc_op_def *def) {
#define HEADING(text) {text},
#define MEMBER(name) {NULL, &sc_op_##name},
    static const struct {
        const char *heading;
        const sc_op_def *member;
    } lines[] = {SC_OPS(HEADING, MEMBER)};
    const char *family = NULL;
    for (size_t i = 0; i < SC_COUNT(lines) && lines[i].member != def; i++)
        family = lines[i].heading ? lines[i].heading : family;
    return family;
}

bool sc_is_optimizer(const sc_op_def *def) {
    return sc_is_update(def) && def != &sc_op_moving_average;
}
