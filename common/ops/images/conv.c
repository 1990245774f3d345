// Convolutions. A transposed one is the gradient of a plain one, with x and y in each other's
// place.
#include <inttypes.h>

#include "common/ops/images/convolve.h"
#include "common/ops/images/windows.h"

enum { X, WEIGHT, BIAS, OUT_GRAD };

enum { DILATION = SC_WINDOW_ATTR_COUNT, GROUPS, OUTPUT_PADDING };

enum { FLAT, SOLID, TRANSPOSED };

enum { MOST_TAPS = 1 << 20 };

static bool is_transposed(const sc_call *call) {
    return call->op->def->variant == TRANSPOSED;
}

static sc_status read_weight(const sc_call *call, sc_conv *conv) {
    sc_windows *w = &conv->windows;
    SC_TRY(sc_expect_rank(call, WEIGHT, w->rank + 2, w->rank + 2));
    const sc_shape *shape = &sc_in(call, WEIGHT)->shape;
    for (int i = 0; i < shape->rank; i++)
        if (shape->dims[i] < 1 || (i >= 2 && shape->dims[i] > MOST_TAPS))
            return sc_fail(SC_INVALID,
                           "Weight has shape %s; expected known sizes from 1, and "
                           "sides up to %d",
                           sc_shape_text(shape).text, MOST_TAPS);
    for (int i = 0; i < w->rank; i++)
        w->axes[SC_SPACE_AXES - w->rank + i].taps = shape->dims[2 + i];
    conv->groups = (size_t)sc_attr_of(call, GROUPS)->integer;
    conv->filters = (size_t)shape->dims[0];
    if (conv->groups == 0 || w->channels % conv->groups || conv->filters % conv->groups)
        return sc_fail(SC_INVALID,
                       "groups is %zu; expected a divisor of the %zu channels of X, and of the "
                       "first size of Weight %s",
                       conv->groups, w->channels, sc_shape_text(shape).text);
    sc_shape expected = *shape;
    if (is_transposed(call))
        expected.dims[0] = (int64_t)w->channels;
    else
        expected.dims[1] = (int64_t)(w->channels / conv->groups);
    return sc_expect_shape(call, WEIGHT, sc_in(call, WEIGHT), expected);
}

// Sets each `out` to the side that the plain convolution would turn into `in`.
static sc_status count_transposed(const sc_call *call, sc_windows *windows) {
    sc_windows extra = {.rank = windows->rank};
    SC_TRY(SC_READ_AXES(call, OUTPUT_PADDING, 0, &extra, padding));
    for (int i = 0; i < SC_SPACE_AXES; i++) {
        sc_sweep *a = &windows->axes[i];
        if (extra.axes[i].padding >= a->stride)
            return sc_fail(SC_INVALID,
                           "output_padding has %" PRId64
                           "; expected less than the stride, %" PRId64,
                           extra.axes[i].padding, a->stride);
        if (a->in == SC_ANY)
            continue;
        a->out = (a->in - 1) * a->stride - 2 * a->padding + (a->taps - 1) * a->dilation + 1 +
                 extra.axes[i].padding;
        if (a->out < 1)
            return sc_fail(SC_INVALID,
                           "X has shape %s, of which a padding of %" PRId64 " leaves nothing",
                           sc_shape_text(&sc_in(call, X)->shape).text, a->padding);
    }
    return SC_OK;
}

// The windows lead from X to Out, and `filters` is Out's channels.
static sc_status describe(const sc_call *call, sc_conv *conv) {
    sc_windows *w = &conv->windows;
    SC_TRY(sc_start_windows(call, call->op->def->variant == SOLID ? 3 : 2, w));
    SC_TRY(read_weight(call, conv));
    SC_TRY(SC_READ_AXES(call, SC_STRIDE, 1, w, stride));
    SC_TRY(SC_READ_AXES(call, SC_PADDING, 0, w, padding));
    SC_TRY(SC_READ_AXES(call, DILATION, 1, w, dilation));
    if (!is_transposed(call))
        return sc_count_windows(call, false, w);
    conv->filters = (size_t)sc_in(call, WEIGHT)->shape.dims[1] * conv->groups;
    return count_transposed(call, w);
}

static sc_status describe_plain(const sc_call *call, sc_conv *conv) {
    SC_TRY(describe(call, conv));
    if (!is_transposed(call))
        return SC_OK;
    size_t channels = conv->filters;
    conv->filters = conv->windows.channels;
    conv->windows.channels = channels;
    for (sc_sweep *a = conv->windows.axes; a < conv->windows.axes + SC_SPACE_AXES; a++)
        *a = (sc_sweep){a->out, a->in, a->taps, a->stride, a->padding, a->dilation};
    return SC_OK;
}

static sc_status infer(const sc_call *call) {
    sc_conv conv;
    SC_TRY(describe(call, &conv));
    if (sc_in(call, BIAS))
        SC_TRY(sc_expect_shape(call, BIAS, sc_in(call, BIAS), SC_SHAPE((int64_t)conv.filters)));
    sc_type_images(call, &conv.windows, (int64_t)conv.filters);
    return SC_OK;
}

static sc_status infer_grad(const sc_call *call) {
    static const sc_op_def *const forward[] = {
        [FLAT] = &sc_op_conv2d, [SOLID] = &sc_op_conv3d, [TRANSPOSED] = &sc_op_conv2d_transpose};
    return sc_infer_grads(call, forward[call->op->def->variant]);
}

