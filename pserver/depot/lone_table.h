// One pserver's share of a table that belongs to no job. It is a job's store, with a program of its
// own whose only block is the table's update. One thread at a time.
#pragma once

#include "common/job/table_spec.h"
#include "proto/tables.pb-c.h"
#include "pserver/desk.h"

// The last push that was applied of one caller.
typedef struct {
    uint64_t caller, sequence;
} sc_receipt;

// A zeroed one is closed. An open one must not move.
typedef struct {
    sc_arena arena;
    const char *settings;
    sc_table_spec spec;
    sc_program program;
    sc_placement placement;
    sc_desk desk;
    uint64_t steps;
    SC_ARRAY(sc_receipt) receipts; // the latest last
} sc_lone_table;

// The engine must outlive the table.
SC_MUST_USE sc_status sc_lone_table_open(const char *settings, const sc_engine *engine,
                                         uint32_t rank, uint32_t pservers, sc_lone_table *table);
void sc_lone_table_close(sc_lone_table *table);

// The request has `rows`, and so has the reply, whose arrays go in the arena. With SC_INVALID,
// nothing has changed.
SC_MUST_USE sc_status sc_lone_table_serve(sc_lone_table *table, const Scull__TableRequest *request,
                                          sc_arena *arena, Scull__TableReply *reply);
