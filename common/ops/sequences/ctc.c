// Connectionist temporal classification: its loss, its decoding, and the distance that scores it.
//
// All three run on the host. The loss is worked out in float64, whatever the dtype.
#include <inttypes.h>

#include "common/ops/op.h"
#include "common/ops/sequences/levels.h"
#include "kernels/cpu/alignment.h"

enum { X, LABEL, OUT_GRAD };

enum { BLANK, ZERO_INFINITY };

static size_t count_of(const sc_tensor *x) {
    return (size_t)x->lod.counts[x->lod.levels - 1];
}

static const int64_t *offsets_of(const sc_tensor *x) {
    return x->lod.offsets[x->lod.levels - 1];
}

static size_t length_of(const sc_tensor *x, size_t sequence) {
    return (size_t)(offsets_of(x)[sequence + 1] - offsets_of(x)[sequence]);
}

static sc_status check_symbols(const sc_call *call, int slot) {
    const sc_tensor *x = sc_in(call, slot);
    if (x->dtype != SC_I32 && x->dtype != SC_I64 && x->dtype != SC_U64)
        return sc_fail(SC_INVALID, "%s is %s; expected int32, int64 or uint64",
                       call->op->def->inputs[slot].name, sc_dtype_names[x->dtype]);
    return sc_expect_shape(call, slot, x,
                           x->shape.rank > 1 ? SC_SHAPE(SC_ANY, 1) : SC_SHAPE(SC_ANY));
}

static sc_status symbols_of(const sc_call *call, int slot, const int64_t **symbols) {
    const sc_tensor *x = sc_in(call, slot);
    *symbols = x->data;
    if (x->dtype != SC_I32)
        return SC_OK;
    int64_t *wide = NULL;
    SC_TRY(SC_ARENA_NEW(&call->scratch->arena, wide, sc_height(x)));
    for (size_t i = 0; i < sc_height(x); i++)
        wide[i] = ((const int32_t *)x->data)[i];
    *symbols = wide;
    return SC_OK;
}

// The result has a number for each pair of sequences.
static sc_status infer_pairs(const sc_call *call, sc_dtype dtype) {
    SC_TRY(check_symbols(call, LABEL));
    const sc_tensor *x = sc_in(call, X);
    if (call->context && count_of(x) != count_of(sc_in(call, LABEL)))
        return sc_fail(SC_INVALID, "Label has %zu sequences; expected %zu, as X has",
                       count_of(sc_in(call, LABEL)), count_of(x));
    sc_tensor *out = sc_out(call, 0);
    *out = (sc_tensor){.dtype = dtype, .shape = SC_SHAPE(SC_ANY, 1), .lod = x->lod};
    sc_row_for_each_sequence(out, x->lod.levels - 1);
    return SC_OK;
}

static sc_status check_logits(const sc_call *call) {
    SC_TRY(sc_expect_rank(call, X, 2, 2));
    const sc_shape *shape = &sc_in(call, X)->shape;
    int64_t blank = sc_attr_of(call, BLANK)->integer;
    if (shape->dims[1] != SC_ANY && blank >= shape->dims[1])
        return sc_fail(SC_INVALID, "X has shape %s; expected a column for the blank, %" PRId64,
                       sc_shape_text(shape).text, blank);
    return SC_OK;
}

// ---- The loss

static sc_status infer_loss(const sc_call *call) {
    SC_TRY(check_logits(call));
    return infer_pairs(call, sc_in(call, X)->dtype);
}

static sc_status infer_loss_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_ctc);
}

typedef struct {
    sc_ctc *sequences;
    double *logits; // of them all
    double *losses; // or their gradients
    bool zero_infinity;
} batch;

static sc_status check_label(const sc_ctc *ctc, size_t sequence) {
    for (size_t i = 0; i < ctc->symbols; i++)
        if ((uint64_t)ctc->label[i] >= ctc->classes || ctc->label[i] == ctc->blank)
            return sc_fail(SC_INVALID,
                           "Label has %" PRId64 " in sequence %zu; expected a class from 0 to %zu "
                           "other than the blank, %" PRId64,
                           ctc->label[i], sequence, ctc->classes - 1, ctc->blank);
    return SC_OK;
}

