// Batch normalisation of a matrix's columns. The running statistics are not changed here: the
// operator reports what it saw, and the pservers average that over all lanes.
#include "common/ops/op.h"

enum { X, SCALE, BIAS, MEAN, VARIANCE, GRAD_MOMENTS, GRAD_OUT };

enum { OUT, MOMENTS, MEAN_SUM, VARIANCE_SUM };

enum { EPS, MOMENTUM, TRAINING };

static sc_status infer(const sc_call *call) {
    SC_TRY(sc_expect_rank(call, X, 2, 2));
    const sc_tensor *x = sc_in(call, X);
    for (int s = SCALE; s <= VARIANCE; s++)
        SC_TRY(sc_expect_shape(call, s, sc_in(call, s), SC_SHAPE(x->shape.dims[1])));
    sc_type_like(sc_out(call, OUT), x);
    for (int s = MOMENTS; s <= VARIANCE_SUM; s++)
        sc_type_like(sc_out(call, s), sc_in(call, MEAN));
    sc_out(call, MOMENTS)->shape = SC_SHAPE(2, x->shape.dims[1]);
    return SC_OK;
}

static sc_status infer_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_batch_norm);
}

static sc_norm norm_of(const sc_call *call, const sc_tensor *moments) {
    const sc_tensor *x = sc_in(call, X);
    return (sc_norm){
        sc_height(x), sc_width(x), sc_attr_of(call, EPS)->number, x->data, sc_in(call, SCALE)->data,
        moments->data};
}

static sc_status run(const sc_call *call) {
    const sc_math *math = call->math;
    sc_tensor *moments = sc_out(call, MOMENTS);
    sc_norm norm = norm_of(call, moments);
    void *variance = sc_element_at(moments, norm.width);
    bool training = sc_attr_of(call, TRAINING)->integer;
    if (training) {
        math->moments(norm.rows, norm.width, norm.x, moments->data);
    } else {
        math->scale(norm.width, 1, sc_in(call, MEAN)->data, moments->data);
        math->scale(norm.width, 1, sc_in(call, VARIANCE)->data, variance);
    }
    math->normalize(&norm, sc_in(call, BIAS)->data, sc_out(call, OUT)->data);

    double rows = (double)norm.rows;
    double unbiased = training && norm.rows > 1 ? rows / (rows - 1) : 1;
    math->scale(norm.width, rows, moments->data, sc_out(call, MEAN_SUM)->data);
    math->scale(norm.width, rows * unbiased, variance, sc_out(call, VARIANCE_SUM)->data);
    return SC_OK;
}

static void *data_if_wanted(const sc_call *call, int slot) {
    return sc_out(call, slot) ? sc_out(call, slot)->data : NULL;
}

static sc_status run_grad(const sc_call *call) {
    sc_norm norm = norm_of(call, sc_in(call, GRAD_MOMENTS));
    call->math->normalize_grad(&norm, sc_attr_of(call, TRAINING)->integer,
                               sc_in(call, GRAD_OUT)->data, data_if_wanted(call, X),
                               data_if_wanted(call, SCALE), data_if_wanted(call, BIAS));
    return SC_OK;
}

// clang-format off
#define ATTRS \
    {SC_ATTR_AMOUNT("eps", 1e-5), SC_ATTR_FRACTION("momentum", 0.1), SC_ATTR_BOOL("training", true)}
// clang-format on

const sc_op_def sc_op_batch_norm = {
    .name = "batch_norm",
    .doc = "Normalises the columns of X, by their own moments in training and else by Mean and "
           "Variance. MeanSum and VarianceSum are the batch's mean and unbiased variance, times "
           "its rows.",
    .inputs =
        {{"X"}, {"Scale"}, {"Bias"}, {"Mean", SC_SLOT_NO_GRAD}, {"Variance", SC_SLOT_NO_GRAD}},
    .outputs = {{"Out"},
                {"Moments", SC_SLOT_NO_GRAD},
                {"MeanSum", SC_SLOT_NO_GRAD | SC_SLOT_OBSERVES, {SC_OF_INPUT, MEAN}},
                {"VarianceSum", SC_SLOT_NO_GRAD | SC_SLOT_OBSERVES, {SC_OF_INPUT, VARIANCE}}},
    .attrs = ATTRS,
    .infer = infer,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_batch_norm_grad,
    .kernels = SC_FLOAT_KERNELS(run),
};

const sc_op_def sc_op_batch_norm_grad = {
    .name = "batch_norm_grad",
    .doc = "The gradients of batch_norm.",
    .inputs = {SC_INPUT("X", X, 0), SC_INPUT("Scale", SCALE, 0),
               SC_INPUT("Bias", BIAS, SC_SLOT_TYPE_ONLY), SC_INPUT("Mean", MEAN, SC_SLOT_TYPE_ONLY),
               SC_INPUT("Variance", VARIANCE, SC_SLOT_TYPE_ONLY), SC_OUTPUT("Moments", MOMENTS),
               SC_OUTPUT_GRAD("OutGrad", OUT)},
    .outputs = {SC_INPUT_GRAD("XGrad", X, SC_SLOT_OPTIONAL),
                SC_INPUT_GRAD("ScaleGrad", SCALE, SC_SLOT_OPTIONAL),
                SC_INPUT_GRAD("BiasGrad", BIAS, SC_SLOT_OPTIONAL)},
    .attrs = ATTRS,
    .infer = infer_grad,
    .kernels = SC_FLOAT_KERNELS(run_grad),
};
