// A small click model with every kind of operator, for the tests of whole programs.
#pragma once

#include "tests/support/runner.h"

enum { MODEL_KEYS = 20, MODEL_WIDTH = 5 };

typedef struct {
    sc_program program;
    sc_var_id ids, tags, labels; // the feeds
    sc_var_id embedding, mean, variance, score, loss;
    sc_param_grads grads;
} model;

#define MODEL(name) SC_DEFER(model_free) model name = {0}
void model_free(model *m);

// Builds the forward pass, with the embedding as a table or as a dense matrix of MODEL_KEYS rows.
// The variables have the same ids either way.
void model_build(model *m, sc_tensor_kind embedding);

// Appends the backward pass and the updates.
void model_train(model *m, sc_optimizers optimizers);

// By variable: values for a program's dense stored variables, with optimizer state at zero.
sc_tensor *draw_stored(fixture *f, const sc_program *program);

// Draws a batch into `values`, which is by variable.
void draw_feeds(fixture *f, const model *m, int64_t rows, sc_tensor *values);

// Feeds each of the first `count` variables that has data.
void feed_all(runner *r, const sc_tensor *values, size_t count);
