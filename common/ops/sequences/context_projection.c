// Sets each row beside its neighbours. A product with the result is a convolution over time.
#include "common/ops/op.h"
#include "common/ops/sequences/levels.h"
#include "kernels/sequences.h"

enum { X, OUT_GRAD };

enum { BEFORE, AFTER };

// Times the largest width that a shape may have, a context's length then fits 63 bits.
enum { FARTHEST = 1 << 13 };

static sc_status infer(const sc_call *call) {
    SC_TRY(sc_expect_rank(call, X, 2, 2));
    sc_tensor *out = sc_out(call, 0);
    sc_type_like(out, sc_in(call, X));
    if (out->shape.dims[1] != SC_ANY)
        out->shape.dims[1] *=
            sc_attr_of(call, BEFORE)->integer + 1 + sc_attr_of(call, AFTER)->integer;
    return SC_OK;
}

static sc_status infer_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_context_projection);
}

static sc_status describe(const sc_call *call, sc_contexts *contexts) {
    *contexts = (sc_contexts){.rows = sc_height(sc_in(call, X)),
                              .before = (size_t)sc_attr_of(call, BEFORE)->integer,
                              .after = (size_t)sc_attr_of(call, AFTER)->integer};
    return sc_sequences_of(call, X, -1, &contexts->sequences);
}

static sc_status run(const sc_call *call) {
    sc_contexts contexts;
    SC_TRY(describe(call, &contexts));
    call->math->sequences->contexts(&contexts, sc_in(call, X)->data, sc_out(call, 0)->data);
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    sc_contexts contexts;
    SC_TRY(describe(call, &contexts));
    call->math->sequences->contexts_grad(&contexts, sc_in(call, OUT_GRAD)->data,
                                         sc_out(call, 0)->data);
    return SC_OK;
}

// clang-format off
#define REACH(name) {name, SC_TYPE_INT, {.integer = 1}, 0, FARTHEST, NULL}
// clang-format on

const sc_op_def sc_op_context_projection = {
    .name = "context_projection",
    .doc = "Joins each row of X with the `before` rows in front of it and the `after` rows behind "
           "it, in their order. Rows beyond its sequence are zeros.",
    .inputs = {{"X", SC_SLOT_SEQUENCE}},
    .outputs = {{"Out"}},
    .attrs = {REACH("before"), REACH("after")},
    .infer = infer,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_context_projection_grad,
    .kernels = SC_FLOAT_KERNELS(run),
};

const sc_op_def sc_op_context_projection_grad = {
    .name = "context_projection_grad",
    .doc = "The gradient of context_projection.",
    .inputs = {SC_INPUT("X", X, SC_SLOT_SEQUENCE | SC_SLOT_TYPE_ONLY),
               SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("XGrad", X, 0)},
    .attrs = {REACH("before"), REACH("after")},
    .infer = infer_grad,
    .kernels = SC_FLOAT_KERNELS(run_grad),
};
