// Cuts a program down to what some of its variables need.
#pragma once

#include "common/graph/program.h"

// Sets needed[i] for each operator i of block 0 on which a wanted variable depends,
// looking only at operators of `phase`, or with SC_PHASES at all. `wanted` is by variable, and
// gains their inputs.
void sc_mark_needed(const sc_program *program, sc_phase phase, bool *wanted, bool *needed);

// Fills an empty program with the operators that `targets` need. Variables keep their ids.
SC_MUST_USE sc_status sc_prune(const sc_program *program, sc_args targets, sc_program *pruned);

// The same with only forward operators, out of training mode.
SC_MUST_USE sc_status sc_clone_for_scoring(const sc_program *program, sc_args targets,
                                           sc_program *clone);

// Appends one operator out of training mode, as are those of its nested blocks.
SC_MUST_USE sc_status sc_append_for_scoring(const sc_op *original, sc_program *clone);
