// Pools each sequence into one row, and spreads a row over each sequence.
#include "common/ops/op.h"
#include "common/ops/sequences/levels.h"

enum { X, LIKE };

enum { MODE, POOL_LEVEL };

static sc_status infer_pool(const sc_call *call) {
    int level = 0;
    SC_TRY(sc_find_level(call, X, sc_attr_of(call, POOL_LEVEL)->integer, &level));
    sc_type_like(sc_out(call, 0), sc_in(call, X));
    sc_row_for_each_sequence(sc_out(call, 0), level);
    return SC_OK;
}

static sc_status infer_pool_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_sequence_pool);
}

static sc_status describe_pool(const sc_call *call, sc_sequences *sequences) {
    SC_TRY(sc_sequences_of(call, X, sc_attr_of(call, POOL_LEVEL)->integer, sequences));
    sequences->mode = (sc_pool_mode)sc_attr_of(call, MODE)->integer;
    return SC_OK;
}

static sc_status run_pool(const sc_call *call) {
    sc_sequences sequences;
    SC_TRY(describe_pool(call, &sequences));
    call->math->pool(&sequences, sc_in(call, X)->data, sc_out(call, 0)->data);
    return SC_OK;
}

static sc_status run_pool_grad(const sc_call *call) {
    sc_sequences sequences;
    SC_TRY(describe_pool(call, &sequences));
    call->math->pool_grad(&sequences, sc_in(call, X)->data, sc_in(call, 1)->data,
                          sc_out(call, 0)->data);
    return SC_OK;
}

// clang-format off
#define POOL_ATTRS \
    {SC_ATTR_CHOICE("mode", "sum", "mean", "max", "sqrt", "first", "last"), SC_LEVEL_ATTR}
// clang-format on

const sc_op_def sc_op_sequence_pool = {
    .name = "sequence_pool",
    .doc = "Reduces each sequence of X to one row; an empty sequence gives zeros. `sqrt` divides "
           "the sum by the root of the length.",
    .inputs = {{"X", SC_SLOT_SEQUENCE}},
    .outputs = {{"Out"}},
    .attrs = POOL_ATTRS,
    .infer = infer_pool,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_sequence_pool_grad,
    .kernels = SC_FLOAT_KERNELS(run_pool),
};

const sc_op_def sc_op_sequence_pool_grad = {
    .name = "sequence_pool_grad",
    .doc = "The gradient of sequence_pool.",
    .inputs = {SC_INPUT("X", X, SC_SLOT_SEQUENCE), SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("XGrad", X, 0)},
    .attrs = POOL_ATTRS,
    .infer = infer_pool_grad,
    .kernels = SC_FLOAT_KERNELS(run_pool_grad),
};

// ---- Spreading is the gradient of a sum, and the other way round

static sc_status infer_expand(const sc_call *call) {
    int level = 0;
    SC_TRY(sc_expect_rank(call, X, 1, SC_MAX_RANK));
    SC_TRY(sc_find_level(call, LIKE, sc_attr_of(call, 0)->integer, &level));
    const sc_tensor *like = sc_in(call, LIKE);
    sc_tensor *out = sc_out(call, 0);
    sc_type_like(out, sc_in(call, X));
    out->shape.dims[0] = like->lod.counts[level];
    SC_TRY_IN(sc_expect_shape(call, X, sc_in(call, X), out->shape),
              "X needs a row for each sequence of Like");
    out->shape.dims[0] = like->shape.dims[0];
    out->lod = like->lod;
    return SC_OK;
}

static sc_status infer_expand_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_sequence_expand);
}

static sc_status describe_expand(const sc_call *call, sc_sequences *sequences) {
    SC_TRY(sc_sequences_of(call, LIKE, sc_attr_of(call, 0)->integer, sequences));
    sequences->width = sc_width(sc_in(call, X));
    return SC_OK;
}

static sc_status run_expand(const sc_call *call) {
    void *out = sc_out(call, 0)->data;
    sc_sequences sequences;
    SC_TRY(describe_expand(call, &sequences));
    call->math->pool_grad(&sequences, out, sc_in(call, X)->data, out);
    return SC_OK;
}

static sc_status run_expand_grad(const sc_call *call) {
    sc_sequences sequences;
    SC_TRY(describe_expand(call, &sequences));
    call->math->pool(&sequences, sc_in(call, 2)->data, sc_out(call, 0)->data);
    return SC_OK;
}

enum { OFFSETS_ONLY = SC_SLOT_SEQUENCE | SC_SLOT_OWN_DTYPE | SC_SLOT_NO_GRAD | SC_SLOT_TYPE_ONLY };

const sc_op_def sc_op_sequence_expand = {
    .name = "sequence_expand",
    .doc = "Repeats row i of X for each row of sequence i of Like, whose offsets the result has.",
    .inputs = {{"X"}, {"Like", OFFSETS_ONLY}},
    .outputs = {{"Out"}},
    .attrs = {SC_LEVEL_ATTR},
    .infer = infer_expand,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_sequence_expand_grad,
    .kernels = SC_FLOAT_KERNELS(run_expand),
};

const sc_op_def sc_op_sequence_expand_grad = {
    .name = "sequence_expand_grad",
    .doc = "The gradient of sequence_expand.",
    .inputs = {SC_INPUT("X", X, SC_SLOT_TYPE_ONLY), SC_INPUT("Like", LIKE, OFFSETS_ONLY),
               SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("XGrad", X, 0)},
    .attrs = {SC_LEVEL_ATTR},
    .infer = infer_expand_grad,
    .kernels = SC_FLOAT_KERNELS(run_expand_grad),
};