static sc_status describe(const sc_call *call, batch *b) {
    const sc_tensor *x = sc_in(call, X);
    const sc_tensor *label = sc_in(call, LABEL);
    sc_arena *arena = &call->scratch->arena;
    const int64_t *symbols = NULL;
    *b = (batch){.zero_infinity = sc_attr_of(call, ZERO_INFINITY)->integer};
    SC_TRY(symbols_of(call, LABEL, &symbols));
    SC_TRY(SC_ARENA_NEW(arena, b->sequences, count_of(x)));
    SC_TRY(SC_ARENA_NEW(arena, b->losses, count_of(x)));
    SC_TRY(SC_ARENA_NEW(arena, b->logits, sc_elements(x)));
    call->math->to_float64(sc_elements(x), x->data, b->logits);
    for (size_t s = 0; s < count_of(x); s++) {
        sc_ctc *ctc = &b->sequences[s];
        *ctc = (sc_ctc){.frames = length_of(x, s),
                        .classes = sc_width(x),
                        .symbols = length_of(label, s),
                        .label = symbols + offsets_of(label)[s],
                        .blank = sc_attr_of(call, BLANK)->integer,
                        .logits = b->logits + (size_t)offsets_of(x)[s] * sc_width(x)};
        SC_TRY(check_label(ctc, s));
        SC_TRY(SC_ARENA_NEW(arena, ctc->lattice, sc_ctc_room(ctc->frames, ctc->symbols)));
    }
    return SC_OK;
}

static sc_status find_loss(void *context, size_t sequence, const sc_worker *worker) {
    const batch *b = context;
    double loss = sc_ctc_loss(&b->sequences[sequence]);
    b->losses[sequence] = b->zero_infinity && loss == INFINITY ? 0 : loss;
    return SC_OK;
}

static sc_status find_slopes(void *context, size_t sequence, const sc_worker *worker) {
    const batch *b = context;
    sc_ctc_grad(&b->sequences[sequence], b->losses[sequence]);
    return SC_OK;
}

static sc_status run_loss(const sc_call *call) {
    const sc_tensor *out = sc_out(call, 0);
    batch b;
    SC_TRY(describe(call, &b));
    SC_TRY(sc_parallel_for(call->context->worker, sc_height(out), find_loss, &b));
    call->math->from_float64(sc_height(out), b.losses, out->data);
    return SC_OK;
}

static sc_status run_loss_grad(const sc_call *call) {
    const sc_tensor *dloss = sc_in(call, OUT_GRAD);
    batch b;
    SC_TRY(describe(call, &b));
    call->math->to_float64(sc_height(dloss), dloss->data, b.losses);
    SC_TRY(sc_parallel_for(call->context->worker, sc_height(dloss), find_slopes, &b));
    call->math->from_float64(sc_elements(sc_out(call, 0)), b.logits, sc_out(call, 0)->data);
    return SC_OK;
}

// clang-format off
#define SYMBOLS (SC_SLOT_SEQUENCE | SC_SLOT_OWN_DTYPE | SC_SLOT_NO_GRAD)
#define LOSS_ATTRS {SC_ATTR_COUNT("blank", 0), SC_ATTR_BOOL("zero_infinity", false)}
#define HOST_KERNELS(run) {{SC_CPU, SC_F32, run}, {SC_CPU, SC_F64, run}}
// clang-format on

const sc_op_def sc_op_ctc = {
    .name = "ctc",
    .doc = "The CTC loss of each sequence of logits in X, for its sequence of classes in Label. "
           "With too few rows for its label it is infinite, or with `zero_infinity` 0, and has "
           "a gradient of zeros.",
    .inputs = {{"X", SC_SLOT_SEQUENCE}, {"Label", SYMBOLS}},
    .outputs = {{"Out"}},
    .attrs = LOSS_ATTRS,
    .infer = infer_loss,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_ctc_grad,
    .kernels = HOST_KERNELS(run_loss),
};

const sc_op_def sc_op_ctc_grad = {
    .name = "ctc_grad",
    .doc = "The gradient of ctc.",
    .inputs = {SC_INPUT("X", X, SC_SLOT_SEQUENCE), SC_INPUT("Label", LABEL, SYMBOLS),
               SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("XGrad", X, 0)},
    .attrs = LOSS_ATTRS,
    .infer = infer_loss_grad,
    .kernels = HOST_KERNELS(run_loss_grad),
};

// ---- Decoding

enum { DECODED, OFFSETS };

