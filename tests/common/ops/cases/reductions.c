// Reductions.
#include "tests/common/ops/cases/cases.h"

REFERENCE(sum_all) {
    return strided_sum(X, t->a * t->b, 1);
}

REFERENCE(sum_middle) {
    return strided_sum(X + i / t->c * t->b * t->c + i % t->c, t->b, t->c);
}

REFERENCE(sum_first) {
    return strided_sum(X + i, t->a, t->b);
}

REFERENCE(sum_last_two) {
    return strided_sum(X + i * t->b * t->c, t->b * t->c, 1);
}

// clang-format off
static const op_case cases[] = {
    {&sc_op_reduce_sum, {{"ab"}}, {{""}}, sum_all},
    {&sc_op_reduce_sum, {{"abc"}}, {{"ac"}}, sum_middle, {LIST("axes", 1)}},
    {&sc_op_reduce_sum, {{"ab", SEQUENCES}}, {{"b"}}, sum_first, {LIST("axes", 0)}, .nonzero = "c"},
    // A GPU takes several rounds for this.
    {&sc_op_reduce_sum, {{"abc"}}, {{"ac"}}, sum_middle, {LIST("axes", 1)}, .fixed = {2, 16500, 3}},
    {&sc_op_reduce_sum, {{"abc"}}, {{"a11"}}, sum_last_two,
     {LIST("axes", 1, 2), SC_BOOL("keep_dims", true)}},
};

static const refusal refusals[] = {
    {"reduce_sum: axes must", {&sc_op_reduce_sum, {{"234"}}, .settings = {LIST("axes", 0, 2)}}},
    {"reduce_sum: axes must", {&sc_op_reduce_sum, {{"234"}}, .settings = {LIST("axes", 3)}}},
    {"reduce_sum: axes must", {&sc_op_reduce_sum, {{"234"}}, .settings = {LIST("axes", -1)}}},
};
// clang-format on

const op_family reductions_family = {CASES(cases), REFUSALS(refusals)};
