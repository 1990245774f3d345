// Dynamic programs that align one sequence with another. They run on the host, and never allocate.
#pragma once

#include <stddef.h>
#include <stdint.h>

// One sequence of frames, and a label whose symbols are classes other than the blank.
typedef struct {
    size_t frames, classes, symbols;
    const int64_t *label;
    int64_t blank;
    double *logits;  // [frames, classes]
    double *lattice; // room for sc_ctc_room doubles
} sc_ctc;

// SIZE_MAX if that overflows.
size_t sc_ctc_room(size_t frames, size_t symbols);

// Minus the log of the probability that the frames spell the label, which is infinite if they are
// too few. It leaves the logits' log-softmax in their place.
double sc_ctc_loss(const sc_ctc *ctc);

// Leaves the logits' gradient in their place. That of an infinite loss is zeros.
void sc_ctc_grad(const sc_ctc *ctc, double dloss);

// Levenshtein's. `row` has room for b_length + 1 numbers.
size_t sc_edit_distance(const int64_t *a, size_t a_length, const int64_t *b, size_t b_length,
                        size_t *row);
