// The kernels that work within sequences, but for pooling. kernels/math.h has the rules.
#pragma once

#include "kernels/math.h"

// A row's context is the `before` rows in front of it, itself, and the `after` rows behind it.
typedef struct {
    sc_sequences sequences;
    size_t rows; // of all of them
    size_t before, after;
} sc_contexts;

typedef struct sc_sequences_math {
    // Down each column of each sequence.
    void (*softmax)(const sc_sequences *sequences, const void *x, void *y);
    void (*softmax_grad)(const sc_sequences *sequences, const void *y, const void *dy, void *dx);

    // y[rows, before + 1 + after, width] has each row's context, with zeros beyond its sequence.
    void (*contexts)(const sc_contexts *contexts, const void *x, void *y);
    void (*contexts_grad)(const sc_contexts *contexts, const void *dy, void *dx);
} sc_sequences_math;
