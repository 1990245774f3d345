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

static void to_float64(size_t n, const void *x, double *y) {
    for (size_t i = 0; i < n; i++)
        y[i] = IN(x);
}

static void from_float64(size_t n, const double *x, void *y) {
    MAP(n, y, (real)x[i]);
}

static void logistic_loss(size_t n, const void *logit, const void *label, void *loss) {
    MAP(n, loss, cross_entropy(IN(logit), IN(label)));
}

static void logistic_loss_grad(size_t n, const void *logit, const void *label, const void *dloss,
                               void *dlogit) {
    MAP(n, dlogit, (logistic(IN(logit)) - IN(label)) * IN(dloss));
}

static void square_error(size_t n, const void *x, const void *label, void *loss) {
    MAP(n, loss, (IN(x) - IN(label)) * (IN(x) - IN(label)));
}

static void square_error_grad(size_t n, const void *x, const void *label, const void *dloss,
                              void *dx) {
    MAP(n, dx, 2 * (IN(x) - IN(label)) * IN(dloss));
}
