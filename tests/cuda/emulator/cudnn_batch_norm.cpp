// cuDNN's batch normalization: training, inference and backward.
#include <cmath>

#include "tests/cuda/emulator/tensor.h"

using namespace emulator;

namespace {

// A tensor as `rows` x `features` x `width`. Each feature has statistics of its own.
struct Layout {
    size_t rows, features, width;
};

size_t samples(Layout layout) {
    return layout.rows * layout.width;
}

template <class Visitor> void for_each_sample(Layout layout, size_t feature, Visitor visitor) {
    for (size_t row = 0; row < layout.rows; row++)
        for (size_t i = 0; i < layout.width; i++)
            visitor((row * layout.features + feature) * layout.width + i);
}

struct Moments {
    double mean, variance; // the variance is the biased one
};

Moments moments_of(Layout layout, size_t feature, const float *x) {
    double total = 0;
    for_each_sample(layout, feature, [&](size_t i) { total += x[i]; });
    const double mean = total / samples(layout);
    double squares = 0;
    for_each_sample(layout, feature, [&](size_t i) { squares += (x[i] - mean) * (x[i] - mean); });
    return {mean, squares / samples(layout)};
}

double inverse_deviation(double variance, double epsilon) {
    return 1 / std::sqrt(variance + epsilon);
}

struct Forward {
    Layout layout;
    Blend blend;
    const float *x, *scale, *bias;
    float *y;
    double epsilon;
};

void normalize(const Forward &f, size_t feature, Moments moments) {
    const double gain = f.scale[feature] * inverse_deviation(moments.variance, f.epsilon);
    for_each_sample(f.layout, feature, [&](size_t i) {
        store(f.blend, gain * (f.x[i] - moments.mean) + f.bias[feature], &f.y[i]);
    });
}

// Either pair may be null.
struct Statistics {
    double factor; // the weight of the new batch, not of the old average
    float *running_mean, *running_variance;
    float *saved_mean, *saved_inverse_deviation;
};

void train(const Forward &f, const Statistics &s) {
    const double count = samples(f.layout);
    auto average = [&](float *running, double value) {
        *running = static_cast<float>(*running * (1 - s.factor) + value * s.factor);
    };
    for (size_t feature = 0; feature < f.layout.features; feature++) {
        const Moments moments = moments_of(f.layout, feature, f.x);
        normalize(f, feature, moments);
        if (s.running_mean) {
            average(&s.running_mean[feature], moments.mean);
            // Only the running variance is unbiased.
            average(&s.running_variance[feature], moments.variance * count / (count - 1));
        }
        if (s.saved_mean) {
            s.saved_mean[feature] = static_cast<float>(moments.mean);
            s.saved_inverse_deviation[feature] =
                static_cast<float>(inverse_deviation(moments.variance, f.epsilon));
        }
    }
}

struct Backward {
    Layout layout;
    Blend data_blend, parameter_blend;
    const float *x, *dy, *scale;
    const float *saved_mean, *saved_inverse_deviation; // both may be null
    float *dx, *dscale, *dbias;
    double epsilon;
};

void differentiate(const Backward &b, size_t feature) {
    const Moments moments = b.saved_mean ? Moments{} : moments_of(b.layout, feature, b.x);
    const double mean = b.saved_mean ? b.saved_mean[feature] : moments.mean;
    const double inverse = b.saved_mean ? b.saved_inverse_deviation[feature]
                                        : inverse_deviation(moments.variance, b.epsilon);
    double dscale = 0;
    double dbias = 0;
    for_each_sample(b.layout, feature, [&](size_t i) {
        dscale += b.dy[i] * (b.x[i] - mean) * inverse;
        dbias += b.dy[i];
    });
    for_each_sample(b.layout, feature, [&](size_t i) {
        const double shared = (dbias + (b.x[i] - mean) * inverse * dscale) / samples(b.layout);
        store(b.data_blend, b.scale[feature] * inverse * (b.dy[i] - shared), &b.dx[i]);
    });
    store(b.parameter_blend, dscale, &b.dscale[feature]);
    store(b.parameter_blend, dbias, &b.dbias[feature]);
}

cudnnStatus_t derive(const Shape &x, cudnnBatchNormMode_t mode, Shape *parameters) {
    REQUIRE(mode == CUDNN_BATCHNORM_PER_ACTIVATION || mode == CUDNN_BATCHNORM_SPATIAL,
            CUDNN_STATUS_BAD_PARAM, "the mode is unknown, or not emulated");
    REQUIRE(x.rank == 4, CUDNN_STATUS_NOT_SUPPORTED, "only four dimensions are emulated");
    *parameters = mode == CUDNN_BATCHNORM_SPATIAL ? Shape{1, x.c, 1, 1} : Shape{1, x.c, x.h, x.w};
    return CUDNN_STATUS_SUCCESS;
}

// The documentation gives no limit on the rows. These are the ones that PyTorch's users ran into.
size_t most_rows(cudnnBatchNormMode_t mode, bool is_training) {
    if (mode == CUDNN_BATCHNORM_SPATIAL)
        return is_training ? 880801 : 65535;
    return is_training ? 131070 : 262136;
}

cudnnStatus_t read_layout(cudnnBatchNormMode_t mode, bool is_training, double epsilon,
                          std::initializer_list<cudnnTensorDescriptor_t> data,
                          cudnnTensorDescriptor_t parameters, Layout *layout) {
    TRY(check_descriptors(data));
    TRY(check_descriptors({parameters}));
    const Shape &x = **data.begin();
    Shape expected = {};
    TRY(derive(x, mode, &expected));
    REQUIRE(is_same(*parameters, expected), CUDNN_STATUS_BAD_PARAM,
            "the parameters' shape does not suit the data and the mode");
    REQUIRE(epsilon >= CUDNN_BN_MIN_EPSILON, CUDNN_STATUS_BAD_PARAM, "epsilon is negative");
    REQUIRE(x.n <= most_rows(mode, is_training), CUDNN_STATUS_NOT_SUPPORTED,
            "the batch has more rows than cuDNN is known to take");
    *layout = {x.n, elements(expected), elements(x) / x.n / elements(expected)};
    REQUIRE(!is_training || samples(*layout) > 1, CUDNN_STATUS_BAD_PARAM,
            "one value per feature has no unbiased variance");
    return CUDNN_STATUS_SUCCESS;
}

} // namespace

