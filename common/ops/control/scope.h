// Writes an operator of control flow. Its blocks' operators are appended to block 0 of the program
// like any others, so they can read all that stands before them and declare parameters. Ending a
// block moves them into it. Scopes nest: the one that began last must end first.
#pragma once

#include "common/graph/builder.h"

typedef struct {
    sc_block ops;
    sc_args results;
} sc_scope_block;

// A zeroed one is empty. The program must outlive it.
typedef struct {
    sc_program *program; // NULL once the last block has ended
    sc_op op;            // once the last block has ended, it has the outputs
    sc_args arguments;   // what the blocks get for the inputs. They are the same for each block
    int ended;           // how many blocks have
    size_t first_op;
    sc_scope_block blocks[SC_MAX_NESTED];
    sc_arena arena;
} sc_scope;

// Whether it is cond, while or recurrent.
bool sc_is_control(const sc_op_def *def);

// `op` is one of those, without its Captured, outputs and blocks.
SC_MUST_USE sc_status sc_scope_begin(sc_program *program, const sc_op *op, sc_scope *scope);

// Ends a block and begins the next, or after the last one appends the operator. After an error,
// the scope can only be freed.
SC_MUST_USE sc_status sc_scope_end_block(sc_scope *scope, sc_args results);

// Removes the operators of a block that has not ended.
void sc_scope_free(sc_scope *scope);

// For each of an operator's first inputs, 0 or what to subtract from it, if it is a statistic
// that the operator's blocks observe. Any operator may be asked.
sc_args sc_drifts_of(const sc_op *op);
