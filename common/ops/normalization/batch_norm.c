// Batch normalisation of a matrix's columns, or of images' channels. The running statistics are not
// changed here: the operator reports what it saw, and the pservers average that over all lanes.
//
// Each lane has its own moments. Lanes that run together are set side by side, as more columns of
// one matrix, so that one call of the kernel takes them all.
#include "common/ops/images/windows.h"
#include "common/ops/lanes.h"
#include "common/ops/normalization/pixels.h"

enum { X, SCALE, BIAS, MEAN, VARIANCE, GRAD_MOMENTS, GRAD_OUT };

enum { OUT, MOMENTS, MEAN_SUM, VARIANCE_SUM };

enum { EPS, MOMENTUM, TRAINING };

static sc_status infer(const sc_call *call) {
    SC_TRY(sc_expect_rank(call, X, 2, 5));
    const sc_tensor *x = sc_in(call, X);
    int64_t channels = x->shape.dims[sc_channel_axis(call)];
    for (int s = SCALE; s <= VARIANCE; s++)
        SC_TRY(sc_expect_shape(call, s, sc_in(call, s), SC_SHAPE(channels)));
    sc_type_like(sc_out(call, OUT), x);
    for (int s = MOMENTS; s <= VARIANCE_SUM; s++)
        sc_type_like(sc_out(call, s), sc_in(call, MEAN));
    size_t lanes = sc_attr_of(call, TRAINING)->integer ? sc_lanes_of(call, x) : 1;
    sc_out(call, MOMENTS)->shape = SC_SHAPE(2 * (int64_t)lanes, channels);
    return SC_OK;
}

static sc_status infer_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_batch_norm);
}

// Stored moments are the same for all lanes, which then count as one.
static bool next_lanes(const sc_call *call, sc_lane_run *lanes) {
    if (sc_attr_of(call, TRAINING)->integer)
        return sc_next_lanes(call, sc_in(call, X), lanes);
    lanes->rows = lanes->examples = sc_height(sc_in(call, X));
    return lanes->count++ == 0;
}

static size_t width_of(const sc_call *call) {
    return sc_elements(sc_in(call, SCALE));
}

// The lanes' elements of X, or of a tensor like it, as [rows, channels, inner] for each lane.
static sc_axis extent_of(const sc_call *call, const sc_lane_run *lanes) {
    sc_tensor own = *sc_in(call, X);
    own.shape.dims[0] = (int64_t)lanes->rows;
    return sc_along_channels(call, &own);
}

// A matrix keeps the one long sum with which its stored models were trained.
static bool goes_by_parts(const sc_call *call) {
    return !sc_call_gpu(call) && sc_in(call, X)->shape.rank > 2;
}

static sc_status take_rows(const sc_call *call, size_t rows, void *pointer_address) {
    size_t bytes = rows * width_of(call) * sc_dtype_size(sc_in(call, X)->dtype);
    return sc_call_scratch(call, bytes, pointer_address);
}

// From [outer, middle, channels, inner] to [middle, outer, channels, inner].
static void swap_axes(const sc_call *call, size_t outer, size_t middle, size_t inner,
                      const void *from, void *to) {
    int64_t width = (int64_t)(width_of(call) * inner);
    sc_view order = {.shape = SC_SHAPE((int64_t)middle, (int64_t)outer, width),
                     .strides = {width, (int64_t)middle * width, 1}};
    sc_rearrange(call, order, from, to);
}

// Where the lanes' rows of a tensor are to be written side by side: for one lane, in place.
static sc_status room_for(const sc_call *call, const sc_lane_run *lanes, const sc_tensor *tensor,
                          void **wide) {
    *wide = tensor ? sc_image_at(tensor, lanes->first_row) : NULL;
    sc_axis extent = extent_of(call, lanes);
    size_t rows = lanes->count * extent.outer * extent.inner;
    return tensor && lanes->count > 1 ? take_rows(call, rows, wide) : SC_OK;
}

