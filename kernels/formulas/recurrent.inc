// Unit j of sequence i, in one step of a recurrent cell. No two units write to one place.
#include "kernels/recurrent.h"

// tanh with one division. Its error is small beside 1 but not beside x, which is enough for a gate.
INLINE real squash(real x) {
    real small = decay(2 * x);
    return copysign((1 - small) / (1 + small), x);
}

// The unit's element in the first part of a row that has `parts`.
INLINE real *unit_in(const sc_cell_step *s, const void *matrix, size_t row, size_t parts,
                     size_t j) {
    return (real *)matrix + row * parts * s->hidden + j;
}

INLINE size_t row_of_step(const sc_cell_step *s, size_t i) {
    return (size_t)(s->starts[i] + s->shift);
}

INLINE real part_of(const sc_cell_step *s, const void *vector, size_t part, size_t j) {
    return ((const real *)vector)[part * s->hidden + j];
}

// The input's and the state's shares of a gate, each with its bias.
INLINE real input_share(const sc_cell_step *s, const real *saved, size_t gate, size_t j) {
    return saved[gate * s->hidden] + part_of(s, s->bias_ih, gate, j);
}

INLINE real state_share(const sc_cell_step *s, const real *mixed, size_t gate, size_t j) {
    return mixed[gate * s->hidden] + part_of(s, s->bias_hh, gate, j);
}

INLINE real both_shares(const sc_cell_step *s, const real *saved, const real *mixed, size_t gate,
                        size_t j) {
    return input_share(s, saved, gate, j) + state_share(s, mixed, gate, j);
}

INLINE void gru_unit_forward(const sc_cell_step *s, size_t i, size_t j) {
    size_t n = s->hidden;
    size_t row = row_of_step(s, i);
    real *saved = unit_in(s, s->saved, row, SC_GRU_SAVED, j);
    const real *mixed = unit_in(s, s->mixed, i, SC_GRU_GATES, j);
    real *h = unit_in(s, s->h, i, 1, j);
    real old_h = *h;
    real reset = logistic(both_shares(s, saved, mixed, SC_GRU_R, j));
    real update = logistic(both_shares(s, saved, mixed, SC_GRU_Z, j));
    real recalled = state_share(s, mixed, SC_GRU_N, j);
    real fresh = squash(input_share(s, saved, SC_GRU_N, j) + reset * recalled);
    saved[SC_GRU_R * n] = reset;
    saved[SC_GRU_Z * n] = update;
    saved[SC_GRU_N * n] = fresh;
    saved[SC_GRU_OLD_H * n] = old_h;
    saved[SC_GRU_MIXED_N * n] = recalled;
    ((real *)s->out)[row * s->out_stride + j] = *h = fresh + update * (old_h - fresh);
}

INLINE void gru_unit_backward(const sc_cell_step *s, size_t i, size_t j) {
    size_t n = s->hidden;
    size_t row = row_of_step(s, i);
    const real *saved = unit_in(s, s->saved, row, SC_GRU_SAVED, j);
    real *of_input = unit_in(s, s->slopes, row, SC_GRU_SLOPES, j);
    real *of_state = of_input + SC_GRU_GATES * n;
    real *mixed = unit_in(s, s->mixed, i, SC_GRU_GATES, j);
    real *bypass = unit_in(s, s->c, i, 1, j);
    real reset = saved[SC_GRU_R * n];
    real update = saved[SC_GRU_Z * n];
    real fresh = saved[SC_GRU_N * n];
    real dh = *unit_in(s, s->h, i, 1, j) + *bypass + ((real *)s->out)[row * s->out_stride + j];
    real dfresh = dh * (1 - update) * (1 - fresh * fresh);
    real dreset = dfresh * saved[SC_GRU_MIXED_N * n] * reset * (1 - reset);
    real dupdate = dh * (saved[SC_GRU_OLD_H * n] - fresh) * update * (1 - update);
    of_input[SC_GRU_R * n] = of_state[SC_GRU_R * n] = mixed[SC_GRU_R * n] = dreset;
    of_input[SC_GRU_Z * n] = of_state[SC_GRU_Z * n] = mixed[SC_GRU_Z * n] = dupdate;
    of_input[SC_GRU_N * n] = dfresh;
    of_state[SC_GRU_N * n] = mixed[SC_GRU_N * n] = dfresh * reset;
    *bypass = dh * update;
}

