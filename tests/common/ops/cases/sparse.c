// Look-ups, and the other operators of sparse rows.
#include "tests/common/ops/cases/cases.h"

REFERENCE(lookup) {
    return X[(size_t)Y[i / t->b] * t->b + i % t->b];
}

REFERENCE(lookup_8_and_1) {
    return t->output == 0 ? X[(size_t)Y[i / 8] * 9 + i % 8] : X[(size_t)Y[i] * 9 + 8];
}

// Of W [a, 27] and Ids [b, c]: 18 columns are paired, 8 summed, and 1 is looked up.
REFERENCE(pooled_lookup) {
    long double total = 0;
    const double *ids = Y + (t->output == 0 ? i : i / 8) * t->c;
    for (size_t f = 0; f < t->c && t->output == 0; f++)
        for (size_t g = 0; g < f; g++)
            for (size_t k = 0; k < 18; k++)
                total += X[(size_t)ids[f] * 27 + k] * X[(size_t)ids[g] * 27 + k];
    for (size_t f = 0; f < t->c && t->output == 1; f++)
        total += X[(size_t)ids[f] * 27 + 18 + i % 8];
    return t->output == 2 ? X[(size_t)Y[i] * 27 + 26] : (double)total;
}

// Of W [a, 20], b ids, and c rows of four lists. The sections are 19 and 1 wide.
#define LIST_POOLS SC_POOL_SUM, SC_POOL_MEAN, SC_POOL_MAX, SC_POOL_SUM
#define LIST_PAIRS 1, 0, 0, 1

static double scaled(const trial *t, int64_t id, size_t column) {
    return X[(size_t)Y[id] * 20 + column] * t->in[2][id];
}

static double pooled_list(const trial *t, size_t list, size_t column) {
    int64_t first = t->offsets[list];
    int64_t end = t->offsets[list + 1];
    double total = 0;
    double largest = -INFINITY;
    for (int64_t id = first; id < end; id++) {
        total += scaled(t, id, column);
        largest = fmax(largest, scaled(t, id, column));
    }
    double pooled[] = {total, total / (double)(end - first), largest};
    return first < end ? pooled[(int[]){LIST_POOLS}[list % 4]] : 0;
}

REFERENCE(lookup_lists) {
    if (t->output < 2)
        return t->output == 0 ? pooled_list(t, i / 19, i % 19) : pooled_list(t, i, 19);
    long double total = 0;
    for (size_t list = 4 * i; list < 4 * i + 4; list++)
        for (int64_t f = t->offsets[list]; f < t->offsets[list + 1]; f++)
            for (int64_t g = t->offsets[list]; g < f; g++)
                for (size_t k = 0; k < 19; k++)
                    total += (int[]){LIST_PAIRS}[list % 4] * scaled(t, f, k) * scaled(t, g, k);
    return (double)total;
}

REFERENCE(sum) {
    double total = 0;
    for (size_t k = 0; t->in[k]; k++)
        total += t->in[k][i];
    return total;
}

REFERENCE(all_pairs) {
    const double *fields = X + i * t->b * t->c;
    long double total = 0;
    for (size_t f = 0; f < t->b; f++)
        for (size_t g = 0; g < f; g++)
            for (size_t k = 0; k < t->c; k++)
                total += fields[f * t->c + k] * fields[g * t->c + k];
    return (double)total;
}

// Of five fields, which make ten pairs.
REFERENCE(each_pair) {
    const double *fields = X + i / 10 * 5 * t->c;
    size_t f = 1;
    size_t g = i % 10;
    for (; g >= f; f++)
        g -= f;
    long double total = 0;
    for (size_t k = 0; k < t->c; k++)
        total += fields[f * t->c + k] * fields[g * t->c + k];
    return (double)total;
}

// clang-format off
#define POOLED_LOOKUP(sparse, ...) \
    {&sc_op_pooled_lookup, {{"aR"}, {"bc", IDS_I32}}, {{"b1"}, {"b8"}, {"bc1"}}, pooled_lookup, \
     {LIST("sections", 18, 8, 1), LIST("paired", 0), LIST("summed", 1), SC_BOOL("sparse", sparse)}, \
     .nonzero = "a", __VA_ARGS__}
#define LOOKUP_LISTS(sparse, ...) \
    {&sc_op_lookup_lists, {{"aK"}, {"b", IDS_I32}, {"b", UNIT}, {"c4", LENGTHS}}, \
     {{"c4J"}, {"c41"}, {"c1"}}, lookup_lists, \
     {LIST("sections", 19, 1), LIST("pools", LIST_POOLS), LIST("pairs", LIST_PAIRS), \
      SC_BOOL("sparse", sparse)}, .nonzero = "ac", __VA_ARGS__}
#define LISTS(ids, values, lengths, holds, ...) \
    {&sc_op_lookup_lists, {{"42"}, {ids, IDS_I32}, {values}, {lengths, holds}}, __VA_ARGS__}
#define TWO_SUMS .settings = {LIST("pools", 0, 0)}

