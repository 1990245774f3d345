// The operators that take an index, but for the look-ups.
#include "tests/common/ops/cases/cases.h"

// clang-format off
#define SEGMENTS(mode) \
    {&sc_op_segment_reduce, {{"ab"}, {"a", IDS_I64, .high = 4.99}}, {{"6b"}}, NULL, \
     {SC_CHOICE("mode", mode), SC_INT("num_segments", 6)}, .on_cpu = true}

static const op_case cases[] = {
    {&sc_op_gather, {{"ab"}, {"b", ID_SEQUENCES}}, {{"bb", SEQUENCES}}, .nonzero = "ac"},
    {&sc_op_gather, {{"2ab"}, {"2cb", IDS_I32}}, {{"2cb"}}, NULL, {SC_INT("axis", -2)},
     .nonzero = "a"},
    {&sc_op_scatter_add, {{"ba2"}, {"c", IDS_U64}, {"bc2"}}, {{"ba2"}}, NULL, {SC_INT("axis", 1)},
     .nonzero = "a"},
    {&sc_op_gather_nd, {{"aa3"}, {"cb2", IDS_I64}}, {{"cb3"}}, .nonzero = "a"},
    {&sc_op_one_hot, {{"ab", IDS_I64, .high = 8.99}}, {{"ab9", REALS, AS_F32}}, NULL,
     {SC_INT("num_classes", 9)}},
    {&sc_op_sparse_to_dense, {{"a2", IDS_I32, .high = 2.99}, {"ab"}}, {{"34b"}}, NULL,
     {LIST("shape", 3, 4)}},
    {&sc_op_sparse_to_dense, {{"a", ID_SEQUENCES, .high = 4.99}, {"a"}}, {{"c5"}}, NULL,
     {LIST("shape", 5)}, .nonzero = "c"},
    {&sc_op_sparse_matmul, {{"b", ID_SEQUENCES}, {"aH"}, {"b"}}, {{"cH"}}, .nonzero = "ac",
     .on_cpu = true},
    SEGMENTS("mean"),
    SEGMENTS("max"),
};

static const refusal refusals[] = {
    {"gather: Index is float32; expected int32", {&sc_op_gather, {{"23"}, {"2"}}}},
    {"gather: Index has shape [4, 1]; expected [?] or [?, 3]",
     {&sc_op_gather, {{"23"}, {"41", IDS_I64}}}},
    {"gather: X has shape [2, 3], so there is no axis -3",
     {&sc_op_gather, {{"23"}, {"4", IDS_I64}}, .settings = {SC_INT("axis", -3)}}},
    {"scatter_add: Updates has shape [5, 3]; expected [4, 3]",
     {&sc_op_scatter_add, {{"23"}, {"4", IDS_I64}, {"53"}}}},
    {"gather_nd: Index has shape [4, 3]; expected a last size from 1 to the rank of X [2, 3]",
     {&sc_op_gather_nd, {{"23"}, {"43", IDS_I64}}}},
    {"gather_nd: Out would have more than 6", {&sc_op_gather_nd, {{"22222"}, {"2221", IDS_I64}}}},
    {"one_hot: num_classes must be set", {&sc_op_one_hot, {{"4", IDS_I64}}}},
    {"one_hot: Out cannot have the shape",
     {&sc_op_one_hot, {{"4", IDS_I64}}, .settings = {SC_INT("num_classes", INT64_MAX)}}},
    {"sparse_to_dense: Index has shape [4, 2]; expected a size in `shape` for each",
     {&sc_op_sparse_to_dense, {{"42", IDS_I64}, {"4"}}, .settings = {LIST("shape", 5)}}},
    {"sparse_to_dense: Values has shape [3]; expected [4]",
     {&sc_op_sparse_to_dense, {{"4", IDS_I64}, {"3"}}, .settings = {LIST("shape", 5)}}},
    {"sparse_to_dense: shape holds -1",
     {&sc_op_sparse_to_dense, {{"4", IDS_I64}, {"4"}}, .settings = {LIST("shape", -1)}}},
    {"sparse_matmul: Index has plain rows", {&sc_op_sparse_matmul, {{"4", IDS_I64}, {"32"}}}},
    {"sparse_matmul: Values has shape [5]; expected [4]",
     {&sc_op_sparse_matmul, {{"4", ID_SEQUENCES}, {"32"}, {"5"}}}},
    {"segment_reduce: Index has shape [3]; expected [2]",
     {&sc_op_segment_reduce, {{"23"}, {"3", IDS_I64}}}},
    {"lookup_table: expected a matrix or table, and integer Ids",
     {&sc_op_lookup_table, {{"42"}, {"2", REALS, AS_BOOL}}}},
};
// clang-format on

const op_family indexing_family = {CASES(cases), REFUSALS(refusals)};