// NaN passes.
INLINE real clipped_cell(const sc_cell_step *s, real c) {
    real bound = (real)s->clip;
    return c > bound ? bound : c < -bound ? -bound : c;
}

INLINE void lstm_unit_forward(const sc_cell_step *s, size_t i, size_t j) {
    size_t n = s->hidden;
    size_t row = row_of_step(s, i);
    real *saved = unit_in(s, s->saved, row, SC_LSTM_SAVED, j);
    const real *mixed = unit_in(s, s->mixed, i, SC_LSTM_GATES, j);
    real *h = unit_in(s, s->h, i, 1, j);
    real *c = unit_in(s, s->c, i, 1, j);
    real old_c = *c;
    real input = logistic(both_shares(s, saved, mixed, SC_LSTM_I, j) +
                          part_of(s, s->peephole, 0, j) * old_c);
    real forget = logistic(both_shares(s, saved, mixed, SC_LSTM_F, j) +
                           part_of(s, s->peephole, 1, j) * old_c);
    real fresh = squash(both_shares(s, saved, mixed, SC_LSTM_G, j));
    real new_c = clipped_cell(s, forget * old_c + input * fresh);
    real output = logistic(both_shares(s, saved, mixed, SC_LSTM_O, j) +
                           part_of(s, s->peephole, 2, j) * new_c);
    real tanh_c = squash(new_c);
    saved[SC_LSTM_I * n] = input;
    saved[SC_LSTM_F * n] = forget;
    saved[SC_LSTM_G * n] = fresh;
    saved[SC_LSTM_O * n] = output;
    saved[SC_LSTM_OLD_H * n] = *h;
    saved[SC_LSTM_OLD_C * n] = old_c;
    saved[SC_LSTM_TANH_C * n] = tanh_c;
    *c = new_c;
    ((real *)s->out)[row * s->out_stride + j] = *h = output * tanh_c;
}

INLINE void lstm_unit_backward(const sc_cell_step *s, size_t i, size_t j) {
    size_t n = s->hidden;
    size_t row = row_of_step(s, i);
    const real *saved = unit_in(s, s->saved, row, SC_LSTM_SAVED, j);
    real *slopes = unit_in(s, s->slopes, row, SC_LSTM_SLOPES, j);
    real *mixed = unit_in(s, s->mixed, i, SC_LSTM_GATES, j);
    real *carried = unit_in(s, s->c, i, 1, j);
    real input = saved[SC_LSTM_I * n];
    real forget = saved[SC_LSTM_F * n];
    real fresh = saved[SC_LSTM_G * n];
    real output = saved[SC_LSTM_O * n];
    real old_c = saved[SC_LSTM_OLD_C * n];
    real tanh_c = saved[SC_LSTM_TANH_C * n];
    real unclipped = forget * old_c + input * fresh;

    real dh = *unit_in(s, s->h, i, 1, j) + ((real *)s->out)[row * s->out_stride + j];
    real doutput = dh * tanh_c * output * (1 - output);
    real dc =
        *carried + dh * output * (1 - tanh_c * tanh_c) + doutput * part_of(s, s->peephole, 2, j);
    dc = fabs(unclipped) > (real)s->clip ? 0 : dc;
    real dinput = dc * fresh * input * (1 - input);
    real dforget = dc * old_c * forget * (1 - forget);
    slopes[SC_LSTM_I * n] = mixed[SC_LSTM_I * n] = dinput;
    slopes[SC_LSTM_F * n] = mixed[SC_LSTM_F * n] = dforget;
    slopes[SC_LSTM_G * n] = mixed[SC_LSTM_G * n] = dc * input * (1 - fresh * fresh);
    slopes[SC_LSTM_O * n] = mixed[SC_LSTM_O * n] = doutput;
    slopes[(SC_LSTM_GATES + 0) * n] = dinput * old_c;
    slopes[(SC_LSTM_GATES + 1) * n] = dforget * old_c;
    slopes[(SC_LSTM_GATES + 2) * n] = doutput * clipped_cell(s, unclipped);
    *carried = dc * forget + dinput * part_of(s, s->peephole, 0, j) +
               dforget * part_of(s, s->peephole, 1, j);
}
