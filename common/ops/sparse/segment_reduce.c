// Reduces the rows that have the same index, in whatever order they come.
#include "common/ops/sparse/index.h"

enum { X, INDEX, OUT, OUT_GRAD };

enum { MODE, NUM_SEGMENTS };

enum { SUM, MEAN, LARGEST, SMALLEST };

// Before a run, the index is at hand to be read.
static sc_status count_segments(const sc_call *call, int64_t *count) {
    *count = sc_attr_of(call, NUM_SEGMENTS)->integer;
    if (*count > 0)
        return SC_OK;
    *count = call->context ? 0 : SC_ANY;
    for (size_t i = 0; call->context && i < sc_elements(sc_in(call, INDEX)); i++) {
        size_t segment = 0;
        SC_TRY(sc_read_element(call, INDEX, i, INT32_MAX, &segment));
        *count = SC_MAX(*count, (int64_t)segment + 1);
    }
    return SC_OK;
}

static sc_status infer(const sc_call *call) {
    const sc_tensor *x = sc_in(call, X);
    SC_TRY(sc_expect_rank(call, X, 1, SC_MAX_RANK));
    SC_TRY(sc_expect_index(call, INDEX));
    SC_TRY(sc_expect_shape(call, INDEX, sc_in(call, INDEX), SC_SHAPE(x->shape.dims[0])));
    int64_t count = 0;
    SC_TRY(count_segments(call, &count));
    *sc_out(call, 0) = sc_dense(x->dtype, SC_SHAPE(count), NULL);
    return sc_extend_output(call, &x->shape, 1, x->shape.rank);
}

static sc_status infer_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_segment_reduce);
}

static sc_status segments_of(const sc_call *call, const sc_tensor *out, sc_segmented *s,
                             uint32_t **sizes) {
    const sc_tensor *x = sc_in(call, X);
    *s = (sc_segmented){sc_height(x), sc_width(x), sc_height(out), .x = x->data};
    SC_TRY(sc_read_index(call, INDEX, s->segments, &s->index));
    SC_TRY(SC_ARENA_NEW(&call->scratch->arena, *sizes, s->segments));
    for (size_t i = 0; i < s->rows; i++)
        (*sizes)[s->index[i]]++;
    return SC_OK;
}

static sc_status run(const sc_call *call) {
    const sc_math *math = call->math;
    int64_t mode = sc_attr_of(call, MODE)->integer;
    sc_tensor *out = sc_out(call, 0);
    sc_segmented s;
    uint32_t *sizes = NULL;
    SC_TRY(segments_of(call, out, &s, &sizes));
    if (mode >= LARGEST) {
        math->indexing->extremes(&s, mode == LARGEST, sizes, out->data);
        return SC_OK;
    }
    math->fill(sc_elements(out), 0, out->data);
    math->scatter_add(s.rows, s.width, s.index, s.x, out->data, s.width);
    if (mode == MEAN)
        math->indexing->share_out(&s, sizes, out->data);
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    const sc_math *math = call->math;
    int64_t mode = sc_attr_of(call, MODE)->integer;
    const sc_tensor *dout = sc_in(call, OUT_GRAD);
    void *dx = sc_out(call, 0)->data;
    sc_segmented s;
    uint32_t *sizes = NULL;
    void *room = NULL;
    SC_TRY(segments_of(call, dout, &s, &sizes));
    SC_TRY(sc_call_scratch(call, sc_data_bytes(dout), &room));
    if (mode >= LARGEST) {
        math->indexing->extremes_grad(&s, sc_in(call, OUT)->data, dout->data, room, dx);
        return SC_OK;
    }
    if (mode == MEAN) {
        math->copy_rows(1, sc_elements(dout), dout->data, 0, room, 0);
        math->indexing->share_out(&s, sizes, room);
    }
    math->gather(s.rows, s.width, s.index, mode == MEAN ? room : dout->data, s.width, dx);
    return SC_OK;
}

// clang-format off
#define ATTRS {SC_ATTR_CHOICE("mode", "sum", "mean", "max", "min"), SC_ATTR_COUNT("num_segments", 0)}
// clang-format on

const sc_op_def sc_op_segment_reduce = {
    .name = "segment_reduce",
    .doc = "Row i reduces the rows of X whose Index is i, sorted or not, and is 0 if there are "
           "none. There are `num_segments`, or with 0 as many as Index needs.",
    .inputs = {{"X"}, {"Index", SC_INDEX}},
    .outputs = {{"Out"}},
    .attrs = ATTRS,
    .infer = infer,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_segment_reduce_grad,
    .kernels = {{SC_CPU, SC_F32, run}, {SC_CPU, SC_F64, run}},
};

const sc_op_def sc_op_segment_reduce_grad = {
    .name = "segment_reduce_grad",
    .doc = "The gradient of segment_reduce. Elements that tie for an extreme share it.",
    .inputs = {SC_INPUT("X", X, 0), SC_INPUT("Index", INDEX, SC_INDEX), SC_OUTPUT("Out", 0),
               SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("XGrad", X, 0)},
    .attrs = ATTRS,
    .infer = infer_grad,
    .kernels = {{SC_CPU, SC_F32, run_grad}, {SC_CPU, SC_F64, run_grad}},
};
