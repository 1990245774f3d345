// The core of a pserver that serves tables only: whichever its callers open. Like a job's, it has
// no socket or clock. One thread at a time, which has started the engine.
#pragma once

#include "pserver/depot/lone_table.h"

// With the first four set and the rest zeroed, it is empty. What it points at must outlive it.
typedef struct {
    const sc_engine *engine;
    uint32_t rank, pservers;
    const char *directory; // to save in, or NULL
    SC_ARRAY(sc_lone_table *) tables;
    bool changed; // since it was last saved or loaded
} sc_depot;

void sc_depot_free(sc_depot *depot);

// The reply's arrays go in the arena. After an error, the depot can go on.
SC_MUST_USE sc_status sc_depot_serve(sc_depot *depot, const Scull__TableRequest *request,
                                     sc_arena *arena, Scull__TableReply *reply);

// Replaces its file in the directory, unless nothing has changed.
SC_MUST_USE sc_status sc_depot_save(sc_depot *depot);

// Fills an empty depot from its file, if there is one.
SC_MUST_USE sc_status sc_depot_load(sc_depot *depot);
