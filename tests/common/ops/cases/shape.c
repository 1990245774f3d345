// The operators that rearrange elements.
#include "tests/common/ops/cases/cases.h"

// From [a, b, c] to [c, a, b].
REFERENCE(last_axis_first) {
    return X[i % (t->a * t->b) * t->c + i / (t->a * t->b)];
}

REFERENCE(inner_axes_swapped) {
    size_t within = i % (2 * t->b);
    return X[i - within + within % t->b * 2 + within / t->b];
}

// Of [a, 2, c], [a, 1, c] and [a, 4, c].
REFERENCE(joined) {
    size_t row = i / (7 * t->c);
    size_t at = i % (7 * t->c);
    if (at < 2 * t->c)
        return X[row * 2 * t->c + at];
    return at < 3 * t->c ? Y[(row - 2) * t->c + at] : t->in[2][(row * 4 - 3) * t->c + at];
}

// From [a, 7, c].
REFERENCE(from_2_to_5) {
    return X[(i / (3 * t->c) * 7 + 2) * t->c + i % (3 * t->c)];
}

// clang-format off
static const op_case cases[] = {
    {&sc_op_reshape, {{"a6c"}}, {{"a6c11"}}, identity, {LIST("shape", 0, 6, 0, 1, 1)}},
    {&sc_op_reshape, {{"a26", SEQUENCES}}, {{"aC", SEQUENCES}}, identity, {LIST("shape", 0, 12)},
     .nonzero = "c"},
    {&sc_op_concat, {{"a2c"}, {"a1c"}, {"a4c"}}, {{"a7c"}}, joined},
    {&sc_op_slice, {{"a7c"}}, {{"a3c"}}, from_2_to_5, {SC_INT("start", 2), SC_INT("end", 5)}},
    {&sc_op_transpose, {{"abc"}}, {{"cab"}}, last_axis_first, {LIST("axes", 2, 0, 1)}},
    {&sc_op_transpose, {{"ab2", SEQUENCES}}, {{"a2b", SEQUENCES}}, inner_axes_swapped,
     {LIST("axes", 0, 2, 1)}, .nonzero = "c"},
};

static const refusal refusals[] = {
    {"concat: X has shape [3, 4]; expected [2, ?]", {&sc_op_concat, {{"23"}, {"34"}}}},
    {"concat: X [?, 3] needs a fixed size",
     {&sc_op_concat, {{"a3"}, {"23"}}, .settings = {SC_INT("axis", 0)}}},
    {"slice: start and end must", {&sc_op_slice, {{"23"}}, .settings = {SC_INT("end", 4)}}},
    {"slice: start and end must", {&sc_op_slice, {{"23"}}, .settings = {SC_INT("start", 2)}}},
    {"reshape: X [?, 3] cannot take the shape",
     {&sc_op_reshape, {{"a3"}}, .settings = {LIST("shape", 0, 4)}}},
    {"reshape: shape must", {&sc_op_reshape, {{"23"}}, .settings = {LIST("shape", 0, -1)}}},
};
// clang-format on

const op_family shape_family = {CASES(cases), REFUSALS(refusals)};
