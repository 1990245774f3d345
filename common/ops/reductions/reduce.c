// Reductions along any axes, and maxout, which is one within groups.
#include "common/ops/arrays.h"

enum { AXES, KEEP_DIMS, CORRECTION };
enum { GROUPS, AXIS }; // of maxout
enum { SUM, MEAN, MAX, MIN, STDDEV, MAXOUT };

static sc_status reduced_axes(const sc_call *call, unsigned *set) {
    SC_TRY(sc_set_of_axes(call, sc_attr_of(call, AXES), set));
    *set = *set ? *set : ~0u;
    return SC_OK;
}

static sc_status infer(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    int kind = call->op->def->variant;
    unsigned axes = 0;
    SC_TRY(sc_expect_dtypes(call, 0, SC_REAL_DTYPES));
    SC_TRY(reduced_axes(call, &axes));
    sc_shape shape = {0};
    for (int i = 0; i < x->shape.rank; i++) {
        bool gone = axes >> i & 1;
        if (gone && x->shape.dims[i] == 0 && (kind == MAX || kind == MIN))
            return sc_fail(SC_INVALID, "X %s has no elements along axis %d",
                           sc_shape_text(&x->shape).text, i);
        if (!gone || sc_attr_of(call, KEEP_DIMS)->integer)
            shape.dims[shape.rank++] = gone ? 1 : x->shape.dims[i];
    }
    return sc_type_reshaped(sc_out(call, 0), x, shape, !(axes & 1));
}

static sc_status infer_maxout(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    SC_TRY(sc_expect_dtypes(call, 0, SC_REAL_DTYPES));
    SC_TRY(sc_expect_axis(call, x->shape.rank, sc_attr_of(call, AXIS)->integer));
    int axis = sc_axis_among(x->shape.rank, sc_attr_of(call, AXIS)->integer);
    int64_t groups = sc_attr_of(call, GROUPS)->integer;
    sc_shape shape = x->shape;
    if (shape.dims[axis] != SC_ANY && shape.dims[axis] % groups != 0)
        return sc_fail(SC_INVALID, "groups must divide the size of X %s along axis %d",
                       sc_shape_text(&x->shape).text, axis);
    shape.dims[axis] = shape.dims[axis] == SC_ANY ? SC_ANY : shape.dims[axis] / groups;
    return sc_type_reshaped(sc_out(call, 0), x, shape, axis > 0);
}

static sc_status fold_of(const sc_call *call, sc_fold *fold) {
    const sc_shape *shape = &sc_in(call, 0)->shape;
    if (call->op->def->variant != MAXOUT) {
        unsigned axes = 0;
        SC_TRY(reduced_axes(call, &axes));
        *fold = sc_fold_of(shape, axes);
        return SC_OK;
    }
    sc_axis axis = sc_along(shape, sc_axis_among(shape->rank, sc_attr_of(call, AXIS)->integer));
    int64_t groups = sc_attr_of(call, GROUPS)->integer;
    sc_shape grouped =
        SC_SHAPE((int64_t)(axis.outer * axis.length) / groups, groups, (int64_t)axis.inner);
    *fold = sc_fold_of(&grouped, 1 << 1);
    return SC_OK;
}

static sc_status average(const sc_call *call, const sc_fold *fold, void *means) {
    SC_TRY(sc_fold_up(call, fold, SC_BY_SUM, sc_in(call, 0)->data, means));
    SC_MAP(call, SHARE, sc_fold_span(fold, false), means, means,
           .p = (double)sc_fold_span(fold, true));
    return SC_OK;
}

// Writes X less its means. Sums of these keep the digits that sums of X's squares would lose.
static sc_status centre(const sc_call *call, const sc_fold *fold, void *means, void *deviations) {
    const sc_tensor *x = sc_in(call, 0);
    SC_TRY(average(call, fold, means));
    sc_spread(call, fold, x->dtype, means, deviations);
    SC_MAP(call, SUBTRACT, sc_elements(x), deviations, x->data, deviations);
    return SC_OK;
}

static double degrees_of_freedom(const sc_call *call, const sc_fold *fold) {
    return fmax((double)sc_fold_span(fold, true) - (double)sc_attr_of(call, CORRECTION)->integer,
                0);
}

static sc_status run(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    const sc_tensor *out = sc_out(call, 0);
    int kind = call->op->def->variant;
    sc_fold fold;
    SC_TRY(fold_of(call, &fold));
    if (kind == MEAN)
        return average(call, &fold, out->data);
    if (kind != STDDEV) {
        sc_reduction by = kind == SUM ? SC_BY_SUM : kind == MIN ? SC_BY_MIN : SC_BY_MAX;
        return sc_fold_up(call, &fold, by, x->data, out->data);
    }
    void *squares = NULL;
    SC_TRY(sc_spare(call, sc_elements(x), &squares));
    SC_TRY(centre(call, &fold, out->data, squares));
    SC_MAP(call, SQUARE, sc_elements(x), squares, squares);
    SC_TRY(sc_fold_up(call, &fold, SC_BY_SUM, squares, out->data));
    SC_MAP(call, ROOT_OF_SHARE, sc_elements(out), out->data, out->data,
           .p = degrees_of_freedom(call, &fold));
    return SC_OK;
}

