// A user's program, made ready to run in one process for one set of fetches.
//
// It has only the operators that those and the updates need, with the updates last. As in a
// trainer, a table is the matrix of one run's rows, and its look-ups take places in that matrix.
#pragma once

#include "common/exec/executor.h"
#include "common/passes/backward.h"

typedef struct {
    sc_var_id table, keys;
    sc_var_id places; // the feed that stands for the keys
} sc_key_feed;

// A feed that says how many rows a variable had, for an update to divide its sum by.
typedef struct {
    sc_var_id feed, counted;
} sc_row_count;

// The program's variables keep their ids. It must not move.
typedef struct {
    sc_program program;
    sc_executor *executor;
    size_t first_update, op_count;
    bool learning;       // the source has a backward pass
    bool *used;          // by variable of the source
    sc_var_id *table_of; // the same: for a table, its state and its gradients, that table
    SC_ARRAY(sc_key_feed) key_feeds;
    SC_ARRAY(sc_row_count) row_counts;
    sc_param_grads updates;             // with the statistics
    sc_var_id step, rows, squared_norm; // the updates' own feeds, or 0; `row_counts` replace `rows`
    sc_arena arena;
} sc_routine;

// Fills a zeroed routine, which does not refer to the source afterwards.
SC_MUST_USE sc_status sc_routine_plan(const sc_program *source, sc_args fetches,
                                      const sc_device *device, sc_routine *routine);
void sc_routine_free(sc_routine *routine);
