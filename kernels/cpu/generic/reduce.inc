// Kernels that add along an axis, and their gradients.

// Zero times a finite number is zero; times anything else it is NaN.
static bool all_finite(size_t n, const void *values) {
    const real *x = values;
    vec even = {0};
    vec odd = {0};
    size_t i = 0;
    for (; i + 2 * VEC <= n; i += 2 * VEC) {
        even += AT(x + i) * 0;
        odd += AT(x + i + VEC) * 0;
    }
    real total = TOTAL(even + odd);
    for (; i < n; i++)
        total += x[i] * 0;
    return total == 0;
}

static double sum_squares(size_t n, const void *x) {
    return squares_of(n, x);
}

INLINE real sum_row(size_t n, const real *x) {
    vec partial = {0};
    size_t i = 0;
    for (; i + VEC <= n; i += VEC)
        partial += AT(x + i);
    real total = TOTAL(partial);
    for (; i < n; i++)
        total += x[i];
    return total;
}

INLINE void sum_rows(size_t rows, size_t width, const real *x, real *y) {
    zero_row(width, y);
    for (size_t i = 0; i < rows; i++)
        add_row(width, y, x + i * width, y);
}

static void sum_axis(sc_axis axis, const void *x, void *y) {
    for (size_t o = 0; o < axis.outer; o++) {
        const real *slab = (const real *)x + o * axis.length * axis.inner;
        if (axis.inner == 1)
            ((real *)y)[o] = sum_row(axis.length, slab);
        else
            sum_rows(axis.length, axis.inner, slab, (real *)y + o * axis.inner);
    }
}

static void spread_axis(sc_axis axis, const void *y, void *x) {
    for (size_t o = 0; o < axis.outer; o++) {
        real *slab = (real *)x + o * axis.length * axis.inner;
        if (axis.inner == 1)
            fill(axis.length, ((const real *)y)[o], slab);
        else
            copy_rows(axis.length, axis.inner, (const real *)y + o * axis.inner, 0, slab,
                      axis.inner);
    }
}
