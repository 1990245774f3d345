// Kernels over the fields of each row: the vectors of a tensor [outer, length, inner], which lie
// either in order or, with an index, in a table.

// Where vector i starts, counting through all rows.
INLINE size_t field_at(bool indexed, const sc_indexed *x, size_t i) {
    return (indexed ? x->index[i] : i) * x->stride;
}

// Defines two functions on a strip of columns, which is `parts` values of a type side by side.
//
// In the first, each vector meets the sum of those before it. Unlike the square of the sum less the
// sum of the squares, this subtracts nothing.
#define STRIP(columns, type, parts)                                                 \
    INLINE void products_##columns(bool indexed, const sc_indexed *x, size_t first, \
                                   const real *values, real *products) {            \
        type before[parts] = {0};                                                   \
        type partial[parts] = {0};                                                  \
        for (size_t i = first; i < first + x->axis.length; i++) {                   \
            const type *field = (const type *)(values + field_at(indexed, x, i));   \
            for (size_t p = 0; p < (parts); p++) {                                  \
                partial[p] += before[p] * field[p];                                 \
                before[p] += field[p];                                              \
            }                                                                       \
        }                                                                           \
        for (size_t p = 0; p < (parts); p++)                                        \
            ((type *)products)[p] = partial[p];                                     \
    }                                                                               \
    INLINE void slopes_##columns(bool indexed, const sc_indexed *x, size_t first,   \
                                 const real *values, real slope, real *dx) {        \
        type sum[parts] = {0};                                                      \
        for (size_t i = first; i < first + x->axis.length; i++)                     \
            for (size_t p = 0; p < (parts); p++)                                    \
                sum[p] += ((const type *)(values + field_at(indexed, x, i)))[p];    \
        for (size_t i = first; i < first + x->axis.length; i++) {                   \
            size_t start = field_at(indexed, x, i);                                 \
            for (size_t p = 0; p < (parts); p++) {                                  \
                type own = (sum[p] - ((const type *)(values + start))[p]) * slope;  \
                if (indexed)                                                        \
                    own += ((type *)(dx + start))[p];                               \
                ((type *)(dx + start))[p] = own;                                    \
            }                                                                       \
        }                                                                           \
    }

STRIP(16, wide, 16 / WIDE)
STRIP(8, vec, 1)
STRIP(1, real, 1)

INLINE void pairwise_of(size_t width, bool indexed, sc_indexed x, const real *values, real *y) {
    for (size_t o = 0, first = 0; o < x.axis.outer; o++, first += x.axis.length) {
        real strip[16];
        vec products = {0};
        size_t j = 0;
        for (; j + 16 <= width; j += 16) {
            products_16(indexed, &x, first, values + j, strip);
            products += AT(strip) + AT(strip + VEC);
        }
        for (; j + 8 <= width; j += 8) {
            products_8(indexed, &x, first, values + j, strip);
            products += AT(strip);
        }
        y[o] = TOTAL(products);
        for (; j < width; j++) {
            products_1(indexed, &x, first, values + j, strip);
            y[o] += strip[0];
        }
    }
}

static void pairwise(sc_axis axis, const void *x, void *y) {
    WITH_WIDTH(axis.inner, pairwise_of, false, (sc_indexed){axis, NULL, axis.inner}, x, y);
}

static void pairwise_indexed(const sc_indexed *x, const void *table, void *y) {
    WITH_WIDTH(x->axis.inner, pairwise_of, true, *x, table, y);
}

INLINE void pairwise_grad_of(size_t width, bool indexed, sc_indexed x, const real *values,
                             const real *dy, real *dx) {
    for (size_t o = 0, first = 0; o < x.axis.outer; o++, first += x.axis.length) {
        size_t j = 0;
        for (; j + 16 <= width; j += 16)
            slopes_16(indexed, &x, first, values + j, dy[o], dx + j);
        for (; j + 8 <= width; j += 8)
            slopes_8(indexed, &x, first, values + j, dy[o], dx + j);
        for (; j < width; j++)
            slopes_1(indexed, &x, first, values + j, dy[o], dx + j);
    }
}

static void pairwise_grad(sc_axis axis, const void *x, const void *dy, void *dx) {
    WITH_WIDTH(axis.inner, pairwise_grad_of, false, (sc_indexed){axis, NULL, axis.inner}, x, dy,
               dx);
}

static void pairwise_indexed_grad(const sc_indexed *x, const void *table, const void *dy,
                                  void *dtable) {
    WITH_WIDTH(x->axis.inner, pairwise_grad_of, true, *x, table, dy, dtable);
}

// Each sum waits on its last term, so four rows go together.
INLINE void sum_some(size_t width, size_t rows, const sc_indexed *x, size_t first,
                     const real *table, real *restrict y) {
    for (size_t r = 0; r < rows; r++)
        zero_row(width, y + r * width);
    for (size_t i = first; i < first + x->axis.length; i++) {
        UNROLLED for (size_t r = 0; r < rows; r++) add_row(
            width, y + r * width, table + field_at(true, x, i + r * x->axis.length), y + r * width);
    }
}

INLINE void sum_indexed_of(size_t width, sc_indexed x, const real *table, real *y) {
    size_t o = 0;
    for (; o + 4 <= x.axis.outer; o += 4)
        sum_some(width, 4, &x, o * x.axis.length, table, y + o * width);
    for (; o < x.axis.outer; o++)
        sum_some(width, 1, &x, o * x.axis.length, table, y + o * width);
}

static void sum_indexed(const sc_indexed *x, const void *table, void *y) {
    WITH_WIDTH(x->axis.inner, sum_indexed_of, *x, table, y);
}

INLINE void sum_indexed_grad_of(size_t width, sc_indexed x, const real *restrict dy, real *dtable) {
    for (size_t o = 0, i = 0; o < x.axis.outer; o++, dy += width) {
        UNROLLED for (size_t end = i + x.axis.length; i < end; i++) {
            real *row = dtable + field_at(true, &x, i);
            add_row(width, row, dy, row);
        }
    }
}

static void sum_indexed_grad(const sc_indexed *x, const void *dy, void *dtable) {
    WITH_WIDTH(x->axis.inner, sum_indexed_grad_of, *x, dy, dtable);
}
