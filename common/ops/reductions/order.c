// The operators that go along one axis in order: running sums, and rankings.
#include <inttypes.h>

#include "common/ops/arrays.h"

enum { AXIS, REVERSE, DESCENDING = REVERSE, K };

static int axis_of(const sc_call *call) {
    return sc_axis_among(sc_in(call, 0)->shape.rank, sc_attr_of(call, AXIS)->integer);
}

static sc_status check(const sc_call *call) {
    SC_TRY(sc_expect_dtypes(call, 0, SC_REAL_DTYPES));
    return sc_expect_axis(call, sc_in(call, 0)->shape.rank, sc_attr_of(call, AXIS)->integer);
}

static sc_status infer_cumsum(const sc_call *call) {
    SC_TRY(check(call));
    return sc_infer_elementwise(call);
}

static sc_status run_cumsum(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    call->math->axes->running_sums(sc_along(&x->shape, axis_of(call)),
                                   sc_attr_of(call, REVERSE)->integer, x->data,
                                   sc_out(call, 0)->data);
    return SC_OK;
}

static void make_cumsum_grad(sc_grad *grad) {
    const sc_attr *attrs = grad->op->attrs;
    grad->input_grads[0][0] =
        SC_APPLY(grad->builder, sc_op_cumsum, {grad->output_grads[0]}, .attrs = attrs,
                 .settings = {SC_BOOL("reverse", !attrs[REVERSE].integer)});
}

const sc_op_def sc_op_cumsum = {
    .name = "cumsum",
    .doc = "The running sums of X along `axis`, from its start or, with `reverse`, from its end.",
    .inputs = {{"X"}},
    .outputs = {{"Out"}},
    .attrs = {SC_ATTR_AXIS(-1), SC_ATTR_BOOL("reverse", false)},
    .infer = infer_cumsum,
    .make_grad = make_cumsum_grad,
    .kernels = SC_FLOAT_KERNELS(run_cumsum),
};

// ---- Rankings

// Fills `places`, which have the shape `kept`.
static sc_ranking rank(const sc_call *call, const sc_shape *kept, void *places) {
    const sc_tensor *x = sc_in(call, 0);
    sc_ranking ranking = {sc_along(&x->shape, axis_of(call)), (size_t)kept->dims[axis_of(call)],
                          sc_attr_of(call, DESCENDING)->integer, places};
    call->math->axes->rank(&ranking, x->data);
    return ranking;
}

static sc_status infer_argsort(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    SC_TRY(check(call));
    SC_TRY(sc_type_reshaped(sc_out(call, 0), x, x->shape, axis_of(call) > 0));
    sc_out(call, 0)->dtype = SC_I64;
    return SC_OK;
}

static sc_status run_argsort(const sc_call *call) {
    rank(call, &sc_out(call, 0)->shape, sc_out(call, 0)->data);
    return SC_OK;
}

const sc_op_def sc_op_argsort = {
    .name = "argsort",
    .doc = "The places of X's elements along `axis`, in the order of their values. Ties keep their "
           "order, and NaN is the largest.",
    .inputs = {{"X", SC_SLOT_NO_GRAD}},
    .outputs = {{"Indices", SC_SLOT_NO_GRAD}},
    .attrs = {SC_ATTR_AXIS(-1), SC_ATTR_BOOL("descending", false)},
    .infer = infer_argsort,
    .kernels = SC_FLOAT_KERNELS(run_argsort),
};

static sc_status infer_top_k(const sc_call *call) {
    SC_TRY(check(call));
    const sc_tensor *x = sc_in(call, 0);
    int axis = axis_of(call);
    sc_shape shape = x->shape;
    shape.dims[axis] = sc_attr_of(call, K)->integer;
    if (x->shape.dims[axis] != SC_ANY && shape.dims[axis] > x->shape.dims[axis])
        return sc_fail(SC_INVALID, "k is %" PRId64 ", which is more than X %s has along axis %d",
                       shape.dims[axis], sc_shape_text(&x->shape).text, axis);
    SC_TRY(sc_type_reshaped(sc_out(call, 0), x, shape, axis > 0));
    sc_type_like(sc_out(call, 1), sc_out(call, 0));
    sc_out(call, 1)->dtype = SC_I64;
    return SC_OK;
}

static sc_status infer_top_k_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_top_k);
}

static sc_status run_top_k(const sc_call *call) {
    const sc_tensor *out = sc_out(call, 0);
    sc_ranking ranking = rank(call, &out->shape, sc_out(call, 1)->data);
    call->math->axes->move_ranked(&ranking, false, sc_in(call, 0)->data, out->data);
    return SC_OK;
}

// It ranks again, since places that came from a variable would have to be checked.
static sc_status run_top_k_grad(const sc_call *call) {
    const sc_tensor *dout = sc_in(call, 1);
    const sc_tensor *dx = sc_out(call, 0);
    int64_t *places = NULL;
    SC_TRY(sc_call_scratch(call, sc_elements(dout) * sizeof *places, &places));
    sc_ranking ranking = rank(call, &dout->shape, places);
    call->math->fill(sc_elements(dx), 0, dx->data);
    call->math->axes->move_ranked(&ranking, true, dout->data, dx->data);
    return SC_OK;
}

#define TOP_K_ATTRS SC_ATTR_AXIS(-1), SC_ATTR_BOOL("largest", true), SC_ATTR_COUNT("k", 1)

const sc_op_def sc_op_top_k = {
    .name = "top_k",
    .doc = "The `k` largest or smallest of X along `axis`, and their places, in argsort's order.",
    .inputs = {{"X"}},
    .outputs = {{"Out"}, {"Indices", SC_SLOT_NO_GRAD}},
    .attrs = {TOP_K_ATTRS},
    .infer = infer_top_k,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_top_k_grad,
    .kernels = SC_FLOAT_KERNELS(run_top_k),
};

const sc_op_def sc_op_top_k_grad = {
    .name = "top_k_grad",
    .doc = "The gradient of top_k.",
    .inputs = {SC_INPUT("X", 0, 0), SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("XGrad", 0, 0)},
    .attrs = {TOP_K_ATTRS},
    .infer = infer_top_k_grad,
    .kernels = SC_FLOAT_KERNELS(run_top_k_grad),
};
