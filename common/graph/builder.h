// Writes programs a line per operator. The first error sticks: later calls do nothing and return
// variable 0, so the caller looks at `error` once, at the end, and owns it.
#pragma once

#include "common/graph/program.h"

typedef struct {
    sc_program *program;
    size_t block;
    sc_phase phase;
    sc_status error;
} sc_builder;

#define SC_ARG(id) ((sc_args){1, (sc_var_id[]){id}})

typedef struct {
    const sc_op_def *def;
    sc_args inputs[SC_MAX_SLOTS];
    const sc_attr *attrs; // in place of the defaults
    sc_setting settings[SC_MAX_ATTRS];
    size_t list_length; // of an output that is a list
    const char *name;   // of the first output
} sc_request;

// Appends an operator with new variables for all its outputs, and returns the first. The others
// have the ids that follow.
#define SC_APPLY(builder, op, ...) sc_apply((builder), &(sc_request){.def = &(op), __VA_ARGS__})
sc_var_id sc_apply(sc_builder *builder, const sc_request *request);

sc_var_id sc_declare(sc_builder *builder, sc_var var, sc_tensor type);

// Keeps `status` if it is the first error. Returns whether all is still well.
bool sc_builder_check(sc_builder *builder, sc_status status);

// Where gradients enter and leave a nested block.
typedef struct {
    const bool *wanted; // by argument
    const bool *given;  // by result
    size_t sparse;      // how many arguments, from the first, may get sparse rows
} sc_block_flows;

// What a gradient maker gets, for one forward operator.
struct sc_grad {
    sc_builder *builder;
    const sc_op *op;
    sc_args output_grads[SC_MAX_SLOTS];   // 0 for an output that the loss does not depend on
    const bool *wanted[SC_MAX_SLOTS];     // which inputs need a gradient
    sc_var_id *input_grads[SC_MAX_SLOTS]; // for the maker to fill

    // Fills an empty program with the gradient of a nested block. It takes the block's arguments,
    // then the gradients of the `given` results, and gives those of the `wanted` arguments.
    sc_status (*differentiate)(const sc_program *block, const sc_block_flows *flows,
                               sc_program *gradient);
    const sc_program *nested[SC_MAX_NESTED]; // for sc_emit_grad_op to give its operator
};

// The usual gradient maker: one `grad_op`, with the same attributes, wired as its slots say.
void sc_emit_grad_op(sc_grad *grad);
