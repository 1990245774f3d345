// A program of one operator and its backward pass, with made-up inputs, from settings such as
// X=1024x256 and axis=1.
#pragma once

#include "common/graph/program.h"
#include "deploy/words.h"

// A zeroed one is empty.
typedef struct {
    const sc_op_def *def;
    sc_program program;
    SC_ARRAY(sc_tensor) inputs;  // in the host's memory, for the variables from 1 on
    SC_ARRAY(sc_var_id) on_host; // those that stay there
    SC_ARRAY(sc_var_id) results; // the outputs and the gradients
    const char *operands;        // the settings that count, between spaces
    sc_arena arena;
} sc_op_trial;

// The settings come after those of the operator's example, and the last for a name counts.
SC_MUST_USE sc_status sc_op_trial_build(const sc_op_def *def, sc_words settings,
                                        sc_op_trial *trial);
void sc_op_trial_free(sc_op_trial *trial);
