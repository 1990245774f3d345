// Kernels that measure or normalise rows, and those of banded and diagonal matrices.
//
// One loop finds each row's sums and leaves them in its notes, and a second uses them on each
// element, so that a GPU writes neighbouring memory from neighbouring threads.

// NaN passes.
INLINE real no_less_than(real least, real value) {
    return value < least ? least : value;
}

typedef struct {
    real value;
    real by_x, by_y; // its gradient for x is x by_x + y by_y
} measurement;

INLINE measurement measure_pair(sc_measure measure, size_t width, real eps, const real *x,
                                const real *y) {
    if (measure == SC_SQUARED_DISTANCE) {
        SUM_OF(distance, j, width, (x[j] - y[j]) * (x[j] - y[j]));
        measurement found = {distance, 2, -2};
        return found;
    }
    SUM_OF(xx, j, width, x[j] * x[j]);
    SUM_OF(xy, j, width, x[j] * y[j]);
    SUM_OF(yy, j, width, y[j] * y[j]);
    real x_norm = no_less_than(eps, sqrt(xx));
    real by_y = 1 / (x_norm * no_less_than(eps, sqrt(yy)));
    measurement found = {xy * by_y, x_norm > eps ? -xy * by_y / xx : 0, by_y};
    return found;
}

static void measure_pairs(const sc_row_pairs *pairs, void *result) {
    sc_row_pairs p = *pairs;
    const real *x = readable(p.set.x);
    const real *y = readable(p.y);
    real *out = writable(result);
    FOR_EACH(r, p.set.rows, {
        out[r] = measure_pair(p.measure, p.set.width, (real)p.set.eps, x + r * p.x_stride,
                              y + r * p.y_stride)
                     .value;
    });
}

static void measure_pairs_grad(const sc_row_pairs *pairs, const void *slopes, void *result) {
    sc_row_pairs p = *pairs;
    size_t width = p.set.width;
    const real *x = readable(p.set.x);
    const real *y = readable(p.y);
    const real *dout = readable(slopes);
    real *by_x = writable(p.set.notes);
    real *by_y = by_x + p.set.rows;
    real *dx = writable(result);
    FOR_EACH(r, p.set.rows, {
        measurement found =
            measure_pair(p.measure, width, (real)p.set.eps, x + r * p.x_stride, y + r * p.y_stride);
        by_x[r] = found.by_x;
        by_y[r] = found.by_y;
    });
    FOR_CELLS(r, j, p.set.rows, width, {
        real slope = x[r * p.x_stride + j] * by_x[r] + y[r * p.y_stride + j] * by_y[r];
        dx[r * width + j] = slope * dout[r];
    });
}

// Returns them, in the first of the notes.
static const real *note_norms(const sc_row_set *set, bool l1) {
    size_t width = set->width;
    real eps = (real)set->eps;
    const real *x = readable(set->x);
    real *norms = writable(set->notes);
    FOR_EACH(r, set->rows, {
        const real *row = x + r * width;
        SUM_OF(total, j, width, fabs(row[j]) * (l1 ? 1 : fabs(row[j])));
        norms[r] = no_less_than(eps, l1 ? total : sqrt(total));
    });
    return norms;
}

static void unit_rows(const sc_row_set *set, bool l1, void *result) {
    size_t width = set->width;
    const real *norms = note_norms(set, l1);
    const real *x = readable(set->x);
    real *y = writable(result);
    FOR_CELLS(r, j, set->rows, width, y[r * width + j] = x[r * width + j] / norms[r]);
}

static void unit_rows_grad(const sc_row_set *set, bool l1, const void *slopes, void *result) {
    size_t width = set->width;
    real eps = (real)set->eps;
    const real *norms = note_norms(set, l1);
    const real *x = readable(set->x);
    const real *dy = readable(slopes);
    real *along = writable(set->notes) + set->rows; // how much of dy would only change the norm
    real *dx = writable(result);
    FOR_EACH(r, set->rows, {
        SUM_OF(total, j, width, x[r * width + j] * dy[r * width + j]);
        along[r] = norms[r] > eps ? total / norms[r] : 0;
    });
    FOR_CELLS(r, j, set->rows, width, {
        size_t i = r * width + j;
        real growth = l1 ? (real)((x[i] > 0) - (x[i] < 0)) : x[i] / norms[r];
        dx[i] = (dy[i] - growth * along[r]) / norms[r];
    });
}

