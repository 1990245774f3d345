// What the operators that reach other processes refuse.
#include "tests/common/ops/cases/cases.h"

// clang-format off
static const refusal refusals[] = {
    {"prefetch: expected a table", {&sc_op_prefetch, {{"23"}, {"2", IDS_U64}}}},
    {"prefetch: a table's Ids must be uint64", {&sc_op_prefetch, {{"23", TABLE}, {"2", IDS_I64}}}},
    {"recv: Param is table", {&sc_op_recv, {{"23", TABLE}}}},
    {"send: Grad has shape", {&sc_op_send, {{"23"}, {"24"}}}},
};
// clang-format on

const op_family distribution_family = {REFUSALS(refusals)};
