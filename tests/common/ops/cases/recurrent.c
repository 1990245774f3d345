// LSTM and GRU. There are a rows of three inputs, in c sequences, and a state is b wide.
#include "tests/common/ops/cases/cases.h"

// The gates are d wide, what is saved e, and the peepholes f. A state of 17 fills any vector.
static void for_gru(trial *t) {
    t->b %= 18;
    t->d = 3 * t->b;
    t->e = 5 * t->b;
}

static void for_lstm(trial *t) {
    t->b %= 18;
    t->d = 4 * t->b;
    t->e = 7 * t->b;
    t->f = 3 * t->b;
}

// Larger weights would make the steps chaotic, and blow up the rounding.
// clang-format off
#define WEIGHTS {"d3"}, {"db", .low = -0.25, .high = 0.25}
#define GRU .nonzero = "c", .product = true, .derive = for_gru
#define LSTM .nonzero = "c", .product = true, .derive = for_lstm

static const op_case cases[] = {
    {&sc_op_gru, {{"a3", SEQUENCES}, WEIGHTS, {"d"}, {"d"}, {"cb"}},
     {{"ab", SEQUENCES}, {"cb"}, {"ae", SEQUENCES}}, NULL, {SC_BOOL("reverse", true)}, GRU},
    {&sc_op_gru_unit, {{"a3"}, WEIGHTS, {"d"}, {"d"}, {"ab"}}, {{"ab"}, {"ae"}}, GRU},
    {&sc_op_lstm, {{"a3", SEQUENCES}, WEIGHTS, {"d"}, {"d"}, {"cb"}, {"cb"}, {"f", UNIT}},
     {{"ab", SEQUENCES}, {"cb"}, {"cb"}, {"ae", SEQUENCES}}, NULL, {SC_NUMBER("cell_clip", 1.5)},
     LSTM},
    {&sc_op_lstm, {{"a3", NESTED}, WEIGHTS},
     {{"ab", NESTED}, {"cb", SEQUENCES}, {"cb", SEQUENCES}, {"ae", NESTED}}, NULL,
     {SC_BOOL("reverse", true)}, .fixed = {300, 5, 100}, LSTM},
    {&sc_op_lstm_unit, {{"a3"}, WEIGHTS, {"d"}, {"d"}, {"ab"}, {"ab"}}, {{"ab"}, {"ab"}, {"ae"}},
     .fixed = {35, 9, 1}, LSTM},
};

static const refusal refusals[] = {
    {"lstm: X has plain rows", {&sc_op_lstm, {{"53"}, {"83"}, {"82"}}}},
    {"lstm: WeightIh has shape [3, 8]; expected [8, 3]",
     {&sc_op_lstm, {{"53", SEQUENCES}, {"38"}, {"82"}}}},
    {"gru: WeightHh has shape [8, 2]; expected [6, 2]",
     {&sc_op_gru, {{"53", SEQUENCES}, {"63"}, {"82"}}}},
    {"gru_unit: H0 has shape [4, 2]; expected [5, 2]",
     {&sc_op_gru_unit, {{"53"}, {"63"}, {"62"}, {"6"}, {"6"}, {"42"}}}},
    {"lstm_unit: Peephole has shape [8]; expected [6]",
     {&sc_op_lstm_unit, {{"53"}, {"83"}, {"82"}, {"8"}, {"8"}, {"52"}, {"52"}, {"8"}}}},
};
// clang-format on

const op_family recurrent_family = {CASES(cases), REFUSALS(refusals)};
