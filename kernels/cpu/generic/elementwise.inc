// Kernels that work element by element.

#define IN(array) ((const real *)(array))[i]
#define MAP(n, y, expression)        \
    for (size_t i = 0; i < (n); i++) \
    ((real *)(y))[i] = (expression)

// memset can claim a cache line without reading it first.
static void fill(size_t n, double value, void *y) {
    if (value == 0 && !signbit(value) && n > 0)
        memset(y, 0, n * sizeof(real));
    else
        MAP(n, y, (real)value);
}

static void scale(size_t n, double factor, const void *x, void *y) {
    MAP(n, y, IN(x) * (real)factor);
}

static void add(size_t n, const void *a, const void *b, void *y) {
    MAP(n, y, IN(a) + IN(b));
}

// NaN passes, so that a run that diverges is seen to.
static void relu(size_t n, const void *x, void *y) {
    MAP(n, y, IN(x) < 0 ? 0 : IN(x));
}

INLINE real if_positive(real condition, real value) {
    return condition > 0 ? value : 0;
}

static void relu_grad(size_t n, const void *y, const void *dy, void *dx) {
    MAP(n, dx, if_positive(IN(y), IN(dy)));
}

// In float32 these two are polynomials, good to a few units in the last place. Unlike the C
// library's functions they vectorise, and give the same bits on every machine.

// e^-|x|, as 2^n e^r with r small.
INLINE real decay(real x) {
    if (sizeof x > sizeof(float))
        return exp(-fabs(x));
    const float shifter = 0x1.8p23f; // adding it rounds to an integer, in the low bits
    float y = fabs(x) > 87 ? -87 : -fabs(x);
    float shifted = y * 1.44269504f + shifter;
    float n = shifted - shifter;
    float r = y - n * 0.693359375f + n * 2.12194440e-4f;
    float tail =
        1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040))));
    uint32_t bits = 0;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 127) << 23;
    float power = 0;
    memcpy(&power, &bits, sizeof power);
    return (1 + (r + r * r * (0.5f + r * tail))) * power;
}

// ln(1 + x) for x from 0 to 1, which is 2 atanh(x / (2 + x)).
INLINE real log_one_plus(real x) {
    if (sizeof x > sizeof(float))
        return log1p(x);
    float s = (float)(x / (2 + x));
    float z = s * s;
    float tail = 2.0f / 7 + z * (2.0f / 9 + z * (2.0f / 11 + z * (2.0f / 13)));
    return s * (2 + z * (2.0f / 3 + z * (2.0f / 5 + z * tail)));
}

INLINE real logistic(real x) {
    real small = decay(x);
    return (x < 0 ? small : 1) / (1 + small);
}

static void sigmoid(size_t n, const void *x, void *y) {
    MAP(n, y, logistic(IN(x)));
}

static void sigmoid_grad(size_t n, const void *y, const void *dy, void *dx) {
    MAP(n, dx, IN(dy) * IN(y) * (1 - IN(y)));
}

static void logistic_loss(size_t n, const void *logit, const void *label, void *loss) {
    MAP(n, loss,
        IN(logit) * (if_positive(IN(logit), 1) - IN(label)) + log_one_plus(decay(IN(logit))));
}

static void logistic_loss_grad(size_t n, const void *logit, const void *label, const void *dloss,
                               void *dlogit) {
    MAP(n, dlogit, (logistic(IN(logit)) - IN(label)) * IN(dloss));
}