static void add_bias(const sc_call *call, const void *context, size_t first, size_t count) {
    const sc_tensor *out = sc_out(call, 0);
    sc_axis axis = sc_along_channels(call, out);
    axis.outer = axis.outer / sc_height(out) * count;
    call->math->images->add_bias(axis, sc_in(call, BIAS)->data, sc_image_at(out, first));
}

static sc_status run(const sc_call *call) {
    sc_conv conv;
    SC_TRY(describe_plain(call, &conv));
    SC_TRY((is_transposed(call) ? sc_convolve_back : sc_convolve)(
        call, &conv, sc_in(call, X)->data, sc_in(call, WEIGHT)->data, sc_out(call, 0)->data));
    return sc_in(call, BIAS) ? sc_share_images(call, add_bias, NULL) : SC_OK;
}

static void sum_pixels(const sc_call *call, const void *context, size_t first, size_t count) {
    const sc_tensor *dout = sc_in(call, OUT_GRAD);
    size_t channels = sc_along_channels(call, dout).length;
    size_t pixels = sc_width(dout) / channels;
    sc_axis axis = sc_call_layout(call) == SC_NHWC ? (sc_axis){count, pixels, channels}
                                                   : (sc_axis){count * channels, pixels, 1};
    call->math->sum_axis(axis, sc_image_at(dout, first), sc_image_at(context, first));
}

// Each image is summed first, which keeps the sums short.
static sc_status bias_grad(const sc_call *call) {
    const sc_tensor *dbias = sc_out(call, BIAS);
    int64_t images = sc_in(call, X)->shape.dims[0];
    sc_tensor sums = sc_dense(dbias->dtype, SC_SHAPE(images, dbias->shape.dims[0]), NULL);
    SC_TRY(sc_call_scratch(call, sc_data_bytes(&sums), &sums.data));
    SC_TRY(sc_share_images(call, sum_pixels, &sums));
    call->math->sum_axis((sc_axis){1, sc_height(&sums), sc_width(&sums)}, sums.data, dbias->data);
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    sc_conv conv;
    SC_TRY(describe_plain(call, &conv));
    bool transposed = is_transposed(call);
    const void *x = sc_in(call, X)->data;
    const void *dout = sc_in(call, OUT_GRAD)->data;
    if (sc_out(call, BIAS))
        SC_TRY(bias_grad(call));
    if (sc_out(call, WEIGHT))
        SC_TRY(sc_convolve_weights_grad(call, &conv, transposed ? dout : x, transposed ? x : dout,
                                        sc_out(call, WEIGHT)->data));
    if (sc_out(call, X))
        SC_TRY((transposed ? sc_convolve : sc_convolve_back)(
            call, &conv, dout, sc_in(call, WEIGHT)->data, sc_out(call, X)->data));
    return SC_OK;
}

// For volumes, cuDNN's one repeatable way to the gradient of X takes no dilation.
static bool suits_cudnn(const sc_call *call) {
    const sc_attr *dilation = sc_attr_of(call, DILATION);
    bool dilated = false;
    for (size_t i = 0; i < dilation->count; i++)
        dilated |= dilation->ints[i] > 1;
    return !dilated;
}

// clang-format off
#define ATTRS SC_WINDOW_ATTRS, SC_ATTR_INTS("dilation"), SC_ATTR_COUNT("groups", 1)

#define CONVOLUTION(op, kind, suits_cuda, text, ...) \
    const sc_op_def sc_op_##op = { \
        .name = #op, \
        .doc = text, \
        .inputs = {{"X", SC_SLOT_IMAGE}, {"Weight"}, {"Bias", SC_SLOT_OPTIONAL}}, \
        .outputs = {{"Out", SC_SLOT_IMAGE}}, \
        .attrs = {__VA_ARGS__}, \
        .infer = infer, \
        .make_grad = sc_emit_grad_op, \
        .grad_op = &sc_op_##op##_grad, \
        .kernels = SC_IMAGE_KERNELS(run, suits_cuda), \
        .variant = kind, \
    }; \
    const sc_op_def sc_op_##op##_grad = { \
        .name = #op "_grad", \
        .doc = "The gradients of " #op ".", \
        .inputs = {SC_INPUT("X", X, SC_SLOT_IMAGE), SC_INPUT("Weight", WEIGHT, 0), \
                   SC_INPUT("Bias", BIAS, SC_SLOT_OPTIONAL | SC_SLOT_TYPE_ONLY), \
                   SC_IMAGE_OUT_GRAD}, \
        .outputs = {SC_INPUT_GRAD("XGrad", X, SC_SLOT_OPTIONAL | SC_SLOT_IMAGE), \
                    SC_INPUT_GRAD("WeightGrad", WEIGHT, SC_SLOT_OPTIONAL), \
                    SC_INPUT_GRAD("BiasGrad", BIAS, SC_SLOT_OPTIONAL)}, \
        .attrs = {__VA_ARGS__}, \
        .infer = infer_grad, \
        .kernels = SC_IMAGE_KERNELS(run_grad, suits_cuda), \
        .variant = kind, \
    }

CONVOLUTION(conv2d, FLAT, NULL,
            "The convolution of images X with Weight [filters, channels / groups, height, width], "
            "plus Bias. Stride and dilation are 1 unless given, and padding is 0.",
            ATTRS);
CONVOLUTION(conv3d, SOLID, suits_cudnn,
            "As conv2d, for volumes X and Weight [filters, channels / groups, depth, height, width].",
            ATTRS);
CONVOLUTION(conv2d_transpose, TRANSPOSED, NULL,
            "What conv2d's gradient does, to images X with Weight [channels, filters / groups, "
            "height, width], plus Bias. `output_padding` lengthens the result's sides.",
            ATTRS, SC_ATTR_INTS("output_padding"));
// clang-format on
