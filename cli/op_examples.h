// The operands with which `scull ops --bench` times each operator, unless it is given others.
#pragma once

#include "common/ops/registry.h"

// Settings as --set takes them, between spaces. It is empty if the usual operands will do.
const char *sc_op_example(const sc_op_def *def);

// For an input that the example leaves out. NULL if it then stays absent.
const char *sc_usual_operand(const sc_slot_def *slot);

// What the operator needs around it, as in "a trainer", or NULL if it can run alone.
const char *sc_op_needs(const sc_op_def *def);
