// The operators that make or copy a value.
#include "tests/common/ops/cases/cases.h"

REFERENCE(constant) {
    return setting(t, "value");
}

// clang-format off
static const op_case cases[] = {
    {&sc_op_fill_constant, {{"ab"}}, {{"ab"}}, constant, {SC_NUMBER("value", -2.5)}},
};
// clang-format on

const op_family state_family = {CASES(cases)};
