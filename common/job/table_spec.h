// What makes a table that belongs to no job. docs/torch.md describes the keys.
#pragma once

#include "common/job/field.h"

typedef struct {
    const char *name;
    int64_t dim, seed;
    double std; // of first values
    sc_optimizer optimizer;
} sc_table_spec;

// Reads its own keys of the map, and leaves the others to the caller.
void sc_read_table_spec(sc_field settings, sc_table_spec *spec);

// To and from YAML. The results live in the arena.
SC_MUST_USE sc_status sc_table_spec_print(const sc_table_spec *spec, sc_arena *arena,
                                          const char **text);
SC_MUST_USE sc_status sc_table_spec_parse(const char *text, sc_arena *arena, sc_table_spec *spec);

// The learning rate, which alone may change while a table lives.
static inline double *sc_table_spec_lr(sc_table_spec *spec) {
    return &spec->optimizer.attrs[sc_attr_find(spec->optimizer.def->attrs, "lr")].number;
}
