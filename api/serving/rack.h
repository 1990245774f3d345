// A served table's rows in memory. They are cut into shards by their keys' first bits, and a shard
// is a rack: a sorted array that never changes, so any thread may read it without a lock.
//
// A delta's rows come as a rack on top of the shard's. The two are then merged into a new one.
#pragma once

#include <stdatomic.h>

#include "api/export/layers.h"

enum { SC_RACK_BITS = 6, SC_RACKS = 1 << SC_RACK_BITS };

typedef struct sc_rack {
    struct sc_rack *below; // which has the keys that this one does not name; may be NULL
    uint32_t count, buckets;
    uint32_t *starts; // of each bucket's keys, and their end. The keys' next bits pick a bucket
    uint64_t *keys;
    char *rows;
    bool *deleted; // by key; NULL if none is
} sc_rack;

// Frees just this one. It may be NULL.
void sc_rack_free(sc_rack *rack);

// Makes one rack of this and the one below it. Both stay as they are.
SC_MUST_USE sc_status sc_rack_merge(const sc_row_form *form, const sc_rack *upper,
                                    sc_rack **merged);

// A zeroed one has no rows.
typedef struct {
    sc_row_form form;
    _Atomic(sc_rack *) racks[SC_RACKS]; // NULL for an empty shard
} sc_racked_table;

// Fills an empty table, deleted keys included. It borrows the form's name.
SC_MUST_USE sc_status sc_rack_rows(const sc_layered_table *from, size_t room,
                                   sc_racked_table *table);

// Frees all its racks, and those below them.
void sc_racked_table_free(sc_racked_table *table);

// Writes each key's row as float32, or zeros if it has none.
void sc_racked_look_up(const sc_racked_table *table, const uint64_t *keys, size_t count,
                       float *values);

// Counts the keys that have a row, and writes the first `most` of them.
size_t sc_racked_keys(const sc_racked_table *table, size_t most, uint64_t *keys);
