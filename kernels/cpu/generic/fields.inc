// Kernels over the fields of each row: the vectors of a tensor [outer, length, inner], which lie
// either in order or, with an index, in a table.

// Where vector i starts, counting through all rows.
INLINE size_t field_at(bool indexed, const sc_indexed *x, size_t i) {
    return (indexed ? x->index[i] : i) * x->stride;
}

// Each vector meets the sum of those before it. Unlike the square of the sum less the sum of the
// squares, this subtracts nothing. Two `vec` at a time keep the adders busy.
INLINE void add_products(size_t vecs, bool indexed, const sc_indexed *x, size_t first,
                         const real *columns, vec *products) {
    vec before[2] = {{0}};
    vec partial[2] = {{0}};
    for (size_t i = first; i < first + x->axis.length; i++) {
        UNROLLED for (size_t v = 0; v < vecs; v++) {
            vec field = AT(columns + field_at(indexed, x, i) + v * VEC);
            partial[v] += before[v] * field;
            before[v] += field;
        }
    }
    UNROLLED for (size_t v = 0; v < vecs; v++) *products += partial[v];
}

INLINE void pairwise_of(size_t width, bool indexed, sc_indexed x, const real *values, real *y) {
    for (size_t o = 0, first = 0; o < x.axis.outer; o++, first += x.axis.length) {
        vec products = {0};
        size_t j = 0;
        for (; j + 2 * VEC <= width; j += 2 * VEC)
            add_products(2, indexed, &x, first, values + j, &products);
        for (; j + VEC <= width; j += VEC)
            add_products(1, indexed, &x, first, values + j, &products);
        y[o] = TOTAL(products);
        for (; j < width; j++) {
            real before = 0;
            real partial = 0;
            for (size_t i = first; i < first + x.axis.length; i++) {
                partial += before * values[field_at(indexed, &x, i) + j];
                before += values[field_at(indexed, &x, i) + j];
            }
            y[o] += partial;
        }
    }
}

static void pairwise(sc_axis axis, const void *x, void *y) {
    WITH_WIDTH(axis.inner, pairwise_of, false, (sc_indexed){axis, NULL, axis.inner}, x, y);
}

static void pairwise_indexed(const sc_indexed *x, const void *table, void *y) {
    WITH_WIDTH(x->axis.inner, pairwise_of, true, *x, table, y);
}

INLINE void write_slopes(size_t vecs, bool indexed, const sc_indexed *x, size_t first,
                         const real *columns, real slope, real *dx) {
    vec sum[2] = {{0}};
    for (size_t i = first; i < first + x->axis.length; i++) {
        UNROLLED for (size_t v = 0; v < vecs; v++) sum[v] +=
            AT(columns + field_at(indexed, x, i) + v * VEC);
    }
    for (size_t i = first; i < first + x->axis.length; i++) {
        size_t start = field_at(indexed, x, i);
        UNROLLED for (size_t v = 0; v < vecs; v++) {
            vec own = (sum[v] - AT(columns + start + v * VEC)) * slope;
            if (indexed)
                own += AT(dx + start + v * VEC);
            AT(dx + start + v * VEC) = own;
        }
    }
}

INLINE void pairwise_grad_of(size_t width, bool indexed, sc_indexed x, const real *values,
                             const real *dy, real *dx) {
    for (size_t o = 0, first = 0; o < x.axis.outer; o++, first += x.axis.length) {
        size_t j = 0;
        for (; j + 2 * VEC <= width; j += 2 * VEC)
            write_slopes(2, indexed, &x, first, values + j, dy[o], dx + j);
        for (; j + VEC <= width; j += VEC)
            write_slopes(1, indexed, &x, first, values + j, dy[o], dx + j);
        for (; j < width; j++) {
            real sum = 0;
            for (size_t i = first; i < first + x.axis.length; i++)
                sum += values[field_at(indexed, &x, i) + j];
            for (size_t i = first; i < first + x.axis.length; i++) {
                size_t at = field_at(indexed, &x, i) + j;
                real own = (sum - values[at]) * dy[o];
                dx[at] = indexed ? dx[at] + own : own;
            }
        }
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
