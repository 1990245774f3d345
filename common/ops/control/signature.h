// How the operators of control flow and their blocks fit together, for this folder alone.
//
// A block's arguments are its operator's first input lists, in order. The first list, Captured, is
// what the blocks read from outside. Its results are the first output lists. The first of those,
// Drift, has a place for each captured value, and is summed over the block's runs. A gradient's
// block takes the same arguments and then a place for each result's gradient, and gives a place for
// each argument's, so there it is the gradients of captured values that are summed.
#pragma once

#include "common/ops/op.h"

// The operators' variants, which their gradients share.
typedef enum { SC_COND, SC_WHILE, SC_RECURRENT } sc_control_kind;

enum { CAPTURED, INITIAL, SEQUENCES, STATIC }; // the inputs of loops
enum { DRIFT, LAST, STEP_OUT, STATES };        // and their outputs

enum { COND_X = 1, COND_CONDITION }; // the other inputs of cond
enum { BY_ROW };                     // and its attribute

typedef struct {
    int passed;   // how many input lists are arguments
    int returned; // how many output lists, after Drift, are results
    int seeds;    // a gradient's first input with their gradients. Their types come just before
    bool loops;   // the results in Last are the next turn's arguments in Initial
} sc_control_form;

const sc_control_form *sc_form_of(const sc_op_def *def);

// clang-format off
#define VALUES (SC_SLOT_LIST | SC_SLOT_OPTIONAL | SC_SLOT_OWN_DTYPE)
#define TYPES (VALUES | SC_SLOT_TYPE_ONLY)
// Sizes are known only once the blocks have run, so the kernels find their outputs' memory.
#define RESULTS (SC_SLOT_LIST | SC_SLOT_OPTIONAL | SC_SLOT_BORROWED)
#define DRIFT_SLOT {"Drift", RESULTS | SC_SLOT_NO_GRAD | SC_SLOT_INTERNAL}
// clang-format on

// The type that a block sees for an input in one of the passed lists.
SC_MUST_USE sc_status sc_argument_type(const sc_call *call, int slot, size_t i, sc_tensor *type);

// Checks a forward block's arguments, and that it has `results` after the drifts.
SC_MUST_USE sc_status sc_check_block(const sc_call *call, int block, size_t results);

// The type of such a result.
const sc_tensor *sc_result_type(const sc_call *call, int block, size_t position);

// Checks that a result has the dtype, shape and levels of `like`, which `what` names.
SC_MUST_USE sc_status sc_expect_result(const sc_call *call, int block, size_t position,
                                       const sc_tensor *like, const char *what);

// Checks that a result can be joined with others by rows, and gives the type of the whole, which
// has more `levels` of offsets.
SC_MUST_USE sc_status sc_joined_type(const sc_call *call, int block, size_t position, int levels,
                                     sc_tensor *type);

// Checks that a list has `count` tensors, and no gaps.
SC_MUST_USE sc_status sc_expect_list(const sc_slot_def *slot, sc_tensors list, size_t count);

SC_MUST_USE sc_status sc_infer_drifts(const sc_call *call);

// Inference for a gradient operator, whose blocks from `first` on are gradients.
SC_MUST_USE sc_status sc_infer_block_grads(const sc_call *call, int first);

void sc_make_block_grads(sc_grad *grad);
