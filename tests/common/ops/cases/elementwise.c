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

REFERENCE(scaled) {
    return setting(t, "scale") * X[i] + setting(t, "bias");
}

REFERENCE(cast) {
    uint64_t room = 0;
    sc_tensor one = {.dtype = (sc_dtype)(t->of->outputs[0].as - AS_F32), .data = &room};
    set_element(&one, 0, one.dtype == SC_BOOLEAN ? fabs(X[i]) : X[i]);
    return element(&one, 0);
}

// clang-format off
#define INTS(dtype) .as = (dtype), .low = -4, .high = 4
#define CAST(from, to, name) \
    {&sc_op_cast, {{"ab", .as = (from), .low = -3, .high = 3}}, {{"ab", .as = (to)}}, cast, \
     {SC_CHOICE("to", name)}}

static const op_case cases[] = {
    {&sc_op_add, {{"ab"}, {"ab"}}, {{"ab"}}, add},
    {&sc_op_add, {{"acb"}, {"b"}}, {{"acb"}}, add_row},
    {&sc_op_add, {{"ab"}, {""}}, {{"ab"}}, add_scalar},
    {&sc_op_multiply, {{"ab"}, {"ab"}}, {{"ab"}}, multiply},
    {&sc_op_multiply, {{"abc"}, {"ab1"}}, {{"abc"}}, multiply_rows},
    {&sc_op_cast, {{"ab"}}, {{"ab", .as = AS_F64}}, identity, {SC_CHOICE("to", "float64")},
     .on_cpu = true},
    {&sc_op_add, {{"b1"}, {"a1c", SEQUENCES}}, {{"abc", SEQUENCES}}, .nonzero = "c"},
    {&sc_op_add, {{"ab", INTS(AS_I64)}, {"", INTS(AS_I64)}}, {{"ab", .as = AS_I64}}, add_scalar},
    {&sc_op_subtract, {{"1b"}, {"acb"}}, {{"acb"}}},
    {&sc_op_multiply, {{"a1c"}, {"b1"}}, {{"abc"}}},
    {&sc_op_multiply, {{"abc", INTS(AS_I32)}, {"ab1", INTS(AS_I32)}}, {{"abc", .as = AS_I32}},
     multiply_rows},
    {&sc_op_divide, {{"abc"}, {"b1", POSITIVE}}, {{"abc"}}},
    {&sc_op_maximum, {{"a1"}, {"b"}}, {{"ab"}}},
    {&sc_op_minimum, {{"ab"}, {"ab"}}, {{"ab"}}},
    {&sc_op_pow, {{"ab", POSITIVE}, {"b"}}, {{"ab"}}},
    {&sc_op_scale, {{"ab"}}, {{"ab"}}, scaled, {SC_NUMBER("scale", -1.5), SC_NUMBER("bias", 0.25)}},
    {&sc_op_scale, {{"a", INTS(AS_I32)}}, {{"a", .as = AS_I32}}, scaled,
     {SC_NUMBER("scale", -3), SC_NUMBER("bias", 1)}},
    {&sc_op_less_than, {{"ab"}, {"b"}}, {{"ab", .as = AS_BOOL}}},
    {&sc_op_equal, {{"a1", INTS(AS_I64)}, {"b", INTS(AS_I64)}}, {{"ab", .as = AS_BOOL}}},
    {&sc_op_where, {{"a1c", .as = AS_BOOL}, {"abc"}, {"c"}}, {{"abc"}}},
    {&sc_op_clip, {{"ab"}}, {{"ab"}}, .settings = {SC_NUMBER("min", -1), SC_NUMBER("max", 0.5)}},
    CAST(USUAL, AS_I32, "int32"),
    CAST(USUAL, AS_F16, "float16"),
    CAST(AS_F16, AS_BF16, "bfloat16"),
    CAST(AS_BF16, AS_I64, "int64"),
    CAST(AS_I64, AS_BOOL, "bool"),
    CAST(AS_BOOL, AS_F32, "float32"),
};

static const refusal refusals[] = {
    {"add: Y has shape [2]; expected one that broadcasts with X [2, 3]",
     {&sc_op_add, {{"23"}, {"2"}}}},
    {"multiply: Y has shape [3, 1]; expected one that broadcasts with X [2, 3]",
     {&sc_op_multiply, {{"23"}, {"31"}}}},
    {"add: X is bool; expected float32, float64, int32 or int64",
     {&sc_op_add, {{"2", .as = AS_BOOL}, {"2", .as = AS_BOOL}}}},
    {"divide: X is int32; expected float32 or float64",
     {&sc_op_divide, {{"2", IDS_I32}, {"2", IDS_I32}}}},
    {"scale: bias is 0.5, but X is int32",
     {&sc_op_scale, {{"2", IDS_I32}}, .settings = {SC_NUMBER("bias", 0.5)}}},
    {"less_than: X is uint64", {&sc_op_less_than, {{"2", IDS_U64}, {"2", IDS_U64}}}},
    {"where: Condition is float32; expected bool", {&sc_op_where, {{"2"}, {"2"}, {"2"}}}},
    {"where: Y has shape [3]; expected one that broadcasts with Condition [2]",
     {&sc_op_where, {{"2", .as = AS_BOOL}, {""}, {"3"}}}},
    {"clip: min is 2, which is above max, 1",
     {&sc_op_clip, {{"2"}}, .settings = {SC_NUMBER("min", 2), SC_NUMBER("max", 1)}}},
    {"cast: X is uint64", {&sc_op_cast, {{"2", IDS_U64}}}},
};
// clang-format on

const op_family elementwise_family = {CASES(cases), REFUSALS(refusals)};