static const op_case cases[] = {
    {&sc_op_lookup_table, {{"ab"}, {"c", IDS_I32}}, {{"cb"}}, lookup, .nonzero = "ab"},
    {&sc_op_lookup_table, {{"ab"}, {"c2", IDS_U64}}, {{"c2b"}}, lookup, {SC_BOOL("sparse", false)},
     .nonzero = "ab"},
    {&sc_op_lookup_table, {{"a9"}, {"b", ID_SEQUENCES}}, {{"b8", SEQUENCES}, {"b1", SEQUENCES}},
     lookup_8_and_1, {LIST("sections", 8, 1)}, .nonzero = "ac"},
    POOLED_LOOKUP(true, ),
    POOLED_LOOKUP(false, ),
    // Each of three rows has several whole chunks of a GPU's segment sum, and a rest.
    POOLED_LOOKUP(false, .fixed = {3, 90, 7}),
    LOOKUP_LISTS(true, ),
    LOOKUP_LISTS(false, ),
    LOOKUP_LISTS(false, .fixed = {5, 200, 6}),
    {&sc_op_lookup_lists, {{"aK"}, {"b", IDS_U64}, {"b"}, {"c4", LENGTHS}}, {{"c4J"}, {"c41"}},
     lookup_lists, {LIST("sections", 19, 1), LIST("pools", LIST_POOLS), SC_BOOL("sparse", false)},
     .nonzero = "ac"},
    {&sc_op_sum, {{"ab"}}, {{"ab"}}, sum},
    {&sc_op_sum, {{"ab"}, {"ab"}, {"ab"}}, {{"ab"}}, sum},
    {&sc_op_sum, {{"ab", SPARSE}, {"ab"}, {"ab", SPARSE}}, {{"ab"}}, sum},
    {&sc_op_sum, {{"ab", SPARSE}, {"ab", SPARSE}, {"ab", SPARSE}}, {{"ab", SPARSE}}, sum},
    {&sc_op_fm_interaction, {{"abc"}}, {{"a1"}}, all_pairs},
    {&sc_op_dot_interaction, {{"a5c"}}, {{"aA"}}, each_pair},
};

static const refusal refusals[] = {
    {"lookup_table: W has shape [4]; expected 2", {&sc_op_lookup_table, {{"4"}, {"2", IDS_I32}}}},
    {"lookup_table: expected a matrix or table, and integer Ids",
     {&sc_op_lookup_table, {{"42"}, {"2"}}}},
    {"lookup_table: expected a matrix or table",
     {&sc_op_lookup_table, {{"42", SPARSE}, {"2", IDS_I32}}}},
    {"lookup_table: Ids has shape", {&sc_op_lookup_table, {{"42"}, {"111111", IDS_I32}}}},
    {"lookup_table: sections must divide the width of W",
     {&sc_op_lookup_table, {{"45"}, {"2", IDS_I32}}, {{""}, {""}},
      .settings = {LIST("sections", 3, 1)}}},
    {"lookup_table: sections must divide the width of W",
     {&sc_op_lookup_table, {{"45"}, {"2", IDS_I32}}, {{""}, {""}},
      .settings = {LIST("sections", 6, -1)}}},
    {"lookup_table: sections must divide the width of W",
     {&sc_op_lookup_table, {{"45"}, {"2", IDS_I32}}, {{""}}, .settings = {LIST("sections", 4, 1)}}},
    {"lookup_lists: Ids has shape [5, 1]", LISTS("51", "51", "32", LENGTHS, TWO_SUMS)},
    {"lookup_lists: Values has shape [4]; expected [5]", LISTS("5", "4", "32", LENGTHS, TWO_SUMS)},
    {"lookup_lists: Lengths must be int32", LISTS("5", "5", "32", IDS_I64, TWO_SUMS)},
    {"lookup_lists: Lengths has shape [3, 3]", LISTS("5", "5", "33", LENGTHS, TWO_SUMS)},
    {"lookup_lists: each of pools must be",
     LISTS("5", "5", "32", LENGTHS, .settings = {LIST("pools", 0, 3)})},
    {"lookup_lists: sections must divide",
     LISTS("5", "5", "32", LENGTHS, .settings = {LIST("pools", 0, 0), LIST("pairs", 1, 1)})},
    {"lookup_lists: pairs must have a flag for each of the 2 fields",
     LISTS("5", "5", "32", LENGTHS, {{""}, {""}},
           .settings = {LIST("pools", 0, 0), SC_INTS("pairs", (const int64_t[]){1}, 1)})},
    {"sum: X has shape [2, 4]; expected [2, 3]", {&sc_op_sum, {{"23"}, {"24"}}}},
    {"sum: X has shape", {&sc_op_sum, {{"23"}, {"24", SPARSE}}}},
    {"sum: X must be dense tensors or sparse rows", {&sc_op_sum, {{"23", TABLE}}}},
    {"fm_interaction: X has shape [2, 3]; expected 3", {&sc_op_fm_interaction, {{"23"}}}},
    {"dot_interaction: X has shape [2, 3]; expected 3", {&sc_op_dot_interaction, {{"23"}}}},
};
// clang-format on

const op_family sparse_family = {CASES(cases), REFUSALS(refusals)};
