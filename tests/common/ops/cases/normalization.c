// Normalisation.
#include "tests/common/ops/cases/cases.h"

REFERENCE(batch_norm) {
    size_t column = i % t->b;
    double rows = (double)t->a;
    double mean = t->in[3][column];
    double variance = t->in[4][column];
    if (setting(t, "training")) {
        mean = strided_sum(X + column, t->a, t->b) / fmax(rows, 1);
        variance = 0;
        for (size_t row = 0; row < t->a; row++)
            variance += pow(X[row * t->b + column] - mean, 2) / rows;
    }
    switch (t->output) {
    case 0:
        return (X[i] - mean) / sqrt(variance + setting(t, "eps")) * Y[column] + t->in[2][column];
    case 1:
        return i < t->b ? mean : variance;
    case 2:
        return rows * mean;
    default:
        return rows * variance * (rows > 1 && setting(t, "training") ? rows / (rows - 1) : 1);
    }
}

static void few_rows(trial *t) {
    t->a %= 4;
}

// clang-format off
static const op_case cases[] = {
    {&sc_op_batch_norm, {{"ab"}, {"b"}, {"b"}, {"b"}, {"b", UNIT}}, {{"ab"}, {"2b"}, {"b"}, {"b"}},
     batch_norm, {SC_NUMBER("eps", 0.01), SC_BOOL("training", true)}},
    {&sc_op_batch_norm, {{"ab"}, {"b"}, {"b"}, {"b"}, {"b", UNIT}}, {{"ab"}, {"2b"}, {"b"}, {"b"}},
     batch_norm, {SC_NUMBER("eps", 1e-5), SC_BOOL("training", false)}},
    {&sc_op_layer_norm, {{"ab"}, {"b"}, {"b"}}, {{"ab"}}, NULL, {SC_NUMBER("eps", 0.01)}},
    {&sc_op_layer_norm, {{"a3b"}}, {{"a3b"}}, NULL, {SC_INT("axis", 1)}},
    {&sc_op_batch_norm, {{"ab3"}, {"b"}, {"b"}, {"b"}, {"b", UNIT}},
     {{"ab3"}, {"2b"}, {"b"}, {"b"}}, NULL, {SC_NUMBER("eps", 0.01)}, .derive = few_rows},
    {&sc_op_batch_norm, {{"23242"}, {"3"}, {"3"}, {"3"}, {"3", POSITIVE}},
     {{"23242"}, {"23"}, {"3"}, {"3"}}, NULL, {SC_BOOL("training", false)}, .fixed = {1}},
    // More pixels than one part holds.
    {&sc_op_batch_norm, {{"3EDZ"}, {"Z"}, {"Z"}, {"Z"}, {"Z", UNIT}},
     {{"3EDZ"}, {"2Z"}, {"Z"}, {"Z"}}, NULL, {SC_CHOICE("layout", "NHWC")}, .fixed = {1}},
    {&sc_op_lrn, {{"ab21"}}, {{"ab21"}}, NULL, {SC_NUMBER("alpha", 0.5), SC_INT("size", 3)},
     .derive = few_rows},
    {&sc_op_lrn, {{"237"}}, {{"237"}}, NULL,
     {SC_CHOICE("layout", "NHWC"), SC_INT("size", 4), SC_NUMBER("alpha", 2), SC_NUMBER("k", 2)},
     .fixed = {1}},
};

static const refusal refusals[] = {
    {"batch_norm: X has shape", {&sc_op_batch_norm, {{"3"}, {"3"}, {"3"}, {"3"}, {"3"}}}},
    {"batch_norm: Scale has shape [4]; expected [3]",
     {&sc_op_batch_norm, {{"234"}, {"4"}, {"4"}, {"4"}, {"4"}}}},
    {"lrn: X has shape [2, 3]; expected at least 3", {&sc_op_lrn, {{"23"}}}},
    {"lrn: size is 0", {&sc_op_lrn, {{"234"}}, .settings = {SC_INT("size", 0)}}},
    {"batch_norm: Variance has shape", {&sc_op_batch_norm, {{"23"}, {"3"}, {"3"}, {"3"}, {"2"}}}},
    {"layer_norm: Bias has shape [2]; expected [3]", {&sc_op_layer_norm, {{"23"}, {"3"}, {"2"}}}},
    {"layer_norm: X has shape [2, 3], so there is no axis 2",
     {&sc_op_layer_norm, {{"23"}}, .settings = {SC_INT("axis", 2)}}},
};
// clang-format on

const op_family normalization_family = {CASES(cases), REFUSALS(refusals)};
