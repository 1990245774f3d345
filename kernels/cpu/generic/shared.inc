// The kernels of kernels/shared/ as plain loops, and those of their families that a GPU lacks.

#define FOR_EACH(i, count, ...)                                   \
    do {                                                          \
        for (size_t i = 0, i##_end = (count); i < i##_end; i++) { \
            __VA_ARGS__;                                          \
        }                                                         \
    } while (0)
#define FOR_CELLS(row, column, rows, width, ...) \
    FOR_EACH(row, (width) > 0 ? (rows) : 0, FOR_EACH(column, width, __VA_ARGS__))
#define TYPED(type, pointer) ((type *)(pointer))
#define readable(pointer) TYPED(const real, pointer)
#define writable(pointer) TYPED(real, pointer)

#include "kernels/shared/shared.inc"

static void swap_rows(size_t width, real *a, real *b) {
    for (size_t j = 0; j < width; j++) {
        real kept = a[j];
        a[j] = b[j];
        b[j] = kept;
    }
}

// Gauss and Jordan's elimination, with the largest of each column as its pivot.
static bool invert(size_t n, const void *x, void *work, void *result) {
    real *a = work;
    real *y = result;
    copy_rows(1, n * n, x, 0, a, 0);
    FOR_CELLS(i, j, n, n, y[i * n + j] = i == j);
    for (size_t k = 0; k < n; k++) {
        size_t best = k;
        for (size_t i = k + 1; i < n; i++)
            best = fabs(a[i * n + k]) > fabs(a[best * n + k]) ? i : best;
        real pivot = a[best * n + k];
        if (pivot == 0)
            return false;
        swap_rows(n, a + k * n, a + best * n);
        swap_rows(n, y + k * n, y + best * n);
        FOR_EACH(j, n, a[k * n + j] /= pivot; y[k * n + j] /= pivot);
        for (size_t i = 0; i < n; i++) {
            if (i == k)
                continue;
            real factor = -a[i * n + k];
            add_scaled(n - k, factor, a + k * n + k, a + i * n + k);
            add_scaled(n, factor, y + k * n, y + i * n);
        }
    }
    return true;
}

static void add_entries(const sc_entries *e, const void *values, const void *x, void *y) {
    for (size_t i = 0; i < e->count; i++)
        add_scaled(e->width, values ? IN(values) : 1, readable(x) + e->from[i] * e->width,
                   writable(y) + e->to[i] * e->width);
}

static void dot_entries(const sc_entries *e, const void *x, const void *y, void *result) {
    MAP(e->count, result,
        dot(e->width, readable(x) + e->from[i] * e->width, readable(y) + e->to[i] * e->width));
}

static void share_out(const sc_segmented *s, const uint32_t *sizes, void *y) {
    FOR_CELLS(r, j, s->segments, s->width,
              writable(y)[r * s->width + j] /= (real)SC_MAX(sizes[r], 1));
}

// NaN passes.
static void segment_extremes(const sc_segmented *s, bool largest, const uint32_t *sizes,
                             void *result) {
    size_t width = s->width;
    real sign = largest ? 1 : -1;
    real *y = result;
    FOR_CELLS(r, j, s->segments, width, y[r * width + j] = sizes[r] > 0 ? -sign * INFINITY : 0);
    FOR_CELLS(r, j, s->rows, width, {
        real x = readable(s->x)[r * width + j];
        real *best = y + s->index[r] * width + j;
        *best = x * sign > *best * sign || isnan(x) ? x : *best;
    });
}

static void segment_extremes_grad(const sc_segmented *s, const void *result, const void *dy,
                                  void *room, void *dx) {
    size_t width = s->width;
    const real *x = s->x;
    const real *y = result;
    real *ties = room;
    fill(s->segments * width, 0, ties);
    FOR_CELLS(r, j, s->rows, width, {
        size_t at = s->index[r] * width + j;
        ties[at] += x[r * width + j] == y[at] ? 1 : 0;
    });
    FOR_CELLS(r, j, s->rows, width, {
        size_t at = s->index[r] * width + j;
        writable(dx)[r * width + j] = x[r * width + j] == y[at] ? readable(dy)[at] / ties[at] : 0;
    });
}

static const sc_linear_math linear_math = {
    .measure_pairs = measure_pairs,
    .measure_pairs_grad = measure_pairs_grad,
    .unit_rows = unit_rows,
    .unit_rows_grad = unit_rows_grad,
    .layer_norm = layer_norm,
    .layer_norm_grad = layer_norm_grad,
    .circulate = circulate,
    .set_diagonals = set_diagonals,
    .invert = invert,
};

static const sc_indexing_math indexing_math = {
    .from_integers = from_integers,
    .to_index = to_index,
    .one_hot = one_hot,
    .add_entries = add_entries,
    .dot_entries = dot_entries,
    .share_out = share_out,
    .extremes = segment_extremes,
    .extremes_grad = segment_extremes_grad,
};
