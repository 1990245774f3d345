// What a typed value means, as a label, a key or a dense value: just what cells.h makes of its text
// in a CSV file. A number is written out only for its key, or where its digits decide.
#pragma once

#include "trainer/data/arrow/column.h"
#include "trainer/data/batch.h"

// One thread at a time.
typedef struct {
    const sc_schema *schema;
    bool numeric_markers; // whether data.missing has a number
    sc_bytes space;       // for the items of a list in a string
} sc_interpreter;

sc_interpreter sc_interpreter_of(const sc_schema *schema);
void sc_interpreter_free(sc_interpreter *in);

// An error names the column. Only the last two take lists.
SC_MUST_USE sc_status sc_value_as_label(const sc_interpreter *in, size_t which, sc_value value,
                                        float *label);
SC_MUST_USE sc_status sc_value_as_weight(const sc_interpreter *in, sc_value value, float *weight);
SC_MUST_USE sc_status sc_value_as_key(const sc_interpreter *in, const sc_feature *feature,
                                      sc_value value, uint64_t *key);

// Writes as many values as the feature's group is wide.
SC_MUST_USE sc_status sc_value_as_dense(sc_interpreter *in, const sc_feature *feature,
                                        sc_value value, float *values);

// Appends to a ragged batch's keys, and makes room for their values.
SC_MUST_USE sc_status sc_value_as_keys(sc_interpreter *in, const sc_feature *feature,
                                       sc_value value, sc_batch *batch);
