// Sums along a run of neighbouring axes.
#include "common/ops/op.h"

enum { AXES, KEEP_DIMS };

typedef struct {
    int first, end;
} axis_run;

static axis_run axes_of(const sc_call *call) {
    const sc_attr *axes = sc_attr_of(call, AXES);
    if (axes->count == 0)
        return (axis_run){0, sc_in(call, 0)->shape.rank};
    return (axis_run){(int)axes->ints[0], (int)axes->ints[0] + (int)axes->count};
}

static sc_status infer(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    const sc_attr *axes = sc_attr_of(call, AXES);
    for (size_t i = 0; i < axes->count; i++)
        if (axes->ints[i] < 0 || axes->ints[i] >= x->shape.rank ||
            axes->ints[i] != axes->ints[0] + (int64_t)i)
            return sc_fail(SC_INVALID, "axes must be neighbours, in order, among those of X %s",
                           sc_shape_text(&x->shape).text);
    axis_run reduced = axes_of(call);
    sc_tensor *out = sc_out(call, 0);
    sc_type_like(out, x);
    out->shape = (sc_shape){0};
    for (int i = 0; i < x->shape.rank; i++) {
        bool gone = i >= reduced.first && i < reduced.end;
        if (!gone || sc_attr_of(call, KEEP_DIMS)->integer)
            out->shape.dims[out->shape.rank++] = gone ? 1 : x->shape.dims[i];
    }
    if (reduced.first == 0)
        out->lod = (sc_lod){0};
    return SC_OK;
}

static sc_status infer_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_reduce_sum);
}

static sc_axis axis_of(const sc_call *call) {
    const sc_shape *shape = &sc_in(call, 0)->shape;
    axis_run reduced = axes_of(call);
    return (sc_axis){sc_shape_span(shape, 0, reduced.first),
                     sc_shape_span(shape, reduced.first, reduced.end),
                     sc_shape_span(shape, reduced.end, shape->rank)};
}

static sc_status run(const sc_call *call) {
    call->math->sum_axis(axis_of(call), sc_in(call, 0)->data, sc_out(call, 0)->data);
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    call->math->spread_axis(axis_of(call), sc_in(call, 1)->data, sc_out(call, 0)->data);
    return SC_OK;
}

// clang-format off
#define ATTRS {SC_ATTR_INTS("axes"), SC_ATTR_BOOL("keep_dims", false)}
// clang-format on

const sc_op_def sc_op_reduce_sum = {
    .name = "reduce_sum",
    .doc = "Sums X along neighbouring `axes`, or along all of them if none is given.",
    .inputs = {{"X"}},
    .outputs = {{"Out"}},
    .attrs = ATTRS,
    .infer = infer,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_reduce_sum_grad,
    .kernels = SC_FLOAT_KERNELS(run),
};

const sc_op_def sc_op_reduce_sum_grad = {
    .name = "reduce_sum_grad",
    .doc = "The gradient of reduce_sum.",
    .inputs = {SC_INPUT("X", 0, SC_SLOT_TYPE_ONLY), SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("XGrad", 0, 0)},
    .attrs = ATTRS,
    .infer = infer_grad,
    .kernels = SC_FLOAT_KERNELS(run_grad),
};