// Inference allows for a symbol from each row, and the kernel then cuts the result to size. The
// new offsets need memory that lasts for the run, so they are an output too.
static sc_status infer_decode(const sc_call *call) {
    SC_TRY(check_logits(call));
    const sc_tensor *x = sc_in(call, X);
    int64_t rows = call->context ? x->shape.dims[0] : SC_ANY;
    int64_t ends = call->context ? (int64_t)count_of(x) + 1 : SC_ANY;
    *sc_out(call, DECODED) = (sc_tensor){.dtype = SC_I64, .shape = SC_SHAPE(rows), .lod = x->lod};
    *sc_out(call, OFFSETS) = sc_dense(SC_I64, SC_SHAPE(ends), NULL);
    return SC_OK;
}

static int64_t likeliest(const sc_call *call, size_t row, double *logits) {
    const sc_tensor *x = sc_in(call, X);
    size_t classes = sc_width(x);
    call->math->to_float64(classes, sc_element_at(x, row * classes), logits);
    size_t best = 0;
    for (size_t k = 1; k < classes; k++)
        best = logits[k] > logits[best] ? k : best;
    return (int64_t)best;
}

static sc_status run_decode(const sc_call *call) {
    const sc_tensor *x = sc_in(call, X);
    sc_tensor *decoded = sc_out(call, DECODED);
    int64_t *symbols = decoded->data;
    int64_t *offsets = sc_out(call, OFFSETS)->data;
    int64_t blank = sc_attr_of(call, BLANK)->integer;
    double *logits = NULL;
    SC_TRY(SC_ARENA_NEW(&call->scratch->arena, logits, sc_width(x)));
    int64_t found = offsets[0] = 0;
    for (size_t s = 0, row = 0; s < count_of(x); offsets[++s] = found) {
        for (int64_t last = blank; row < (size_t)offsets_of(x)[s + 1]; row++) {
            int64_t best = likeliest(call, row, logits);
            if (best != blank && best != last)
                symbols[found++] = best;
            last = best;
        }
    }
    decoded->shape.dims[0] = found;
    decoded->lod.offsets[x->lod.levels - 1] = offsets;
    return SC_OK;
}

const sc_op_def sc_op_ctc_decode = {
    .name = "ctc_decode",
    .doc = "Spells each sequence of X: takes each row's largest class, merges repeats and drops "
           "blanks. Out is sequences of int64.",
    .inputs = {{"X", SC_SLOT_SEQUENCE | SC_SLOT_NO_GRAD}},
    .outputs = {{"Out", SC_SLOT_NO_GRAD},
                {"Offsets", SC_SLOT_NO_GRAD | SC_SLOT_KEPT | SC_SLOT_INTERNAL}},
    .attrs = {SC_ATTR_COUNT("blank", 0)},
    .infer = infer_decode,
    .kernels = HOST_KERNELS(run_decode),
};

// ---- The distance

static sc_status infer_distance(const sc_call *call) {
    SC_TRY(check_symbols(call, X));
    return infer_pairs(call, SC_F32);
}

static sc_status run_distance(const sc_call *call) {
    const sc_tensor *x = sc_in(call, X);
    const sc_tensor *label = sc_in(call, LABEL);
    const int64_t *found = NULL;
    const int64_t *right = NULL;
    size_t *row = NULL;
    SC_TRY(symbols_of(call, X, &found));
    SC_TRY(symbols_of(call, LABEL, &right));
    SC_TRY(SC_ARENA_NEW(&call->scratch->arena, row, sc_height(label) + 1));
    float *distances = sc_out(call, 0)->data;
    for (size_t s = 0; s < count_of(x); s++) {
        size_t length = length_of(label, s);
        size_t edits = sc_edit_distance(found + offsets_of(x)[s], length_of(x, s),
                                        right + offsets_of(label)[s], length, row);
        distances[s] = (float)edits / (float)(sc_attr_of(call, 0)->integer ? SC_MAX(length, 1) : 1);
    }
    return SC_OK;
}

const sc_op_def sc_op_edit_distance = {
    .name = "edit_distance",
    .doc = "How many insertions, deletions and replacements turn each sequence of integers in X "
           "into its sequence in Label, as float32. `normalized` divides by the label's length, "
           "unless that is 0.",
    .inputs = {{"X", SYMBOLS}, {"Label", SYMBOLS}},
    .outputs = {{"Out", SC_SLOT_NO_GRAD}},
    .attrs = {SC_ATTR_BOOL("normalized", false)},
    .infer = infer_distance,
    .kernels = {{SC_CPU, SC_F32, run_distance}},
};
