#include "kernels/cpu/alignment.h"

#include <math.h>
#include <stdbool.h>

#include "common/base/status.h"

// A path goes through states: a blank, the label's first symbol, a blank, and so on to a last
// blank. Probabilities are kept as logarithms, since their ratios outgrow any float.
static size_t states_of(const sc_ctc *ctc) {
    return 2 * ctc->symbols + 1;
}

static size_t class_of(const sc_ctc *ctc, size_t state) {
    return (size_t)(state % 2 ? ctc->label[state / 2] : ctc->blank);
}

// Whether a path may come to the state from two before it: only equal symbols need the blank.
static bool skips_to(const sc_ctc *ctc, size_t state) {
    return state >= 2 && state < states_of(ctc) && class_of(ctc, state) != class_of(ctc, state - 2);
}

static double log_sum(double a, double b, double c) {
    double top = SC_MAX(a, SC_MAX(b, c));
    if (top == -INFINITY)
        return a + b + c; // which keeps a NaN
    return top + log(exp(a - top) + exp(b - top) + exp(c - top));
}

static void log_softmax(size_t n, double *x) {
    double top = -INFINITY;
    double total = 0;
    for (size_t i = 0; i < n; i++)
        top = SC_MAX(top, x[i]);
    for (size_t i = 0; i < n; i++)
        total += exp(x[i] - top);
    double log_total = log(total);
    for (size_t i = 0; i < n; i++)
        x[i] = x[i] - top - log_total;
}

// A row of the lattice before the first frame, one after each frame, and one for the way back.
size_t sc_ctc_room(size_t frames, size_t symbols) {
    size_t room = 0;
    return __builtin_mul_overflow(frames + 2, 2 * symbols + 1, &room) ? SIZE_MAX : room;
}

// Row t sums the paths that are in each state after t frames.
double sc_ctc_loss(const sc_ctc *ctc) {
    size_t states = states_of(ctc);
    double *row = ctc->lattice;
    for (size_t s = 0; s < states; s++)
        row[s] = s == 0 ? 0 : -INFINITY;
    for (size_t t = 0; t < ctc->frames; t++, row += states) {
        double *frame = ctc->logits + t * ctc->classes;
        log_softmax(ctc->classes, frame);
        for (size_t s = 0; s < states; s++)
            row[states + s] =
                frame[class_of(ctc, s)] + log_sum(row[s], s > 0 ? row[s - 1] : -INFINITY,
                                                  skips_to(ctc, s) ? row[s - 2] : -INFINITY);
    }
    return 0 - log_sum(row[states - 1], states > 1 ? row[states - 2] : -INFINITY, -INFINITY);
}

// A class's slope is its probability, less the share of the label's paths that show it.
void sc_ctc_grad(const sc_ctc *ctc, double dloss) {
    double loss = sc_ctc_loss(ctc);
    size_t states = states_of(ctc);
    double *onward = ctc->lattice + (ctc->frames + 1) * states; // sums the paths' remainders
    for (size_t s = 0; s < states; s++)
        onward[s] = s + 2 >= states ? 0 : -INFINITY;
    for (size_t t = ctc->frames; t-- > 0;) {
        double *frame = ctc->logits + t * ctc->classes;
        double *through = ctc->lattice + (t + 1) * states;
        for (size_t s = 0; s < states; s++) {
            through[s] += onward[s];
            onward[s] += frame[class_of(ctc, s)];
        }
        for (size_t s = 0; s < states; s++)
            onward[s] = log_sum(onward[s], s + 1 < states ? onward[s + 1] : -INFINITY,
                                skips_to(ctc, s + 2) ? onward[s + 2] : -INFINITY);
        for (size_t k = 0; k < ctc->classes; k++)
            frame[k] = loss == INFINITY ? 0 : exp(frame[k]) * dloss;
        for (size_t s = 0; s < states && loss != INFINITY; s++)
            frame[class_of(ctc, s)] -= exp(through[s] + loss) * dloss;
    }
}

// After i turns, row[j] is the distance between the first i of a and the first j of b.
size_t sc_edit_distance(const int64_t *a, size_t a_length, const int64_t *b, size_t b_length,
                        size_t *row) {
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            size_t replaced = diagonal + (a[i] != b[j]);
            diagonal = row[j + 1];
            row[j + 1] = SC_MIN(replaced, SC_MIN(row[j], row[j + 1]) + 1);
        }
    }
    return row[b_length];
}
