// One run of an operator of control flow: the arguments and results of its blocks, and the sums of
// what they give for captured values. It lives in the call's scratch space. For this folder alone.
#pragma once

#include "common/ops/control/items.h"
#include "common/ops/control/signature.h"

typedef struct {
    const sc_call *call;
    sc_arena *scratch, *kept;
    size_t captured;
    // These leave out the places of captured values.
    sc_tensor *arguments;
    sc_tensor *seeds; // of a gradient: the arguments that are the results' gradients
    const sc_tensor **results;
    struct sc_sparse_term **terms; // by captured value, the latest first
} sc_control;

SC_MUST_USE sc_status sc_control_open(const sc_call *call, sc_control *control);

// Runs a block, and adds to the sums. A replay leaves them alone.
SC_MUST_USE sc_status sc_control_run(const sc_control *control, int block, uint64_t turn);
SC_MUST_USE sc_status sc_control_replay(const sc_control *control, int block, uint64_t turn);

// Finishes the sums, which are the operator's first outputs, and divides them.
SC_MUST_USE sc_status sc_control_close(const sc_control *control, size_t divisor);

// The gradient of a result of the forward operator, in the list `returned` after Drift, with that
// result's offsets. It is zeros if the loss does not depend on it.
SC_MUST_USE sc_status sc_control_seed(const sc_control *control, int returned, size_t i,
                                      sc_tensor *seed);

// The same for an argument, from the block that has just run.
SC_MUST_USE sc_status sc_control_gradient(const sc_control *control, size_t position,
                                          sc_arena *arena, sc_tensor *gradient);

// Checks at run time that a value has the dtype and the shape of another.
SC_MUST_USE sc_status sc_expect_same(const sc_tensor *found, const sc_tensor *like);

// Reads a condition that must have one element.
SC_MUST_USE sc_status sc_read_condition(const sc_tensor *condition, bool *holds);
SC_MUST_USE sc_status sc_expect_condition(const char *name, const sc_tensor *condition);
