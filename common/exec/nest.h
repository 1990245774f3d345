// The executors of one operator's nested blocks, for executor.c alone. They run on the CPU.
#pragma once

#include "common/exec/executor.h"

// The operator must outlive it.
SC_MUST_USE sc_status sc_nest_create(const sc_op *op, const sc_device *device, sc_nest **nest);
void sc_nest_destroy(sc_nest **nest);

// Before each run of the operator, with the workspace that it runs in. Its last outputs are lost.
SC_MUST_USE sc_status sc_nest_enter(sc_nest *nest, sc_workspace *workspace);
