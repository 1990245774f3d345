// Products of matrices, and their kin.
#include "tests/common/ops/cases/cases.h"

static double product(const trial *t, size_t i, size_t depth) {
    const double *row = X + i / t->c * depth;
    const double *column = Y + i % t->c;
    double total = 0;
    for (size_t k = 0; k < depth; k++)
        total += row[k] * column[k * t->c];
    return total;
}

REFERENCE(mul) {
    return product(t, i, t->b);
}

REFERENCE(mul_6_deep) {
    return product(t, i, 6);
}

static void odd_filter(trial *t) {
    t->d = (t->b - 1) / 2 * 2 + 1;
}

static void shorter_side(trial *t) {
    t->d = SC_MIN(t->b, t->c);
}

// Far from singular, though not without swapping rows.
static void heavy_antidiagonal(const trial *t, sc_tensor *inputs) {
    for (size_t row = 0; row < 2 * t->b; row++)
        set_element(&inputs[0], row * t->b + (t->b - 1 - row % t->b), 3.0 * (double)t->b);
}

// clang-format off
#define TRANSPOSE(x, y) {SC_BOOL("transpose_x", x), SC_BOOL("transpose_y", y)}, .product = true

static const op_case cases[] = {
    {&sc_op_matmul, {{"ab"}, {"bc"}}, {{"ac"}}, mul, .product = true},
    {&sc_op_matmul, {{"b"}, {"b"}}, {{""}}, .product = true},
    {&sc_op_matmul, {{"b"}, {"acb"}}, {{"ac"}}, NULL, TRANSPOSE(false, true)},
    {&sc_op_matmul, {{"a2b", SEQUENCES}, {"b"}}, {{"a2", SEQUENCES}}, .product = true,
     .nonzero = "c"},
    {&sc_op_matmul, {{"ab3"}, {"acb"}}, {{"a3c"}}, NULL, TRANSPOSE(true, true)},
    {&sc_op_matmul, {{"ab3"}, {"1bc"}}, {{"a3c"}}, NULL, TRANSPOSE(true, false)},
    {&sc_op_mul, {{"ab"}, {"bc"}}, {{"ac"}}, mul, .product = true},
    {&sc_op_mul, {{"ab"}, {"bc"}}, {{"ac"}}, mul, .product = true, .fixed = {435, 434, 211}},
    {&sc_op_mul, {{"a23", SEQUENCES}, {"6c"}}, {{"ac", SEQUENCES}}, mul_6_deep, .product = true,
     .nonzero = "c"},
    {&sc_op_mul, {{"a2b"}, {"bc"}}, {{"a2c"}}, mul, {SC_INT("leading_dims", 2)}, .product = true},
    {&sc_op_mul, {{"b", SEQUENCES}, {"bc"}}, {{"c"}}, mul, {SC_INT("leading_dims", 0)},
     .product = true, .nonzero = "c"},
    {&sc_op_cos_sim, {{"ab"}, {"ab"}}, {{"a1"}}, NULL, {SC_NUMBER("eps", 0.5)}},
    {&sc_op_cos_sim, {{"a2b", POSITIVE}, {"1b", POSITIVE}}, {{"a21"}}},
    {&sc_op_row_norm, {{"ab"}}, {{"ab"}}, NULL, {SC_NUMBER("eps", 0.5)}},
    {&sc_op_row_norm, {{"ab"}}, {{"ab"}}, NULL, {SC_INT("p", 1), SC_NUMBER("eps", 0.5)}},
    {&sc_op_circular_conv, {{"ab"}, {"ad"}}, {{"ab"}}, .nonzero = "b", .derive = odd_filter},
    {&sc_op_inverse, {{"2bb"}}, {{"2bb"}}, .product = true, .on_cpu = true,
     .adjust = heavy_antidiagonal},
    {&sc_op_set_diag, {{"abc"}, {"ad"}}, {{"abc"}}, .derive = shorter_side},
};

static const refusal refusals[] = {
    {"matmul: X has shape [2, 3] and Y has shape [4, 5]; expected as many columns",
     {&sc_op_matmul, {{"23"}, {"45"}}}},
    {"matmul: X has shape [2, 2, 3] and Y has shape [3, 3, 5]; expected batches of one shape",
     {&sc_op_matmul, {{"223"}, {"335"}}}},
    {"matmul: Y has shape []", {&sc_op_matmul, {{"23"}, {""}}}},
    {"mul: Y has shape [4, 5]; expected [3, ?]", {&sc_op_mul, {{"23"}, {"45"}}}},
    {"mul: X has shape [3]; expected at least 2", {&sc_op_mul, {{"3"}, {"35"}}}},
    {"mul: X has shape", {&sc_op_mul, {{"23"}, {"35"}}, .settings = {SC_INT("leading_dims", 99)}}},
    {"cos_sim: Y has shape [3, 3]; expected [2, 3]", {&sc_op_cos_sim, {{"23"}, {"33"}}}},
    {"cos_sim: Y has shape [1, 4]; expected [1, 3]", {&sc_op_cos_sim, {{"23"}, {"14"}}}},
    {"row_norm: p: found 3", {&sc_op_row_norm, {{"23"}}, .settings = {SC_INT("p", 3)}}},
    {"circular_conv: Y has shape [2, 2]; expected an odd", {&sc_op_circular_conv, {{"23"}, {"22"}}}},
    {"circular_conv: Y has shape [2, 5]", {&sc_op_circular_conv, {{"23"}, {"25"}}}},
    {"inverse: X has shape [2, 3]; expected [3, 3]", {&sc_op_inverse, {{"23"}}}},
    {"set_diag: Diagonal has shape [3]; expected [2]", {&sc_op_set_diag, {{"23"}, {"3"}}}},
};
// clang-format on

const op_family linear_family = {CASES(cases), REFUSALS(refusals)};