cudnnStatus_t cudnnDeriveBNTensorDescriptor(cudnnTensorDescriptor_t derived,
                                            cudnnTensorDescriptor_t x_shape,
                                            cudnnBatchNormMode_t mode) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    REQUIRE(is_live(derived), CUDNN_STATUS_BAD_PARAM, "the descriptor to set is not live");
    TRY(check_descriptors({x_shape}));
    return derive(*x_shape, mode, derived);
}

cudnnStatus_t cudnnBatchNormalizationForwardTraining(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void *alpha, const void *beta,
    cudnnTensorDescriptor_t x_shape, const void *x, cudnnTensorDescriptor_t y_shape, void *y,
    cudnnTensorDescriptor_t parameter_shape, const void *scale, const void *bias, double factor,
    void *running_mean, void *running_variance, double epsilon, void *saved_mean,
    void *saved_inverse_deviation) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    Forward f = {{}, {}, floats(x), floats(scale), floats(bias), floats(y), epsilon};
    TRY(check_ready(handle));
    TRY(read_blend(alpha, beta, &f.blend));
    TRY(read_layout(mode, true, epsilon, {x_shape, y_shape}, parameter_shape, &f.layout));
    REQUIRE(!running_mean == !running_variance && !saved_mean == !saved_inverse_deviation,
            CUDNN_STATUS_BAD_PARAM, "only one of a mean and its variance is null");
    const size_t count = elements(*x_shape);
    const size_t features = f.layout.features;
    const size_t running = running_mean ? features : 0;
    const size_t saved = saved_mean ? features : 0;
    TRY(check_operands(handle, {{x, count}, {scale, features}, {bias, features}},
                       {{y, count},
                        {running_mean, running},
                        {running_variance, running},
                        {saved_mean, saved},
                        {saved_inverse_deviation, saved}}));
    const Statistics statistics = {factor, floats(running_mean), floats(running_variance),
                                   floats(saved_mean), floats(saved_inverse_deviation)};
    enqueue(handle->stream->queue, {[=] { train(f, statistics); }});
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBatchNormalizationForwardInference(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void *alpha, const void *beta,
    cudnnTensorDescriptor_t x_shape, const void *x, cudnnTensorDescriptor_t y_shape, void *y,
    cudnnTensorDescriptor_t parameter_shape, const void *scale, const void *bias, const void *mean,
    const void *variance, double epsilon) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    Forward f = {{}, {}, floats(x), floats(scale), floats(bias), floats(y), epsilon};
    TRY(check_ready(handle));
    TRY(read_blend(alpha, beta, &f.blend));
    TRY(read_layout(mode, false, epsilon, {x_shape, y_shape}, parameter_shape, &f.layout));
    const size_t count = elements(*x_shape);
    const size_t features = f.layout.features;
    TRY(check_operands(
        handle,
        {{x, count}, {scale, features}, {bias, features}, {mean, features}, {variance, features}},
        {{y, count}}));
    auto run = [=] {
        for (size_t feature = 0; feature < features; feature++)
            normalize(f, feature, {floats(mean)[feature], floats(variance)[feature]});
    };
    enqueue(handle->stream->queue, {run});
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBatchNormalizationBackward(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void *data_alpha, const void *data_beta,
    const void *parameter_alpha, const void *parameter_beta, cudnnTensorDescriptor_t x_shape,
    const void *x, cudnnTensorDescriptor_t dy_shape, const void *dy,
    cudnnTensorDescriptor_t dx_shape, void *dx, cudnnTensorDescriptor_t parameter_shape,
    const void *scale, void *dscale, void *dbias, double epsilon, const void *saved_mean,
    const void *saved_inverse_deviation) {
    ENTER(CUDNN_STATUS_INTERNAL_ERROR);
    Backward b = {.layout = {},
                  .data_blend = {},
                  .parameter_blend = {},
                  .x = floats(x),
                  .dy = floats(dy),
                  .scale = floats(scale),
                  .saved_mean = floats(saved_mean),
                  .saved_inverse_deviation = floats(saved_inverse_deviation),
                  .dx = floats(dx),
                  .dscale = floats(dscale),
                  .dbias = floats(dbias),
                  .epsilon = epsilon};
    TRY(check_ready(handle));
    TRY(read_blend(data_alpha, data_beta, &b.data_blend));
    TRY(read_blend(parameter_alpha, parameter_beta, &b.parameter_blend));
    TRY(read_layout(mode, true, epsilon, {x_shape, dy_shape, dx_shape}, parameter_shape,
                    &b.layout));
    REQUIRE(!saved_mean == !saved_inverse_deviation, CUDNN_STATUS_BAD_PARAM,
            "only one of the saved mean and variance is null");
    const size_t count = elements(*x_shape);
    const size_t features = b.layout.features;
    const size_t saved = saved_mean ? features : 0;
    TRY(check_operands(handle,
                       {{x, count},
                        {dy, count},
                        {scale, features},
                        {saved_mean, saved},
                        {saved_inverse_deviation, saved}},
                       {{dx, count}, {dscale, features}, {dbias, features}}));
    auto run = [=] {
        for (size_t feature = 0; feature < features; feature++)
            differentiate(b, feature);
    };
    enqueue(handle->stream->queue, {run});
    return CUDNN_STATUS_SUCCESS;
}
