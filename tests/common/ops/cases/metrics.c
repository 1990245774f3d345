// Metrics of a batch.
#include "tests/common/ops/cases/cases.h"

REFERENCE(top_2_accuracy) {
    double hits = 0;
    for (size_t row = 0; row < t->a; row++) {
        size_t ahead = 0;
        for (size_t k = 0; k < t->c; k++)
            ahead += X[row * t->c + k] > X[row * t->c + (size_t)Y[row]];
        hits += ahead < 2;
    }
    return hits / (double)t->a;
}

REFERENCE(pairs_in_order) {
    double wins = 0;
    double pairs = 0;
    for (size_t p = 0; p < t->d; p++) {
        for (size_t n = 0; n < t->d; n++) {
            pairs += Y[p] > Y[n];
            wins += Y[p] > Y[n] ? (X[p] > X[n]) + 0.5 * (X[p] == X[n]) : 0;
        }
    }
    return wins / pairs;
}

static void two_more_rows(trial *t) {
    t->d = t->a + 2;
}

static void both_classes(const trial *t, sc_tensor *inputs) {
    set_element(&inputs[1], 0, 0);
    set_element(&inputs[1], 1, 1);
}

// clang-format off
static const op_case cases[] = {
    {&sc_op_accuracy, {{"ac"}, {"a", CLASSES, AS_I64}}, {{""}}, top_2_accuracy, {SC_INT("k", 2)},
     .nonzero = "ac", .on_cpu = true},
    {&sc_op_auc, {{"d1", CLASSES}, {"d1", CLASSES, .high = 1.99}}, {{""}}, pairs_in_order,
     .nonzero = "c", .on_cpu = true, .derive = two_more_rows, .adjust = both_classes},
};

static const refusal refusals[] = {
    {"accuracy: Label has shape [2, 3]; expected [2, 1]", {&sc_op_accuracy, {{"23"}, {"23"}}}},
    {"auc: X has shape [2, 2]; expected [2, 1]", {&sc_op_auc, {{"22"}, {"21"}}}},
    {"auc: Label has shape [3]; expected [2]", {&sc_op_auc, {{"21"}, {"3"}}}},
};
// clang-format on

const op_family metrics_family = {CASES(cases), REFUSALS(refusals)};
