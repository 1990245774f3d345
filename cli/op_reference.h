// The registry of operators in words, on standard output.
#pragma once

#include "common/ops/registry.h"

void sc_describe_op(const sc_op_def *def);

// docs/operators.md.
void sc_print_op_reference(void);
