// Kernels that add along an axis, and their gradients.

// A long axis is summed in rounds. In each, a thread adds up to TERMS that lie `parts` apart, so
// that neighbouring threads read neighbouring memory.
static void sum_axis(sc_axis axis, const void *values, void *result) {
    enum { TERMS = 32 };
    size_t parts = SC_MAX(parts_of(axis.length, TERMS), 1);
    size_t inner = axis.inner;
    const float *x = readable(values);
    float *y = parts == 1 ? writable(result) : scratch(axis.outer * parts * inner);
    FOR_EACH(i, axis.outer * parts * inner, {
        const float *slab = x + i / (parts * inner) * axis.length * inner;
        size_t at = i % (parts * inner);
        float total = 0;
        UNROLLED for (int term = 0; term < TERMS; term++, at += parts * inner) total +=
            at < axis.length * inner ? slab[at] : 0;
        y[i] = total;
    });
    if (parts > 1)
        sum_axis({axis.outer, parts, inner}, y, result);
}

static void spread_axis(sc_axis axis, const void *values, void *result) {
    const float *y = readable(values);
    float *x = writable(result);
    size_t slab = axis.length * axis.inner;
    FOR_EACH(i, axis.outer * slab, x[i] = y[i / slab * axis.inner + i % axis.inner]);
}

static void add_to_rows(size_t rows, size_t width, const void *values, const void *added,
                        void *result) {
    const float *x = readable(values);
    const float *row = readable(added);
    float *y = writable(result);
    FOR_EACH(i, rows * width, y[i] = x[i] + row[i % width]);
}

static void squares(size_t n, size_t term, const void *values, double *result) {
    const float *x = readable(values);
    double *sums = writable<double>(result);
    FOR_EACH(i, parts_of(n, term), sums[i] = squares_of(SC_MIN(term, n - i * term), x + i * term));
}
