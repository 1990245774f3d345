// Replaces runs of forward operators with fused ones that move less memory.
#pragma once

#include "common/graph/program.h"

// Fills an empty program with block 0 of one that has no backward pass yet. Variables keep their
// ids, and `fetches` are still computed. Nested blocks are fused too.
SC_MUST_USE sc_status sc_fuse(const sc_program *program, sc_args fetches, sc_program *fused);
