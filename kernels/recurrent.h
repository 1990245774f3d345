// The gates of recurrent cells, a step at a time. kernels/math.h has the rules.
#pragma once

#include "kernels/math.h"

typedef enum { SC_GRU, SC_LSTM, SC_CELLS } sc_cell;

// The parts of a row, each as wide as the state. The gates come first, in PyTorch's order.
// A forward step saves:
enum { SC_GRU_R, SC_GRU_Z, SC_GRU_N, SC_GRU_GATES };
enum { SC_GRU_OLD_H = SC_GRU_GATES, SC_GRU_MIXED_N, SC_GRU_SAVED };
enum { SC_LSTM_I, SC_LSTM_F, SC_LSTM_G, SC_LSTM_O, SC_LSTM_GATES };
enum { SC_LSTM_OLD_H = SC_LSTM_GATES, SC_LSTM_OLD_C, SC_LSTM_TANH_C, SC_LSTM_SAVED };
// A backward step gives the slopes of the input's share of the gates. Then come those of the
// state's share for a GRU, where they differ, and those of the three peepholes for an LSTM.
enum { SC_GRU_SLOPES = 2 * SC_GRU_GATES };
enum { SC_PEEPHOLES = 3, SC_LSTM_SLOPES = SC_LSTM_GATES + SC_PEEPHOLES };

// One step of `count` sequences. Sequence i is at row starts[i] + shift.
typedef struct {
    size_t count, hidden;
    const int64_t *starts;
    int64_t shift;
    double clip; // the bound of an LSTM's c, which may be infinite
    const void *bias_ih, *bias_hh, *peephole;

    // These have the sequences' rows.
    void *saved; // a forward step finds X WeightIh' in its gates
    void *out;   // or its gradient, which is only read
    size_t out_stride;
    void *slopes;

    // These have a row for each sequence. A backward step has their gradients in their place, but
    // for the part of a GRU's dh that passes by the product, which lies in `c`.
    void *h, *c;
    void *mixed; // h WeightHh'
} sc_cell_step;

typedef struct sc_recurrent_math {
    // From `mixed`, h and c, to the next h and c.
    void (*forward[SC_CELLS])(const sc_cell_step *step);
    // From the gradients of the next h and c, to those of `mixed` and c.
    void (*backward[SC_CELLS])(const sc_cell_step *step);
} sc_recurrent_math;
