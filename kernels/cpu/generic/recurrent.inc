// The gates of recurrent cells. Units do not meet, so any width of vector gives the same bits.
#include "kernels/formulas/recurrent.inc"

#if defined(__clang__)
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

// The copy shows the compiler that no store changes the step.
#define CELL_STEP(name, unit)                                                       \
    static void name(const sc_cell_step *given) {                                   \
        sc_cell_step step = *given;                                                 \
        for (size_t i = 0; i < step.count; i++)                                     \
            INDEPENDENT for (size_t j = 0; j < step.hidden; j++) unit(&step, i, j); \
    }

CELL_STEP(gru_forward, gru_unit_forward)
CELL_STEP(gru_backward, gru_unit_backward)
CELL_STEP(lstm_forward, lstm_unit_forward)
CELL_STEP(lstm_backward, lstm_unit_backward)

static const sc_recurrent_math recurrent_math = {
    .forward = {[SC_GRU] = gru_forward, [SC_LSTM] = lstm_forward},
    .backward = {[SC_GRU] = gru_backward, [SC_LSTM] = lstm_backward},
};
