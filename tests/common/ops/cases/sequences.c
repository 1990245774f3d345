// The operators of sequences and lists.
#include "tests/common/ops/cases/cases.h"

static size_t length_of(const trial *t, size_t i) {
    return (size_t)(t->offsets[i / t->b + 1] - t->offsets[i / t->b]);
}

REFERENCE(pool_sum) {
    return strided_sum(X + t->offsets[i / t->b] * t->b + i % t->b, length_of(t, i), t->b);
}

REFERENCE(pool_mean) {
    return length_of(t, i) ? pool_sum(t, i) / (double)length_of(t, i) : 0;
}

REFERENCE(pool_max) {
    double largest = length_of(t, i) ? -INFINITY : 0;
    for (size_t k = 0; k < length_of(t, i); k++)
        largest = fmax(largest, X[(t->offsets[i / t->b] + k) * t->b + i % t->b]);
    return largest;
}

// Of c rows of three lists, and vectors that are a wide. The field is the second.
static size_t list_length(const trial *t, size_t row) {
    return (size_t)Y[3 * row + 1];
}

// Gives the row of one of the field's items, and makes `item` count within its list.
static size_t row_of_item(const trial *t, size_t *item) {
    size_t row = 0;
    for (; *item >= list_length(t, row); row++)
        *item -= list_length(t, row);
    return row;
}

REFERENCE(list_select) {
    size_t item = i / t->a;
    size_t row = row_of_item(t, &item);
    return X[(t->offsets[3 * row + 1] + item) * t->a + i % t->a];
}

REFERENCE(list_expand) {
    return X[row_of_item(t, &(size_t){i / t->a}) * t->a + i % t->a];
}

REFERENCE(list_sum) {
    double total = 0;
    for (size_t item = 0; item < t->d; item++)
        if (row_of_item(t, &(size_t){item}) == i / t->a)
            total += X[item * t->a + i % t->a];
    return total;
}

REFERENCE(list_mean) {
    return list_sum(t, i) / fmax((double)list_length(t, i / t->a), 1);
}

static void with_contexts(trial *t) {
    t->d = 4 * t->b;
}

// Labels of d symbols in all, so that some are empty and some too long for their frames.
static void with_labels(trial *t) {
    t->d = t->a / 2;
}

#define LABELS(shape, type) \
    { shape, ID_SEQUENCES, type, 1, 3.99 }

// clang-format off
static const op_case cases[] = {
    {&sc_op_sequence_pool, {{"ab", SEQUENCES}}, {{"cb"}}, pool_sum, .nonzero = "c"},
    {&sc_op_sequence_pool, {{"ab", NESTED}}, {{"cb", SEQUENCES}}, pool_mean,
     {SC_CHOICE("mode", "mean")}, .nonzero = "c"},
    {&sc_op_sequence_pool, {{"ab", SEQUENCES}}, {{"cb"}}, pool_max, {SC_CHOICE("mode", "max")},
     .nonzero = "c"},
    {&sc_op_sequence_pool, {{"ab", NESTED}}, {{"2b"}}, NULL,
     {SC_CHOICE("mode", "sqrt"), SC_INT("level", 0)}, .nonzero = "c"},
    {&sc_op_sequence_pool, {{"ab", SEQUENCES}}, {{"cb"}}, NULL, {SC_CHOICE("mode", "first")},
     .nonzero = "c"},
    {&sc_op_sequence_pool, {{"ab", SEQUENCES}}, {{"cb"}}, NULL, {SC_CHOICE("mode", "last")},
     .nonzero = "c"},
    {&sc_op_sequence_softmax, {{"ab", NESTED}}, {{"ab", NESTED}}, .nonzero = "c"},
    {&sc_op_sequence_expand, {{"cb"}, {"a", ID_SEQUENCES, .high = 1}}, {{"ab", SEQUENCES}},
     .nonzero = "c"},
    {&sc_op_sequence_expand, {{"2b"}, {"a2", NESTED}}, {{"ab", NESTED}}, NULL, {SC_INT("level", 0)},
     .nonzero = "c"},
    {&sc_op_context_projection, {{"ab", SEQUENCES}}, {{"ad", SEQUENCES}}, NULL,
     {SC_INT("before", 2)}, .nonzero = "c", .derive = with_contexts},
    {&sc_op_ctc, {{"a5", SEQUENCES}, LABELS("d", AS_I32)}, {{"c1"}}, NULL,
     {SC_BOOL("zero_infinity", true)}, .nonzero = "c", .on_cpu = true, .derive = with_labels},
    {&sc_op_ctc_decode, {{"a3", NESTED}}, {{"?", NESTED, AS_I64}, {"?", .as = AS_I64}},
     .nonzero = "c", .on_cpu = true},
    {&sc_op_edit_distance, {LABELS("a", AS_I32), LABELS("b1", AS_I64)}, {{"c1", .as = AS_F32}},
     .nonzero = "c", .on_cpu = true},
    {&sc_op_list_select, {{"ba"}, {"c3", LENGTHS}}, {{"da"}}, list_select, {SC_INT("field", 1)},
     .nonzero = "c"},
    {&sc_op_list_take, {{"ba"}, {"c3", LENGTHS}}, {{"da", SEQUENCES}, {"?", .as = AS_I64}}, NULL,
     {SC_INT("field", 1)}, .nonzero = "c"},
    {&sc_op_list_expand, {{"ca"}, {"c3", LENGTHS}}, {{"da"}}, list_expand, {SC_INT("field", 1)},
     .nonzero = "c"},
    {&sc_op_list_pool, {{"da"}, {"c3", LENGTHS}}, {{"ca"}}, list_sum, {SC_INT("field", 1)},
     .nonzero = "c"},
    {&sc_op_list_pool, {{"da"}, {"c3", LENGTHS}}, {{"ca"}}, list_mean,
     {SC_INT("field", 1), SC_CHOICE("mode", "mean")}, .nonzero = "c"},
};

static const refusal refusals[] = {
    {"list_pool: Lengths must be int32, with a column for field 2",
     {&sc_op_list_pool, {{"53"}, {"32", LENGTHS}}, .settings = {SC_INT("field", 2)}}},
    {"list_expand: X has shape [5, 3]; expected [3, 3]",
     {&sc_op_list_expand, {{"53"}, {"32", LENGTHS}}}},
    {"sequence_pool: X has plain rows", {&sc_op_sequence_pool, {{"23"}}}},
    {"sequence_softmax: level is 1; for X it must be from -1 to 0",
     {&sc_op_sequence_softmax, {{"23", SEQUENCES}}, .settings = {SC_INT("level", 1)}}},
    {"context_projection: X has shape [2, 3, 4]; expected 2",
     {&sc_op_context_projection, {{"234", SEQUENCES}}}},
    {"ctc: X has shape [2, 3]; expected a column for the blank, 3",
     {&sc_op_ctc, {{"23", SEQUENCES}, {"2", ID_SEQUENCES}}, .settings = {SC_INT("blank", 3)}}},
    {"ctc: Label is float32; expected int32", {&sc_op_ctc, {{"23", SEQUENCES}, {"2", SEQUENCES}}}},
    {"edit_distance: X has shape [2, 2]; expected [?, 1]",
     {&sc_op_edit_distance, {{"22", ID_SEQUENCES}, {"2", ID_SEQUENCES}}}},
};
// clang-format on

const op_family sequences_family = {CASES(cases), REFUSALS(refusals)};
