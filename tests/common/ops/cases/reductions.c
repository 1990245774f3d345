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
    {&sc_op_reduce_sum, {{"ab3c"}}, {{"bc"}}, .settings = {LIST("axes", -2, 0)}},
    {&sc_op_reduce_mean, {{"abc", SEQUENCES}}, {{"ab", SEQUENCES}}, .settings = {LIST("axes", -1)},
     .nonzero = "c"},
    {&sc_op_reduce_max, {{"abc"}}, {{"1b1"}},
     .settings = {LIST("axes", 0, 2), SC_BOOL("keep_dims", true)}, .nonzero = "ac"},
    {&sc_op_reduce_min, {{"abc"}}, {{"ac"}}, .settings = {LIST("axes", 1)}, .fixed = {2, 1100, 3}},
    {&sc_op_reduce_stddev, {{"ab5"}}, {{"b"}}, .settings = {LIST("axes", 0, 2)}, .nonzero = "a"},
    {&sc_op_cumsum, {{"abc"}}, {{"abc"}}, .settings = {SC_INT("axis", 1)}},
    {&sc_op_top_k, {{"aBc"}}, {{"a4c"}, {"a4c", .as = AS_I64}},
     .settings = {SC_INT("axis", 1), SC_INT("k", 4)}},
    {&sc_op_argsort, {{"ab", SEQUENCES}}, {{"ab", SEQUENCES, AS_I64}}, .nonzero = "c"},
};

static const refusal refusals[] = {
    {"reduce_sum: axes has axis 2 twice",
     {&sc_op_reduce_sum, {{"234"}}, .settings = {LIST("axes", 2, -1)}}},
    {"reduce_sum: X has shape [2, 3, 4], so there is no axis 3",
     {&sc_op_reduce_sum, {{"234"}}, .settings = {LIST("axes", 3)}}},
    {"reduce_sum: X has shape [2, 3, 4], so there is no axis -4",
     {&sc_op_reduce_sum, {{"234"}}, .settings = {LIST("axes", -4)}}},
    {"reduce_mean: X is int32", {&sc_op_reduce_mean, {{"2", IDS_I32}}}},
    {"reduce_max: X [2, 0] has no elements along axis 1", {&sc_op_reduce_max, {{"20"}}}},
    {"cumsum: X has shape [], so there is no axis -1", {&sc_op_cumsum, {{""}}}},
    {"top_k: k is 4, which is more than X [2, 3] has",
     {&sc_op_top_k, {{"23"}}, .settings = {SC_INT("k", 4)}}},
};
// clang-format on

const op_family reductions_family = {CASES(cases), REFUSALS(refusals)};
