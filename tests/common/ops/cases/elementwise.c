// Arithmetic, comparisons and casts.
#include "tests/common/ops/cases/cases.h"

REFERENCE(add) {
    return X[i] + Y[i];
}

REFERENCE(add_row) {
    return X[i] + Y[i % t->b];
}

REFERENCE(add_scalar) {
    return X[i] + Y[0];
}

REFERENCE(multiply) {
    return X[i] * Y[i];
}

REFERENCE(multiply_rows) {
    return X[i] * Y[i / t->c];
}

// clang-format off
static const op_case cases[] = {
    {&sc_op_add, {{"ab"}, {"ab"}}, {{"ab"}}, add},
    {&sc_op_add, {{"acb"}, {"b"}}, {{"acb"}}, add_row},
    {&sc_op_add, {{"ab"}, {""}}, {{"ab"}}, add_scalar},
    {&sc_op_multiply, {{"ab"}, {"ab"}}, {{"ab"}}, multiply},
    {&sc_op_multiply, {{"abc"}, {"ab1"}}, {{"abc"}}, multiply_rows},
    {&sc_op_cast, {{"ab"}}, {{"ab", .as = AS_F64}}, identity, {SC_CHOICE("to", "float64")},
     .on_cpu = true},
};

static const refusal refusals[] = {
    {"add: Y has shape [2]; expected [3]", {&sc_op_add, {{"23"}, {"2"}}}},
    {"add: Y has shape [2, 3]; expected [3]", {&sc_op_add, {{"3"}, {"23"}}}},
    {"multiply: Y has shape [3]", {&sc_op_multiply, {{"23"}, {"3"}}}},
    {"multiply: Y has shape [3, 1]; expected [2, 1]", {&sc_op_multiply, {{"23"}, {"31"}}}},
};
// clang-format on

const op_family elementwise_family = {CASES(cases), REFUSALS(refusals)};
