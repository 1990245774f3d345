// Batch normalisation: by cuDNN, and by plain kernels for what cuDNN does not take.

static size_t samples_of(const sc_norm *norm) {
    return norm->rows * norm->inner;
}

// It has no variance of one value, and some of its versions refuse a batch beyond a grid's height.
static bool suits_cudnn(const sc_norm *norm) {
    return samples_of(norm) > 1 && norm->rows <= 65535;
}

static void sum_samples(const sc_norm *norm, const void *x, void *sums) {
    if (norm->inner != 1) {
        float *planes = scratch(norm->rows * norm->width);
        sum_axis({norm->rows * norm->width, norm->inner, 1}, x, planes);
        x = planes;
    }
    sum_axis({1, norm->rows, norm->width}, x, sums);
}

// The means, and then one over each deviation, which cuDNN has where Scull has the variance.
static float *saved_form(const sc_norm *norm) {
    size_t width = norm->width;
    const float *moments = readable(norm->moments);
    float *saved = scratch(2 * width);
    float eps = static_cast<float>(norm->eps);
    FOR_EACH(i, 2 * width, saved[i] = i < width ? moments[i] : 1 / sqrtf(moments[i] + eps));
    return saved;
}

static void find_moments(const sc_norm *norm) {
    size_t width = norm->width;
    size_t inner = norm->inner;
    const float *x = readable(norm->x);
    float *mean = writable(norm->moments);
    float *deviations = scratch(samples_of(norm) * width);
    double share = samples_of(norm) > 0 ? 1.0 / static_cast<double>(samples_of(norm)) : 0;
    sum_samples(norm, x, mean);
    scale(width, share, mean, mean);
    FOR_EACH(i, samples_of(norm) * width,
             deviations[i] = (x[i] - mean[i / inner % width]) * (x[i] - mean[i / inner % width]));
    sum_samples(norm, deviations, mean + width);
    scale(width, share, mean + width, mean + width);
}

static void normalize_plainly(const sc_norm *norm, const void *bias, void *result) {
    if (norm->own_moments)
        find_moments(norm);
    size_t width = norm->width;
    size_t inner = norm->inner;
    const float *saved = saved_form(norm);
    const float *x = readable(norm->x);
    const float *gain = readable(norm->scale);
    const float *shift = readable(bias);
    float *y = writable(result);
    FOR_EACH(i, samples_of(norm) * width, {
        size_t j = i / inner % width;
        y[i] = (x[i] - saved[j]) * saved[width + j] * gain[j] + shift[j];
    });
}

static void normalize(const sc_norm *norm, const void *bias, void *y) {
    if (!suits_cudnn(norm))
        return normalize_plainly(norm, bias, y);
    size_t width = norm->width;
    float *saved = scratch(2 * width);
    float *moments = writable(norm->moments);
    float eps = static_cast<float>(norm->eps);
    sc_cuda_batch_norm(norm, bias, y, saved);
    if (norm->own_moments)
        FOR_EACH(i, 2 * width,
                 moments[i] = i < width ? saved[i] : fmaxf(1 / (saved[i] * saved[i]) - eps, 0));
}

static void normalize_grad(const sc_norm *norm, const void *slopes, void *result, void *dscale,
                           void *dbias) {
    size_t width = norm->width;
    size_t inner = norm->inner;
    const float *saved = saved_form(norm);
    float *dx = result ? writable(result) : scratch(samples_of(norm) * width);
    if (suits_cudnn(norm) && norm->own_moments)
        return sc_cuda_batch_norm_grad(norm, saved, slopes, dx, dscale, dbias);

    const float *x = readable(norm->x);
    const float *gain = readable(norm->scale);
    const float *dy = readable(slopes);
    float *dgain = writable(dscale);
    float *dshift = writable(dbias);
    float share =
        norm->own_moments && samples_of(norm) > 0 ? 1 / static_cast<float>(samples_of(norm)) : 0;
    FOR_EACH(i, samples_of(norm) * width,
             dx[i] =
                 dy[i] * ((x[i] - saved[i / inner % width]) * saved[width + i / inner % width]));
    sum_samples(norm, dx, dgain);
    sum_samples(norm, dy, dshift);
    FOR_EACH(i, samples_of(norm) * width, {
        size_t j = i / inner % width;
        float through_moments = dshift[j] + (x[i] - saved[j]) * saved[width + j] * dgain[j];
        dx[i] = (dy[i] - through_moments * share) * (saved[width + j] * gain[j]);
    });
}

static void softmax_loss(size_t rows, size_t width, const void *values, const void *labels,
                         void *result) {
    const float *logits = readable(values);
    const float *label = readable(labels);
    float *loss = writable(result);
    FOR_EACH(i, rows, loss[i] = softmax_entropy(width, logits + i * width, label[i]));
}

static void softmax_loss_grad(size_t rows, size_t width, const void *values, const void *labels,
                              const void *slopes, void *result) {
    const float *logits = readable(values);
    const float *label = readable(labels);
    const float *dloss = readable(slopes);
    float *dlogits = writable(result);
    FOR_EACH(i, rows, {
        softmax_entropy_slopes(width, logits + i * width, label[i], dloss[i], dlogits + i * width);
    });
}
