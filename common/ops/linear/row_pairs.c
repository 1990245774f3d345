// How alike, or how far apart, two rows are.
#include "common/ops/linear/rows.h"

enum { X, Y, OUT_GRAD };

// As in broadcasting, a batch that merely happens to have one row is not repeated.
static bool is_y_shared(const sc_call *call) {
    const sc_shape *y = sc_declared_shape(call, Y);
    return y->rank > 0 && sc_shape_span(y, 0, y->rank - 1) == 1;
}

static sc_status infer(const sc_call *call) {
    SC_TRY(sc_expect_rank(call, X, 2, SC_MAX_RANK));
    const sc_tensor *x = sc_in(call, X);
    const sc_tensor *y = sc_in(call, Y);
    sc_shape expected = is_y_shared(call) ? y->shape : x->shape;
    expected.dims[expected.rank - 1] = x->shape.dims[sc_last_axis(x)];
    SC_TRY(sc_expect_shape(call, Y, y, expected));
    sc_type_like(sc_out(call, 0), x);
    sc_out(call, 0)->shape.dims[sc_last_axis(x)] = 1;
    return SC_OK;
}

static sc_status infer_grad(const sc_call *call) {
    bool cosine = call->op->def->variant == SC_COSINE;
    return sc_infer_grads(call, cosine ? &sc_op_cos_sim : &sc_op_squared_l2_distance);
}

static sc_status pairs_of(const sc_call *call, sc_row_pairs *pairs) {
    *pairs = (sc_row_pairs){(sc_measure)call->op->def->variant, .y = sc_in(call, Y)->data};
    double eps = sc_attr_of(call, 0)->number;
    SC_TRY(sc_row_set_of(call, sc_last_axis(sc_in(call, X)), eps, &pairs->set));
    pairs->x_stride = pairs->set.width;
    pairs->y_stride = is_y_shared(call) ? 0 : pairs->set.width;
    return SC_OK;
}

static sc_status run(const sc_call *call) {
    sc_row_pairs pairs;
    SC_TRY(pairs_of(call, &pairs));
    call->math->linear->measure_pairs(&pairs, sc_out(call, 0)->data);
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    const void *dout = sc_in(call, OUT_GRAD)->data;
    sc_row_pairs pairs;
    SC_TRY(pairs_of(call, &pairs));
    if (sc_out(call, X))
        call->math->linear->measure_pairs_grad(&pairs, dout, sc_out(call, X)->data);
    sc_tensor *dy = sc_out(call, Y);
    if (!dy)
        return SC_OK;
    sc_row_pairs swapped = {pairs.measure, pairs.set, pairs.set.x, pairs.y_stride, pairs.x_stride};
    swapped.set.x = pairs.y;
    void *terms = dy->data;
    if (is_y_shared(call))
        SC_TRY(sc_spare(call, sc_elements(sc_in(call, X)), &terms));
    call->math->linear->measure_pairs_grad(&swapped, dout, terms);
    if (is_y_shared(call))
        call->math->sum_axis((sc_axis){1, pairs.set.rows, pairs.set.width}, terms, dy->data);
    return SC_OK;
}

#define MEASURE(type, measure, attr, text)                                                  \
    const sc_op_def sc_op_##type = {                                                        \
        .name = #type,                                                                      \
        .doc = (text),                                                                      \
        .inputs = {{"X"}, {"Y"}},                                                           \
        .outputs = {{"Out"}},                                                               \
        .attrs = {attr},                                                                    \
        .infer = infer,                                                                     \
        .make_grad = sc_emit_grad_op,                                                       \
        .grad_op = &sc_op_##type##_grad,                                                    \
        .kernels = SC_FLOAT_KERNELS(run),                                                   \
        .variant = (measure),                                                               \
    };                                                                                      \
    const sc_op_def sc_op_##type##_grad = {                                                 \
        .name = #type "_grad",                                                              \
        .doc = "The gradients of " #type ".",                                               \
        .inputs = {SC_INPUT("X", X, 0), SC_INPUT("Y", Y, 0), SC_OUTPUT_GRAD("OutGrad", 0)}, \
        .outputs = {SC_INPUT_GRAD("XGrad", X, SC_SLOT_OPTIONAL),                            \
                    SC_INPUT_GRAD("YGrad", Y, SC_SLOT_OPTIONAL)},                           \
        .attrs = {attr},                                                                    \
        .infer = infer_grad,                                                                \
        .kernels = SC_FLOAT_KERNELS(run_grad),                                              \
        .variant = (measure),                                                               \
    }

MEASURE(cos_sim, SC_COSINE, SC_ATTR_AMOUNT("eps", 1e-8),
        "The cosine of each row of X [..., width] with its row of Y, or with Y's only row, as "
        "[..., 1]. A norm counts as at least `eps`.");
MEASURE(squared_l2_distance, SC_SQUARED_DISTANCE, {0},
        "The sum of (X - Y)^2 over each row of X [..., width], as [..., 1]. Y may be one row.");
