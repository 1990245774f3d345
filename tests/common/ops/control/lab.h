// A program in float64 that is written together with its inputs, so that a test can run it, nudge
// any input, and compare it with another that was written from the same seed.
#pragma once

#include "common/ops/control/scope.h"
#include "tests/support/runner.h"

enum { WIDTH = 3, MOST_INPUTS = 16 };

typedef struct {
    fixture f;
    sc_program program;
    sc_builder b;
    size_t input_count;
    sc_var_id inputs[MOST_INPUTS];
    sc_tensor values[MOST_INPUTS];
    sc_args outputs;
    sc_var_id loss;
    sc_param_grads grads;
    runner r;
} lab;

#define LAB(name) SC_DEFER(lab_free) lab name = {{7}, .b = {&(name).program}}
void lab_free(lab *l);

#define SCOPE(name) SC_DEFER(sc_scope_free) sc_scope name = {0}
#define OP(l, op, ...) SC_APPLY(&(l)->b, sc_op_##op, __VA_ARGS__)

// An input that has no gradient.
sc_var_id given(lab *l, sc_tensor value);
sc_var_id number(lab *l, double value);

// Drawn inputs that have one. Those with rows may be fed any number of them.
sc_var_id weights(lab *l, sc_shape shape);
sc_var_id rows(lab *l, int64_t count, sc_lod lod);

// sigmoid(x w), and rows `first` to `end` - 1.
sc_var_id layer(lab *l, sc_var_id x, sc_var_id w);
sc_var_id some_rows(lab *l, sc_var_id x, int64_t first, int64_t end);

// `setting` is the operator's one attribute. The inputs start after Captured.
#define BEGIN(l, scope, op, setting, ...) \
    ck_assert_ok(begin_scope(l, scope, &sc_op_##op, setting, (sc_args[4]){{0}, __VA_ARGS__}))
SC_MUST_USE sc_status begin_scope(lab *l, sc_scope *scope, const sc_op_def *def, int64_t setting,
                                  const sc_args inputs[4]);
void end_block(lab *l, sc_scope *scope, sc_args results);

// Of an operator whose blocks have ended.
static inline sc_var_id output(const sc_scope *scope, int slot, size_t i) {
    return scope->op.outputs[slot].ids[i];
}

// Makes these matrices the outputs, and the sum of their squares the loss, with a backward pass.
void square_and_differentiate(lab *l, sc_args matrices);

// Plans a program that has the lab's variables, and feeds it.
void lab_open(lab *l, const sc_program *program, sc_args fetches);
const sc_tensor *lab_fetch(const lab *l, sc_var_id id);

// Runs the loss and all gradients, and compares those with finite differences.
void check_gradients(lab *l);

// Both must have the same rows, in all their outputs one below another, and the same gradients.
void check_same(lab *found, lab *expected);