static sc_status side_by_side(const sc_call *call, const sc_lane_run *lanes, int slot,
                              void **wide) {
    const sc_tensor *tensor = sc_in(call, slot);
    sc_axis extent = extent_of(call, lanes);
    SC_TRY(room_for(call, lanes, tensor, wide));
    if (lanes->count > 1)
        swap_axes(call, lanes->count, extent.outer, extent.inner,
                  sc_image_at(tensor, lanes->first_row), *wide);
    return SC_OK;
}

static void put_back(const sc_call *call, const sc_lane_run *lanes, const void *wide, int slot) {
    sc_axis extent = extent_of(call, lanes);
    if (wide && lanes->count > 1)
        swap_axes(call, extent.outer, lanes->count, extent.inner, wide,
                  sc_image_at(sc_out(call, slot), lanes->first_row));
}

static sc_status repeat_for(const sc_call *call, const sc_lane_run *lanes, int slot, void **wide) {
    SC_TRY(take_rows(call, lanes->count, wide));
    call->math->spread_axis((sc_axis){1, lanes->count, width_of(call)}, sc_in(call, slot)->data,
                            *wide);
    return SC_OK;
}

// Adds `factor` times each lane's row to an output, if that is wanted.
static sc_status add_up(const sc_call *call, const sc_lane_run *lanes, double factor,
                        const void *wide, int slot) {
    const sc_tensor *total = sc_out(call, slot);
    if (!total)
        return SC_OK;
    void *sum = total->data;
    if (lanes->first > 0)
        SC_TRY(take_rows(call, 1, &sum));
    call->math->sum_axis((sc_axis){1, lanes->count, width_of(call)}, wide, sum);
    call->math->scale(width_of(call), factor, sum, sum);
    if (lanes->first > 0)
        call->math->add(width_of(call), total->data, sum, total->data);
    return SC_OK;
}

static sc_status describe(const sc_call *call, const sc_lane_run *lanes, const sc_tensor *moments,
                          sc_norm *norm) {
    void *x = NULL;
    void *scale = NULL;
    SC_TRY(side_by_side(call, lanes, X, &x));
    SC_TRY(repeat_for(call, lanes, SCALE, &scale));
    *norm = (sc_norm){
        .rows = extent_of(call, lanes).outer,
        .width = lanes->count * width_of(call),
        .inner = extent_of(call, lanes).inner,
        .eps = sc_attr_of(call, EPS)->number,
        .own_moments = sc_attr_of(call, TRAINING)->integer,
        .x = x,
        .scale = scale,
        .moments = sc_element_at(moments, 2 * lanes->first * width_of(call)),
    };
    return SC_OK;
}

static sc_status run(const sc_call *call) {
    const sc_tensor *moments = sc_out(call, MOMENTS);
    for (sc_lane_run lanes = {0}; next_lanes(call, &lanes);) {
        sc_norm norm;
        void *bias = NULL;
        void *out = NULL;
        SC_TRY(describe(call, &lanes, moments, &norm));
        SC_TRY(repeat_for(call, &lanes, BIAS, &bias));
        SC_TRY(room_for(call, &lanes, sc_out(call, OUT), &out));
        void *variance = sc_element_at(moments, 2 * lanes.first * width_of(call) + norm.width);
        if (!norm.own_moments) {
            call->math->scale(norm.width, 1, sc_in(call, MEAN)->data, norm.moments);
            call->math->scale(norm.width, 1, sc_in(call, VARIANCE)->data, variance);
        }
        if (goes_by_parts(call))
            SC_TRY(sc_normalize_pixels(call, &norm, bias, out));
        else
            call->math->normalize(&norm, bias, out);
        put_back(call, &lanes, out, OUT);

        double rows = (double)lanes.examples; // by which the updates divide
        double samples = (double)(norm.rows * norm.inner);
        double unbiased = norm.own_moments && samples > 1 ? samples / (samples - 1) : 1;
        SC_TRY(add_up(call, &lanes, rows, norm.moments, MEAN_SUM));
        SC_TRY(add_up(call, &lanes, rows * unbiased, variance, VARIANCE_SUM));
    }
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    for (sc_lane_run lanes = {0}; next_lanes(call, &lanes);) {
        sc_norm norm;
        void *dy = NULL;
        void *dx = NULL;
        void *dscale = NULL;
        void *dbias = NULL;
        SC_TRY(describe(call, &lanes, sc_in(call, GRAD_MOMENTS), &norm));
        SC_TRY(side_by_side(call, &lanes, GRAD_OUT, &dy));
        SC_TRY(room_for(call, &lanes, sc_out(call, X), &dx));
        SC_TRY(take_rows(call, lanes.count, &dscale));
        SC_TRY(take_rows(call, lanes.count, &dbias));
        if (goes_by_parts(call))
            SC_TRY(sc_normalize_pixels_grad(call, &norm, dy, dx, dscale, dbias));
        else
            call->math->normalize_grad(&norm, dy, dx, dscale, dbias);
        put_back(call, &lanes, dx, X);
        SC_TRY(add_up(call, &lanes, 1, dscale, SCALE));
        SC_TRY(add_up(call, &lanes, 1, dbias, BIAS));
    }
    return SC_OK;
}

