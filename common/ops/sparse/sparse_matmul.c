// A sparse matrix times a dense one. Sequences are just what its compressed rows are.
#include "common/ops/sparse/index.h"

enum { INDEX, Y, VALUES, OUT_GRAD };

enum { Y_GRAD, VALUES_GRAD };

static sc_status infer(const sc_call *call) {
    const sc_tensor *index = sc_in(call, INDEX);
    const sc_tensor *y = sc_in(call, Y);
    SC_TRY(sc_expect_index(call, INDEX));
    SC_TRY(sc_expect_rank(call, INDEX, 1, 2));
    SC_TRY(sc_expect_rank(call, Y, 1, 2));
    if (index->shape.rank == 2)
        SC_TRY(sc_expect_shape(call, INDEX, index, SC_SHAPE(SC_ANY, 1)));
    if (sc_in(call, VALUES))
        SC_TRY(sc_expect_shape(call, VALUES, sc_in(call, VALUES), index->shape));
    sc_type_by_sequence(sc_out(call, 0), y->dtype, index);
    return sc_extend_output(call, &y->shape, 1, y->shape.rank);
}

static sc_status infer_grad(const sc_call *call) {
    if (sc_out(call, VALUES_GRAD) && !sc_in(call, VALUES))
        return sc_fail(SC_INVALID, "Values is missing");
    return sc_infer_grads(call, &sc_op_sparse_matmul);
}

// From the rows of Y to those of Out.
static sc_status entries_of(const sc_call *call, sc_entries *entries) {
    const sc_tensor *index = sc_in(call, INDEX);
    const int64_t *offsets = index->lod.offsets[index->lod.levels - 1];
    sc_picks rows = {sc_height(index), (size_t)index->lod.counts[index->lod.levels - 1]};
    SC_TRY(sc_begin_picks(call, &rows));
    for (size_t row = 0; row < rows.height; row++)
        for (int64_t i = offsets[row]; i < offsets[row + 1]; i++)
            rows.places[i] = (uint32_t)row;
    *entries = (sc_entries){rows.count, sc_width(sc_in(call, Y)), .to = rows.places};
    return sc_read_index(call, INDEX, sc_height(sc_in(call, Y)), &entries->from);
}

static void multiply(const sc_call *call, sc_entries entries, const sc_tensor *x, sc_tensor *out) {
    const sc_tensor *values = sc_in(call, VALUES);
    call->math->fill(sc_elements(out), 0, out->data);
    call->math->indexing->add_entries(&entries, values ? values->data : NULL, x->data, out->data);
}

static sc_status run(const sc_call *call) {
    sc_entries entries;
    SC_TRY(entries_of(call, &entries));
    multiply(call, entries, sc_in(call, Y), sc_out(call, 0));
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    const sc_tensor *dout = sc_in(call, OUT_GRAD);
    sc_entries e;
    SC_TRY(entries_of(call, &e));
    if (sc_out(call, Y_GRAD))
        multiply(call, (sc_entries){e.count, e.width, e.to, e.from}, dout, sc_out(call, Y_GRAD));
    if (sc_out(call, VALUES_GRAD))
        call->math->indexing->dot_entries(&e, sc_in(call, Y)->data, dout->data,
                                          sc_out(call, VALUES_GRAD)->data);
    return SC_OK;
}

const sc_op_def sc_op_sparse_matmul = {
    .name = "sparse_matmul",
    .doc = "A sparse matrix times Y. Each sequence of Index lists the columns of one row, which "
           "hold Values, or else ones.",
    .inputs = {{"Index", SC_INDEX | SC_SLOT_SEQUENCE}, {"Y"}, {"Values", SC_SLOT_OPTIONAL}},
    .outputs = {{"Out"}},
    .infer = infer,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_sparse_matmul_grad,
    .kernels = {{SC_CPU, SC_F32, run}, {SC_CPU, SC_F64, run}},
};

const sc_op_def sc_op_sparse_matmul_grad = {
    .name = "sparse_matmul_grad",
    .doc = "The gradients of sparse_matmul.",
    .inputs = {SC_INPUT("Index", INDEX, SC_INDEX | SC_SLOT_SEQUENCE), SC_INPUT("Y", Y, 0),
               SC_INPUT("Values", VALUES, SC_SLOT_OPTIONAL), SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("YGrad", Y, SC_SLOT_OPTIONAL),
                SC_INPUT_GRAD("ValuesGrad", VALUES, SC_SLOT_OPTIONAL)},
    .infer = infer_grad,
    .kernels = {{SC_CPU, SC_F32, run_grad}, {SC_CPU, SC_F64, run_grad}},
};
