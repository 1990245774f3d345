// Runs a recurrent cell over sequences, forward or backward, on the operator's device.
#pragma once

#include "common/graph/call.h"
#include "kernels/recurrent.h"

// How many times the state's width the rows of each cell's matrices are.
typedef struct {
    size_t gates, saved, slopes;
} sc_cell_parts;

extern const sc_cell_parts sc_parts_of[SC_CELLS];

enum {
    SC_CELL_X,
    SC_CELL_WEIGHT_IH,
    SC_CELL_WEIGHT_HH,
    SC_CELL_BIAS_IH,
    SC_CELL_BIAS_HH,
    SC_CELL_H0,
    SC_CELL_C0,
    SC_CELL_PEEPHOLE,
    SC_CELL_INPUTS,
};

enum { SC_CELL_OUT, SC_CELL_LAST_H, SC_CELL_LAST_C, SC_CELL_SAVED, SC_CELL_RESULTS };

// The operands of a layer, whose shapes have been checked. An array that is NULL is zeros if it
// would be read, and otherwise not wanted.
typedef struct {
    sc_cell cell;
    size_t rows, count;     // of X, and of its sequences
    size_t width, hidden;   // of X, and of the state
    const int64_t *offsets; // NULL if each row is a sequence
    bool reverse;
    double clip;
    const void *inputs[SC_CELL_INPUTS];
    void *results[SC_CELL_RESULTS]; // backward: what was saved, and the gradients of the others
    void *grads[SC_CELL_INPUTS];
} sc_layer_operands;

SC_MUST_USE sc_status sc_sweep_forward(const sc_call *call, const sc_layer_operands *layer);
SC_MUST_USE sc_status sc_sweep_backward(const sc_call *call, const sc_layer_operands *layer);
