// Reads a tensor at coordinates, and makes one from values at coordinates.
#include <inttypes.h>

#include "common/ops/sparse/index.h"

// The rows of Index are places in the axes of `whole` from `first` up to `end`. With a `first` of
// 1, a row's sequence is its place along axis 0.
static sc_status picks_of(const sc_call *call, int slot, const sc_shape *whole, int first, int end,
                          sc_picks *picks) {
    const sc_tensor *index = sc_in(call, slot);
    *picks =
        (sc_picks){sc_elements(index) / (size_t)(end - first), (size_t)sc_shape_span(whole, 0, end),
                   (size_t)sc_shape_span(whole, end, whole->rank)};
    SC_TRY(sc_begin_picks(call, picks));
    for (size_t i = 0, sequence = 0, position = 0; i < picks->count; i++) {
        while (first > 0 && index->lod.offsets[index->lod.levels - 1][sequence + 1] <= (int64_t)i)
            sequence++;
        size_t place = sequence;
        for (int axis = first; axis < end; axis++) {
            size_t at = 0;
            SC_TRY(sc_read_element(call, slot, position++, (size_t)whole->dims[axis], &at));
            place = place * (size_t)whole->dims[axis] + at;
        }
        picks->places[i] = (uint32_t)place;
    }
    return SC_OK;
}

static sc_status scatter_into_zeros(const sc_call *call, sc_picks picks, const sc_tensor *packed) {
    sc_tensor *out = sc_out(call, 0);
    call->math->fill(sc_elements(out), 0, out->data);
    return sc_scatter_picks(call, picks, packed->data, out->data);
}

enum { X, ND_INDEX, OUT_GRAD };

static int64_t depth_of(const sc_tensor *index) {
    return index->shape.dims[index->shape.rank - 1];
}

static sc_status infer_gather(const sc_call *call) {
    SC_TRY(sc_expect_index(call, ND_INDEX));
    SC_TRY(sc_expect_rank(call, ND_INDEX, 1, SC_MAX_RANK));
    const sc_tensor *x = sc_in(call, X);
    const sc_tensor *index = sc_in(call, ND_INDEX);
    if (depth_of(index) < 1 || depth_of(index) > x->shape.rank)
        return sc_fail(SC_INVALID,
                       "Index has shape %s; expected a last size from 1 to the rank of X %s",
                       sc_shape_text(&index->shape).text, sc_shape_text(&x->shape).text);
    *sc_out(call, 0) =
        (sc_tensor){.dtype = x->dtype, .lod = index->shape.rank > 1 ? index->lod : (sc_lod){0}};
    SC_TRY(sc_extend_output(call, &index->shape, 0, index->shape.rank - 1));
    return sc_extend_output(call, &x->shape, (int)depth_of(index), x->shape.rank);
}

static sc_status infer_gather_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_gather_nd);
}

static sc_status run_gather(const sc_call *call) {
    const sc_tensor *x = sc_in(call, X);
    const sc_tensor *dout = sc_in(call, OUT_GRAD);
    sc_picks picks;
    SC_TRY(picks_of(call, ND_INDEX, &x->shape, 0, (int)depth_of(sc_in(call, ND_INDEX)), &picks));
    return dout ? scatter_into_zeros(call, picks, dout)
                : sc_gather_picks(call, picks, x->data, sc_out(call, 0)->data);
}

const sc_op_def sc_op_gather_nd = {
    .name = "gather_nd",
    .doc =
        "The elements or slices of X at the coordinates in Index [..., k], along its first k axes.",
    .inputs = {{"X"}, {"Index", SC_HOST_INDEX}},
    .outputs = {{"Out"}},
    .infer = infer_gather,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_gather_nd_grad,
    .kernels = SC_GATHER_KERNELS(run_gather),
};

const sc_op_def sc_op_gather_nd_grad = {
    .name = "gather_nd_grad",
    .doc = "The gradient of gather_nd.",
    .inputs = {SC_INPUT("X", X, SC_SLOT_TYPE_ONLY), SC_INPUT("Index", ND_INDEX, SC_HOST_INDEX),
               SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("XGrad", X, 0)},
    .infer = infer_gather_grad,
    .kernels = SC_FLOAT_KERNELS(run_gather),
};

enum { INDEX, VALUES };

static sc_status infer_dense(const sc_call *call) {
    const sc_attr *sizes = sc_attr_of(call, 0);
    const sc_tensor *index = sc_in(call, INDEX);
    const sc_tensor *values = sc_in(call, VALUES);
    SC_TRY(sc_expect_index(call, INDEX));
    SC_TRY(sc_expect_rank(call, INDEX, 1, 2));
    SC_TRY(sc_expect_rank(call, VALUES, 1, SC_MAX_RANK));
    if (sizes->count == 0 ||
        !sc_sizes_agree(sc_shape_span(&index->shape, 1, index->shape.rank), (int64_t)sizes->count))
        return sc_fail(
            SC_INVALID,
            "Index has shape %s; expected a size in `shape` for each of its columns, and found %zu",
            sc_shape_text(&index->shape).text, sizes->count);
    sc_shape expected = values->shape;
    expected.dims[0] = index->shape.dims[0];
    SC_TRY(sc_expect_shape(call, VALUES, values, expected));
    sc_type_by_sequence(sc_out(call, 0), values->dtype, index);
    for (size_t i = 0; i < sizes->count; i++) {
        if (sizes->ints[i] < 0)
            return sc_fail(SC_INVALID, "shape holds %" PRId64 "; expected sizes", sizes->ints[i]);
        SC_TRY(sc_extend_output(call, &SC_SHAPE(sizes->ints[i]), 0, 1));
    }
    return sc_extend_output(call, &values->shape, 1, values->shape.rank);
}

static sc_status infer_dense_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_sparse_to_dense);
}

static sc_status run_dense(const sc_call *call) {
    const sc_tensor *dout = sc_in(call, OUT_GRAD);
    int first = sc_in(call, INDEX)->lod.levels > 0;
    int end = first + (int)sc_attr_of(call, 0)->count;
    sc_picks picks;
    SC_TRY(picks_of(call, INDEX, &(dout ? dout : sc_out(call, 0))->shape, first, end, &picks));
    return dout ? sc_gather_picks(call, picks, dout->data, sc_out(call, 0)->data)
                : scatter_into_zeros(call, picks, sc_in(call, VALUES));
}

const sc_op_def sc_op_sparse_to_dense = {
    .name = "sparse_to_dense",
    .doc = "Zeros of `shape`, with Values [n, ...] added at the coordinates in Index [n, k]. If "
           "Index has sequences, Out has one such tensor for each.",
    .inputs = {{"Index", SC_HOST_INDEX}, {"Values"}},
    .outputs = {{"Out"}},
    .attrs = {SC_ATTR_INTS("shape")},
    .infer = infer_dense,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_sparse_to_dense_grad,
    .kernels = SC_FLOAT_KERNELS(run_dense),
};

const sc_op_def sc_op_sparse_to_dense_grad = {
    .name = "sparse_to_dense_grad",
    .doc = "The gradient of sparse_to_dense.",
    .inputs = {SC_INPUT("Index", INDEX, SC_HOST_INDEX),
               SC_INPUT("Values", VALUES, SC_SLOT_TYPE_ONLY), SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("ValuesGrad", VALUES, 0)},
    .attrs = {SC_ATTR_INTS("shape")},
    .infer = infer_dense_grad,
    .kernels = SC_FLOAT_KERNELS(run_dense),
};
