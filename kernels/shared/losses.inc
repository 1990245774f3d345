// Losses, each beside its slope.

// A term with a weight of 0 is 0, even if it is infinite.
INLINE real weighted_by(real weight, real term) {
    return weight == 0 ? 0 : weight * term;
}

INLINE real log_loss_of(real x, real label, real eps) {
    return weighted_by(label, -logarithm(x + eps)) +
           weighted_by(1 - label, -logarithm(1 - x + eps));
}

INLINE real log_loss_slope(real x, real label, real eps) {
    return weighted_by(1 - label, 1 / (1 - x + eps)) - weighted_by(label, 1 / (x + eps));
}

INLINE real smooth_l1_of(real x, real label, real beta) {
    real gap = fabs(x - label);
    return gap < beta ? gap * gap / (2 * beta) : gap - beta / 2;
}

INLINE real smooth_l1_slope(real x, real label, real beta) {
    real gap = x - label;
    return fabs(gap) < beta ? gap / beta : gap > 0 ? 1 : gap < 0 ? -1 : gap;
}

INLINE real modified_huber_of(real x, real label, real unused) {
    real margin = x * (2 * label - 1);
    return margin >= 1 ? 0 : margin < -1 ? -4 * margin : (1 - margin) * (1 - margin);
}

INLINE real modified_huber_slope(real x, real label, real unused) {
    real margin = x * (2 * label - 1);
    return (margin >= 1 ? 0 : margin < -1 ? -4 : 2 * (margin - 1)) * (2 * label - 1);
}

#define ELEMENT_LOSSES(X)      \
    X(SC_LOG_LOSS, log_loss)   \
    X(SC_SMOOTH_L1, smooth_l1) \
    X(SC_MODIFIED_HUBER, modified_huber)

static void element_loss(const sc_labelled *input, void *result) {
    real setting = (real)input->setting;
    const real *x = readable(input->x);
    const real *labels = readable(input->labels);
    real *y = writable(result);
#define LOOP(kind, name)     \
    if (input->loss == kind) \
        FOR_EACH(i, input->count, y[i] = name##_of(x[i], labels[i], setting));
    ELEMENT_LOSSES(LOOP)
#undef LOOP
}

static void element_loss_grad(const sc_labelled *input, const void *slopes, void *result) {
    real setting = (real)input->setting;
    const real *x = readable(input->x);
    const real *labels = readable(input->labels);
    const real *dy = readable(slopes);
    real *dx = writable(result);
#define LOOP(kind, name)     \
    if (input->loss == kind) \
        FOR_EACH(i, input->count, dx[i] = name##_slope(x[i], labels[i], setting) * dy[i]);
    ELEMENT_LOSSES(LOOP)
#undef LOOP
}

// sc_classified, as a kernel reads it.
typedef struct {
    size_t rows, classes;
    const real *x, *soft;
    const uint32_t *hard;
    real *largest, *totals, *masses; // the notes
} class_rows;

// Notes each row's mass: the sum of its targets.
static class_rows class_rows_of(const sc_classified *input) {
    size_t rows = input->rows;
    real *notes = writable(input->notes);
    class_rows c = {rows,
                    input->classes,
                    readable(input->x),
                    readable(input->soft),
                    TYPED(const uint32_t, input->hard),
                    notes,
                    notes + rows,
                    notes + 2 * rows};
    FOR_EACH(r, rows, {
        SUM_OF(mass, j, c.hard ? 0 : c.classes, c.soft[r * c.classes + j]);
        c.masses[r] = c.hard ? 1 : mass;
    });
    return c;
}

// Also notes each row's largest logit, and the sum of e^(logit - largest).
static class_rows logit_rows_of(const sc_classified *input) {
    class_rows c = class_rows_of(input);
    FOR_EACH(r, c.rows, {
        const real *x = c.x + r * c.classes;
        FOLD(largest, -INFINITY, SC_MAX, j, c.classes, x[j]);
        SUM_OF(total, j, c.classes, decay(x[j] - largest));
        c.largest[r] = largest;
        c.totals[r] = total;
    });
    return c;
}

static void logit_entropy(const sc_classified *input, void *result) {
    class_rows c = logit_rows_of(input);
    real *loss = writable(result);
    FOR_EACH(r, c.rows, {
        const real *x = c.x + r * c.classes;
        SUM_OF(gaps, j, c.hard ? 0 : c.classes,
               weighted_by(c.soft[r * c.classes + j], c.largest[r] - x[j]));
        loss[r] = (c.hard ? c.largest[r] - x[c.hard[r]] : gaps) +
                  weighted_by(c.masses[r], logarithm(c.totals[r]));
    });
}

static void logit_entropy_grad(const sc_classified *input, const void *slopes, void *result) {
    class_rows c = logit_rows_of(input);
    const real *dloss = readable(slopes);
    real *dx = writable(result);
    FOR_CELLS(r, j, c.rows, c.classes, {
        size_t i = r * c.classes + j;
        dx[i] = decay(c.x[i] - c.largest[r]) * (c.masses[r] / c.totals[r] * dloss[r]);
    });
    if (c.hard)
        FOR_EACH(r, c.rows, dx[r * c.classes + c.hard[r]] -= dloss[r]);
    else
        FOR_CELLS(r, j, c.rows, c.classes,
                  dx[r * c.classes + j] -= c.soft[r * c.classes + j] * dloss[r]);
}

// For self-normalisation, also notes each row's sum.
static class_rows probability_rows_of(const sc_classified *input) {
    class_rows c = class_rows_of(input);
    FOR_EACH(r, input->self_norm != 0 ? c.rows : 0, {
        SUM_OF(total, j, c.classes, c.x[r * c.classes + j]);
        c.totals[r] = total;
    });
    return c;
}

static void probability_entropy(const sc_classified *input, void *result) {
    class_rows c = probability_rows_of(input);
    real self_norm = (real)input->self_norm;
    real *loss = writable(result);
    FOR_EACH(r, c.rows, {
        const real *x = c.x + r * c.classes;
        SUM_OF(soft, j, c.hard ? 0 : c.classes,
               weighted_by(c.soft[r * c.classes + j], -logarithm(x[j])));
        real excess = self_norm != 0 ? logarithm(c.totals[r]) : 0;
        loss[r] = (c.hard ? -logarithm(x[c.hard[r]]) : soft) +
                  (c.masses[r] + self_norm * excess) * excess;
    });
}

static void probability_entropy_grad(const sc_classified *input, const void *slopes, void *result) {
    class_rows c = probability_rows_of(input);
    real self_norm = (real)input->self_norm;
    const real *dloss = readable(slopes);
    real *via_total = c.largest;
    real *dx = writable(result);
    FOR_EACH(r, c.rows, {
        via_total[r] = self_norm == 0
                           ? 0
                           : (c.masses[r] + 2 * self_norm * logarithm(c.totals[r])) / c.totals[r];
    });
    FOR_CELLS(r, j, c.rows, c.classes, {
        size_t i = r * c.classes + j;
        real target = c.hard ? (real)((uint32_t)j == c.hard[r]) : c.soft[i];
        dx[i] = (via_total[r] - weighted_by(target, 1 / c.x[i])) * dloss[r];
    });
}

static const sc_losses_math losses_math = {
    .element_loss = element_loss,
    .element_loss_grad = element_loss_grad,
    .logit_entropy = logit_entropy,
    .logit_entropy_grad = logit_entropy_grad,
    .probability_entropy = probability_entropy,
    .probability_entropy_grad = probability_entropy_grad,
};
