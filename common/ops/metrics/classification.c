// How well a batch's scores pick or rank its classes. These count on the host, in float64.
#include <stdlib.h>

#include "common/ops/linear/rows.h"
#include "common/ops/losses/labels.h"

static sc_status widen(const sc_call *call, size_t count, const void *reals, double **wide) {
    SC_TRY(SC_ARENA_NEW(&call->scratch->arena, *wide, count));
    call->math->to_float64(count, reals, *wide);
    return SC_OK;
}

static void type_result(const sc_call *call) {
    *sc_out(call, 0) = (sc_tensor){.dtype = sc_in(call, X)->dtype};
}

static void give_ratio(const sc_call *call, double part, double whole) {
    call->math->fill(1, whole > 0 ? part / whole : NAN, sc_out(call, 0)->data);
}

static sc_status infer_accuracy(const sc_call *call) {
    SC_TRY(sc_expect_classes(call));
    type_result(call);
    return SC_OK;
}

// Of classes that tie, the first comes first. NaN is never right.
static bool is_among_best(size_t k, size_t classes, const double *scores, size_t label) {
    size_t ahead = 0;
    for (size_t j = 0; j < classes; j++)
        ahead += j < label ? !(scores[j] < scores[label]) : !(scores[j] <= scores[label]);
    return ahead < k && !isnan(scores[label]);
}

static sc_status run_accuracy(const sc_call *call) {
    const sc_tensor *x = sc_in(call, X);
    size_t classes = (size_t)x->shape.dims[sc_last_axis(x)];
    size_t rows = sc_elements(sc_in(call, LABEL));
    const uint32_t *labels = NULL;
    double *scores = NULL;
    SC_TRY(sc_read_index(call, LABEL, classes, &labels));
    SC_TRY(widen(call, sc_elements(x), x->data, &scores));
    size_t hits = 0;
    for (size_t r = 0; r < rows; r++)
        hits += is_among_best((size_t)sc_attr_of(call, 0)->integer, classes, scores + r * classes,
                              labels[r]);
    give_ratio(call, (double)hits, (double)rows);
    return SC_OK;
}

static sc_status infer_auc(const sc_call *call) {
    SC_TRY(sc_expect_rank(call, X, 1, 2));
    sc_shape column = SC_SHAPE(sc_in(call, X)->shape.dims[0], 1);
    if (sc_in(call, X)->shape.rank == 2)
        SC_TRY(sc_expect_shape(call, X, sc_in(call, X), column));
    column.rank -= sc_in(call, LABEL)->shape.rank == 1;
    SC_TRY(sc_expect_labels(call, column));
    type_result(call);
    return SC_OK;
}

typedef struct {
    double score;
    uint32_t label;
} scored;

static int by_score(const void *first, const void *second) {
    const scored *a = first;
    const scored *b = second;
    return (a->score > b->score) - (a->score < b->score);
}

static sc_status run_auc(const sc_call *call) {
    size_t count = sc_elements(sc_in(call, X));
    const uint32_t *labels = NULL;
    double *scores = NULL;
    scored *rows = NULL;
    SC_TRY(sc_read_index(call, LABEL, 2, &labels));
    SC_TRY(widen(call, count, sc_in(call, X)->data, &scores));
    SC_TRY(SC_ARENA_NEW(&call->scratch->arena, rows, count));
    bool ordered = count > 0;
    for (size_t i = 0; i < count; i++) {
        rows[i] = (scored){scores[i], labels[i]};
        ordered &= !isnan(scores[i]);
    }
    if (ordered)
        qsort(rows, count, sizeof *rows, by_score);
    double wins = 0;      // pairs in which the positive is ahead
    double negatives = 0; // so far
    for (size_t first = 0, end = 0; ordered && first < count; first = end) {
        double tied[2] = {0};
        for (; end < count && rows[end].score == rows[first].score; end++)
            tied[rows[end].label]++;
        wins += tied[1] * (negatives + tied[0] / 2);
        negatives += tied[0];
    }
    give_ratio(call, wins, negatives * ((double)count - negatives));
    return SC_OK;
}

const sc_op_def sc_op_accuracy = {
    .name = "accuracy",
    .doc = "The share of the rows of X [..., classes] whose class Label is among their `k` highest "
           "scores. Of those that tie, the first is highest.",
    .inputs = {{"X", SC_SLOT_NO_GRAD}, {"Label", SC_INDEX}},
    .outputs = {{"Out"}},
    .attrs = {{"k", SC_TYPE_INT, {.integer = 1}, 1, INFINITY}},
    .infer = infer_accuracy,
    .kernels = {{SC_CPU, SC_F32, run_accuracy}, {SC_CPU, SC_F64, run_accuracy}},
};

const sc_op_def sc_op_auc = {
    .name = "auc",
    .doc = "The exact area under the ROC curve of a batch's scores X, for a Label of 0 or 1. It is "
           "NaN unless there are both.",
    .inputs = {{"X", SC_SLOT_NO_GRAD}, {"Label", SC_INDEX}},
    .outputs = {{"Out"}},
    .infer = infer_auc,
    .kernels = {{SC_CPU, SC_F32, run_auc}, {SC_CPU, SC_F64, run_auc}},
};