// Returns the rows' means, which one over their deviations follow, in the first of the notes.
static const real *note_moments(const sc_row_set *set) {
    size_t rows = set->rows;
    size_t width = set->width;
    real eps = (real)set->eps;
    const real *x = readable(set->x);
    real *notes = writable(set->notes);
    FOR_EACH(r, rows, {
        const real *row = x + r * width;
        SUM_OF(total, j, width, row[j]);
        real mean = total / (real)width;
        SUM_OF(spread, j, width, (row[j] - mean) * (row[j] - mean));
        notes[r] = mean;
        notes[rows + r] = 1 / sqrt(spread / (real)width + eps);
    });
    return notes;
}

static void layer_norm(const sc_row_set *set, const void *gains, const void *biases, void *result) {
    size_t width = set->width;
    const real *means = note_moments(set);
    const real *narrowing = means + set->rows;
    const real *x = readable(set->x);
    const real *gain = readable(gains);
    const real *bias = readable(biases);
    real *y = writable(result);
    FOR_CELLS(r, j, set->rows, width, {
        real standard = (x[r * width + j] - means[r]) * narrowing[r];
        y[r * width + j] = standard * (gain ? gain[j] : 1) + (bias ? bias[j] : 0);
    });
}

static void layer_norm_grad(const sc_row_set *set, const void *gains, const void *slopes,
                            void *result, void *dgain_terms) {
    size_t rows = set->rows;
    size_t width = set->width;
    const real *means = note_moments(set);
    const real *narrowing = means + rows;
    const real *x = readable(set->x);
    const real *gain = readable(gains);
    const real *dy = readable(slopes);
    real *terms = writable(dgain_terms);
    real *dx = writable(result);
    FOR_CELLS(r, j, terms ? rows : 0, width, {
        size_t i = r * width + j;
        terms[i] = dy[i] * ((x[i] - means[r]) * narrowing[r]);
    });
    if (!dx)
        return;
    real *via_mean = writable(set->notes) + 2 * rows;
    real *via_deviation = via_mean + rows;
    FOR_CELLS(r, j, rows, width, dx[r * width + j] = dy[r * width + j] * (gain ? gain[j] : 1));
    FOR_EACH(r, rows, {
        SUM_OF(plain, j, width, dx[r * width + j]);
        SUM_OF(weighted, j, width, dx[r * width + j] * (x[r * width + j] - means[r]));
        via_mean[r] = plain / (real)width;
        via_deviation[r] = weighted * narrowing[r] * narrowing[r] / (real)width;
    });
    FOR_CELLS(r, j, rows, width, {
        size_t i = r * width + j;
        dx[i] = (dx[i] - via_mean[r] - (x[i] - means[r]) * via_deviation[r]) * narrowing[r];
    });
}

static void circulate(const sc_circulation *circulation, void *result) {
    sc_circulation c = *circulation;
    const real *x = readable(c.x);
    const real *weights = readable(c.weights);
    real *y = writable(result);
    size_t step = c.reversed ? c.width - 1 : 1;
    FOR_CELLS(r, i, c.rows, c.count, {
        real total = 0;
        for (size_t j = 0, at = (c.shift + i) % c.width; j < c.taps; j++) {
            total += x[r * c.width + at] * weights[r * c.taps + j];
            at = at + step < c.width ? at + step : at + step - c.width;
        }
        y[r * c.count + i] = total;
    });
}

static void set_diagonals(sc_axis matrices, const void *x, const void *values, void *result) {
    size_t size = matrices.length * matrices.inner;
    size_t length = SC_MIN(matrices.length, matrices.inner);
    const real *diagonals = readable(values);
    real *y = writable(result);
    copy_rows(1, matrices.outer * size, x, 0, y, 0);
    FOR_CELLS(m, i, matrices.outer, length, {
        y[m * size + i * (matrices.inner + 1)] = diagonals ? diagonals[m * length + i] : 0;
    });
}
