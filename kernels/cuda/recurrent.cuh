// The gates of recurrent cells, with a thread for each unit of each sequence.
#include "kernels/formulas/recurrent.inc"

static sc_cell_step on_gpu(const sc_cell_step *step) {
    const void *arrays[] = {step->starts, step->bias_ih, step->bias_hh, step->peephole,
                            step->saved,  step->out,     step->slopes,  step->h,
                            step->c,      step->mixed};
    for (const void *array : arrays)
        readable(array);
    return *step;
}

#define CELL_STEP(name, unit)                                                                \
    static void name(const sc_cell_step *given) {                                            \
        sc_cell_step step = on_gpu(given);                                                   \
        FOR_EACH(i, step.count *step.hidden, unit(&step, i / step.hidden, i % step.hidden)); \
    }

CELL_STEP(gru_forward, gru_unit_forward)
CELL_STEP(gru_backward, gru_unit_backward)
CELL_STEP(lstm_forward, lstm_unit_forward)
CELL_STEP(lstm_backward, lstm_unit_backward)

static const sc_recurrent_math recurrent_math = {
    .forward = {gru_forward, lstm_forward},
    .backward = {gru_backward, lstm_backward},
};
