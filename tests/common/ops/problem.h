// Inside the harness: a case with its sizes and data drawn, and the program that runs it.
#pragma once

#include "tests/common/ops/harness.h"

typedef struct {
    fixture *f;
    trial t;
    sc_tensor inputs[MAX_OPERANDS], weights[MAX_OPERANDS]; // reals are in float64
    int frozen;                                            // an input in the no-grad set, or -1
    int ignored; // an output that the loss does not use, or -1
} problem;

size_t operand_count(const operand *operands);
sc_shape shape_of(const trial *t, const char *text);
int levels_of(contents holds);
bool has_kernel(const sc_op_def *def, sc_dtype dtype);

problem draw_problem(fixture *f, const op_case *c, const size_t size[3]);

// The operand's dtype if that is fixed, else `usual`.
sc_dtype dtype_of(operand spec, sc_dtype usual);

// Reals in the precision; integers, and what has a fixed dtype, as they are.
sc_tensor input_in(const problem *p, size_t input, sc_dtype precision);

// Whether an input can have a gradient, and whether an output counts in the loss.
bool learns(const problem *p, size_t input);
bool is_projected(const problem *p, size_t output);

SC_MUST_USE sc_status append_forward(const problem *p, sc_dtype dtype, case_program *built);

// Does nothing if no input is left to have a gradient.
void append_backward(const problem *p, case_program *built);
