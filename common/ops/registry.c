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

bool sc_is_gradient_op(const sc_op_def *def) {
    const char *ending = strrchr(def->name, '_');
    return ending && strcmp(ending, "_grad") == 0;
}

bool sc_is_internal_op(const sc_op_def *def) {
    static const sc_op_def *const others[] = {
        &sc_op_pooled_lookup, &sc_op_lookup_lists, &sc_op_list_select,    &sc_op_list_expand,
        &sc_op_list_pool,     &sc_op_list_take,    &sc_op_moving_average, &sc_op_lr_schedule,
        &sc_op_grad_scale,    &sc_op_drift,        &sc_op_times_rows,
    };
    for (size_t i = 0; i < SC_COUNT(others); i++)
        if (def == others[i])
            return true;
    return sc_is_gradient_op(def) || strcmp(sc_family_of(def), "distribution") == 0;
}

bool sc_is_optimizer(const sc_op_def *def) {
    return sc_is_update(def) && def != &sc_op_moving_average;
}
