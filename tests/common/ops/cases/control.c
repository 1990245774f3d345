// Control flow. The operators that run blocks have their tests in tests/common/ops/control.
#include "tests/common/ops/cases/cases.h"

REFERENCE(drift) {
    return t->a ? setting(t, "momentum") * (X[i] - Y[i] / (double)t->a) : 0;
}

REFERENCE(times_rows) {
    return X[i] * (double)t->a;
}

// clang-format off
static const op_case cases[] = {
    {&sc_op_drift, {{"b"}, {"b"}, {"ab"}}, {{"b"}}, drift, {SC_NUMBER("momentum", 0.25)}},
    {&sc_op_times_rows, {{"b"}, {"ac"}}, {{"b"}}, times_rows},
};
// clang-format on

const op_family control_family = {CASES(cases)};
