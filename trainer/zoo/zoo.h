// What the zoo's models are written with: a job's inputs, and layers. As with the builder, the
// first error sticks, and variable 0 stands for one that the model does not have.
#pragma once

#include "common/graph/builder.h"
#include "common/job/job.h"
#include "common/job/tables.h"
#include "common/ops/registry.h"

// A table, its feeds, and what looking them up gives.
typedef struct {
    sc_var_id rows, ids, values, lengths;
    sc_var_id embeddings, weights; // [rows, fields, width], with lists pooled
    sc_var_id pairs;               // the part of the pairwise term that lies within lists
} sc_zoo_table;

// A model that is being built.
typedef struct {
    sc_builder builder;
    const sc_job *job;
    int64_t logits;   // of a row
    int64_t dropouts; // so far, so that each has a seed of its own
    sc_zoo_table tables[SC_MAX_TABLES];
    sc_var_id dense;
} sc_zoo;

// A few variables, to be summed or joined.
typedef struct {
    size_t count;
    sc_var_id ids[SC_MAX_TABLES + 3];
} sc_several;

static inline void sc_include(sc_several *list, sc_var_id id) {
    if (id)
        list->ids[list->count++] = id;
}

// ---- The models. Each gives the logits.

sc_var_id sc_zoo_sum_of_terms(sc_zoo *m); // lr, fm, dnn, wide_deep and deepfm
sc_var_id sc_zoo_dcn(sc_zoo *m);
sc_var_id sc_zoo_dlrm(sc_zoo *m);
sc_var_id sc_zoo_din(sc_zoo *m);
sc_var_id sc_zoo_mmoe(sc_zoo *m);

// ---- Inputs

// What a model wants of its ids.
typedef struct {
    bool embeddings, weights, pairs;
} sc_zoo_needs;

// [rows, width], or 0 for a width of 0.
sc_var_id sc_zoo_feed(sc_zoo *m, const char *name, sc_dtype dtype, size_t width);

// These declare `dense` and each table's `ids`; and in a ragged job, one's `values` and `lengths`.
void sc_zoo_declare_features(sc_zoo *m);
void sc_zoo_declare_lists(sc_zoo *m, size_t table);

// Fills `tables` and `dense`.
void sc_zoo_read_features(sc_zoo *m, sc_zoo_needs needs);

// Each table's embeddings as [rows, fields, model.dim], through a learnt map if its own dim
// differs.
sc_several sc_zoo_vectors(sc_zoo *m);

// ---- Layers

// What a layer takes in: usually one part. Each has a matrix of its own, which does what one on
// their concatenation would, without the copy: `weight`, `weight2` and so on, and `dense_weight`.
typedef struct {
    sc_var_id parts[SC_MAX_TABLES];
    sc_var_id dense;
} sc_layer_input;

#define SC_ONE_INPUT(id) ((sc_layer_input){{id}})

// All the features: a part for each table, and the dense values.
sc_layer_input sc_zoo_features(const sc_zoo *m);

// The name of a layer, or of a variable.
SC_PRINTF(1) sc_phrase sc_zoo_name(const char *format, ...);

// The elements of one row.
int64_t sc_zoo_width(const sc_zoo *m, sc_var_id id);

// Declares `layer`.`what`.
sc_var_id sc_zoo_parameter(sc_zoo *m, const char *layer, const char *what, sc_init init,
                           sc_shape shape);

// As PyTorch's linear layers start.
sc_init sc_zoo_init(int64_t fan_in);

typedef struct {
    bool unbiased;
    bool from_zero; // rather than from sc_zoo_init
} sc_linear_options;

#define SC_LINEAR(m, layer, input, width, ...) \
    sc_zoo_linear((m), (layer), (input), (width), (sc_linear_options){__VA_ARGS__})
sc_var_id sc_zoo_linear(sc_zoo *m, const char *layer, sc_layer_input input, int64_t width,
                        sc_linear_options options);

// ReLU layers, called `stack`1, `stack`2 and so on. Without any, the result is the input.
sc_layer_input sc_zoo_relu_layers(sc_zoo *m, const char *stack, sc_layer_input input,
                                  sc_widths widths);

// The same, with the job's batch norm and dropout.
sc_layer_input sc_zoo_hidden_layers(sc_zoo *m, const char *stack, sc_layer_input input,
                                    sc_widths widths);

// The job's `hidden` layers, and then `output`.
sc_var_id sc_zoo_deep(sc_zoo *m, sc_layer_input input);

// Neither adds an operator for a list of one. The second joins along the axis after the rows.
sc_var_id sc_zoo_sum(sc_zoo *m, sc_several terms);
sc_var_id sc_zoo_concat(sc_zoo *m, size_t count, const sc_var_id *parts);

// Gives each row of x these sizes.
#define SC_RESHAPE(m, x, ...) sc_zoo_reshape((m), (x), SC_SHAPE(0, __VA_ARGS__))
sc_var_id sc_zoo_reshape(sc_zoo *m, sc_var_id x, sc_shape shape);
