// The softmax over the rows of each sequence, as attention needs it.
#include "common/ops/op.h"
#include "common/ops/sequences/levels.h"
#include "kernels/sequences.h"

enum { X, OUT, OUT_GRAD };

static sc_status infer(const sc_call *call) {
    SC_TRY(sc_find_level(call, X, sc_attr_of(call, 0)->integer, &(int){0}));
    return sc_infer_elementwise(call);
}

static sc_status infer_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_sequence_softmax);
}

static sc_status run(const sc_call *call) {
    sc_sequences sequences;
    SC_TRY(sc_sequences_of(call, X, sc_attr_of(call, 0)->integer, &sequences));
    call->math->sequences->softmax(&sequences, sc_in(call, X)->data, sc_out(call, 0)->data);
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    sc_sequences sequences;
    SC_TRY(sc_sequences_of(call, X, sc_attr_of(call, 0)->integer, &sequences));
    call->math->sequences->softmax_grad(&sequences, sc_in(call, OUT)->data,
                                        sc_in(call, OUT_GRAD)->data, sc_out(call, 0)->data);
    return SC_OK;
}

const sc_op_def sc_op_sequence_softmax = {
    .name = "sequence_softmax",
    .doc = "The softmax over the rows of each sequence of X, for each column apart.",
    .inputs = {{"X", SC_SLOT_SEQUENCE}},
    .outputs = {{"Out"}},
    .attrs = {SC_LEVEL_ATTR},
    .infer = infer,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_sequence_softmax_grad,
    .kernels = SC_FLOAT_KERNELS(run),
};

const sc_op_def sc_op_sequence_softmax_grad = {
    .name = "sequence_softmax_grad",
    .doc = "The gradient of sequence_softmax.",
    .inputs = {SC_INPUT("X", X, SC_SLOT_SEQUENCE | SC_SLOT_TYPE_ONLY), SC_OUTPUT("Out", 0),
               SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("XGrad", X, 0)},
    .attrs = {SC_LEVEL_ATTR},
    .infer = infer_grad,
    .kernels = SC_FLOAT_KERNELS(run_grad),
};
