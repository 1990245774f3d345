// The operators that make or copy a value.
#include "tests/common/ops/cases/cases.h"

REFERENCE(constant) {
    return setting(t, "value");
}

// clang-format off
static const op_case cases[] = {
    {&sc_op_fill_constant, {{"ab"}}, {{"ab"}}, constant, {SC_NUMBER("value", -2.5)}},
    {&sc_op_fill_constant, {{"ab", SEQUENCES}}, {{"a3", SEQUENCES, AS_I64}}, constant,
     {SC_NUMBER("value", -7), LIST("shape", -1, 3), SC_CHOICE("dtype", "int64")}, .nonzero = "c"},
    {&sc_op_fill_constant, .outputs = {{"23", .as = AS_BOOL}}, constant,
     {SC_NUMBER("value", 1), LIST("shape", 2, 3), SC_CHOICE("dtype", "bool")}, .fixed = {1}},
    {&sc_op_uniform_random, {{"ab"}}, {{"ab"}},
     .settings = {SC_NUMBER("low", -1), SC_NUMBER("high", 3), SC_INT("seed", 5)}},
    {&sc_op_gaussian_random, {{"a"}}, {{"a9"}},
     .settings = {SC_NUMBER("mean", 1), SC_NUMBER("std", 2), LIST("shape", -1, 9)}},
    {&sc_op_assign, {{"ab", NESTED}}, {{"ab", NESTED}}, identity, .nonzero = "c"},
};

static const refusal refusals[] = {
    {"fill_constant: shape must have sizes", {&sc_op_fill_constant, .settings = {LIST("shape", -1)}}},
    {"fill_constant: Out is too large",
     {&sc_op_fill_constant, .settings = {LIST("shape", INT64_MAX, 2)}}},
    {"fill_constant: value is 0.5, which does not fit int32",
     {&sc_op_fill_constant, {{"2", IDS_I32}}, .settings = {SC_NUMBER("value", 0.5)}}},
    {"fill_constant: value is 2, which does not fit bool",
     {&sc_op_fill_constant, .settings = {SC_NUMBER("value", 2), SC_CHOICE("dtype", "bool")}}},
    {"uniform_random: low is 2, which is above high, 1",
     {&sc_op_uniform_random, .settings = {SC_NUMBER("low", 2)}}},
    {"gaussian_random: Like is int32; set dtype", {&sc_op_gaussian_random, {{"2", IDS_I32}}}},
};
// clang-format on

const op_family state_family = {CASES(cases), REFUSALS(refusals)};
