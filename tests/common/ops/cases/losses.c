// Losses.
#include "tests/common/ops/cases/cases.h"

REFERENCE(cross_entropy) {
    return Y[i] * log(1 + exp(-X[i])) + (1 - Y[i]) * log(1 + exp(X[i]));
}

REFERENCE(square_error) {
    return pow(X[i] - Y[i], 2);
}

REFERENCE(class_entropy) {
    const double *row = X + i * t->c;
    double total = 0;
    for (size_t k = 0; k < t->c; k++)
        total += exp(row[k] - row[(size_t)Y[i]]);
    return log(total);
}

// clang-format off
static const op_case cases[] = {
    {&sc_op_sigmoid_cross_entropy, {{"ab"}, {"ab", UNIT}}, {{"ab"}}, cross_entropy},
    {&sc_op_sigmoid_cross_entropy, {{"a", EXTREME}, {"a", UNIT}}, {{"a"}}, cross_entropy},
    {&sc_op_softmax_cross_entropy, {{"ac"}, {"a1", CLASSES}}, {{"a1"}}, class_entropy,
     .nonzero = "c"},
    {&sc_op_softmax_cross_entropy, {{"ac", EXTREME}, {"a1", CLASSES}}, {{"a1"}}, class_entropy,
     .nonzero = "c"},
    {&sc_op_square_error, {{"ab"}, {"ab"}}, {{"ab"}}, square_error},
    {&sc_op_sigmoid_cross_entropy, {{"ab"}, {"ab", IDS_I64, .high = 1.99}}, {{"ab"}}, cross_entropy},
    {&sc_op_softmax_cross_entropy, {{"ac", EXTREME}, {"a", CLASSES, AS_I64}}, {{"a1"}},
     class_entropy, .nonzero = "c"},
    {&sc_op_softmax_cross_entropy, {{"a2c"}, {"a2c", UNIT}}, {{"a21"}}, NULL,
     {SC_BOOL("soft_label", true)}},
    {&sc_op_cross_entropy, {{"ac", POSITIVE}, {"a1", CLASSES}}, {{"a1"}}, .nonzero = "c"},
    {&sc_op_cross_entropy, {{"ac", POSITIVE}, {"ac", UNIT}}, {{"a1"}}, NULL,
     {SC_BOOL("soft_label", true), SC_NUMBER("self_norm", 0.1)}, .nonzero = "c"},
    {&sc_op_log_loss, {{"ab", UNIT}, {"ab", UNIT}}, {{"ab"}}, NULL, {SC_NUMBER("eps", 0.01)}},
    {&sc_op_smooth_l1, {{"ab"}, {"ab"}}, {{"ab"}}, NULL, {SC_NUMBER("beta", 0.75)}},
    {&sc_op_modified_huber, {{"ab"}, {"ab", IDS_I32, .high = 1.99}}, {{"ab"}}},
    {&sc_op_squared_l2_distance, {{"ab"}, {"ab"}}, {{"a1"}}},
};

static const refusal refusals[] = {
    {"sigmoid_cross_entropy: Label has shape [2]", {&sc_op_sigmoid_cross_entropy, {{"21"}, {"2"}}}},
    {"softmax_cross_entropy: X has shape [3]", {&sc_op_softmax_cross_entropy, {{"3"}, {"31"}}}},
    {"softmax_cross_entropy: Label has shape [2, 3]; expected [2, 1]",
     {&sc_op_softmax_cross_entropy, {{"23"}, {"23"}}}},
    {"square_error: Label has shape [2]", {&sc_op_square_error, {{"21"}, {"2"}}}},
    {"square_error: Label is float64; expected float32 or integers",
     {&sc_op_square_error, {{"21"}, {"21", REALS, AS_F64}}}},
    {"cross_entropy: Label has shape [2, 1]; expected [2, 3]",
     {&sc_op_cross_entropy, {{"23"}, {"21"}}, .settings = {SC_BOOL("soft_label", true)}}},
    {"cross_entropy: Label has shape [3]; expected [2]",
     {&sc_op_cross_entropy, {{"23"}, {"3", IDS_I64}}}},
    {"squared_l2_distance: Y has shape [2, 4]", {&sc_op_squared_l2_distance, {{"23"}, {"24"}}}},
};
// clang-format on

const op_family losses_family = {CASES(cases), REFUSALS(refusals)};
