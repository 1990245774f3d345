// Activations.
#include "kernels/cpu/levels.h"
#include "tests/common/ops/cases/cases.h"

REFERENCE(corrected) {
    return X[i] + log(setting(t, "rate"));
}

REFERENCE(relu) {
    return fmax(X[i], 0);
}

REFERENCE(sigmoid) {
    return (1 + tanh(X[i] / 2)) / 2;
}

REFERENCE(softmax) {
    const double *row = X + i / t->c * t->c;
    double total = 0;
    for (size_t k = 0; k < t->c; k++)
        total += exp(row[k] - X[i]);
    return 1 / total;
}

// The mask is where the stream's uniform noise, taken from 0 to 1, is above the rate.
REFERENCE(dropout) {
    double noise = 0;
    sc_math_f64_portable.uniform(1, sc_random(t->random, (uint64_t)setting(t, "seed")), i, 1,
                                 &noise);
    return (noise + 1) / 2 > setting(t, "rate") ? X[i] / (1 - setting(t, "rate")) : 0;
}

// clang-format off
static const op_case cases[] = {
    {&sc_op_softmax, {{"abc"}}, {{"abc"}}, softmax},
    {&sc_op_softmax, {{"ac", EXTREME}}, {{"ac"}}, softmax},
    {&sc_op_relu, {{"ab"}}, {{"ab"}}, relu},
    {&sc_op_sigmoid, {{"ab"}}, {{"ab"}}, sigmoid},
    {&sc_op_sigmoid, {{"a", EXTREME}}, {{"a"}}, sigmoid},
    {&sc_op_dropout, {{"ab"}}, {{"ab"}}, dropout, {SC_NUMBER("rate", 0.25), SC_INT("seed", 7)}},
    {&sc_op_dropout, {{"ab"}}, {{"ab"}}, identity, {SC_BOOL("training", false)}},
    {&sc_op_prior_correction, {{"ab"}}, {{"ab"}}, identity, {SC_NUMBER("rate", 0.1)}},
    {&sc_op_prior_correction, {{"ab"}}, {{"ab"}}, corrected,
     {SC_NUMBER("rate", 0.1), SC_BOOL("training", false)}},
    {&sc_op_softmax, {{"abc"}}, {{"abc"}}, .settings = {SC_INT("axis", 1)}},
    {&sc_op_log_softmax, {{"ac", EXTREME}}, {{"ac"}}},
    {&sc_op_log_softmax, {{"abc"}}, {{"abc"}}, .settings = {SC_INT("axis", -2)}},
    {&sc_op_tanh, {{"ab", SEQUENCES}}, {{"ab", SEQUENCES}}, .nonzero = "c"},
    {&sc_op_scaled_tanh, {{"ab"}}, {{"ab"}}},
    {&sc_op_softrelu, {{"ab"}}, {{"ab"}}, .settings = {SC_NUMBER("threshold", 1.5)}},
    {&sc_op_exp, {{"ab"}}, {{"ab"}}},
    {&sc_op_log, {{"ab", POSITIVE}}, {{"ab"}}},
    {&sc_op_sqrt, {{"ab", POSITIVE}}, {{"ab"}}},
    {&sc_op_square, {{"ab"}}, {{"ab"}}},
    {&sc_op_abs, {{"ab"}}, {{"ab"}}},
    {&sc_op_prelu, {{"a3c"}, {"3"}}, {{"a3c"}}},
    {&sc_op_prelu, {{"a"}, {"1"}}, {{"a"}}},
    {&sc_op_maxout, {{"a6c", SEQUENCES}}, {{"a2c", SEQUENCES}}, .settings = {SC_INT("groups", 3)},
     .nonzero = "c"},
};

static const refusal refusals[] = {
    {"prior_correction: rate must be above 0",
     {&sc_op_prior_correction, {{"23"}}, .settings = {SC_NUMBER("rate", 0)}}},
    {"relu: X is sparse_rows; expected a dense", {&sc_op_relu, {{"23", SPARSE}}}},
    {"tanh: X is int32; expected float32 or float64", {&sc_op_tanh, {{"2", IDS_I32}}}},
    {"softmax: X has shape [], so there is no axis -1", {&sc_op_softmax, {{""}}}},
    {"prelu: Weight has shape [2]; expected [3]", {&sc_op_prelu, {{"23"}, {"2"}}}},
    {"prelu: X has shape [2], so there is no axis 1", {&sc_op_prelu, {{"2"}, {"2"}}}},
    {"maxout: groups must divide the size of X [2, 3]", {&sc_op_maxout, {{"23"}}}},
};
// clang-format on

const op_family activations_family = {CASES(cases), REFUSALS(refusals)};
