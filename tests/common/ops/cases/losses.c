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
};

static const refusal refusals[] = {
    {"sigmoid_cross_entropy: Label has shape [2]", {&sc_op_sigmoid_cross_entropy, {{"21"}, {"2"}}}},
    {"softmax_cross_entropy: X has shape [3]", {&sc_op_softmax_cross_entropy, {{"3"}, {"31"}}}},
    {"softmax_cross_entropy: Label has shape [2, 3]; expected [2, 1]",
     {&sc_op_softmax_cross_entropy, {{"23"}, {"23"}}}},
    {"square_error: Label has shape [2]", {&sc_op_square_error, {{"21"}, {"2"}}}},
};
// clang-format on

const op_family losses_family = {CASES(cases), REFUSALS(refusals)};
