// The values of stored variables that an executor holds, by name. One thread at a time.
#pragma once

#include "common/graph/program.h"
#include "common/rpc/placement.h"
#include "common/tensor/device.h"
#include "pserver/table.h"

typedef struct {
    const char *name;
    sc_tensor type;
    sc_init init;
    uint64_t stream; // of its first values
    int64_t steps;   // how often it has been updated
    sc_table rows;   // of a table, in the host's memory
    // What operators work on: a dense variable, or a table's rows for one run.
    sc_bytes on_host;
    sc_gpu_buffer on_gpu;
} sc_value;

// It must not move. A value keeps its address, and the device must outlive them all.
typedef struct {
    const sc_device *device;
    uint64_t seed;
    sc_heap heap;
    sc_arena arena;
    SC_ARRAY(sc_value *) all;
} sc_values;

void sc_values_free(sc_values *values);

// Frees its elements.
void sc_value_clear(sc_value *value);

// Gives each stored variable of the program the first value that a job would.
SC_MUST_USE sc_status sc_values_start(sc_values *values, const sc_program *program);

SC_MUST_USE sc_status sc_values_find(const sc_values *values, const char *name, sc_value **value);

// A value that is like another but has no elements yet.
sc_value sc_value_like(sc_values *values, const sc_value *other);

// Copies into a dense variable, or sparse rows into a table.
SC_MUST_USE sc_status sc_value_write(const sc_values *values, sc_value *value,
                                     const sc_tensor *from);

// Copies out a dense variable, or a table's rows in the order of their keys.
SC_MUST_USE sc_status sc_value_read(const sc_values *values, const sc_value *value, sc_arena *arena,
                                    sc_tensor *copy);

// A dense variable where operators can use it.
sc_tensor sc_value_at_hand(const sc_values *values, const sc_value *value);

// A matrix of the table's rows for distinct keys, where operators can use it. An unknown key reads
// as its first value if `learning`, and else as zeros.
SC_MUST_USE sc_status sc_value_pull(const sc_values *values, sc_value *value, sc_ids keys,
                                    bool learning, sc_arena *scratch, sc_tensor *matrix);

// Puts that matrix back, and so creates the rows that were unknown.
SC_MUST_USE sc_status sc_value_push(const sc_values *values, sc_value *value, sc_ids keys,
                                    sc_arena *scratch);

// Copies a tensor on either device, with its rows and offsets, into the arena.
SC_MUST_USE sc_status sc_copy_to_host(const sc_device *device, const sc_tensor *tensor,
                                      sc_arena *arena, sc_tensor *copy);

// A safetensors file of them all, and of `updates`: how many runs have changed any.
SC_MUST_USE sc_status sc_values_save(const sc_values *values, int64_t updates, const char *path);
SC_MUST_USE sc_status sc_values_load(sc_values *values, const char *path, int64_t *updates);
