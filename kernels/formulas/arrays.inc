// Small walks over an array.

// The row, the first of any that tie, in which a column is largest.
INLINE size_t largest_row(size_t rows, size_t width, const real *column) {
    size_t best = 0;
    for (size_t i = 1; i < rows; i++)
        best = column[i * width] > column[best * width] ? i : best;
    return best;
}

INLINE double squares_of(size_t n, const real *x) {
    double p[8] = {0};
    size_t i = 0;
    for (; i + 8 <= n; i += 8)
        for (size_t j = 0; j < 8; j++)
            p[j] += (double)x[i + j] * x[i + j];
    double total = ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7]));
    for (; i < n; i++)
        total += (double)x[i] * x[i];
    return total;
}
