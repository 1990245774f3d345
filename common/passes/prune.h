// Cuts a program down to what some of its variables need.
#pragma once

#include "common/graph/program.h"

// Sets needed[i] for each operator i of block 0 on which a wanted variable depends,
// looking only at operators of `phase`. `wanted` is by variable, and gains their inputs.
void sc_mark_needed(const sc_program *program, sc_phase phase, bool *wanted, bool *needed);

// Fills an empty program with the forward operators that `targets` need, out of training mode.
// Variables keep their ids.
SC_MUST_USE sc_status sc_clone_for_scoring(const sc_program *program, sc_args targets,
                                           sc_program *clone);
