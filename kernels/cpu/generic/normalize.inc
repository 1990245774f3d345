// Batch normalisation of the columns of a matrix, and the softmax of its rows.

enum {
    STRIP = 16 // columns that are kept in registers at once
};

// Calls function(count, ...) for the next strip of the columns that are `left`.
#define WITH_STRIP(left, function, ...) \
    ((left) >= STRIP ? function(STRIP, __VA_ARGS__) : function(left, __VA_ARGS__))

// Unrolling it first would keep the compiler from using vectors.
#define EACH_OF_STRIP(j) _Pragma("GCC unroll 2") for (size_t j = 0; j < count; j++)

INLINE void strip_moments(size_t count, size_t rows, size_t width, const real *x, real *result) {
    real share = rows > 0 ? (real)(1.0 / (double)rows) : 0;
    real mean[STRIP] = {0};
    real squares[STRIP] = {0};
    for (size_t i = 0; i < rows; i++)
        EACH_OF_STRIP(j) mean[j] += x[i * width + j];
    EACH_OF_STRIP(j) mean[j] *= share;
    for (size_t i = 0; i < rows; i++)
        EACH_OF_STRIP(j) squares[j] += (x[i * width + j] - mean[j]) * (x[i * width + j] - mean[j]);
    EACH_OF_STRIP(j) result[j] = mean[j];
    EACH_OF_STRIP(j) result[width + j] = squares[j] * share;
}

static void moments(size_t rows, size_t width, const void *x, void *result) {
    for (size_t j0 = 0; j0 < width; j0 += STRIP)
        WITH_STRIP(width - j0, strip_moments, rows, width, (const real *)x + j0,
                   (real *)result + j0);
}

static void merge_moments(size_t rows, size_t part, size_t width, const void *parts, void *result) {
    for (size_t j = 0; j < width; j++) {
        const real *column = (const real *)parts + j;
        double mean = 0;
        double variance = 0;
        for (size_t i = 0; i * part < rows; i++)
            mean += (double)SC_MIN(part, rows - i * part) * column[2 * i * width];
        mean /= (double)SC_MAX(rows, 1);
        for (size_t i = 0; i * part < rows; i++) {
            double offset = column[2 * i * width] - mean;
            variance += (double)SC_MIN(part, rows - i * part) *
                        (column[(2 * i + 1) * width] + offset * offset);
        }
        ((real *)result)[j] = (real)mean;
        ((real *)result)[width + j] = (real)(variance / (double)SC_MAX(rows, 1));
    }
}

typedef struct {
    real mean[STRIP], inverse[STRIP], gain[STRIP];
} strip_factors;

INLINE void find_factors(size_t count, const sc_norm *norm, size_t j0, strip_factors *f) {
    const real *mean = (const real *)norm->moments + j0;
    EACH_OF_STRIP(j) {
        f->mean[j] = mean[j];
        f->inverse[j] = 1 / sqrt(mean[norm->width + j] + (real)norm->eps);
        f->gain[j] = ((const real *)norm->scale)[j0 + j];
    }
}

INLINE void normalize_strip(size_t count, const sc_norm *norm, size_t j0, const real *restrict x,
                            const real *restrict bias, real *restrict y) {
    strip_factors f;
    find_factors(count, norm, j0, &f);
    for (size_t i = 0, at = j0; i < norm->rows; i++, at += norm->width)
        EACH_OF_STRIP(j)
    y[at + j] = (x[at + j] - f.mean[j]) * f.inverse[j] * f.gain[j] + bias[j0 + j];
}

static void normalize(const sc_norm *norm, const void *bias, void *y) {
    if (norm->own_moments)
        moments(norm->rows, norm->width, norm->x, norm->moments);
    for (size_t j0 = 0; j0 < norm->width; j0 += STRIP)
        WITH_STRIP(norm->width - j0, normalize_strip, norm, j0, norm->x, bias, y);
}

INLINE void strip_sums(size_t count, const sc_norm *norm, size_t j0, const real *dy, real *dscale,
                       real *dbias) {
    const real *x = norm->x;
    real dgain[STRIP] = {0};
    real dshift[STRIP] = {0};
    strip_factors f;
    find_factors(count, norm, j0, &f);
    for (size_t i = 0, at = j0; i < norm->rows; i++, at += norm->width) {
        EACH_OF_STRIP(j) {
            dgain[j] += dy[at + j] * ((x[at + j] - f.mean[j]) * f.inverse[j]);
            dshift[j] += dy[at + j];
        }
    }
    EACH_OF_STRIP(j) dscale[j0 + j] = dgain[j];
    EACH_OF_STRIP(j) dbias[j0 + j] = dshift[j];
}

INLINE void strip_slopes(size_t count, const sc_norm *norm, size_t j0, real share,
                         const real *restrict x, const real *restrict dgain,
                         const real *restrict dshift, const real *restrict dy, real *restrict dx) {
    strip_factors f;
    find_factors(count, norm, j0, &f);
    for (size_t i = 0, at = j0; i < norm->rows; i++, at += norm->width) {
        EACH_OF_STRIP(j) {
            real through_moments = dshift[j] + (x[at + j] - f.mean[j]) * f.inverse[j] * dgain[j];
            dx[at + j] = (dy[at + j] - through_moments * share) * (f.inverse[j] * f.gain[j]);
        }
    }
}

static void normalize_slopes(const sc_norm *norm, size_t total, const void *dscale,
                             const void *dbias, const void *dy, void *dx) {
    real share = norm->own_moments && total > 0 ? 1 / (real)total : 0;
    for (size_t j0 = 0; j0 < norm->width; j0 += STRIP)
        WITH_STRIP(norm->width - j0, strip_slopes, norm, j0, share, norm->x,
                   (const real *)dscale + j0, (const real *)dbias + j0, dy, dx);
}

static void normalize_grad(const sc_norm *norm, const void *dy, void *dx, void *dscale,
                           void *dbias) {
    for (size_t j0 = 0; j0 < norm->width; j0 += STRIP)
        WITH_STRIP(norm->width - j0, strip_sums, norm, j0, dy, dscale, dbias);
    if (dx)
        normalize_slopes(norm, norm->rows, dscale, dbias, dy, dx);
}

static void softmax(size_t rows, size_t width, const void *values, void *result) {
    for (size_t r = 0; r < rows && width > 0; r++) {
        const real *x = (const real *)values + r * width;
        real *y = (real *)result + r * width;
        real largest = x[largest_row(width, 1, x)];
        MAP(width, y, decay(x[i] - largest));
        real total = 0;
        for (size_t i = 0; i < width; i++)
            total += y[i];
        MAP(width, y, y[i] / total);
    }
}

static void softmax_grad(size_t rows, size_t width, const void *result, const void *slopes,
                         void *dx) {
    for (size_t r = 0; r < rows; r++) {
        const real *y = (const real *)result + r * width;
        const real *dy = (const real *)slopes + r * width;
        real mean = 0;
        for (size_t i = 0; i < width; i++)
            mean += y[i] * dy[i];
        MAP(width, (real *)dx + r * width, y[i] * (dy[i] - mean));
    }
}

static void softmax_loss(size_t rows, size_t width, const void *logits, const void *label,
                         void *loss) {
    MAP(rows, loss, softmax_entropy(width, (const real *)logits + i * width, IN(label)));
}

static void softmax_loss_grad(size_t rows, size_t width, const void *logits, const void *label,
                              const void *dloss, void *dlogits) {
    for (size_t i = 0; i < rows; i++)
        softmax_entropy_slopes(width, (const real *)logits + i * width, IN(label), IN(dloss),
                               (real *)dlogits + i * width);
}
