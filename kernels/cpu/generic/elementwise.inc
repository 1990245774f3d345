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

// In double: the C library picks its code by CPU, and its variants agree far beyond a float.
INLINE double logistic(double x) {
    return 1 / (1 + exp(-x));
}

static void sigmoid(size_t n, const void *x, void *y) {
    MAP(n, y, (real)logistic(IN(x)));
}

static void sigmoid_grad(size_t n, const void *y, const void *dy, void *dx) {
    MAP(n, dx, IN(dy) * IN(y) * (1 - IN(y)));
}

INLINE double softplus(double x) {
    return (x > 0 ? x : 0) + log1p(exp(-fabs(x)));
}

static void logistic_loss(size_t n, const void *logit, const void *label, void *loss) {
    MAP(n, loss, (real)(softplus(IN(logit)) - (double)IN(logit) * IN(label)));
}

static void logistic_loss_grad(size_t n, const void *logit, const void *label, const void *dloss,
                               void *dlogit) {
    MAP(n, dlogit, (real)(logistic(IN(logit)) - IN(label)) * IN(dloss));
}
