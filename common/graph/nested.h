// What makes a program fit to be a nested block, and room for a pass to rewrite an operator's.
#pragma once

#include "common/graph/program.h"

// Checks that the operator has its blocks, that they are not too deep, and that each is a function
// of its arguments: it stores nothing and changes nothing, so a gradient may run it again.
SC_MUST_USE sc_status sc_check_nested(const sc_op *op);

// Blocks that are needed only until their operator has been appended. Zeroed ones are empty.
typedef struct {
    sc_program at[SC_MAX_NESTED];
} sc_blocks;

void sc_blocks_free(sc_blocks *blocks);

// Makes them the operator's.
static inline void sc_use_blocks(sc_op *op, const sc_blocks *blocks) {
    for (int n = 0; n < sc_nested_count(op->def); n++)
        op->nested[n] = &blocks->at[n];
}

// Whether the operator does more than give its outputs. No block may hold such a one.
bool sc_has_effects(const sc_op_def *def);