// clang-format off
#define ATTRS \
    {SC_ATTR_AMOUNT("eps", 1e-5), SC_ATTR_FRACTION("momentum", 0.1), SC_ATTR_BOOL("training", true), \
     SC_ATTR_LAYOUT}
// clang-format on

#define HIDDEN (SC_SLOT_NO_GRAD | SC_SLOT_INTERNAL)

// MeanSum and VarianceSum are the batch's mean and unbiased variance, times its rows.
const sc_op_def sc_op_batch_norm = {
    .name = "batch_norm",
    .doc = "Normalises the columns or channels of X, by their own moments in training and else by "
           "Mean and Variance. Each step of an optimizer moves those by `momentum` "
           "towards the batch's mean and unbiased variance.",
    .inputs = {{"X", SC_SLOT_IMAGE},
               {"Scale"},
               {"Bias"},
               {"Mean", SC_SLOT_NO_GRAD},
               {"Variance", SC_SLOT_NO_GRAD}},
    .outputs = {{"Out", SC_SLOT_IMAGE},
                {"Moments", HIDDEN},
                {"MeanSum", HIDDEN | SC_SLOT_OBSERVES, {SC_OF_INPUT, MEAN}},
                {"VarianceSum", HIDDEN | SC_SLOT_OBSERVES, {SC_OF_INPUT, VARIANCE}}},
    .attrs = ATTRS,
    .infer = infer,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_batch_norm_grad,
    .kernels = SC_IMAGE_KERNELS(run, NULL),
};

const sc_op_def sc_op_batch_norm_grad = {
    .name = "batch_norm_grad",
    .doc = "The gradients of batch_norm.",
    .inputs = {SC_INPUT("X", X, SC_SLOT_IMAGE), SC_INPUT("Scale", SCALE, 0),
               SC_INPUT("Bias", BIAS, SC_SLOT_TYPE_ONLY), SC_INPUT("Mean", MEAN, SC_SLOT_TYPE_ONLY),
               SC_INPUT("Variance", VARIANCE, SC_SLOT_TYPE_ONLY), SC_OUTPUT("Moments", MOMENTS),
               SC_IMAGE_OUT_GRAD},
    .outputs = {SC_INPUT_GRAD("XGrad", X, SC_SLOT_OPTIONAL | SC_SLOT_IMAGE),
                SC_INPUT_GRAD("ScaleGrad", SCALE, SC_SLOT_OPTIONAL),
                SC_INPUT_GRAD("BiasGrad", BIAS, SC_SLOT_OPTIONAL)},
    .attrs = ATTRS,
    .infer = infer_grad,
    .kernels = SC_IMAGE_KERNELS(run_grad, NULL),
};
