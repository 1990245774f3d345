// The softmax along an axis, and its logarithm. The usual case, of the last axis, has kernels of
// its own.
#include "common/ops/arrays.h"

enum { PLAIN, LOGARITHMIC };

static sc_status infer(const sc_call *call) {
    SC_TRY(sc_expect_axis(call, sc_in(call, 0)->shape.rank, sc_attr_of(call, 0)->integer));
    return sc_infer_real_elementwise(call);
}

static int axis_of(const sc_call *call) {
    return sc_axis_among(sc_in(call, 0)->shape.rank, sc_attr_of(call, 0)->integer);
}

// Gives each element of `whole` the reduction of its line of `x`, which may be the same array.
static sc_status spread_reduced(const sc_call *call, sc_reduction by, const void *x, void *whole) {
    sc_fold fold = sc_fold_of(&sc_in(call, 0)->shape, 1u << axis_of(call));
    void *lines = NULL;
    SC_TRY(sc_spare(call, sc_fold_span(&fold, false), &lines));
    SC_TRY(sc_fold_up(call, &fold, by, x, lines));
    sc_spread(call, &fold, sc_call_dtype(call), lines, whole);
    return SC_OK;
}

static sc_status run(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    void *y = sc_out(call, 0)->data;
    size_t n = sc_elements(x);
    sc_axis axis = sc_along(&x->shape, axis_of(call));
    if (n == 0)
        return SC_OK;
    if (call->op->def->variant == PLAIN && axis.inner == 1) {
        call->math->softmax(axis.outer, axis.length, x->data, y);
        return SC_OK;
    }
    void *totals = NULL;
    SC_TRY(sc_spare(call, n, &totals));
    SC_TRY(spread_reduced(call, SC_BY_MAX, x->data, y));
    SC_MAP(call, SUBTRACT, n, y, x->data, y);
    void *powers = call->op->def->variant == PLAIN ? y : totals;
    SC_MAP(call, EXP, n, powers, y);
    SC_TRY(spread_reduced(call, SC_BY_SUM, powers, totals));
    if (call->op->def->variant == PLAIN)
        SC_MAP(call, DIVIDE, n, y, y, totals);
    else
        SC_MAP(call, MINUS_LOG, n, y, y, totals);
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    const sc_tensor *y = sc_in(call, 0);
    const void *dy = sc_in(call, 1)->data;
    void *dx = sc_out(call, 0)->data;
    size_t n = sc_elements(y);
    sc_axis axis = sc_along(&y->shape, axis_of(call));
    if (n == 0)
        return SC_OK;
    if (call->op->def->variant == LOGARITHMIC) {
        SC_TRY(spread_reduced(call, SC_BY_SUM, dy, dx));
        SC_MAP(call, MINUS_EXP_TIMES, n, dx, dy, y->data, dx);
    } else if (axis.inner == 1) {
        call->math->softmax_grad(axis.outer, axis.length, y->data, dy, dx);
    } else {
        SC_MAP(call, MULTIPLY, n, dx, y->data, dy);
        SC_TRY(spread_reduced(call, SC_BY_SUM, dx, dx));
        SC_MAP(call, TIMES_DIFFERENCE, n, dx, y->data, dy, dx);
    }
    return SC_OK;
}

#define SOFTMAX(op, kind, text)                                        \
    const sc_op_def sc_op_##op = {                                     \
        .name = #op,                                                   \
        .doc = (text),                                                 \
        .inputs = {{"X"}},                                             \
        .outputs = {{"Out"}},                                          \
        .attrs = {SC_ATTR_AXIS(-1)},                                   \
        .infer = infer,                                                \
        .make_grad = sc_emit_grad_op,                                  \
        .grad_op = &sc_op_##op##_grad,                                 \
        .kernels = SC_FLOAT_KERNELS(run),                              \
        .variant = (kind),                                             \
    };                                                                 \
    const sc_op_def sc_op_##op##_grad = {                              \
        .name = #op "_grad",                                           \
        .doc = "The gradient of " #op ".",                             \
        .inputs = {SC_OUTPUT("Out", 0), SC_OUTPUT_GRAD("OutGrad", 0)}, \
        .outputs = {SC_INPUT_GRAD("XGrad", 0, 0)},                     \
        .attrs = {SC_ATTR_AXIS(-1)},                                   \
        .infer = infer,                                                \
        .kernels = SC_FLOAT_KERNELS(run_grad),                         \
        .variant = (kind),                                             \
    }

SOFTMAX(softmax, PLAIN, "exp(X), scaled to sum to 1 along `axis`.");
SOFTMAX(log_softmax, LOGARITHMIC, "The logarithm of softmax, which stays finite where that is 0.");
