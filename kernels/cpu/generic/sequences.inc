// Kernels that work within sequences, and their gradients.
#include "kernels/formulas/sequences.inc"

static void pool(const sc_sequences *sequences, const void *x, void *y) {
    size_t width = sequences->width;
    sc_pool_mode mode = sequences->mode;
    for (size_t s = 0; s < sequences->count; s++) {
        size_t rows = sequence_length(sequences, s);
        const real *first = (const real *)x + sequences->offsets[s] * width;
        real *pooled = (real *)y + s * width;
        if (pool_picks(mode) && rows > 0) {
            for (size_t j = 0; j < width; j++)
                pooled[j] = first[picked_row(mode, rows, width, first + j) * width + j];
            continue;
        }
        sum_rows(rows, width, first, pooled);
        if (mode != SC_POOL_SUM)
            scale(width, 1 / pool_divisor(mode, rows), pooled, pooled);
    }
}

static void pool_grad(const sc_sequences *sequences, const void *x, const void *dy, void *dx) {
    size_t width = sequences->width;
    sc_pool_mode mode = sequences->mode;
    for (size_t s = 0; s < sequences->count; s++) {
        size_t rows = sequence_length(sequences, s);
        const real *first = (const real *)x + sequences->offsets[s] * width;
        const real *slope = (const real *)dy + s * width;
        real *spread = (real *)dx + sequences->offsets[s] * width;
        if (pool_picks(mode) && rows > 0) {
            fill(rows * width, 0, spread);
            for (size_t j = 0; j < width; j++)
                spread[picked_row(mode, rows, width, first + j) * width + j] = slope[j];
            continue;
        }
        double share = 1 / pool_divisor(mode, rows);
        for (size_t i = 0; i < rows; i++)
            scale(width, share, slope, spread + i * width);
    }
}

static void sequence_softmax(const sc_sequences *sequences, const void *x, void *y) {
    size_t width = sequences->width;
    for (size_t s = 0; s < sequences->count; s++)
        for (size_t j = 0, at = (size_t)sequences->offsets[s] * width; j < width; j++, at++)
            column_softmax(sequence_length(sequences, s), width, (const real *)x + at,
                           (real *)y + at);
}

static void sequence_softmax_grad(const sc_sequences *sequences, const void *y, const void *dy,
                                  void *dx) {
    size_t width = sequences->width;
    for (size_t s = 0; s < sequences->count; s++)
        for (size_t j = 0, at = (size_t)sequences->offsets[s] * width; j < width; j++, at++)
            column_softmax_grad(sequence_length(sequences, s), width, (const real *)y + at,
                                (const real *)dy + at, (real *)dx + at);
}

// The part of a row's context that lies within its sequence is one run, in x as in y.
typedef struct {
    size_t in_x, in_y, length;
} context_run;

static context_run context_of(const sc_contexts *c, size_t s, size_t row) {
    size_t width = c->sequences.width;
    size_t before = SC_MIN(c->before, row - (size_t)c->sequences.offsets[s]);
    size_t after = SC_MIN(c->after, (size_t)c->sequences.offsets[s + 1] - 1 - row);
    size_t place = row * (c->before + 1 + c->after) + c->before - before;
    return (context_run){(row - before) * width, place * width, (before + 1 + after) * width};
}

static void contexts(const sc_contexts *c, const void *x, void *y) {
    fill(c->rows * (c->before + 1 + c->after) * c->sequences.width, 0, y);
    for (size_t s = 0, row = 0; s < c->sequences.count; s++) {
        for (; row < (size_t)c->sequences.offsets[s + 1]; row++) {
            context_run run = context_of(c, s, row);
            copy_rows(1, run.length, (const real *)x + run.in_x, 0, (real *)y + run.in_y, 0);
        }
    }
}

static void contexts_grad(const sc_contexts *c, const void *dy, void *dx) {
    fill(c->rows * c->sequences.width, 0, dx);
    for (size_t s = 0, row = 0; s < c->sequences.count; s++) {
        for (; row < (size_t)c->sequences.offsets[s + 1]; row++) {
            context_run run = context_of(c, s, row);
            real *sums = (real *)dx + run.in_x;
            add(run.length, sums, (const real *)dy + run.in_y, sums);
        }
    }
}

static const sc_sequences_math sequences_math = {
    .softmax = sequence_softmax,
    .softmax_grad = sequence_softmax_grad,
    .contexts = contexts,
    .contexts_grad = contexts_grad,
};