// ---- Gradients

static sc_status run_sum_grad(const sc_call *call) {
    const sc_tensor *dx = sc_out(call, 0);
    sc_fold fold;
    SC_TRY(fold_of(call, &fold));
    sc_spread(call, &fold, dx->dtype, sc_in(call, 1)->data, dx->data);
    if (call->op->def->variant == MEAN)
        SC_MAP(call, SHARE, sc_elements(dx), dx->data, dx->data,
               .p = (double)sc_fold_span(&fold, true));
    return SC_OK;
}

// It is a weight for each element, times a factor for each result. Ties for an extreme share it.
static sc_status run_grad(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    const sc_tensor *out = sc_in(call, 1);
    const void *dout = sc_in(call, 2)->data;
    void *dx = sc_out(call, 0)->data;
    void *factors = NULL;
    void *weights = NULL;
    sc_fold fold;
    SC_TRY(fold_of(call, &fold));
    SC_TRY(sc_spare(call, sc_elements(out), &factors));
    SC_TRY(sc_spare(call, sc_elements(x), &weights));
    if (call->op->def->variant == STDDEV) {
        SC_TRY(centre(call, &fold, factors, weights));
        SC_MAP(call, PER_DEVIATION, sc_elements(out), factors, out->data, dout,
               .p = degrees_of_freedom(call, &fold));
    } else {
        sc_spread(call, &fold, x->dtype, out->data, weights);
        SC_MAP(call, ONE_IF_EQUAL, sc_elements(x), weights, x->data, weights);
        SC_TRY(sc_fold_up(call, &fold, SC_BY_SUM, weights, factors));
        SC_MAP(call, DIVIDE, sc_elements(out), factors, dout, factors);
    }
    sc_spread(call, &fold, x->dtype, factors, dx);
    SC_MAP(call, MULTIPLY, sc_elements(x), dx, dx, weights);
    return SC_OK;
}

// What a gradient takes, and its kernel.
// clang-format off
#define BY_TYPE .kernels = SC_FLOAT_KERNELS(run_sum_grad), \
    .inputs = {SC_INPUT("X", 0, SC_SLOT_TYPE_ONLY), SC_OUTPUT_GRAD("OutGrad", 0)}
#define BY_VALUE .kernels = SC_FLOAT_KERNELS(run_grad), \
    .inputs = {SC_INPUT("X", 0, 0), SC_OUTPUT("Out", 0), SC_OUTPUT_GRAD("OutGrad", 0)}
// clang-format on

#define REDUCTION(op, kind, inference, by, text, ...)         \
    static sc_status infer_##op##_grad(const sc_call *call) { \
        return sc_infer_grads(call, &sc_op_##op);             \
    }                                                         \
    const sc_op_def sc_op_##op = {                            \
        .name = #op,                                          \
        .doc = (text),                                        \
        .inputs = {{"X"}},                                    \
        .outputs = {{"Out"}},                                 \
        .attrs = {__VA_ARGS__},                               \
        .infer = (inference),                                 \
        .make_grad = sc_emit_grad_op,                         \
        .grad_op = &sc_op_##op##_grad,                        \
        .kernels = SC_FLOAT_KERNELS(run),                     \
        .variant = (kind),                                    \
    };                                                        \
    const sc_op_def sc_op_##op##_grad = {                     \
        .name = #op "_grad",                                  \
        .doc = "The gradient of " #op ".",                    \
        .outputs = {SC_INPUT_GRAD("XGrad", 0, 0)},            \
        .attrs = {__VA_ARGS__},                               \
        .infer = infer_##op##_grad,                           \
        .variant = (kind),                                    \
        by,                                                   \
    }

#define ATTRS SC_ATTR_INTS("axes"), SC_ATTR_BOOL("keep_dims", false)
#define ALONG " of X along `axes`, or along all of them if none is given."

REDUCTION(reduce_sum, SUM, infer, BY_TYPE, "The sum" ALONG, ATTRS);
REDUCTION(reduce_mean, MEAN, infer, BY_TYPE, "The mean" ALONG, ATTRS);
REDUCTION(reduce_max, MAX, infer, BY_VALUE, "The largest" ALONG, ATTRS);
REDUCTION(reduce_min, MIN, infer, BY_VALUE, "The smallest" ALONG, ATTRS);
REDUCTION(reduce_stddev, STDDEV, infer, BY_VALUE,
          "The standard deviation" ALONG " It divides by their number less `correction`.", ATTRS,
          SC_ATTR_COUNT("correction", 1));
REDUCTION(maxout, MAXOUT, infer_maxout, BY_VALUE,
          "The largest of each `groups` neighbours along `axis` of X.",
          {"groups", SC_TYPE_INT, {.integer = 2}, 1, INFINITY}, SC_ATTR_AXIS(1));
