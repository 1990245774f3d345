// Takes each row from one of several tensors.
#include "common/ops/arrays.h"
#include "common/ops/sparse/index.h"

enum { X, INDEX, OUT_GRAD };

static sc_status infer(const sc_call *call) {
    const sc_tensor *x = sc_in(call, X);
    const sc_tensor *index = sc_in(call, INDEX);
    SC_TRY(sc_expect_rank(call, X, 1, SC_MAX_RANK));
    for (size_t i = 1; i < call->inputs[X].count; i++)
        SC_TRY(sc_expect_shape(call, X, call->inputs[X].at[i], x->shape));
    SC_TRY(sc_expect_index(call, INDEX));
    sc_shape column = {index->shape.rank == 1 ? 1 : 2, {x->shape.dims[0], 1}};
    SC_TRY(sc_expect_shape(call, INDEX, index, column));
    sc_type_like(sc_out(call, 0), x);
    return SC_OK;
}

static void copy_chosen(const sc_call *call, const uint32_t *index, size_t wanted,
                        const sc_tensor *from, const sc_tensor *to) {
    sc_any_math(call)->axes->copy_chosen(sc_height(to), sc_width(to), sc_dtype_size(to->dtype),
                                         index, (uint32_t)wanted, from->data, to->data);
}

static sc_status run(const sc_call *call) {
    const uint32_t *index = NULL;
    SC_TRY(sc_read_index(call, INDEX, call->inputs[X].count, &index));
    for (size_t i = 0; i < call->inputs[X].count; i++)
        copy_chosen(call, index, i, call->inputs[X].at[i], sc_out(call, 0));
    return SC_OK;
}

static sc_status infer_grad(const sc_call *call) {
    if (call->outputs[0].count != call->inputs[X].count)
        return sc_fail(SC_INVALID, "expected an XGrad for each X");
    SC_TRY(infer(call));
    for (size_t i = 0; i < call->inputs[X].count; i++)
        sc_type_like(call->outputs[0].at[i], call->inputs[X].at[i]);
    return sc_expect_shape(call, OUT_GRAD, sc_in(call, OUT_GRAD), sc_in(call, X)->shape);
}

static sc_status run_grad(const sc_call *call) {
    const uint32_t *index = NULL;
    SC_TRY(sc_read_index(call, INDEX, call->inputs[X].count, &index));
    for (size_t i = 0; i < call->outputs[0].count; i++) {
        const sc_tensor *dx = call->outputs[0].at[i];
        if (!dx)
            continue;
        call->math->fill(sc_elements(dx), 0, dx->data);
        copy_chosen(call, index, i, sc_in(call, OUT_GRAD), dx);
    }
    return SC_OK;
}

const sc_op_def sc_op_multiplex = {
    .name = "multiplex",
    .doc = "Each row from that one of the tensors X which the row's Index names.",
    .inputs = {{"X", SC_SLOT_LIST}, {"Index", SC_INDEX}},
    .outputs = {{"Out"}},
    .infer = infer,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_multiplex_grad,
    .kernels = SC_ARRAY_KERNELS(run),
};

const sc_op_def sc_op_multiplex_grad = {
    .name = "multiplex_grad",
    .doc = "The gradients of multiplex.",
    .inputs = {SC_INPUT("X", X, SC_SLOT_LIST | SC_SLOT_TYPE_ONLY),
               SC_INPUT("Index", INDEX, SC_SLOT_OWN_DTYPE), SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("XGrad", X, SC_SLOT_LIST | SC_SLOT_OPTIONAL)},
    .infer = infer_grad,
    .kernels = SC_FLOAT_KERNELS(run_grad),
};
