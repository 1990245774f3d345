// Watches that kernels keep to their tensors, in builds without AddressSanitizer too.
#pragma once

#include "common/graph/program.h"

// From now on, each kernel of the program works on copies that lie between guard bytes. Outputs
// start as NaN, which shows any element that is not written. A run fails if a kernel changes a
// guard, or an input that it should only read. Call it after the passes: it replaces definitions.
void guard_kernels(sc_program *program);
