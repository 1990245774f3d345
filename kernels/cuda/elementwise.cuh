// Kernels that work element by element, and the optimizers.

// Each defines a kernel whose result for the elements a, b and c is an expression.
#define BINARY(name, expression)                                                      \
    static void name(size_t n, const void *first, const void *second, void *result) { \
        const float *as = readable(first);                                            \
        const float *bs = readable(second);                                           \
        float *y = writable(result);                                                  \
        FOR_EACH(i, n, float a = as[i]; float b = bs[i]; y[i] = (expression));        \
    }
#define TERNARY(name, expression)                                                               \
    static void name(size_t n, const void *first, const void *second, const void *third,        \
                     void *result) {                                                            \
        const float *as = readable(first);                                                      \
        const float *bs = readable(second);                                                     \
        const float *cs = readable(third);                                                      \
        float *y = writable(result);                                                            \
        FOR_EACH(i, n, float a = as[i]; float b = bs[i]; float c = cs[i]; y[i] = (expression)); \
    }

BINARY(add, a + b)
BINARY(logistic_loss, cross_entropy(a, b))
BINARY(square_error, (a - b) * (a - b))
TERNARY(logistic_loss_grad, (logistic(a) - b) * c)
TERNARY(square_error_grad, 2 * (a - b) * c)

static void fill(size_t n, double value, void *result) {
    float *y = writable(result);
    float narrow = static_cast<float>(value);
    FOR_EACH(i, n, y[i] = narrow);
}

static void scale(size_t n, double factor, const void *values, void *result) {
    const float *x = readable(values);
    float *y = writable(result);
    float narrow = static_cast<float>(factor);
    FOR_EACH(i, n, y[i] = x[i] * narrow);
}

static void dropout(size_t lanes, size_t n, double rate, const uint64_t *lane_streams,
                    const void *values, void *result) {
    const uint64_t *streams = readable<uint64_t>(lane_streams);
    const float *x = readable(values);
    float *y = writable(result);
    float boost = static_cast<float>(1 / (1 - rate));
    float narrow = static_cast<float>(rate);
    FOR_EACH(i, lanes * n, {
        uint32_t bits = noise(streams[i / n], static_cast<uint32_t>(i % n));
        y[i] = kept_by_dropout(bits, narrow, x[i] * boost);
    });
}

static void to_float64(size_t n, const void *values, double *result) {
    const float *x = readable(values);
    double *y = writable<double>(result);
    FOR_EACH(i, n, y[i] = x[i]);
}

static void from_float64(size_t n, const double *values, void *result) {
    const double *x = readable<double>(values);
    float *y = writable(result);
    FOR_EACH(i, n, y[i] = static_cast<float>(x[i]));
}

static void copy_rows(size_t rows, size_t width, const void *from, size_t from_stride, void *to,
                      size_t to_stride) {
    const float *x = readable(from);
    float *y = writable(to);
    FOR_EACH(i, rows * width, {
        size_t row = i / width;
        y[row * to_stride + i % width] = x[row * from_stride + i % width];
    });
}

static void flag_non_finite(size_t n, const void *values, uint32_t *result) {
    const float *x = readable(values);
    uint32_t *flag = writable<uint32_t>(result);
    FOR_EACH(i, n, if (x[i] * 0 != 0) *flag = 1);
}

static void update(const sc_update *u) {
    if (changes_nothing(u))
        return;
    factors f = factors_of(u);
    const float *grad = readable(u->grad);
    float *w = writable(u->param);
    float *s = writable(u->states[0]);
    float *t = writable(u->states[1]);
    size_t width = u->width;
    switch (u->rule) {
#define LAUNCH(value, rule)                                                                \
    case value:                                                                            \
        FOR_EACH(i, u->rows *width, rule(&f, i, gradient_of(&f, grad[i], w[i]), w, s, t)); \
        break;
        ELEMENT_RULES(LAUNCH)
#undef LAUNCH
    case SC_RULE_ROWWISE_ADAGRAD:
        FOR_EACH(r, u->rows, rowwise_adagrad(&f, width, grad + r * width, w + r * width, s + r));
    }
}
