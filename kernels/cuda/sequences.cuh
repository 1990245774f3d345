// Kernels that work within sequences, and their gradients.
#include "kernels/formulas/sequences.inc"

// The sequences as a kernel sees them. Column i is column i % width of sequence i / width.
struct sequence_columns : sc_sequences {
    explicit sequence_columns(const sc_sequences *sequences) : sc_sequences(*sequences) {
        readable(offsets);
    }

    __device__ size_t top(size_t i) const {
        return offsets[i / width] * width + i % width;
    }

    __device__ size_t rows(size_t i) const {
        return sequence_length(this, i / width);
    }

    // The sequence that has the row.
    __device__ size_t around(size_t row) const {
        size_t low = 0;
        for (size_t high = count; high - low > 1;) {
            size_t middle = (low + high) / 2;
            (static_cast<size_t>(offsets[middle]) <= row ? low : high) = middle;
        }
        return low;
    }
};

static void pool(const sc_sequences *sequences, const void *values, void *result) {
    sequence_columns s(sequences);
    const float *x = readable(values);
    float *y = writable(result);
    FOR_EACH(i, s.count * s.width, {
        size_t rows = s.rows(i);
        const float *column = x + s.top(i);
        if (pool_picks(s.mode) && rows > 0) {
            y[i] = column[picked_row(s.mode, rows, s.width, column) * s.width];
            return;
        }
        float total = 0;
        for (size_t r = 0; r < rows; r++)
            total += column[r * s.width];
        y[i] = total / static_cast<float>(pool_divisor(s.mode, rows));
    });
}

static void pool_grad(const sc_sequences *sequences, const void *values, const void *slopes,
                      void *result) {
    sequence_columns s(sequences);
    const float *x = readable(values);
    const float *dy = readable(slopes);
    float *dx = writable(result);
    FOR_EACH(i, s.count * s.width, {
        size_t rows = s.rows(i);
        size_t top = s.top(i);
        size_t picked = picked_row(s.mode, rows, s.width, x + top);
        float slope = dy[i] / static_cast<float>(pool_divisor(s.mode, rows));
        for (size_t r = 0; r < rows; r++)
            dx[top + r * s.width] = pool_picks(s.mode) && r != picked ? 0 : slope;
    });
}

static void sequence_softmax(const sc_sequences *sequences, const void *values, void *result) {
    sequence_columns s(sequences);
    const float *x = readable(values);
    float *y = writable(result);
    FOR_EACH(i, s.count * s.width, column_softmax(s.rows(i), s.width, x + s.top(i), y + s.top(i)));
}

static void sequence_softmax_grad(const sc_sequences *sequences, const void *values,
                                  const void *slopes, void *result) {
    sequence_columns s(sequences);
    const float *y = readable(values);
    const float *dy = readable(slopes);
    float *dx = writable(result);
    FOR_EACH(i, s.count * s.width, {
        size_t top = s.top(i);
        column_softmax_grad(s.rows(i), s.width, y + top, dy + top, dx + top);
    });
}

static void contexts(const sc_contexts *c, const void *values, void *result) {
    sequence_columns s(&c->sequences);
    const float *x = readable(values);
    float *y = writable(result);
    size_t before = c->before;
    size_t length = c->before + 1 + c->after;
    FOR_EACH(i, c->rows * length * s.width, {
        size_t row = i / s.width / length;
        const int64_t *ends = s.offsets + s.around(row);
        int64_t source = static_cast<int64_t>(row + i / s.width % length - before);
        y[i] = source >= ends[0] && source < ends[1] ? x[source * s.width + i % s.width] : 0;
    });
}

// An element adds up its places in the contexts of the rows around it.
static void contexts_grad(const sc_contexts *c, const void *slopes, void *result) {
    sequence_columns s(&c->sequences);
    const float *dy = readable(slopes);
    float *dx = writable(result);
    size_t before = c->before;
    size_t after = c->after;
    FOR_EACH(i, c->rows * s.width, {
        size_t row = i / s.width;
        const int64_t *ends = s.offsets + s.around(row);
        size_t first = row - SC_MIN(after, row - ends[0]);
        size_t end = SC_MIN(row + before + 1, static_cast<size_t>(ends[1]));
        float total = 0;
        for (size_t user = first; user < end; user++)
            total +=
                dy[(user * (before + 1 + after) + before + row - user) * s.width + i % s.width];
        dx[i] = total;
    });
}

static const sc_sequences_math sequences_math = {
    .softmax = sequence_softmax,
    .softmax_grad = sequence_softmax_grad,
    .contexts = contexts,
    .contexts_grad = contexts_grad,
};
